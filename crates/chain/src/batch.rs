//! Many sequences at once, on rayon.
//!
//! With few labels a step is too short to fill the vector units, so sequences of like length go
//! through together, one in each lane. Whatever the lanes cannot answer goes to a [`Worker`].

use std::ops::RangeInclusive;

use rayon::prelude::*;
use trellium_simd::{Aligned, paged_zeros};

use crate::error::check_length;
use crate::lanes::{self, Job};
use crate::score::LaneKernel;
use crate::{Chain, Error, Posterior, Score, Worker};

/// The longest sequence that is given a lane: the group's scores should stay in cache.
const LANE_LENGTH: usize = 512;
/// The labels for which a sequence in each lane beats a label in each: in Viterbi, and in forward-backward.
const VITERBI_LABELS: RangeInclusive<usize> = 5..=24;
const POSTERIOR_LABELS: RangeInclusive<usize> = 1..=1024;
/// The scores in one thread's task.
const TASK: usize = 1 << 16;

/// The best path of each sequence in a batch.
#[derive(Clone, Debug, PartialEq)]
pub struct Paths {
    /// The label at each position, sequence after sequence.
    pub labels: Vec<u32>,
    /// The score of each sequence's path.
    pub scores: Vec<f64>,
}

/// The result of forward-backward on a batch.
#[derive(Clone, Debug, PartialEq)]
pub struct Posteriors<F> {
    /// P(yₜ = label), in the shape of the scores.
    pub marginals: Vec<F>,
    /// log Z of each sequence.
    pub log_partitions: Vec<f64>,
}

impl<F: Score> Chain<F> {
    /// [`Worker::viterbi`] on sequences of the given `lengths`, whose `scores` follow one another.
    pub fn viterbi_batch(&self, scores: &[F], lengths: &[usize]) -> Result<Paths, Error> {
        let kernel = (F::kernels().viterbi_lanes, VITERBI_LABELS);
        let (labels, scores) = self.batch(scores, lengths, 1, kernel, |worker, scores, out| {
            let path = worker.viterbi(scores)?;
            out.copy_from_slice(&path.labels);
            Ok(path.score)
        })?;
        Ok(Paths { labels, scores })
    }

    /// [`Worker::forward_backward`] on sequences of the given `lengths`, whose `scores` follow one
    /// another.
    pub fn forward_backward_batch(
        &self,
        scores: &[F],
        lengths: &[usize],
    ) -> Result<Posteriors<F>, Error> {
        let kernel = (F::kernels().posterior_lanes, POSTERIOR_LABELS);
        let (marginals, log_partitions) =
            self.batch(scores, lengths, self.labels(), kernel, |worker, scores, out| {
                let posterior = worker.forward_backward(scores)?;
                out.copy_from_slice(posterior.marginals);
                Ok(posterior.log_partition)
            })?;
        Ok(Posteriors { marginals, log_partitions })
    }

    /// Returns `width` outputs for each position, and a total for each sequence.
    fn batch<Output: bytemuck::Zeroable + Send>(
        &self,
        scores: &[F],
        lengths: &[usize],
        width: usize,
        (together, suited): (LaneKernel<F, Output>, RangeInclusive<usize>),
        alone: impl Fn(&mut Worker<F>, &[F], &mut [Output]) -> Result<f64, Error> + Sync,
    ) -> Result<(Vec<Output>, Vec<f64>), Error> {
        let mut outputs = paged_zeros(self.positions(scores, lengths)? * width);
        let mut jobs = self.jobs(scores, lengths, &mut outputs, width);
        let task = (TASK * jobs.len() / scores.len().max(1)).max(1);
        let state = || (self.worker(), Aligned::default());
        let failures = jobs.par_chunks_mut(task).map_init(state, |(worker, scratch), jobs| {
            if suited.contains(&self.labels()) {
                self.run_lanes(jobs, together, &mut [], scratch);
            }
            let unanswered = jobs.iter_mut().filter(|job| !job.total.is_finite());
            let failures = unanswered.filter_map(|job| {
                let scores = &job.scores[..job.length * self.labels()];
                let outcome = alone(worker, scores, job.output).map(|total| job.total = total);
                outcome.err().map(|cause| (job.sequence, cause))
            });
            failures.min_by_key(|(sequence, _)| *sequence)
        });
        if let Some((sequence, cause)) = failures.flatten().min_by_key(|(sequence, _)| *sequence) {
            return Err(Error::InSequence { sequence, cause: Box::new(cause) });
        }
        let mut totals = vec![0.0; lengths.len()];
        jobs.iter().for_each(|job| totals[job.sequence] = job.total);
        Ok((outputs, totals))
    }

