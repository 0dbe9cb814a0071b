//! Viterbi with a sequence in each lane. Labels are held as floating-point numbers.

use trellium_simd::{
    Select, Simd, SimdBase, SimdFloat, SimdMask, Vector, dispatch, lanes, load, splat, store,
};

use super::{Group, LANE_LABELS, interleave, peak};
use crate::chain::BACKWARD;
use crate::{Chain, Score};

pub(crate) fn viterbi_lanes<F: Score>(chain: &Chain<F>, group: &mut Group<'_, '_, F, u32>) {
    dispatch!(simd => decode(simd, chain, group));
}

#[inline(always)]
fn decode<F: Score, S: Simd>(simd: S, chain: &Chain<F>, group: &mut Group<'_, '_, F, u32>) {
    let (labels, width) = (chain.labels(), lanes::<F, S>(simd));
    let longest = group.jobs[group.jobs.len() - 1].length;
    let table = group.scratch.reuse(longest * labels * width);
    let lengths = interleave(simd, group.jobs, table);

    // Each score in the table gives way to its back-pointer. Lanes that have ended stand still.
    let zero = splat(simd, F::ZERO);
    let (mut previous, mut current) =
        (&mut [zero; LANE_LABELS][..labels], &mut [zero; LANE_LABELS][..labels]);
    let (mut top, mut finite) = (zero, zero.is_finite());
    for (position, row) in table.chunks_exact_mut(labels * width).enumerate() {
        let running = lengths.simd_gt(F::of(position as f64));
        let (peak, lead) = (peak(simd, row), top);
        let mut own = zero;
        top = splat(simd, F::NEG_INFINITY);
        for (to, cell) in row.chunks_exact_mut(width).enumerate() {
            let (incoming, from) = match position {
                0 => (splat(simd, chain.start()[to]), zero),
                _ => arg_max(simd, previous, chain.directions[BACKWARD].next.row(to)),
            };
            let value = incoming + ((load(simd, cell, 0) - peak) - lead);
            current[to] = running.select(value, previous[to]);
            top = top.max(current[to]);
            store(running.select(from, own), cell, 0);
            own += F::ONE;
        }
        finite &= peak.is_finite() & top.is_finite();
        std::mem::swap(&mut previous, &mut current);
    }

    // The first cell of each row then gives way to the labels of the paths.
    let (_, mut label) = arg_max(simd, previous, chain.end());
    for row in table.chunks_exact_mut(labels * width).rev() {
        let (mut from, mut own) = (zero, zero);
        for cell in row.chunks_exact(width) {
            from = label.simd_eq(own).select(load(simd, cell, 0), from);
            own += F::ONE;
        }
        store(label, row, 0);
        label = from;
    }
    for (lane, job) in group.jobs.iter_mut().enumerate().filter(|(lane, _)| finite.test(*lane)) {
        for (position, label) in job.output.iter_mut().enumerate() {
            *label = table[position * labels * width + lane].widen() as u32;
        }
        *job.total = chain.total(job.scores, job.output);
    }
}

/// The greatest `best[i] + steps[i]`, and the lowest i that reaches it.
#[inline(always)]
fn arg_max<F: Score, S: Simd>(
    simd: S,
    best: &[Vector<F, S>],
    steps: &[F],
) -> (Vector<F, S>, Vector<F, S>) {
    let (mut top, mut index) = (splat(simd, F::NEG_INFINITY), splat(simd, F::ZERO));
    let mut own = index;
    for (&best, &step) in best.iter().zip(steps) {
        let total = best + step;
        index = total.simd_gt(top).select(own, index);
        top = top.max(total);
        own += F::ONE;
    }
    (top, index)
}
