//! Files with a sentence a line: `word/TAG`, `word_TAG` and plain text.

use trellium_io::{Block, quoted, tokens};

use super::dialect::Dialect;
use crate::{Corpus, Error, Format};

/// A word and its label. The word may hold the joiner too, as `1/2/CD` does.
pub(super) fn split(token: &str, format: Format) -> Option<(&str, &str)> {
    token
        .rsplit_once(format.joiner()?)
        .filter(|(word, label)| !word.is_empty() && !label.is_empty())
}

impl Dialect {
    pub(super) fn parse_running_text(
        &self,
        block: &Block,
        corpus: &mut Corpus,
    ) -> Result<(), Error> {
        for (number, line) in block.lines() {
            let mut push = |token: &str| match (self.format.joiner(), split(token, self.format)) {
                (None, _) => self.push_row(&[token], number, corpus),
                (_, Some((word, label))) => self.push_row(&[word, label], number, corpus),
                (_, None) if !self.strict => self.push_row(&[token, ""], number, corpus),
                (Some(joiner), None) => {
                    Err(format!("found {}, expected word{joiner}TAG", quoted(token)))
                }
            };
            let outcome = match self.format {
                Format::Text => tokens(line).try_for_each(&mut push),
                _ => line.split_ascii_whitespace().try_for_each(&mut push),
            };
            outcome.map_err(|message| self.source.error_at(number, message))?;
            corpus.end_sentence();
        }
        Ok(())
    }
}
