//! The settings, the passes over the data, and the stopping rule.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rayon::prelude::*;
use trellium_linear_chain::{BadSetting, Parameters, Watch};
use trellium_simd::{dispatch, dot};

use crate::dual::Dual;
use crate::window::{Window, redraw, survey};
use crate::{Error, Examples, Fit, Model, Pairs, Progress, Report, Stopped, Trainer};

/// The most tokens in a window of the first iteration, when all are wrong. It doubles with each.
const FIRST_WINDOW: usize = 6;
/// The passes between two measurements of the gap.
const PASSES: usize = 6;
/// How often the directions are taken again after each pass.
const SWEEPS: usize = 2;
/// After the first, a pass takes only the windows that last gained this share of the mean gain.
const WORTHWHILE: f64 = 0.3;
/// The weight of the newest pass in the running mean.
const SHARE: f32 = 0.3;

/// The margins are in units of one wrong label, whatever the task, so one factor serves.
const INVERSE_TEMPERATURE: f32 = 4.0;
/// A weight below this share of one whole step is what rounding left of steps that cancel.
const NEGLIGIBLE: f64 = 1e-4;

/// The settings of the structured SVM.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ssvm {
    l2: Option<f64>,
    tolerance: f64,
    iterations: usize,
    seed: u64,
    pairs: Pairs,
}

impl Default for Ssvm {
    fn default() -> Self {
        Self { l2: None, tolerance: 0.01, iterations: 1000, seed: 0, pairs: Pairs::Auto }
    }
}

impl Ssvm {
    /// An L2 penalty of half the number of a token's features, [`Pairs::Auto`], a relative gap of 1%
    /// and at most 1,000 iterations.
    pub fn new() -> Self {
        Self::default()
    }

    /// The weight of ½‖w‖², above 0. For n sequences, it is n over SVM-struct's C.
    pub fn l2(self, l2: f64) -> Self {
        Self { l2: Some(l2), ..self }
    }

    /// Stops once the duality gap is at most this share of the objective.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The most iterations. Each is a few passes over the data, and one measurement of the gap.
    pub fn iterations(self, iterations: usize) -> Self {
        Self { iterations, ..self }
    }

    /// The seed of the order in which sequences are taken.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Which pairs get a weight.
    pub fn pairs(self, pairs: Pairs) -> Self {
        Self { pairs, ..self }
    }
}

