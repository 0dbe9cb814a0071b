//! EM on one data set.

use std::ops::ControlFlow;

use super::expectation::Expectation;
use super::floor::{Clipped, Floor};
use super::maximisation::{maximise, penalty, set_first_state};
use super::reseed::Reseeder;
use super::{Em, Expect, FirstState, Fit, Note, Plan, Report, Statistics, Topology};
use crate::{Error, Hmm, Progress, Sequences, Shape, Stopped};

/// A fall in log-likelihood below this much a value is rounding.
const ROUNDING: f64 = 1e-9;

/// A model on EM's path.
struct Point {
    model: Hmm,
    log_likelihood: f64,
    penalised: f64,
    /// The expected frames of each component.
    counts: Vec<f64>,
    /// What the floor did to each component in the step that led here.
    clipped: Vec<Clipped>,
}

pub(super) struct Run<'a> {
    pub(super) em: &'a Em,
    pub(super) shape: Shape,
    pub(super) data: &'a Sequences<'a>,
    pub(super) plan: &'a Plan,
    pub(super) floor: Floor,
    pub(super) expectation: Expectation<'a>,
    /// The E step, if `data` is only a sample; and the frames in all.
    pub(super) remote: Option<Expect<'a>>,
    pub(super) frames: usize,
}

impl<'a> Run<'a> {
    pub(super) fn new(em: &'a Em, shape: Shape, data: &'a Sequences, plan: &'a Plan) -> Self {
        let mut floor = Floor::new(plan.design.gaussian_shape(shape), &plan.gaussians);
        if let Some(given) = &plan.given {
            floor.admit(&given.parts.gaussians);
        }
        Self {
            em,
            shape,
            data,
            plan,
            floor,
            expectation: Expectation::new(data, &plan.design),
            remote: None,
            frames: data.frames(),
        }
    }

    /// Whether the states can be numbered, merged and split at will.
    pub(super) fn has_free_states(&self) -> bool {
        self.plan.given.is_none()
            && self.em.topology == Topology::Ergodic
            && self.data.known().is_empty()
    }

    pub(super) fn fit(
        &self,
        progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Fit, Error> {
        self.finish(&self.start(progress)?, progress)
    }

    /// The model to begin with. It is the best so far if `progress` broke the search off.
    pub(super) fn start(
        &self,
        progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<ControlFlow<Hmm, Hmm>, Error> {
        match &self.plan.given {
            Some(given) => Ok(ControlFlow::Continue(given.clone())),
            None => self.best_start(progress),
        }
    }

    pub(super) fn finish(
        &self,
        start: &ControlFlow<Hmm, Hmm>,
        progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Fit, Error> {
        let (ControlFlow::Continue(model) | ControlFlow::Break(model)) = start;
        let progress =
            &mut |now| if start.is_break() { ControlFlow::Break(()) } else { progress(now) };
        let mut fit = self.iterate(model, self.em.iterations, self.em.tolerance, progress)?;
        if self.plan.given.is_none() {
            self.sort(&mut fit)?;
        }
        let lone_frames =
            (self.data.longest() < 2 && self.shape.states > 1).then_some(Note::NoTransitions);
        fit.report.notes.splice(..0, self.plan.gaussians.notes.iter().cloned().chain(lone_frames));
        Ok(fit)
    }

    /// Alternates E and M steps.
    pub(super) fn iterate(
        &self,
        start: &Hmm,
        limit: usize,
        tolerance: f64,
        progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Fit, Error> {
        let (mut model, mut accumulator) =
            (start.clone(), self.plan.gaussians.accumulator(start.joint().shape));
        if self.em.first_state != FirstState::Learnt {
            let mut parts = (*start.parts).clone();
            set_first_state(self.em, &mut parts.gaussians);
            model = Hmm::from_parts(parts)?;
        }
        let mut reseeder =
            Reseeder { em: self.em, columns: &self.plan.gaussians, notes: Vec::new() };
        let may_reseed = start.shape() == self.shape
            && self.plan.design.is_plain()
            && self.data.known().is_empty();
        let (mut history, mut clipped, mut previous) = (Vec::new(), Vec::new(), None::<Point>);
        let (point, stopped) = loop {
            let statistics = match self.remote {
                Some(expect) => {
                    expect(&model).and_then(|found| found.check_model(&model).map(|()| found))?
                }
                None => {
                    Statistics::expect(&self.expectation, &model, &mut accumulator, &self.floor)?
                }
            };
            let (log_likelihood, iteration) = (statistics.log_likelihood, history.len() + 1);
            let penalised = log_likelihood + penalty(self.em, &model.parts);
            let point = Point {
                model,
                log_likelihood,
                penalised,
                counts: statistics.counts.clone(),
                clipped,
            };
            if let Some(previous) = previous
                && tolerance > 0.0
            {
                let gain = penalised - previous.penalised;
                if gain < -ROUNDING * (self.frames * self.data.dimensions()) as f64 {
                    history.pop();
                    break (previous, Stopped::Stalled);
                } else if gain < tolerance * self.frames as f64 {
                    break (point, Stopped::Converged);
                }
            }
            if iteration > limit {
                break (point, Stopped::IterationLimit);
            } else if progress(Progress { iteration, objective: log_likelihood }).is_break() {
                break (point, Stopped::Interrupted);
            }
            history.push((log_likelihood, penalised));

            let mut parts = (*point.model.parts).clone();
            clipped = maximise(self.em, &mut parts, &statistics, &self.floor);
            let reseeded = may_reseed
                && iteration < limit
                && reseeder.reseed(&mut parts.gaussians, &statistics.counts, iteration);
            previous = (!reseeded).then_some(point);
            model = Hmm::from_parts(parts)?;
        };
        let (Point { model, log_likelihood, penalised: last, counts, clipped }, mut notes) =
            (point, reseeder.notes);
        let unearned = self.examine(&counts, &clipped, &mut notes);
        let (iterations, parameters) = (history.len(), self.free_parameters(&start.parts));
        let (history, mut penalised): (Vec<_>, Vec<_>) = history.into_iter().unzip();
        penalised.push(last);
        let report = Report {
            iterations,
            stopped,
            history,
            penalised,
            log_likelihood,
            unearned,
            parameters,
            notes,
        };
        Ok(Fit { model, report })
    }
}
