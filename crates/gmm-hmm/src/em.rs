//! The settings of EM, and the course of a fit.

mod account;
mod chain;
mod columns;
mod conjugate;
mod expectation;
mod families;
mod floor;
mod k_means;
mod maximisation;
mod merging;
mod plan;
mod recording;
mod report;
mod reseed;
mod run;
mod shard;
mod sharded;
mod start;
mod statistics;
mod trials;

use std::ops::ControlFlow;

use std::sync::Arc;

pub use chain::{FirstState, stationary};
use columns::Columns;
pub use conjugate::{GaussianPrior, dirichlet_mode};
pub use plan::Kind;
use plan::{Asked, Plan};
pub use report::{Fit, Note, Report};
use run::Run;
pub use shard::Shard;
pub use sharded::{Expect, Sample};
pub use statistics::Statistics;
use trellium_emissions::Family;

use crate::error::check_length;
use crate::shape::check_count;
use crate::{
    BadSetting, Covariance, Error, Hmm, MAX_MATRIX_DIMENSIONS, MAX_MIXTURES, MAX_RESTARTS,
    MAX_STATES, Progress, Sequences, Shape,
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
#[cfg_attr(feature = "files", derive(serde::Serialize, serde::Deserialize))]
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
    floor: Option<f64>,
    prior: Option<f64>,
    first_state: FirstState,
    /// The family of every column, and then of single ones.
    family: Option<Kind>,
    families: Vec<(usize, Asked)>,
    /// Whether a fit that this one is compared with has several components a state.
    pub(crate) has_mixtures: bool,
    lags: usize,
    covariates: usize,
    pub(crate) seed: u64,
}

impl Em {
    /// The default of [`Em::iterations`].
    pub const ITERATIONS: usize = 300;
    /// The default of [`Em::tolerance`].
    pub const TOLERANCE: f64 = 1e-5;
    /// The default of [`Em::restarts`].
    pub const RESTARTS: usize = 5;
    /// The default of [`Em::prior`], without a given start.
    pub const PRIOR: f64 = 1.0;
    /// The floor of [`Em::textbook`], and of data that shows no finer resolution.
    pub const FLOOR: f64 = 1e-6;

