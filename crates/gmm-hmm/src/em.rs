//! The settings of EM, and the course of a fit.

mod account;
mod columns;
mod expectation;
mod floor;
mod k_means;
mod maximisation;
mod report;
mod reseed;
mod run;
mod start;
mod statistics;
mod trials;

use std::ops::ControlFlow;

pub(crate) use columns::Columns;
pub use report::{Fit, Note, Report};
use run::Run;
pub use statistics::Statistics;

use crate::error::check_length;
use crate::shape::check_count;
use crate::{
    BadSetting, Covariance, Error, Hmm, MAX_MIXTURES, MAX_RESTARTS, MAX_STATES, Progress,
    Sequences, Shape,
};

/// Which transitions a model may make.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Topology {
    /// From any state to any other.
    #[default]
    Ergodic,
    /// A sequence starts in state 0, and each step stays or moves to the next state.
    LeftToRight,
}

/// A group of parameters that can be held fixed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    /// The probabilities of the first state.
    Start,
    /// The transition probabilities.
    Transitions,
    /// The weights of the components.
    Weights,
    /// The means.
    Means,
    /// The covariances.
    Covariances,
}

/// Expectation-maximisation (Baum-Welch) for an [`Hmm`].
#[derive(Clone, Debug)]
pub struct Em {
    pub(crate) states: usize,
    pub(crate) mixtures: usize,
    covariance: Covariance,
    topology: Topology,
    start: Option<Hmm>,
    fixed: [bool; 5],
    iterations: usize,
    tolerance: f64,
    restarts: usize,
    floor: f64,
    seed: u64,
}

impl Em {
    /// The default of [`Em::iterations`].
    pub const ITERATIONS: usize = 300;
    /// The default of [`Em::tolerance`].
    pub const TOLERANCE: f64 = 1e-5;
    /// The default of [`Em::restarts`].
    pub const RESTARTS: usize = 4;
    /// The default of [`Em::floor`].
    pub const FLOOR: f64 = 1e-6;

    /// An ergodic model of `states` states, each one Gaussian with a full covariance.
    pub fn new(states: usize) -> Self {
        Self {
            states,
            mixtures: 1,
            covariance: Covariance::Full,
            topology: Topology::Ergodic,
            start: None,
            fixed: [false; 5],
            iterations: Self::ITERATIONS,
            tolerance: Self::TOLERANCE,
            restarts: Self::RESTARTS,
            floor: Self::FLOOR,
            seed: 0,
        }
    }

    /// EM from a given model, with its sizes and its form of covariance. Its zeros stay zeros and
    /// its states keep their order; nothing is restarted or reseeded.
    pub fn from_start(start: Hmm) -> Self {
        let Shape { states, mixtures, covariance, .. } = start.shape();
        Self { mixtures, covariance, start: Some(start), ..Self::new(states) }
    }

    /// The number of components in each state.
    pub fn mixtures(self, mixtures: usize) -> Self {
        Self { mixtures, ..self }
    }

    /// The form of the covariances. A given start is first brought to that form.
    pub fn covariance(self, covariance: Covariance) -> Self {
        Self { covariance, ..self }
    }

    /// Which transitions are allowed. A given start says so by its zeros instead.
    pub fn topology(self, topology: Topology) -> Self {
        Self { topology, ..self }
    }

    /// Holds a group of parameters at its starting values. Call it once for each group.
    pub fn fix(mut self, group: Group) -> Self {
        self.fixed[group as usize] = true;
        self
    }

    /// The most steps to take.
    pub fn iterations(self, iterations: usize) -> Self {
        Self { iterations, ..self }
    }

    /// Stops once a step gains less log-likelihood a frame than this. 0 takes every step.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// How many starts to try. Each gets a short trial, and the best is fitted in full.
    pub fn restarts(self, restarts: usize) -> Self {
        Self { restarts, ..self }
    }

    /// The least variance in any direction, in units of each column's squared spread.
    pub fn floor(self, floor: f64) -> Self {
        Self { floor, ..self }
    }

    /// The seed of the starts.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Fits a model. Degenerate data is no error: [`Report::notes`] tells what was done about it.
    ///
    /// # Errors
    /// If a setting is out of range, or there is no observed value.
    pub fn fit(&self, data: &Sequences) -> Result<Fit, Error> {
        self.fit_with(data, |_| ControlFlow::Continue(()))
    }

    /// As [`Em::fit`], and tells `progress` the log-likelihood before each step. While starts are
    /// being tried, it hears the best one's so far, as iteration 0.
    pub fn fit_with(
        &self,
        data: &Sequences,
        mut progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Fit, Error> {
        self.fit_columns(data, &self.measure(data)?, &mut progress)
    }

    /// The M step: the next model, from the merged `statistics` of all the data under `model`. It
    /// keeps the fixed groups and the floor, which is here a share of each column's variance.
    ///
    /// # Errors
    /// If the statistics are those of a model of another shape.
    pub fn step(&self, model: &Hmm, statistics: &Statistics) -> Result<Hmm, Error> {
        self.check_settings()?;
        statistics.check(model.shape())?;
        let mut floor = floor::Floor::new(model.shape(), &statistics.columns(), self.floor);
        floor.admit(model.parameters());
        let mut parameters = model.parameters().clone();
        maximisation::maximise(self, &mut parameters, statistics, &floor);
        Hmm::new(parameters)
    }

    /// Checks the settings against the data, and measures its columns.
    pub(crate) fn measure(&self, data: &Sequences) -> Result<Columns, Error> {
        Ok(Columns::new(data, self.check(data)?.has_matrices(), self.floor))
    }

    /// Fits `data`, which may be only a part of what `columns` describes.
    pub(crate) fn fit_columns(
        &self,
        data: &Sequences,
        columns: &Columns,
        progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Fit, Error> {
        Run::new(self, self.check(data)?, data, columns)?.fit(progress)
    }

    fn updates(&self, group: Group) -> bool {
        !self.fixed[group as usize]
    }

    pub(crate) fn check_settings(&self) -> Result<(), Error> {
        check_count("states", self.states, MAX_STATES)?;
        check_count("mixture components", self.mixtures, MAX_MIXTURES)?;
        check_count("restarts", self.restarts, MAX_RESTARTS)?;
        BadSetting::unless_non_negative("tolerance", self.tolerance)?;
        let invalid = |name, value: f64, expected| Err(BadSetting { name, value, expected }.into());
        if !(floor::LOWEST..=1.0).contains(&self.floor) {
            return invalid("floor", self.floor, "a number from 1e-15 to 1");
        }
        match self.start.as_ref().map(Hmm::shape) {
            Some(start) if self.states != start.states => {
                invalid("states", self.states as f64, "as many as the start has")
            }
            Some(start) if self.mixtures != start.mixtures => {
                invalid("mixtures", self.mixtures as f64, "as many as the start has")
            }
            Some(_) if self.topology != Topology::Ergodic => Err(Error::TopologyOfStart),
            _ => Ok(()),
        }
    }

    pub(crate) fn check(&self, data: &Sequences) -> Result<Shape, Error> {
        self.check_settings()?;
        let Self { states, mixtures, covariance, .. } = *self;
        let shape = Shape { states, mixtures, dimensions: data.dimensions(), covariance };
        shape.check()?;
        shape.check_frames(data.longest())?;
        if let Some(start) = &self.start {
            check_length("a frame", shape.dimensions, start.shape().dimensions)?;
        }
        if data.missing() == data.values().len() { Err(Error::NoData) } else { Ok(shape) }
    }
}
