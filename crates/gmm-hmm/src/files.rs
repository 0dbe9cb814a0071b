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
mod stored;
mod words;

pub use dataset::Dataset;
pub use live::LiveFilter;
pub use saved::{Model, Saved, Training};

/// The part that each column of a table plays, by name. Columns without one are carried along.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Schema {
    /// The values of a frame, in order. Empty stands for every column of measurements.
    pub columns: Vec<String>,
    /// The column that names each row's sequence. Without it, all rows are one sequence, unless the same
    /// dates repeat under another column.
    pub sequence: Option<String>,
    /// The column that holds each sequence's class.
    pub label: Option<String>,
}

/// The further parts that columns may play, by name.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Roles {
    /// Columns that are only carried along: they neither order the rows nor name sequences.
    pub ignored: Vec<String>,
    /// Columns to model even if they do not look like measurements.
    pub included: Vec<String>,
    /// The covariates, which follow the modelled values in each frame.
    pub covariates: Vec<String>,
    /// Columns whose words are symbols, and those words. A word's value is its place in the list, or −1 if it is
    /// not there. An empty list is filled from the data, unless the column holds numbers.
    pub symbols: Vec<(String, Vec<String>)>,
    /// Whether every column of words that repeat holds symbols.
    pub takes_words: bool,
    /// The column with the true state of some rows.
    pub known_states: Option<String>,
    /// The name of each state, if that column does not just number them from 0.
    pub state_names: Vec<String>,
}

impl Roles {
    /// The words of a `column` of symbols.
    pub fn symbols_of(&self, column: &str) -> Option<&[String]> {
        self.symbols
            .iter()
            .find(|(name, words)| name == column && !words.is_empty())
            .map(|(_, words)| &words[..])
    }
}

impl Schema {
    /// Whether the columns are known by number alone, as those of a file without a header are.
    fn is_numbered(&self) -> bool {
        self.columns.iter().zip(1..).all(|(name, number): (_, usize)| *name == number.to_string())
    }
}
