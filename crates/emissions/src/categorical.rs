//! Symbols.

use rand::{Rng, RngExt};

use crate::family::UNFORESEEN;
use crate::{Family, Frames, pick};

/// A probability for each of a list of values. Any other value is equally surprising in every state.
#[derive(Clone, Debug)]
pub struct Categorical {
    values: Vec<f64>,
}

impl Categorical {
    /// The family of the distinct `values`, in rising order. NaN is left out.
    pub fn new(values: impl IntoIterator<Item = f64>) -> Self {
        let mut values = Vec::from_iter(values.into_iter().filter(|value| !value.is_nan()));
        values.sort_unstable_by(f64::total_cmp);
        values.dedup();
        Self { values }
    }

    pub(crate) fn values(&self) -> &[f64] {
        &self.values
    }

    pub(crate) fn place(&self, value: f64) -> Option<usize> {
        let place = self.values.partition_point(|&own| own < value);
        (self.values.get(place) == Some(&value)).then_some(place)
    }
}

/// Sets `probabilities` to the shares of the `counts`, with `prior` more spread evenly.
pub(crate) fn set_shares(probabilities: &mut [f64], counts: &[f64], prior: f64) {
    let (total, each) = (counts.iter().sum::<f64>() + prior, prior / counts.len() as f64);
    probabilities
        .iter_mut()
        .zip(counts)
        .for_each(|(probability, count)| *probability = (count + each) / total);
}

pub(crate) fn log_dirichlet(probabilities: &[f64], prior: f64) -> f64 {
    let each = prior / probabilities.len() as f64;
    probabilities.iter().map(|probability| each * probability.max(f64::MIN_POSITIVE).ln()).sum()
}

pub(crate) fn is_distribution(probabilities: &[f64]) -> bool {
    probabilities.iter().all(|&probability| probability >= 0.0)
        && (probabilities.iter().sum::<f64>() - 1.0).abs() < 5e-3
}

impl Family for Categorical {
    fn name(&self) -> String {
        "categorical".into()
    }

    fn settings(&self) -> Vec<f64> {
        self.values.clone()
    }

    fn parameter_names(&self) -> Vec<String> {
        self.values.iter().map(|value| format!("p({value})")).collect()
    }

    fn free_parameters(&self) -> usize {
        self.values.len().saturating_sub(1)
    }

    fn with_moments(&self, _: f64, _: f64) -> Vec<f64> {
        vec![(self.values.len() as f64).recip(); self.values.len()]
    }

    fn is_valid(&self, parameters: &[f64]) -> bool {
        is_distribution(parameters)
    }

    fn is_discrete(&self) -> bool {
        true
    }

    fn log_densities(&self, parameters: &[f64], frames: Frames) -> Vec<f64> {
        frames
            .values
            .iter()
            .map(|&value| self.place(value).map_or(UNFORESEEN, |place| parameters[place].ln()))
            .collect()
    }

    fn statistics(&self, _: &[f64], frames: Frames, weights: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; 1 + self.values.len()];
        for (&value, weight) in frames.values.iter().zip(weights) {
            if let Some(place) = self.place(value) {
                sums[0] += weight;
                sums[1 + place] += weight;
            }
        }
        sums
    }

    fn maximise(&self, parameters: &mut [f64], sums: &[f64], prior: f64) {
        set_shares(parameters, &sums[1..], prior);
    }

    fn log_prior(&self, parameters: &[f64], prior: f64) -> f64 {
        log_dirichlet(parameters, prior)
    }

    fn moments(&self, parameters: &[f64]) -> (f64, f64) {
        let mean = trellium_simd::dot(parameters, &self.values);
        (
            mean,
            self.values
                .iter()
                .zip(parameters)
                .map(|(value, probability)| probability * (value - mean).powi(2))
                .sum(),
        )
    }

    fn cdf(&self, parameters: &[f64], value: f64) -> f64 {
        parameters[..self.values.partition_point(|&own| own <= value)].iter().sum()
    }

    fn sample(&self, parameters: &[f64], random: &mut dyn Rng) -> f64 {
        self.values[pick(parameters.iter().copied(), random.random())]
    }
}
