//! What the user can say about a table.

use super::Decimal;
use super::cell::Notation;
use crate::Syntax;

/// How to read a table. Whatever is not set is detected from the first rows.
#[derive(Debug, Clone, Copy, Default)]
pub struct TableOptions {
    pub(super) syntax: Option<Syntax>,
    pub(super) separator: Option<u8>,
    pub(super) header: Option<bool>,
    pub(super) skip: Option<usize>,
    pub(super) quotes: Option<bool>,
    pub(super) notation: Notation,
    pub(super) keep_empty_rows: bool,
}

impl TableOptions {
    /// Options that leave everything to the file.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether the rows are cells, JSON objects or fastText's lines.
    pub fn syntax(self, syntax: Syntax) -> Self {
        Self { syntax: Some(syntax), ..self }
    }

    /// The ASCII character between cells. A space stands for any run of spaces and tabs.
    pub fn separator(self, separator: u8) -> Self {
        Self { separator: Some(separator), ..self }
    }

    /// Whether the first row names the columns.
    pub fn header(self, header: bool) -> Self {
        Self { header: Some(header), ..self }
    }

    /// The number of lines above the table.
    pub fn skip(self, lines: usize) -> Self {
        Self { skip: Some(lines), ..self }
    }

    /// Whether quotes enclose cells. If not, they are text.
    pub fn quotes(self, quotes: bool) -> Self {
        Self { quotes: Some(quotes), ..self }
    }

    /// The decimal mark.
    pub fn decimal(self, decimal: Decimal) -> Self {
        Self { notation: Notation { decimal: Some(decimal), ..self.notation }, ..self }
    }

    /// The mark between thousands. A comma or a point makes the other one the decimal mark.
    pub fn thousands(self, mark: char) -> Self {
        let implied = match mark {
            ',' => Some(Decimal::Point),
            '.' => Some(Decimal::Comma),
            _ => None,
        };
        let decimal = self.notation.decimal.or(implied);
        Self { notation: Notation { decimal, thousands: Some(mark) }, ..self }
    }

    /// Keeps a row of bare separators between other rows, as a time series with a gap needs.
    /// Blank lines are always skipped.
    pub fn keep_empty_rows(self) -> Self {
        Self { keep_empty_rows: true, ..self }
    }

    /// The number of lines that are to be skipped.
    pub fn skipped(self) -> usize {
        self.skip.unwrap_or(0)
    }

    /// Whether the separator or the quotes are set.
    pub fn sets_cells(self) -> bool {
        self.separator.is_some() || self.quotes == Some(true)
    }
}
