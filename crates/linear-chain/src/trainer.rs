//! What the three trainers have in common.

use std::ops::ControlFlow;

use crate::{Error, Examples, Model, Progress, Report};

/// The outcome of training.
#[derive(Clone, Debug)]
pub struct Fit {
    /// The model.
    pub model: Model,
    /// The objective by iteration, and why training stopped.
    pub report: Report,
    /// The number of weights that were trained.
    pub parameters: usize,
    /// For the structured SVM: the most by which the objective can exceed its minimum.
    pub duality_gap: Option<f64>,
    /// The algorithm and the settings that it ran with, as names and values, for the record.
    pub settings: Vec<(&'static str, String)>,
}

/// Makes the model that training would return if it stopped now.
pub type Snapshot<'a> = &'a dyn Fn() -> Result<Model, Error>;

/// Called after each iteration. It can stop the training.
pub type Watch<'a> = &'a mut dyn FnMut(Progress, Snapshot<'_>) -> ControlFlow<()>;

/// Settings that can train a [`Model`].
pub trait Trainer {
    /// Trains, from `start` if there is one, and lets `watch` see the model after each iteration: for
    /// held-out scores, say.
    fn fit_watching(
        &self,
        examples: &Examples,
        start: Option<&Model>,
        watch: Watch<'_>,
    ) -> Result<Fit, Error>;

    /// Trains from a model with the same numbers for its labels and features. What is minimised stays
    /// the same. Features that the examples lack keep their weights.
    fn fit_from(&self, examples: &Examples, start: &Model) -> Result<Fit, Error> {
        self.fit_watching(examples, Some(start), &mut |_, _| ControlFlow::Continue(()))
    }

    /// Trains.
    fn fit(&self, examples: &Examples) -> Result<Fit, Error> {
        self.fit_watching(examples, None, &mut |_, _| ControlFlow::Continue(()))
    }

    /// Trains, and tells `progress` of each iteration.
    fn fit_with(
        &self,
        examples: &Examples,
        mut progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Fit, Error>
    where
        Self: Sized,
    {
        self.fit_watching(examples, None, &mut |now, _| progress(now))
    }
}
