//! What can go wrong in training and prediction.

use trellium_loglinear::ShapeError;
use trellium_optim::BadSetting;

/// Why a model could not be made or used. Tokens and features count from 0.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No tokens to learn from.
    #[error("there are no tokens to train on")]
    Empty,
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
    /// More labels than [`Examples::MAX_LABELS`](crate::Examples::MAX_LABELS).
    #[error("there are {0} labels, above the limit of {max}", max = crate::Examples::MAX_LABELS)]
    Labels(usize),
    /// More marginals than the CRF can hold.
    #[error(
        "{tokens} tokens × {labels} labels is above the CRF's limit of 2³²; use fewer, or another trainer"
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
    /// A feature value so far above the feature's others that the trainer cannot fit both.
    #[error("feature {feature} is {value} at token {token}, far above its usual size of {usual}")]
    Outlier {
        /// The feature.
        feature: u32,
        /// Where it occurs.
        token: usize,
        /// Its value.
        value: f32,
        /// The geometric mean of the feature's sizes.
        usual: f32,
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