    fn positions(&self, scores: &[F], lengths: &[usize]) -> Result<usize, Error> {
        let positions = lengths.iter().fold(0_usize, |sum, &length| sum.saturating_add(length));
        check_length("scores", scores.len(), positions.saturating_mul(self.labels()))
            .map(|()| positions)
    }

    fn jobs<'a, Output>(
        &self,
        mut scores: &'a [F],
        lengths: &[usize],
        mut outputs: &'a mut [Output],
        width: usize,
    ) -> Vec<Job<'a, F, Output>> {
        let jobs = lengths.iter().enumerate().map(|(sequence, &length)| {
            let output = outputs.split_off_mut(..length * width).unwrap_or_default();
            let job = Job { scores, length, upcoming: &[], output, total: f64::NAN, sequence };
            scores = &scores[length * self.labels()..];
            job
        });
        jobs.collect()
    }

    /// Sorts the `jobs`, and gives `kernel` each group that suits the lanes.
    fn run_lanes<Output>(
        &self,
        jobs: &mut [Job<'_, F, Output>],
        kernel: LaneKernel<F, Output>,
        counts: &mut [f64],
        scratch: &mut Aligned<F>,
    ) {
        let lanes = lanes::width::<F>();
        jobs.sort_unstable_by_key(|job| (job.length, job.sequence));
        for at in lanes..jobs.len() {
            jobs[at - lanes].upcoming = jobs[at].scores;
        }
        for jobs in jobs.chunks_mut(lanes) {
            let (shortest, longest) = (jobs[0].length, jobs[jobs.len() - 1].length);
            let is_half_full =
                2 * jobs.iter().map(|job| job.length).sum::<usize>() > longest * lanes;
            if shortest > 0 && longest <= LANE_LENGTH && is_half_full {
                kernel(self, jobs, counts, scratch);
            }
        }
    }
}

impl<F: Score> Worker<F> {
    /// [`Self::expectations`] on sequences of the given `lengths`, on this thread. Their log Z and their transitions
    /// are added up. With [edges](Self::edges_mut) there can only be one.
    pub fn expectations_batch(
        &mut self,
        scores: &[F],
        lengths: &[usize],
    ) -> Result<Posterior<'_, F>, Error> {
        self.chain.positions(scores, lengths)?;
        if lengths.len() == 1 {
            return self.expectations(scores);
        }
        check_length("edges", self.edges.len(), 0)?;
        let (labels, mut marginals) = (self.chain.labels(), std::mem::take(&mut self.batch));
        let mut counts = vec![0.0; labels * labels];
        let mut jobs = self.chain.jobs(scores, lengths, marginals.reuse(scores.len()), labels);
        if POSTERIOR_LABELS.contains(&labels) {
            self.chain.run_lanes(
                &mut jobs,
                F::kernels().posterior_lanes,
                &mut counts,
                &mut self.lattice.scratch,
            );
        }
        for job in jobs.iter_mut().filter(|job| job.total.is_nan()) {
            let posterior = self.expectations(&job.scores[..job.length * labels])?;
            job.output.copy_from_slice(posterior.marginals);
            counts
                .iter_mut()
                .zip(posterior.transitions)
                .for_each(|(count, own)| *count += own.widen());
            job.total = posterior.log_partition;
        }
        let log_partition = jobs.iter().map(|job| job.total).sum();
        self.batch = marginals;
        self.lattice.set_transitions(&counts);
        Ok(Posterior {
            log_partition,
            marginals: &self.batch,
            transitions: &self.lattice.transitions,
            edges: &[],
        })
    }
}
