//! From the messages in the lanes to marginals, expected transitions and log Z.

use std::f64::consts::LN_2;
use std::ops::Range;

use trellium_simd::{
    Aligned, Real, Select, Simd, SimdBase, SimdFloat, SimdMask, dispatch, exponent, lanes, load,
    splat, store,
};

use super::messages::Messages;
use super::{Job, MOST_LANES, by_lane, deal, width};
use crate::chain::{BACKWARD, Chain, FORWARD};
use crate::lattice::{floor, least_mass};
use crate::matrix::with_constant;

/// Positions whose pair counts are added together, while they are in cache.
const BLOCK: usize = 128;

/// Answers the jobs if all stay within the bounds of [`crate::scaled`], and adds their expected transitions to
/// the `counts`, unless those are empty.
pub(crate) fn forward_backward<F: Real>(
    chain: &Chain<F>,
    jobs: &mut [Job<F, F>],
    counts: &mut [f64],
    scratch: &mut Aligned<F>,
) {
    let Some(mut messages) = Messages::of(chain, jobs, false, scratch) else { return };
    let ends = by_lane(jobs.iter().map(|job| job.length));
    let Some(logs) = messages.finish(jobs, [[F::ZERO; MOST_LANES], ends], counts) else { return };
    for (lane, job) in jobs.iter_mut().enumerate() {
        job.total =
            logs[lane] + messages.log_mass(job.length, lane, true) + chain.offset(job.length);
    }
}

/// Forward-backward on one sequence, cut into a segment for each lane. It writes all the `marginals`, unless they are
/// empty, but only the `own` positions add to the `counts`. Returns their share of the scaled chain's log Z, and the
/// forward message with its emission before the first of them and at the last.
pub(crate) fn in_segments<F: Real>(
    chain: &Chain<F>,
    (scores, own): (&[F], Range<usize>),
    mut marginals: &mut [F],
    counts: &mut [f64],
    scratch: &mut Aligned<F>,
) -> Option<(f64, [Vec<f64>; 2])> {
    let (labels, length) = (chain.labels(), scores.len() / chain.labels());
    let segment = length.div_ceil(width::<F>());
    let job = |first: usize| {
        let length = segment.min(length - first);
        let output = marginals.split_off_mut(..length * labels).unwrap_or_default();
        Job {
            scores: &scores[first * labels..],
            length,
            upcoming: &[],
            output,
            total: f64::NAN,
            sequence: 0,
        }
    };
    let mut jobs = Vec::from_iter((0..length).step_by(segment).map(job));
    let mut messages = Messages::of(chain, &jobs, true, scratch)?;
    let within = |lane: usize, bound: usize| bound.saturating_sub(lane * segment).min(segment);
    let bounds =
        [own.start, own.end].map(|at| by_lane((0..jobs.len()).map(|lane| within(lane, at))));
    let logs = messages.finish(&mut jobs, bounds, counts)?;

    let (first, last, mut total) = (own.start / segment, (own.end - 1) / segment, 0.0);
    for (lane, log) in (first..=last).zip(&logs[first..]) {
        let (start, end) = (within(lane, own.start), within(lane, own.end));
        total += log + messages.log_mass(end, lane, lane * segment + end == length);
        if lane > 0 || start > 0 {
            total -= messages.log_mass(start, lane, false);
        }
    }
    let seam = |(lane, bound)| messages.lane(messages.forward, within(lane, bound), lane).collect();
    Some((total, [(first, own.start), (last, own.end)].map(seam)))
}

