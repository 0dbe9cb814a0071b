//! Training: minimise Σ weight × −ln P(answer) + (`l2`/2)·‖w‖² + `l1`·‖w‖₁.

mod centring;
mod design;
mod dual;
mod kernels;
mod loss;
mod pass;
mod proximal;
pub(crate) mod scaling;
mod separation;
mod softmax;
mod solver;
mod validation;
mod whitening;

pub use loss::LogLoss;
pub use separation::Separation;
pub use softmax::{Fit, Softmax};
pub use solver::Method;
pub use validation::{Trial, Validation};
