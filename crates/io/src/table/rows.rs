//! The rows of one block of text.

use memchr::memchr;
use trellium_simd::find_bytes;

use super::cell::{is_missing, is_value};
use super::header::Header;
use super::row::{Row, cut};
use super::splitter::Splitter;
use crate::{Block, Error, Setting};

#[derive(Debug, Clone, Default)]
pub(super) struct Rows {
    /// The cells, with one byte after each.
    text: String,
    /// For each row, where each cell starts and where one more would.
    cuts: Vec<u32>,
    lines: Vec<usize>,
    /// The lines whose cells go past the last column.
    pub(super) spills: Vec<usize>,
    /// The first of the lines of words after the last row, and its number of cells. At the end of the file
    /// they are a footer.
    pub(super) remark: Option<(usize, usize)>,
    pub(super) keep_empty: bool,
}

impl Rows {
    /// Parses a [mended](Splitter::mend) block.
    pub(super) fn parse(
        block: Block,
        splitter: Splitter,
        header: &Header,
        keep_empty: bool,
    ) -> Result<Self, Error> {
        let (mut rows, separator) = (Self { keep_empty, ..Self::default() }, splitter.separator);
        if splitter.quotes != Some(false) && memchr(b'"', block.text.as_bytes()).is_some() {
            rows.text.reserve(block.text.len());
            splitter.rows(&block, |line, record| {
                // Writers mark the missing value of a lone column as `""`.
                let is_blank = record.len() == 1 && (header.len() > 1 || !record[0].is_empty());
                let first = rows.write(record);
                rows.end_row(first, line, header, is_blank)
            })?;
            return Ok(rows);
        }
        let ends = find_bytes(block.text.as_bytes(), [separator, b'\n']);
        let (mut first, mut line) = (0, block.first_line);
        rows.text = block.text;
        rows.cuts.reserve(ends.len() + ends.len() / header.len() + 1);
        rows.lines.reserve(ends.len() / header.len());
        rows.cuts.push(0);
        let least_word = if header.starts_with_values { b':' } else { u8::MAX };
        for end in ends {
            rows.cuts.push(end as u32 + 1);
            let bytes = rows.text.as_bytes();
            if bytes[end] == b'\n' {
                let (count, start) =
                    (rows.cuts.len() - first - 1, bytes[rows.cuts[first] as usize]);
                let is_usual = (b'$'..least_word).contains(&start) && start != separator;
                if count == header.len() && is_usual && rows.remark.is_none() {
                    rows.lines.push(line);
                } else {
                    rows.end_row(first, line, header, count == 1)?;
                }
                (first, line) = (rows.cuts.len(), line + 1);
                rows.cuts.push(end as u32 + 1);
            }
        }
        rows.cuts.pop();
        Ok(rows)
    }

    /// Adds a row with a cell for each column.
    pub(super) fn push<'a>(&mut self, line: usize, cells: impl IntoIterator<Item = &'a str>) {
        self.write(cells);
        self.lines.push(line);
    }

    /// Adds cells, and returns where their cuts start.
    fn write<'a>(&mut self, cells: impl IntoIterator<Item = &'a str>) -> usize {
        let first = self.cuts.len();
        self.cuts.push(self.text.len() as u32);
        for cell in cells {
            self.text.extend([cell, "\n"]);
            self.cuts.push(self.text.len() as u32);
        }
        first
    }

    /// Keeps or drops the row whose cuts start at `first`.
    fn end_row(
        &mut self,
        first: usize,
        line: usize,
        header: &Header,
        is_blank: bool,
    ) -> Result<(), Error> {
        let (count, width) = (self.cuts.len() - first - 1, header.len());
        let cell = |at| cut(&self.text, &self.cuts[first..], at);
        let reach = (0..count).rfind(|&at| !cell(at).is_empty()).map_or(0, |last| last + 1);
        let fits = count >= width && reach <= width + header.spare;
        let is_alone = reach == 1 && width > 1 && (header.starts_with_values || count == 1);
        let is_comment = cell(0).starts_with('#')
            && !is_missing(cell(0))
            && (!fits
                || header.starts_with_values
                    && (matches!(cell(0), "#" | "##") || cell(0).starts_with("# ")));
        let is_remark = || {
            (is_alone || !fits && header.starts_with_values)
                && !is_missing(cell(0))
                && !is_value(cell(0))
        };
        let is_gap = self.keep_empty && !is_blank && count >= width && self.remark.is_none();
        if reach == 0 && !is_gap || is_comment && header.starts_with_values {
            self.cuts.truncate(first);
        } else if is_comment || is_remark() {
            self.remark.get_or_insert((line, count));
            self.cuts.truncate(first);
        } else if !fits || self.remark.is_some() {
            return Err(misfit(header, self.remark.unwrap_or((line, count))));
        } else {
            if reach > width {
                self.spills.push(line);
            }
            self.cuts.truncate(first + width + 1);
            self.lines.push(line);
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

    /// Drops the last row.
    pub(super) fn pop(&mut self) {
        self.lines.pop();
    }
}

/// The error for a `line` of `count` cells that is no row.
pub(super) fn misfit(header: &Header, (line, count): (usize, usize)) -> Error {
    let what = match count.cmp(&header.len()) {
        std::cmp::Ordering::Equal => {
            "the row holds only a remark; delete it, or start it with \"# \"".to_owned()
        }
        order => {
            let advice = if order.is_gt() {
                "put quotes around a cell that holds the separator"
            } else {
                "give every column a cell, empty if need be"
            };
            format!("the row has {count} cells, expected {}; {advice}", header.len())
        }
    };
    let error = header.source().error_at(line, what);
    let is_at_top = line <= header.data_line + 1;
    if is_at_top {
        error.remedy("or give the number of lines above the table with", Setting::Skip, "")
    } else {
        error
    }
}
