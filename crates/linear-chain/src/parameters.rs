//! The flat vector of weights that trainers work on.

use std::ops::Range;

use rayon::prelude::*;
use trellium_loglinear::Scorer;

use crate::{Error, Examples, Layout, Model, Weights};

/// Which (feature, label) and (label, label) pairs get a weight. The others score 0, and stay legal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pairs {
    /// Those that occur in the training data.
    Observed,
    /// All of them, if the trainer has room. Otherwise those that occur, every transition, and every
    /// label for each feature that occurs five times: about as accurate, and far fewer.
    Auto,
    /// All of them.
    All,
}

impl std::fmt::Display for Pairs {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(["observed", "auto", "all"][*self as usize])
    }
}

/// The weights of a model of some [`Examples`]: the features' in a [`Layout`], then labels × labels
/// transitions.
#[derive(Debug)]
pub struct Parameters<'a> {
    examples: &'a Examples,
    layout: Layout,
    /// Whether each transition has a weight.
    transitions: Vec<bool>,
    /// Where the weights of each sequence lie.
    scorers: Vec<Scorer<f32>>,
}

impl<'a> Parameters<'a> {
    /// The largest feature value for trainers whose steps do not adapt to a feature's scale.
    pub const MAX_UNSCALED_VALUE: f32 = 1000.0;

    /// The `room` of trainers that keep two copies of the weights and touch few at a time.
    pub const ONLINE_ROOM: usize = 1 << 23;

    /// Gives a weight to each of the `pairs`. [`Pairs::Auto`] takes all pairs up to `room` of them.
    pub fn new(examples: &'a Examples, pairs: Pairs, room: usize) -> Result<Self, Error> {
        let (features, gold, labels) = (examples.features(), examples.gold(), examples.labels());
        let layout = match pairs {
            Pairs::Observed => Layout::observed(features, gold, labels, u32::MAX)?,
            Pairs::Auto if examples.width().saturating_mul(labels) > room => {
                Layout::observed(features, gold, labels, 5)?
            }
            Pairs::Auto | Pairs::All => Layout::all(examples.width(), labels)?,
        };
        let mut transitions =
            vec![examples.has_transitions() && pairs != Pairs::Observed; labels * labels];
        for sequence in (0..examples.sequences()).filter(|_| examples.has_transitions()) {
            for pair in gold[examples.tokens(sequence)].windows(2) {
                transitions[pair[0] as usize * labels + pair[1] as usize] = true;
            }
        }
        let prepare = |scorer: &mut Scorer<f32>, sequence| {
            scorer.prepare(&layout, features, examples.tokens(sequence)).clone()
        };
        let scorers = (0..examples.sequences())
            .into_par_iter()
            .with_min_len(256)
            .map_init(Scorer::default, prepare)
            .collect();
        Ok(Self { examples, layout, transitions, scorers })
    }

    /// The examples.
    pub fn examples(&self) -> &'a Examples {
        self.examples
    }

    /// Where the features' weights lie.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Whether each transition has a weight, as labels × labels.
    pub fn weighted_transitions(&self) -> &[bool] {
        &self.transitions
    }

    /// Where the transitions lie in the vector, which ends with them.
    pub fn transitions(&self) -> Range<usize> {
        self.layout.size()..self.layout.size() + self.transitions.len()
    }

    /// The number of pairs that have a weight.
    pub fn count(&self) -> usize {
        self.layout.parameters() + self.transitions.iter().filter(|&&weighted| weighted).count()
    }

    /// Says that this sequence, if there is one, is scored soon, so that its features can be on
    /// their way from memory.
    pub fn prefetch(&self, sequence: usize) {
        if let Some(scorer) = self.scorers.get(sequence) {
            trellium_simd::prefetch(self.examples.gold_of(sequence), 0);
            scorer.prefetch(&self.layout, self.examples.features());
        }
    }

    /// Writes one sequence's scores under `weights`, as tokens × labels.
    ///
    /// # Panics
    /// If there is no such sequence, or `weights` or `scores` is too short.
    pub fn score(&self, weights: &[f32], sequence: usize, scores: &mut [f32]) {
        self.scorers[sequence].score(&self.layout, weights, self.examples.features(), scores);
    }

    /// Gives `visit` the terms (place, value) of f(x, `plus`) − f(x, `minus`), for two labellings of
    /// the tokens from `first` on. A place may come more than once.
    #[inline]
    pub fn difference(
        &self,
        first: usize,
        plus: &[u32],
        minus: &[u32],
        mut visit: impl FnMut(usize, f32),
    ) {
        let (labels, transitions) = (self.layout.labels(), self.layout.size());
        for (position, (&right, &wrong)) in plus.iter().zip(minus).enumerate() {
            if right != wrong {
                let row = self.examples.features().row(first + position);
                self.layout.prefetch(row.ids());
                for (feature, value) in row.iter() {
                    self.layout
                        .place(feature, right)
                        .into_iter()
                        .for_each(|place| visit(place, value));
                    self.layout
                        .place(feature, wrong)
                        .into_iter()
                        .for_each(|place| visit(place, -value));
                }
            }
            if position > 0 && (right != wrong || plus[position - 1] != minus[position - 1]) {
                for (path, sign) in [(plus, 1.0), (minus, -1.0)] {
                    let pair = path[position - 1] as usize * labels + path[position] as usize;
                    if self.transitions[pair] {
                        visit(transitions + pair, sign);
                    }
                }
            }
        }
    }

    /// The model with these `weights`.
    pub fn model(&self, mut weights: Vec<f32>) -> Result<Model, Error> {
        let transitions = weights.split_off(self.layout.size().min(weights.len()));
        Model::new(Weights::new(self.layout.clone(), weights)?, &transitions)
    }
}

/// The longest runs of positions at which two labellings differ.
pub fn stretches<'a>(a: &'a [u32], b: &'a [u32]) -> impl Iterator<Item = Range<usize>> + 'a {
    let (length, mut end) = (a.len().min(b.len()), 0);
    std::iter::from_fn(move || {
        let start = (end..length).find(|&at| a[at] != b[at])?;
        end = (start..length).find(|&at| a[at] == b[at]).unwrap_or(length);
        Some(start..end)
    })
}
