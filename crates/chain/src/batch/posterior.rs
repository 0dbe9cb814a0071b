//! Forward-backward with a sequence in each lane, under the bounds of [`crate::scaled`].

use trellium_simd::{
    Select, Simd, SimdBase, SimdFloat, SimdMask, Vector, dispatch, exp, lanes, ln, load, splat,
    store,
};

use super::{Group, LANE_LABELS, interleave, peak};
use crate::chain::{BACKWARD, FORWARD};
use crate::scaled::{floor, least_mass};
use crate::{Chain, Score};

pub(crate) fn posterior_lanes<F: Score>(chain: &Chain<F>, group: &mut Group<'_, '_, F, F>) {
    dispatch!(simd => smooth(simd, chain, group));
}

#[inline(always)]
fn smooth<F: Score, S: Simd>(simd: S, chain: &Chain<F>, group: &mut Group<'_, '_, F, F>) {
    let (labels, width) = (chain.labels(), lanes::<F, S>(simd));
    let size = group.jobs[group.jobs.len() - 1].length * labels * width;
    let (emissions, table) = group.scratch.reuse(2 * size).split_at_mut(size);
    let lengths = interleave(simd, group.jobs, emissions);
    let [forward, backward] =
        [FORWARD, BACKWARD].map(|direction| &chain.scaled()[direction].matrices);
    let (zero, one) = (splat(simd, F::ZERO), splat(simd, F::ONE));
    let (mut previous, mut current) =
        (&mut [zero; LANE_LABELS][..labels], &mut [zero; LANE_LABELS][..labels]);

    // The table gets the forward message times the emission. The message is scaled by the sum of
    // the row before, whose logarithm goes to the total.
    let (mut totals, mut sum) = ([0.0; 16], one);
    let rows =
        emissions.chunks_exact_mut(labels * width).zip(table.chunks_exact_mut(labels * width));
    for (position, (emissions, table)) in rows.enumerate() {
        let running = lengths.simd_gt(F::of(position as f64));
        let (peak, scale) = (peak(simd, emissions), sum.recip());
        let log_sum = running.select(ln::<F, S>(simd, sum), zero);
        for ((total, peak), log_sum) in
            totals.iter_mut().zip(peak.to_array()).zip(log_sum.to_array())
        {
            *total += peak.widen() + log_sum.widen();
        }
        sum = zero;
        for (to, (cell, out)) in
            emissions.chunks_exact_mut(width).zip(table.chunks_exact_mut(width)).enumerate()
        {
            let emission = exp::<F, S>(simd, load(simd, cell, 0) - peak);
            let incoming = match position {
                0 => splat(simd, forward.first.values[to]),
                _ => weighted_sum(simd, previous, backward.next.row(to)) * scale,
            };
            current[to] = incoming * emission;
            sum += current[to];
            store(emission, cell, 0);
            store(current[to], out, 0);
        }
        std::mem::swap(&mut previous, &mut current);
    }

    // Each lane's backward pass starts at its own end, and turns the table into marginals.
    let (mut trusted, mut last_mass) = (zero.is_finite(), one);
    let dead_end = floor::<F>() * F::of(2.0 * labels as f64);
    let rows = emissions.chunks_exact(labels * width).zip(table.chunks_exact_mut(labels * width));
    for (position, (emissions, table)) in rows.enumerate().rev() {
        let (inside, scale) = (lengths.simd_gt(F::of(position as f64 + 1.0)), sum.recip());
        let mut mass = zero;
        sum = zero;
        for (from, (cell, out)) in
            emissions.chunks_exact(width).zip(table.chunks_exact_mut(width)).enumerate()
        {
            let onward = weighted_sum(simd, previous, forward.next.row(from)) * scale;
            let message = inside.select(onward, splat(simd, backward.first.values[from]));
            current[from] = message.mul_add(load(simd, cell, 0), floor::<F>());
            sum += current[from];
            let joint = message.simd_gt(dead_end).select(message * load(simd, out, 0), zero);
            mass += joint;
            store(joint, out, 0);
        }
        let normaliser = mass.recip();
        for cell in table.chunks_exact_mut(width) {
            store(load(simd, cell, 0) * normaliser, cell, 0);
        }
        trusted &= mass.simd_ge(least_mass::<F>()) | lengths.simd_le(F::of(position as f64));
        last_mass = inside.select(last_mass, mass);
        std::mem::swap(&mut previous, &mut current);
    }

    let last_mass = ln::<F, S>(simd, last_mass);
    for (lane, job) in
        group.jobs.iter_mut().enumerate().take(width).filter(|(lane, _)| trusted.test(*lane))
    {
        job.output
            .iter_mut()
            .zip(table.chunks_exact(width))
            .for_each(|(out, cell)| *out = cell[lane]);
        *job.total = totals[lane] + chain.offset(job.length) + last_mass[lane].widen();
    }
}

#[inline(always)]
fn weighted_sum<F: Score, S: Simd>(
    simd: S,
    values: &[Vector<F, S>],
    weights: &[F],
) -> Vector<F, S> {
    let mut sum = splat(simd, F::ZERO);
    for (value, &weight) in values.iter().zip(weights) {
        sum = value.mul_add(weight, sum);
    }
    sum
}
