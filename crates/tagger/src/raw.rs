//! The text that a corpus's tokens were cut from.

use std::ops::Range;

/// A text, and where each token lies in it.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Raw {
    pub(crate) text: String,
    /// Each token's bytes.
    pub(crate) offsets: Vec<Range<usize>>,
    /// For each sentence, where its line or its paragraph starts.
    pub(crate) origins: Vec<usize>,
}

/// Sentences with one origin.
pub(crate) struct Paragraph<'a> {
    pub(crate) text: &'a str,
    /// Its tokens' bytes in `text`.
    pub(crate) words: Vec<Range<usize>>,
    /// For each sentence, how many of `words` there are up to its end.
    pub(crate) ends: Vec<usize>,
}

impl Raw {
    /// Adds a token to the text, after a space unless it is `joined` to the last.
    pub(crate) fn push(&mut self, word: &str, joined: bool) {
        self.text.push_str(if joined { "" } else { " " });
        self.offsets.push(self.text.len()..self.text.len() + word.len());
        self.text.push_str(word);
    }

    /// Starts a sentence, in a new paragraph or in the last.
    pub(crate) fn start_sentence(&mut self, starts_paragraph: bool) {
        let last = self.origins.last().filter(|_| !starts_paragraph);
        self.origins.push(*last.unwrap_or(&self.text.len()));
    }

    /// Adds some `sentences` of `other`, which hold these `tokens`.
    pub(crate) fn extend(&mut self, other: &Self, sentences: Range<usize>, tokens: Range<usize>) {
        let (Some(origins @ [start, ..]), Some(offsets @ [first, ..])) =
            (other.origins.get(sentences.clone()), other.offsets.get(tokens))
        else {
            return;
        };
        let continues = sentences.start > 0 && other.origins[sentences.start - 1] == *start;
        let (start, base) = (if continues { first.start } else { *start }, self.text.len());
        let moved = |byte: usize| base + byte.saturating_sub(start);
        self.text.push_str(&other.text[start..offsets[offsets.len() - 1].end]);
        self.origins.extend(origins.iter().map(|&origin| moved(origin)));
        self.offsets.extend(offsets.iter().map(|token| moved(token.start)..moved(token.end)));
    }

    /// Whether a token is written against the one before it.
    pub(crate) fn is_joined(&self, token: usize) -> bool {
        token > 0 && self.offsets[token - 1].end == self.offsets[token].start
    }

    /// The paragraphs, given the token at which each sentence `ends`. None of these is empty.
    pub(crate) fn paragraphs<'a>(
        &'a self,
        mut ends: &'a [usize],
    ) -> impl Iterator<Item = Paragraph<'a>> {
        let mut next = 0;
        self.origins.chunk_by(|a, b| a == b).filter_map(move |origins| {
            let (own, origin) = (ends.split_off(..origins.len())?, origins[0]);
            let first = std::mem::replace(&mut next, *own.last()?);
            let words = &self.offsets[first..next];
            Some(Paragraph {
                text: &self.text[origin..words.last()?.end],
                words: words.iter().map(|word| word.start - origin..word.end - origin).collect(),
                ends: own.iter().map(|end| end - first).collect(),
            })
        })
    }
}
