//! The text that one thread has read, as word ids.

use trellium_text::{Vocabulary, Words, sentences};

use crate::{Error, MAX_DOCUMENT_WORDS, Pairing, Splitting};

/// The token after each line or document.
pub(crate) const BOUNDARY: u32 = u32::MAX;

/// Aligned so that two threads never write to one cache line.
#[derive(Debug)]
#[repr(align(128))]
pub(crate) struct Shard {
    pub(crate) vocabulary: Vocabulary,
    /// Starts and ends with a boundary. A document holds each of its words once.
    pub(crate) tokens: Vec<u32>,
    pub(crate) pairing: Pairing,
    pub(crate) splitting: Splitting,
    words: Words,
}

impl Shard {
    pub(crate) fn new(pairing: Pairing, splitting: Splitting) -> Self {
        let (vocabulary, words) = Default::default();
        Self { vocabulary, tokens: vec![BOUNDARY], pairing, splitting, words }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.tokens.len() == 1
    }

    /// About how many bytes it takes to hold this shard and to count it.
    pub(crate) fn memory(&self) -> usize {
        8 * self.tokens.len() + self.vocabulary.memory() + 96 * self.vocabulary.len()
    }

    /// Adds a document, which may have several lines.
    pub(crate) fn add_document(&mut self, text: &str) -> Result<(), Error> {
        match self.pairing {
            Pairing::Document => self.add_line(text),
            _ => text.split(['\n', '\r']).try_for_each(|line| self.add_line(line)),
        }
    }

    pub(crate) fn add_line(&mut self, text: &str) -> Result<(), Error> {
        match self.splitting {
            Splitting::Sentences => sentences(text).try_for_each(|sentence| self.add_run(sentence)),
            _ => self.add_run(text),
        }
    }

    /// Adds words that windows may span.
    fn add_run(&mut self, text: &str) -> Result<(), Error> {
        let start = self.tokens.len();
        let Self { vocabulary, tokens, words, .. } = self;
        self.splitting.each(text, words, |word| tokens.push(vocabulary.intern(word)));
        self.end_line(start)
    }

    pub(crate) fn add_words(
        &mut self,
        words: impl IntoIterator<Item: AsRef<str>>,
    ) -> Result<(), Error> {
        let start = self.tokens.len();
        self.tokens.extend(words.into_iter().map(|word| self.vocabulary.intern(word.as_ref())));
        self.end_line(start)
    }

    fn end_line(&mut self, start: usize) -> Result<(), Error> {
        if self.pairing == Pairing::Document {
            let mut distinct = self.tokens.split_off(start);
            distinct.sort_unstable();
            distinct.dedup();
            if distinct.len() > MAX_DOCUMENT_WORDS {
                return Err(Error::LongDocument(distinct.len()));
            }
            self.tokens.extend(distinct);
        }
        if u32::try_from(self.tokens.len() + 1).is_err() {
            self.tokens.truncate(start);
            return Err(Error::Overflow);
        }
        if self.tokens.len() > start {
            self.tokens.push(BOUNDARY);
        }
        Ok(())
    }
}
