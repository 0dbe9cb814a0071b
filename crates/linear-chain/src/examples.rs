//! Labelled sequences.

use std::ops::Range;

use crate::{Error, Features};

/// Sequences to train on: a row of features and a label for each token, sequence after sequence.
#[derive(Clone, Debug)]
pub struct Examples {
    features: Features,
    gold: Vec<u32>,
    /// Where each sequence starts, then where the last one ends.
    starts: Vec<usize>,
    labels: usize,
    width: usize,
    transitions: bool,
}

impl Examples {
    /// The most labels. A step along the chain costs their square.
    pub const MAX_LABELS: usize = 2000;

    /// Sequences of the given `lengths`, with `gold` labels numbered from 0.
    pub fn new(features: Features, gold: Vec<u32>, lengths: &[usize]) -> Result<Self, Error> {
        let mut starts = vec![0_usize];
        lengths
            .iter()
            .for_each(|&length| starts.push(starts[starts.len() - 1].saturating_add(length)));
        for (what, found) in [("the labels", gold.len()), ("the lengths", starts[lengths.len()])] {
            if found != features.len() {
                return Err(Error::Tokens { what, found, expected: features.len() });
            }
        }
        let labels = *gold.iter().max().ok_or(Error::Empty)? as usize + 1;
        let width = features.width();
        Self { features, gold, starts, labels, width, transitions: true }.declare(0, 0)
    }

    /// Says that there are at least this many features and labels, though some may not occur.
    pub fn declare(self, features: usize, labels: usize) -> Result<Self, Error> {
        match self.labels.max(labels) {
            labels if labels > Self::MAX_LABELS => Err(Error::Labels(labels)),
            labels => Ok(Self { width: self.width.max(features), labels, ..self }),
        }
    }

    /// Whether pairs of neighbouring labels get weights, as they do by default.
    pub fn with_transitions(self, transitions: bool) -> Self {
        Self { transitions, ..self }
    }

    /// The number of sequences.
    pub fn sequences(&self) -> usize {
        self.starts.len() - 1
    }

    /// The number of labels.
    pub fn labels(&self) -> usize {
        self.labels
    }

    /// The number of features.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The features of every token.
    pub fn features(&self) -> &Features {
        &self.features
    }

    /// The label of every token.
    pub fn gold(&self) -> &[u32] {
        &self.gold
    }

    /// The tokens of one sequence.
    ///
    /// # Panics
    /// Like indexing, if there is no such sequence.
    #[inline]
    pub fn tokens(&self, sequence: usize) -> Range<usize> {
        self.starts[sequence]..self.starts[sequence + 1]
    }

    /// The labels of one sequence.
    ///
    /// # Panics
    /// Like indexing, if there is no such sequence.
    #[inline]
    pub fn gold_of(&self, sequence: usize) -> &[u32] {
        &self.gold[self.tokens(sequence)]
    }

    /// The mean over tokens of the sum of their squared feature values, but at least 1. With binary
    /// features it is how many a token has. It sets the scale of an update.
    pub fn mean_square(&self) -> f64 {
        let square = |row: trellium_loglinear::Row<'_>| match self.features.is_binary() {
            true => row.ids().len() as f64,
            false => row.iter().map(|(_, value)| f64::from(value).powi(2)).sum(),
        };
        (self.features.rows().map(square).sum::<f64>() / self.gold.len() as f64).max(1.0)
    }

    /// Refuses feature values that are not finite, or above `limit` in size.
    pub fn check_values(&self, limit: f32) -> Result<(), Error> {
        for (token, row) in
            self.features.rows().enumerate().take_while(|_| !self.features.is_binary())
        {
            if let Some((feature, value)) =
                row.iter().find(|(_, value)| !(-limit..=limit).contains(value))
            {
                return Err(Error::Value { feature, token, value, limit });
            }
        }
        Ok(())
    }

    pub(crate) fn has_transitions(&self) -> bool {
        self.transitions
    }
}