    /// An ergodic model of `states` states. Its continuous columns are one Gaussian with a full
    /// covariance, and the others get a family that suits how they were recorded.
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
            floor: None,
            prior: None,
            first_state: FirstState::Learnt,
            family: None,
            families: Vec::new(),
            has_mixtures: false,
            lags: 0,
            covariates: 0,
            seed: 0,
        }
    }

    /// EM from a given model, with its sizes and its form of covariance. Its zeros stay zeros and
    /// its states keep their order; nothing is restarted or reseeded, and there is no prior.
    pub fn from_start(start: Hmm) -> Self {
        let Shape { states, mixtures, covariance, .. } = start.shape();
        Self { mixtures, covariance, start: Some(start), ..Self::new(states) }
    }

    /// These settings, going on from `model` with the prior that they have now.
    pub(crate) fn continuing(&self, model: Hmm) -> Self {
        let Self { fixed, iterations, tolerance, floor, first_state, seed, .. } = *self;
        Self {
            fixed,
            iterations,
            tolerance,
            floor,
            first_state,
            seed,
            prior: Some(self.prior_weight()),
            ..Self::from_start(model)
        }
    }

    /// Plain maximum likelihood: every column Gaussian, no prior, and a floor of [`Em::FLOOR`].
    pub fn textbook(self) -> Self {
        self.family(Kind::Gaussian).prior(0.0).floor(Self::FLOOR)
    }

    /// The family of every column that is not given its own.
    pub fn family(self, kind: Kind) -> Self {
        Self { family: Some(kind), ..self }
    }

    /// The family of one column, from 0.
    pub fn column_family(mut self, column: usize, kind: Kind) -> Self {
        self.families.push((column, Asked::Kind(kind)));
        self
    }

    /// A family of your own for one column. Such a model cannot be loaded from a file.
    pub fn custom_family(mut self, column: usize, family: Arc<dyn Family>) -> Self {
        self.families.push((column, Asked::Custom(family)));
        self
    }

    /// Makes each state's mean or log rate linear in so many earlier frames. The likelihood is given the first ones.
    pub fn lags(self, lags: usize) -> Self {
        Self { lags, ..self }
    }

    /// Makes each state's mean or log rate linear in the last `count` columns, which are not modelled.
    pub fn covariates(self, count: usize) -> Self {
        Self { covariates: count, ..self }
    }

    /// Where the probabilities of the first state come from.
    pub fn first_state(self, first_state: FirstState) -> Self {
        Self { first_state, ..self }
    }

    /// How many imagined frames are spread evenly over each row of probabilities: first states, transitions,
    /// categories and masses. Nothing is then impossible for not having been seen. 0 is maximum likelihood.
    pub fn prior(self, frames: f64) -> Self {
        Self { prior: Some(frames), ..self }
    }

    /// The [`prior`](Self::prior) that applies.
    pub fn prior_weight(&self) -> f64 {
        self.prior.unwrap_or(if self.start.is_some() { 0.0 } else { Self::PRIOR })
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

    /// How many starts to try. They are raced, the winner is improved by merging and splitting its
    /// states, and the best is fitted in full. 1 takes the first start as it is.
    pub fn restarts(self, restarts: usize) -> Self {
        Self { restarts, ..self }
    }

    /// The least variance in any direction, in units of each column's squared spread. By default it
    /// follows from each column's resolution.
    pub fn floor(self, floor: f64) -> Self {
        Self { floor: Some(floor), ..self }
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
        self.fit_planned(data, &self.plan(data)?, &mut progress)
    }

    /// The M step: the next model, from the merged `statistics` of all the data under `model`. It
    /// keeps the fixed groups and the floor, which is here a share of each column's variance.
    ///
    /// # Errors
    /// If the statistics are those of a model of another shape.
    pub fn step(&self, model: &Hmm, statistics: &Statistics) -> Result<Hmm, Error> {
        self.check_settings()?;
        statistics.check_model(model)?;
        let mut parts = (*model.parts).clone();
        let columns =
            statistics.columns(parts.design.regressors(), self.floor.unwrap_or(columns::LOWEST));
        let mut floor = floor::Floor::new(parts.gaussians.shape, &columns);
        floor.admit(&parts.gaussians);
        maximisation::maximise(self, &mut parts, statistics, &floor);
        Hmm::from_parts(parts)
    }

    /// Checks the settings against the data, and settles how its columns are modelled.
    pub(crate) fn plan(&self, data: &Sequences) -> Result<Plan, Error> {
        Plan::new(self, self.check(data)?, data)
    }

    /// Fits `data`, which may be only a part of what `plan` was made for.
    pub(crate) fn fit_planned(
        &self,
        data: &Sequences,
        plan: &Plan,
        progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Fit, Error> {
        Run::new(self, self.check(data)?, data, plan).fit(progress)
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
        BadSetting::unless_non_negative("prior", self.prior_weight())?;
        if let Some(floor) = self.floor.filter(|floor| !(columns::LOWEST..=1.0).contains(floor)) {
            return invalid("floor", floor, "a number from 1e-15 to 1");
        }
        if self.topology == Topology::LeftToRight && self.first_state != FirstState::Learnt {
            return Err(Error::Conflict("a left-to-right model always starts in state 0".into()));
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
        let given =
            self.start.as_ref().map(Hmm::regression).filter(|given| !given.centres.is_empty());
        let (lags, covariates) =
            given.map_or((self.lags, self.covariates), |given| (given.lags, given.covariates));
        let shape = Shape {
            states,
            mixtures,
            dimensions: data.dimensions().saturating_sub(covariates),
            covariance,
        };
        shape.check()?;
        shape.check_frames(data.longest())?;
        if let Some(start) = &self.start {
            check_length("a frame", shape.dimensions, start.shape().dimensions)?;
        }
        if lags > 0 || covariates > 0 {
            let joint =
                lags.saturating_add(1).saturating_mul(shape.dimensions).saturating_add(covariates);
            check_count("columns and regressors", joint, MAX_MATRIX_DIMENSIONS)?;
        }
        if lags > 0 && data.longest() <= lags {
            return Err(Error::Conflict(format!(
                "no sequence has a frame after the first {lags}, which are given"
            )));
        }
        if let Some(known) = data.known().iter().flatten().find(|&&known| known as usize >= states)
        {
            return Err(Error::Conflict(format!(
                "a frame is known to be in state {known}, but the states are 0 to {}",
                states - 1
            )));
        }
        if data.missing() == data.values().len() { Err(Error::NoData) } else { Ok(shape) }
    }
}
