//! Telling what a column holds.

use super::Table;
use super::cell::{is_date, is_missing, looks_numeric};

/// What a column holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ColumnKind {
    /// Numbers, in at least half of the cells. Reading it as numbers reports any stray word.
    Number,
    /// Row numbers or ids: pandas' unnamed index, a count in steps of 1, or a column named as an
    /// id whose cells all differ.
    Index,
    /// Dates or times, or ordered numbers under a name such as `year` or `time`.
    Date,
    /// Words.
    Text,
    /// Only missing values.
    Empty,
}

/// How many cells decide the kind.
const SAMPLE: usize = 1000;

impl Table {
    /// What `column` holds.
    pub fn kind(&self, column: usize) -> ColumnKind {
        let sample: Vec<_> = self.cells(column).filter(|c| !is_missing(c)).take(SAMPLE).collect();
        let mostly = |test: fn(&str) -> bool| {
            2 * sample.iter().filter(|cell| test(cell)).count() >= sample.len()
        };
        let name = self.header.names()[column].to_lowercase();
        let last_word = name.rsplit([' ', '_', '-', '.']).next().unwrap_or("");
        let numbers = || self.rows().map(|row| row.number(column).ok().flatten());
        let steps = || numbers().zip(numbers().skip(1)).map(|(from, to)| Some(to? - from?));
        let all_steps = |test: fn(f64) -> bool| steps().all(|step| step.is_some_and(test));
        let is_ordered = || all_steps(|step| step >= 0.0) || all_steps(|step| step <= 0.0);
        let all_differ =
            || sample.iter().collect::<trellium_text::Vocabulary>().len() == sample.len();

        if sample.is_empty() {
            ColumnKind::Empty
        } else if mostly(is_date) {
            ColumnKind::Date
        } else if column == 0 && self.header.starts_unnamed {
            ColumnKind::Index
        } else if matches!(last_word, "date" | "datetime" | "timestamp")
            || (matches!(&*name, "time" | "year" | "day" | "t" | "frame") && is_ordered())
        {
            ColumnKind::Date
        } else if (last_word == "id" || matches!(&*name, "index" | "row" | "#"))
            && !sample.iter().any(|cell| cell.contains(['.', ',']))
            && all_differ()
        {
            ColumnKind::Index
        } else if !mostly(looks_numeric) {
            ColumnKind::Text
        } else if self.len() >= 5 && self.header.len() > 1 && all_steps(|step| step == 1.0) {
            ColumnKind::Index
        } else {
            ColumnKind::Number
        }
    }
}
