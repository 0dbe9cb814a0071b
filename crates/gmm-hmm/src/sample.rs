//! Drawing sequences from a model.

use nalgebra::DMatrix;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use trellium_emissions::pick;

use crate::covariance::to_matrix;
use crate::{Hmm, MAX_MAGNITUDE};

/// Draws frame after frame from a model.
#[derive(Clone, Debug)]
pub struct Sampler {
    model: Hmm,
    /// The transposed Cholesky factor of each component, or its standard deviations as a row.
    factors: Vec<DMatrix<f64>>,
    random: Xoshiro256PlusPlus,
    state: Option<usize>,
    /// The last frames, as far as the lags reach.
    frames: Vec<f64>,
    noise: Vec<f64>,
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
        let (gaussians, shape) = (&self.parts.gaussians, self.parts.gaussians.shape);
        let factor = |component| match shape.has_matrices() {
            true => to_matrix(shape, gaussians.covariance(component))
                .cholesky()
                .map(|c| c.unpack().transpose()),
            false => {
                let deviations = gaussians.variances(component).map(f64::sqrt);
                Some(DMatrix::from_iterator(1, shape.dimensions, deviations))
            }
        };
        let factors = (0..shape.components()).map(factor).collect::<Option<_>>();
        Sampler {
            model: self.clone(),
            factors: factors.expect("`Hmm::new` has factorised every covariance"),
            random: Xoshiro256PlusPlus::seed_from_u64(seed),
            state: None,
            frames: Vec::new(),
            noise: vec![0.0; shape.dimensions],
        }
    }
}

impl Sampler {
    /// The next state, and the frame that it emits. Covariates are drawn as independent Gaussians, with the means and
    /// spreads that they had in training.
    pub fn draw(&mut self) -> (u32, &[f64]) {
        let (state, width) = (self.follow(self.state), self.model.width());
        let mut frames = std::mem::take(&mut self.frames);
        frames.drain(..frames.len().saturating_sub(self.model.regression().lags * width));
        self.add_frame(&mut frames, None);
        self.emit(state, &mut frames);
        (self.state, self.frames) = (Some(state), frames);
        (state as u32, &self.frames[self.frames.len() - width..])
    }

    /// Starts another sequence.
    pub fn restart(&mut self) {
        self.state = None;
        self.frames.clear();
    }

    /// A random state to follow `state`, or to start with.
    pub(crate) fn follow(&mut self, state: Option<usize>) -> usize {
        let (parameters, count) = (&self.model.parts.gaussians, self.model.shape().states);
        let next = state.map_or(&parameters.start[..], |state| {
            &parameters.transitions[state * count..][..count]
        });
        pick(next.iter().copied(), self.random.random())
    }

    /// Appends a frame that has only its `covariates`, or random ones.
    fn add_frame(&mut self, frames: &mut Vec<f64>, covariates: Option<&[f64]>) {
        let regression = self.model.regression();
        frames.resize(frames.len() + self.model.shape().dimensions, f64::NAN);
        let own = regression
            .centres
            .iter()
            .zip(&regression.scales)
            .skip(regression.centres.len() - regression.covariates);
        match covariates {
            Some(covariates) => frames.extend_from_slice(covariates),
            None => frames.extend(own.map(|(centre, scale)| {
                centre + scale * self.random.sample::<f64, _>(StandardNormal)
            })),
        }
    }

    /// The frames of `past` that the lags reach, and one more for [`Self::emit`] to fill.
    pub(crate) fn next_frame(&mut self, past: &[f64], covariates: Option<&[f64]>) -> Vec<f64> {
        let regression = self.model.regression();
        let (mut frames, unknown) = (
            past[past.len().saturating_sub(regression.lags * self.model.width())..].to_vec(),
            vec![f64::NAN; regression.covariates],
        );
        self.add_frame(&mut frames, covariates.or(Some(&unknown)));
        frames
    }

    /// The regressors of the last of some `frames`, with a missing one at its centre.
    pub(crate) fn regressors(&self, frames: &[f64]) -> Vec<f64> {
        self.model
            .parts
            .design
            .regressors_of(frames)
            .map(|own| if own.is_nan() { 0.0 } else { own })
            .collect()
    }

    /// Fills the last of the `frames` with what `state` emits.
    pub(crate) fn emit(&mut self, state: usize, frames: &mut [f64]) {
        let (regressors, start) = (self.regressors(frames), frames.len() - self.model.width());
        let Self { model, factors, random, noise, .. } = self;
        let (frame, gaussians, shape) =
            (&mut frames[start..], &model.parts.gaussians, model.parts.gaussians.shape);
        let weights = &gaussians.weights[state * shape.mixtures..][..shape.mixtures];
        let component = state * shape.mixtures + pick(weights.iter().copied(), random.random());
        noise.fill_with(|| random.sample(StandardNormal));
        // y = μ + L·z
        let rows = factors[component].as_slice().chunks_exact(factors[component].nrows());
        for (at, (&column, row)) in model.parts.design.gaussian.iter().zip(rows).enumerate() {
            let own = &noise[if shape.has_matrices() { 0 } else { at }..=at];
            frame[column] = model.gaussian_mean(component, at, &regressors)
                + row.iter().zip(own).map(|(l, z)| l * z).sum::<f64>();
        }
        for term in model.terms() {
            frame[term.column] = term
                .family
                .sample(&term.parameters_at(state, &regressors), random)
                .clamp(-MAX_MAGNITUDE, MAX_MAGNITUDE);
        }
    }
}
