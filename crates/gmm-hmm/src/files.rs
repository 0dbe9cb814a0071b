//! Data and models in files.

mod dataset;
mod json;
mod layout;
mod live;
mod measurements;
#[cfg(feature = "npy")]
mod npy;
mod order;
mod panel;
mod saved;

pub use dataset::Dataset;
pub use live::LiveFilter;
pub use saved::{Model, Saved};

/// The part that each column of a table plays, by name. Columns without one are carried along.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Schema {
    /// The values of a frame, in order. Empty stands for every column of measurements.
    pub columns: Vec<String>,
    /// The column that names each row's sequence. Without it, all rows are one sequence, unless the same
    /// dates repeat under another column.
    pub sequence: Option<String>,
    /// The column that holds each sequence's class.
    pub label: Option<String>,
}

impl Schema {
    /// Whether the columns are known by number alone, as those of a file without a header are.
    fn is_numbered(&self) -> bool {
        self.columns.iter().zip(1..).all(|(name, number): (_, usize)| *name == number.to_string())
    }
}
