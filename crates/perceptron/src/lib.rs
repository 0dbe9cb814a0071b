//! The averaged structured perceptron.
//!
//! ```
//! use trellium_perceptron::{Examples, Features, Perceptron, Trainer};
//!
//! // "the can" and "we can", with a feature for each word. Only the label before tells them apart.
//! let [the, we, can, determiner, noun, pronoun, verb] = [0, 1, 2, 0, 1, 2, 3];
//! let words: Features = [the, can, we, can].map(|word| [(word, 1.0)]).into_iter().collect();
//! let examples = Examples::new(words.clone(), vec![determiner, noun, pronoun, verb], &[2, 2])?;
//!
//! let fit = Perceptron::new().epochs(20).fit(&examples)?;
//! assert_eq!(fit.model.worker().predict(&words, 2..4)?.labels, [pronoun, verb]);
//! # Ok::<(), trellium_perceptron::Error>(())
//! ```
//!
//! [`Trainer::fit`] trains a linear chain. [`Perceptron::learn`] runs the same loop on any
//! [`Structure`], with its own features and decoder.

mod averaged;
mod chains;
mod perceptron;
mod update;

pub use averaged::Averaged;
pub use perceptron::{Perceptron, Structure};
pub use trellium_linear_chain::prelude::*;
pub use update::Update;
