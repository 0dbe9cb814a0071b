//! Classical statistical models of text and sequences, under one import.
//!
//! ```
//! let tokens: Vec<_> = trellium::io::tokens("Time flies, doesn't it?").collect();
//! assert_eq!(tokens, ["Time", "flies", ",", "doesn't", "it", "?"]);
//! ```
//!
//! Each module is a crate that can also be used alone. The default feature `cli` builds the
//! `trellium` command; a library user can turn it off.

pub mod plot;

pub use trellium_chain as chain;
pub use trellium_counts as counts;
pub use trellium_gmm_hmm as gmm_hmm;
pub use trellium_io as io;
pub use trellium_loglinear as loglinear;
pub use trellium_optim as optim;
pub use trellium_simd as simd;
