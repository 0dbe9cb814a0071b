//! The weights of a chain model over numbered features, and the scores that they give.
//!
//! ```
//! use trellium_linear_chain::{Features, Layout, Model, Weights};
//!
//! // Feature 0 speaks for label 0 and feature 1, weakly, for label 1. Labels like to repeat.
//! let weights = Weights::new(Layout::all(2, 2)?, vec![3.0, 0.0, 0.0, 0.5])?;
//! let model = Model::new(weights, &[1.0, 0.0, 0.0, 1.0])?;
//! let tokens: Features = [[(0, 1.0)], [(1, 1.0)]].into_iter().collect();
//! let mut worker = model.worker();
//! let path = worker.predict(&tokens, 0..2)?;
//! assert_eq!((&path.labels[..], path.score), (&[0, 0][..], 4.0));
//! # Ok::<(), trellium_linear_chain::Error>(())
//! ```
//!
//! The perceptron, the CRF and the structured SVM each implement [`Trainer`], and work on one flat
//! vector of weights that [`Parameters`] describes.

mod decoder;
mod error;
mod examples;
mod model;
mod parameters;
mod trainer;

pub use decoder::Decoder;
pub use error::{Error, MAX_LABELS};
pub use examples::{Choices, Examples};
pub use model::{Model, Worker};
pub use parameters::{Pairs, Parameters, stretches};
pub use trainer::{Fit, Snapshot, Trainer, Watch};
pub use trellium_chain::Path;
pub use trellium_optim::{BadSetting, Progress, Report, Stopped};
pub use trellium_sparse::{Census, Features, Layout, Scales, SparseSum, Weights};

/// What the users of any trainer need, for that trainer's crate to re-export.
pub mod prelude {
    pub use crate::{
        Choices, Error, Examples, Features, Fit, Model, Pairs, Path, Progress, Report, Stopped,
        Trainer,
    };
}
