//! Log-linear models over sparse features: softmax classification and reranking.
//!
//! ```
//! use trellium_loglinear::{Examples, Features, Softmax};
//!
//! // Feature 0 is "grow" and 1 is "industry"; class 0 is a living plant and 1 a factory.
//! let rows = [vec![(0, 1.0)], vec![(0, 1.0), (1, 1.0)], vec![(1, 1.0)]];
//! let features = Features::from_iter(rows);
//! let fit = Softmax::new().l2(0.5).fit(&Examples::classes(&features, &[0, 1, 1])?)?;
//! println!("{} after {} iterations", fit.report.stopped, fit.report.iterations);
//! assert_eq!(fit.model.predict(&features)?, [0, 1, 1]);
//! assert!(fit.model.probabilities(&features)?[0] > 0.5);
//! # Ok::<(), trellium_loglinear::Error>(())
//! ```
//!
//! [`Examples::lists`] trains a reranker in the same way. The feature `files` adds `Classifier`,
//! which makes its features from a table or svmlight file, and can be saved.

mod error;
mod examples;
#[cfg(feature = "files")]
mod files;
mod model;
mod train;

pub use error::{Error, MAX_CLASSES, MAX_VALUE, MAX_WEIGHTS};
pub use examples::{Examples, Scaling};
#[cfg(feature = "files")]
pub use files::{
    Cases, Classifier, Contribution, Evaluation, Explanation, Format, MAX_NGRAM, Mistake, Outline,
    Plan, Question, Reading, Role, Rows, Shard, TrainingSet,
};
pub use model::Model;
pub use train::{Fit, LogLoss, Method, Separation, Softmax, Trial, Validation};
pub use trellium_optim::{BadSetting, Loss, LossSum, Progress, Report, Shards, Stopped};
pub use trellium_sparse::{Census, Features};
