//! Inference on whole sequences.

use rayon::prelude::*;
use trellium_chain::Chain;

use crate::error::check_length;
use crate::kernel::{BLOCK, Emissions, Row, Scratch};
use crate::sequences::count_missing;
use crate::{Error, Hmm, Sequences};

/// Short sequences are scored together, up to this many frames, so that blocks are full.
pub(crate) const BATCH: usize = 16 * BLOCK;
/// A long sequence is split among threads in pieces of this many frames.
pub(crate) const PIECE: usize = 256 * BLOCK;

/// What a chain makes of the emission scores of sequences of the given lengths.
type Infer<T> = fn(&Chain<f64>, &[f64], &[usize]) -> Result<Vec<T>, trellium_chain::Error>;

/// A model with scratch space that it keeps between calls. Every method takes one sequence as
/// frames × dimensions, with NaN for missing values, and fails if that is not what it gets.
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
        let shape = self.model.shape();
        count_missing(frames, shape.dimensions)?;
        shape.check_frames(frames.len() / shape.dimensions)?;
        score_frames(&self.model.emissions, frames, &mut self.scores, &mut [], &mut self.scratch);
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
        self.on_all(sequences, |chain, scores, lengths| {
            Ok(chain.viterbi_batch(scores, lengths)?.labels)
        })
    }

    /// [`Worker::posteriors`] on every sequence, in parallel: frames × states.
    pub fn posteriors_all(&self, sequences: &Sequences) -> Result<Vec<f64>, Error> {
        self.on_all(sequences, |chain, scores, lengths| {
            Ok(chain.forward_backward_batch(scores, lengths)?.marginals)
        })
    }

    /// [`Worker::log_likelihood`] of each sequence, in parallel.
    pub fn log_likelihoods(&self, sequences: &Sequences) -> Result<Vec<f64>, Error> {
        self.on_all(sequences, |chain, scores, lengths| match lengths {
            // One sequence may be long, and this needs no memory for its marginals.
            [_] => Ok(vec![chain.worker().log_partition(scores)?]),
            _ => Ok(chain.forward_backward_batch(scores, lengths)?.log_partitions),
        })
    }

    /// What `infer` gives for each run of sequences, in order.
    fn on_all<T: Copy + Send>(
        &self,
        sequences: &Sequences,
        infer: Infer<T>,
    ) -> Result<Vec<T>, Error> {
        check_length("a frame", sequences.dimensions(), self.shape().dimensions)?;
        self.shape().check_frames(sequences.longest())?;
        let batches = sequences.batches(PIECE).into_par_iter();
        let parts = batches.map_init(<(Vec<f64>, Scratch)>::default, |(scores, scratch), batch| {
            score_frames(&self.emissions, batch.values, scores, &mut [], scratch);
            infer(&self.chain, scores, &Vec::from_iter(batch.spans(1).map(|span| span.len())))
        });
        Ok(joined(parts.collect::<Result<_, _>>()?))
    }
}

/// The parts in one array, without a copy if there is only one.
pub(crate) fn joined<T: Copy>(mut parts: Vec<Vec<T>>) -> Vec<T> {
    if parts.len() == 1 { parts.remove(0) } else { parts.concat() }
}

/// [`Emissions::score`], with a long run of frames split among threads. `shares` may be empty.
pub(crate) fn score_frames(
    emissions: &Emissions,
    frames: &[f64],
    scores: &mut Vec<f64>,
    mut shares: &mut [Row],
    scratch: &mut Scratch,
) {
    let shape = emissions.parameters.shape;
    let count = frames.len() / shape.dimensions;
    if scores.capacity() < count * shape.states {
        // Fresh zeros are paged in by the threads that write them.
        *scores = vec![0.0; count * shape.states];
    }
    scores.resize(count * shape.states, 0.0);
    if count <= PIECE {
        return emissions.score(frames, scores, shares, scratch);
    }
    let rows = PIECE / BLOCK * shape.components();
    let shares: Vec<_> = (0..count.div_ceil(PIECE))
        .map(|_| shares.split_off_mut(..rows.min(shares.len())).unwrap_or_default())
        .collect();
    let pieces = frames.par_chunks(PIECE * shape.dimensions).zip(shares);
    pieces
        .zip(scores.par_chunks_mut(PIECE * shape.states))
        .for_each_init(Scratch::default, |scratch, ((frames, shares), scores)| {
            emissions.score(frames, scores, shares, scratch)
        });
}
