//! The inner loops for up to four labels, where a whole row fits in registers.
//!
//! The general kernels pass each row through memory and reduce across lanes, and with so few labels
//! that latency is all their time. These loops fill the same trellis and the same messages.

use std::array::from_fn;

use trellium_simd::{
    Real, Simd, SimdBase, SimdFloat, Vector, dispatch, f64x2, prefetch, reciprocal_power_of_two,
    splat,
};

use crate::Chain;
use crate::chain::{BACKWARD, FORWARD};
use crate::lattice::{Messages, floor, least_mass};

/// Returns `$call`, with the constant `$K` set to `$labels`, if there are few enough.
macro_rules! return_if_few {
    ($labels:expr, $K:ident => $call:expr) => {
        return_if_few!($labels, $K => $call, 2 3 4)
    };
    ($labels:expr, $K:ident => $call:expr, $($count:literal)*) => {
        $(if $labels == $count {
            const $K: usize = $count;
            return $call;
        })*
    };
}
pub(crate) use return_if_few;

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

/// Writes each score less the peak of its row, and returns the sum of the peaks, unless a score is
/// NaN or +∞ or all in a row are −∞.
pub(crate) fn centre<F: Real, const K: usize>(scores: &[F], out: &mut [F]) -> Option<f64> {
    const RUN: usize = 64;
    let (scores, out) = (scores.as_chunks::<K>().0, out.as_chunks_mut::<K>().0);
    dispatch!(for 32, _simd => {
        let (mut totals, mut is_sound) = ([0.0; 4], true);
        for (scores, out) in scores.chunks(RUN).zip(out.chunks_mut(RUN)) {
            let values = scores.as_flattened();
            (0..RUN * K).step_by(64 / size_of::<F>()).for_each(|at| prefetch(values, at + 2 * RUN * K));
            // Without a running sum or an early exit, this loop takes several rows at a time.
            let mut peaks = [F::ZERO; RUN];
            for ((row, out), peak) in scores.iter().zip(out).zip(&mut peaks) {
                *peak = greatest(*row);
                *out = from_fn(|label| row[label] - *peak);
                is_sound &= (1..K).fold(out[0], |sum, label| sum + out[label]) <= F::ZERO;
            }
            for peaks in peaks.as_chunks::<4>().0 {
                totals = from_fn(|lane| totals[lane] + peaks[lane].widen());
            }
        }
        is_sound.then(|| totals.iter().sum())
    })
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
        (lead[0].widen().is_finite() && !faults[0].widen().is_nan()).then_some(())?;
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

/// As [`crate::scaled::sweep`], with a lane for each direction.
pub(crate) fn sweep<F: Real, const K: usize>(
    chain: &Chain<F>,
    emissions: &[F],
    messages: [&mut [F]; 2],
    scales: &mut [F],
) {
    let [ahead, behind] = chain.scaled().each_ref().map(|scaled| &scaled.matrices);
    let emissions = &emissions.as_chunks::<K>().0[..scales.len()];
    let [forward, backward] = messages.map(|rows| rows.as_chunks_mut::<K>().0);
    dispatch!(for 32, simd => {
        let mut matrix = [[f64x2::splat(simd, 0.0); K]; K];
        for (from, row) in matrix.iter_mut().enumerate() {
            *row = paired(simd, ahead.next.row(from), behind.next.row(from));
        }
        let mut incoming: [_; K] = paired(simd, ahead.first.row(0), behind.first.row(0));
        let mut scale = f64x2::splat(simd, 1.0);
        let floors = f64x2::from_slice(simd, &[0.0, floor::<F>().widen()]);
        for (position, used) in scales[..emissions.len()].iter_mut().enumerate() {
            let reversed = emissions.len() - 1 - position;
            let mut row: [_; K] = paired(simd, &emissions[position], &emissions[reversed]);
            *used = F::of(scale[FORWARD]);
            for label in 0..K {
                let message = incoming[label] * scale;
                forward[position][label] = F::of(message[FORWARD]);
                backward[position][label] = F::of(message[BACKWARD]);
                row[label] = message.mul_add(row[label], floors);
            }
            let mut top = row[0];
            for to in 0..K {
                top = if to > 0 { top.max(row[to]) } else { top };
                incoming[to] = row[0] * matrix[0][to];
                for from in 1..K {
                    incoming[to] = row[from].mul_add(matrix[from][to], incoming[to]);
                }
            }
            scale = reciprocal_power_of_two(simd, top);
        }
    });
}

/// A row of each direction, side by side.
#[inline(always)]
fn paired<F: Real, S: Simd, const K: usize>(simd: S, ahead: &[F], behind: &[F]) -> [f64x2<S>; K] {
    let mut pairs = [f64x2::splat(simd, 0.0); K];
    for (label, pair) in pairs.iter_mut().enumerate() {
        *pair = f64x2::from_slice(simd, &[ahead[label].widen(), behind[label].widen()]);
    }
    pairs
}

/// Writes the marginals from position `first` on and the `counts`. Returns the last one's mass.
pub(crate) fn combine<F: Real, const K: usize>(
    messages: &Messages<'_, F>,
    first: usize,
    marginals: &mut [F],
    counts: &mut [F],
) -> Option<F> {
    let [emissions, forward, backward] = [messages.emissions, messages.forward, messages.backward]
        .map(|rows| &rows.as_chunks::<K>().0[..messages.scales.len()]);
    let past = |position: usize| {
        from_fn::<_, K, _>(|label| {
            forward[position][label].widen() * emissions[position][label].widen()
        })
    };
    let dead_end = floor::<F>().widen() * 2.0 * K as f64;
    let wants_counts = !counts.is_empty();
    let (sums, mass) = dispatch!(for 32, _simd => {
        let mut before = first.checked_sub(1).map_or([0.0; K], past);
        let (mut sums, mut mass, wants_counts) = ([[0.0; K]; K], 1.0, wants_counts);
        for (position, out) in (first..).zip(marginals.as_chunks_mut::<K>().0) {
            let (own, future) = (past(position), backward[emissions.len() - 1 - position].map(F::widen));
            let future: [f64; K] = from_fn(|label| if future[label] > dead_end { future[label] } else { 0.0 });
            mass = (1..K).fold(own[0] * future[0], |sum, label| sum + own[label] * future[label]);
            (mass >= least_mass::<F>().widen() && mass < f64::INFINITY).then_some(())?;
            let normaliser = mass.recip();
            *out = from_fn(|label| F::of(own[label] * future[label] * normaliser));
            if !wants_counts {
                continue;
            }
            let scale = messages.scales[position].widen() * normaliser;
            let after: [f64; K] = from_fn(|to| future[to] * emissions[position][to].widen() * scale);
            for from in 0..K {
                sums[from] = from_fn(|to| sums[from][to] + before[from] * after[to]);
            }
            before = own;
        }
        Some((sums, mass))
    })?;
    let transitions = &messages.chain.scaled()[FORWARD].matrices.next;
    for (pair, count) in counts.iter_mut().enumerate() {
        *count = F::of(sums[pair / K][pair % K] * transitions.row(pair / K)[pair % K].widen());
    }
    Some(F::of(mass))
}
