//! Inference on whole sequences.

use rayon::prelude::*;
use trellium_chain::Chain;

use crate::error::check_length;
use crate::kernel::Scratch;
use crate::scorer::{PIECE, Scorer};
use crate::sequences::count_missing;
use crate::{Error, Hmm, Sequences};

/// What a chain makes of the emission scores of sequences of the given lengths.
type Infer<T> = fn(&Chain<f64>, &[f64], &[usize]) -> Result<T, trellium_chain::Error>;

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
        let (model, chain) = (self.clone(), self.chain.worker());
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
        let parts = self.by_batch(sequences, Chain::viterbi_batch)?;
        let total = parts.iter().flat_map(|paths| &paths.scores).sum();
        Ok((joined(parts.into_iter().map(|paths| paths.labels).collect()), total))
    }

    /// [`Worker::posteriors`] on every sequence, in parallel: frames × states.
    pub fn posteriors_all(&self, sequences: &Sequences) -> Result<Vec<f64>, Error> {
        self.by_batch(sequences, |chain, scores, lengths| {
            Ok(chain.forward_backward_batch(scores, lengths)?.marginals)
        })
        .map(joined)
    }

    /// [`Worker::log_likelihood`] of each sequence, in parallel.
    pub fn log_likelihoods(&self, sequences: &Sequences) -> Result<Vec<f64>, Error> {
        self.by_batch(sequences, |chain, scores, lengths| match lengths {
            // One sequence may be long, and this needs no memory for its marginals.
            [_] => Ok(vec![chain.worker().log_partition(scores)?]),
            _ => Ok(chain.forward_backward_batch(scores, lengths)?.log_partitions),
        })
        .map(joined)
    }

    /// What `infer` gives for each run of sequences, in order.
    fn by_batch<T: Send>(&self, sequences: &Sequences, infer: Infer<T>) -> Result<Vec<T>, Error> {
        check_length("a frame", sequences.dimensions(), self.width())?;
        self.shape().check_frames(sequences.longest())?;
        let data = self.parts.design.arrange(sequences);
        let scorer = Scorer::new(self, &data);
        let batches = sequences.batches(PIECE).into_par_iter();
        let parts = batches.map_init(<(Vec<f64>, Scratch)>::default, |(scores, scratch), batch| {
            scorer.score(batch.frames(), scores, &mut [], scratch);
            infer(&self.chain, scores, &Vec::from_iter(batch.spans(1).map(|span| span.len())))
        });
        Ok(parts.collect::<Result<_, _>>()?)
    }
}

/// The parts in one array, without a copy if there is only one.
pub(crate) fn joined<T: Copy>(mut parts: Vec<Vec<T>>) -> Vec<T> {
    if parts.len() == 1 { parts.remove(0) } else { parts.concat() }
}
