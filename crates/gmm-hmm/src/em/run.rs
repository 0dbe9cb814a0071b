//! EM on one data set.

use std::ops::ControlFlow;

use super::expectation::Expectation;
use super::floor::{Clipped, Floor};
use super::maximisation::maximise;
use super::reseed::Reseeder;
use super::{Columns, Em, Fit, Note, Report, Statistics};
use crate::kernel::Accumulator;
use crate::{Error, Hmm, Progress, Sequences, Shape, Stopped};

/// A fall in log-likelihood below this much a value is rounding.
const ROUNDING: f64 = 1e-9;

/// A model on EM's path.
struct Point {
    model: Hmm,
    log_likelihood: f64,
    /// The expected frames of each component.
    counts: Vec<f64>,
    /// What the floor did to each component in the step that led here.
    clipped: Vec<Clipped>,
}

pub(super) struct Run<'a> {
    pub(super) em: &'a Em,
    pub(super) shape: Shape,
    pub(super) data: &'a Sequences<'a>,
    pub(super) columns: &'a Columns,
    given: Option<Hmm>,
    pub(super) floor: Floor,
    expectation: Expectation<'a>,
}

impl<'a> Run<'a> {
    pub(super) fn new(
        em: &'a Em,
        shape: Shape,
        data: &'a Sequences,
        columns: &'a Columns,
    ) -> Result<Self, Error> {
        let given =
            em.start.as_ref().map(|start| start.with_covariance(shape.covariance)).transpose()?;
        let mut floor = Floor::new(shape, columns, em.floor);
        if let Some(given) = &given {
            floor.admit(given.parameters());
        }
        Ok(Self { em, shape, data, columns, given, floor, expectation: Expectation::new(data) })
    }

    pub(super) fn fit(
        &self,
        progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Fit, Error> {
        let start = match &self.given {
            Some(given) => ControlFlow::Continue(given.clone()),
            None => self.best_start(progress)?,
        };
        let (ControlFlow::Continue(model) | ControlFlow::Break(model)) = &start;
        let progress =
            &mut |now| if start.is_break() { ControlFlow::Break(()) } else { progress(now) };
        let mut fit = self.iterate(model, self.em.iterations, self.em.tolerance, progress)?;
        if self.given.is_none() {
            self.sort(&mut fit)?;
        }
        let lone_frames =
            (self.data.longest() < 2 && self.shape.states > 1).then_some(Note::NoTransitions);
        fit.report.notes.splice(..0, self.columns.notes.iter().cloned().chain(lone_frames));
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
        let (mut model, mut accumulator) = (start.clone(), self.columns.accumulator(self.shape));
        let mut reseeder = Reseeder { em: self.em, columns: self.columns, notes: Vec::new() };
        let (mut history, mut clipped, mut previous) = (Vec::new(), Vec::new(), None::<Point>);
        let (point, stopped) = loop {
            let statistics = self.expect(&model, &mut accumulator)?;
            let (log_likelihood, iteration) = (statistics.log_likelihood, history.len() + 1);
            let point = Point { model, log_likelihood, counts: statistics.counts.clone(), clipped };
            if let Some(previous) = previous
                && tolerance > 0.0
            {
                let gain = log_likelihood - previous.log_likelihood;
                if gain < -ROUNDING * self.data.values().len() as f64 {
                    history.pop();
                    break (previous, Stopped::Stalled);
                } else if gain < tolerance * self.data.frames() as f64 {
                    break (point, Stopped::Converged);
                }
            }
            if iteration > limit {
                break (point, Stopped::IterationLimit);
            } else if progress(Progress { iteration, objective: log_likelihood }).is_break() {
                break (point, Stopped::Interrupted);
            }
            history.push(log_likelihood);

            let mut parameters = point.model.parameters().clone();
            clipped = maximise(self.em, &mut parameters, &statistics, &self.floor);
            let reseeded = iteration < limit
                && reseeder.reseed(&mut parameters, &statistics.counts, iteration);
            previous = (!reseeded).then_some(point);
            model = Hmm::new(parameters)?;
        };
        let (Point { model, log_likelihood, counts, clipped }, mut notes) = (point, reseeder.notes);
        let unearned = self.examine(&counts, &clipped, &mut notes);
        let (iterations, parameters) = (history.len(), self.free_parameters(start.parameters()));
        let report =
            Report { iterations, stopped, history, log_likelihood, unearned, parameters, notes };
        Ok(Fit { model, report })
    }

    pub(super) fn expect(
        &self,
        model: &Hmm,
        accumulator: &mut Accumulator,
    ) -> Result<Statistics, Error> {
        Statistics::expect(&self.expectation, model, accumulator, &self.floor)
    }
}
