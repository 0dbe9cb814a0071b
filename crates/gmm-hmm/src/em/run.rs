//! EM on one data set: choosing a start, and iterating.

use std::ops::ControlFlow;

use rayon::prelude::*;

use super::expectation::{Expectation, Expectations};
use super::floor::Floor;
use super::maximisation::{Estimates, maximise};
use super::reseed::Reseeder;
use super::start::Starts;
use super::{Columns, Em, Fit, Note, Report};
use crate::kernel::{Accumulator, Centres};
use crate::{Error, Hmm, Progress, Sequences, Shape, Stopped};

/// The arithmetic that one start's trial may take, and the steps that this may come to.
const TRIAL_OPERATIONS: f64 = 1e9;
const TRIAL_STEPS: (usize, usize) = (3, 200);
/// A fall in log-likelihood below this much a value is rounding.
const ROUNDING: f64 = 1e-9;

pub(super) struct Run<'a> {
    pub(super) em: &'a Em,
    pub(super) shape: Shape,
    data: &'a Sequences<'a>,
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
        let start = self.given.clone().map_or_else(|| self.best_start(), Ok)?;
        let parameters = self.free_parameters(start.parameters());
        let mut fit = self.iterate(start, self.em.iterations, self.em.tolerance, progress)?;
        fit.report.parameters = parameters;
        if self.given.is_none() {
            self.sort(&mut fit)?;
        }
        let has_transitions =
            (0..self.data.len()).any(|sequence| self.data.span(sequence).len() > 1);
        let lone_frames =
            (!has_transitions && self.shape.states > 1).then_some(Note::NoTransitions);
        fit.report.notes.splice(..0, self.columns.notes.iter().cloned().chain(lone_frames));
        Ok(fit)
    }

    /// The start that gets furthest in a trial. Small problems can afford to converge there.
    fn best_start(&self) -> Result<Hmm, Error> {
        let starts = Starts::new(self.em, self.shape, self.data, self.columns, &self.floor);
        if self.em.restarts == 1 || self.shape.components() == 1 {
            return starts.get(0);
        }
        let (Shape { states, dimensions, .. }, len) = (self.shape, self.shape.covariance_len());
        let per_frame =
            self.shape.components() * (len + 3 * dimensions + 60) + 4 * states * states + 200;
        let per_step = self.data.frames() as f64 * per_frame as f64
            + 20.0 * (self.shape.components() * len * dimensions) as f64;
        let steps = ((TRIAL_OPERATIONS / per_step) as usize).clamp(TRIAL_STEPS.0, TRIAL_STEPS.1);
        let trial = |number| {
            let start = starts.get(number)?;
            let quietly = &mut |_| ControlFlow::Continue(());
            let report = self.iterate(start.clone(), steps, Em::TOLERANCE, quietly)?.report;
            Ok::<_, Error>((report.log_likelihood - report.unearned, start))
        };
        // A large step fills the threads by itself, and trials side by side would only add memory.
        let together = if steps > TRIAL_STEPS.0 { 8 } else { 1 };
        let mut best: Option<(f64, Hmm)> = None;
        for first in (0..self.em.restarts).step_by(together) {
            let numbers = first..self.em.restarts.min(first + together);
            for (score, start) in
                numbers.into_par_iter().map(trial).collect::<Result<Vec<_>, _>>()?
            {
                // A near tie goes to the earlier start, whatever the rounding in these units.
                let margin = Em::TOLERANCE * self.data.frames() as f64;
                if best.as_ref().is_none_or(|(best, _)| score > best + margin) {
                    best = Some((score, start));
                }
            }
        }
        best.map(|(_, start)| start).ok_or(Error::NoData)
    }

    /// Alternates E and M steps.
    fn iterate(
        &self,
        mut model: Hmm,
        limit: usize,
        tolerance: f64,
        progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Fit, Error> {
        let mut accumulator =
            Accumulator::new(self.shape, Centres::Shared(self.columns.centres.clone()));
        let mut reseeder = Reseeder { em: self.em, columns: self.columns, notes: Vec::new() };
        let (mut history, mut clipped, mut previous) = (Vec::new(), Vec::new(), f64::NEG_INFINITY);
        loop {
            let (expected, estimates) = self.expect(&model, &mut accumulator)?;
            let (log_likelihood, iteration) = (expected.log_likelihood, history.len() + 1);
            let gain = log_likelihood - previous;
            let stopped = if tolerance > 0.0 && gain < -ROUNDING * self.data.values().len() as f64 {
                Some(Stopped::Stalled)
            } else if tolerance > 0.0 && gain < tolerance * self.data.frames() as f64 {
                Some(Stopped::Converged)
            } else if iteration > limit {
                Some(Stopped::IterationLimit)
            } else {
                let flow = progress(Progress { iteration, objective: log_likelihood });
                flow.is_break().then_some(Stopped::Interrupted)
            };
            if let Some(stopped) = stopped {
                let (iterations, notes) = (history.len(), reseeder.notes);
                let mut report = Report {
                    iterations,
                    stopped,
                    history,
                    log_likelihood,
                    unearned: 0.0,
                    parameters: 0,
                    notes,
                };
                self.examine(&estimates.counts, &clipped, &mut report);
                return Ok(Fit { model, report });
            }
            history.push(log_likelihood);

            let mut parameters = model.parameters().clone();
            let chain_counts = (&expected.start[..], &expected.transitions[..]);
            clipped = maximise(self.em, &mut parameters, chain_counts, &estimates, &self.floor);
            let reseeded =
                iteration < limit && reseeder.reseed(&mut parameters, &estimates.counts, iteration);
            previous = if reseeded { f64::NEG_INFINITY } else { log_likelihood };
            model = Hmm::new(parameters)?;
        }
    }

    /// The E step, taken again around each component's own mean if it lost precision.
    fn expect(
        &self,
        model: &Hmm,
        accumulator: &mut Accumulator,
    ) -> Result<(Expectations, Estimates), Error> {
        let step = |accumulator: &Accumulator| {
            let expected = self.expectation.step(model, accumulator)?;
            let estimates =
                Estimates::new(accumulator, &expected.moments, model.parameters(), &self.floor);
            Ok((expected, estimates))
        };
        match step(accumulator) {
            Ok((_, estimates)) if estimates.is_imprecise => {
                *accumulator = Accumulator::new(self.shape, Centres::Own(estimates.means));
                step(accumulator)
            }
            outcome => outcome,
        }
    }
}
