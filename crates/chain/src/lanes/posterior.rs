//! Forward-backward with a sequence in each lane.

use trellium_simd::{
    Aligned, Real, Select, Simd, SimdBase, SimdFloat, SimdMask, Vector, dispatch, exp, lanes, ln,
    load, splat, store,
};

use super::{Job, LANE_LABELS, MOST_LANES, deal, interleave, peak, table_size};
use crate::chain::{BACKWARD, Chain, FORWARD};
use crate::lattice::{floor, least_mass};
use crate::matrix::Matrix;

/// Answers the jobs if all stay within the bounds of [`crate::scaled`], and adds their expected transitions to
/// the `counts`, unless those are empty.
pub(crate) fn forward_backward<F: Real>(
    chain: &Chain<F>,
    jobs: &mut [Job<F, F>],
    counts: &mut [f64],
    scratch: &mut Aligned<F>,
) {
    dispatch!(simd => smooth(simd, chain, jobs, counts, scratch));
}

#[inline(always)]
fn smooth<F: Real, S: Simd>(
    simd: S,
    chain: &Chain<F>,
    jobs: &mut [Job<F, F>],
    counts: &mut [f64],
    scratch: &mut Aligned<F>,
) {
    let (labels, width) = (chain.labels(), lanes::<F, S>(simd));
    let (size, row, longest) =
        (table_size(jobs, width), labels * width, jobs[jobs.len() - 1].length);
    let (emissions, rest) = scratch.reuse(3 * size + longest * width).split_at_mut(size);
    let (pasts, rest) = rest.split_at_mut(size);
    let (marginals, scales) = rest.split_at_mut(size);
    let lengths = interleave(simd, jobs, emissions);
    let [forward, backward] =
        [FORWARD, BACKWARD].map(|direction| &chain.scaled()[direction].matrices);
    let (zero, one) = (splat(simd, F::ZERO), splat(simd, F::ONE));
    let [mut own, mut incoming] = [[zero; LANE_LABELS]; 2];

    // `pasts` gets the forward message times the emission. The message is scaled by the sum of the row before,
    // whose logarithm goes to the total.
    let (mut totals, mut sum) = ([0.0; MOST_LANES], one);
    for (incoming, &first) in incoming.iter_mut().zip(forward.first.row(0)) {
        *incoming = splat(simd, first);
    }
    for position in 0..longest {
        let (emissions, past) =
            (&mut emissions[position * row..][..row], &mut pasts[position * row..][..row]);
        let (peak, scale) = (peak(simd, emissions), sum.recip());
        let log_sum = lengths.simd_gt(F::of(position as f64)).select(ln::<F, S>(simd, sum), zero);
        for ((total, peak), log_sum) in
            totals.iter_mut().zip(peak.to_array()).zip(log_sum.to_array())
        {
            *total += peak.widen() + log_sum.widen();
        }
        store(scale, scales, position * width);
        sum = zero;
        for (((cell, out), own), &incoming) in emissions
            .chunks_exact_mut(width)
            .zip(past.chunks_exact_mut(width))
            .zip(&mut own)
            .zip(&incoming)
        {
            let emission = exp::<F, S>(simd, load(simd, cell, 0) - peak);
            *own = incoming * scale * emission;
            sum += *own;
            store(emission, cell, 0);
            store(*own, out, 0);
        }
        product(simd, &own[..labels], &forward.next, &mut incoming);
    }

    // Each lane's backward pass starts at its own end. The emissions give way to the factors that make
    // P(yₜ₋₁ = i, yₜ = j) = past[t − 1][i] · transition[i][j] · factor[t][j].
    let (mut trusted, mut last_mass) = (zero.is_finite(), one);
    let dead_end = floor::<F>() * F::of(2.0 * labels as f64);
    for position in (0..longest).rev() {
        let [running, inside] = [position, position + 1].map(|at| F::of(at as f64));
        let (running, inside, scale) =
            (lengths.simd_gt(running), lengths.simd_gt(inside), sum.recip());
        let (emissions, past) =
            (&mut emissions[position * row..][..row], &pasts[position * row..][..row]);
        let mut mass = zero;
        sum = zero;
        let cells =
            emissions.chunks_exact(width).zip(past.chunks_exact(width)).zip(backward.first.row(0));
        for ((((cell, past), &end), own), incoming) in cells.zip(&mut own).zip(&mut incoming) {
            let message = inside.select(*incoming * scale, splat(simd, end));
            *own = message.mul_add(load(simd, cell, 0), floor::<F>());
            sum += *own;
            *incoming = message.simd_gt(dead_end).select(message, zero);
            mass = incoming.mul_add(load(simd, past, 0), mass);
        }
        let normaliser = mass.recip();
        let factor = load(simd, scales, position * width) * normaliser;
        let cells = emissions
            .chunks_exact_mut(width)
            .zip(past.chunks_exact(width))
            .zip(marginals[position * row..].chunks_exact_mut(width));
        for (((cell, past), out), &message) in cells.zip(&incoming) {
            store(message * load(simd, past, 0) * normaliser, out, 0);
            store(running.select(message * load(simd, cell, 0) * factor, zero), cell, 0);
        }
        trusted &= mass.simd_ge(least_mass::<F>()) | lengths.simd_le(F::of(position as f64));
        last_mass = inside.select(last_mass, mass);
        product(simd, &own[..labels], &backward.next, &mut incoming);
    }
    if !trusted.all_true() || !totals.iter().all(|total| total.is_finite()) {
        return;
    }

    deal(simd, marginals, jobs);
    let last_mass = ln::<F, S>(simd, last_mass);
    for (lane, job) in jobs.iter_mut().enumerate().take(width) {
        *job.total = totals[lane] + chain.offset(job.length) + last_mass[lane].widen();
    }
    let pairs = [&pasts[..(longest - 1) * row], &emissions[row..longest * row]];
    for from in (0..labels).step_by(3).take(counts.len()) {
        for to in (0..labels).step_by(3) {
            add_pairs(simd, pairs, [from, to], &forward.next, labels, counts);
        }
    }
}

