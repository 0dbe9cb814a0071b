//! Sentences whose tokens come with features of your own, by name.

use std::ops::Range;

use crate::{Corpus, Error, Tagger};

/// Sentences of items, built a feature at a time. Building only copies the names; they are looked up later,
/// many at once.
#[derive(Clone, Debug)]
pub struct Items {
    names: String,
    values: Vec<f32>,
    /// Where each feature starts in `names`, each token among the features, and each sentence among the
    /// tokens; then where the last one ends.
    features: Vec<usize>,
    tokens: Vec<usize>,
    sentences: Vec<usize>,
}

impl Default for Items {
    fn default() -> Self {
        let [features, tokens, sentences] = [(); 3].map(|()| vec![0]);
        Self { names: String::new(), values: Vec::new(), features, tokens, sentences }
    }
}

impl Items {
    /// No sentences.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a feature, whose name is the `parts` joined, to the token being built.
    #[inline(always)]
    pub fn push<const N: usize>(&mut self, parts: [&str; N], value: f32) {
        parts.into_iter().for_each(|part| self.names.push_str(part));
        self.features.push(self.names.len());
        self.values.push(value);
    }

    /// Ends the token being built.
    #[inline]
    pub fn end_token(&mut self) {
        self.tokens.push(self.values.len());
    }

    /// Ends the sentence being built.
    pub fn end_sentence(&mut self) {
        self.sentences.push(self.tokens());
    }

    /// The number of tokens.
    pub fn tokens(&self) -> usize {
        self.tokens.len() - 1
    }

    /// The name and the value of each feature of one token.
    ///
    /// # Panics
    /// Like indexing, if there is no such token.
    pub fn token(&self, token: usize) -> impl Iterator<Item = (&str, f32)> {
        let own = self.tokens[token]..self.tokens[token + 1];
        let bounds = self.features[own.start..=own.end].array_windows();
        bounds
            .zip(&self.values[own])
            .map(|(&[start, end], &value)| (&self.names[start..end], value))
    }

    /// The tokens of each sentence.
    pub fn ranges(&self) -> impl ExactSizeIterator<Item = Range<usize>> {
        self.sentences.array_windows().map(|&[start, end]| start..end)
    }

    pub(crate) fn check_values(&self) -> Result<(), Error> {
        let Some(at) = self.values.iter().position(|value| !value.is_finite()) else {
            return Ok(());
        };
        let (name, value) =
            (&self.names[self.features[at]..self.features[at + 1]], self.values[at]);
        Err(Error::Data(format!("the feature {name:?} is {value}, expected a finite number")))
    }
}

impl Tagger {
    /// The `items` as a corpus for this tagger alone, without the features that it does not know.
    pub fn read_items(&self, items: &Items) -> Result<Corpus, Error> {
        let words = || {
            Error::Data(
                "the model was trained on words, and cannot read ready-made features".to_owned(),
            )
        };
        let known = self.encoder.attributes().ok_or_else(words)?;
        items.check_values()?;
        let (mut ids, mut corpus) = (Vec::with_capacity(items.values.len()), Corpus::new());
        let names = items.features.array_windows().map(|&[start, end]| &items.names[start..end]);
        known.ids(names, |id| ids.push(id));
        for &[start, end] in items.tokens.array_windows() {
            let row = ids[start..end].iter().zip(&items.values[start..end]);
            corpus.items.push_row(
                row.filter(|(_, value)| **value != 0.0)
                    .filter_map(|(&id, &value)| Some((id?, value))),
            );
        }
        corpus.lines.resize(items.tokens(), 0);
        corpus.ends.extend(&items.sentences[1..]);
        Ok(corpus)
    }
}
