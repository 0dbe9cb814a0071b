//! Tables of cells: CSV, TSV and their kin.

mod cell;
mod fields;
mod head;
mod header;
mod kind;
mod options;
mod reader;
mod row;
mod rows;
mod separator;
mod splitter;

use std::sync::Arc;

use rayon::prelude::*;

pub use cell::{Decimal, is_missing, parse_number};
pub use header::{Header, MAX_COLUMNS};
pub use kind::{ColumnKind, is_clock};
pub use options::TableOptions;
pub use reader::TableReader;
pub use row::Row;
use rows::Rows;
pub use splitter::{Record, Splitter};

use crate::{Error, Source};

/// Rows in memory, each with a cell for every column of the [`Header`].
#[derive(Debug, Clone)]
pub struct Table {
    header: Arc<Header>,
    parts: Vec<Rows>,
    /// The number of rows before each part, and then in all.
    starts: Vec<usize>,
    /// The first line of the remarks or totals after the last row.
    footer: Option<usize>,
}

impl Table {
    fn new(header: Arc<Header>, parts: Vec<Rows>) -> Self {
        let mut starts = vec![0];
        parts.iter().for_each(|part| starts.push(starts[starts.len() - 1] + part.len()));
        Self { header, parts, starts, footer: None }
    }

    /// A table of some first `rows` that a tool has cut itself, to learn their header and the kinds of their
    /// columns. A first row of words is a header only if something shows it. Rows of another
    /// width are left out.
    pub fn of_sample(
        source: &Source,
        rows: &[Record],
        options: TableOptions,
    ) -> Result<Self, Error> {
        if rows.is_empty() {
            return Err(source.error("the file has no rows"));
        }
        let (header, data) = Header::find_in(source.clone(), rows, options, false)?;
        Ok(Self::of_records(header, data))
    }

    /// A table of those `rows` that fit `header`.
    pub fn of_records(header: Header, rows: &[Record]) -> Self {
        let (mut part, width) = (Rows::default(), header.len());
        for row in rows
            .iter()
            .filter(|row| row.cells.len() >= width && row.reach() <= width + header.spare)
        {
            part.push(row.line, row.cells[..width].iter().map(String::as_str));
        }
        Self::new(Arc::new(header), vec![part])
    }

    /// How the table is written, and what was dropped from it, in words.
    pub(crate) fn dialect(&self) -> Vec<String> {
        let mut words = self.header.dialect.clone();
        if self.header.notation.decimal == Some(Decimal::Comma)
            && (0..self.header.len()).any(|column| self.kind(column) == ColumnKind::Number)
        {
            words.push("decimal commas".to_owned());
        }
        words.extend(self.footer.map(|line| format!("footer from line {line}")));
        let mut spills = self.parts.iter().flat_map(|part| &part.spills);
        if let Some(first) = spills.next() {
            words.push(format!(
                "cells past the last column dropped on line {first} and {} more",
                spills.count()
            ));
        }
        words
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
        let mut values = trellium_simd::paged_zeros(self.len() * columns.len());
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

    /// This table without empty rows at its end, or a last row that only sums the others.
    fn without_footer(mut self, remark: Option<(usize, usize)>) -> Self {
        self.footer = remark.map(|(line, _)| line);
        let mut has_totals = false;
        while !self.is_empty() {
            let last = self.row(self.len() - 1);
            if !has_totals && self.holds_totals(last) {
                (self.footer, has_totals) = (Some(last.line()), true);
            } else if !last.cells().all(str::is_empty) {
                break;
            }
            let part = self.starts.partition_point(|&start| start < self.len()) - 1;
            self.parts[part].pop();
            self.starts[part + 1..].iter_mut().for_each(|start| *start -= 1);
        }
        self
    }

    fn holds_totals(&self, last: Row) -> bool {
        let is_total = |cell: &str| {
            let word = cell.trim_end_matches(':');
            ["total", "totals", "sum", "grand total"].iter().any(|t| word.eq_ignore_ascii_case(t))
        };
        let sums_up = |column: usize| {
            let number = |row: Row| row.number(column).ok().flatten();
            let sum: f64 = self.rows().take(self.len() - 1).filter_map(number).sum();
            number(last).is_some_and(|total| total != 0.0 && (total / sum - 1.0).abs() < 1e-3)
        };
        self.len() > 2 && last.cells().any(is_total) && (0..self.header.len()).any(sums_up)
    }
}
