//! The iteration: direction, line search and stopping rule.

use std::ops::ControlFlow;

use trellium_simd::{Real, axpy, dispatch, dot, paged_zeros};

use crate::blocks::{MAX_MEMORY, pass};
use crate::history::{Pair, newton_direction};
use crate::penalty::Penalty;
use crate::scaling::Scaling;
use crate::{BadSetting, Loss, Progress, Report, Stopped};

/// Why minimisation could not start.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting outside its range.
    #[error(transparent)]
    Setting(#[from] BadSetting),
    /// The objective is NaN or infinite at the start.
    #[error("the objective is {0} at the starting point, expected a finite number")]
    Start(f64),
}

/// The settings of the optimiser.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lbfgs {
    l1: f64,
    l2: f64,
    unpenalised: usize,
    iterations: usize,
    tolerance: f64,
    memory: usize,
}

impl Default for Lbfgs {
    fn default() -> Self {
        Self { l1: 0.0, l2: 0.0, unpenalised: 0, iterations: 1000, tolerance: 1e-5, memory: 6 }
    }
}

/// The iterations over which the tolerance is measured.
const WINDOW: usize = 5;

impl Lbfgs {
    /// No penalty, at most 1,000 iterations, a tolerance of 10⁻⁵ and a memory of 6 steps.
    pub fn new() -> Self {
        Self::default()
    }

    /// The weight of ‖x‖₁. Above 0, the method is OWL-QN, and gives exact zeros.
    pub fn l1(self, l1: f64) -> Self {
        Self { l1, ..self }
    }

    /// The weight of ½‖x‖².
    pub fn l2(self, l2: f64) -> Self {
        Self { l2, ..self }
    }

    /// Leaves the last `count` coordinates out of both penalties.
    pub fn unpenalised(self, count: usize) -> Self {
        Self { unpenalised: count, ..self }
    }

    /// The most iterations.
    pub fn iterations(self, iterations: usize) -> Self {
        Self { iterations, ..self }
    }

    /// Stops once five iterations together lower the objective by less than this share of it.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The number of steps remembered, from 1 to 16. Each takes two vectors.
    pub fn memory(self, memory: usize) -> Self {
        Self { memory, ..self }
    }

    /// The curvature to assume along the weight of a feature that occurs `count` times, with this `mean_square`.
    /// Features overlap so much that the Hessian's true diagonal, which grows as the count, costs more iterations.
    pub fn rough_curvature(count: f64, mean_square: f64) -> f64 {
        /// A usual p·(1 − p).
        const VARIANCE: f64 = 0.02;
        VARIANCE * mean_square * count.sqrt()
    }

    /// Moves `x` from its starting value to the minimum.
    pub fn minimise<F: Real>(&self, loss: &mut dyn Loss<F>, x: &mut [F]) -> Result<Report, Error> {
        self.minimise_with(loss, x, &mut |_, _| ControlFlow::Continue(()))
    }

    /// As [`Self::minimise`], and shows `progress` the point after each iteration.
    pub fn minimise_with<F: Real>(
        &self,
        loss: &mut dyn Loss<F>,
        x: &mut [F],
        progress: &mut dyn FnMut(Progress, &[F]) -> ControlFlow<()>,
    ) -> Result<Report, Error> {
        self.check()?;
        let penalty =
            Penalty { l1: self.l1, l2: self.l2, end: x.len().saturating_sub(self.unpenalised) };
        let mut search = Search::start(loss, x, penalty)?;
        let mut history = vec![search.value];
        let stopped = loop {
            let iteration = history.len() - 1;
            if iteration == self.iterations {
                break Stopped::IterationLimit;
            }
            if let Some(stopped) = search.iterate(iteration, self.memory) {
                break stopped;
            }
            history.push(search.value);
            let now = Progress { iteration: iteration + 1, objective: search.value };
            if progress(now, search.x).is_break() {
                break Stopped::Interrupted;
            }
            let earlier = history.iter().nth_back(WINDOW);
            if earlier
                .is_some_and(|earlier| earlier - search.value < self.tolerance * search.value.abs())
            {
                break Stopped::Converged;
            }
        };
        Ok(Report { iterations: history.len() - 1, stopped, history })
    }

    fn check(&self) -> Result<(), BadSetting> {
        BadSetting::unless_non_negative("l1", self.l1)?;
        BadSetting::unless_non_negative("l2", self.l2)?;
        BadSetting::unless_non_negative("tolerance", self.tolerance)?;
        if (1..=MAX_MEMORY).contains(&self.memory) {
            return Ok(());
        }
        Err(BadSetting { name: "memory", value: self.memory as f64, expected: "1 to 16" })
    }
}

struct Search<'a, F> {
    loss: &'a mut dyn Loss<F>,
    penalty: Penalty,
    x: &'a mut [F],
    value: f64,
    /// The gradient of the loss and the L2 penalty.
    gradient: Vec<F>,
    /// The pseudo-gradient, with an L1 penalty.
    pseudo_gradient: Vec<F>,
    scaling: Scaling<F>,
    /// The newest first.
    pairs: Vec<Pair<F>>,
    step: Vec<F>,
    trial: Vec<F>,
}

