//! Viterbi with a sequence in each lane. Labels are held as floating-point numbers.

use trellium_simd::{
    Aligned, Real, Select, Simd, SimdBase, SimdFloat, SimdMask, Vector, dispatch, lanes, load,
    splat, store,
};

use super::{Job, LANE_LABELS, interleave, peak, table_size};
use crate::chain::{Chain, FORWARD};

/// The labels whose maxima are found together, each hiding the others' latency.
const TILE: usize = 4;

pub(crate) fn viterbi<F: Real>(
    chain: &Chain<F>,
    jobs: &mut [Job<F, u32>],
    _: &mut [f64],
    scratch: &mut Aligned<F>,
) {
    dispatch!(simd => decode(simd, chain, jobs, scratch));
}

#[inline(always)]
fn decode<F: Real, S: Simd>(
    simd: S,
    chain: &Chain<F>,
    jobs: &mut [Job<F, u32>],
    scratch: &mut Aligned<F>,
) {
    let (labels, width) = (chain.labels(), lanes::<F, S>(simd));
    let table = scratch.reuse(table_size(jobs, width));
    let lengths = interleave(simd, jobs, table);
    let table = &mut table[..jobs[jobs.len() - 1].scores.len() * width];

    // Each score in the table gives way to its back-pointer. Lanes that have ended stand still.
    let (zero, steps) = (splat(simd, F::ZERO), &chain.directions[FORWARD].next);
    let [mut best, mut incoming, mut pointers] = [[zero; LANE_LABELS]; 3];
    for (incoming, &start) in incoming.iter_mut().zip(chain.start()) {
        *incoming = splat(simd, start);
    }
    let (mut top, mut finite) = (zero, zero.is_finite());
    for (position, row) in table.chunks_exact_mut(labels * width).enumerate() {
        let tiles = incoming.as_chunks_mut::<TILE>().0.iter_mut().zip(pointers.as_chunks_mut().0);
        for (tile, (incoming, pointers)) in
            tiles.enumerate().take(if position > 0 { labels.div_ceil(TILE) } else { 0 })
        {
            [*incoming, *pointers] = arg_max::<TILE, F, S>(
                simd,
                &best[..labels],
                &steps.values[tile * TILE..],
                steps.stride,
            );
        }
        let running = lengths.simd_gt(F::of(position as f64));
        let (peak, lead, mut own) = (peak(simd, row), top, zero);
        top = splat(simd, F::NEG_INFINITY);
        for (((cell, best), incoming), pointer) in
            row.chunks_exact_mut(width).zip(&mut best).zip(&incoming).zip(&pointers)
        {
            *best = running.select(*incoming + ((load(simd, cell, 0) - peak) - lead), *best);
            top = top.max(*best);
            store(running.select(*pointer, own), cell, 0);
            own += F::ONE;
        }
        finite &= peak.is_finite() & top.is_finite();
    }

    // The first cell of each row then gives way to the labels of the paths.
    let [_, [mut label]] = arg_max::<1, F, S>(simd, &best[..labels], chain.end(), 1);
    for row in table.chunks_exact_mut(labels * width).rev() {
        let (mut from, mut own) = (zero, zero);
        for cell in row.chunks_exact(width) {
            from = label.simd_eq(own).select(load(simd, cell, 0), from);
            own += F::ONE;
        }
        store(label, row, 0);
        label = from;
    }
    for (lane, job) in jobs.iter_mut().enumerate().filter(|(lane, _)| finite.test(*lane)) {
        for (position, label) in job.output.iter_mut().enumerate() {
            *label = table[position * labels * width + lane].widen() as u32;
        }
        *job.total = chain.total(job.scores, job.output);
    }
}

/// For each of `N` columns j: the greatest `best[i] + steps[i * stride + j]`, and the lowest i that reaches it.
#[inline(always)]
fn arg_max<const N: usize, F: Real, S: Simd>(
    simd: S,
    best: &[Vector<F, S>],
    steps: &[F],
    stride: usize,
) -> [[Vector<F, S>; N]; 2] {
    let mut own = splat(simd, F::ZERO);
    let (mut tops, mut indices) = ([splat(simd, F::NEG_INFINITY); N], [own; N]);
    for (from, &best) in best.iter().enumerate() {
        for (j, &step) in steps[from * stride..][..N].iter().enumerate() {
            let total = best + step;
            indices[j] = total.simd_gt(tops[j]).select(own, indices[j]);
            tops[j] = tops[j].max(total);
        }
        own += F::ONE;
    }
    [tops, indices]
}
