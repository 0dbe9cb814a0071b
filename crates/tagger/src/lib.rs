//! Sequence taggers, from a corpus to labels.
//!
//! ```
//! use trellium_tagger::{Corpus, Training};
//!
//! let mut corpus = Corpus::new();
//! corpus.push(&["Dogs", "bark", "."], &["NOUN", "VERB", "PUNCT"])?;
//! corpus.push(&["Birds", "sing", "!"], &["NOUN", "VERB", "PUNCT"])?;
//! let tagger = Training::new().fit(&corpus)?.model;
//!
//! let mut worker = tagger.worker();
//! assert_eq!(worker.tag(&["Cats", "purr", "."])?, ["NOUN", "VERB", "PUNCT"]);
//! # Ok::<(), trellium_tagger::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Read a corpus, in any [`Format`] | [`Reader`] |
//! | Give more columns, or your own features | [`Corpus::push_columns`], [`Corpus::push_items`] |
//! | Choose the features and the trainer | [`Training`], [`Templates`] |
//! | Get confidences or n-best lists, or fix labels | [`Worker::predict`], [`Decoding`] |
//! | Tag files, as they stream in | [`Tagger::predict_files`] |
//! | Find entities in raw text | [`Worker::find_spans`], [`Tagger::split`] |
//! | Score a tagger | [`Tagger::evaluate`], [`Training::cross_validate`] |
//! | See its mistakes, or score it from raw text | [`Tagger::review`], [`Tagger::review_raw`] |
//! | Write CRFsuite's model files, or train as it does | [`crfsuite`] |
//! | Train on shards in several processes | [`Outline`] |
//! | Add edges that break the chain | [`SkipChain`] |

mod algorithm;
mod corpus;
pub mod crfsuite;
mod decoding;
mod error;
mod evaluation;
mod features;
mod format;
mod held_out;
mod items;
mod layout;
mod outline;
mod partial;
mod prose;
mod raw;
mod review;
mod saved;
mod skip_chain;
mod spacing;
mod spans;
mod tagger;
mod tagset;
mod tokeniser;
mod training;
mod worker;

pub use algorithm::{Algorithm, TrainerSettings};
pub use corpus::Corpus;
pub use decoding::{Decoding, Labelling, Prediction, Span};
pub use error::Error;
pub use evaluation::{Evaluation, Tally};
pub use features::{Encoder, Gazetteer, Templates};
pub use format::{Reader, Tagged};
pub use held_out::HeldOut;
pub use items::Items;
pub use layout::Format;
pub use outline::Outline;
pub use review::{Fault, Mistake, Review};
pub use skip_chain::{Skip, SkipChain, SkipTagger};
pub use spans::{Scheme, Spans};
pub use tagger::Tagger;
pub use training::{Fit, Training};
pub use trellium_crf::Crf;
pub use trellium_linear_chain::{Pairs, Progress, Report, Stopped, Trainer};
pub use trellium_perceptron::Perceptron;
pub use trellium_ssvm::Ssvm;
pub use worker::Worker;
