//! What can go wrong.

use trellium_report::BadSetting;
use trellium_sparse::ShapeError;

/// The most classes.
pub const MAX_CLASSES: usize = 10_000;
/// The most scores (rows × classes) in training.
pub const MAX_WEIGHTS: usize = 1 << 28;
/// The largest size of a feature's value, a weight or a row's weight.
pub const MAX_VALUE: f64 = 1e50;

/// Why a model could not be trained or used. Rows, features and classes are counted from 0.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    #[cfg(feature = "files")]
    #[error(transparent)]
    File(#[from] trellium_io::Error),
    /// A setting is outside its range.
    #[error(transparent)]
    Setting(#[from] BadSetting),
    /// Weights do not fit their layout.
    #[error(transparent)]
    Shape(#[from] ShapeError),
    /// The optimiser could not start.
    #[error(transparent)]
    Optimiser(#[from] trellium_optim::Error),
    /// Two arrays that go together differ in length.
    #[error("there are {found} {what}, expected {expected}")]
    Length {
        /// What the array holds.
        what: &'static str,
        /// Its length.
        found: usize,
        /// The length that it should have.
        expected: usize,
    },
    /// A feature's value is not finite, or is past [`MAX_VALUE`].
    #[error(
        "feature {feature} of row {row} is {value:e}, expected a size of at most {MAX_VALUE:e}"
    )]
    Value {
        /// The row.
        row: usize,
        /// The feature.
        feature: u32,
        /// Its value.
        value: f64,
    },
    /// There is only one class, or more than [`MAX_CLASSES`].
    #[error("there are {0} classes, expected 2 to {MAX_CLASSES}")]
    Classes(usize),
    /// A class below the highest has no row that counts.
    #[error("class {0} has no row with a weight above 0")]
    EmptyClass(usize),
    /// No list tells a better candidate from a worse.
    #[error("no list has both a better and a worse candidate, so there is nothing to learn")]
    NoPreference,
    /// Rows × classes is past [`MAX_WEIGHTS`], or the features occur with too many classes.
    #[error(
        "{count} {what} × {classes} classes is over the limit of {} in memory; use fewer of either", if *.what == "rows" { MAX_WEIGHTS } else { MAX_WEIGHTS / 2 }
    )]
    TooLarge {
        /// `features` or `rows`.
        what: &'static str,
        /// How many there are.
        count: usize,
        /// The number of classes.
        classes: usize,
    },
    /// There is nothing that cross-validation could hold out.
    #[error("there are too few examples to cross-validate; choose the penalty yourself")]
    TooFewExamples,
}

impl Error {
    pub(crate) fn unless_length(
        what: &'static str,
        found: usize,
        expected: usize,
    ) -> Result<(), Self> {
        if found == expected { Ok(()) } else { Err(Self::Length { what, found, expected }) }
    }
}
