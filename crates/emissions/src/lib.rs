//! The distributions that the states of a hidden Markov model can emit, one column each.
//!
//! ```
//! use trellium_emissions::{Family, Frames, Poisson};
//!
//! let counts = Frames { values: &[1.0, 4.0, 7.0], shifts: &[0.0; 3] };
//! let mut rate = Poisson.with_moments(1.0, 1.0);
//! let sums = Poisson.statistics(&rate, counts, &[1.0, 0.5, 0.5]);
//! Poisson.maximise(&mut rate, &sums, 0.0);
//! assert!((rate[0] - 3.25).abs() < 1e-12);
//! assert!(Poisson.cdf(&rate, 3.0) > 0.5);
//! ```
//!
//! A [`Family`] is a distribution without its parameters; implement it to add your own. A [`Term`] is
//! one column of a model: a family, and its parameters in each state. The Gaussian mixtures over several
//! columns are in `trellium-gmm-hmm`.

mod categorical;
mod family;
mod gamma;
mod masses;
mod negative_binomial;
mod normal;
mod observed;
mod poisson;
mod restore;
mod special;
mod student;
mod term;
mod von_mises;

pub use categorical::Categorical;
pub use family::{Family, Frames, Link, pick};
pub use gamma::Gamma;
pub use masses::WithMasses;
pub use negative_binomial::NegativeBinomial;
pub use normal::Normal;
pub use observed::Observed;
pub use poisson::Poisson;
pub use rand::Rng;
pub use restore::restore;
pub use special::{normal_cdf, normal_quantile};
pub use student::StudentT;
pub use term::{Regressors, Term};
pub use von_mises::VonMises;
