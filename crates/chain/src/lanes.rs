//! Viterbi and forward-backward with a sequence in each lane: at most one job a lane, the longest last.

use trellium_simd::{
    Aligned, Real, Select, Simd, SimdBase, SimdFloat, SimdMask, Vector, dispatch, exp, lanes, ln,
    load, splat, store,
};

use crate::chain::{BACKWARD, Chain, FORWARD};
use crate::lattice::{floor, least_mass};

/// The most labels for which lanes across sequences beat lanes across labels, with wide vectors.
pub(crate) const LANE_LABELS: usize = 14;

/// One sequence, and the places for its answer.
pub(crate) struct Job<'a, F, Output> {
    pub(crate) scores: &'a [F],
    pub(crate) length: usize,
    pub(crate) output: &'a mut [Output],
    /// NaN until the sequence is answered.
    pub(crate) total: &'a mut f64,
    pub(crate) sequence: usize,
}

/// Labels are held as floating-point numbers.
pub(crate) fn viterbi<F: Real>(
    chain: &Chain<F>,
    jobs: &mut [Job<F, u32>],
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
    let longest = jobs[jobs.len() - 1].length;
    let table = scratch.reuse(longest * labels * width);
    let lengths = interleave(simd, jobs, table);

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
    for (lane, job) in jobs.iter_mut().enumerate().filter(|(lane, _)| finite.test(*lane)) {
        for (position, label) in job.output.iter_mut().enumerate() {
            *label = table[position * labels * width + lane].widen() as u32;
        }
        *job.total = chain.total(job.scores, job.output);
    }
}

/// The greatest `best[i] + steps[i]`, and the lowest i that reaches it.
#[inline(always)]
fn arg_max<F: Real, S: Simd>(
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

/// Answers the jobs that stay within the bounds of [`crate::scaled`].
pub(crate) fn forward_backward<F: Real>(
    chain: &Chain<F>,
    jobs: &mut [Job<F, F>],
    scratch: &mut Aligned<F>,
) {
    dispatch!(simd => smooth(simd, chain, jobs, scratch));
}

#[inline(always)]
fn smooth<F: Real, S: Simd>(
    simd: S,
    chain: &Chain<F>,
    jobs: &mut [Job<F, F>],
    scratch: &mut Aligned<F>,
) {
    let (labels, width) = (chain.labels(), lanes::<F, S>(simd));
    let size = jobs[jobs.len() - 1].length * labels * width;
    let (emissions, table) = scratch.reuse(2 * size).split_at_mut(size);
    let lengths = interleave(simd, jobs, emissions);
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
        jobs.iter_mut().enumerate().take(width).filter(|(lane, _)| trusted.test(*lane))
    {
        job.output
            .iter_mut()
            .zip(table.chunks_exact(width))
            .for_each(|(out, cell)| *out = cell[lane]);
        *job.total = totals[lane] + chain.offset(job.length) + last_mass[lane].widen();
    }
}

#[inline(always)]
fn weighted_sum<F: Real, S: Simd>(simd: S, values: &[Vector<F, S>], weights: &[F]) -> Vector<F, S> {
    let mut sum = splat(simd, F::ZERO);
    for (value, &weight) in values.iter().zip(weights) {
        sum = value.mul_add(weight, sum);
    }
    sum
}

/// Copies the scores into `table` as positions × labels × lanes, with 0 after each sequence's end.
/// Returns the length in each lane.
#[inline(always)]
fn interleave<F: Real, S: Simd, Output>(
    simd: S,
    jobs: &[Job<'_, F, Output>],
    table: &mut [F],
) -> Vector<F, S> {
    let (width, mut lengths) = (lanes::<F, S>(simd), [F::ZERO; 16]);
    let filled = if jobs.len() == width { jobs[0].scores.len() } else { 0 };
    table[filled * width..].fill(F::ZERO);
    for (lane, job) in jobs.iter().enumerate().take(width) {
        table.chunks_exact_mut(width).zip(job.scores).for_each(|(cell, &score)| cell[lane] = score);
        lengths[lane] = F::of(job.length as f64);
    }
    load(simd, &lengths, 0)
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
