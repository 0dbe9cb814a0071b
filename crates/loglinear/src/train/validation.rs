//! Choosing the L2 penalty by cross-validation.

use std::ops::ControlFlow;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::Softmax;
use super::solver::Solver;
use crate::examples::highest;
use crate::{Error, Examples, Progress};

const FOLDS: usize = 5;
/// The penalties to try, about two to a power of ten.
const PATH: [f64; 15] =
    [1e3, 300.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 3e-3, 1e-3, 3e-4, 1e-4];
/// The path ends after this many penalties in a row do worse than the best.
const PATIENCE: usize = 2;

/// One penalty that was tried.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Trial {
    /// The penalty.
    pub l2: f64,
    /// The mean log loss on held-out examples, in nats.
    pub log_loss: f64,
}

/// The result of cross-validation.
#[derive(Debug, Clone, PartialEq)]
pub struct Validation {
    /// The penalty with the lowest held-out log loss.
    pub l2: f64,
    /// Every penalty tried, the strongest first.
    pub trials: Vec<Trial>,
}

impl Softmax {
    /// For each of `count` folds, with classes spread evenly over them: the share of its examples that a
    /// model of the others gets right.
    pub fn accuracy_by_fold(&self, examples: &Examples, count: usize) -> Result<Vec<f64>, Error> {
        self.check(examples)?;
        let folds = folds(examples, count.max(1), self.0.seed);
        if count < 2 || folds.iter().flatten().count() < count {
            return Err(Error::TooFewExamples);
        }
        let accuracy = |fold: usize| {
            let weights = folds
                .iter()
                .zip(&examples.weights)
                .map(|(&of, &weight)| if of == Some(fold) { 0.0 } else { weight });
            let mut solver = Solver::new(self.0, examples, weights.collect(), None)?;
            solver.solve(self.0.l2, &mut |_| ControlFlow::Continue(()))?;
            let scores = solver.model(None)?.scores(examples.features)?;
            let held_out = (0..examples.len()).filter(|&at| folds[at] == Some(fold));
            let is_right = |&at: &usize| {
                highest(&scores[examples.scores(at)])
                    .next()
                    .is_some_and(|best| examples.answers(at).contains(&(best as u32)))
            };
            Ok(held_out.clone().filter(is_right).count() as f64 / held_out.count() as f64)
        };
        (0..count).into_par_iter().with_max_len(1).map(accuracy).collect()
    }

    /// Chooses `l2` by five-fold cross-validation, with classes spread evenly over the folds.
    /// It goes down from a strong penalty, and starts each fit from the one before.
    pub fn cross_validate(&self, examples: &Examples) -> Result<Validation, Error> {
        self.cross_validate_with(examples, |_| ControlFlow::Continue(()))
    }

    /// As [`cross_validate`](Self::cross_validate), and tells `progress` each held-out log loss.
    pub fn cross_validate_with(
        &self,
        examples: &Examples,
        mut progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Validation, Error> {
        self.check(examples)?;
        let folds = folds(examples, FOLDS, self.0.seed);
        let weights = |fold: usize, held_out: bool| -> Vec<f64> {
            let weight = |(&of, &weight)| if (of == Some(fold)) == held_out { weight } else { 0.0 };
            folds.iter().zip(&examples.weights).map(weight).collect()
        };
        let total: f64 = (0..FOLDS).flat_map(|fold| weights(fold, true)).sum();
        if total == 0.0 {
            return Err(Error::TooFewExamples);
        }
        // Held-out losses differ long before the last digits of the objective settle.
        let rough = self.tolerance(self.0.tolerance.unwrap_or(1e-4));
        let solvers = (0..FOLDS)
            .into_par_iter()
            .map(|at| Solver::new(rough.0, examples, weights(at, false), None));
        let mut solvers: Vec<_> = solvers.collect::<Result<_, _>>()?;

        let (mut trials, mut best) = (Vec::<Trial>::new(), 0);
        for (index, l2) in PATH.into_iter().enumerate() {
            let losses = solvers.par_iter_mut().enumerate().map(|(fold, solver)| {
                solver.solve(l2, &mut |_| ControlFlow::Continue(()))?;
                Ok(solver.loss(&weights(fold, true)))
            });
            let log_loss = losses.collect::<Result<Vec<_>, Error>>()?.iter().sum::<f64>() / total;
            trials.push(Trial { l2, log_loss });
            best = if log_loss < trials[best].log_loss { index } else { best };
            // Features on a small scale leave the loss flat until the penalty is weak.
            let is_worse = log_loss > 1.001 * trials[best].log_loss;
            let now = Progress { iteration: index + 1, objective: log_loss };
            if progress(now).is_break() || (is_worse && index >= best + PATIENCE) {
                break;
            }
        }
        Ok(Validation { l2: trials[best].l2, trials })
    }
}

/// The fold that holds out each example. The only example of a class is never held out.
fn folds(examples: &Examples, count: usize, seed: u64) -> Vec<Option<usize>> {
    let mut order: Vec<usize> =
        (0..examples.len()).filter(|&at| examples.weights[at] > 0.0).collect();
    order.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(seed));
    order.sort_by_key(|&at| examples.class(at));
    let classes = order.chunk_by(|&a, &b| examples.class(a) == examples.class(b));
    let mut folds = vec![None; examples.len()];
    for (index, &example) in classes.filter(|class| class.len() > 1).flatten().enumerate() {
        folds[example] = Some(index % count);
    }
    folds
}
