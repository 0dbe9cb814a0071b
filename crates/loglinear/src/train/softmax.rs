//! The settings, and the fit.

use std::ops::ControlFlow;

use super::Separation;
use super::solver::{Method, Settings, Solver};
use crate::{BadSetting, Error, Examples, Model, Progress, Report, Stopped};

/// The settings of softmax regression, for classes and for lists alike. The bias is never
/// penalised, and features need no scaling.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Softmax(pub(super) Settings);

/// A trained model, and how its training went.
#[derive(Debug, Clone)]
pub struct Fit<M = Model> {
    /// The model.
    pub model: M,
    /// The objective by iteration, and why training stopped.
    pub report: Report,
    /// The solver that ran, or ran last.
    pub method: Method,
    /// Why the weights diverge, if they do. The model is then where the optimiser left it.
    pub separation: Option<Separation>,
}

impl Default for Softmax {
    fn default() -> Self {
        Self(Settings {
            l1: 0.0,
            l2: 1.0,
            iterations: 5000,
            tolerance: None,
            seed: 0,
            is_given: false,
        })
    }
}

impl Softmax {
    /// An L2 penalty of 1, and at most 5,000 iterations.
    pub fn new() -> Self {
        Self::default()
    }

    /// The weight of ‖w‖₁, which makes weights exactly 0.
    pub fn l1(self, l1: f64) -> Self {
        Self(Settings { l1, is_given: true, ..self.0 })
    }

    /// The weight of ½‖w‖².
    pub fn l2(self, l2: f64) -> Self {
        Self(Settings { l2, is_given: true, ..self.0 })
    }

    /// Whether [`l1`](Self::l1) or [`l2`](Self::l2) has been set.
    pub fn has_given_penalty(&self) -> bool {
        self.0.is_given
    }

    /// The most iterations.
    pub fn iterations(self, iterations: usize) -> Self {
        Self(Settings { iterations, ..self.0 })
    }

    /// The share of the objective that is not worth gaining. By default it is 10⁻¹² for a small
    /// problem or one with huge outliers, which are solved in `f64`. For others it is 10⁻⁶, or 10⁻³ with [terms](crate::Scaling::Term), and from
    /// 10⁻⁷ up they are solved in `f32`.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self(Settings { tolerance: Some(tolerance), ..self.0 })
    }

    /// The seed of the order of rows, and of the folds of cross-validation.
    pub fn seed(self, seed: u64) -> Self {
        Self(Settings { seed, ..self.0 })
    }

    /// Trains a model.
    pub fn fit(&self, examples: &Examples) -> Result<Fit, Error> {
        self.fit_with(examples, None, |_| ControlFlow::Continue(()))
    }

    /// As [`fit`](Self::fit), and tells `progress` of each iteration. The search begins at `start`, a
    /// model of the same classes. Its features past the examples' last keep their weights.
    pub fn fit_with(
        &self,
        examples: &Examples,
        start: Option<&Model>,
        mut progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Fit, Error> {
        self.check(examples)?;
        let mut solver = Solver::new(self.0, examples, examples.weights.clone(), start)?;
        let (mut report, method) = solver.solve(self.0.l2, &mut progress)?;
        let (model, is_free) = (solver.model(start)?, self.0.l1 == 0.0 && self.0.l2 == 0.0);
        let separation = if is_free { Separation::find(examples, &model) } else { None };
        if let Some(separation) = separation {
            let cause =
                separation.describe(|id| format!("feature {id}"), |id| format!("class {id}"));
            report.stopped = Stopped::Diverged { cause };
        }
        Ok(Fit { model, report, method, separation })
    }

    /// The optimiser for a loss over shards, with so many `biases` last.
    #[cfg(feature = "files")]
    pub(crate) fn optimiser(&self, biases: usize) -> Result<trellium_optim::Lbfgs, BadSetting> {
        let Settings { l1, l2, iterations, tolerance, .. } = self.0;
        BadSetting::unless_positive("over shards, l1 + l2", l1 + l2)?;
        let optimiser = trellium_optim::Lbfgs::new().l1(l1).l2(l2).unpenalised(biases).memory(12);
        Ok(optimiser.iterations(iterations).tolerance(tolerance.unwrap_or(1e-8)))
    }

    pub(super) fn check(&self, examples: &Examples) -> Result<(), Error> {
        BadSetting::unless_non_negative("l1", self.0.l1)?;
        BadSetting::unless_non_negative("l2", self.0.l2)?;
        BadSetting::unless_non_negative("tolerance", self.0.tolerance.unwrap_or(0.0))?;
        examples.check()
    }
}
