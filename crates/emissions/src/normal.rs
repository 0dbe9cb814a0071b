//! A Gaussian measurement, as it is or rounded to a grid.

use rand::{Rng, RngExt};
use rand_distr::StandardNormal;
use trellium_simd::dot;

use crate::family::names;
use crate::special::{HALF_LN_TAU, mapped, normal_cdf};
use crate::{Family, Frames, Link};

/// The Gaussian distribution of one column, with the parameters `mean` and `deviation`. If it is rounded, a
/// value has the probability of all that lies within half a step of it.
#[derive(Clone, Copy, Debug)]
pub struct Normal {
    /// The least standard deviation.
    pub floor: f64,
    /// The distance between the values that can be recorded, or 0.
    pub step: f64,
    /// One of those values.
    pub origin: f64,
}

impl Normal {
    /// Rounded to `origin` plus a multiple of `step`.
    pub fn rounded(step: f64, origin: f64) -> Self {
        Self { floor: step / 10.0, step, origin }
    }

    /// For each frame: its log density, and the expected z and z² of the value before it was rounded.
    fn expectations(&self, parameters: &[f64], frames: Frames) -> [Vec<f64>; 3] {
        let deviation = parameters[1];
        let scores = mapped(&frames.residuals(parameters[0]), |residual| {
            (residual / deviation).clamp(-1e100, 1e100)
        });
        if self.step == 0.0 {
            let constant = -HALF_LN_TAU - deviation.ln();
            return [
                mapped(&scores, |z| constant - 0.5 * z * z),
                mapped(&scores, |z| z),
                mapped(&scores, |z| z * z),
            ];
        }
        let (half, mut all) = (0.5 * self.step / deviation, <[Vec<f64>; 3]>::default());
        for z in scores {
            // By symmetry the interval lies in the lower tail, where Φ keeps its digits.
            let (low, high) = (-z.abs() - half, -z.abs() + half);
            let probability = normal_cdf(high) - normal_cdf(low);
            let density = |z: f64| (-0.5 * z * z - HALF_LN_TAU).exp();
            let own = if probability > 1e-290 {
                let square = 1.0 + (low * density(low) - high * density(high)) / probability;
                [
                    probability.ln(),
                    z.signum() * (density(high) - density(low)) / probability,
                    square,
                ]
            } else {
                [
                    -0.5 * high * high - HALF_LN_TAU - high.abs().max(0.5 / half).ln(),
                    -z.signum() * high,
                    high * high,
                ]
            };
            all.iter_mut().zip(own).for_each(|(all, own)| all.push(own));
        }
        all
    }

    /// The number of steps from the origin to `value`.
    fn steps(&self, value: f64) -> f64 {
        (value - self.origin) / self.step
    }

    /// The value that is so many `steps` from the origin, without the rounding errors of a step such as 0.1.
    fn value(&self, steps: f64) -> f64 {
        let scale = 10_f64.powf(6.0 - self.step.log10().floor());
        ((self.origin + steps * self.step) * scale).round() / scale
    }
}

impl Family for Normal {
    fn name(&self) -> String {
        if self.step == 0.0 { "gaussian" } else { "rounded-gaussian" }.into()
    }

    fn settings(&self) -> Vec<f64> {
        vec![self.floor, self.step, self.origin]
    }

    fn parameter_names(&self) -> Vec<String> {
        names(["mean", "deviation"])
    }

    fn with_moments(&self, mean: f64, variance: f64) -> Vec<f64> {
        vec![mean, variance.sqrt().max(self.floor).max(self.step / 3.0)]
    }

    fn is_valid(&self, parameters: &[f64]) -> bool {
        parameters[1] > 0.0
    }

    fn is_discrete(&self) -> bool {
        self.step > 0.0
    }

    fn log_densities(&self, parameters: &[f64], frames: Frames) -> Vec<f64> {
        let [densities, ..] = self.expectations(parameters, frames);
        densities
    }

    fn statistics(&self, parameters: &[f64], frames: Frames, weights: &[f64]) -> Vec<f64> {
        let [_, scores, squares] = self.expectations(parameters, frames);
        vec![weights.iter().sum(), dot(weights, &scores), dot(weights, &squares)]
    }

    fn maximise(&self, parameters: &mut [f64], sums: &[f64], _: f64) {
        let (shift, square) = (sums[1] / sums[0], sums[2] / sums[0]);
        parameters[0] += parameters[1] * shift;
        parameters[1] = (parameters[1] * (square - shift * shift).max(0.0).sqrt()).max(self.floor);
    }

    fn moments(&self, parameters: &[f64]) -> (f64, f64) {
        let (mean, deviation) = (parameters[0], parameters[1]);
        if self.step == 0.0 || deviation > self.step {
            return (mean, deviation * deviation + self.step * self.step / 12.0);
        }
        let values = Vec::from_iter(
            (-9..=9).map(|steps| self.value(self.steps(mean).round() + f64::from(steps))),
        );
        let weights = mapped(
            &self.log_densities(parameters, Frames { values: &values, shifts: &[0.0; 19] }),
            f64::exp,
        );
        let mean = dot(&weights, &values);
        (mean, dot(&weights, &mapped(&values, |value| (value - mean).powi(2))))
    }

    fn cdf(&self, parameters: &[f64], value: f64) -> f64 {
        if self.step == 0.0 || value.abs() > 1e200 {
            return normal_cdf((value - parameters[0]) / parameters[1]);
        }
        let nearest = self.steps(value).round();
        let edge = nearest + if value < self.value(nearest) { -0.5 } else { 0.5 };
        normal_cdf((self.origin + edge * self.step - parameters[0]) / parameters[1])
    }

    fn mid_cdf(&self, parameters: &[f64], value: f64) -> f64 {
        let below =
            |edge: f64| normal_cdf((value + edge * self.step - parameters[0]) / parameters[1]);
        below(-0.5).midpoint(below(0.5))
    }

    fn sample(&self, parameters: &[f64], random: &mut dyn Rng) -> f64 {
        let value = parameters[0] + parameters[1] * random.sample::<f64, _>(StandardNormal);
        if self.step == 0.0 { value } else { self.value(self.steps(value).round()) }
    }

    fn link(&self) -> Option<Link> {
        Some(Link::Identity)
    }

    fn derivatives(&self, parameters: &[f64], frames: Frames) -> [Vec<f64>; 2] {
        let [_, scores, _] = self.expectations(parameters, frames);
        [mapped(&scores, |z| z / parameters[1]), vec![parameters[1].powi(-2); scores.len()]]
    }
}
