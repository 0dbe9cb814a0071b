//! A sequence in each lane: at most one job a lane, the longest last. This file has what both recursions share.

mod posterior;
mod viterbi;

pub(crate) use posterior::forward_backward;
use trellium_simd::{
    Real, Select, Simd, SimdBase, Vector, lanes, load, load_or, splat, store, store_clipped,
    transpose,
};
pub(crate) use viterbi::viterbi;

/// The most labels for which lanes across sequences beat lanes across labels, with wide vectors.
pub(crate) const LANE_LABELS: usize = 24;
/// The lanes of the widest vector.
const MOST_LANES: usize = 16;

/// One sequence, and the places for its answer.
pub(crate) struct Job<'a, F, Output> {
    pub(crate) scores: &'a [F],
    pub(crate) length: usize,
    pub(crate) output: &'a mut [Output],
    /// NaN until the sequence is answered.
    pub(crate) total: &'a mut f64,
    pub(crate) sequence: usize,
}

/// The length of a table for these `jobs`: positions × labels × lanes, in whole squares.
fn table_size<F, Output>(jobs: &[Job<'_, F, Output>], lanes: usize) -> usize {
    jobs[jobs.len() - 1].scores.len().next_multiple_of(lanes) * lanes
}

/// Copies the scores into `table`, with 0 after each sequence's end. Returns the length in each lane.
#[inline(always)]
fn interleave<F: Real, S: Simd, Output>(
    simd: S,
    jobs: &[Job<'_, F, Output>],
    table: &mut [F],
) -> Vector<F, S> {
    let (width, zero) = (lanes::<F, S>(simd), splat(simd, F::ZERO));
    let (mut lengths, mut scores) = ([F::ZERO; MOST_LANES], [&[][..]; MOST_LANES]);
    for (lane, job) in jobs.iter().enumerate().take(width) {
        (lengths[lane], scores[lane]) = (F::of(job.length as f64), job.scores);
    }
    for (index, out) in table.chunks_exact_mut(width * width).enumerate() {
        let (at, mut square) = (index * width, [zero; MOST_LANES]);
        for lane in 0..width {
            if at < scores[lane].len() {
                square[lane] = load_or(simd, scores[lane], at, F::ZERO);
            }
        }
        transpose(&mut square);
        for (line, &vector) in square[..width].iter().enumerate() {
            store(vector, out, line * width);
        }
    }
    load(simd, &lengths, 0)
}

/// The reverse of [`interleave`], into the jobs' outputs.
#[inline(always)]
fn deal<F: Real, S: Simd>(simd: S, table: &[F], jobs: &mut [Job<'_, F, F>]) {
    let width = lanes::<F, S>(simd);
    for (index, cells) in table.chunks_exact(width * width).enumerate() {
        let (at, mut square) = (index * width, [splat(simd, F::ZERO); MOST_LANES]);
        for (line, vector) in square[..width].iter_mut().enumerate() {
            *vector = load(simd, cells, line * width);
        }
        transpose(&mut square);
        for (lane, &vector) in square[..width].iter().enumerate() {
            if let Some(job) = jobs.get_mut(lane).filter(|job| at < job.output.len()) {
                store_clipped(vector, job.output, at);
            }
        }
    }
}

/// The greatest of one position's interleaved scores; NaN in the lanes where one is NaN or +∞.
#[inline(always)]
fn peak<F: Real, S: Simd>(simd: S, row: &[F]) -> Vector<F, S> {
    let mut peak = load(simd, row, 0);
    let mut valid = peak.simd_lt(F::INFINITY);
    for cell in row.chunks_exact(lanes::<F, S>(simd)) {
        valid &= load(simd, cell, 0).simd_lt(F::INFINITY);
        peak = peak.max(load(simd, cell, 0));
    }
    valid.select(peak, splat(simd, F::of(f64::NAN)))
}
