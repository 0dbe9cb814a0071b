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
    /// The report of a fit that has not begun.
    pub fn empty() -> Self {
        Self { iterations: 0, stopped: Stopped::IterationLimit, history: Vec::new() }
    }

    /// Adds a fit that went on from where this one ended. Its first objective replaces the last.
    pub fn extend(&mut self, next: Self) {
        self.history.truncate(self.iterations);
        self.history.extend(next.history);
        self.iterations += next.iterations;
        self.stopped = next.stopped;
    }

    /// The last value of the objective.
    pub fn objective(&self) -> f64 {
        self.history.last().copied().unwrap_or_default()
    }
}
