//! The inner loops for up to four labels, where a whole row fits in registers.
//!
//! The general kernels pass each row through memory and reduce across lanes, and with so few labels
//! that latency is all their time. These loops fill the same trellis and the same messages.

use std::array::from_fn;

use trellium_simd::dispatch;

use crate::chain::{BACKWARD, FORWARD};
use crate::marginals::Messages;
use crate::matrix::Matrix;
use crate::scaled::{floor, least_mass};
use crate::{Chain, Score};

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
fn wide<F: Score, const K: usize>(row: &[F]) -> [f64; K] {
    from_fn(|label| row[label].widen())
}

fn square<F: Score, const K: usize>(matrix: &Matrix<F>) -> [[f64; K]; K] {
    from_fn(|row| wide(matrix.row(row)))
}

#[inline(always)]
fn greatest<const K: usize>(row: [f64; K]) -> f64 {
    row[1..].iter().fold(row[0], |top, &value| if value > top { value } else { top })
}

/// The greatest value and its lowest index, with no branch to mispredict.
#[inline(always)]
fn arg_max<const K: usize>(row: [f64; K]) -> (f64, u32) {
    let top = greatest(row);
    let reached = (0..K - 1).fold(1 << (K - 1), |bits, i| bits | u32::from(row[i] >= top) << i);
    (top, reached.trailing_zeros())
}

/// A row less its peak, and that peak, unless a score is NaN or +∞ or all are −∞.
#[inline(always)]
fn centred<F: Score, const K: usize>(row: &[F; K]) -> Option<([f64; K], f64)> {
    let (row, peak) = (wide::<F, K>(row), greatest(wide::<F, K>(row)));
    let row: [f64; K] = from_fn(|label| row[label] - peak);
    (row.iter().sum::<f64>() <= 0.0).then_some((row, peak))
}

/// Viterbi. `path` first holds each position's back-pointers, two bits a label.
pub(crate) fn viterbi<F: Score, const K: usize>(
    chain: &Chain<F>,
    scores: &[F],
    best: &mut [F],
    path: &mut [u32],
) -> Option<()> {
    let into = square::<F, K>(&chain.directions[BACKWARD].next);
    let (scores, best) = (scores.as_chunks::<K>().0, best.as_chunks_mut::<K>().0);
    // State that is declared outside `dispatch!` would live in memory.
    let mut label = dispatch!(for 32, _simd => {
        let (into, mut incoming) = (into, wide::<F, K>(chain.start()));
        let (mut row, mut lead) = ([0.0; K], 0.0);
        for ((scores, best), pointers) in scores.iter().zip(best).zip(&mut *path) {
            let own = centred(scores)?.0;
            row = from_fn(|to| incoming[to] + (own[to] - lead));
            lead = Some(greatest(row)).filter(|lead| lead.is_finite())?;
            let steps: [_; K] = from_fn(|to| arg_max::<K>(from_fn(|from| row[from] + into[to][from])));
            incoming = from_fn(|to| steps[to].0);
            *best = from_fn(|to| F::of(row[to]));
            *pointers = (0..K).fold(0, |pointers, to| pointers | steps[to].1 << (2 * to));
        }
        Some(arg_max::<K>(from_fn(|last| row[last] + chain.end()[last].widen())).1)
    })?;
    let (last, rest) = path.split_last_mut()?;
    *last = label;
    for pointers in rest.iter_mut().rev() {
        label = *pointers >> (2 * label) & 3;
        *pointers = label;
    }
    Some(())
}

/// Writes each score less the peak of its row, and returns the sum of the peaks.
pub(crate) fn centre<F: Score, const K: usize>(scores: &[F], out: &mut [F]) -> Option<f64> {
    dispatch!(for 32, _simd => scores.as_chunks::<K>().0.iter().zip(out.as_chunks_mut::<K>().0).try_fold(0.0, |total, (scores, out)| {
        let (row, peak) = centred(scores)?;
        *out = from_fn(|label| F::of(row[label]));
        Some(total + peak)
    }))
}

