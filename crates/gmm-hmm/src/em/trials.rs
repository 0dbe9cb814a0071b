//! Choosing a start: short trials of several, and then of repairs to the best.
//!
//! The commonest bad maximum has two states on one cluster and one state on two. No small step
//! mends that, but merging the first two and splitting the third does.

use std::ops::ControlFlow;

use rayon::prelude::*;

use super::reseed::Reseeder;
use super::start::Starts;
use super::{Em, Run, Topology};
use crate::{Error, Hmm, Parameters, Progress, Sequences, Shape};

/// The arithmetic that one trial may take, and the fewest and most steps that this may come to.
const OPERATIONS: f64 = 1e9;
const STEPS: (usize, usize) = (3, 200);
/// Trials on large data use at least about this many frames, in stretches of this length.
const EXCERPT: usize = 25_000;
const STRETCH: usize = 200;
/// A round of repairs tries to split this many of the widest states.
const SPLITS: usize = 3;
const ROUNDS: usize = 3;
/// A repaired chain gets this much of the uniform one, so that its new states can be reached.
const SMOOTHING: f64 = 0.02;

type Callback<'a> = &'a mut dyn FnMut(Progress) -> ControlFlow<()>;

struct Trial {
    start: Hmm,
    end: Hmm,
    score: f64,
}

