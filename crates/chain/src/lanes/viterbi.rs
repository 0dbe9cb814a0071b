//! Viterbi with a sequence in each lane.

use trellium_simd::{Aligned, Real, Select, Simd, SimdBase, Vector, dispatch, lanes, load, splat};

use super::{Job, MOST_LANES, centre, fetch, interleave, panels, step, tiled, width, with_tile};
use crate::chain::{BACKWARD, Chain, FORWARD};
use crate::matrix::MAX_PLUS;

/// Answers the `jobs`, of which the longest is last, unless their scores are at fault.
pub(crate) fn viterbi<F: Real>(
    chain: &Chain<F>,
    jobs: &mut [Job<F, u32>],
    _: &mut [f64],
    scratch: &mut Aligned<F>,
) {
    let (labels, width, longest) = (chain.labels(), width::<F>(), jobs[jobs.len() - 1].length);
    let size = (longest * labels).next_multiple_of(width) * width;
    let (scores, messages) = scratch.reuse(2 * size).split_at_mut(size);
    interleave(jobs, scores);
    if !centre(labels, scores, &mut messages[..longest * width]) {
        return;
    }
    for (cell, &start) in messages.chunks_mut(width).zip(chain.start()) {
        cell.fill(start);
    }
    let steps = panels(&chain.directions[FORWARD].next, labels);
    dispatch!(simd => with_tile!(labels, N => {
        let row = tiled::<N>(labels) * lanes::<F, _>(simd);
        for position in 0..longest - 1 {
            fetch(jobs, labels, position);
            let (now, next) = messages[position * row..][..2 * row].split_at_mut(row);
            step::<MAX_PLUS, N, F, _>(simd, (&steps, F::ZERO), [now, &scores[position * row..][..row]], next);
        }
    }));
    dispatch!(simd => back_trace(simd, chain, [messages, scores], jobs));
    for job in jobs.iter_mut().filter(|job| job.total.is_finite()) {
        job.total = chain.total(job.scores, job.output);
    }
}

/// Writes the paths, and gives each job a finite total if it has one.
#[inline(always)]
fn back_trace<F: Real, S: Simd>(
    simd: S,
    chain: &Chain<F>,
    tables: [&[F]; 2],
    jobs: &mut [Job<F, u32>],
) {
    let (labels, width) = (chain.labels(), lanes::<F, S>(simd));
    let (into, row) = (&chain.directions[BACKWARD].next, labels * width);
    // In each lane, the score of a step from each label to what follows on the path.
    let mut steps = [chain.end(); MOST_LANES];
    for position in (0..jobs[jobs.len() - 1].length).rev() {
        let [messages, scores] = [0, 1].map(|table| &tables[table][position * row..][..row]);
        let mut own = splat(simd, F::ZERO);
        let (mut top, mut best) = (splat(simd, F::NEG_INFINITY), own);
        let mut rows = [&[][..]; MOST_LANES];
        for lane in 0..width {
            rows[lane] = &steps[lane][..labels];
        }
        #[expect(clippy::needless_range_loop, reason = "it is an index into every row")]
        for from in 0..labels {
            let step = Vector::<F, S>::from_fn(
                simd,
                #[inline(always)]
                |lane| rows[lane][from],
            );
            let total =
                load(simd, messages, from * width) + load(simd, scores, from * width) + step;
            best = total.simd_gt(top).select(own, best);
            top = top.max(total);
            own += F::ONE;
        }
        // Adding this leaves a small whole number in the low bits.
        let shifted = best + F::of(if F::SINGLE { 1 << 23 } else { 1_u64 << 52 } as f64);
        for (lane, (job, steps)) in jobs.iter_mut().zip(&mut steps).enumerate().take(width) {
            let Some(label) = job.output.get_mut(position) else { continue };
            *label = (shifted[lane].widen().to_bits() >> if F::SINGLE { 29 } else { 0 }) as u32
                & 0x7F_FFFF;
            *steps = into.row(*label as usize);
            if position + 1 == job.length {
                job.total = top[lane].widen();
            }
        }
    }
}