/// As [`crate::scaled::sweep`].
pub(crate) fn sweep<F: Score, const K: usize>(
    chain: &Chain<F>,
    emissions: &[F],
    messages: [&mut [F]; 2],
    scales: &mut [F],
) {
    let matrices = [FORWARD, BACKWARD]
        .map(|direction| square::<F, K>(&chain.scaled()[direction].matrices.next));
    let starts = [FORWARD, BACKWARD]
        .map(|direction| (wide::<F, K>(chain.scaled()[direction].matrices.first.row(0)), 1.0));
    let (emissions, [forward, backward]) =
        (emissions.as_chunks::<K>().0, messages.map(|rows| rows.as_chunks_mut::<K>().0));
    dispatch!(for 32, _simd => {
        let (matrices, mut states) = (matrices, starts);
        let steps = emissions.iter().zip(forward).zip(emissions.iter().rev().zip(backward));
        for ((ahead, behind), used) in steps.zip(scales) {
            *used = F::of(states[FORWARD].1);
            step(&mut states[FORWARD], &matrices[FORWARD], 0.0, ahead);
            step(&mut states[BACKWARD], &matrices[BACKWARD], floor::<F>().widen(), behind);
        }
    });
}

/// Writes the scaled message into a position, and moves `incoming` and its `scale` on to the next.
#[inline(always)]
fn step<F: Score, const K: usize>(
    (incoming, scale): &mut ([f64; K], f64),
    matrix: &[[f64; K]; K],
    floor: f64,
    (emission, out): (&[F; K], &mut [F; K]),
) {
    *out = from_fn(|label| F::of(incoming[label] * *scale));
    let row: [f64; K] = from_fn(|label| incoming[label] * emission[label].widen() * *scale + floor);
    *scale = f64::from_bits(
        (2046_u64 << 52).wrapping_sub(greatest(row).to_bits() & f64::INFINITY.to_bits()),
    );
    *incoming = from_fn(|to| row[0] * matrix[0][to]);
    for from in 1..K {
        *incoming = from_fn(|to| incoming[to] + row[from] * matrix[from][to]);
    }
}

/// Writes the marginals from position `first` on and the `counts`. Returns the last one's mass.
pub(crate) fn combine<F: Score, const K: usize>(
    messages: &Messages<'_, F>,
    first: usize,
    marginals: &mut [F],
    counts: &mut [F],
) -> Option<F> {
    let [emissions, forward, backward] = [messages.emissions, messages.forward, messages.backward]
        .map(|rows| rows.as_chunks::<K>().0);
    let past = |position: usize| {
        from_fn::<_, K, _>(|label| {
            forward[position][label].widen() * emissions[position][label].widen()
        })
    };
    let dead_end = floor::<F>().widen() * 2.0 * K as f64;
    let (sums, mass) = dispatch!(for 32, _simd => {
        let mut before = first.checked_sub(1).map_or([0.0; K], past);
        let (mut sums, mut mass) = ([[0.0; K]; K], 1.0);
        for (position, out) in (first..).zip(marginals.as_chunks_mut::<K>().0) {
            let (own, future) = (past(position), wide::<F, K>(&backward[emissions.len() - 1 - position]));
            let future: [f64; K] = from_fn(|label| if future[label] > dead_end { future[label] } else { 0.0 });
            mass = (1..K).fold(own[0] * future[0], |sum, label| sum + own[label] * future[label]);
            (mass >= least_mass::<F>().widen() && mass < f64::INFINITY).then_some(())?;
            let (normaliser, scale) = (mass.recip(), messages.scales[position].widen());
            *out = from_fn(|label| F::of(own[label] * future[label] * normaliser));
            let after: [f64; K] = from_fn(|to| future[to] * emissions[position][to].widen() * (scale * normaliser));
            for from in 0..K {
                sums[from] = from_fn(|to| sums[from][to] + before[from] * after[to]);
            }
            before = own;
        }
        Some((sums, mass))
    })?;
    let transitions = square::<F, K>(&messages.chain.scaled()[FORWARD].matrices.next);
    let pairs = sums.as_flattened().iter().zip(transitions.as_flattened());
    counts
        .iter_mut()
        .zip(pairs)
        .for_each(|(count, (sum, transition))| *count = F::of(sum * transition));
    Some(F::of(mass))
}
