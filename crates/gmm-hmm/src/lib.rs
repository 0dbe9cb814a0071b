//! Hidden Markov models whose states emit mixtures of Gaussians, counts, symbols, amounts or angles, fitted by EM.
//!
//! ```
//! use trellium_gmm_hmm::{Covariance, Em, Sequences};
//!
//! // Two sequences of one column. NaN is a missing value.
//! let values = [0.1, -0.2, 0.0, 5.1, 4.8, 5.3, 4.9, f64::NAN, 5.0, 0.2, -0.1];
//! let sequences = Sequences::new(&values, 1, &[6, 5])?;
//! let fit = Em::new(2).mixtures(1).covariance(Covariance::Full).fit(&sequences)?;
//! println!("{} after {} iterations", fit.report.stopped, fit.report.iterations);
//! assert_eq!(fit.model.decode(sequences.get(1))?, [1, 1, 1, 0, 0]);
//! # Ok::<(), trellium_gmm_hmm::Error>(())
//! ```
//!
//! | To get | Call |
//! |---|---|
//! | A model | [`Em::fit`], or [`Hmm::new`] from given [`Parameters`] |
//! | The best sizes by AIC or BIC | [`Selection`] |
//! | States, posteriors, likelihoods | [`Hmm::decode`], [`Worker`], [`Hmm::decode_all`] |
//! | Beliefs from the past alone, forecasts | [`Hmm::filter`], [`Filter::forecast`] |
//! | Other families, lags, covariates | [`Em::family`], [`Em::lags`], [`Em::covariates`] |
//! | Anomalies, quantiles, standard errors | [`Hmm::densities`], [`Forecast::quantile`], [`Em::standard_errors`] |
//! | EM over shards | [`Shard`], [`Statistics::merge`], [`Em::fit_shards`] |
//! | Made-up data | [`Hmm::sample`] |
//! | The class of a sequence | [`Em::fit_classes`], [`Classifier`] |
//!
//! Arrays are flat and row-major, and states count from 0. The feature `files` adds readers for
//! tables, JSON parameters and saved models; `npy` adds NumPy arrays.

mod bootstrap;
mod classifier;
mod covariance;
mod densities;
mod design;
mod em;
mod error;
#[cfg(feature = "files")]
mod files;
mod filter;
mod hmm;
mod kernel;
mod parameters;
mod parts;
mod predictive;
mod sample;
mod scorer;
mod selection;
mod sequences;
mod shape;
mod worker;

pub use bootstrap::{Estimates, MAX_REPLICATES};
pub use classifier::{Classifier, ClassifierFit, Evaluation};
pub use covariance::Covariance;
pub use densities::Densities;
pub use design::Regression;
pub use em::{
    Em, Expect, FirstState, Fit, GaussianPrior, Group, Kind, Note, Report, Sample, Shard,
    Statistics, Topology, dirichlet_mode, stationary,
};
pub use error::Error;
#[cfg(feature = "files")]
pub use files::{Dataset, LiveFilter, Model, Roles, Saved, Schema, Training};
pub use filter::Filter;
pub use hmm::Hmm;
pub use nalgebra;
pub use parameters::Parameters;
pub use predictive::Forecast;
pub use sample::Sampler;
pub use selection::{Candidate, Criterion, Selected, Selection};
pub use sequences::Sequences;
pub use shape::{
    MAX_CANDIDATES, MAX_CATEGORIES, MAX_CLASSES, MAX_COMPONENTS, MAX_COVARIANCE_ENTRIES,
    MAX_DIMENSIONS, MAX_MAGNITUDE, MAX_MATRIX_DIMENSIONS, MAX_MIXTURES, MAX_RESTARTS, MAX_STATES,
    MAX_TRELLIS, Shape,
};
pub use trellium_emissions as emissions;
pub use trellium_report::{BadSetting, Progress, Stopped};
pub use worker::Worker;
