//! A margin-rescaled structured SVM for chains, with Hamming loss.
//!
//! ```
//! use trellium_ssvm::{Examples, Features, Ssvm, Trainer};
//!
//! // Two sequences of one token. Each needs a margin of 1, from two weights of ±½.
//! let tokens: Features = [[(0, 1.0)], [(1, 1.0)]].into_iter().collect();
//! let examples = Examples::new(tokens.clone(), vec![0, 1], &[1, 1])?;
//!
//! let fit = Ssvm::new().l2(1.0).fit(&examples)?;
//! assert!((fit.report.objective() - 0.5).abs() < 1e-6 && fit.duality_gap < Some(1e-6));
//! assert_eq!(fit.model.worker().predict(&tokens, 1..2)?.labels, [1]);
//! # Ok::<(), trellium_ssvm::Error>(())
//! ```
//!
//! Training minimises Σᵢ maxᵧ [Δ(yᵢ, y) + w·f(xᵢ, y) − w·f(xᵢ, yᵢ)] + (`l2`/2)·‖w‖². SVM-struct
//! minimises ½‖w‖² + (C/n)·Σᵢ ξᵢ over n sequences, so `l2` = n/C. Each feature is first
//! divided by its root mean square, so its units do not matter; the model is in the given units.
//!
//! The solver is block-coordinate pairwise Frank-Wolfe on the dual. A sequence's dual variables are
//! a distribution over its labellings, held as a flow through the trellis. A step moves flow from
//! the least violating path that has some to the most violating one, separately for each stretch
//! where the two differ, with an exact line search. Threads share the search for those paths.

mod direction;
mod dual;
mod flow;
mod ssvm;
mod window;

pub use ssvm::Ssvm;
pub use trellium_linear_chain::prelude::*;
