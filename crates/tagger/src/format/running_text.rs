//! Files with a sentence a line: `word/TAG`, `word_TAG` and plain text.

use std::ops::Range;

use trellium_io::{Block, quoted};

use super::dialect::Dialect;
use crate::tokeniser::words_by_rule;
use crate::{Corpus, Error, Format, Tagger};

/// A word and its label. The word may hold the joiner too, as `1/2/CD` does.
pub(super) fn split(token: &str, format: Format) -> Option<(&str, &str)> {
    token
        .rsplit_once(format.joiner()?)
        .filter(|(word, label)| !word.is_empty() && !label.is_empty())
}

impl Dialect {
    /// Reads text without labels. Without a `tagger`, it is split by rule.
    pub(super) fn parse_plain_text(
        &self,
        block: &Block,
        tagger: Option<&Tagger>,
        corpus: &mut Corpus,
    ) {
        let (Block { text, first_line }, splitter) = (block, tagger.map(Tagger::splitter));
        match (self.format, splitter) {
            (Format::Tokens, _) => corpus.read_lines(text, *first_line, |line, words| {
                words.extend(
                    line.split_ascii_whitespace()
                        .filter_map(|word| line.substr_range(word))
                        .map(Range::from),
                );
            }),
            (Format::Prose, Some(mut splitter)) => {
                corpus.add_prose(text, *first_line, &mut splitter)
            }
            (_, Some(mut splitter)) => {
                corpus.read_lines(text, *first_line, |line, words| splitter.words(line, words))
            }
            (_, None) => corpus.read_lines(text, *first_line, words_by_rule),
        }
    }

    /// Reads words that `joiner` ties to their labels.
    pub(super) fn parse_joined(
        &self,
        block: &Block,
        joiner: char,
        corpus: &mut Corpus,
    ) -> Result<(), Error> {
        for (number, line) in block.lines() {
            let push = |token: &str| match split(token, self.format) {
                Some((word, label)) => self.push_row(&[word, label], number, corpus),
                None if !self.strict || self.partial => self.push_row(&[token, ""], number, corpus),
                None => Err(format!("found {}, expected word{joiner}TAG", quoted(token))),
            };
            line.split_ascii_whitespace()
                .try_for_each(push)
                .map_err(|message| self.source.error_at(number, message))?;
            corpus.end_sentence();
        }
        Ok(())
    }
}
