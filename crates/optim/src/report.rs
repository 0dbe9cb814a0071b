//! What every trainer reports.

use std::fmt;

/// The state of a fit after an iteration, for a callback.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Progress {
    /// The number of iterations done.
    pub iteration: usize,
    /// The value that the trainer optimises.
    pub objective: f64,
}

/// Why a fit ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stopped {
    /// It met its tolerance.
    Converged,
    /// It used all its iterations first.
    IterationLimit,
    /// No step improved the objective, though the tolerance was not met.
    Stalled,
    /// The progress callback ended it.
    Interrupted,
    /// The objective has no minimum: weights grow without bound.
    Diverged {
        /// What makes them grow, in words.
        cause: String,
    },
}

impl fmt::Display for Stopped {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Converged => formatter.write_str("converged"),
            Self::IterationLimit => formatter.write_str("iteration limit"),
            Self::Stalled => formatter.write_str("stalled"),
            Self::Interrupted => formatter.write_str("interrupted"),
            Self::Diverged { cause } => write!(formatter, "weights diverge: {cause}"),
        }
    }
}

/// How a fit went.
#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    /// The number of iterations done.
    pub iterations: usize,
    /// Why it ended.
    pub stopped: Stopped,
    /// The objective at the start, then after each iteration.
    pub history: Vec<f64>,
}

impl Report {
    /// The last value of the objective.
    pub fn objective(&self) -> f64 {
        self.history.last().copied().unwrap_or_default()
    }
}

/// A setting outside its range.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{name} is {value}, expected {expected}")]
pub struct BadSetting {
    /// The setting.
    pub name: &'static str,
    /// Its value.
    pub value: f64,
    /// Its range, in words.
    pub expected: &'static str,
}

impl BadSetting {
    /// Checks that `value` is finite and at least 0.
    pub fn unless_non_negative(name: &'static str, value: f64) -> Result<(), Self> {
        let expected = "a finite number, 0 or more";
        if value.is_finite() && value >= 0.0 { Ok(()) } else { Err(Self { name, value, expected }) }
    }

    /// Checks that `value` is finite and above 0.
    pub fn unless_positive(name: &'static str, value: f64) -> Result<(), Self> {
        let expected = "a finite number above 0";
        if value.is_finite() && value > 0.0 { Ok(()) } else { Err(Self { name, value, expected }) }
    }
}
