//! A sequence in each vector lane, which fills the vectors however few the labels are. This file has what
//! both recursions share: tables of positions × labels × lanes, and the step from one row to the next.

mod messages;
mod posterior;
mod viterbi;

pub(crate) use posterior::{forward_backward, in_segments};
use trellium_simd::{
    Real, Simd, SimdBase, SimdFloat, SimdMask, Vector, dispatch, lanes, load, load_or, prefetch,
    reciprocal_power_of_two, splat, store, transpose,
};
pub(crate) use viterbi::viterbi;

use crate::matrix::{MAX_PLUS, Matrix, with_constant};

/// The lanes of the widest vector.
const MOST_LANES: usize = 16;

/// The number of lanes.
pub(crate) fn width<F: Real>() -> usize {
    dispatch!(simd => lanes::<F, _>(simd))
}

/// One sequence, and the places for its answer.
pub(crate) struct Job<'a, F, Output> {
    /// Its scores, and then any others: a lane whose sequence has ended works on those in vain.
    pub(crate) scores: &'a [F],
    pub(crate) length: usize,
    /// The scores that its lane takes next, if they are far away in memory.
    pub(crate) upcoming: &'a [F],
    pub(crate) output: &'a mut [Output],
    /// NaN until the sequence is answered.
    pub(crate) total: f64,
    pub(crate) sequence: usize,
}

/// A number for each job's lane, and 0 in the others.
fn by_lane<F: Real>(values: impl Iterator<Item = usize>) -> [F; MOST_LANES] {
    let mut all = [F::ZERO; MOST_LANES];
    all.iter_mut().zip(values).for_each(|(lane, value)| *lane = F::of(value as f64));
    all
}

