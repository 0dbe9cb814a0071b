//! CSV that is safe to open in a spreadsheet.

use std::borrow::Cow;
use std::io::{self, Write};

use crate::parse_number;

/// Writes CSV cell by cell. Text that a spreadsheet would run as a formula gets a leading `'`;
/// a number never does.
#[derive(Debug)]
pub struct CsvWriter<W: Write> {
    writer: csv::Writer<W>,
}

impl<W: Write> CsvWriter<W> {
    /// A buffered writer. Call [`flush`](Self::flush) at the end to learn of errors.
    pub fn new(writer: W) -> Self {
        let mut builder = csv::WriterBuilder::new();
        Self { writer: builder.flexible(true).buffer_capacity(1 << 16).from_writer(writer) }
    }

    /// Writes a cell of text.
    pub fn text(&mut self, cell: &str) -> io::Result<()> {
        if is_formula(cell) { self.field(&format!("'{cell}")) } else { self.field(cell) }
    }

    /// Writes the shortest digits that give `value` back, or an empty cell for NaN.
    pub fn number(&mut self, value: f64) -> io::Result<()> {
        let mut buffer = zmij::Buffer::new();
        let digits = if value.is_nan() { "" } else { buffer.format(value) };
        self.field(digits.strip_suffix(".0").unwrap_or(digits))
    }

    /// Ends the row.
    pub fn end_row(&mut self) -> io::Result<()> {
        self.writer.write_record(None::<&[u8]>).map_err(into_io)
    }

    /// Writes cells of text, and ends the row.
    pub fn row<S: AsRef<str>>(&mut self, cells: impl IntoIterator<Item = S>) -> io::Result<()> {
        cells.into_iter().try_for_each(|cell| self.text(cell.as_ref()))?;
        self.end_row()
    }

    /// Writes out what is buffered.
    pub fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }

    fn field(&mut self, field: &str) -> io::Result<()> {
        self.writer.write_field(field).map_err(into_io)
    }
}

/// Keeps the kind of the system's error, by which callers know a closed pipe.
fn into_io(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}

fn is_formula(cell: &str) -> bool {
    cell.starts_with(['\t', '\r'])
        || (cell.trim_start().starts_with(['=', '+', '-', '@'])
            && parse_number(cell.replace(',', ".").trim()).is_none())
}

/// One cell of text as a [`CsvWriter`] would write it, to add to a row with any `separator`.
pub fn csv_cell(cell: &str, separator: u8) -> Cow<'_, str> {
    let cell = if is_formula(cell) { format!("'{cell}").into() } else { Cow::from(cell) };
    if cell.contains(['"', '\n', separator.into()]) {
        format!("\"{}\"", cell.replace('"', "\"\"")).into()
    } else {
        cell
    }
}
