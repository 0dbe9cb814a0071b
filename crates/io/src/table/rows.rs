//! Cutting lines into cells.

use std::fmt::Display;

use memchr::memchr;
use trellium_simd::find_bytes;

use super::{Decimal, Header, cell, is_missing, parse_number};
use crate::block::count_lines;
use crate::{Block, Error, Setting, quoted};

/// The rows of one block.
#[derive(Debug, Clone, Default)]
pub(super) struct Rows {
    /// The cells, with one byte after each.
    text: String,
    /// For each row, where each cell starts and where one more would.
    cuts: Vec<u32>,
    lines: Vec<usize>,
}

impl Rows {
    /// Parses a block that ends outside quotes.
    pub(super) fn parse(
        mut block: Block,
        separator: u8,
        header: &Header,
        keep_empty: bool,
    ) -> Result<Self, Error> {
        let mut rows = Self::default();
        if separator == b' ' {
            block.text = single_spaced(&block.text);
        }
        if memchr(b'"', block.text.as_bytes()).is_some() {
            let mut text = String::with_capacity(block.text.len());
            for (line, record) in records(&block, separator) {
                let first = rows.cuts.len();
                rows.cuts.push(text.len() as u32);
                for cell in &record {
                    text.extend([cell, "\n"]);
                    rows.cuts.push(text.len() as u32);
                }
                // Writers mark the missing value of a lone column as `""`.
                let is_blank = record.len() == 1 && (header.len() > 1 || !record[0].is_empty());
                rows.end_row(&text, first, line, header, keep_empty && !is_blank)?;
            }
            return Ok(Self { text, ..rows });
        }
        let (bytes, mut first, mut line) = (block.text.as_bytes(), 0, block.first_line);
        let ends = find_bytes(bytes, [separator, b'\n']);
        rows.cuts.reserve(ends.len() + ends.len() / header.len() + 1);
        rows.lines.reserve(ends.len() / header.len());
        rows.cuts.push(0);
        for end in ends {
            rows.cuts.push(end as u32 + 1);
            if bytes[end] == b'\n' {
                let (count, start) =
                    (rows.cuts.len() - first - 1, bytes[rows.cuts[first] as usize]);
                if count == header.len() && start.is_ascii_graphic() && start != separator {
                    rows.lines.push(line);
                } else {
                    rows.end_row(&block.text, first, line, header, keep_empty && count > 1)?;
                }
                (first, line) = (rows.cuts.len(), line + 1);
                rows.cuts.push(end as u32 + 1);
            }
        }
        rows.cuts.pop();
        Ok(Self { text: block.text, ..rows })
    }

    /// Keeps or drops the row whose cuts start at `first`.
    fn end_row(
        &mut self,
        text: &str,
        first: usize,
        line: usize,
        header: &Header,
        keep_empty: bool,
    ) -> Result<(), Error> {
        let (cuts, width) = (&self.cuts[first..], header.len());
        let count = cuts.len() - 1;
        let empty_from = |from: usize| (from..count).all(|at| cut(text, cuts, at).is_empty());
        if empty_from(0) && !(keep_empty && count >= width) {
            self.cuts.truncate(first);
        } else if count >= width && empty_from(width) {
            self.cuts.truncate(first + width + 1);
            self.lines.push(line);
        } else {
            let advice = match count > width {
                _ if cut(text, cuts, 0).starts_with("```") => "delete the code fence",
                true => "put quotes around a cell that holds the separator",
                false => "give every column a cell, empty if need be",
            };
            let what = format!("the row has {count} cells, expected {width}; {advice}");
            return Err(header.source().error_at(line, what));
        }
        Ok(())
    }

    pub(super) fn len(&self) -> usize {
        self.lines.len()
    }

    #[inline]
    pub(super) fn row<'a>(&'a self, index: usize, header: &'a Header) -> Row<'a> {
        let cuts = &self.cuts[index * (header.len() + 1)..][..=header.len()];
        Row { text: &self.text, cuts, line: self.lines[index], header }
    }

