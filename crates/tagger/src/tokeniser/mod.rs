//! Splitting text into words and sentences as a corpus does: by rule, with learnt corrections.

mod clues;
mod corrections;
mod sentences;
mod words;

use std::io;
use std::ops::Range;

use trellium_io::{Payload, PayloadWriter};
use trellium_text::{Dictionary, compose, tokens};
use unicode_segmentation::UnicodeSegmentation;

use crate::raw::Paragraph;
use crate::{Corpus, Crf, Error, Ssvm};
use corrections::{Corrections, Decider, Lessons};
use words::{Chunk, Openings, range_in};

/// The most tokens to learn from. Conventions show long before.
const ENOUGH: usize = 300_000;

/// By default, the rules alone.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tokeniser {
    by_character: bool,
    openings: Openings,
    words: Option<Corrections>,
    sentences: Option<Corrections>,
}

impl Tokeniser {
    /// Learns from the text of `corpus`, or else from its tokens with their natural spacing.
    pub(crate) fn learn(corpus: &Corpus) -> Result<Self, Error> {
        let Some(column) = corpus.word_column() else { return Ok(Self::default()) };
        let (raw, by_character) = (corpus.natural_text(), corpus.is_of_characters());
        let stride = corpus.tokens().div_ceil(ENOUGH).max(1);
        let paragraphs = Vec::from_iter(raw.paragraphs(&corpus.ends).step_by(stride));
        // A word counts as known here if it would be without this use of it.
        let mut counts = vec![0_u32; column.types.len()];
        column.ids.iter().for_each(|&id| counts[id as usize] += 1);
        let is_known = |Paragraph { text, words, .. }: &Paragraph<'_>, word: &str| {
            let is_own = || {
                let bytes = range_in(text, word);
                words
                    .binary_search_by_key(&(bytes.start, bytes.end), |own| (own.start, own.end))
                    .is_ok()
            };
            column.types.id(word).is_some_and(|id| counts[id as usize] > 1 || !is_own())
        };

        let (mut openings, mut chunk) = (Openings::default(), Chunk::default());
        let spaced = if by_character { &[][..] } else { &paragraphs };
        for Paragraph { text, words, .. } in spaced {
            for word in words {
                openings.add(&text[word.clone()], &text[word.end..], &mut chunk);
            }
        }
        let of_words = || {
            let mut lessons = Lessons::default();
            for paragraph @ Paragraph { text, words, .. } in spaced {
                let mut ends = words.iter().map(|word| word.end).peekable();
                Chunk::default().sites(
                    text,
                    &openings,
                    &|word| is_known(paragraph, word),
                    |site| {
                        while ends.next_if(|&end| end < site.at).is_some() {}
                        lessons.push(site, ends.peek() == Some(&site.at));
                    },
                );
            }
            lessons.learn(Crf::new().tolerance(1e-3))
        };
        let of_sentences = || {
            let (mut lessons, mut right) = (Lessons::default(), 0);
            for paragraph @ Paragraph { text, words, ends, .. } in &paragraphs {
                sentences::sites(text, words, &|word| is_known(paragraph, word), |site| {
                    let is_end = ends.binary_search(&site.at).is_ok();
                    right += if is_end { 1 } else { -isize::from(site.by_rule) };
                    lessons.push(site, is_end);
                });
            }
            // Where most full stops end nothing, the corpus is of posts or documents.
            if right > 0 {
                lessons.learn(Ssvm::new().tolerance(0.05).iterations(20))
            } else {
                Ok(None)
            }
        };
        let (words, sentences) = rayon::join(of_words, of_sentences);
        Ok(Self { by_character, words: words?, sentences: sentences?, openings })
    }

    /// A splitter for one thread. `known` holds the words of the training data.
    pub(crate) fn splitter<'a>(&'a self, known: &'a Dictionary) -> Splitter<'a> {
        Splitter {
            tokeniser: self,
            known,
            chunk: Chunk::default(),
            words: Decider::new(self.words.as_ref()),
            sentences: Decider::new(self.sentences.as_ref()),
        }
    }

    pub(crate) fn write(&self, file: &mut PayloadWriter) -> io::Result<()> {
        file.value(&(self.by_character, &self.openings))?;
        Corrections::write(self.words.as_ref(), file)?;
        Corrections::write(self.sentences.as_ref(), file)
    }

    pub(crate) fn read(file: &mut Payload) -> Result<Self, trellium_io::Error> {
        let (by_character, openings) = file.value()?;
        Ok(Self {
            by_character,
            openings,
            words: Corrections::read(file)?,
            sentences: Corrections::read(file)?,
        })
    }
}

/// A tokeniser with its buffers.
pub(crate) struct Splitter<'a> {
    tokeniser: &'a Tokeniser,
    known: &'a Dictionary,
    chunk: Chunk,
    words: Decider<'a>,
    sentences: Decider<'a>,
}

impl Splitter<'_> {
    /// Appends the bytes of each word of `text` to `out`.
    pub(crate) fn words(&mut self, text: &str, out: &mut Vec<Range<usize>>) {
        let Self { tokeniser, known, chunk, words, .. } = self;
        if tokeniser.by_character {
            let clusters = text.split_whitespace().flat_map(|chunk| chunk.graphemes(true));
            return out.extend(clusters.map(|cluster| range_in(text, cluster)));
        }
        if tokeniser.words.is_none() {
            return words_by_rule(text, out);
        }
        let is_known = |word: &str| known.id(&compose(word)).is_some();
        chunk.sites(text, &tokeniser.openings, &is_known, |site| words.push(site));
        let mut cuts = words.finish().peekable();
        for mut rest in text.split_whitespace().map(|chunk| range_in(text, chunk)) {
            while let Some(cut) = cuts.next_if(|&cut| cut < rest.end) {
                out.push(std::mem::replace(&mut rest.start, cut)..cut);
            }
            out.push(rest);
        }
    }

    /// For each sentence of a paragraph, the number of `words` up to its end.
    pub(crate) fn sentence_ends(&mut self, text: &str, words: &[Range<usize>]) -> Vec<usize> {
        let is_known = |word: &str| self.known.id(word).is_some();
        sentences::sites(text, words, &is_known, |site| self.sentences.push(site));
        self.sentences.finish().chain([words.len()]).collect()
    }
}

/// Appends the bytes of each word of `text` to `out`, as the rules alone have them.
pub(crate) fn words_by_rule(text: &str, out: &mut Vec<Range<usize>>) {
    out.extend(tokens(text).map(|token| range_in(text, token)));
}
