//! Beliefs from the past alone, and forecasts.

use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use crate::error::check_length;
use crate::kernel::Scratch;
use crate::sequences::count_missing;
use crate::worker::{BATCH, joined, score_frames};
use crate::{Error, Hmm, Sequences};

/// p(state | the frames so far), in constant memory. This is what a backtest or a live system
/// may know; [`Hmm::decode`] and the posteriors also use later frames.
#[derive(Debug)]
pub struct Filter {
    model: Hmm,
    chain: trellium_chain::Filter,
    /// Empty before the first frame.
    belief: Vec<f64>,
    scores: Vec<f64>,
    scratch: Scratch,
}

/// The distribution of a future frame.
#[derive(Clone, Debug, PartialEq)]
pub struct Forecast {
    /// The probability of each state.
    pub states: Vec<f64>,
    /// The frame's mean.
    pub mean: DVector<f64>,
    /// The frame's covariance, the doubt about its state included.
    pub covariance: DMatrix<f64>,
}

impl Hmm {
    /// A causal filter at the start of a sequence.
    pub fn filter(&self) -> Filter {
        let (model, chain) = (self.clone(), self.chain.filter());
        Filter { model, chain, belief: Vec::new(), scores: Vec::new(), scratch: Scratch::default() }
    }

    /// What [`Hmm::filter`] gives on every sequence, in parallel: frames × states.
    pub fn filter_all(&self, sequences: &Sequences) -> Result<Vec<f64>, Error> {
        check_length("a frame", sequences.dimensions(), self.shape().dimensions)?;
        let parts = sequences.batches(BATCH).into_par_iter().map_init(
            || self.filter(),
            |filter, batch| {
                let mut beliefs = Vec::new();
                for span in batch.spans(sequences.dimensions()) {
                    filter.restart();
                    filter
                        .extend(&batch.values[span], |belief| beliefs.extend_from_slice(belief))?;
                }
                Ok(beliefs)
            },
        );
        parts.collect::<Result<_, Error>>().map(joined)
    }
}

impl Filter {
    /// Takes in the next frame, and returns the probability of each state there.
    ///
    /// # Errors
    /// If the frame has the wrong length or an infinite value. The filter is then as it was.
    pub fn push(&mut self, frame: &[f64]) -> Result<&[f64], Error> {
        check_length("the frame", frame.len(), self.model.shape().dimensions)?;
        self.extend(frame, |_| ())?;
        Ok(&self.belief)
    }

    /// Takes in several frames, and gives `each` the probabilities after each one. This is
    /// faster than pushing them singly.
    ///
    /// # Errors
    /// As [`Filter::push`].
    pub fn extend(&mut self, frames: &[f64], mut each: impl FnMut(&[f64])) -> Result<(), Error> {
        let shape = self.model.shape();
        count_missing(frames, shape.dimensions)?;
        for batch in frames.chunks(BATCH * shape.dimensions) {
            score_frames(
                &self.model.emissions,
                batch,
                &mut self.scores,
                &mut [],
                &mut self.scratch,
            );
            for row in self.scores.chunks_exact(shape.states) {
                self.chain.push(row)?.clone_into(&mut self.belief);
                each(&self.belief);
            }
        }
        Ok(())
    }

    /// ln p(the values observed so far).
    pub fn log_likelihood(&self) -> f64 {
        self.chain.log_partition()
    }

    /// Returns to the start of a sequence.
    pub fn restart(&mut self) {
        self.chain.restart();
        self.belief.clear();
    }

    /// Sets a sequence aside and takes up another, or a new one for `None`. This is how one filter
    /// follows many sequences whose frames take turns.
    #[cfg(feature = "files")]
    pub(crate) fn switch(&mut self, to: Option<trellium_chain::Filter>) -> trellium_chain::Filter {
        self.belief.clear();
        std::mem::replace(&mut self.chain, to.unwrap_or_else(|| self.model.chain.filter()))
    }

    /// The distributions of the next frame, the one after it, and so on without end.
    pub fn forecast(&self) -> impl Iterator<Item = Forecast> + use<> {
        let (model, mut belief) = (self.model.clone(), self.belief.clone());
        std::iter::repeat_with(move || {
            let parameters = model.parameters();
            let mut states = parameters.start.clone();
            if !belief.is_empty() {
                states.fill(0.0);
                for (row, &probability) in parameters.transitions.chunks(belief.len()).zip(&belief)
                {
                    trellium_simd::axpy(probability, row, &mut states);
                }
            }
            belief.clone_from(&states);
            let (mean, covariance) = model.moments(&states);
            Forecast { states, mean, covariance }
        })
    }
}