/// Asks for one position's worth of the scores that the lanes take next.
#[inline(always)]
fn fetch<F, Output>(jobs: &[Job<'_, F, Output>], labels: usize, position: usize) {
    // With short rows a line serves several positions, so the jobs take turns.
    let (line, turns) = (64 / size_of::<F>(), jobs.len().next_power_of_two());
    for turn in position * labels * turns / line..(position + 1) * labels * turns / line {
        if let Some(job) = jobs.get(turn & (turns - 1)) {
            prefetch(job.upcoming, (turn >> turns.trailing_zeros()) * line);
        }
    }
}

/// Copies the `jobs`' scores into `table`, which is whole squares of lanes × lanes.
fn interleave<F: Real, Output>(jobs: &[Job<'_, F, Output>], table: &mut [F]) {
    let streams: [_; MOST_LANES] =
        std::array::from_fn(|lane| jobs[lane.min(jobs.len() - 1)].scores);
    let shortest = streams.iter().fold(usize::MAX, |least, stream| least.min(stream.len()));
    dispatch!(simd => {
        let width = lanes::<F, _>(simd);
        for (index, out) in table.chunks_exact_mut(width * width).enumerate() {
            let (at, mut square) = (index * width, [splat(simd, F::ZERO); MOST_LANES]);
            if at + width <= shortest {
                for lane in 0..width {
                    prefetch(streams[lane], at + 256 / size_of::<F>());
                    square[lane] = load(simd, streams[lane], at);
                }
            } else {
                let mut padded = [F::ZERO; MOST_LANES * MOST_LANES];
                for (stream, line) in streams.iter().zip(padded.chunks_mut(width)).take(width) {
                    store(load_or(simd, stream, at, F::ZERO), line, 0);
                }
                for (lane, vector) in square[..width].iter_mut().enumerate() {
                    *vector = load(simd, &padded, lane * width);
                }
            }
            transpose(&mut square);
            for (line, &vector) in square[..width].iter().enumerate() {
                store(vector, out, line * width);
            }
        }
    });
}

/// The reverse of [`interleave`], into the `jobs`' outputs.
fn deal<F: Real>(table: &[F], jobs: &mut [Job<'_, F, F>]) {
    dispatch!(simd => {
        let (width, mut outputs) = (lanes::<F, _>(simd), <[&mut [F]; MOST_LANES]>::default());
        outputs.iter_mut().zip(jobs).for_each(|(output, job)| *output = job.output);
        for (index, cells) in table.chunks_exact(width * width).enumerate() {
            let (at, mut square) = (index * width, [splat(simd, F::ZERO); MOST_LANES]);
            for (line, vector) in square[..width].iter_mut().enumerate() {
                *vector = load(simd, cells, line * width);
            }
            transpose(&mut square);
            for (output, &vector) in outputs[..width].iter_mut().zip(&square) {
                if let Some(out) = output.get_mut(at..at + width) {
                    store(vector, out, 0);
                }
            }
        }
        for (lane, output) in outputs.into_iter().enumerate() {
            let whole = output.len() - output.len() % width;
            for at in whole..output.len() {
                output[at] = table[at * width + lane];
            }
        }
    });
}

/// Takes from each row of `table` its greatest score, which goes to `peaks`. Returns false if a score is NaN or +∞,
/// or all in a row are −∞.
fn centre<F: Real>(labels: usize, table: &mut [F], peaks: &mut [F]) -> bool {
    dispatch!(simd => with_constant!(labels, [2 3 4], labels => {
        let width = lanes::<F, _>(simd);
        let mut valid = splat(simd, F::ZERO).is_finite();
        for (position, out) in peaks.chunks_exact_mut(width).enumerate() {
            let row = &mut table[position * labels * width..][..labels * width];
            let mut peak = load(simd, row, 0);
            for cell in row.chunks_exact(width) {
                peak = peak.max(load(simd, cell, 0));
            }
            for cell in row.chunks_exact_mut(width) {
                let score = load(simd, cell, 0) - peak;
                valid &= score.simd_le(F::ZERO);
                store(score, cell, 0);
            }
            store(peak, out, 0);
        }
        valid.all_true()
    }))
}

/// The columns that [`step`] takes at a time: as many as there are registers for.
fn tile(labels: usize) -> usize {
    labels.div_ceil(labels.div_ceil(12))
}

/// A square `matrix` in the order in which [`step`] reads it, tile after tile. The last overlaps the one before.
fn panels<F: Real>(matrix: &Matrix<F>, labels: usize) -> Vec<F> {
    let (columns, mut panels) = (tile(labels), Vec::new());
    for first in (0..labels).step_by(columns).map(|first| first.min(labels - columns)) {
        (0..labels)
            .for_each(|from| panels.extend_from_slice(&matrix.row(from)[first..][..columns]));
    }
    panels
}

/// Evaluates `$body` with the constant `$N` set to the [`tile`].
macro_rules! with_tile {
    ($labels:expr, $N:ident => $body:expr) => {
        with_tile!(super::tile($labels), $N => $body, 1 2 3 4 5 6 7 8 9 10 11 12)
    };
    ($columns:expr, $N:ident => $body:expr, $($count:literal)*) => {
        match $columns {
            $($count => {
                const $N: usize = $count;
                $body
            })*
            _ => unreachable!("a tile has at most 12 columns"),
        }
    };
}
use with_tile;

/// The number of labels, which for a narrow tile of `N` columns is known at compile time.
#[inline(always)]
fn tiled<const N: usize>(labels: usize) -> usize {
    if N <= 4 { N } else { labels }
}

/// One step in a semiring: `out` = (`messages` ∘ `emissions` + `floor`) × the [`panels`], scaled so that the greatest
/// of the bracket is about 1. Returns the scale.
#[inline(always)]
fn step<const SEMIRING: bool, const N: usize, F: Real, S: Simd>(
    simd: S,
    (mut panels, floor): (&[F], F),
    [messages, emissions]: [&[F]; 2],
    out: &mut [F],
) -> Vector<F, S> {
    let width = lanes::<F, S>(simd);
    let zero = splat(simd, if SEMIRING == MAX_PLUS { F::NEG_INFINITY } else { F::ZERO });
    let (labels, mut first) = (out.len() / width, 0);
    loop {
        let (mut sums, mut top) = ([zero; N], zero);
        let cells = messages.chunks_exact(width).zip(emissions.chunks_exact(width));
        let panel;
        (panel, panels) = panels.split_at(labels * N);
        for ((message, emission), weights) in cells.zip(panel.as_chunks::<N>().0) {
            let (message, emission) = (load(simd, message, 0), load(simd, emission, 0));
            let value = match SEMIRING {
                MAX_PLUS => message + emission,
                _ => message.mul_add(emission, floor),
            };
            top = top.max(value);
            for (sum, &weight) in sums.iter_mut().zip(weights) {
                *sum = match SEMIRING {
                    MAX_PLUS => sum.max(value + weight),
                    _ => value.mul_add(weight, *sum),
                };
            }
        }
        let scale = if SEMIRING == MAX_PLUS { top } else { reciprocal_power_of_two(simd, top) };
        let out = &mut out[first * width..][..N * width];
        for (column, &sum) in sums.iter().enumerate() {
            store(
                if SEMIRING == MAX_PLUS { sum - scale } else { sum * scale },
                out,
                column * width,
            );
        }
        if first + N == labels {
            return scale;
        }
        first = (first + N).min(labels - N);
    }
}
