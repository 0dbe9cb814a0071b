//! Exact co-occurrence counts, and the measures of association that come from them.
//!
//! ```
//! use trellium_counts::{Counting, Measure, Pairing, Ranking};
//!
//! let lines = ["New York is big.", "She is in New York.", "He is new.", "It is big."];
//! let counts = Counting::new(Pairing::ADJACENT).count(&lines)?;
//! let best = counts.rank(&Ranking::new(Measure::Pmi).min_count(2))?;
//! assert_eq!((best[0].first, best[0].second), ("new", "york"));
//! assert_eq!(best[0].score, (11.0_f64 * 2.0 / (2.0 * 2.0)).log2());
//! assert!(counts.mutual_information()? > Some(0.0));
//! # Ok::<(), trellium_counts::Error>(())
//! ```
//!
//! [`Contingency`] scores counts from anywhere. A [`Counter`] takes text piece by piece, in
//! bounded memory. The feature `files` reads folders, tables and JSON Lines, and saves tables,
//! and the feature `vectors` makes word vectors from them.

mod batch;
mod cells;
mod contingency;
mod counter;
mod counts;
mod error;
#[cfg(feature = "files")]
mod files;
#[cfg(feature = "files")]
mod matrix;
mod merge;
mod phrases;
mod ranking;
#[cfg(feature = "files")]
mod saved;
mod settings;
mod shard;
#[cfg(feature = "vectors")]
mod vectors;
mod word_list;

pub use contingency::{Contingency, Measure};
pub use counter::Counter;
pub use counts::Counts;
pub use error::Error;
#[cfg(feature = "files")]
pub use files::{Corpus, CorpusFormat};
pub use phrases::{Keyword, MAX_PHRASE, Phrase, RunningWords};
pub use ranking::{Association, Ranking};
pub use settings::{Counting, MAX_DOCUMENT_WORDS, MAX_WINDOW, MIN_MEMORY, Pairing, Splitting};
#[cfg(feature = "vectors")]
pub use vectors::Embedding;
