//! Tables of cells: CSV, TSV and their kin.

mod cell;
mod dialect;
mod header;
mod kind;
mod quotes;
mod reader;
mod rows;

use std::sync::Arc;

use rayon::prelude::*;

pub use cell::{Decimal, is_missing, parse_number};
pub use header::{Header, MAX_COLUMNS};
pub use kind::ColumnKind;
pub use reader::{TableOptions, TableReader};
pub use rows::Row;
use rows::Rows;

use crate::{Error, Source};

/// Rows in memory, each with a cell for every column of the [`Header`].
#[derive(Debug, Clone)]
pub struct Table {
    header: Arc<Header>,
    parts: Vec<Rows>,
    /// The number of rows before each part, and then in all.
    starts: Vec<usize>,
}

impl Table {
    fn new(header: Arc<Header>, parts: Vec<Rows>) -> Self {
        let mut starts = vec![0];
        parts.iter().for_each(|part| starts.push(starts[starts.len() - 1] + part.len()));
        Self { header, parts, starts }
    }

    /// The names of the columns.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The name of the file, which makes errors about it.
    pub fn source(&self) -> &Source {
        self.header.source()
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.starts[self.parts.len()]
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The row at `index`, which must be below [`len`](Self::len).
    pub fn row(&self, index: usize) -> Row<'_> {
        let part = self.starts.partition_point(|&start| start <= index) - 1;
        self.parts[part].row(index - self.starts[part], &self.header)
    }

    /// The rows, in order.
    pub fn rows(&self) -> impl DoubleEndedIterator<Item = Row<'_>> + Clone {
        self.parts.iter().flat_map(|part| (0..part.len()).map(|at| part.row(at, &self.header)))
    }

    /// The cells of one column, in order.
    pub fn cells(&self, column: usize) -> impl DoubleEndedIterator<Item = &str> + Clone {
        self.rows().map(move |row| row.cell(column))
    }

    /// The numbers in `columns`, row after row, with NaN for a missing value. Anything else
    /// that is not a finite number is an error.
    pub fn numbers(&self, columns: &[usize]) -> Result<Vec<f64>, Error> {
        let mut values = vec![0.0; self.len() * columns.len()];
        let mut rest = &mut values[..];
        let outputs: Vec<_> = (self.parts.iter())
            .map(|part| rest.split_off_mut(..part.len() * columns.len()).unwrap_or_default())
            .collect();
        let parse = |(part, output): (&Rows, &mut [f64])| {
            for (at, values) in output.chunks_mut(columns.len().max(1)).enumerate() {
                let row = part.row(at, &self.header);
                for (value, &column) in values.iter_mut().zip(columns) {
                    *value = row.number(column)?.unwrap_or(f64::NAN);
                }
            }
            Ok(())
        };
        let results: Vec<Result<(), Error>> =
            self.parts.par_iter().zip(outputs).with_max_len(1).map(parse).collect();
        results.into_iter().collect::<Result<(), _>>()?;
        Ok(values)
    }

    /// Refuses a last row that only sums the others, as spreadsheets have.
    fn refuse_totals(&self) -> Result<(), Error> {
        let Some(last) = self.rows().next_back().filter(|_| self.len() > 2) else { return Ok(()) };
        let is_total = |cell: &str| {
            let word = cell.trim_end_matches(':');
            ["total", "totals", "sum", "grand total"].iter().any(|t| word.eq_ignore_ascii_case(t))
        };
        let sums_up = |column: usize| {
            let number = |row: Row| row.number(column).ok().flatten();
            let sum: f64 = self.rows().take(self.len() - 1).filter_map(number).sum();
            number(last).is_some_and(|total| total != 0.0 && (total / sum - 1.0).abs() < 1e-3)
        };
        if last.cells().any(is_total) && (0..self.header.len()).any(sums_up) {
            return Err(last.error("this row holds the totals of the others; delete it"));
        }
        Ok(())
    }
}
