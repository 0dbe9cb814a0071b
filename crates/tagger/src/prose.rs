//! From raw text to a corpus, and from its tokens back to the text.

use std::ops::Range;

use crate::corpus::Column;
use crate::tokeniser::Splitter;
use crate::{Corpus, Tagger};

impl Tagger {
    /// The sentences and words of free text, split as the training data was. Blank lines end paragraphs.
    pub fn split(&self, text: &str) -> Corpus {
        let mut corpus = Corpus::new();
        corpus.add_prose(text, 1, &mut self.splitter());
        corpus
    }

    /// As [`Self::split`], but each line is one sequence.
    pub fn split_lines(&self, text: &str) -> Corpus {
        let (mut corpus, mut splitter) = (Corpus::new(), self.splitter());
        corpus.read_lines(text, 1, |line, words| splitter.words(line, words));
        corpus
    }

    pub(crate) fn splitter(&self) -> Splitter<'_> {
        self.tokeniser.splitter(&self.words)
    }
}

impl Corpus {
    /// Fills an empty corpus with a sequence for each line of `text`.
    pub(crate) fn read_lines(
        &mut self,
        text: &str,
        first_line: usize,
        mut split: impl FnMut(&str, &mut Vec<Range<usize>>),
    ) {
        self.hold(text);
        let (mut start, mut words) = (0, Vec::new());
        for (number, line) in (first_line..).zip(text.split_inclusive('\n')) {
            split(line, &mut words);
            self.raw.origins.extend((!words.is_empty()).then_some(start));
            words
                .drain(..)
                .for_each(|word| self.push_word(start + word.start..start + word.end, number));
            self.end_sentence();
            start += line.len();
        }
    }

    /// Adds the sentences of `text` to a corpus that is empty, or holds only such.
    pub(crate) fn add_prose(&mut self, text: &str, first_line: usize, splitter: &mut Splitter<'_>) {
        self.columns.resize_with(1, Column::default);
        let (mut start, mut end) = (self.raw.text.len(), self.raw.text.len());
        self.raw.text.push_str(text);
        let mut line = Line { number: first_line, start, seen: start };
        for next in text.split_inclusive('\n') {
            end += next.len();
            if next.trim_start().is_empty() || end == self.raw.text.len() {
                self.push_paragraph(
                    std::mem::replace(&mut start, end)..end,
                    &mut line,
                    splitter,
                    true,
                );
            }
        }
    }

    /// Fills an empty corpus with these `paragraphs`, which are `divided` into sentences or not.
    pub(crate) fn read_paragraphs<'a>(
        &mut self,
        paragraphs: impl Iterator<Item = &'a str>,
        splitter: &mut Splitter<'_>,
        divided: bool,
    ) {
        self.hold("");
        let mut line = Line { number: 1, start: 0, seen: 0 };
        for text in paragraphs {
            let start = self.raw.text.len();
            self.raw.text.push_str(text);
            self.push_paragraph(start..self.raw.text.len(), &mut line, splitter, divided);
        }
    }

    fn hold(&mut self, text: &str) {
        self.columns = vec![Column::default()];
        text.clone_into(&mut self.raw.text);
    }

    fn push_paragraph(
        &mut self,
        bytes: Range<usize>,
        line: &mut Line,
        splitter: &mut Splitter<'_>,
        divided: bool,
    ) {
        let (text, mut words) = (&self.raw.text[bytes.clone()], Vec::new());
        splitter.words(text, &mut words);
        let ends = if divided { splitter.sentence_ends(text, &words) } else { vec![words.len()] };
        let mut first = 0;
        for end in ends {
            for (index, word) in words[std::mem::replace(&mut first, end)..end].iter().enumerate() {
                line.advance(&self.raw.text, bytes.start + word.start);
                self.raw.origins.extend((index == 0).then_some(line.start));
                self.push_word(bytes.start + word.start..bytes.start + word.end, line.number);
            }
            self.end_sentence();
        }
    }

    fn push_word(&mut self, bytes: Range<usize>, line: usize) {
        self.columns[0].push(&self.raw.text[bytes.clone()]);
        self.raw.offsets.push(bytes);
        self.lines.push(line);
    }

    /// The bytes of some `tokens` in the text that they were cut from, if they were.
    pub fn bytes(&self, tokens: Range<usize>) -> Option<Range<usize>> {
        let offsets = self.raw.offsets.get(tokens)?;
        Some(offsets.first()?.start..offsets.last()?.end)
    }

    /// Some `tokens` as they were written, or else with spaces between them.
    pub fn phrase(&self, tokens: Range<usize>) -> String {
        match self.bytes(tokens.clone()) {
            Some(bytes) => self.raw.text[bytes].to_owned(),
            None => Vec::from_iter(tokens.filter_map(|token| self.word(token))).join(" "),
        }
    }

    /// For each sentence, the start and the end of each token, in code points from the start of the
    /// sentence's first line. There are none unless the tokens were cut from a text.
    pub fn offsets(&self) -> impl Iterator<Item = Vec<[usize; 2]>> {
        // Sentences that share a line go on counting.
        let (mut origin, mut byte, mut count) = (0, 0, 0);
        self.ranges().enumerate().map(move |(sentence, tokens)| {
            if let Some(&own) = self.raw.origins.get(sentence).filter(|&&own| own != origin) {
                (origin, byte, count) = (own, own, 0);
            }
            let mut advance = |to: usize| {
                count += self.raw.text[std::mem::replace(&mut byte, to)..to].chars().count();
                count
            };
            let offsets = self.raw.offsets.get(tokens).unwrap_or_default();
            offsets.iter().map(|token| [advance(token.start), advance(token.end)]).collect()
        })
    }
}

/// The line that a text has been read up to.
struct Line {
    number: usize,
    start: usize,
    seen: usize,
}

impl Line {
    fn advance(&mut self, text: &str, to: usize) {
        for at in std::mem::replace(&mut self.seen, to)..to {
            if text.as_bytes()[at] == b'\n' {
                (self.number, self.start) = (self.number + 1, at + 1);
            }
        }
    }
}
