//! Measurements with heavy tails, such as returns.

use std::f64::consts::PI;

use rand::Rng;
use rand_distr::Distribution;
use statrs::function::beta::checked_beta_reg;
use statrs::function::gamma::digamma;
use trellium_simd::dot;

use crate::family::names;
use crate::special::{gamma_shape, logs, mapped, zipped};
use crate::{Family, Frames, Link};

/// The least degrees of freedom leave a finite variance, and the most are as good as Gaussian.
const FREEDOM: (f64, f64) = (2.05, 200.0);

/// Student's t distribution, with the parameters `mean`, `scale` and `degrees of freedom`.
#[derive(Clone, Copy, Debug)]
pub struct StudentT {
    /// The least scale.
    pub floor: f64,
}

/// A t variable is Gaussian with a precision that is drawn from a gamma distribution. This is the expected
/// precision of each residual.
fn precisions(parameters: &[f64], residuals: &[f64]) -> Vec<f64> {
    let (per_scale, freedom) = (parameters[1].recip().min(f64::MAX), parameters[2]);
    mapped(residuals, |residual| {
        (freedom + 1.0) / (freedom + (residual * per_scale).powi(2).min(1e200))
    })
}

impl Family for StudentT {
    fn name(&self) -> String {
        "t".into()
    }

    fn settings(&self) -> Vec<f64> {
        vec![self.floor]
    }

    fn parameter_names(&self) -> Vec<String> {
        names(["mean", "scale", "degrees of freedom"])
    }

    fn with_moments(&self, mean: f64, variance: f64) -> Vec<f64> {
        vec![mean, (variance * 4.0 / 6.0).sqrt().max(self.floor), 6.0]
    }

    fn is_valid(&self, parameters: &[f64]) -> bool {
        parameters[1] > 0.0 && parameters[2] > 2.0
    }

    fn log_densities(&self, parameters: &[f64], frames: Frames) -> Vec<f64> {
        let (scale, freedom) = (parameters[1], parameters[2]);
        let half = freedom.midpoint(1.0);
        let constant = libm::lgamma(half)
            - libm::lgamma(freedom / 2.0)
            - 0.5 * (freedom * PI).ln()
            - scale.ln();
        let per_unit = (scale * freedom.sqrt()).recip().min(f64::MAX);
        let bases = mapped(&frames.residuals(parameters[0]), |residual| {
            1.0 + (residual * per_unit).powi(2).min(1e200)
        });
        mapped(&logs(bases), |log| constant - half * log)
    }

    fn statistics(&self, parameters: &[f64], frames: Frames, weights: &[f64]) -> Vec<f64> {
        let residuals = frames.residuals(parameters[0]);
        let precisions = precisions(parameters, &residuals);
        let pulls = zipped(&precisions, &residuals, |precision, residual| precision * residual);
        let squares = zipped(&pulls, &residuals, |pull, residual| pull * residual);
        vec![
            weights.iter().sum(),
            dot(weights, &precisions),
            dot(weights, &pulls),
            dot(weights, &squares),
            dot(weights, &logs(precisions)),
        ]
    }

    /// The precisions are given a mean of their own, and it is folded into the scale (Liu, Rubin and Wu's PX-EM).
    fn maximise(&self, parameters: &mut [f64], sums: &[f64], _: f64) {
        let &[count, precision, pull, squares, logs] = sums else { return };
        let (shift, half) = (pull / precision, parameters[2].midpoint(1.0));
        let scale = (squares / precision - shift * shift).max(0.0).sqrt();
        let expected_log = logs / count + digamma(half) - half.ln();
        parameters[0] += shift;
        parameters[1] = scale.max(self.floor);
        if scale >= self.floor {
            parameters[2] = 2.0
                * gamma_shape(
                    (precision / count).ln() - expected_log,
                    (FREEDOM.0 / 2.0, FREEDOM.1 / 2.0),
                );
        }
    }

    fn moments(&self, parameters: &[f64]) -> (f64, f64) {
        (parameters[0], parameters[1].powi(2) * parameters[2] / (parameters[2] - 2.0))
    }

    fn cdf(&self, parameters: &[f64], value: f64) -> f64 {
        let (t, freedom) = ((value - parameters[0]) / parameters[1], parameters[2]);
        let tail =
            0.5 * checked_beta_reg(freedom / 2.0, 0.5, freedom / (freedom + t * t)).unwrap_or(0.0);
        if t < 0.0 { tail } else { 1.0 - tail }
    }

    fn sample(&self, parameters: &[f64], random: &mut dyn Rng) -> f64 {
        parameters[0]
            + parameters[1]
                * rand_distr::StudentT::new(parameters[2]).map_or(0.0, |t| t.sample(random))
    }

    fn link(&self) -> Option<Link> {
        Some(Link::Identity)
    }

    fn derivatives(&self, parameters: &[f64], frames: Frames) -> [Vec<f64>; 2] {
        let residuals = frames.residuals(parameters[0]);
        let curvatures = mapped(&precisions(parameters, &residuals), |precision| {
            precision / parameters[1].powi(2)
        });
        [zipped(&curvatures, &residuals, |curvature, residual| curvature * residual), curvatures]
    }
}
