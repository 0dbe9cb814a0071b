//! Training: minimise Σ weight × −ln P(answer) + (`l2`/2)·‖w‖² + `l1`·‖w‖₁.

mod anchors;
mod centring;
mod design;
mod dual;
mod kernels;
mod loss;
mod pass;
mod scales;
mod separation;
mod solver;
mod validation;
mod whitening;

use std::ops::ControlFlow;

pub use separation::Separation;
use solver::solver;
pub use validation::{Trial, Validation};

use crate::{BadSetting, Error, Examples, Model, Progress, Report, Stopped};

/// The settings of softmax regression, for classes and for lists alike. The bias is never
/// penalised, and features need no scaling.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Softmax {
    l1: f64,
    l2: f64,
    iterations: usize,
    tolerance: Option<f64>,
    seed: u64,
}

/// A trained model, and how its training went.
#[derive(Debug, Clone)]
pub struct Fit<M = Model> {
    /// The model.
    pub model: M,
    /// The objective by iteration, and why training stopped.
    pub report: Report,
    /// Why the weights diverge, if they do. The model is then where the optimiser left it.
    pub separation: Option<Separation>,
}

impl Default for Softmax {
    fn default() -> Self {
        Self { l1: 0.0, l2: 1.0, iterations: 5000, tolerance: None, seed: 0 }
    }
}

impl Softmax {
    /// An L2 penalty of 1, and at most 5,000 iterations.
    pub fn new() -> Self {
        Self::default()
    }

    /// The weight of ‖w‖₁, which makes weights exactly 0.
    pub fn l1(self, l1: f64) -> Self {
        Self { l1, ..self }
    }

    /// The weight of ½‖w‖².
    pub fn l2(self, l2: f64) -> Self {
        Self { l2, ..self }
    }

    /// The most iterations.
    pub fn iterations(self, iterations: usize) -> Self {
        Self { iterations, ..self }
    }

    /// The share of the objective that is not worth gaining. By default it is 10⁻¹² for a small
    /// problem or one with huge outliers, which are solved in `f64`. For others it is 10⁻⁶, and from
    /// 10⁻⁷ up they are solved in `f32`.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance: Some(tolerance), ..self }
    }

    /// The seed of the order of rows, and of the folds of cross-validation.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Trains a model.
    pub fn fit(&self, examples: &Examples) -> Result<Fit, Error> {
        self.fit_with(examples, |_| ControlFlow::Continue(()))
    }

    /// As [`fit`](Self::fit), and tells `progress` of each iteration.
    pub fn fit_with(
        &self,
        examples: &Examples,
        mut progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Fit, Error> {
        self.check()?;
        let mut solver = solver(self, examples, examples.weights.clone())?;
        let mut report = solver.solve(self.l2, &mut progress)?;
        let model = solver.model()?;
        let is_free = self.l1 == 0.0 && self.l2 == 0.0;
        let separation = is_free.then(|| Separation::find(examples, &model)).flatten();
        if let Some(separation) = separation {
            let cause =
                separation.describe(|id| format!("feature {id}"), |id| format!("class {id}"));
            report.stopped = Stopped::Diverged { cause };
        }
        Ok(Fit { model, report, separation })
    }

    fn check(&self) -> Result<(), BadSetting> {
        BadSetting::unless_non_negative("l1", self.l1)?;
        BadSetting::unless_non_negative("l2", self.l2)?;
        BadSetting::unless_non_negative("tolerance", self.tolerance.unwrap_or(0.0))
    }
}
