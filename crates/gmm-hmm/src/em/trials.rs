//! Choosing a start: a race of several, and then races of moves from the best.

use std::ops::ControlFlow;

use rayon::prelude::*;

use super::moves::Moves;
use super::start::Starts;
use super::{Em, Run, Topology};
use crate::{Error, Hmm, Progress, Sequences, Shape, Stopped};

/// The arithmetic that one trial may take, and the fewest and most steps that this may come to.
const OPERATIONS: f64 = 1e9;
const STEPS: (usize, usize) = (3, 200);
/// Trials on large data use at least about this many frames, in stretches of this length.
const EXCERPT: usize = 25_000;
const STRETCH: usize = 200;
/// The most starts in one race.
const FIELD: usize = 24;

type Callback<'a> = &'a mut dyn FnMut(Progress) -> ControlFlow<()>;

fn knob(name: &str, usual: f64) -> f64 {
    std::env::var(name).ok().and_then(|x| x.parse().ok()).unwrap_or(usual)
}

struct Trial {
    start: Hmm,
    end: Hmm,
    /// What EM raises, less what is unearned and what BIC charges for the families.
    score: f64,
    steps: usize,
    has_ended: bool,
}

impl Trial {
    fn new(start: Hmm) -> Self {
        Self { end: start.clone(), start, score: f64::NEG_INFINITY, steps: 0, has_ended: false }
    }
}

