//! Drawing sequences from a model.

use nalgebra::DMatrix;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use crate::Hmm;

/// Draws frame after frame from a model.
#[derive(Clone, Debug)]
pub struct Sampler {
    model: Hmm,
    /// The transposed Cholesky factor of each component, or its standard deviations as a row.
    factors: Vec<DMatrix<f64>>,
    random: Xoshiro256PlusPlus,
    state: Option<usize>,
    frame: Vec<f64>,
}

impl Hmm {
    /// The states and the frames of one random sequence.
    pub fn sample(&self, frames: usize, seed: u64) -> (Vec<u32>, Vec<f64>) {
        let (mut sampler, mut values) = (self.sampler(seed), Vec::new());
        let mut draw = |_| {
            let (state, frame) = sampler.draw();
            values.extend_from_slice(frame);
            state
        };
        ((0..frames).map(&mut draw).collect(), values)
    }

    /// A sampler at the start of a sequence.
    pub fn sampler(&self, seed: u64) -> Sampler {
        let shape = self.shape();
        let factor = |component| match shape.has_matrices() {
            true => self.covariance_matrix(component).cholesky().map(|c| c.unpack().transpose()),
            false => {
                let deviations = self.parameters().variances(component).map(f64::sqrt);
                Some(DMatrix::from_iterator(1, shape.dimensions, deviations))
            }
        };
        let factors = (0..shape.components()).map(factor).collect::<Option<_>>();
        Sampler {
            model: self.clone(),
            factors: factors.expect("`Hmm::new` has factorised every covariance"),
            random: Xoshiro256PlusPlus::seed_from_u64(seed),
            state: None,
            frame: vec![0.0; shape.dimensions],
        }
    }
}

impl Sampler {
    /// The next state, and the frame that it emits.
    pub fn draw(&mut self) -> (u32, &[f64]) {
        let (parameters, shape) = (self.model.parameters(), self.model.shape());
        let next = match self.state {
            None => &parameters.start[..],
            Some(state) => &parameters.transitions[state * shape.states..][..shape.states],
        };
        let state = *self.state.insert(pick(next.iter().copied(), self.random.random()));
        let weights = &parameters.weights[state * shape.mixtures..][..shape.mixtures];
        let component =
            state * shape.mixtures + pick(weights.iter().copied(), self.random.random());
        self.frame.fill_with(|| self.random.sample(StandardNormal));
        // y = μ + L·z, in place from the last row, which is the only one to need the last z.
        let factor = &self.factors[component];
        for (i, row) in factor.as_slice().chunks_exact(factor.nrows()).enumerate().rev() {
            let noise = &self.frame[if shape.has_matrices() { 0 } else { i }..=i];
            let offset: f64 = row.iter().zip(noise).map(|(l, z)| l * z).sum();
            self.frame[i] = parameters.mean(component)[i] + offset;
        }
        (state as u32, &self.frame)
    }

    /// Starts another sequence.
    pub fn restart(&mut self) {
        self.state = None;
    }
}

/// The index at which the running sum of `weights` passes `point`. Rounding never selects a
/// weight of 0, unless all are.
pub(crate) fn pick(weights: impl Iterator<Item = f64>, mut point: f64) -> usize {
    let mut last = 0;
    for (index, weight) in weights.enumerate().filter(|&(_, weight)| weight > 0.0) {
        (last, point) = (index, point - weight);
        if point < 0.0 {
            break;
        }
    }
    last
}
