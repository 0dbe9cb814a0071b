//! The recent steps, and the quasi-Newton direction that they give.
//!
//! This is the two-loop recursion, with the inner products sᵢ·yⱼ kept between iterations. Its loops
//! then run on numbers, and each stored vector is read at most twice.

use trellium_simd::{Real, axpy, dispatch, dot};

use crate::blocks::{MAX_MEMORY, pass};
use crate::scaling::Scaling;

/// A step s, and the change y in the gradient over it.
pub(crate) struct Pair<F> {
    pub(crate) step: Vec<F>,
    pub(crate) change: Vec<F>,
    /// sᵢ·y for this pair and then each older one, the newest first. Empty until it is needed.
    pub(crate) products: Vec<f64>,
}

/// Writes `out` ≈ (Hessian)⁻¹ × `gradient`, starting from `scaling`. The `pairs` come
/// the newest first.
pub(crate) fn newton_direction<F: Real>(
    pairs: &mut [Pair<F>],
    scaling: &Scaling<F>,
    gradient: &[F],
    out: &mut [F],
) {
    let count = pairs.len();
    let sums = pass([out], |range, [out], sums| {
        for (pair, sums) in pairs.iter().zip(sums.as_chunks_mut::<2>().0) {
            sums[0] += dot(&pair.step[range.clone()], &gradient[range.clone()]);
            sums[1] += dot(&pair.step[range.clone()], &pairs[0].change[range.clone()]);
        }
        out.copy_from_slice(&gradient[range]);
    });
    if let Some(newest) = pairs.first_mut() {
        newest.products = sums.iter().skip(1).step_by(2).take(count).copied().collect();
    }
    // Where rounding leaves a pair with no positive curvature, it gets no say.
    let product = |step: usize, change: usize| pairs[change].products[step - change];
    let over_curvature =
        |value: f64, i: usize| if product(i, i) > 0.0 { value / product(i, i) } else { 0.0 };

    let mut alphas = [0.0; MAX_MEMORY];
    for i in 0..count {
        let removed: f64 = (0..i).map(|newer| alphas[newer] * product(i, newer)).sum();
        alphas[i] = over_curvature(sums[2 * i] - removed, i);
    }
    let mut sums = pass([out], |range, [out], sums| {
        let inverse = &scaling.inverse[range.clone()];
        for (pair, alpha) in pairs.iter().zip(alphas) {
            axpy(F::of(-alpha), &pair.change[range.clone()], out);
        }
        dispatch!(_simd => out.iter_mut().zip(inverse).for_each(|(out, &inverse)| *out *= inverse));
        for (pair, sum) in pairs.iter().zip(&mut sums[1..]) {
            *sum += dot(&pair.change[range.clone()], out);
        }
        if let Some(newest) = pairs.first() {
            sums[0] += weighted_square(&newest.change[range], inverse);
        }
    });
    // That pass again, for the coordinates of the block.
    let changes: Vec<_> = pairs.iter().map(|pair| scaling.gather(&pair.change)).collect();
    let (mut block, mut newest) = (scaling.gather(gradient), changes.first().cloned());
    changes.iter().zip(alphas).for_each(|(change, alpha)| axpy(F::of(-alpha), change, &mut block));
    if !block.is_empty() {
        let solve = || {
            scaling.factor.solve(&mut block);
            scaling.factor.solve_transposed(&mut block);
        };
        rayon::join(solve, || newest.as_mut().map(|change| scaling.factor.solve(change)));
    }
    sums[0] += newest.map_or(0.0, |change| dot(&change, &change));
    changes.iter().zip(&mut sums[1..]).for_each(|(change, sum)| *sum += dot(change, &block));
    scaling.coordinates.iter().zip(block).for_each(|(&coordinate, value)| out[coordinate] = value);
    let scale = if count > 0 && product(0, 0) > 0.0 && sums[0] > 0.0 {
        product(0, 0) / sums[0]
    } else {
        1.0
    };

    let mut weights = [0.0; MAX_MEMORY];
    for i in (0..count).rev() {
        let added: f64 = (i + 1..count).map(|older| weights[older] * product(older, i)).sum();
        weights[i] = alphas[i] - over_curvature(scale * sums[1 + i] + added, i);
    }
    pass([out], |range, [out], _| {
        dispatch!(_simd => out.iter_mut().for_each(|out| *out *= F::of(scale)));
        for (pair, weight) in pairs.iter().zip(weights) {
            axpy(F::of(weight), &pair.step[range.clone()], out);
        }
    });
}

fn weighted_square<F: Real>(values: &[F], weights: &[F]) -> f64 {
    let mut scratch = [F::ZERO; 512];
    let part = |(values, weights): (&[F], &[F])| {
        dispatch!(_simd => scratch.iter_mut().zip(values).zip(weights).for_each(|((out, &x), &w)| *out = x * w));
        dot(values, &scratch)
    };
    values.chunks(512).zip(weights.chunks(512)).map(part).sum()
}

impl<F: Real> Pair<F> {
    /// Takes out of this pair its part along the one `before`, where the objective is near enough to
    /// quadratic (Vlček and Lukšan's correction). Conjugate pairs do not undo each other's updates,
    /// which is what exact line searches would buy.
    pub(crate) fn conjugate(&mut self, before: &Self) {
        let Self { step, change, .. } = self;
        let sums = pass([step, change], |range, [step, change], sums| {
            sums[0] += dot(step, change);
            sums[1] += dot(step, &before.change[range.clone()]);
            sums[2] += dot(change, &before.step[range]);
        });
        let (own, earlier) = (sums[0], before.products[0]);
        let (along_step, along_change) = (sums[1] / earlier, sums[2] / earlier);
        // On a quadratic the two are equal.
        let quadratic = (along_step - along_change).powi(2) * earlier < 0.02 * own;
        if quadratic && earlier > 0.0 && own - along_step * along_change * earlier > 1e-3 * own {
            pass([step, change], |range, [step, change], _| {
                axpy(F::of(-along_step), &before.step[range.clone()], step);
                axpy(F::of(-along_change), &before.change[range], change);
            });
        }
    }
}
