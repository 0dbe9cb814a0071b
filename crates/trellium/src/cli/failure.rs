//! How a command says what went wrong, and what to do about it.

use std::fmt::{self, Display, Write};

use trellium::io::{Error, Remedy, Setting};
use trellium::{counts, gmm_hmm, loglinear, tagger};

/// Options that do not go together. It ends the command with status 2.
#[derive(Debug)]
pub(super) struct Usage(String);

impl Display for Usage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}

pub(super) fn usage(message: impl Display) -> anyhow::Error {
    Usage(message.to_string()).into()
}

/// The option that overrules a decision.
pub(super) fn option(setting: Setting) -> &'static str {
    match setting {
        Setting::Encoding => "--encoding",
        Setting::Format => "--format",
        Setting::Partial => "--partial",
        Setting::Separator => "--separator",
        Setting::Header => "--header",
        Setting::Skip => "--skip",
        Setting::Quotes => "--quotes",
        Setting::Thousands => "--thousands",
        Setting::Word => "--word",
        Setting::Sequence => "--sequence",
        Setting::Categorical => "--categorical",
        Setting::Ignore => "--ignore",
        Setting::Family => "--family",
        Setting::Decimal => "--decimal",
        Setting::Label => "--label",
        Setting::Text => "--text",
        Setting::Columns => "--columns",
    }
}

/// The fault in a file that lies behind a library's error, if one does.
pub(super) fn file_error(error: &anyhow::Error) -> Option<&Error> {
    match (error.downcast_ref(), error.downcast_ref(), error.downcast_ref(), error.downcast_ref()) {
        (Some(counts::Error::File(error)), ..)
        | (_, Some(gmm_hmm::Error::File(error)), ..)
        | (.., Some(loglinear::Error::File(error)), _)
        | (.., Some(tagger::Error::File(error))) => Some(error),
        _ => error.downcast_ref(),
    }
}

/// The error's own words, and then its remedies in the command's.
pub(super) fn message(error: &anyhow::Error) -> String {
    let mut message = format!("{error:#}");
    for Remedy { advice, setting, value } in file_error(error).map_or(&[][..], Error::remedies) {
        let value = shell_word(value);
        _ = write!(message, "; {advice} {} {value}", option(*setting));
        message.truncate(message.trim_end().len());
    }
    message
}

/// `text` as a shell needs it.
pub(super) fn shell_word(text: &str) -> String {
    let is_word =
        text.chars().all(|mark| mark.is_alphanumeric() || "-_,./".contains(mark)) && text != ",";
    if is_word { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
