//! Beliefs from the past alone, and forecasts.

use rayon::prelude::*;
use trellium_emissions::pick;

use crate::error::check_length;
use crate::kernel::Scratch;
use crate::predictive::{Forecast, Scenario, each_state};
use crate::scorer::{BATCH, Scorer};
use crate::sequences::count_missing;
use crate::worker::joined;
use crate::{Error, Hmm, Sequences};

/// With lags, a forecast past the next frame follows this many random paths.
const PATHS: usize = 20_000;

/// p(state | the frames so far), in constant memory. This is what a backtest or a live system
/// may know; [`Hmm::decode`] and the posteriors also use later frames.
#[derive(Debug)]
pub struct Filter {
    model: Hmm,
    chain: trellium_chain::Filter,
    /// Empty before the first frame.
    belief: Vec<f64>,
    /// The last frames, as far as the regression reaches.
    past: Vec<f64>,
    scores: Vec<f64>,
    scratch: Scratch,
}

/// A sequence that a filter has set aside.
#[cfg(feature = "files")]
pub(crate) type Paused = (trellium_chain::Filter, Vec<f64>);

impl Hmm {
    /// A causal filter at the start of a sequence.
    pub fn filter(&self) -> Filter {
        let (model, chain) = (self.clone(), self.chain.filter());
        Filter {
            model,
            chain,
            belief: Vec::new(),
            past: Vec::new(),
            scores: Vec::new(),
            scratch: Scratch::default(),
        }
    }

    /// What [`Hmm::filter`] gives on every sequence, in parallel: frames × states.
    pub fn filter_all(&self, sequences: &Sequences) -> Result<Vec<f64>, Error> {
        check_length("a frame", sequences.dimensions(), self.width())?;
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
        check_length("the frame", frame.len(), self.model.width())?;
        self.extend(frame, |_| ())?;
        Ok(&self.belief)
    }

    /// Takes in several frames, and gives `each` the probabilities after each one. This is
    /// faster than pushing them singly.
    ///
    /// # Errors
    /// As [`Filter::push`].
    pub fn extend(&mut self, frames: &[f64], mut each: impl FnMut(&[f64])) -> Result<(), Error> {
        let Self { model, past, .. } = self;
        let (shape, design, width) = (model.shape(), &model.parts.design, model.width());
        count_missing(frames, width)?;
        for mut batch in frames.chunks(16 * BATCH * width) {
            let first = past.len() / width;
            if design.regressors() > 0 {
                past.extend_from_slice(batch);
                batch = past;
            }
            let data = design.arrange_from(batch, first);
            Scorer::new(model, &data).score(
                0..data.frames,
                &mut self.scores,
                &mut [],
                &mut self.scratch,
            );
            past.drain(..past.len().saturating_sub(design.regression.lags.max(1) * width));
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
        self.past.clear();
        self.belief.clear();
    }

    /// Sets a sequence aside and takes up another, or a new one for `None`. This is how one filter
    /// follows many sequences whose frames take turns.
    #[cfg(feature = "files")]
    pub(crate) fn switch(&mut self, to: Option<Paused>) -> Paused {
        self.belief.clear();
        let (chain, past) = to.unwrap_or_else(|| (self.model.chain.filter(), Vec::new()));
        (std::mem::replace(&mut self.chain, chain), std::mem::replace(&mut self.past, past))
    }

    /// The distributions of the next frame, the one after it, and so on without end. Covariates stay
    /// at their last values. With lags, all but the first are estimated from 20,000 paths.
    pub fn forecast(&self) -> impl Iterator<Item = Forecast> + use<> {
        let (model, mut belief, past) =
            (self.model.clone(), self.belief.clone(), self.past.clone());
        let (mut sampler, mut paths) = (model.sampler(0), Vec::new());
        let covariates = past
            .rchunks(model.width())
            .next()
            .map(|last| last[model.shape().dimensions..].to_vec());
        let now = sampler.next_frame(&past, covariates.as_deref());
        std::iter::repeat_with(move || {
            belief = model.next_states(&belief);
            let scenarios = if paths.is_empty() {
                let count = if model.regression().lags > 0 { PATHS } else { 0 };
                let state =
                    |path: usize| pick(belief.iter().copied(), (path as f64 + 0.5) / PATHS as f64);
                paths.extend((0..count).map(|path| (state(path), now.clone())));
                each_state(&belief, &sampler.regressors(&now))
            } else {
                let step = |(state, frames): &mut (usize, Vec<f64>)| {
                    sampler.emit(*state, frames);
                    (*state, *frames) = (
                        sampler.follow(Some(*state)),
                        sampler.next_frame(frames, covariates.as_deref()),
                    );
                    Scenario {
                        probability: (PATHS as f64).recip(),
                        state: *state,
                        regressors: sampler.regressors(frames),
                    }
                };
                paths.iter_mut().map(step).collect()
            };
            Forecast::new(&model, belief.clone(), scenarios)
        })
    }
}
