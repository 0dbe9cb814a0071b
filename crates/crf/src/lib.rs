//! Linear-chain conditional random fields.
//!
//! ```
//! use trellium_crf::{Crf, Examples, Features, Pairs, Trainer};
//!
//! // One sequence: label 0 with feature 0, then label 1 with feature 1.
//! let tokens: Features = [[(0, 1.0)], [(1, 1.0)]].into_iter().collect();
//! let examples = Examples::new(tokens.clone(), vec![0, 1], &[2])?;
//!
//! let fit = Crf::new().l2(2.0).pairs(Pairs::Observed).fit(&examples)?;
//! assert!(fit.parameters == 3 && (fit.report.objective() - 1.166593).abs() < 1e-5);
//! assert!(fit.model.worker().marginals(&tokens, 0..2)?.marginals[0] > 0.5);
//! # Ok::<(), trellium_crf::Error>(())
//! ```
//!
//! Training minimises Σ −log P(y | x) + (`l2`/2)·‖w‖² + `l1`·‖w‖₁ over all sequences, on rayon.
//! For data in shards, see [`Sharded`].

mod crf;
mod hessian;
mod likelihood;
mod residuals;
mod sgd;
mod sharded;

pub use crf::Crf;
pub use likelihood::Likelihood;
pub use sgd::{Calibration, Sgd};
pub use sharded::Sharded;
pub use trellium_linear_chain::prelude::*;
pub use trellium_optim::{Loss, LossSum, Shards};
