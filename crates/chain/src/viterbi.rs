//! The Viterbi algorithm.
//!
//! The forward pass keeps only maxima. The back-trace then finds the one arg max that it needs at
//! each step, by repeating that step's additions and looking for the stored result.

use trellium_simd::{
    Aligned, Real, Select, Simd, SimdBase, SimdMask, dispatch, lanes, load, padded, store,
};

use crate::Chain;
use crate::chain::{BACKWARD, FORWARD};
use crate::few_labels;
use crate::matrix::{MAX_PLUS, product, with_vectors};
use crate::pruned::{self, MANY_LABELS};

/// A labelling and its score.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Path {
    /// The label at each position.
    pub labels: Vec<u32>,
    /// The total score.
    pub score: f64,
}

#[derive(Debug, Default)]
pub(crate) struct Trellis<F> {
    /// The best score of a path to each position and label, less a constant for each position.
    pub(crate) best: Aligned<F>,
    /// What re-centred each position: its greatest score, and the greatest of the row before.
    shifts: Aligned<F>,
    /// The last two rows again, on cache lines, from where the CPU forwards stores to loads.
    recent: Aligned<F>,
    /// For [`pruned::step`].
    candidates: Vec<(F, u32)>,
}

/// Fills `path` for a sequence that is not empty, and returns its score. `None` means that something
/// was not finite.
pub(crate) fn best_path<F: Real>(
    chain: &Chain<F>,
    scores: &[F],
    trellis: &mut Trellis<F>,
    path: &mut [u32],
) -> Option<f64> {
    match chain.labels() {
        2 => {
            return few_labels::viterbi::<F, 2>(
                chain,
                scores,
                trellis.best.reuse(scores.len()),
                path,
            );
        }
        3 => {
            return few_labels::viterbi::<F, 3>(
                chain,
                scores,
                trellis.best.reuse(scores.len()),
                path,
            );
        }
        4 => {
            return few_labels::viterbi::<F, 4>(
                chain,
                scores,
                trellis.best.reuse(scores.len()),
                path,
            );
        }
        _ => {}
    }
    if chain.labels() >= MANY_LABELS {
        dispatch!(simd => {
        let vectors = chain.labels().div_ceil(lanes::<F, _>(simd));
        forward::<true, F, _>(simd, chain, scores, vectors, trellis)?;
        back_trace(simd, chain, scores, vectors, trellis, path)
        })?;
        return Some(chain.total(scores, path));
    }
    dispatch!(for chain.labels() * size_of::<F>(), simd => with_vectors!(simd, F, chain.labels(), vectors => {
        forward::<false, F, _>(simd, chain, scores, vectors, trellis)?;
        back_trace(simd, chain, scores, vectors, trellis, path)
    }))?;
    Some(chain.total(scores, path))
}

#[inline(always)]
fn forward<const PRUNES: bool, F: Real, S: Simd>(
    simd: S,
    chain: &Chain<F>,
    scores: &[F],
    vectors: usize,
    trellis: &mut Trellis<F>,
) -> Option<()> {
    let (labels, rows) = (chain.labels(), chain.rows(scores));
    let best = trellis.best.reuse(scores.len() + padded::<F>(1));
    let shifts = trellis.shifts.reuse(2 * scores.len() / labels).as_chunks_mut().0;
    let recent = trellis.recent.reuse(2 * chain.stride());
    recent.fill(F::NEG_INFINITY);
    let (mut previous, mut current) = recent.split_at_mut(chain.stride());
    previous[0] = F::ZERO;
    let mut matrix = &chain.directions[FORWARD].first;
    for (position, shift) in shifts.iter_mut().enumerate() {
        let row = position * labels;
        let peak = rows.peak(simd, row, vectors)?;
        let mut lead = F::ZERO;
        if PRUNES && position > 0 {
            let (width, span) = (lanes::<F, S>(simd), vectors * lanes::<F, S>(simd));
            for column in (0..span).step_by(width) {
                store(pruned::open::<F, S>(simd, rows.load(simd, row, column)), current, column);
            }
            lead = pruned::step(
                simd,
                chain,
                &previous[..span],
                &mut trellis.candidates,
                &mut current[..span],
            );
            for column in (0..span).step_by(width) {
                let own = (rows.load(simd, row, column) - peak) - lead;
                let value =
                    own.simd_gt(F::NEG_INFINITY).select(load(simd, current, column) + own, own);
                store(value, current, column);
                store(value, best, row + column);
            }
        } else {
            product::<MAX_PLUS, F, S>(
                simd,
                previous,
                matrix,
                vectors,
                #[inline(always)]
                |column, incoming, top| {
                    let value = incoming + ((rows.load(simd, row, column) - peak) - top);
                    store(value, current, column);
                    store(value, best, row + column);
                    lead = top[0];
                },
            );
        }
        if !(lead > F::NEG_INFINITY && lead < F::INFINITY) {
            return None;
        }
        *shift = [peak, lead];
        std::mem::swap(&mut previous, &mut current);
        matrix = &chain.directions[FORWARD].next;
    }
    Some(())
}

#[inline(always)]
fn back_trace<F: Real, S: Simd>(
    simd: S,
    chain: &Chain<F>,
    scores: &[F],
    vectors: usize,
    trellis: &Trellis<F>,
    path: &mut [u32],
) -> Option<()> {
    let (labels, width) = (chain.labels(), lanes::<F, S>(simd));
    let (best, shifts) = (&trellis.best[..], trellis.shifts.as_chunks::<2>().0);
    let (mut label, mut top) = (0, F::NEG_INFINITY);
    for (last, (&best, &end)) in best[scores.len() - labels..].iter().zip(chain.end()).enumerate() {
        if best + end > top {
            (label, top) = (last, best + end);
        }
    }
    if !top.widen().is_finite() {
        return None;
    }
    let into = &chain.directions[BACKWARD].next;
    let (into, stride) = (&into.values[..], into.stride);
    for position in (1..path.len()).rev() {
        path[position] = label as u32;
        let (row, [peak, lead]) = (position * labels, shifts[position]);
        let (own, target) = ((scores[row + label] - peak) - lead, best[row + label]);
        // Matches are gathered 64 at a time: a branch on each vector would be mispredicted.
        let (mut first, mut matches) = (0, 0_u64);
        for column in (0..vectors).map(|vector| vector * width) {
            if column % 64 == 0 {
                if matches != 0 {
                    break;
                }
                first = column;
            }
            let incoming =
                load(simd, best, row - labels + column) + load(simd, into, label * stride + column);
            matches |= (incoming + own).simd_eq(target).to_bitmask() << (column % 64);
        }
        label = first + matches.trailing_zeros() as usize;
        if matches == 0 || label >= labels {
            return None;
        }
    }
    path[0] = label as u32;
    Some(())
}
