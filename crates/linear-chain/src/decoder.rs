//! Decoding under weights that change between calls.

use std::ops::Range;

use trellium_chain::{Chain, Worker};
use trellium_simd::Aligned;

use crate::{Error, Parameters, Path};

/// Viterbi on the training sequences, for trainers that update after each one.
#[derive(Debug)]
pub struct Decoder<'a> {
    parameters: &'a Parameters<'a>,
    worker: Worker<f32>,
    tokens: Range<usize>,
    scores: Aligned<f32>,
}

impl<'a> Decoder<'a> {
    /// A decoder of the examples of [indexed](Parameters::indexed) `parameters`, with the transitions in these `weights`.
    ///
    /// # Panics
    /// If `weights` is too short; and so do the other methods.
    pub fn new(parameters: &'a Parameters<'a>, weights: &[f32]) -> Result<Self, Error> {
        let worker =
            Chain::new(parameters.layout().labels(), &weights[parameters.transitions()])?.worker();
        Ok(Self { parameters, worker, tokens: 0..0, scores: Aligned::default() })
    }

    /// Takes up the present `weights` of the transitions at some `places`, which must be all that have changed.
    pub fn follow(&mut self, weights: &[f32], places: &[usize]) -> Result<(), Error> {
        let (first, labels) =
            (self.parameters.transitions().start, self.parameters.layout().labels());
        let chain = self.worker.chain_mut();
        for &place in places {
            let pair = place - first;
            chain.set_transition(pair / labels, pair % labels, weights[place])?;
        }
        Ok(())
    }

    /// Scores some `tokens` of a `sequence`. The first and the last may each be `held` to its gold label.
    pub fn score(
        &mut self,
        weights: &[f32],
        sequence: usize,
        tokens: Range<usize>,
        held: [bool; 2],
    ) {
        let (gold, labels) = (self.parameters.examples().gold(), self.parameters.layout().labels());
        let (scores, [before, after]) =
            (self.scores.reuse(tokens.len() * labels), held.map(usize::from));
        let free = &mut scores[before * labels..(tokens.len() - after) * labels];
        self.parameters.score_part(
            weights,
            sequence,
            tokens.start + before..tokens.end - after,
            free,
        );
        for at in (0..before).chain(tokens.len() - after..tokens.len()) {
            scores[at * labels..][..labels].fill(f32::NEG_INFINITY);
            scores[at * labels + gold[tokens.start + at] as usize] = 0.0;
        }
        self.parameters.score_edges(weights, tokens.clone(), &mut self.worker);
        self.tokens = tokens;
    }

    /// The best path through the tokens that were last scored, with `cost` added for each wrong label.
    pub fn decode(&mut self, cost: f32) -> Result<&Path, Error> {
        let gold = &self.parameters.examples().gold()[self.tokens.clone()];
        Ok(match cost {
            0.0 => self.worker.viterbi(&self.scores)?,
            _ => self.worker.loss_augmented(&self.scores, gold, cost)?,
        })
    }

    /// The chain's worker, and those scores as tokens × labels.
    pub fn last(&self) -> (&Worker<f32>, &[f32]) {
        (&self.worker, &self.scores)
    }
}
