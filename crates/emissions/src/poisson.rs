//! Counts whose variance is their mean.

use rand::Rng;
use rand_distr::Distribution;
use statrs::function::gamma::checked_gamma_ur;
use trellium_simd::dot;

use crate::family::{UNFORESEEN, names};
use crate::special::{ln_gammas, mapped};
use crate::{Family, Frames, Link};

/// A state that saw only zeros keeps this rate.
pub(crate) const LEAST_RATE: f64 = 1e-9;

/// The Poisson distribution: P(y) = λʸ·e^−λ / y!, with the parameter `rate`.
#[derive(Clone, Copy, Debug)]
pub struct Poisson;

pub(crate) fn unless_count(value: f64) -> Option<&'static str> {
    (value < 0.0 || value.fract() != 0.0).then_some("a count: 0, 1, 2 …")
}

pub(crate) fn draw_count(rate: f64, random: &mut dyn Rng) -> f64 {
    rand_distr::Poisson::new(rate).map_or(rate.round(), |poisson| poisson.sample(random))
}

impl Family for Poisson {
    fn name(&self) -> String {
        "poisson".into()
    }

    fn parameter_names(&self) -> Vec<String> {
        names(["rate"])
    }

    fn with_moments(&self, mean: f64, _: f64) -> Vec<f64> {
        vec![mean.max(1e-3)]
    }

    fn is_valid(&self, parameters: &[f64]) -> bool {
        parameters[0] > 0.0
    }

    fn objection(&self, value: f64) -> Option<&'static str> {
        unless_count(value)
    }

    fn is_discrete(&self) -> bool {
        true
    }

    fn log_densities(&self, parameters: &[f64], frames: Frames) -> Vec<f64> {
        let (ln_rate, factorials) =
            (parameters[0].ln(), ln_gammas(&mapped(frames.values, f64::abs), 1.0));
        let terms = frames
            .values
            .iter()
            .zip(frames.shifts)
            .zip(frames.means(parameters[0]))
            .zip(factorials);
        terms
            .map(
                |(((&y, shift), rate), factorial)| {
                    if y < 0.0 { UNFORESEEN } else { y * (ln_rate + shift) - rate - factorial }
                },
            )
            .collect()
    }

    fn statistics(&self, parameters: &[f64], frames: Frames, weights: &[f64]) -> Vec<f64> {
        vec![
            weights.iter().sum(),
            dot(weights, frames.values),
            dot(weights, &frames.means(parameters[0])),
        ]
    }

    /// The rate grows by the ratio of the counts that were seen to those that were expected.
    fn maximise(&self, parameters: &mut [f64], sums: &[f64], _: f64) {
        parameters[0] = (parameters[0] * sums[1] / sums[2]).max(LEAST_RATE);
    }

    fn moments(&self, parameters: &[f64]) -> (f64, f64) {
        (parameters[0], parameters[0])
    }

    fn cdf(&self, parameters: &[f64], value: f64) -> f64 {
        match value.floor() {
            ..0.0 => 0.0,
            count if count > 100.0 * (parameters[0] + 10.0) => 1.0,
            count => checked_gamma_ur(count + 1.0, parameters[0]).unwrap_or(1.0),
        }
    }

    fn sample(&self, parameters: &[f64], random: &mut dyn Rng) -> f64 {
        draw_count(parameters[0], random)
    }

    fn link(&self) -> Option<Link> {
        Some(Link::Log)
    }

    fn derivatives(&self, parameters: &[f64], frames: Frames) -> [Vec<f64>; 2] {
        let rates = frames.means(parameters[0]);
        [frames.values.iter().zip(&rates).map(|(y, rate)| y - rate).collect(), rates]
    }
}