impl Run<'_> {
    /// The start that gets furthest in the trials. If `progress` breaks them off, so does this, with the best model so far.
    pub(super) fn best_start(&self, progress: Callback) -> Result<ControlFlow<Hmm, Hmm>, Error> {
        let is_settled = self.plan.candidates.iter().all(|own| own.families.len() == 1);
        if (self.em.restarts == 1 || self.shape.components() == 1) && is_settled {
            return Starts::new(self).get(0).map(ControlFlow::Continue);
        }
        Ok(match self.excerpt()? {
            Some(excerpt) => Run::new(self.em, self.shape, &excerpt, self.plan)
                .search(progress)?
                .map_continue(|best| best.end),
            None => self.search(progress)?.map_continue(|best| best.start),
        })
    }

    /// Evenly spaced stretches of the data, if it is so large that these will do for trials.
    fn excerpt(&self) -> Result<Option<Sequences<'static>>, Error> {
        let dimensions = self.data.dimensions();
        let enough = EXCERPT.max(20 * self.shape.components() * (dimensions + 1));
        let stride = self.data.frames() / enough;
        if stride < 3 || !self.data.known().is_empty() {
            return Ok(None);
        }
        // Left to right, a stretch from the middle of a sequence would start in the wrong state.
        let longest =
            if self.em.topology == Topology::Ergodic { STRETCH * dimensions } else { usize::MAX };
        let stretches =
            (0..self.data.len()).flat_map(|sequence| self.data.get(sequence).chunks(longest));
        let chosen: Vec<&[f64]> = stretches.step_by(stride).collect();
        let lengths: Vec<usize> = chosen.iter().map(|values| values.len() / dimensions).collect();
        let excerpt = Sequences::new(chosen.concat(), dimensions, &lengths)?;
        Ok(Some(excerpt).filter(|excerpt| excerpt.frames() >= enough / 2))
    }

    fn search(&self, progress: Callback) -> Result<ControlFlow<Hmm, Trial>, Error> {
        let (starts, states) = (Starts::new(self), self.shape.states);
        let restarts = if self.shape.components() == 1 { 1 } else { self.em.restarts };
        let may_move = restarts > 1
            && self.has_free_states()
            && self.shape.mixtures == 1
            && !self.em.fixed.contains(&true);
        let (heats, field) =
            (restarts.div_ceil(FIELD), (states + 2).min(knob("FIELD", 8.0) as usize));
        let (mut best, mut steps) =
            self.race(0..restarts.min(FIELD), &|number| starts.get(number), None)?;
        let (mut round, mut failures) = (1, 0);
        // Moves go on until they stop gaining, or have taken their share of the steps.
        let budget =
            (knob("BUDGET", 2.0) * (restarts * self.trial_steps().clamp(4, 30)) as f64) as usize;
        while round < heats
            || may_move
                && steps < budget
                && failures < (states / 2).min(knob("FAIL", 4.0) as usize) * heats
        {
            if progress(Progress { iteration: 0, objective: best.score }).is_break() {
                return Ok(ControlFlow::Break(best.end));
            }
            let (winner, taken) = if round < heats {
                self.race(
                    round * FIELD..restarts.min((round + 1) * FIELD),
                    &|number| starts.get(number),
                    None,
                )?
            } else {
                let moves = Moves::new(&starts, &best.end)?;
                self.race(
                    round * field..(round + 1) * field,
                    &|number| moves.get(number),
                    Some(best.score),
                )?
            };
            (round, steps, failures) =
                (round + 1, steps + taken, failures + usize::from(round >= heats));
            if winner.score > best.score + self.margin() {
                (best, failures) = (winner, 0);
            }
        }
        Ok(ControlFlow::Continue(self.with_best_families(&best.end)?.map_or(best, Trial::new)))
    }

    /// A near tie goes to the earlier start, whatever the rounding in these units.
    fn margin(&self) -> f64 {
        10.0 * Em::TOLERANCE * self.data.frames() as f64
    }

    fn trial_steps(&self) -> usize {
        let (Shape { states, dimensions, .. }, len) = (self.shape, self.shape.covariance_len());
        let components = self.shape.components();
        let per_frame = components * (len + 3 * dimensions + 60) + 4 * states * states + 200;
        let per_step = self.data.frames() as f64 * per_frame as f64
            + 20.0 * (components * len * dimensions) as f64;
        ((OPERATIONS / per_step) as usize).clamp(STEPS.0, STEPS.1)
    }

    /// Successive halving: every start takes a few steps, and the better ones ever more. Returns the winner and the
    /// steps that all took. A winner that is far behind the score to `beat` is not run to its end.
    fn race(
        &self,
        numbers: std::ops::Range<usize>,
        start: &(dyn Fn(usize) -> Result<Hmm, Error> + Sync),
        beat: Option<f64>,
    ) -> Result<(Trial, usize), Error> {
        let most = self.trial_steps();
        let mut field = numbers
            .into_par_iter()
            .map(|number| start(number).map(Trial::new))
            .collect::<Result<Vec<_>, _>>()?;
        let (mut stage, mut taken) = ((most / 8).clamp(1, knob("STAGE", 3.0) as usize), 0);
        loop {
            let is_last = field.len() == 1;
            let steps = if is_last { most.max(stage) } else { stage };
            // A large step fills the threads by itself, and trials side by side would only add memory.
            let together = if most > STEPS.0 { 1 } else { FIELD };
            field
                .par_iter_mut()
                .with_min_len(together)
                .try_for_each(|trial| self.advance(trial, steps))?;
            taken += field.iter_mut().map(|trial| std::mem::take(&mut trial.steps)).sum::<usize>();
            let top = field.iter().map(|trial| trial.score).fold(f64::NEG_INFINITY, f64::max);
            field.sort_by_key(|trial| ((top - trial.score) / self.margin()) as u64);
            field.truncate(field.len().div_ceil(knob("CUT", 3.0) as usize));
            let is_hopeless = field.len() == 1
                && beat.is_some_and(|beat| {
                    beat - top > knob("HOPE", 0.01) * self.data.frames() as f64
                });
            if is_last || is_hopeless {
                return field.pop().map(|winner| (winner, taken)).ok_or(Error::NoData);
            }
            stage *= 2;
        }
    }

    fn advance(&self, trial: &mut Trial, steps: usize) -> Result<(), Error> {
        if !trial.has_ended {
            let fit =
                self.iterate(&trial.end, steps, knob("TOL", 5.0) * Em::TOLERANCE, &mut |_| {
                    ControlFlow::Continue(())
                })?;
            trial.score = fit.report.penalised[fit.report.iterations]
                - fit.report.unearned
                - self.charge(fit.model.terms());
            (trial.end, trial.steps, trial.has_ended) = (
                fit.model,
                fit.report.iterations + 1,
                fit.report.stopped != Stopped::IterationLimit,
            );
        }
        Ok(())
    }
}
