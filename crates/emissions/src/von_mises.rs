//! Angles, such as the turns of a track.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use rand::{Rng, RngExt};
use trellium_simd::dot;

use crate::family::names;
use crate::special::{cosines, mapped, root};
use crate::{Family, Frames};

const CONCENTRATIONS: (f64, f64) = (1e-6, 1e6);

/// The von Mises distribution of an angle in radians, with the parameters `direction` and `concentration`.
/// Its CDF runs from −π to π.
#[derive(Clone, Copy, Debug)]
pub struct VonMises;

/// I(x)·e^−x, for the modified Bessel function of `order` 0 or 1.
fn scaled_bessel(order: f64, x: f64) -> f64 {
    let series = |count: u8, ratio: &dyn Fn(f64) -> f64| {
        (1..count).rev().fold(1.0, |sum, k| 1.0 + sum * ratio(k.into()))
    };
    if x < 25.0 {
        series(60, &|k| x * x / (4.0 * k * (k + order))) * (x / 2.0).powf(order) * (-x).exp()
    } else {
        series(25, &|k| ((2.0 * k - 1.0).powi(2) - 4.0 * order) / (8.0 * k * x)) / (TAU * x).sqrt()
    }
}

/// The mean cosine of an angle's distance from the direction.
fn resultant(concentration: f64) -> f64 {
    scaled_bessel(1.0, concentration) / scaled_bessel(0.0, concentration)
}

fn wrapped(angle: f64) -> f64 {
    PI - (PI - angle).rem_euclid(TAU)
}

impl VonMises {
    /// The probability between the direction and `offset` from it, by Simpson's rule. Each whole turn counts 1.
    fn integral(&self, concentration: f64, offset: f64) -> f64 {
        const INTERVALS: u16 = 128;
        let within = wrapped(offset);
        let reach = within.clamp(-14.0 / concentration.sqrt(), 14.0 / concentration.sqrt());
        let points =
            Vec::from_iter((0..=INTERVALS).map(|at| reach * f64::from(at) / f64::from(INTERVALS)));
        let densities =
            self.log_densities(&[0.0, concentration], Frames { values: &points, shifts: &[] });
        let weight =
            |at: u16| if at.is_multiple_of(INTERVALS) { 1.0 } else { f64::from(2 + 2 * (at % 2)) };
        let sum: f64 = (0..).zip(densities).map(|(at, log)| weight(at) * log.exp()).sum();
        ((offset - within) / TAU).round() + sum * reach / f64::from(3 * INTERVALS)
    }
}

impl Family for VonMises {
    fn name(&self) -> String {
        "von-mises".into()
    }

    fn parameter_names(&self) -> Vec<String> {
        names(["direction", "concentration"])
    }

    fn with_moments(&self, mean: f64, variance: f64) -> Vec<f64> {
        vec![wrapped(mean), variance.recip().clamp(0.1, 1e3)]
    }

    fn is_valid(&self, parameters: &[f64]) -> bool {
        parameters[1] > 0.0
    }

    fn objection(&self, value: f64) -> Option<&'static str> {
        (value.abs() > 6.3).then_some("an angle in radians")
    }

    fn log_densities(&self, parameters: &[f64], frames: Frames) -> Vec<f64> {
        let constant = -(TAU * scaled_bessel(0.0, parameters[1])).ln();
        mapped(&cosines(frames.values, parameters[0]), |cosine| {
            parameters[1] * (cosine - 1.0) + constant
        })
    }

    fn statistics(&self, _: &[f64], frames: Frames, weights: &[f64]) -> Vec<f64> {
        let sum = |phase| dot(weights, &cosines(frames.values, phase));
        vec![weights.iter().sum(), sum(0.0), sum(FRAC_PI_2)]
    }

    fn maximise(&self, parameters: &mut [f64], sums: &[f64], _: f64) {
        let length = sums[1].hypot(sums[2]) / sums[0];
        parameters[0] = sums[2].atan2(sums[1]);
        parameters[1] = root(CONCENTRATIONS, |concentration| resultant(concentration) - length);
    }

    /// The direction, and the square of the circular standard deviation.
    fn moments(&self, parameters: &[f64]) -> (f64, f64) {
        (parameters[0], -2.0 * resultant(parameters[1]).ln())
    }

    fn cdf(&self, parameters: &[f64], value: f64) -> f64 {
        let up_to = |angle: f64| self.integral(parameters[1], angle - parameters[0]);
        (up_to(value.clamp(-PI, PI)) - up_to(-PI)).clamp(0.0, 1.0)
    }

    fn mid_cdf(&self, parameters: &[f64], value: f64) -> f64 {
        self.cdf(parameters, wrapped(value))
    }

    /// Rejection from a wrapped Cauchy distribution (Best and Fisher, 1979).
    fn sample(&self, parameters: &[f64], random: &mut dyn Rng) -> f64 {
        let concentration = parameters[1].clamp(CONCENTRATIONS.0, 1e12);
        let envelope = 0.5 / concentration + (0.5 / concentration).hypot(1.0);
        loop {
            let proposal = (PI * random.random::<f64>()).cos();
            let cosine = (1.0 + envelope * proposal) / (envelope + proposal);
            let gap = concentration * (envelope - cosine);
            if random.random::<f64>() <= gap * (1.0 - gap).exp() {
                let angle = cosine.clamp(-1.0, 1.0).acos();
                return wrapped(parameters[0] + if random.random() { angle } else { -angle });
            }
        }
    }
}
