//! What can go wrong.

use crate::MAX_MAGNITUDE;

/// A fault in the data, the settings or the parameters. Positions count from 0.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A size is 0 or above its limit.
    #[error("the number of {what} is {count}, expected 1 to {limit}")]
    Limit {
        /// What was counted.
        what: &'static str,
        /// How many there are.
        count: usize,
        /// How many there may be.
        limit: usize,
    },
    /// An array does not have the length that the other sizes give it.
    #[error("the length of {what} is {found}, expected {expected}")]
    Length {
        /// The array.
        what: &'static str,
        /// Its length.
        found: usize,
        /// The right length.
        expected: usize,
    },
    /// An observation is infinite or too large.
    #[error(
        "frame {frame}, column {column} holds {value:e}, expected a number within \
         ±{MAX_MAGNITUDE:e}, or NaN for a missing value"
    )]
    Value {
        /// The frame, counted through all sequences.
        frame: usize,
        /// The column.
        column: usize,
        /// The value.
        value: f64,
    },
    /// A value cannot come from the family that was asked for.
    #[error("frame {frame}, column {column} holds {value}, expected {expected}")]
    Family {
        /// The frame, counted through all sequences.
        frame: usize,
        /// The column.
        column: usize,
        /// The value.
        value: f64,
        /// What the family takes.
        expected: &'static str,
    },
    /// Settings do not go together, or with the data.
    #[error("{0}")]
    Conflict(String),
    /// There is nothing to fit.
    #[error("the data holds no observed value")]
    NoData,
    /// A setting is out of range.
    #[error(transparent)]
    Setting(#[from] crate::BadSetting),
    /// No form of covariance has this name.
    #[error("the covariance is {0:?}, expected full, diag, tied or spherical")]
    CovarianceName(String),
    /// A topology was set beside a given start.
    #[error("a given start takes no topology: put zeros in its transitions instead")]
    TopologyOfStart,
    /// Given parameters do not describe a model.
    #[error("{group}[{index}] {problem}")]
    Parameter {
        /// The field of [`Parameters`](crate::Parameters).
        group: &'static str,
        /// The row or the component.
        index: usize,
        /// What is wrong with it.
        problem: String,
    },
    /// Every sequence has the same label.
    #[error("every sequence has the label {label:?}, expected at least two classes")]
    OneClass {
        /// The label.
        label: String,
    },
    /// The fit of one class failed.
    #[error("class {label:?}: {cause}")]
    InClass {
        /// Its label.
        label: String,
        /// What went wrong there.
        cause: Box<Error>,
    },
    /// A file cannot be read or written, or does not hold what it should.
    #[cfg(feature = "files")]
    #[error(transparent)]
    File(#[from] trellium_io::Error),
    /// Inference on the chain of states failed.
    #[error(transparent)]
    Chain(#[from] trellium_chain::Error),
}

pub(crate) fn check_length(what: &'static str, found: usize, expected: usize) -> Result<(), Error> {
    if found == expected { Ok(()) } else { Err(Error::Length { what, found, expected }) }
}
