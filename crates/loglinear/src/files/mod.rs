//! A model with names: from a table or svmlight file to labels, and back from a saved file.

mod cases;
mod classifier;
mod columns;
mod evaluation;
mod explanation;
mod matrix;
mod medians;
mod plan;
mod reading;
mod recipe;
mod rows;
mod saved;
mod shard;
mod terms;
mod training_set;

pub use cases::Cases;
pub use classifier::Classifier;
pub use evaluation::{Evaluation, Mistake};
pub use explanation::{Contribution, Explanation};
pub use medians::Question;
pub use plan::Plan;
pub use reading::{Format, Reading};
pub use recipe::{MAX_NGRAM, Role};
pub use rows::Rows;
pub use shard::{Outline, Shard};
pub use training_set::TrainingSet;
