//! The training loop.

use std::ops::ControlFlow;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use crate::update::Margin;
use crate::{Averaged, Pairs, Progress, Report, Stopped, Update};

/// Training examples with a feature function f(x, y) and a decoder.
pub trait Structure {
    /// Why decoding can fail.
    type Error;

    /// The number of examples.
    fn examples(&self) -> usize;

    /// The length of f(x, y).
    fn size(&self) -> usize;

    /// The [`size`](Self::size) weights to begin with.
    fn initial_weights(&self) -> Vec<f32> {
        trellium_simd::paged_zeros(self.size())
    }

    /// The true labels of an example.
    fn gold(&self, example: usize) -> &[u32];

    /// Hears which example is next, before the present one is decoded.
    fn expect(&mut self, _example: usize) {}

    /// Replaces `labels` by the y that maximises `weights` · f(x, y), exactly or nearly.
    fn predict(
        &mut self,
        example: usize,
        weights: &[f32],
        labels: &mut Vec<u32>,
    ) -> Result<(), Self::Error>;

    /// Gives `visit` the terms (place, value) of f(x, gold) − f(x, `predicted`).
    fn difference(&self, example: usize, predicted: &[u32], visit: impl FnMut(usize, f32));
}

/// The settings of the averaged perceptron.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Perceptron {
    epochs: usize,
    pub(crate) shuffle: bool,
    pub(crate) seed: u64,
    pub(crate) pairs: Pairs,
    pub(crate) update: Update,
    average: bool,
}

impl Default for Perceptron {
    fn default() -> Self {
        Self {
            epochs: 10,
            shuffle: true,
            seed: 0,
            pairs: Pairs::Auto,
            update: Update::Perceptron,
            average: true,
        }
    }
}

impl Perceptron {
    /// Ten shuffled epochs, with [`Pairs::Auto`].
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of passes over the examples. All are run: the average moves after the last mistake.
    pub fn epochs(self, epochs: usize) -> Self {
        Self { epochs, ..self }
    }

    /// Whether each epoch takes the examples in a new random order, or as given.
    pub fn shuffle(self, shuffle: bool) -> Self {
        Self { shuffle, ..self }
    }

    /// The seed of the order.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Which pairs of a linear chain get a weight.
    pub fn pairs(self, pairs: Pairs) -> Self {
        Self { pairs, ..self }
    }

    /// The rule for each step. With another than the perceptron's own, the objective is its loss.
    pub fn update(self, update: Update) -> Self {
        Self { update, ..self }
    }

    /// Whether the result is the average of the weights, as by default, or their last value.
    pub fn average(self, average: bool) -> Self {
        Self { average, ..self }
    }

    /// Returns the average of the weights after each example of each epoch. The objective in
    /// `progress` and the report is the number of wrong labels in an epoch. The report says
    /// "converged" if the last epoch had none.
    pub fn learn<S: Structure>(
        &self,
        structure: &mut S,
        mut progress: impl FnMut(Progress, &Averaged) -> ControlFlow<()>,
    ) -> Result<(Vec<f32>, Report), S::Error> {
        let mut weights = Averaged::new(structure.initial_weights(), self.average);
        let mut margin = Margin::default();
        let mut order: Vec<usize> = (0..structure.examples()).collect();
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(self.seed);
        let (mut predicted, mut history, mut stopped) =
            (Vec::new(), Vec::new(), Stopped::IterationLimit);
        for epoch in 1..=self.epochs {
            if self.shuffle {
                order.shuffle(&mut rng);
            }
            let mut mistakes = 0.0;
            for (index, &example) in order.iter().enumerate() {
                structure.expect(order[(index + 1) % order.len()]);
                structure.predict(example, weights.current(), &mut predicted)?;
                let wrong =
                    predicted.iter().zip(structure.gold(example)).filter(|(a, b)| a != b).count();
                if wrong > 0 && self.update == Update::Perceptron {
                    structure
                        .difference(example, &predicted, |place, value| weights.add(place, value));
                    mistakes += wrong as f64;
                } else if wrong > 0 {
                    let terms = &mut margin.difference.terms;
                    terms.clear();
                    structure.difference(example, &predicted, |place, value| {
                        terms.push((place as u32, value))
                    });
                    mistakes += margin.step(self.update, wrong, &mut weights);
                }
                weights.end_step();
            }
            history.push(mistakes);
            stopped = if mistakes == 0.0 { Stopped::Converged } else { Stopped::IterationLimit };
            if progress(Progress { iteration: epoch, objective: mistakes }, &weights).is_break() {
                stopped = Stopped::Interrupted;
                break;
            }
        }
        Ok((weights.into_average(), Report { iterations: history.len(), stopped, history }))
    }
}