    /// Drops the empty rows at the end, and tells whether any row is left.
    pub(super) fn trim_end(&mut self, header: &Header) -> bool {
        while self.len() > 0 && self.row(self.len() - 1, header).cells().all(str::is_empty) {
            self.lines.pop();
        }
        self.len() > 0
    }
}

#[inline(always)]
fn cut<'a>(text: &'a str, cuts: &[u32], column: usize) -> &'a str {
    let cell = &text[cuts[column] as usize..cuts[column + 1] as usize - 1];
    let is_tight = |edge: Option<&u8>| edge.is_some_and(u8::is_ascii_graphic);
    let bytes = cell.as_bytes();
    if is_tight(bytes.first()) && is_tight(bytes.last()) { cell } else { cell.trim() }
}

/// `text` with one space between the fields of each line.
pub(super) fn single_spaced(text: &str) -> String {
    let mut spaced = String::with_capacity(text.len());
    for line in text.lines() {
        for (index, field) in line.split_ascii_whitespace().enumerate() {
            spaced.extend([if index == 0 { "" } else { " " }, field]);
        }
        spaced.push('\n');
    }
    spaced
}

/// The records of a block, each with the line that it starts on.
pub(super) fn records(
    block: &Block,
    separator: u8,
) -> impl Iterator<Item = (usize, csv::StringRecord)> {
    let bytes = block.text.as_bytes();
    let mut builder = csv::ReaderBuilder::new();
    let reader = builder.has_headers(false).flexible(true).delimiter(separator).from_reader(bytes);
    let (mut line, mut counted) = (block.first_line, 0);
    // Valid UTF-8 in memory, with any number of cells allowed, leaves nothing to fail.
    reader.into_records().map_while(Result::ok).map(move |record| {
        let after_last = record.position().map_or(0, |position| position.byte() as usize);
        let start = after_last + bytes[after_last..].iter().take_while(|&&b| b == b'\n').count();
        line += count_lines(&bytes[std::mem::replace(&mut counted, start)..start]);
        (line, record)
    })
}

/// One row of a [`Table`](crate::Table). Columns are counted from 0, and must exist.
#[derive(Debug, Clone, Copy)]
pub struct Row<'a> {
    text: &'a str,
    cuts: &'a [u32],
    line: usize,
    header: &'a Header,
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

    /// The text of every cell.
    pub fn cells(self) -> impl Iterator<Item = &'a str> + Clone {
        (0..self.header.len()).map(move |column| self.cell(column))
    }

    /// The finite number in a cell, or `None` for a [missing value](is_missing).
    #[inline(always)]
    pub fn number(self, column: usize) -> Result<Option<f64>, Error> {
        let raw = self.cuts[column] as usize..self.cuts[column + 1] as usize - 1;
        let is_plain = self.header.decimal != Some(Decimal::Comma);
        match is_plain.then(|| parse_number(&self.text.as_bytes()[raw])).flatten() {
            None => self.unusual_number(column),
            number => Ok(number),
        }
    }

    /// As [`Self::number`], for a cell with spaces, a decimal comma, a gap or a fault.
    #[inline(never)]
    fn unusual_number(self, column: usize) -> Result<Option<f64>, Error> {
        let text = self.cell(column);
        match cell::number(text, self.header.decimal) {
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

    #[cold]
    fn not_a_number(self, column: usize) -> Error {
        let text = self.cell(column);
        let reads_with = |decimal| cell::number(text, Some(decimal)).is_some();
        if reads_with(Decimal::Comma) {
            let error = self.unexpected(column, "a decimal point");
            return error.remedy(
                "remove the commas between thousands, or pass",
                Setting::Decimal,
                "comma",
            );
        }
        let expected = if reads_with(Decimal::Point) {
            "a decimal comma, as elsewhere; remove the points between thousands"
        } else if cell::looks_numeric(text) {
            "a plain number, with no unit, brackets or marks between thousands"
        } else if text.parse::<f64>().is_ok() {
            "a finite number or an empty cell"
        } else {
            "a number or an empty cell"
        };
        self.unexpected(column, expected)
    }
}
