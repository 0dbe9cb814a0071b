//! Arithmetic on whole slices. Functions of two slices stop at the end of the shorter.

use fearless_simd::{Simd, SimdBase, SimdFloat};

use crate::math::exp_each;
use crate::{Real, Vector, dispatch, exp, lanes, ln, load, load_or, splat, store, store_clipped};

/// Replaces each x by eˣ, as [`exp`] computes it.
pub fn exp_in_place<F: Real>(values: &mut [F]) {
    dispatch!(simd => {
        let width = lanes::<F, _>(simd);
        let mut runs = values.chunks_exact_mut(4 * width);
        for run in &mut runs {
            let mut four = [splat(simd, F::ZERO); 4];
            for (i, vector) in four.iter_mut().enumerate() {
                *vector = load(simd, run, i * width);
            }
            for (i, &vector) in exp_each::<4, F, _>(simd, four).iter().enumerate() {
                store(vector, run, i * width);
            }
        }
        for chunk in runs.into_remainder().chunks_mut(width) {
            store_clipped(exp::<F, _>(simd, load_or(simd, chunk, 0, F::ZERO)), chunk, 0);
        }
    });
}

/// Replaces each x by ln x, as [`ln`] computes it.
pub fn ln_in_place<F: Real>(values: &mut [F]) {
    dispatch!(simd => for chunk in values.chunks_mut(lanes::<F, _>(simd)) {
        store_clipped(ln::<F, _>(simd, load_or(simd, chunk, 0, F::ONE)), chunk, 0);
    });
}

/// Turns scores into probabilities, and returns the logarithm of their normaliser.
/// If every score is −∞, so is the result, and the probabilities are 0.
pub fn softmax<F: Real>(scores: &mut [F]) -> f64 {
    let top = scores.iter().fold(F::NEG_INFINITY, |top, &x| if x > top { x } else { top });
    if top == F::NEG_INFINITY {
        scores.fill(F::ZERO);
        return f64::NEG_INFINITY;
    }
    scores.iter_mut().for_each(|score| *score -= top);
    exp_in_place(scores);
    let total: f64 = scores.iter().map(|score| score.widen()).sum();
    let scale = F::of(total.recip());
    scores.iter_mut().for_each(|score| *score *= scale);
    top.widen() + total.ln()
}

/// y ← y + a·x.
pub fn axpy<F: Real>(a: F, x: &[F], y: &mut [F]) {
    dispatch!(_simd => y.iter_mut().zip(x).for_each(|(y, &x)| *y += a * x));
}

/// Σ xᵢ·yᵢ. Short runs are summed in `F`, and their total in `f64`.
pub fn dot<F: Real>(x: &[F], y: &[F]) -> f64 {
    const RUN: usize = 2048;
    let mut total = 0.0;
    dispatch!(simd => for (x, y) in x.chunks(RUN).zip(y.chunks(RUN)) {
        total += short_dot(simd, x, y).widen();
    });
    total
}

#[inline(always)]
fn short_dot<F: Real, S: Simd>(simd: S, x: &[F], y: &[F]) -> F {
    let width = Vector::<F, S>::LEN;
    let mut sums = [splat(simd, F::ZERO); 4];
    let mut done = 0;
    for (x, y) in x.chunks_exact(4 * width).zip(y.chunks_exact(4 * width)) {
        for (i, sum) in sums.iter_mut().enumerate() {
            *sum = load(simd, x, i * width).mul_add(load(simd, y, i * width), *sum);
        }
        done += 4 * width;
    }
    let rest: F = x[done..].iter().zip(&y[done..]).map(|(&x, &y)| x * y).sum();
    ((sums[0] + sums[1]) + (sums[2] + sums[3])).reduce_sum() + rest
}