impl<'a, F: Real> Search<'a, F> {
    fn start(loss: &'a mut dyn Loss<F>, x: &'a mut [F], penalty: Penalty) -> Result<Self, Error> {
        let [mut gradient, step, trial] = [(); 3].map(|()| paged_zeros(x.len()));
        let value = loss.evaluate(x, &mut gradient) + penalty.add(x, &mut gradient);
        if !value.is_finite() {
            return Err(Error::Start(value));
        }
        let pseudo_gradient = vec![F::ZERO; if penalty.l1 > 0.0 { x.len() } else { 0 }];
        let (scaling, pairs) = (Scaling::identity(x.len()), Vec::new());
        Ok(Self { loss, penalty, x, value, gradient, pseudo_gradient, scaling, pairs, step, trial })
    }

    /// Takes one step, or says why there is none to take.
    fn iterate(&mut self, iteration: usize, memory: usize) -> Option<Stopped> {
        let penalty = self.penalty;
        let diagonal = &mut self.scaling.inverse;
        if penalty.l1 == 0.0
            && let Some(block) = self.loss.block(iteration, self.x, diagonal)
        {
            // A block knows more than the steps so far, which were taken where the Hessian differed.
            self.pairs.clear();
            self.scaling.renew(Some(block), penalty);
        } else if self.loss.curvature(iteration, self.x, diagonal) {
            self.scaling.renew(None, penalty);
        }
        if penalty.l1 > 0.0 {
            penalty.pseudo_gradient(self.x, &self.gradient, &mut self.pseudo_gradient);
        }
        loop {
            let fresh = self.pairs.is_empty();
            match self.line_search(memory) {
                Some(_) if !fresh => self.pairs.clear(),
                outcome => return outcome,
            }
        }
    }

    /// Backtracks along the quasi-Newton direction until the objective falls enough.
    fn line_search(&mut self, memory: usize) -> Option<Stopped> {
        let Self { loss, penalty, x, gradient, pairs, step, trial, .. } = self;
        let slopes = if penalty.l1 > 0.0 { &self.pseudo_gradient } else { &*gradient };
        newton_direction(pairs, &self.scaling, slopes, step);
        let mut factor = -1.0;
        if pairs.is_empty() {
            // With nothing learnt yet, the first trial promises no more than the whole objective.
            factor = -(self.value.abs().max(1.0) / dot(step, slopes)).min(1.0);
        }
        let spare = if pairs.len() == memory { pairs.pop() } else { None };
        let zeros = || paged_zeros(x.len());
        let mut pair =
            spare.unwrap_or_else(|| Pair { step: zeros(), change: zeros(), products: Vec::new() });
        let noise = self.value.abs() * if F::SINGLE { 1e-6 } else { 1e-14 };

        // Whether the gradients, too, have shown a trial to overshoot. If they keep pointing down where
        // the values rise, the two disagree, and this is no minimum.
        let mut turns_up = false;
        for attempt in 0..40 {
            let promised = pass([step, trial], |range, [step, trial], sums| {
                let (x, slopes) = (&x[range.clone()], &slopes[range.clone()]);
                dispatch!(_simd => step.iter_mut().for_each(|step| *step *= F::of(factor)));
                penalty.project(&range, x, slopes, step);
                trial.copy_from_slice(x);
                axpy(F::ONE, step, trial);
                sums[0] -= dot(step, slopes);
            })[0];
            let value =
                loss.evaluate(trial, &mut pair.change) + penalty.add(trial, &mut pair.change);
            let gain = self.value - value;
            // Near the minimum, rounding hides the gain; the gradients at both ends still show it.
            let by_slopes = || promised - (dot(&pair.change, step) - dot(gradient, step)) / 2.0;
            let hidden = attempt < 4 && gain.abs() < noise;
            if promised > 0.0
                && (gain >= 1e-4 * promised || hidden && by_slopes() >= 0.1 * promised)
            {
                std::mem::swap(gradient, &mut pair.change);
                pass([x, &mut pair.change], |range, [x, change], _| {
                    x.copy_from_slice(&trial[range.clone()]);
                    dispatch!(_simd => change.iter_mut().zip(&gradient[range.clone()]).for_each(|(old, &new)| *old = new - *old));
                    penalty.forget_resting(&range, &step[range.clone()], change);
                });
                std::mem::swap(step, &mut pair.step);
                if penalty.l1 == 0.0
                    && let Some(before) = pairs.first()
                {
                    pair.conjugate(before);
                }
                pairs.insert(0, pair);
                self.value = value;
                return None;
            }
            turns_up |= by_slopes() < 0.1 * promised;
            if promised.abs() <= noise && gain.abs() <= noise {
                let is_minimum = attempt == 0 || turns_up;
                return Some(if is_minimum { Stopped::Converged } else { Stopped::Stalled });
            }
            // The minimum of the parabola with this slope through both values.
            factor = if gain.is_finite() {
                (0.5 * promised / (promised - gain)).clamp(0.1, 0.5)
            } else {
                0.1
            };
        }
        Some(Stopped::Stalled)
    }
}
