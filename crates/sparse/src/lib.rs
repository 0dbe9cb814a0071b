//! Sparse features, their weights, and the two products between them: features × weights gives
//! scores, and featuresᵀ × residuals gives a gradient. The classifier and the taggers share them.
//!
//! ```
//! use trellium_sparse::{Features, Layout, Transpose, Weights};
//!
//! let rows: Features = [vec![(0, 1.0)], vec![(0, 1.0), (1, 2.0)]].into_iter().collect();
//! let weights = Weights::new(Layout::all(2, 2)?, vec![1.0, 0.0, 0.5, -1.0])?;
//! let (mut scores, mut gradient) = ([0.0; 4], [0.0; 4]);
//! weights.score(&rows, 0..2, &mut scores);
//! assert_eq!(scores, [1.0, 0.0, 2.0, -2.0]);
//! Transpose::new(&rows, weights.layout()).multiply(&scores, &mut gradient);
//! assert_eq!(gradient, [3.0, -2.0, 4.0, -4.0]);
//! # Ok::<(), trellium_sparse::ShapeError>(())
//! ```

mod census;
mod columns;
mod features;
mod layout;
mod rows;
mod scales;
mod score;
mod sum;
mod transpose;
mod weights;

pub use census::Census;
pub use columns::Columns;
pub use features::{Features, Row};
pub use layout::{Layout, ShapeError};
pub use scales::Scales;
pub use score::Scorer;
pub use sum::SparseSum;
pub use transpose::Transpose;
pub use weights::Weights;

/// The inner loops of the two products, for solvers that visit one row at a time.
pub mod kernels {
    pub use crate::rows::{prefetch_row, scatter_row, sum_rows};
}