/// The passes of one iteration, which also move the running `mean` of the weights. Returns whether any flow moved.
fn ascend(
    dual: &mut Dual<'_>,
    windows: &mut [Window],
    mean: &mut [f32],
    (is_first, negligible): (bool, f32),
    rng: &mut Xoshiro256PlusPlus,
) -> Result<bool, Error> {
    let mut worthwhile = windows.len();
    for pass in 0..PASSES {
        windows[..worthwhile].shuffle(rng);
        dual.pass(&mut windows[..worthwhile])?;
        worthwhile = to_front(&mut windows[..worthwhile]);
        let mut swept = windows.len();
        for _ in 0..SWEEPS {
            let (front, back) = windows[..swept].split_at_mut(worthwhile);
            dual.sweep(back);
            dual.sweep(front);
            swept = worthwhile + to_front(back);
        }
        // If a whole pass moved nothing, the dual's own weights are final.
        let is_still = pass == 0 && worthwhile == 0;
        let share = if is_still || pass == 0 && is_first { 1.0 } else { SHARE };
        mean.par_chunks_mut(1 << 16).zip(dual.weights.par_chunks(1 << 16)).for_each(
            |(mean, weights)| {
                dispatch!(_simd => for (mean, weight) in mean.iter_mut().zip(weights) {
                    let moved = *mean + share * (weight - *mean);
                    *mean = if moved.abs() < negligible { 0.0 } else { moved };
                });
            },
        );
        if is_still {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Puts first the `windows` that gained a worthwhile amount, and returns how many they are.
fn to_front(windows: &mut [Window]) -> usize {
    let total = windows.iter().map(|window| window.gain).sum::<f64>();
    let (least, mut kept) = (WORTHWHILE * total / windows.len() as f64, 0);
    for at in 0..windows.len() {
        if windows[at].gain > least {
            windows.swap(kept, at);
            kept += 1;
        }
    }
    kept
}

impl Trainer for Ssvm {
    fn fit_watching(
        &self,
        examples: &Examples,
        start: Option<&Model>,
        watch: Watch<'_>,
    ) -> Result<Fit, Error> {
        examples.check_complete()?;
        let (examples, pairs) = (&*examples.scaled()?, (self.pairs, Parameters::ONLINE_CAPACITY));
        let l2 = self.l2.unwrap_or_else(|| examples.mean_square() / 2.0);
        BadSetting::unless_positive("l2", l2)?;
        BadSetting::unless_non_negative("tolerance", self.tolerance)?;
        let penalty = |weights: &[f32]| l2 / 2.0 * dot(weights, weights);
        let parameters =
            &Parameters::new(examples, pairs, start, INVERSE_TEMPERATURE)?.merged().indexed();
        let mut dual = Dual::new(parameters, l2)?;
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(self.seed);

        // The dual's own weights jitter about the optimum. Their running mean gives the model.
        let mut mean = parameters.initial_weights();
        let hinge_loss = match start {
            Some(_) => survey(parameters, &mean)?.0,
            None => {
                (0..examples.sequences())
                    .map(|at| f64::from(examples.weight(at)) * examples.tokens(at).len() as f64)
                    .sum::<f64>()
                    * f64::from(examples.labels() > 1)
            }
        };
        let mut history = vec![hinge_loss + penalty(&mean)];
        let (mut windows, mut marked) = (Vec::new(), vec![true; examples.gold().len()]);
        // The dual has to climb from 0, so a start is the model until the mean does better.
        let mut unbeaten = start.map(|_| mean.clone());
        let negligible = (NEGLIGIBLE / l2) as f32;
        let (mut gap, mut still) = (history[0], 0);
        let stopped = loop {
            let (iteration, objective) = (history.len() - 1, history[history.len() - 1]);
            if gap <= self.tolerance * objective {
                break Stopped::Converged;
            }
            // The first still iteration may have had windows from other weights than the final ones.
            let settled = still > 2;
            if settled || iteration == self.iterations {
                break if settled { Stopped::Stalled } else { Stopped::IterationLimit };
            }
            windows = redraw(parameters, windows, &marked, FIRST_WINDOW << iteration.min(24));
            // On a thread of the pool, a batch is shared out without a wait for the system.
            let ascend = |_: &_| {
                ascend(&mut dual, &mut windows, &mut mean, (iteration == 0, negligible), &mut rng)
            };
            still = if rayon::scope(ascend)? { 0 } else { still + 1 };
            let hinge_loss;
            (hinge_loss, marked) = survey(parameters, &mean)?;
            let mut objective = hinge_loss + penalty(&mean);
            unbeaten.take_if(|_| objective < history[0]);
            if unbeaten.is_some() {
                objective = history[0];
            }
            gap = (objective - (dual.expected_loss - penalty(&dual.weights))).max(0.0);
            history.push(objective);
            let now = Progress { iteration: iteration + 1, objective };
            if watch(now, &|| parameters.model(unbeaten.as_ref().unwrap_or(&mean).clone()))
                .is_break()
            {
                break Stopped::Interrupted;
            }
        };
        let report = Report { iterations: history.len() - 1, stopped, history };
        Ok(Fit {
            model: parameters.model(unbeaten.unwrap_or(mean))?,
            report,
            parameters: parameters.count(),
            duality_gap: Some(gap),
            settings: vec![
                ("algorithm", "ssvm".to_owned()),
                ("weights", self.pairs.to_string()),
                ("l2", l2.to_string()),
                ("tolerance", self.tolerance.to_string()),
                ("seed", self.seed.to_string()),
            ],
        })
    }
}
