//! Elementary functions on vectors, good to a few units in the last place.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2};

use fearless_simd::{Select, Simd, SimdBase, SimdFloat};

use crate::{Real, Vector, splat};

/// The bits of the fraction, and the bias of the exponent.
#[inline(always)]
fn format<F: Real>() -> (u32, f64) {
    if F::SINGLE { (23, 127.0) } else { (52, 1023.0) }
}

/// ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
#[inline(always)]
fn ln_2<F: Real>() -> (F, F) {
    if F::SINGLE {
        (F::of(0.693_359_375), F::of(LN_2 - 0.693_359_375))
    } else {
        (F::of(0.693_147_180_369_123_8), F::of(1.908_214_929_270_587_7e-10))
    }
}

/// 1/n! for n from 0.
const TAYLOR: [f64; 13] = {
    let mut terms = [1.0; 13];
    let mut n = 1;
    while n < terms.len() {
        terms[n] = terms[n - 1] / n as f64;
        n += 1;
    }
    terms
};

/// eˣ in each lane. Results near or below the smallest normal number are 0, and those above
/// half the largest number are +∞.
#[inline(always)]
pub fn exp<F: Real, S: Simd>(simd: S, x: Vector<F, S>) -> Vector<F, S> {
    exp_each::<1, F, S>(simd, [x])[0]
}

/// [`exp`] of several vectors in step. One alone is a long chain of operations that each wait for the last.
#[inline(always)]
pub(crate) fn exp_each<const N: usize, F: Real, S: Simd>(
    simd: S,
    mut values: [Vector<F, S>; N],
) -> [Vector<F, S>; N] {
    let (fraction_bits, bias) = format::<F>();
    let (high, low) = ln_2::<F>();
    // eˣ = 2ⁿ·eʳ with |r| ≤ ½ ln 2. Adding `shift` rounds to n and leaves n + bias in the low bits.
    let shift = F::of(1.5 * (1_u64 << fraction_bits) as f64 + bias);
    let mut powers = values;
    for (value, power) in values.iter_mut().zip(&mut powers) {
        // At the two bounds the exponent field below is all zeros or all ones: 0 or +∞.
        let x = splat(simd, F::of(-bias * LN_2)).max(*value);
        let x = splat(simd, F::of((bias + 1.0) * LN_2)).min(x);
        let shifted = x.mul_add(F::of(LOG2_E), shift);
        let n = shifted - shift;
        *value = n.mul_add(-low, n.mul_add(-high, x));
        *power = Vector::<F, S>::from_bits(shifted.to_bits() << fraction_bits);
    }
    let degree = if F::SINGLE { 7 } else { 12 };
    let mut series = [splat(simd, F::of(TAYLOR[degree])); N];
    for &term in TAYLOR[..degree].iter().rev() {
        for (series, &r) in series.iter_mut().zip(&values) {
            *series = series.mul_add(r, F::of(term));
        }
    }
    for (series, power) in series.iter_mut().zip(powers) {
        *series *= power;
    }
    series
}

/// ⌊log₂ x⌋ in each lane, for a positive, normal x.
#[inline(always)]
pub fn exponent<F: Real, S: Simd>(simd: S, x: Vector<F, S>) -> Vector<F, S> {
    let (fraction_bits, bias) = format::<F>();
    let integer = (1_u64 << fraction_bits) as f64;
    let bits = (x.to_bits() >> fraction_bits) | splat(simd, F::of(integer)).to_bits();
    Vector::<F, S>::from_bits(bits) - F::of(integer + bias)
}

/// ln x in each lane, for finite x ≥ 0. Zero and subnormal numbers give −∞.
#[inline(always)]
pub fn ln<F: Real, S: Simd>(simd: S, x: Vector<F, S>) -> Vector<F, S> {
    let (fraction_bits, _) = format::<F>();
    let (high, low) = ln_2::<F>();
    // x = 2ⁿ·m with m in [1/√2, √2).
    let one = splat(simd, F::ONE).to_bits();
    let raised = x.to_bits() + (one - splat(simd, F::of(SQRT_2 / 2.0)).to_bits());
    let m =
        Vector::<F, S>::from_bits(x.to_bits() + one - (raised >> fraction_bits << fraction_bits));
    let n = exponent::<F, S>(simd, Vector::<F, S>::from_bits(raised));
    // ln m = 2·(s + s³/3 + s⁵/5 + …) with s = (m − 1)/(m + 1).
    let s = (m - F::ONE) / (m + F::ONE);
    let square = s * s;
    let mut series = splat(simd, F::ZERO);
    for term in (0..if F::SINGLE { 5 } else { 10 }).rev() {
        series = series.mul_add(square, F::of(2.0 / f64::from(2 * term + 1)));
    }
    let result = n.mul_add(high, s.mul_add(series, n * low));
    let smallest = if F::SINGLE { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
    x.simd_lt(F::of(smallest)).select(splat(simd, F::NEG_INFINITY), result)
}

/// In each lane, the power of two that scales a positive x into [1, 2). Scaling by it is exact,
/// and finding it takes two integer instructions where a division would stall.
#[inline(always)]
pub fn reciprocal_power_of_two<S: Simd, V: SimdFloat<S, Element: Real>>(simd: S, x: V) -> V {
    let one = V::splat(simd, Real::ONE).to_bits();
    let infinity = V::splat(simd, Real::INFINITY).to_bits();
    V::from_bits((one << 1) - (x.to_bits() & infinity))
}
