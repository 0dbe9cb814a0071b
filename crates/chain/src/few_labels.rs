//! Viterbi for up to four labels, where a whole row fits in registers.
//!
//! The general kernel passes each row through memory and reduces across lanes, and with so few labels
//! that latency is all its time.

use std::array::from_fn;

use trellium_simd::{Real, Simd, SimdBase, Vector, dispatch, prefetch, splat};

use crate::Chain;

#[inline(always)]
fn greatest<T: Copy + PartialOrd, const K: usize>(row: [T; K]) -> T {
    row[1..].iter().fold(row[0], |top, &value| if value > top { value } else { top })
}

/// The lowest index of the greatest of `row` + `steps`, with no branch.
#[inline(always)]
fn arg_max<F: Real, const K: usize>(row: &[F; K], steps: &[F; K]) -> u32 {
    let sums: [F; K] = from_fn(|label| row[label] + steps[label]);
    let top = greatest(sums);
    (0..K - 1).rev().fold(0, |later, label| (later + 1) * u32::from(sums[label] < top))
}

/// Viterbi. Returns the path's score.
pub(crate) fn viterbi<F: Real, const K: usize>(
    chain: &Chain<F>,
    scores: &[F],
    best: &mut [F],
    path: &mut [u32],
) -> Option<f64> {
    let best = best.as_chunks_mut::<K>().0;
    dispatch!(for 32, simd => {
        // State that is declared outside `dispatch!` would live in memory.
        let into: [[F; K]; K] = from_fn(|to| from_fn(|from| chain.transition(from, to)));
        best_scores(simd, chain.start(), &into, scores.as_chunks().0, best)?;
        // The path first holds the way back from each label of the next position, in two bits.
        for (pointers, row) in path.iter_mut().zip(&*best) {
            *pointers = (0..K).fold(0, |pointers, to| pointers | arg_max(row, &into[to]) << (2 * to));
        }
        let (last, rest) = path.split_last_mut()?;
        *last = arg_max(best.last()?, &from_fn(|label| chain.end()[label]));
        let mut label = *last as usize % K;
        let mut total = chain.end()[label].widen();
        let (first, later) = scores.as_chunks::<K>().0.split_first()?;
        for (pointers, scores) in rest.iter_mut().zip(later).rev() {
            let before = (*pointers as usize >> (2 * label)) % K.next_power_of_two() % K;
            total += into[label][before].widen() + scores[label].widen();
            (*pointers, label) = (before as u32, before);
        }
        Some(total + (chain.start()[label].widen() + first[label].widen()))
    })
}

/// The forward pass of Viterbi. Each number fills a vector of its own: packed side by side, they
/// would wait for a shuffle at every position.
#[inline(always)]
fn best_scores<F: Real, S: Simd, const K: usize>(
    simd: S,
    start: &[F],
    into: &[[F; K]; K],
    scores: &[[F; K]],
    best: &mut [[F; K]],
) -> Option<()> {
    /// The steps between two subtractions of the leading score, which would lengthen each of them.
    const STEPS: usize = 8;
    let zero = splat(simd, F::ZERO);
    let (mut incoming, mut row, mut faults) = ([zero; K], [zero; K], zero);
    for label in 0..K {
        incoming[label] = splat(simd, start[label]);
    }
    for (scores, best) in scores.chunks(STEPS).zip(best.chunks_mut(STEPS)) {
        for (scores, best) in scores.iter().zip(best) {
            prefetch(scores, 1024 / size_of::<F>());
            for label in 0..K {
                row[label] = splat(simd, scores[label]);
            }
            let peak = highest::<F, S, K>(&row);
            // A score of NaN or +∞, or a row of −∞, leaves a NaN in this sum.
            let mut sum = row[0] - peak;
            for label in 0..K {
                sum = if label > 0 { sum + (row[label] - peak) } else { sum };
                row[label] = incoming[label] + (row[label] - peak);
                best[label] = row[label][0];
            }
            faults += sum;
            for to in 0..K {
                incoming[to] = row[0] + into[to][0];
                for from in 1..K {
                    incoming[to] = incoming[to].max(row[from] + into[to][from]);
                }
            }
        }
        let lead = highest::<F, S, K>(&row);
        if !lead[0].widen().is_finite() || faults[0].widen().is_nan() {
            return None;
        }
        for incoming in &mut incoming {
            *incoming -= lead;
        }
    }
    Some(())
}

#[inline(always)]
fn highest<F: Real, S: Simd, const K: usize>(row: &[Vector<F, S>; K]) -> Vector<F, S> {
    let mut top = row[0];
    for &value in &row[1..] {
        top = top.max(value);
    }
    top
}