/// Writes `values` × `matrix` to the front of `out`.
#[inline(always)]
fn product<F: Real, S: Simd>(
    simd: S,
    values: &[Vector<F, S>],
    matrix: &Matrix<F>,
    out: &mut [Vector<F, S>; LANE_LABELS],
) {
    let mut done = 0;
    while done < values.len() {
        done += match values.len() - done {
            ..=4 => tile::<4, F, S>(simd, values, matrix, done, out),
            _ => tile::<8, F, S>(simd, values, matrix, done, out),
        };
    }
}

/// `N` columns of that product from `first` on, whose sums hide one another's latency.
#[inline(always)]
fn tile<const N: usize, F: Real, S: Simd>(
    simd: S,
    values: &[Vector<F, S>],
    matrix: &Matrix<F>,
    first: usize,
    out: &mut [Vector<F, S>],
) -> usize {
    let (mut sums, weights) = ([splat(simd, F::ZERO); N], &matrix.values[first..]);
    for (from, value) in values.iter().enumerate() {
        for (sum, &weight) in sums.iter_mut().zip(&weights[from * matrix.stride..][..N]) {
            *sum = value.mul_add(weight, *sum);
        }
    }
    out[first..first + N].copy_from_slice(&sums);
    N
}

/// Adds the expected transitions from up to three labels to up to three, which start at `from` and `to`.
#[inline(always)]
fn add_pairs<F: Real, S: Simd>(
    simd: S,
    [pasts, factors]: [&[F]; 2],
    [from, to]: [usize; 2],
    transitions: &Matrix<F>,
    labels: usize,
    counts: &mut [f64],
) {
    let width = lanes::<F, S>(simd);
    // The last tile of a row or a column repeats its last label.
    let places = |first: usize| [0, 1, 2].map(|step| (first + step).min(labels - 1) * width);
    let (rows, columns, mut sums) = (places(from), places(to), [[splat(simd, F::ZERO); 3]; 3]);
    for (past, factor) in
        pasts.chunks_exact(labels * width).zip(factors.chunks_exact(labels * width))
    {
        for (sums, &i) in sums.iter_mut().zip(&rows) {
            for (sum, &j) in sums.iter_mut().zip(&columns) {
                *sum = load(simd, past, i).mul_add(load(simd, factor, j), *sum);
            }
        }
    }
    for (i, sums) in sums.iter().enumerate() {
        for (j, sum) in sums.iter().enumerate() {
            if from + i < labels && to + j < labels {
                counts[(from + i) * labels + to + j] +=
                    sum.reduce_sum().widen() * transitions.row(from + i)[to + j].widen();
            }
        }
    }
}
