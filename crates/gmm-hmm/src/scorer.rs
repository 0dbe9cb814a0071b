//! ln p(frame | state), from the Gaussian kernel and every term.

use std::ops::Range;

use rayon::prelude::*;

use crate::Hmm;
use crate::design::Arranged;
use crate::kernel::{BLOCK, Row, Scratch};

/// Short sequences are scored together, up to this many frames, so that blocks are full.
pub(crate) const BATCH: usize = 16 * BLOCK;
/// A long sequence is split among threads in pieces of this many frames.
pub(crate) const PIECE: usize = 256 * BLOCK;

/// A model and some data.
pub(crate) struct Scorer<'a> {
    pub(crate) model: &'a Hmm,
    pub(crate) data: &'a Arranged<'a>,
    /// For each term, the scores of its column's distinct values.
    tables: Vec<Vec<f64>>,
}

impl<'a> Scorer<'a> {
    pub(crate) fn new(model: &'a Hmm, data: &'a Arranged<'a>) -> Self {
        let tables =
            model.terms().iter().zip(&data.observed).map(|(term, observed)| term.table(observed));
        Self { model, data, tables: tables.collect() }
    }

    /// What the Gaussian kernel reads of some `frames`.
    pub(crate) fn joint(&self, frames: Range<usize>) -> &[f64] {
        let width = self.data.joint.len() / self.data.frames.max(1);
        &self.data.joint[frames.start * width..frames.end * width]
    }

    /// Sets `scores` to frames × states, with a long run of `frames` split among threads. If there are
    /// `shares`, they get each component's share of its state.
    pub(crate) fn score(
        &self,
        frames: Range<usize>,
        scores: &mut Vec<f64>,
        mut shares: &mut [Row],
        scratch: &mut Scratch,
    ) {
        let (shape, count) = (self.model.shape(), frames.len());
        if scores.capacity() < count * shape.states {
            // Fresh zeros are paged in by the threads that write them.
            *scores = vec![0.0; count * shape.states];
        }
        scores.resize(count * shape.states, 0.0);
        if count <= PIECE {
            return self.score_piece(frames, scores, shares, scratch);
        }
        let rows = PIECE / BLOCK * shape.components();
        let pieces = frames.clone().step_by(PIECE).map(|first| {
            (
                first..frames.end.min(first + PIECE),
                shares.split_off_mut(..rows.min(shares.len())).unwrap_or_default(),
            )
        });
        Vec::from_iter(pieces)
            .into_par_iter()
            .zip(scores.par_chunks_mut(PIECE * shape.states))
            .for_each_init(Scratch::default, |scratch, ((frames, shares), scores)| {
                self.score_piece(frames, scores, shares, scratch)
            });
    }

    fn score_piece(
        &self,
        frames: Range<usize>,
        scores: &mut [f64],
        shares: &mut [Row],
        scratch: &mut Scratch,
    ) {
        let (Self { model, data, tables }, states) = (self, self.model.shape().states);
        match &model.kernel {
            Some(kernel) => kernel.score(self.joint(frames.clone()), scores, shares, scratch),
            None => scores.fill(0.0),
        }
        for (row, correction) in
            scores.chunks_mut(states).zip(data.corrections.get(frames.clone()).unwrap_or_default())
        {
            row.iter_mut().for_each(|score| *score += correction);
        }
        for ((term, observed), table) in model.terms().iter().zip(&data.observed).zip(tables) {
            term.add_scores(
                (observed, table),
                frames.clone(),
                data.regressors(&model.parts.design),
                scores,
            );
        }
        for (row, known) in
            scores.chunks_mut(states).zip(data.known.get(frames).unwrap_or_default())
        {
            let others =
                (0..).zip(row).filter(|(state, _)| known.is_some_and(|known| known != *state));
            others.for_each(|(_, score)| *score = f64::NEG_INFINITY);
        }
    }
}
