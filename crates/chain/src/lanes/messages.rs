//! The two recursions of [`crate::scaled`], with a sequence or a segment of one in each lane.
//!
//! A segment needs the message that leaves its neighbour. Most chains soon forget where they started, so a short run
//! up to the seam gives a good guess. The sweep is repeated until every segment was given what its neighbour then
//! hands on. Each round makes at least one more segment exact, and usually one round is enough.

use trellium_simd::{
    Aligned, Real, Select, SimdBase, dispatch, exp_in_place, lanes, load, splat, store,
};

use super::{Job, by_lane, centre, fetch, interleave, panels, step, tiled, width, with_tile};
use crate::chain::{BACKWARD, Chain, FORWARD};
use crate::lattice::{floor, proportional};
use crate::matrix::SUM_PRODUCT;

/// The tables of one group of jobs.
pub(super) struct Messages<'a, F: Real> {
    pub(super) chain: &'a Chain<F>,
    pub(super) width: usize,
    /// The longest job's positions.
    pub(super) length: usize,
    pub(super) emissions: &'a mut [F],
    /// The message into position t is row t + 1, with a row to spare at each end.
    pub(super) forward: &'a mut [F],
    pub(super) backward: &'a mut [F],
    /// What was taken from the scores at each position.
    pub(super) peaks: &'a mut [F],
    /// The power of two that scaled the forward message into each position, and into one more.
    pub(super) scales: &'a mut [F],
}

impl<'a, F: Real> Messages<'a, F> {
    /// The messages of the `jobs`, unless their scores are at fault. If they `are_segments` of one sequence, all but
    /// the last have one length.
    pub(super) fn of(
        chain: &'a Chain<F>,
        jobs: &[Job<F, F>],
        are_segments: bool,
        scratch: &'a mut Aligned<F>,
    ) -> Option<Self> {
        let (labels, width) = (chain.labels(), width::<F>());
        let (length, row) = (jobs.iter().map(|job| job.length).max()?, labels * width);
        let size = (length * labels).next_multiple_of(width) * width;
        let sizes =
            [size, (length + 2) * row, (length + 2) * row, length * width, (length + 1) * width];
        let mut rest = scratch.reuse(sizes.iter().sum());
        let [emissions, forward, backward, peaks, scales] =
            sizes.map(|size| rest.split_off_mut(..size).unwrap_or_default());
        interleave(jobs, emissions);
        if !centre(labels, emissions, peaks) {
            return None;
        }
        exp_in_place(emissions);
        scales[..width].fill(F::ONE);
        forward[..row].fill(F::ZERO);
        for (direction, table, first) in [(FORWARD, &mut *forward, 1), (BACKWARD, backward, length)]
        {
            let messages = chain.scaled()[direction].matrices.first.row(0);
            let cells = table[first * row..].chunks_mut(width).zip(messages);
            cells.for_each(|(cell, &message)| cell.fill(message));
        }
        let mut this = Self { chain, width, length, emissions, forward, backward, peaks, scales };
        if are_segments {
            this.settle(jobs);
        } else {
            this.sweep(jobs, 0);
        }
        Some(this)
    }

    /// One lane of a `row` of a `table`.
    pub(super) fn lane<'t>(
        &self,
        table: &'t [F],
        row: usize,
        lane: usize,
    ) -> impl Iterator<Item = f64> + Clone + use<'t, F> {
        let size = self.chain.labels() * self.width;
        table[row * size..][..size][lane..].iter().step_by(self.width).map(|value| value.widen())
    }

    /// Runs both recursions from their step `first` on, in one loop, where each hides the other's latency.
    fn sweep(&mut self, jobs: &[Job<F, F>], first: usize) {
        let (labels, length) = (self.chain.labels(), self.length);
        let scaled = self.chain.scaled();
        let [ahead, behind] = scaled
            .each_ref()
            .map(|own| &own.panels.get_or_init(|| panels(&own.matrices.next, labels))[..]);
        let lengths = by_lane::<F>(jobs.iter().map(|job| job.length));
        let shortest = jobs.iter().fold(length, |least, job| least.min(job.length));
        let is_far = !jobs[0].upcoming.is_empty();
        dispatch!(simd => with_tile!(labels, N => {
            let (forward, backward) = (&mut *self.forward, &mut *self.backward);
            let (emissions, scales, width) = (&*self.emissions, &mut *self.scales, lanes::<F, _>(simd));
            let row = tiled::<N>(labels) * width;
            for position in first..length {
                if is_far {
                    fetch(jobs, labels, position);
                }
                let (now, next) = forward[(position + 1) * row..][..2 * row].split_at_mut(row);
                let given = [now, &emissions[position * row..][..row]];
                let scale = step::<SUM_PRODUCT, N, F, _>(simd, (ahead, F::ZERO), given, next);
                store(scale, scales, (position + 1) * width);

                let position = length - 1 - position;
                let (next, now) = backward[position * row..][..2 * row].split_at_mut(row);
                if position + 1 >= shortest && position + 1 < length {
                    let ends_here = load(simd, &lengths, 0).simd_eq(F::of((position + 1) as f64));
                    for (cell, &end) in now.chunks_exact_mut(width).zip(scaled[BACKWARD].matrices.first.row(0)) {
                        store(ends_here.select(splat(simd, end), load(simd, cell, 0)), cell, 0);
                    }
                }
                let given = [now, &emissions[position * row..][..row]];
                step::<SUM_PRODUCT, N, F, _>(simd, (behind, floor()), given, next);
            }
        }));
    }

    /// Sweeps the segments until their seams agree.
    fn settle(&mut self, jobs: &[Job<F, F>]) {
        let (length, width, row) = (self.length, self.width, self.chain.labels() * self.width);
        let run_up = (length / 8).max(if F::SINGLE { 20 } else { 40 }).min(length - 1);
        self.forward[(length - run_up + 1) * row..][..row].fill(F::ONE);
        self.backward[run_up * row..][..row].fill(F::ONE);
        self.sweep(jobs, length - run_up);
        let seams = 1..jobs.len();
        for _ in jobs {
            for lane in seams.clone() {
                for cell in (0..row).step_by(width) {
                    self.forward[row + cell + lane] =
                        self.forward[(length + 1) * row + cell + lane - 1];
                    self.backward[length * row + cell + lane - 1] = self.backward[cell + lane];
                }
            }
            self.sweep(jobs, 0);
            let agrees = |lane: usize| {
                let Self { forward, backward, .. } = &*self;
                proportional::<F>(
                    self.lane(forward, length + 1, lane - 1),
                    self.lane(forward, 1, lane),
                    1.0,
                ) && proportional::<F>(
                    self.lane(backward, 0, lane),
                    self.lane(backward, length, lane - 1),
                    1.0,
                )
            };
            if seams.clone().all(agrees) {
                break;
            }
        }
        // The spare row gets the forward message times the emission before each seam, on the scale of the segment after.
        for lane in seams {
            let [given, handed_on] = [(1, lane), (length + 1, lane - 1)]
                .map(|(row, lane)| self.lane(self.forward, row, lane).sum::<f64>());
            let scale = self.scales[length * width + lane - 1] * F::of(given / handed_on);
            for cell in (0..row).step_by(width) {
                let before = (length - 1) * row + cell + lane - 1;
                self.forward[cell + lane] =
                    self.forward[row + before] * self.emissions[before] * scale;
            }
        }
    }
}
