//! The elastic net, and OWL-QN's treatment of its corner at 0.

use std::ops::Range;

use trellium_simd::{Real, axpy, dispatch, dot};

use crate::blocks::pass;

#[derive(Clone, Copy)]
pub(crate) struct Penalty {
    pub(crate) l1: f64,
    pub(crate) l2: f64,
    /// The penalty applies to the coordinates before this one.
    pub(crate) end: usize,
}

impl Penalty {
    /// How many coordinates at the start of `range` are penalised.
    pub(crate) fn count(&self, range: &Range<usize>) -> usize {
        self.end.clamp(range.start, range.end) - range.start
    }

    /// Adds the gradient of the smooth part, and returns the whole penalty.
    pub(crate) fn add<F: Real>(&self, x: &[F], gradient: &mut [F]) -> f64 {
        pass([gradient], |range, [gradient], sums| {
            let x = &x[range.start..][..self.count(&range)];
            axpy(F::of(self.l2), x, gradient);
            sums[0] += self.l2 / 2.0 * dot(x, x);
            if self.l1 > 0.0 {
                let mut lanes = [0.0; 16];
                dispatch!(_simd => for x in x.chunks(16) {
                    lanes.iter_mut().zip(x).for_each(|(lane, x)| *lane += x.widen().abs());
                });
                sums[0] += self.l1 * lanes.iter().sum::<f64>();
            }
        })[0]
    }

    /// The subgradient of least length: the way down, where there is one.
    pub(crate) fn pseudo_gradient<F: Real>(&self, x: &[F], gradient: &[F], out: &mut [F]) {
        let l1 = F::of(self.l1);
        pass([out], |range, [out], _| {
            out.copy_from_slice(&gradient[range.clone()]);
            dispatch!(_simd => for (slope, &x) in out.iter_mut().zip(&x[range.start..][..self.count(&range)]) {
                let (right, left) = (*slope + l1, *slope - l1);
                let at_zero = if right < F::ZERO { right } else if left > F::ZERO { left } else { F::ZERO };
                *slope = if x > F::ZERO { right } else if x < F::ZERO { left } else { at_zero };
            });
        });
    }

    /// Keeps a block's `step` from `x` within the orthant that `slopes` lead into.
    pub(crate) fn project<F: Real>(
        &self,
        range: &Range<usize>,
        x: &[F],
        slopes: &[F],
        step: &mut [F],
    ) {
        let count = if self.l1 > 0.0 { self.count(range) } else { 0 };
        dispatch!(_simd => for ((step, &x), &slope) in step[..count].iter_mut().zip(x).zip(slopes) {
            let side = if x == F::ZERO { -slope } else { x };
            let end = x + *step;
            let stays = ((side > F::ZERO) & (end > F::ZERO)) | ((side < F::ZERO) & (end < F::ZERO));
            *step = if stays { *step } else { -x };
        });
    }

    /// Drops a block's gradient `change` where the L1 penalty held a coordinate still, so that the
    /// history learns the curvature of the free coordinates alone.
    pub(crate) fn forget_resting<F: Real>(
        &self,
        range: &Range<usize>,
        step: &[F],
        change: &mut [F],
    ) {
        let count = if self.l1 > 0.0 { self.count(range) } else { 0 };
        dispatch!(_simd => for (change, &step) in change[..count].iter_mut().zip(step) {
            *change = if step == F::ZERO { F::ZERO } else { *change };
        });
    }
}