impl Run<'_> {
    /// The start that gets furthest in a trial. Small problems can afford to converge there.
    /// If `progress` breaks off the trials, so does this, with the best model so far.
    pub(super) fn best_start(&self, progress: Callback) -> Result<ControlFlow<Hmm, Hmm>, Error> {
        let (em, shape) = (self.em, self.shape);
        let starts = Starts::new(em, shape, self.data, self.columns, &self.floor);
        if em.restarts == 1 || shape.components() == 1 {
            return starts.get(0).map(ControlFlow::Continue);
        }
        match self.excerpt()? {
            Some(excerpt) => {
                Run::new(em, shape, &excerpt, self.columns)?.best_of(&starts, progress)
            }
            None => self.best_of(&starts, progress),
        }
    }

    /// Evenly spaced stretches of the data, if it is so large that these will do for trials.
    fn excerpt(&self) -> Result<Option<Sequences<'static>>, Error> {
        let dimensions = self.shape.dimensions;
        let enough = EXCERPT.max(20 * self.shape.components() * (dimensions + 1));
        let stride = self.data.frames() / enough;
        if stride < 3 {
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

    fn best_of(&self, starts: &Starts, progress: Callback) -> Result<ControlFlow<Hmm, Hmm>, Error> {
        let (em, shape) = (self.em, self.shape);
        let mut best = self.contest(None, em.restarts, &|number| starts.get(number), progress)?;
        let is_free = em.topology == Topology::Ergodic && !em.fixed.contains(&true);
        let rounds = if is_free && shape.states > 2 && shape.mixtures == 1 { ROUNDS } else { 0 };
        let mut before = f64::NEG_INFINITY;
        for _ in 0..rounds {
            best = match best {
                ControlFlow::Continue(best) if best.score != before => {
                    let repairs = self.repairs(&best.end)?;
                    let repair = |number: usize| Hmm::new(repairs[number].clone());
                    before = best.score;
                    self.contest(Some(best), repairs.len(), &repair, progress)?
                }
                settled => settled,
            };
        }
        Ok(best.map_break(|best| best.end).map_continue(|best| best.start))
    }

    fn trial_steps(&self) -> usize {
        let (Shape { states, dimensions, .. }, len) = (self.shape, self.shape.covariance_len());
        let components = self.shape.components();
        let per_frame = components * (len + 3 * dimensions + 60) + 4 * states * states + 200;
        let per_step = self.data.frames() as f64 * per_frame as f64
            + 20.0 * (components * len * dimensions) as f64;
        ((OPERATIONS / per_step) as usize).clamp(STEPS.0, STEPS.1)
    }

    /// The best of `best` so far and the trials of `count` starts.
    fn contest(
        &self,
        mut best: Option<Trial>,
        count: usize,
        start: &(dyn Fn(usize) -> Result<Hmm, Error> + Sync),
        progress: Callback,
    ) -> Result<ControlFlow<Trial, Trial>, Error> {
        let steps = self.trial_steps();
        let trial = |number| {
            let (start, quietly) = (start(number)?, &mut |_| ControlFlow::Continue(()));
            let fit = self.iterate(&start, steps, Em::TOLERANCE, quietly)?;
            let score = fit.report.log_likelihood - fit.report.unearned;
            Ok::<_, Error>(Trial { start, end: fit.model, score })
        };
        // A large step fills the threads by itself, and trials side by side would only add memory.
        let together = if steps > STEPS.0 { 8 } else { 1 };
        // A near tie goes to the earlier start, whatever the rounding in these units.
        let margin = 10.0 * Em::TOLERANCE * self.data.frames() as f64;
        for first in (0..count).step_by(together) {
            let trials = (first..count.min(first + together)).into_par_iter().map(trial);
            for trial in trials.collect::<Result<Vec<_>, _>>()? {
                if best.as_ref().is_none_or(|best| trial.score > best.score + margin) {
                    best = Some(trial);
                }
            }
            let objective = best.as_ref().map_or(f64::NAN, |best| best.score);
            if progress(Progress { iteration: 0, objective }).is_break() {
                return best.map(ControlFlow::Break).ok_or(Error::NoData);
            }
        }
        best.map(ControlFlow::Continue).ok_or(Error::NoData)
    }

    /// Models with one of the widest states split, and the two most alike of the others merged.
    /// Both are judged by the columns' variances alone. Each state has one component.
    fn repairs(&self, model: &Hmm) -> Result<Vec<Parameters>, Error> {
        let counts = self.expect(model, &mut self.columns.accumulator(self.shape))?.counts;
        let (parameters, states) = (model.parameters(), self.shape.states);
        let varying = || (0..self.shape.dimensions).filter(|&column| self.columns.varies[column]);
        let share = |i: usize, j: usize| (counts[i] + 1e-9) / (counts[i] + counts[j] + 2e-9);
        // The log of the volume of two states taken as one, or of one state if i = j.
        let width = |i: usize, j: usize| -> f64 {
            let variance =
                |state, column| parameters.covariance(state)[column * self.shape.diagonal_step()];
            let (left, right) = (share(i, j), share(j, i));
            let pooled = |column: usize| {
                let gap = parameters.mean(i)[column] - parameters.mean(j)[column];
                left * variance(i, column) + right * variance(j, column) + left * right * gap * gap
            };
            varying()
                .map(|column| (pooled(column) / self.columns.spreads[column].powi(2)).ln())
                .sum()
        };
        let widths: Vec<f64> = (0..states).map(|state| width(state, state)).collect();
        let loss = |i: usize, j: usize| {
            (counts[i] + counts[j]) * width(i, j) - counts[i] * widths[i] - counts[j] * widths[j]
        };
        let pairs: Vec<_> = (0..states)
            .flat_map(|i| (0..i).map(move |j| (i, j)))
            .map(|(i, j)| (loss(i, j), i, j))
            .collect();
        // Tied states are equally wide, and then the busiest is the likeliest to hold two clusters.
        let mut widest: Vec<usize> = (0..states).collect();
        widest.sort_by(|&a, &b| {
            (widths[b] as f32).total_cmp(&(widths[a] as f32)).then(counts[b].total_cmp(&counts[a]))
        });

        let repair = |&wide: &usize| {
            let others = pairs.iter().filter(|&&(_, i, j)| i != wide && j != wide);
            let &(_, i, j) = others.min_by(|a, b| a.0.total_cmp(&b.0))?;
            let (kept, freed) = if counts[i] >= counts[j] { (i, j) } else { (j, i) };
            let mut repaired = parameters.clone();
            for row in repaired.transitions.chunks_mut(states) {
                row[kept] += std::mem::take(&mut row[freed]);
            }
            let reseeder = Reseeder { em: self.em, columns: self.columns, notes: Vec::new() };
            reseeder.split_state(&mut repaired, wide, freed);
            repaired.start.fill(1.0 / states as f64);
            repaired
                .transitions
                .iter_mut()
                .for_each(|p| *p += SMOOTHING * (1.0 / states as f64 - *p));
            Some(repaired)
        };
        Ok(widest.iter().take(SPLITS).filter_map(repair).collect())
    }
}
