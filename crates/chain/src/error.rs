//! What can go wrong.

use trellium_simd::Real;

/// Why inference has no answer. Positions, labels and sequences count from 0.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A chain with no labels.
    #[error("a chain needs at least one label")]
    NoLabels,
    /// An array of the wrong length.
    #[error("{what} holds {found} values, expected {expected}")]
    Length {
        /// Which array.
        what: &'static str,
        /// Its length.
        found: usize,
        /// The length that would fit.
        expected: usize,
    },
    /// A score that is NaN or +∞.
    #[error("{what}[{row}][{label}] is {value}, expected a finite number or -inf")]
    Score {
        /// Which array.
        what: &'static str,
        /// The position, or the label that a transition leaves.
        row: usize,
        /// The column.
        label: usize,
        /// The score.
        value: f64,
    },
    /// A label that the chain does not have.
    #[error("label {label} does not exist in a chain of {labels} labels")]
    Label {
        /// The label.
        label: usize,
        /// How many there are.
        labels: usize,
    },
    /// Every path has a score of −∞.
    #[error("no path is possible: every label is forbidden or unreachable at position {position}")]
    Impossible {
        /// The first position that no path gets through.
        position: usize,
    },
    /// The scores are valid, but their sums leave the floating-point range.
    #[error("the scores overflow when added: scale them down, or use -inf to forbid a label")]
    Overflow,
    /// An error in one sequence of a batch.
    #[error("sequence {sequence}: {cause}")]
    InSequence {
        /// Its place in the batch.
        sequence: usize,
        /// What went wrong there.
        cause: Box<Error>,
    },
}

pub(crate) fn check_length(what: &'static str, found: usize, expected: usize) -> Result<(), Error> {
    if found == expected { Ok(()) } else { Err(Error::Length { what, found, expected }) }
}

pub(crate) fn check_scores<F: Real>(
    what: &'static str,
    values: &[F],
    labels: usize,
    first_row: usize,
) -> Result<(), Error> {
    let invalid = |value: &F| value.widen().is_nan() || *value == F::INFINITY;
    values.iter().position(invalid).map_or(Ok(()), |at| {
        let (row, label) = (first_row + at / labels, at % labels);
        Err(Error::Score { what, row, label, value: values[at].widen() })
    })
}
