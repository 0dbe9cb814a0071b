//! A log-linear model: P(y | x) ∝ exp(bias\[y\] + Σ x\[f\]·weight\[f, y\]).

use rayon::prelude::*;
use trellium_simd::{axpy, softmax};
use trellium_sparse::{Layout, ShapeError, Weights};

use crate::examples::{check_values, highest};
use crate::{Error, Features, MAX_VALUE};

/// A weight for each feature and class, and a bias for each class. A reranker has one class.
///
/// ```
/// use trellium_loglinear::{Features, Model};
///
/// // The features "grow", "animal" and "industry", for three senses of "plant".
/// let weights = vec![2.0, 1.8, 0.3, 2.0, 0.5, -3.0, -0.1, 1.1, 2.7];
/// let model = Model::new(weights, vec![0.0; 3])?;
/// let document = Features::from_iter([[(0, 1.0), (2, 1.0)]]);
/// assert!((model.probabilities(&document)?[2] - 0.447).abs() < 5e-4);
/// # Ok::<(), trellium_loglinear::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Model {
    pub(crate) table: Weights<f64>,
    bias: Vec<f64>,
}

impl Model {
    /// A model with a class for each `bias`. `weights` has a weight for each class, feature after
    /// feature.
    pub fn new(weights: Vec<f64>, bias: Vec<f64>) -> Result<Self, Error> {
        let layout = Layout::all(weights.len() / bias.len().max(1), bias.len())?;
        Error::unless_length("weights", weights.len(), layout.size())?;
        Self::of_table(Weights::new(layout, weights)?, bias)
    }

    pub(crate) fn of_table(table: Weights<f64>, bias: Vec<f64>) -> Result<Self, Error> {
        Error::unless_length("biases", bias.len(), table.layout().labels())?;
        let fit = |values: &[f64]| values.iter().fold(true, |fit, x| fit & (x.abs() <= MAX_VALUE));
        if !(table.values().par_chunks(1 << 16).all(fit) && fit(&bias)) {
            return Err(ShapeError::Malformed("one is not finite, or is too large").into());
        }
        Ok(Self { table, bias })
    }

    /// A reranker with a weight for each feature of (input, candidate).
    pub fn reranker(weights: Vec<f64>) -> Result<Self, Error> {
        Self::new(weights, vec![0.0])
    }

    /// The number of classes.
    pub fn classes(&self) -> usize {
        self.bias.len()
    }

    /// The number of features. Any feature past the last counts for nothing.
    pub fn features(&self) -> usize {
        self.table.layout().features()
    }

    /// The number of weights and biases.
    pub fn parameters(&self) -> usize {
        self.features() * self.classes() + if self.classes() > 1 { self.classes() } else { 0 }
    }

    /// How many of them are not weights of 0.
    pub fn nonzero_parameters(&self) -> usize {
        self.parameters() - self.features() * self.classes() + self.table.count()
    }

    /// All weights, feature after feature.
    pub fn weights(&self) -> Vec<f64> {
        (0..self.features() as u32).flat_map(|feature| self.weights_of(feature)).collect()
    }

    /// One feature's weight for each class.
    pub fn weights_of(&self, feature: u32) -> Vec<f64> {
        (0..self.classes() as u32).map(|class| self.table.get(feature, class)).collect()
    }

    /// The bias of each class.
    pub fn bias(&self) -> &[f64] {
        &self.bias
    }

    /// The score of each class, row after row.
    pub fn scores(&self, features: &Features<f64>) -> Result<Vec<f64>, Error> {
        self.scores_then(features, |_| ())
    }

    /// The probability of each class, row after row.
    pub fn probabilities(&self, features: &Features<f64>) -> Result<Vec<f64>, Error> {
        self.scores_then(features, |scores| _ = softmax(scores))
    }

    /// The most probable class of each row; of equals, the first.
    pub fn predict(&self, features: &Features<f64>) -> Result<Vec<u32>, Error> {
        let best = |scores| highest(scores).next().unwrap_or(0) as u32;
        Ok(self.scores(features)?.chunks(self.classes()).map(best).collect())
    }

    /// The probability of each of one list's `candidates`, under a reranker.
    pub fn rerank(&self, candidates: &Features<f64>) -> Result<Vec<f64>, Error> {
        Error::unless_length("classes in the reranker", self.classes(), 1)?;
        let mut scores = self.scores(candidates)?;
        softmax(&mut scores);
        Ok(scores)
    }

    fn scores_then(
        &self,
        features: &Features<f64>,
        finish: fn(&mut [f64]),
    ) -> Result<Vec<f64>, Error> {
        const ROWS: usize = 512;
        check_values(features)?;
        let classes = self.classes();
        let mut scores = vec![0.0; features.len() * classes];
        scores.par_chunks_mut(ROWS * classes).enumerate().for_each(|(block, scores)| {
            let rows = block * ROWS..block * ROWS + scores.len() / classes;
            self.table.score(features, rows, scores);
            for row in scores.chunks_mut(classes) {
                axpy(1.0, &self.bias, row);
                finish(row);
            }
        });
        Ok(scores)
    }
}
