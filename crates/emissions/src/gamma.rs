//! Positive amounts, such as the lengths of steps.

use rand::Rng;
use rand_distr::Distribution;
use statrs::function::gamma::checked_gamma_lr;
use trellium_simd::dot;

use crate::family::{UNFORESEEN, names};
use crate::special::{gamma_shape, logs, mapped, zipped};
use crate::{Family, Frames, Link};

const SHAPES: (f64, f64) = (1e-3, 1e6);

/// The gamma distribution, with the parameters `mean` and `shape`. For data with zeros, put it in a
/// [`WithMasses`](crate::WithMasses).
#[derive(Clone, Copy, Debug)]
pub struct Gamma;

/// Each value over its mean.
fn ratios(frames: Frames, mean: f64) -> Vec<f64> {
    zipped(frames.values, &frames.means(mean), |y, mean| (y / mean).clamp(1e-300, 1e200))
}

impl Family for Gamma {
    fn name(&self) -> String {
        "gamma".into()
    }

    fn parameter_names(&self) -> Vec<String> {
        names(["mean", "shape"])
    }

    fn with_moments(&self, mean: f64, variance: f64) -> Vec<f64> {
        vec![mean.max(1e-100), (mean * mean / variance.max(1e-200)).clamp(0.1, 1e3)]
    }

    fn is_valid(&self, parameters: &[f64]) -> bool {
        parameters.iter().all(|&parameter| parameter > 0.0)
    }

    fn objection(&self, value: f64) -> Option<&'static str> {
        (value <= 0.0).then_some("a positive number")
    }

    fn log_densities(&self, parameters: &[f64], frames: Frames) -> Vec<f64> {
        let (shape, ratios) = (parameters[1], ratios(frames, parameters[0]));
        let constant = shape * shape.ln() - libm::lgamma(shape) - parameters[0].ln();
        let own = zipped(&logs(ratios.clone()), &ratios, |log, ratio| {
            (shape - 1.0) * log - shape * ratio + constant
        });
        let shifted = zipped(&own, frames.shifts, |own, shift| own - shift);
        zipped(frames.values, &shifted, |y, score| if y > 0.0 { score } else { UNFORESEEN })
    }

    fn statistics(&self, parameters: &[f64], frames: Frames, weights: &[f64]) -> Vec<f64> {
        let ratios = ratios(frames, parameters[0]);
        vec![weights.iter().sum(), dot(weights, &ratios), dot(weights, &logs(ratios))]
    }

    fn maximise(&self, parameters: &mut [f64], sums: &[f64], _: f64) {
        let ratio = sums[1] / sums[0];
        parameters[0] = (parameters[0] * ratio).max(1e-100);
        parameters[1] = gamma_shape(ratio.ln() - sums[2] / sums[0], SHAPES);
    }

    fn moments(&self, parameters: &[f64]) -> (f64, f64) {
        (parameters[0], parameters[0].powi(2) / parameters[1])
    }

    fn cdf(&self, parameters: &[f64], value: f64) -> f64 {
        match value / parameters[0] * parameters[1] {
            ..=0.0 => 0.0,
            scaled if scaled > 100.0 * (parameters[1] + 10.0) => 1.0,
            scaled => checked_gamma_lr(parameters[1], scaled).unwrap_or(1.0),
        }
    }

    fn sample(&self, parameters: &[f64], random: &mut dyn Rng) -> f64 {
        let gamma = rand_distr::Gamma::new(parameters[1], parameters[0] / parameters[1]);
        gamma.map_or(parameters[0], |gamma| gamma.sample(random).max(f64::MIN_POSITIVE))
    }

    fn link(&self) -> Option<Link> {
        Some(Link::Log)
    }

    fn derivatives(&self, parameters: &[f64], frames: Frames) -> [Vec<f64>; 2] {
        let (shape, ratios) = (parameters[1], ratios(frames, parameters[0]));
        [mapped(&ratios, |ratio| shape * (ratio - 1.0)), mapped(&ratios, |ratio| shape * ratio)]
    }
}
