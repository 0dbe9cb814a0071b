//! Many sequences at once, on rayon.
//!
//! With few labels a step is too short to fill the vector units, so sequences of like length go
//! through together, one in each lane. Whatever the lanes cannot answer goes to a [`Worker`].

use rayon::prelude::*;
use trellium_simd::{Aligned, dispatch, lanes};

use crate::error::check_length;
use crate::lanes::{Job, LANE_LABELS};
use crate::score::LaneKernel;
use crate::{Chain, Error, Score, Worker};

/// The longest sequence that is given a lane: the group's scores should stay in cache.
const LANE_LENGTH: usize = 512;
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
        let kernel = F::kernels().viterbi_lanes;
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
        let kernel = F::kernels().posterior_lanes;
        let (marginals, log_partitions) =
            self.batch(scores, lengths, self.labels(), kernel, |worker, scores, out| {
                let posterior = worker.forward_backward(scores)?;
                out.copy_from_slice(posterior.marginals);
                Ok(posterior.log_partition)
            })?;
        Ok(Posteriors { marginals, log_partitions })
    }

    /// Returns `width` outputs for each position, and a total for each sequence.
    fn batch<Output: Default + Clone + Send>(
        &self,
        scores: &[F],
        lengths: &[usize],
        width: usize,
        together: LaneKernel<F, Output>,
        alone: impl Fn(&mut Worker<F>, &[F], &mut [Output]) -> Result<f64, Error> + Sync,
    ) -> Result<(Vec<Output>, Vec<f64>), Error> {
        let positions = lengths.iter().fold(0_usize, |sum, &length| sum.saturating_add(length));
        check_length("scores", scores.len(), positions.saturating_mul(self.labels()))?;
        let mut outputs = vec![Output::default(); positions * width];
        let mut totals = vec![f64::NAN; lengths.len()];

        let (mut unread, mut unwritten) = (scores, &mut outputs[..]);
        let jobs =
            lengths.iter().zip(&mut totals).enumerate().map(|(sequence, (&length, total))| {
                let scores = unread.split_off(..length * self.labels()).unwrap_or_default();
                let output = unwritten.split_off_mut(..length * width).unwrap_or_default();
                Job { scores, length, output, total, sequence }
            });
        let mut jobs: Vec<_> = jobs.collect();
        let lanes = dispatch!(simd => lanes::<F, _>(simd));
        let task = (TASK * jobs.len() / scores.len().max(1)).max(1);
        let state = || (self.worker(), Aligned::default());
        let failures = jobs.par_chunks_mut(task).map_init(state, |(worker, scratch), jobs| {
            jobs.sort_unstable_by_key(|job| (job.length, job.sequence));
            for jobs in jobs.chunks_mut(lanes).filter(|jobs| self.suits_lanes(jobs, lanes)) {
                together(self, jobs, scratch);
            }
            let unanswered = jobs.iter_mut().filter(|job| !job.total.is_finite());
            let failures = unanswered.filter_map(|job| {
                let outcome = alone(worker, job.scores, job.output).map(|total| *job.total = total);
                outcome.err().map(|cause| (job.sequence, cause))
            });
            failures.min_by_key(|(sequence, _)| *sequence)
        });
        match failures.flatten().min_by_key(|(sequence, _)| *sequence) {
            Some((sequence, cause)) => Err(Error::InSequence { sequence, cause: Box::new(cause) }),
            None => Ok((outputs, totals)),
        }
    }

    fn suits_lanes<Output>(&self, jobs: &[Job<'_, F, Output>], lanes: usize) -> bool {
        let (shortest, longest) = (jobs[0].length, jobs[jobs.len() - 1].length);
        let half_full = 2 * jobs.iter().map(|job| job.length).sum::<usize>() >= longest * lanes;
        let has_few = self.labels() <= LANE_LABELS.min(6 + lanes);
        has_few && shortest > 0 && longest <= LANE_LENGTH && half_full
    }
}
