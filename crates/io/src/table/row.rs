//! One row of a table.

use std::fmt::Display;

use super::cell::{self, Decimal, Notation, is_missing, parse_number};
use super::header::Header;
use crate::{Error, Setting, quoted};

#[inline(always)]
pub(super) fn cut<'a>(text: &'a str, cuts: &[u32], column: usize) -> &'a str {
    let cell = &text[cuts[column] as usize..cuts[column + 1] as usize - 1];
    let is_tight = |edge: Option<&u8>| edge.is_some_and(u8::is_ascii_graphic);
    let bytes = cell.as_bytes();
    if is_tight(bytes.first()) && is_tight(bytes.last()) { cell } else { cell.trim() }
}

/// One row of a [`Table`](crate::Table). Columns are counted from 0, and must exist.
#[derive(Debug, Clone, Copy)]
pub struct Row<'a> {
    pub(super) text: &'a str,
    pub(super) cuts: &'a [u32],
    pub(super) line: usize,
    pub(super) header: &'a Header,
}

impl<'a> Row<'a> {
    /// The line that the row starts on.
    pub fn line(self) -> usize {
        self.line
    }

    /// The text of a cell, without quotes or the spaces around it.
    #[inline]
    pub fn cell(self, column: usize) -> &'a str {
        cut(self.text, self.cuts, column)
    }

    /// The name of a column.
    pub fn name(self, column: usize) -> &'a str {
        &self.header.names()[column]
    }

    /// The text of every cell.
    pub fn cells(self) -> impl Iterator<Item = &'a str> + Clone {
        (0..self.header.len()).map(move |column| self.cell(column))
    }

    /// The finite number in a cell, or `None` for a [missing value](is_missing).
    #[inline(always)]
    pub fn number(self, column: usize) -> Result<Option<f64>, Error> {
        let raw = self.cuts[column] as usize..self.cuts[column + 1] as usize - 1;
        if self.header.notation.decimal != Some(Decimal::Comma)
            && let Some(number) = parse_number(&self.text.as_bytes()[raw])
        {
            return Ok(Some(number));
        }
        self.unusual_number(column)
    }

    /// As [`Self::number`], for a cell with spaces, a unit, a decimal comma, a gap or a fault.
    #[inline(never)]
    fn unusual_number(self, column: usize) -> Result<Option<f64>, Error> {
        let text = self.cell(column);
        match self.header.notation.number(text, self.unit(column)) {
            None if !is_missing(text) => Err(self.not_a_number(column)),
            number => Ok(number),
        }
    }

    /// An error about this row.
    pub fn error(self, message: impl Display) -> Error {
        self.header.source().error_at(self.line, message)
    }

    /// An error that quotes a cell and says what was `expected` in its place.
    pub fn unexpected(self, column: usize, expected: impl Display) -> Error {
        let (name, found) = (quoted(&self.header.names()[column]), quoted(self.cell(column)));
        self.error(format!("column {name} holds {found}, expected {expected}"))
    }

    fn unit(self, column: usize) -> Option<&'a cell::Unit> {
        self.header.units.get(column)?.as_ref()
    }

    #[cold]
    fn not_a_number(self, column: usize) -> Error {
        let text = self.cell(column);
        let reads_with = |decimal| {
            Notation { decimal: Some(decimal), thousands: None }
                .number(text, self.unit(column))
                .is_some()
        };
        let expected = if reads_with(Decimal::Comma) && reads_with(Decimal::Point) {
            let error = self.unexpected(column, "a number that can be read in only one way");
            return error.remedy("pass", Setting::Thousands, ",").remedy(
                "or",
                Setting::Decimal,
                "comma",
            );
        } else if reads_with(Decimal::Comma) {
            "a decimal point, as elsewhere"
        } else if reads_with(Decimal::Point) {
            "a decimal comma, as elsewhere"
        } else if cell::looks_numeric(text) {
            "a plain number, or the same unit in every cell"
        } else if text.parse::<f64>().is_ok() {
            "a finite number or an empty cell"
        } else {
            "a number or an empty cell"
        };
        self.unexpected(column, expected)
    }
}
