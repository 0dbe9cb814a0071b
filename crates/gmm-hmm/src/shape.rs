//! The sizes of a model, and their limits.

use crate::{Covariance, Error};

/// The most hidden states.
pub const MAX_STATES: usize = 1024;
/// The most mixture components in a state.
pub const MAX_MIXTURES: usize = 1024;
/// The most components in all states together.
pub const MAX_COMPONENTS: usize = 1 << 14;
/// The most frames × states in one sequence, except in a filter. Each takes about 50 bytes.
pub const MAX_TRELLIS: usize = 1 << 28;
/// The most values in a frame.
pub const MAX_DIMENSIONS: usize = 4096;
/// The most values in a frame with full or tied covariances.
pub const MAX_MATRIX_DIMENSIONS: usize = 512;
/// The most covariance entries in a model: states × mixtures × dimensions, and × dimensions again
/// with full or tied covariances.
pub const MAX_COVARIANCE_ENTRIES: usize = 1 << 24;
/// The most values of a categorical column.
pub const MAX_CATEGORIES: usize = 100_000;
/// The most classes in a classifier.
pub const MAX_CLASSES: usize = 1000;
/// The most starts that one fit tries.
pub const MAX_RESTARTS: usize = 1000;
/// The most combinations of sizes in one selection.
pub const MAX_CANDIDATES: usize = 256;
/// The largest magnitude of an observation or a mean. Sums of squares then stay finite.
pub const MAX_MAGNITUDE: f64 = 1e100;

/// Checks that a count lies between 1 and `limit`.
pub(crate) fn check_count(what: &'static str, count: usize, limit: usize) -> Result<(), Error> {
    if (1..=limit).contains(&count) { Ok(()) } else { Err(Error::Limit { what, count, limit }) }
}

/// The sizes and the form of a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// The number of hidden states, K.
    pub states: usize,
    /// The number of components in each state, M.
    pub mixtures: usize,
    /// The number of values in a frame, D.
    pub dimensions: usize,
    /// The form of the covariances.
    pub covariance: Covariance,
}

impl Shape {
    /// K × M. Component m of state k has the number k × M + m.
    pub fn components(self) -> usize {
        self.states * self.mixtures
    }

    /// The length of one component's covariance: D × D if it is full or tied, else D.
    pub fn covariance_len(self) -> usize {
        if self.has_matrices() { self.dimensions * self.dimensions } else { self.dimensions }
    }

    /// Whether covariances have entries off the diagonal.
    pub(crate) fn has_matrices(self) -> bool {
        matches!(self.covariance, Covariance::Full | Covariance::Tied) && self.dimensions > 1
    }

    /// The distance between neighbours on the diagonal of a stored covariance.
    pub(crate) fn diagonal_step(self) -> usize {
        if self.has_matrices() { self.dimensions + 1 } else { 1 }
    }

    /// How many consecutive components share one covariance.
    pub(crate) fn sharing(self) -> usize {
        match self.covariance {
            Covariance::Tied if self.mixtures == 1 => self.states,
            Covariance::Tied => self.mixtures,
            _ => 1,
        }
    }

    /// Checks that a sequence of this many frames is not too long for the states.
    pub(crate) fn check_frames(self, frames: usize) -> Result<(), Error> {
        let cells = frames.max(1).saturating_mul(self.states);
        check_count("frames × states in one sequence", cells, MAX_TRELLIS)
    }

    pub(crate) fn check(self) -> Result<(), Error> {
        check_count("states", self.states, MAX_STATES)?;
        check_count("mixture components", self.mixtures, MAX_MIXTURES)?;
        check_count("states × components", self.components(), MAX_COMPONENTS)?;
        check_count("columns", self.dimensions, MAX_DIMENSIONS)?;
        if self.has_matrices() {
            let what = "columns with full or tied (not diag) covariances";
            check_count(what, self.dimensions, MAX_MATRIX_DIMENSIONS)?;
        }
        let entries = self.components().saturating_mul(self.covariance_len());
        check_count("covariance entries", entries, MAX_COVARIANCE_ENTRIES)
    }
}
