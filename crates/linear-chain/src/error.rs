//! What can go wrong in training and prediction.

use trellium_optim::BadSetting;
use trellium_sparse::ShapeError;

/// The most labels. A step along the chain costs their square.
pub const MAX_LABELS: usize = 2000;

/// Why a model could not be made or used. Tokens and features count from 0.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No tokens to learn from.
    #[error("there are no tokens to train on")]
    Empty,
    /// Unknown labels, for a trainer that needs them all.
    #[error("only the CRF learns from partly labelled sequences")]
    Partial,
    /// Arrays that disagree on the number of tokens.
    #[error("{what} cover {found} tokens, but the features have {expected} rows")]
    Tokens {
        /// Which array.
        what: &'static str,
        /// The tokens that it covers.
        found: usize,
        /// The rows of features.
        expected: usize,
    },
    /// More labels than [`MAX_LABELS`].
    #[error("there are {0} labels, above the limit of {MAX_LABELS}")]
    Labels(usize),
    /// More scores than are held at once: those of one sequence or, for the CRF, of all.
    #[error(
        "{tokens} tokens × {labels} labels is above the limit of 2³² for a sequence, and for all of a CRF's training data"
    )]
    Marginals {
        /// The number of tokens.
        tokens: usize,
        /// The number of labels.
        labels: usize,
    },
    /// A feature value that the trainer cannot work with.
    #[error("feature {feature} is {value} at token {token}, expected at most {limit} in size")]
    Value {
        /// The feature.
        feature: u32,
        /// Where it occurs.
        token: usize,
        /// Its value.
        value: f32,
        /// The trainer's limit.
        limit: f32,
    },
    /// Two things that go together differ in size.
    #[error("{what} is {found}, expected {expected}")]
    Mismatch {
        /// Which size.
        what: &'static str,
        /// The size.
        found: usize,
        /// The size that would fit.
        expected: usize,
    },
    /// A range of rows that the features do not have.
    #[error("rows {start}..{end} are not among the {rows} rows of features")]
    Rows {
        /// The first row asked for.
        start: usize,
        /// The row after the last.
        end: usize,
        /// How many there are.
        rows: usize,
    },
    /// A setting outside its range.
    #[error(transparent)]
    Setting(#[from] BadSetting),
    /// Weights that cannot be laid out.
    #[error(transparent)]
    Shape(#[from] ShapeError),
    /// Inference failed.
    #[error(transparent)]
    Chain(#[from] trellium_chain::Error),
    /// The optimiser could not start.
    #[error(transparent)]
    Optimiser(#[from] trellium_optim::Error),
}

impl Error {
    pub(crate) fn unless_equal(
        what: &'static str,
        found: usize,
        expected: usize,
    ) -> Result<(), Self> {
        if found == expected { Ok(()) } else { Err(Self::Mismatch { what, found, expected }) }
    }
}
