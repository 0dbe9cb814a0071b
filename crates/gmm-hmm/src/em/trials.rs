//! Choosing a start: a race of several, and then moves that split and merge states.

use std::ops::{ControlFlow, Range, RangeInclusive};

use rayon::prelude::*;

use super::start::Starts;
use super::{Em, Run, Topology};
use crate::{Error, Hmm, Progress, Sequences, Shape, Stopped};

/// The arithmetic that one trial may take, and the fewest and most steps that this may come to.
const OPERATIONS: f64 = 1e9;
const STEPS: (usize, usize) = (3, 200);
/// Trials on large data use at least about this many frames, in stretches of this length.
const EXCERPT: usize = 25_000;
const STRETCH: usize = 200;
/// With more states than this, weighing all mergers would take longer than EM.
const MOST_MOVED: usize = 100;
/// Moves may take this many times the steps of a trial for each start, within these bounds on a trial.
const BUDGET: (usize, RangeInclusive<usize>) = (4, 12..=40);
/// The steps between one look at a trial and the next.
const STAGE: usize = 3;
/// Moves go on from a model that is at most this much log-likelihood a frame behind the best.
const SLACK: f64 = 0.03;
/// A family this much log-likelihood behind another may yet overtake it.
const CLOSE: f64 = 10.0;
/// The most starts in one race.
const FIELD: usize = 24;

type Callback<'a> = &'a mut dyn FnMut(Progress) -> ControlFlow<()>;

#[derive(Clone)]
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
            && states <= MOST_MOVED
            && self.has_free_states()
            && self.shape.mixtures == 1
            && !self.em.fixed.contains(&true);
        let budget =
            BUDGET.0 * restarts * self.trial_steps().clamp(*BUDGET.1.start(), *BUDGET.1.end());
        let (heats, mut steps) = (restarts.div_ceil(FIELD), 0);
        let heat = |round: usize| round * FIELD..restarts.min((round + 1) * FIELD);
        let mut best = self.race(&starts, heat(0), &mut steps)?;
        let (mut current, mut round, mut failures) = (best.clone(), 1, 0);
        // Moves go on until they stop gaining, or have taken their share of the steps.
        while round < heats || may_move && steps < budget && failures < (2 * states - 3) * heats {
            if progress(Progress { iteration: 0, objective: best.score }).is_break() {
                return Ok(ControlFlow::Break(best.end));
            }
            let winner = if round < heats {
                self.race(&starts, heat(round), &mut steps)?
            } else {
                let (one, other) = rayon::join(
                    || self.moved(&starts, &current, 2 * round),
                    || self.moved(&starts, &current, 2 * round + 1),
                );
                let (one, other) = (one?, other?);
                (steps, failures) = (steps + one.steps + other.steps, failures + 1);
                if other.score > one.score + self.margin() { other } else { one }
            };
            if winner.score > best.score + self.margin() {
                (best, failures) = (winner.clone(), 0);
            }
            if winner.score > best.score - SLACK * self.data.frames() as f64 {
                current = winner;
            }
            round += 1;
        }
        self.settle_families(best).map(ControlFlow::Continue)
    }

    /// The posteriors favour the families that they came from, so a close rival gets EM steps of its own.
    fn settle_families(&self, best: Trial) -> Result<Trial, Error> {
        let mut best = self.with_best_families(&best.end, 0.0)?.map_or(best, Trial::new);
        let Some(mut rival) = self.with_best_families(&best.end, CLOSE)?.map(Trial::new) else {
            return Ok(best);
        };
        self.advance(&mut best, self.trial_steps())?;
        self.advance(&mut rival, self.trial_steps())?;
        Ok(if rival.score > best.score { rival } else { best })
    }

    /// A trial that moves on `from` another. The commonest bad maximum has two states on one cluster and one state on two, and
    /// no small step mends that. So most states are split, EM lets the halves settle, and the most alike are merged in two stages.
    fn moved(&self, starts: &Starts, from: &Trial, number: usize) -> Result<Trial, Error> {
        let states = self.shape.states;
        let extra = states - number * 7 % states.div_ceil(2);
        let mut trial = Trial::new(starts.regrouped(&from.end, states + extra, Some(number))?);
        self.advance(&mut trial, 2 * STAGE - 1)?;
        for count in [states + extra / 3, states].into_iter().skip(usize::from(extra < 3)) {
            // Regrouping costs about two steps.
            trial = Trial {
                steps: trial.steps + 2,
                ..Trial::new(starts.regrouped(&trial.end, count, None)?)
            };
            self.advance(&mut trial, STAGE - 1)?;
        }
        // It goes on for as long as its pace could take it past the other.
        let mut gain = f64::INFINITY;
        while !trial.has_ended
            && trial.steps < STEPS.1
            && 1.5 * gain > (from.score - trial.score).max(10.0 * self.margin())
        {
            let before = trial.score;
            self.advance(&mut trial, STAGE)?;
            gain = trial.score - before;
        }
        Ok(trial)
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

    /// Successive halving among the starts with these `numbers`: each takes a few steps, and the better ones ever more.
    /// `taken` counts the steps.
    fn race(
        &self,
        starts: &Starts,
        numbers: Range<usize>,
        taken: &mut usize,
    ) -> Result<Trial, Error> {
        let most = self.trial_steps();
        let mut field = numbers
            .into_par_iter()
            .map(|number| starts.get(number).map(Trial::new))
            .collect::<Result<Vec<_>, _>>()?;
        let mut stage = (most / 8).clamp(1, STAGE);
        loop {
            let is_last = field.len() == 1;
            let steps = if is_last { most.max(stage) } else { stage };
            // A large step fills the threads by itself, and trials side by side would only add memory.
            let together = if most > STEPS.0 { 1 } else { FIELD };
            field
                .par_iter_mut()
                .with_min_len(together)
                .try_for_each(|trial| self.advance(trial, steps))?;
            *taken += field.iter_mut().map(|trial| std::mem::take(&mut trial.steps)).sum::<usize>();
            let top = field.iter().map(|trial| trial.score).fold(f64::NEG_INFINITY, f64::max);
            field.sort_by_key(|trial| ((top - trial.score) / self.margin()) as u64);
            field.truncate(field.len().div_ceil(3));
            if is_last {
                return field.pop().ok_or(Error::NoData);
            }
            stage *= 2;
        }
    }

    fn advance(&self, trial: &mut Trial, steps: usize) -> Result<(), Error> {
        if !trial.has_ended {
            let fit = self.iterate(&trial.end, steps, 10.0 * Em::TOLERANCE, &mut |_| {
                ControlFlow::Continue(())
            })?;
            trial.score = fit.report.penalised[fit.report.iterations]
                - fit.report.unearned
                - self.charge(fit.model.terms());
            (trial.end, trial.steps, trial.has_ended) = (
                fit.model,
                trial.steps + fit.report.iterations + 1,
                fit.report.stopped != Stopped::IterationLimit,
            );
        }
        Ok(())
    }
}
