//! Counts that vary more than their mean.

use rand::Rng;
use rand_distr::Distribution;
use statrs::function::beta::checked_beta_reg;
use trellium_simd::dot;

use crate::family::{UNFORESEEN, names};
use crate::poisson::{LEAST_RATE, draw_count, unless_count};
use crate::special::{ln_gammas, logs, mapped, zipped};
use crate::{Family, Frames, Link};

const SIZES: (f64, f64) = (1e-3, 1e5);
/// The size has no sufficient statistic, so a step tries these changes of its logarithm, in both directions.
const STEPS: [f64; 8] = [2.0, 0.6, 0.2, 0.06, 0.02, 0.005, 0.001, 0.0002];

/// The negative binomial distribution, with the parameters `mean` and `size`. Its variance is
/// mean + mean² / size.
#[derive(Clone, Copy, Debug)]
pub struct NegativeBinomial;

/// `size`, and then the sizes to try.
fn candidates(size: f64) -> impl Iterator<Item = f64> {
    let others = STEPS.into_iter().flat_map(|step| [step, -step]);
    [size].into_iter().chain(others.map(move |step| (size * step.exp()).clamp(SIZES.0, SIZES.1)))
}

/// The terms of each log probability that depend on the size r: ln Γ(y + r) − ln Γ(r) + r·ln r − (y + r)·ln(μ + r).
fn size_terms(counts: &[f64], means: &[f64], size: f64) -> Vec<f64> {
    let constant = size * size.ln() - libm::lgamma(size);
    let products =
        zipped(counts, &logs(mapped(means, |mean| mean + size)), |y, log| (y + size) * log);
    zipped(&ln_gammas(counts, size), &products, |gamma, product| gamma - product + constant)
}

impl Family for NegativeBinomial {
    fn name(&self) -> String {
        "negative-binomial".into()
    }

    fn parameter_names(&self) -> Vec<String> {
        names(["mean", "size"])
    }

    fn with_moments(&self, mean: f64, variance: f64) -> Vec<f64> {
        let mean = mean.max(1e-3);
        vec![mean, (mean * mean / (variance - mean).max(0.05 * mean)).clamp(SIZES.0, SIZES.1)]
    }

    fn is_valid(&self, parameters: &[f64]) -> bool {
        parameters.iter().all(|&parameter| parameter > 0.0)
    }

    fn objection(&self, value: f64) -> Option<&'static str> {
        unless_count(value)
    }

    fn is_discrete(&self) -> bool {
        true
    }

    fn log_densities(&self, parameters: &[f64], frames: Frames) -> Vec<f64> {
        let (counts, ln_mean) = (mapped(frames.values, f64::abs), parameters[0].ln());
        let rest = zipped(
            &size_terms(&counts, &frames.means(parameters[0]), parameters[1]),
            &ln_gammas(&counts, 1.0),
            |own, factorial| own - factorial,
        );
        let terms = frames.values.iter().zip(frames.shifts).zip(rest);
        terms
            .map(
                |((&y, shift), rest)| {
                    if y < 0.0 { UNFORESEEN } else { y * (ln_mean + shift) + rest }
                },
            )
            .collect()
    }

    fn statistics(&self, parameters: &[f64], frames: Frames, weights: &[f64]) -> Vec<f64> {
        let (counts, means) = (mapped(frames.values, f64::abs), frames.means(parameters[0]));
        let damped = zipped(weights, &means, |weight, mean| weight / (mean + parameters[1]));
        let mut sums = vec![weights.iter().sum(), dot(&damped, &counts), dot(&damped, &means)];
        sums.extend(
            candidates(parameters[1]).map(|size| dot(weights, &size_terms(&counts, &means, size))),
        );
        sums
    }

    /// The best size at the old mean; then the mean, which is best at every size.
    fn maximise(&self, parameters: &mut [f64], sums: &[f64], _: f64) {
        let best = candidates(parameters[1]).zip(&sums[3..]).min_by(|a, b| b.1.total_cmp(a.1));
        parameters[1] = best.map_or(parameters[1], |(size, _)| size);
        parameters[0] = (parameters[0] * sums[1] / sums[2]).max(LEAST_RATE);
    }

    fn moments(&self, parameters: &[f64]) -> (f64, f64) {
        (parameters[0], parameters[0] + parameters[0].powi(2) / parameters[1])
    }

    fn cdf(&self, parameters: &[f64], value: f64) -> f64 {
        let (mean, size) = (parameters[0], parameters[1]);
        match value.floor() {
            ..0.0 => 0.0,
            count if count > 100.0 * (mean + 10.0) * (1.0 + size.recip()) => 1.0,
            count => checked_beta_reg(size, count + 1.0, size / (size + mean)).unwrap_or(1.0),
        }
    }

    fn sample(&self, parameters: &[f64], random: &mut dyn Rng) -> f64 {
        let rates = rand_distr::Gamma::new(parameters[1], parameters[0] / parameters[1]);
        draw_count(rates.map_or(parameters[0], |rates| rates.sample(random)), random)
    }

    fn link(&self) -> Option<Link> {
        Some(Link::Log)
    }

    fn derivatives(&self, parameters: &[f64], frames: Frames) -> [Vec<f64>; 2] {
        let (means, size) = (frames.means(parameters[0]), parameters[1]);
        [
            zipped(frames.values, &means, |y, mean| size * (y - mean) / (mean + size)),
            zipped(frames.values, &means, |y, mean| {
                size * mean * (y.abs() + size) / (mean + size).powi(2)
            }),
        ]
    }
}