impl<F: Real> Messages<'_, F> {
    /// Writes the jobs' marginals, and adds to the `counts` the transitions into the positions within each lane's
    /// `bounds`. Returns the logarithm of what scaling took out of those positions.
    fn finish(
        &mut self,
        jobs: &mut [Job<F, F>],
        bounds: [[F; MOST_LANES]; 2],
        counts: &mut [f64],
    ) -> Option<[f64; MOST_LANES]> {
        let (labels, lengths) = (self.chain.labels(), by_lane(jobs.iter().map(|job| job.length)));
        let logs = dispatch!(simd => with_constant!(labels, [2 3 4], labels => {
            self.combine(simd, labels, lengths, bounds)
        }))?;
        if !jobs[0].output.is_empty() {
            deal(self.emissions, jobs);
        }
        if !counts.is_empty() {
            dispatch!(simd => match labels {
                ..=2 => self.add_pairs::<2, 2, _>(simd, counts),
                4 | 8 => self.add_pairs::<4, 2, _>(simd, counts),
                _ => self.add_pairs::<3, 3, _>(simd, counts),
            });
        }
        Some(logs)
    }

    /// The emissions give way to the marginals, and the messages to the two factors of
    /// P(yₜ₋₁ = i, yₜ = j) = forward[t − 1][i] · transition[i][j] · backward[t][j].
    #[inline(always)]
    fn combine<S: Simd>(
        &mut self,
        simd: S,
        labels: usize,
        lengths: [F; MOST_LANES],
        [starts, ends]: [[F; MOST_LANES]; 2],
    ) -> Option<[f64; MOST_LANES]> {
        let (width, zero) = (lanes::<F, S>(simd), splat(simd, F::ZERO));
        let (row, dead_end) = (labels * width, floor::<F>() * F::of(2.0 * labels as f64));
        let (mut logs, mut doublings) = ([0.0; MOST_LANES], zero);
        let (mut position, mut trusted) = (zero, zero.is_finite());
        let messages = self.forward[row..]
            .chunks_exact_mut(row)
            .zip(self.backward[row..].chunks_exact_mut(row));
        let shifts = self.peaks.chunks_exact(width).zip(self.scales.chunks_exact(width));
        for (((forward, backward), emissions), (peak, scale)) in
            messages.zip(self.emissions.chunks_exact_mut(row)).zip(shifts)
        {
            let mut mass = zero;
            let cells = forward.chunks_exact_mut(width).zip(backward.chunks_exact_mut(width));
            for ((forward, backward), cell) in cells.zip(emissions.chunks_exact_mut(width)) {
                let (emission, future) = (load(simd, cell, 0), load(simd, backward, 0));
                let past = load(simd, forward, 0) * emission;
                let future = future.simd_gt(dead_end).select(future, zero);
                mass += past * future;
                store(past, forward, 0);
                store(past * future, cell, 0);
                store(future * emission, backward, 0);
            }
            let counts =
                position.simd_ge(load(simd, &starts, 0)) & position.simd_lt(load(simd, &ends, 0));
            let (normaliser, scale) = (mass.recip(), load(simd, scale, 0));
            let factor = counts.select(scale * normaliser, zero);
            for (cell, backward) in
                emissions.chunks_exact_mut(width).zip(backward.chunks_exact_mut(width))
            {
                store(load(simd, cell, 0) * normaliser, cell, 0);
                store(load(simd, backward, 0) * factor, backward, 0);
            }
            doublings += counts.select(exponent::<F, S>(simd, scale), zero);
            for (log, peak) in
                logs.iter_mut().zip(counts.select(load(simd, peak, 0), zero).to_array())
            {
                *log += peak.widen();
            }
            let is_sound = mass.simd_ge(least_mass::<F>()) & factor.simd_lt(F::INFINITY);
            trusted &= is_sound | position.simd_ge(load(simd, &lengths, 0));
            position += F::ONE;
        }
        logs.iter_mut()
            .zip(doublings.to_array())
            .for_each(|(log, count)| *log -= count.widen() * LN_2);
        (trusted.all_true() && logs.iter().all(|log| log.is_finite())).then_some(logs)
    }

    /// After [`Self::finish`]: the logarithm of the forward mass of a lane's first `positions`, which may be the last.
    fn log_mass(&self, positions: usize, lane: usize, is_last: bool) -> f64 {
        let ends = self.chain.scaled()[BACKWARD].matrices.first.row(0);
        let terms = self.lane(self.forward, positions, lane).zip(ends);
        terms.map(|(past, end)| if is_last { past * end.widen() } else { past }).sum::<f64>().ln()
    }

    /// Adds the expected transitions, from `FROM` labels to `TO` at a time.
    #[inline(always)]
    fn add_pairs<const FROM: usize, const TO: usize, S: Simd>(&self, simd: S, counts: &mut [f64]) {
        let (labels, width) = (self.chain.labels(), lanes::<F, S>(simd));
        let (row, transitions) = (labels * width, &self.chain.scaled()[FORWARD].matrices.next);
        for first in (0..self.length).step_by(BLOCK) {
            let size = BLOCK.min(self.length - first) * row;
            for from in (0..labels).step_by(FROM) {
                for to in (0..labels).step_by(TO) {
                    // A tile that runs over the end of a row reads the next, and drops those sums.
                    let pasts = &self.forward[first * row + from * width..];
                    let futures = &self.backward[(first + 1) * row + to * width..];
                    let (mut sums, mut at) = ([[splat(simd, F::ZERO); TO]; FROM], 0);
                    while at < size {
                        let (past, future) =
                            (&pasts[at..at + FROM * width], &futures[at..at + TO * width]);
                        for (i, sums) in sums.iter_mut().enumerate() {
                            for (j, sum) in sums.iter_mut().enumerate() {
                                *sum = load(simd, past, i * width)
                                    .mul_add(load(simd, future, j * width), *sum);
                            }
                        }
                        at += row;
                    }
                    for (i, sums) in sums.iter().enumerate() {
                        for (j, sum) in sums.iter().enumerate() {
                            if from + i < labels && to + j < labels {
                                counts[(from + i) * labels + to + j] += sum.reduce_sum().widen()
                                    * transitions.row(from + i)[to + j].widen();
                            }
                        }
                    }
                }
            }
        }
    }
}
