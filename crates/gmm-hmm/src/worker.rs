//! Inference on whole sequences.

use rayon::prelude::*;
use trellium_chain::{Piece, Totals};

use crate::error::check_length;
use crate::kernel::Scratch;
use crate::scorer::{PIECE, Scorer};
use crate::sequences::{Batch, count_missing};
use crate::{Error, Hmm, Sequences};

/// A model with scratch space that it keeps between calls. Every method takes one sequence as
/// frames × [`Hmm::width`], with NaN for missing values, and fails if that is not what it gets.
#[derive(Debug)]
pub struct Worker {
    model: Hmm,
    chain: trellium_chain::Worker<f64>,
    scores: Vec<f64>,
    scratch: Scratch,
}

impl Worker {
    /// ln p(frame | state), as frames × states.
    pub fn emission_scores(&mut self, frames: &[f64]) -> Result<&[f64], Error> {
        count_missing(frames, self.model.width())?;
        self.model.shape().check_frames(frames.len() / self.model.width())?;
        let data = self.model.parts.design.arrange_from(frames, 0);
        Scorer::new(&self.model, &data).score(
            0..data.frames,
            &mut self.scores,
            &mut [],
            &mut self.scratch,
        );
        Ok(&self.scores)
    }

    /// The most likely sequence of states. Each depends on later frames too: see [`Hmm::filter`].
    pub fn decode(&mut self, frames: &[f64]) -> Result<&[u32], Error> {
        self.emission_scores(frames)?;
        Ok(&self.chain.viterbi(&self.scores)?.labels)
    }

    /// p(state | the whole sequence), as frames × states.
    pub fn posteriors(&mut self, frames: &[f64]) -> Result<&[f64], Error> {
        self.emission_scores(frames)?;
        Ok(self.chain.forward_backward(&self.scores)?.marginals)
    }

    /// ln p(observed values).
    pub fn log_likelihood(&mut self, frames: &[f64]) -> Result<f64, Error> {
        self.emission_scores(frames)?;
        Ok(self.chain.log_partition(&self.scores)?)
    }
}

impl Hmm {
    /// A worker, for many calls on one thread.
    pub fn worker(&self) -> Worker {
        let (model, chain) = (self.clone(), trellium_chain::Worker::new(self.chain.clone()));
        Worker { model, chain, scores: Vec::new(), scratch: Scratch::default() }
    }

    /// [`Worker::decode`], once.
    pub fn decode(&self, frames: &[f64]) -> Result<Vec<u32>, Error> {
        self.worker().decode(frames).map(<[u32]>::to_vec)
    }

    /// [`Worker::log_likelihood`], once.
    pub fn log_likelihood(&self, frames: &[f64]) -> Result<f64, Error> {
        self.worker().log_likelihood(frames)
    }

    /// [`Worker::decode`] on every sequence, in parallel: a state for each frame.
    pub fn decode_all(&self, sequences: &Sequences) -> Result<Vec<u32>, Error> {
        Ok(self.best_paths(sequences)?.0)
    }

    /// As [`Hmm::decode_all`], and also ln p(frames, states) of all those paths together.
    pub fn best_paths(&self, sequences: &Sequences) -> Result<(Vec<u32>, f64), Error> {
        let parts = self.by_batch(
            sequences,
            |_, _| None,
            |scores, lengths| self.chain.viterbi_batch(scores, lengths),
        )?;
        let total = parts.iter().flat_map(|paths| &paths.scores).sum();
        Ok((joined(parts.into_iter().map(|paths| paths.labels).collect()), total))
    }

    /// [`Worker::posteriors`] on every sequence, in parallel: frames × states.
    pub fn posteriors_all(&self, sequences: &Sequences) -> Result<Vec<f64>, Error> {
        let infer = |scores: &[f64], lengths: &[usize]| {
            Ok(self.chain.forward_backward_batch(scores, lengths)?.marginals)
        };
        self.by_batch(sequences, |_, _| None, infer).map(joined)
    }

    /// [`Worker::log_likelihood`] of each sequence, in parallel.
    pub fn log_likelihoods(&self, sequences: &Sequences) -> Result<Vec<f64>, Error> {
        let infer = |scores: &[f64], lengths: &[usize]| {
            Ok(self.chain.forward_backward_batch(scores, lengths)?.log_partitions)
        };
        let in_pieces = |scorer: &Scorer, batch: &Batch| Some(vec![self.in_pieces(scorer, batch)?]);
        self.by_batch(sequences, in_pieces, infer).map(joined)
    }

    /// The log-likelihood of one long sequence, with no memory for all its scores.
    fn in_pieces(&self, scorer: &Scorer, batch: &Batch) -> Option<f64> {
        let first = batch.frames().start;
        let run = |Worker { chain, scores, scratch, .. }: &mut Worker, piece: Piece| {
            scorer.score(
                first + piece.window.start..first + piece.window.end,
                scores,
                &mut [],
                scratch,
            );
            Some(chain.piece(&piece, scores, false)?.1)
        };
        let totals = batch.pieces().into_par_iter().with_min_len(8).map_init(|| self.worker(), run);
        Totals::join_all(totals.collect::<Option<_>>()?).map(|all| all.log_partition)
    }

    /// For each run of sequences, in order: the answer of `shortcut` if it has one, and otherwise what `infer` makes
    /// of their scores and lengths.
    fn by_batch<T: Send>(
        &self,
        sequences: &Sequences,
        shortcut: impl Fn(&Scorer, &Batch) -> Option<T> + Sync,
        infer: impl Fn(&[f64], &[usize]) -> Result<T, trellium_chain::Error> + Sync,
    ) -> Result<Vec<T>, Error> {
        check_length("a frame", sequences.dimensions(), self.width())?;
        self.shape().check_frames(sequences.longest())?;
        let data = self.parts.design.arrange(sequences);
        let scorer = Scorer::new(self, &data);
        let batches = sequences.batches(PIECE).into_par_iter();
        let parts = batches.map_init(<(Vec<f64>, Scratch)>::default, |(scores, scratch), batch| {
            if let Some(answer) = shortcut(&scorer, &batch) {
                return Ok(answer);
            }
            scorer.score(batch.frames(), scores, &mut [], scratch);
            infer(scores, &Vec::from_iter(batch.spans(1).map(|span| span.len())))
        });
        Ok(parts.collect::<Result<_, _>>()?)
    }
}

/// The parts in one array, without a copy if there is only one.
pub(crate) fn joined<T: Copy>(mut parts: Vec<Vec<T>>) -> Vec<T> {
    if parts.len() == 1 { parts.remove(0) } else { parts.concat() }
}
