//! Decoding under weights that change between calls.

use trellium_chain::{Chain, Worker};
use trellium_simd::Aligned;

use crate::{Error, Parameters, Path};

/// Viterbi on the training sequences, for trainers that update after each one.
#[derive(Debug)]
pub struct Decoder<'a> {
    parameters: &'a Parameters<'a>,
    worker: Worker<f32>,
    /// The transition weights that the worker's chain holds.
    transitions: Vec<f32>,
    scores: Aligned<f32>,
}

impl<'a> Decoder<'a> {
    /// A decoder of the examples of `parameters`.
    pub fn new(parameters: &'a Parameters<'a>) -> Result<Self, Error> {
        let transitions = vec![0.0; parameters.transitions().len()];
        let worker = Chain::new(parameters.layout().labels(), &transitions)?.worker();
        Ok(Self { parameters, worker, transitions, scores: Aligned::default() })
    }

    /// The best path through one sequence under `weights`, with `cost` added for each wrong label.
    ///
    /// # Panics
    /// If there is no such sequence, or `weights` is too short.
    pub fn decode(&mut self, weights: &[f32], sequence: usize, cost: f32) -> Result<&Path, Error> {
        const RUN: usize = 32;
        let (examples, labels) = (self.parameters.examples(), self.parameters.layout().labels());
        let runs = self
            .transitions
            .chunks_mut(RUN)
            .zip(weights[self.parameters.transitions()].chunks(RUN));
        for (run, (held, wanted)) in runs.enumerate() {
            let differ =
                |(i, (held, wanted)): (usize, (&f32, &f32))| u32::from(held != wanted) << i;
            let mut changed = trellium_simd::dispatch!(_simd => held.iter().zip(wanted).enumerate().map(differ).fold(0, |all, bit| all | bit));
            while changed != 0 {
                let at = changed.trailing_zeros() as usize;
                let pair = run * RUN + at;
                self.worker.chain_mut().set_transition(pair / labels, pair % labels, wanted[at])?;
                held[at] = wanted[at];
                changed &= changed - 1;
            }
        }
        let tokens = examples.tokens(sequence);
        let scores = self.scores.reuse(tokens.len() * labels);
        self.parameters.score(weights, sequence, scores);
        self.parameters.score_edges(weights, sequence, &mut self.worker);
        Ok(match cost {
            0.0 => self.worker.viterbi(scores)?,
            _ => self.worker.loss_augmented(scores, &examples.gold()[tokens], cost)?,
        })
    }

    /// The chain's worker and the scores, as tokens × labels, of the last call to [`Self::decode`].
    pub fn last(&self) -> (&Worker<f32>, &[f32]) {
        (&self.worker, &self.scores)
    }
}
