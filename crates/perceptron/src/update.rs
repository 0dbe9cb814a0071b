//! Updates that size their step by the margin: passive-aggressive and AROW.

use trellium_linear_chain::{BadSetting, SparseSum};

use crate::Averaged;

/// How the weights w move after a mistake. Below, d = f(x, gold) − f(x, predicted), and the loss is the
/// mistake's cost less w·d.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Update {
    /// By d.
    Perceptron,
    /// By τ·d, with τ = min(`limit`, loss / (‖d‖² + `slack`)) (Crammer and others, 2006). PA-I has the
    /// limit C, and PA-II the slack 1/2C.
    PassiveAggressive {
        /// The longest step.
        limit: f64,
        /// What shortens every step.
        slack: f64,
        /// Whether a mistake costs the root of its number of wrong labels, or 1.
        counts_errors: bool,
    },
    /// Adaptive regularisation of weights (Mejer and Crammer, 2010): each weight moves in proportion to a
    /// variance, which shrinks with use. A mistake costs its number of wrong labels.
    Arow {
        /// Each weight's first variance.
        variance: f64,
        /// What shortens every step, and slows the shrinking.
        gamma: f64,
    },
}

impl Update {
    pub(crate) fn check(self) -> Result<(), BadSetting> {
        match self {
            Self::Perceptron => Ok(()),
            Self::PassiveAggressive { limit, slack, .. } => {
                BadSetting::unless_positive("the limit", limit.min(f64::MAX))?;
                BadSetting::unless_non_negative("the slack", slack)
            }
            Self::Arow { variance, gamma } => {
                BadSetting::unless_positive("variance", variance)?;
                BadSetting::unless_positive("gamma", gamma)
            }
        }
    }
}

/// The state of the updates that need d as a whole.
#[derive(Debug, Default)]
pub(crate) struct Margin {
    pub(crate) difference: SparseSum,
    variances: Vec<f32>,
}

impl Margin {
    /// Takes the step for `difference`, a mistake of so many `wrong` labels. Returns its loss.
    pub(crate) fn step(&mut self, update: Update, wrong: usize, weights: &mut Averaged) -> f64 {
        self.difference.merge();
        let terms = self.difference.terms.iter().map(|&(place, value)| (place as usize, value));
        let product = |with: &dyn Fn(usize, f32) -> f32| -> f64 {
            terms.clone().map(|(place, value)| f64::from(value * with(place, value))).sum()
        };
        let margin = product(&|place, _| weights.current()[place]);
        match update {
            Update::Perceptron => wrong as f64,
            Update::PassiveAggressive { limit, slack, counts_errors } => {
                let loss = if counts_errors { (wrong as f64).sqrt() } else { 1.0 } - margin;
                let square = product(&|_, value| value);
                if square > 0.0 {
                    let step = (loss / (square + slack)).min(limit) as f32;
                    terms.for_each(|(place, value)| weights.add(place, step * value));
                }
                loss
            }
            Update::Arow { variance, gamma } => {
                self.variances.resize(weights.current().len(), variance as f32);
                let loss = wrong as f64 - margin;
                let step = loss / (gamma + product(&|place, value| value * self.variances[place]));
                for (place, value) in terms {
                    let own = &mut self.variances[place];
                    weights.add(place, step as f32 * *own * value);
                    *own = (own.recip() + value * value / gamma as f32).recip();
                }
                loss
            }
        }
    }
}
