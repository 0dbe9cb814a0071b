//! Telling what a column holds.

use trellium_text::{Vocabulary, Words};

use super::Table;
use super::cell::{is_missing, looks_numeric};
use crate::date::is_compact_date;
use crate::{Moment, Name};

/// What a column holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ColumnKind {
    /// Numbers, in at least half of the cells. Reading it as numbers reports any stray word.
    Number,
    /// Numbers that move in even steps, and may start again: see [`is_clock`].
    Clock,
    /// Row numbers or ids: pandas' unnamed index, a count in steps of 1, or single words or whole
    /// numbers that all differ, the latter under a name such as `id`.
    Index,
    /// Dates or times, or numbers that could be such under a name such as `year` or `time`.
    Date,
    /// Words or short phrases that repeat.
    Category,
    /// Phrases that mostly differ, or long ones.
    Text,
    /// Only missing values.
    Empty,
}

/// How many cells decide the kind.
const SAMPLE: usize = 1000;
/// With fewer rows, cells may all differ by chance.
const FEW: usize = 20;

impl Table {
    /// What `column` holds.
    pub fn kind(&self, column: usize) -> ColumnKind {
        let rows =
            Vec::from_iter(self.rows().filter(|row| !is_missing(row.cell(column))).take(SAMPLE));
        let sample = Vec::from_iter(rows.iter().map(|row| row.cell(column)));
        let mostly = |test: &dyn Fn(usize) -> bool| {
            let spread = (0..sample.len()).step_by(sample.len().div_ceil(100) | 1);
            2 * spread.clone().filter(|&at| test(at)).count() >= spread.len()
        };
        let name = Name::of(&self.header.names()[column]);
        let is_numeric = mostly(&|at| {
            looks_numeric(sample[at]) || self.header.units.get(column).is_some_and(Option::is_some)
        });
        let has_digits = |at: usize| sample[at].bytes().filter(u8::is_ascii_digit).count() >= 4;
        let all_differ = || Vocabulary::from_iter(&sample).len() == sample.len();
        if sample.is_empty() {
            ColumnKind::Empty
        } else if mostly(&|at| Moment::parse(sample[at]).is_some())
            || sample.iter().all(|cell| is_compact_date(cell))
            || name == Some(Name::Date) && !is_numeric && mostly(&has_digits)
        {
            ColumnKind::Date
        } else if column == 0 && self.header.starts_unnamed
            || name == Some(Name::Id)
                && !sample.iter().any(|cell| cell.contains(['.', ',']))
                && all_differ()
        {
            ColumnKind::Index
        } else if is_numeric {
            self.kind_of_numbers(column, name)
        } else {
            kind_of_words(&sample)
        }
    }

    fn kind_of_numbers(&self, column: usize, name: Option<Name>) -> ColumnKind {
        let numbers = self.rows().filter_map(|row| row.number(column).unwrap_or(Some(f64::NAN)));
        let mut steps = numbers.clone().zip(numbers.clone().skip(1)).map(|(from, to)| to - from);
        let is_ordered =
            || steps.clone().all(|step| step >= 0.0) || steps.clone().all(|step| step <= 0.0);
        // A year, a spreadsheet's serial date or a timestamp.
        let is_date = |x: f64| {
            x >= 1e8 || (2e4..6e4).contains(&x) || (1600.0..2200.0).contains(&x) && x.fract() == 0.0
        };
        let is_time = match name {
            Some(Name::Date) => is_ordered() || numbers.clone().all(is_date),
            Some(Name::Time) => is_ordered() || is_clock(numbers.clone()),
            _ => false,
        };
        if is_time {
            ColumnKind::Date
        } else if !is_clock(numbers.clone()) {
            ColumnKind::Number
        } else if self.header.len() > 1 && steps.all(|step| step == 1.0) {
            ColumnKind::Index
        } else {
            ColumnKind::Clock
        }
    }
}

fn kind_of_words(sample: &[&str]) -> ColumnKind {
    let (distinct, mut words, mut splitter) = (Vocabulary::from_iter(sample), 0, Words::new());
    let is_prose = |cell: &&str| cell.contains(char::is_whitespace) || !cell.is_ascii();
    distinct.iter().filter(is_prose).for_each(|cell| splitter.split(cell, |_| words += 1));
    let varies = 2 * distinct.len() > sample.len();
    if words >= distinct.len() * if varies { 2 } else { 6 } {
        ColumnKind::Text
    } else if distinct.len() < sample.len() || sample.len() < FEW {
        ColumnKind::Category
    } else {
        ColumnKind::Index
    }
}

/// Whether five or more `numbers` move in even steps, as a counter or a clock does. A longer run of them
/// may have a few gaps, and may start again.
pub fn is_clock(numbers: impl Iterator<Item = f64> + Clone) -> bool {
    let steps = numbers.clone().zip(numbers.skip(1)).map(|(from, to)| to - from);
    let mut first = Vec::from_iter(steps.clone().take(FEW));
    first.sort_unstable_by(f64::total_cmp);
    let usual = first.get(first.len() / 2).copied().unwrap_or(0.0);
    let is_even = |most: usize| {
        let [mut even, mut back, mut other] = [0; 3];
        for ratio in steps.clone().take(most).map(|step| step / usual) {
            *(if (ratio - 1.0).abs() < 0.01 {
                &mut even
            } else if ratio < 0.0 {
                &mut back
            } else {
                &mut other
            }) += 1;
        }
        back + other == 0 || even >= FEW / 2 && 3 * back <= 2 * even && 10 * other <= even
    };
    first.len() >= 4 && usual != 0.0 && is_even(10 * FEW) && is_even(usize::MAX)
}
