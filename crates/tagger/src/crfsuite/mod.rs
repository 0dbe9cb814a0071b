//! CRFsuite's model files, and training by its conventions.
//!
//! [`Tagger::load`](crate::Tagger::load) opens such a file by itself.
//!
//! ```
//! use trellium_tagger::crfsuite::{Algorithm, Data, Settings};
//! use trellium_tagger::{Decoding, Items, Tagger};
//!
//! let mut items = Items::new();
//! for word in ["dogs", "bark"] {
//!     items.push(["word=", word], 1.0);
//!     items.end_token();
//! }
//! items.end_sentence();
//! let mut data = Data::new();
//! data.push(&items, &["NOUN", "VERB"], 0)?;
//! let file = data.train(&Settings::new(Algorithm::Lbfgs { c1: 0.0, c2: 1.0 }))?.to_bytes()?;
//!
//! let tagger = Tagger::from_bytes(&file)?;
//! let predictions = tagger.worker().predict(&tagger.read_items(&items)?, Decoding::new())?;
//! assert_eq!(tagger.label(predictions[0].best().labels[1]), "VERB");
//! # Ok::<(), trellium_tagger::Error>(())
//! ```

mod file;
mod strings;
mod training;

pub use file::ModelFile;
pub use training::{Algorithm, Data, Iteration, Settings};
