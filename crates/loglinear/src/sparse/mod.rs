//! Sparse features, their weights, and the two products between them: features × weights gives
//! scores, and featuresᵀ × residuals gives a gradient. The classifier and the taggers share them.

mod features;
mod layout;
mod score;
mod transpose;
mod weights;

pub use features::{Features, Row};
pub use layout::{Layout, ShapeError};
pub use score::Scorer;
pub(crate) use score::{prefetch_row, sum_rows};
pub use transpose::Transpose;
pub(crate) use transpose::scatter_row;
pub use weights::{Lists, Weights};
