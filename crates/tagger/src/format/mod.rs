//! Corpus files: telling their format, reading them, and writing them back with labels.

mod assignment;
mod columns;
mod dialect;
mod heading;
mod items;
mod limits;
mod quotes;
mod reader;
mod running_text;
mod tagged;

use std::fmt;
use std::str::FromStr;

pub(crate) use assignment::{ASSIGNMENT_FEATURES, ASSIGNMENT_LABELS};
pub use reader::Reader;
pub use tagged::Tagged;

/// The layout of a corpus file.
// Saved taggers hold the position of a variant: add new ones at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum Format {
    /// CoNLL-U. Only lines with an integer id are tokens.
    Conllu,
    /// A token a line, in columns, with a blank line after each sentence.
    Columns,
    /// CRFsuite's items: a label, then `name` or `name:value` for each feature.
    Crfsuite,
    /// The problem set's files: one sentence each, as `token,tag,bias,capital,capitals,prefix,suffix`.
    Assignment,
    /// A sentence a line, of `word/TAG`.
    Slash,
    /// A sentence a line, of `word_TAG`.
    Underscore,
    /// SVM-HMM's svmlight: `label qid:SENTENCE id:value …`.
    Svmlight,
    /// A sentence a line, unlabelled. Punctuation is split from words.
    Text,
    /// A sentence a line, unlabelled and already split at spaces.
    Tokens,
}

impl Format {
    /// Every format and its name.
    pub const NAMES: [(&str, Self); 9] = [
        ("conllu", Self::Conllu),
        ("columns", Self::Columns),
        ("crfsuite", Self::Crfsuite),
        ("assignment", Self::Assignment),
        ("slash", Self::Slash),
        ("underscore", Self::Underscore),
        ("svmlight", Self::Svmlight),
        ("text", Self::Text),
        ("tokens", Self::Tokens),
    ];

    /// Whether tokens come with their features, in place of words.
    pub fn holds_items(self) -> bool {
        matches!(self, Self::Crfsuite | Self::Svmlight)
    }

    /// Whether each token has a line of its own.
    fn has_rows(self) -> bool {
        !matches!(self, Self::Slash | Self::Underscore | Self::Text | Self::Tokens)
    }

    /// What joins a word and its label in running text.
    fn joiner(self) -> Option<char> {
        match self {
            Self::Slash => Some('/'),
            Self::Underscore => Some('_'),
            _ => None,
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(Self::NAMES[*self as usize].0)
    }
}

impl FromStr for Format {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::NAMES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        let names = || Self::NAMES.map(|(name, _)| name).join(", ");
        found.map(|&(_, format)| format).ok_or_else(|| format!("expected one of {}", names()))
    }
}

/// The fields of CoNLL-U.
const CONLLU_FIELDS: [&str; 10] =
    ["ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"];

/// The column that holds the labels. It parses from a number or the name of a CoNLL-U field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LabelColumn {
    /// A column of a column file or of CoNLL-U, counted from 1.
    Number(usize),
    /// CoNLL-U's universal part of speech.
    Upos,
    /// CoNLL-U's language-specific part of speech.
    Xpos,
}

impl LabelColumn {
    /// The field, counted from 0.
    fn field(self) -> usize {
        match self {
            Self::Number(number) => number.wrapping_sub(1),
            Self::Upos => 3,
            Self::Xpos => 4,
        }
    }
}

impl FromStr for LabelColumn {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match CONLLU_FIELDS.iter().position(|field| field.eq_ignore_ascii_case(name)) {
            Some(3) => Ok(Self::Upos),
            Some(4) => Ok(Self::Xpos),
            Some(field) => Ok(Self::Number(field + 1)),
            None => {
                name.parse().ok().filter(|&number| number > 0).map(Self::Number).ok_or(
                    "expected upos, xpos, another CoNLL-U field, or a column's number from 1",
                )
            }
        }
    }
}
