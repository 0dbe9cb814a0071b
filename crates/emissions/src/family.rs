//! What a distribution must offer.

use std::fmt::Debug;

use rand::Rng;
use trellium_simd::exp_in_place;

/// The log probability of what a family rules out, such as a negative count, in every state alike. New
/// data is then surprising, but never impossible.
pub(crate) const UNFORESEEN: f64 = -20.0;

/// Values of one column, none of them missing.
#[derive(Clone, Copy, Debug)]
pub struct Frames<'a> {
    /// The values.
    pub values: &'a [f64],
    /// What a regression adds to the mean, or to its logarithm, at each. Without one, zeros.
    pub shifts: &'a [f64],
}

impl Frames<'_> {
    /// Each value less its mean, under [`Link::Identity`].
    pub fn residuals(self, mean: f64) -> Vec<f64> {
        self.values.iter().zip(self.shifts).map(|(value, shift)| value - shift - mean).collect()
    }

    /// The mean at each value, under [`Link::Log`].
    pub fn means(self, mean: f64) -> Vec<f64> {
        let mut means = self.shifts.to_vec();
        exp_in_place(&mut means);
        means.iter_mut().for_each(|factor| *factor *= mean);
        means
    }
}

/// How a regression moves a family's first parameter, which is then its mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    /// A shift is added to it.
    Identity,
    /// A shift is added to its logarithm.
    Log,
}

impl Link {
    /// `mean` after a `shift`.
    pub fn shifted(self, mean: f64, shift: f64) -> f64 {
        match self {
            Self::Identity => mean + shift,
            Self::Log => (mean * shift.exp()).clamp(1e-100, 1e100),
        }
    }
}

/// A distribution of one number. Its parameters are a slice, so one family serves every state.
///
/// ```
/// use trellium_emissions::{Family, Frames, Rng};
/// use rand::RngExt;
///
/// #[derive(Debug)]
/// struct Exponential;
///
/// impl Family for Exponential {
///     fn name(&self) -> String { "exponential".into() }
///     fn parameter_names(&self) -> Vec<String> { vec!["mean".into()] }
///     fn with_moments(&self, mean: f64, _: f64) -> Vec<f64> { vec![mean] }
///     fn is_valid(&self, p: &[f64]) -> bool { p[0] > 0.0 }
///     fn log_densities(&self, p: &[f64], frames: Frames) -> Vec<f64> {
///         frames.values.iter().map(|y| -y / p[0] - p[0].ln()).collect()
///     }
///     fn statistics(&self, _: &[f64], frames: Frames, weights: &[f64]) -> Vec<f64> {
///         vec![weights.iter().sum(), frames.values.iter().zip(weights).map(|(y, w)| y * w).sum()]
///     }
///     fn maximise(&self, p: &mut [f64], sums: &[f64], _: f64) { p[0] = sums[1] / sums[0] }
///     fn moments(&self, p: &[f64]) -> (f64, f64) { (p[0], p[0] * p[0]) }
///     fn cdf(&self, p: &[f64], y: f64) -> f64 { 1.0 - (-y.max(0.0) / p[0]).exp() }
///     fn sample(&self, p: &[f64], random: &mut dyn Rng) -> f64 { -p[0] * random.random::<f64>().ln() }
/// }
/// assert!((Exponential.cdf(&[2.0], 2.0) - 0.632).abs() < 1e-3);
/// ```
pub trait Family: Debug + Send + Sync {
    /// Such as `poisson`.
    fn name(&self) -> String;

    /// The numbers that, with the name, make this family again: see [`restore`](crate::restore).
    fn settings(&self) -> Vec<f64> {
        Vec::new()
    }

    /// The name of each parameter.
    fn parameter_names(&self) -> Vec<String>;

    /// How many of the parameters can vary freely.
    fn free_parameters(&self) -> usize {
        self.parameter_names().len()
    }

    /// Parameters with about this mean and variance, from which EM can start.
    fn with_moments(&self, mean: f64, variance: f64) -> Vec<f64>;

    /// Whether finite `parameters`, of the right number, describe a distribution.
    fn is_valid(&self, parameters: &[f64]) -> bool;

    /// What the values must be, if `value` is not among them.
    fn objection(&self, _value: f64) -> Option<&'static str> {
        None
    }

    /// Whether every value has a probability, and not a density.
    fn is_discrete(&self) -> bool {
        false
    }

    /// The log density, or log probability, of each frame.
    fn log_densities(&self, parameters: &[f64], frames: Frames) -> Vec<f64>;

    /// The sums that [`maximise`](Self::maximise) needs of weighted frames. Those of several runs of
    /// frames must add up, and the first is the sum of the weights.
    fn statistics(&self, parameters: &[f64], frames: Frames, weights: &[f64]) -> Vec<f64>;

    /// The M step, from `sums` taken at these `parameters`. It must not lower the weighted log density
    /// plus [`log_prior`](Self::log_prior).
    fn maximise(&self, parameters: &mut [f64], sums: &[f64], prior: f64);

    /// The log of a prior that is worth `prior` frames, up to a constant.
    fn log_prior(&self, _parameters: &[f64], _prior: f64) -> f64 {
        0.0
    }

    /// The mean and the variance.
    fn moments(&self, parameters: &[f64]) -> (f64, f64);

    /// The probability of `value` or less.
    fn cdf(&self, parameters: &[f64], value: f64) -> f64;

    /// The probability of less than `value`, plus half that of `value` itself.
    fn mid_cdf(&self, parameters: &[f64], value: f64) -> f64 {
        self.cdf(parameters, value.next_down()).midpoint(self.cdf(parameters, value))
    }

    /// A random value.
    fn sample(&self, parameters: &[f64], random: &mut dyn Rng) -> f64;

    /// How a regression applies, if it does.
    fn link(&self) -> Option<Link> {
        None
    }

    /// For a family with a link: each log density's slope with respect to its shift, and its curvature or
    /// a bound on that, as a positive number.
    fn derivatives(&self, _parameters: &[f64], _frames: Frames) -> [Vec<f64>; 2] {
        Default::default()
    }
}

pub(crate) fn names<const N: usize>(names: [&str; N]) -> Vec<String> {
    names.map(String::from).into()
}

/// The index at which the running sum of `weights` passes `point`. Rounding never selects a weight of 0,
/// unless all are.
pub fn pick(weights: impl Iterator<Item = f64>, mut point: f64) -> usize {
    let mut last = 0;
    for (index, weight) in weights.enumerate().filter(|&(_, weight)| weight > 0.0) {
        (last, point) = (index, point - weight);
        if point < 0.0 {
            break;
        }
    }
    last
}
