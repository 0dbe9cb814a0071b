//! Sparse log-linear models.

mod sparse;

pub use sparse::{Features, Layout, Row, ShapeError, Transpose, Weights};
