//! A model with names: from a table or svmlight file to labels, and back from a saved file.

mod cases;
mod classifier;
mod columns;
mod evaluation;
mod reading;
mod recipe;
mod saved;
mod training_set;

pub use cases::Cases;
pub use classifier::{Classifier, Contribution, Explanation};
pub use evaluation::Evaluation;
pub use reading::{Format, Reading};
pub use recipe::{MAX_NGRAM, Role};
pub use training_set::TrainingSet;
