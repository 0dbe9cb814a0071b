//! Classical statistical models of text and sequences, under one import.
//!
//! ```
//! let tokens: Vec<_> = trellium::io::tokens("Time flies, doesn't it?").collect();
//! assert_eq!(tokens, ["Time", "flies", ",", "doesn't", "it", "?"]);
//! ```
//!
//! Each module is a crate that can also be used alone. The default feature `cli` builds the
//! `trellium` command, and includes `plot`, for charts. A library user can turn both off.

#[cfg(feature = "plot")]
pub mod plot;

pub use trellium_chain as chain;
pub use trellium_counts as counts;
pub use trellium_crf as crf;
pub use trellium_emissions as emissions;
pub use trellium_gmm_hmm as gmm_hmm;
pub use trellium_io as io;
pub use trellium_linear_chain as linear_chain;
pub use trellium_loglinear as loglinear;
pub use trellium_mplp as mplp;
pub use trellium_optim as optim;
pub use trellium_perceptron as perceptron;
pub use trellium_report as report;
pub use trellium_simd as simd;
pub use trellium_sparse as sparse;
pub use trellium_ssvm as ssvm;
pub use trellium_tagger as tagger;
pub use trellium_text as text;
