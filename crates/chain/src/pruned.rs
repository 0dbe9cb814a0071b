//! The forward pass of Viterbi among many labels, which skips those that are nobody's best predecessor.
//!
//! A label gives no successor more than its own score plus its greatest transition. Labels are taken in order of
//! that bound, until every successor already has as much as any label that is left could give. The trellis is
//! the same as without pruning, bit for bit.

use trellium_simd::{Real, Select, Simd, SimdBase, lanes, load, splat, store};

use crate::Chain;
use crate::chain::FORWARD;
use crate::matrix::UNROLL;

/// The fewest labels for which it pays.
pub(crate) const MANY_LABELS: usize = 96;

/// Raises `incoming` to the best score of a step into each label, after the scores `previous`. It must start at −∞
/// for the labels that matter, and at +∞ for the others. Returns the greatest of `previous`.
#[inline(always)]
pub(crate) fn step<F: Real, S: Simd>(
    simd: S,
    chain: &Chain<F>,
    previous: &[F],
    candidates: &mut Vec<(F, u32)>,
    incoming: &mut [F],
) -> F {
    let (width, matrix) = (lanes::<F, S>(simd), &chain.directions[FORWARD].next);
    let (steps, stride) = (&matrix.values[..], matrix.stride);
    candidates.clear();
    candidates.extend(
        previous
            .iter()
            .zip(&chain.ceilings)
            .zip(0..)
            .map(|((&own, &ceiling), label)| (own + ceiling, label)),
    );
    let mut top = splat(simd, F::NEG_INFINITY);
    previous.chunks_exact(width).for_each(
        #[inline(always)]
        |cell| top = top.max(load(simd, cell, 0)),
    );
    let top = top.reduce_max();
    // The best label goes first, and rules out most of the others before any is sorted.
    let (mut left, mut taken) = (&mut candidates[..], 1);
    left.swap(0, previous.iter().position(|&own| own == top).unwrap_or(0).min(chain.labels() - 1));
    while !left.is_empty() {
        let (now, later) = left.split_at_mut(taken.min(left.len()));
        let mut least = splat(simd, F::INFINITY);
        for labels in now.chunks(UNROLL) {
            let label = |at: usize| labels[at.min(labels.len() - 1)].1 as usize;
            let rows: [_; UNROLL] = std::array::from_fn(|at| {
                (previous[label(at)], &steps[label(at) * stride..][..incoming.len()])
            });
            least = splat(simd, F::INFINITY);
            for (column, cell) in (0..).step_by(width).zip(incoming.chunks_exact_mut(width)) {
                let mut best = load(simd, cell, 0);
                for (own, row) in rows {
                    best = best.max(load(simd, row, column) + own);
                }
                store(best, cell, 0);
                least = least.min(best);
            }
        }
        let (least, mut kept) = (least.reduce_min(), 0);
        for at in 0..later.len() {
            later[kept] = later[at];
            kept += usize::from(later[at].0 > least);
        }
        (left, taken) = (&mut later[..kept], (2 * taken).max(2 * UNROLL));
        if taken < left.len() {
            left.select_nth_unstable_by(taken, |a, b| b.0.widen().total_cmp(&a.0.widen()));
        }
    }
    top
}

/// The start of `incoming` for [`step`], given the labels' own `scores`.
#[inline(always)]
pub(crate) fn open<F: Real, S: Simd>(
    simd: S,
    scores: trellium_simd::Vector<F, S>,
) -> trellium_simd::Vector<F, S> {
    scores.simd_gt(F::NEG_INFINITY).select(splat(simd, F::NEG_INFINITY), splat(simd, F::INFINITY))
}
