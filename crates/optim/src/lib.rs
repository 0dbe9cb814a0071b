//! Minimises loss(x) + (`l2`/2)·‖x‖² + `l1`·‖x‖₁ for a smooth convex loss, by L-BFGS or OWL-QN.
//!
//! ```
//! use trellium_optim::{Lbfgs, Stopped};
//!
//! // ½(x − 3)², with an L2 penalty of 2, is least at x = 1.
//! let mut loss = |x: &[f64], gradient: &mut [f64]| {
//!     gradient[0] = x[0] - 3.0;
//!     0.5 * gradient[0].powi(2)
//! };
//! let mut x = [0.0];
//! let report = Lbfgs::new().l2(2.0).minimise(&mut loss, &mut x)?;
//! assert!(report.stopped == Stopped::Converged && (x[0] - 1.0).abs() < 1e-9);
//! # Ok::<(), trellium_optim::Error>(())
//! ```
//!
//! A loss over shards of data is the total of their [`LossSum`]s: see [`Shards`].

mod blocks;
mod cholesky;
mod history;
mod lbfgs;
mod loss;
mod penalty;
mod remote;
mod scaling;

pub use cholesky::Cholesky;
pub use lbfgs::{Error, Lbfgs};
pub use loss::{Block, Loss, LossSum};
pub use remote::Shards;
pub use trellium_report::{BadSetting, Progress, Report, Stopped};
