//! Special functions, those of whole slices in vector instructions.

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2, TAU};

use statrs::function::erf::erfc_inv;
use statrs::function::gamma::digamma;
use trellium_simd::{dispatch, ln_in_place};

/// ½·ln 2π.
pub(crate) const HALF_LN_TAU: f64 = 0.918_938_533_204_672_8;

/// Φ(z), of the standard normal distribution.
pub fn normal_cdf(z: f64) -> f64 {
    0.5 * libm::erfc(-z * FRAC_1_SQRT_2)
}

/// Φ⁻¹(probability), within ±8.2: nearer to 1 than that, a probability has no digits left.
pub fn normal_quantile(probability: f64) -> f64 {
    -SQRT_2 * erfc_inv(2.0 * probability.clamp(f64::EPSILON / 2.0, 1.0_f64.next_down()))
}

/// `term` of each pair of numbers.
#[inline(always)]
pub(crate) fn zipped(left: &[f64], right: &[f64], term: impl Fn(f64, f64) -> f64) -> Vec<f64> {
    let mut out = vec![0.0; left.len().min(right.len())];
    dispatch!(_simd => for ((out, &left), &right) in out.iter_mut().zip(left).zip(right) {
        *out = term(left, right);
    });
    out
}

/// `term` of each number.
#[inline(always)]
pub(crate) fn mapped(values: &[f64], term: impl Fn(f64) -> f64) -> Vec<f64> {
    zipped(values, values, |value, _| term(value))
}

pub(crate) fn logs(mut values: Vec<f64>) -> Vec<f64> {
    ln_in_place(&mut values);
    values
}

/// ln Γ(x + `offset`) for each x, where that argument is above 0: Stirling's series, after Γ(x) = Γ(x + 10) / x(x + 1)…(x + 9).
pub(crate) fn ln_gammas(values: &[f64], offset: f64) -> Vec<f64> {
    const STEPS: f64 = 10.0;
    const SERIES: [f64; 6] =
        [-691.0 / 360_360.0, 1.0 / 1188.0, -1.0 / 1680.0, 1.0 / 1260.0, -1.0 / 360.0, 1.0 / 12.0];
    let raised =
        mapped(values, |x| if x + offset < STEPS { x + offset + STEPS } else { x + offset });
    let products = logs(mapped(values, |x| {
        let product =
            (0..STEPS as u8).fold(1.0, |product, step| product * (x + offset + f64::from(step)));
        if x + offset < STEPS { product } else { 1.0 }
    }));
    let stirling = zipped(&raised, &logs(raised.clone()), |x, ln_x| {
        let inverse = x.recip();
        let series = SERIES.iter().fold(0.0, |sum, term| sum * (inverse * inverse) + term);
        (x - 0.5) * ln_x - x + HALF_LN_TAU + series * inverse
    });
    zipped(&stirling, &products, |stirling, product| stirling - product)
}

/// cos(x − `phase`) for each x, as 1 − 2·sin² of half the angle.
pub(crate) fn cosines(values: &[f64], phase: f64) -> Vec<f64> {
    mapped(values, |x| {
        let turns = (x - phase) / TAU;
        let half = 0.5 * TAU * (turns - turns.round_ties_even());
        let step = |sum: f64, n: u8| {
            1.0 - sum * (half * half) * f64::from(2 * u16::from(n) * (2 * u16::from(n) + 1)).recip()
        };
        let sine = half * (1..=10).rev().fold(1.0, step);
        1.0 - 2.0 * sine * sine
    })
}

/// The positive x within `bounds` at which a `rising` function passes 0, or else the nearer bound.
pub(crate) fn root((mut low, mut high): (f64, f64), rising: impl Fn(f64) -> f64) -> f64 {
    for _ in 0..48 {
        let middle = (low * high).sqrt();
        *(if rising(middle) < 0.0 { &mut low } else { &mut high }) = middle;
    }
    (low * high).sqrt()
}

/// The most likely shape of a gamma distribution, given ln(mean) − mean(ln).
pub(crate) fn gamma_shape(gap: f64, bounds: (f64, f64)) -> f64 {
    root(bounds, |shape| gap - shape.ln() + digamma(shape))
}
