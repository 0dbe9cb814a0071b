//! Reading a table, whole or piece by piece.

use std::sync::Arc;

use super::dialect::Dialect;
use super::quotes::close_quotes;
use super::{Decimal, Header, Rows, Table};
use crate::{Block, Error, Text, map_in_order};

/// How to read a table. Whatever is not set is read off the first rows.
#[derive(Debug, Clone, Copy, Default)]
pub struct TableOptions {
    pub(super) separator: Option<u8>,
    pub(super) header: Option<bool>,
    pub(super) decimal: Option<Decimal>,
    pub(super) keep_empty_rows: bool,
}

impl TableOptions {
    /// Options that leave everything to the file.
    pub fn new() -> Self {
        Self::default()
    }

    /// The ASCII character between cells. A space stands for any run of spaces and tabs.
    pub fn separator(self, separator: u8) -> Self {
        Self { separator: Some(separator), ..self }
    }

    /// Whether the first row names the columns.
    pub fn header(self, header: bool) -> Self {
        Self { header: Some(header), ..self }
    }

    /// The decimal mark.
    pub fn decimal(self, decimal: Decimal) -> Self {
        Self { decimal: Some(decimal), ..self }
    }

    /// Keeps a row of bare separators between other rows, as a time series with a gap needs.
    /// Blank lines are always skipped.
    pub fn keep_empty_rows(self) -> Self {
        Self { keep_empty_rows: true, ..self }
    }

    /// Reads a whole table, in parallel. One without rows is an error.
    pub fn read(self, text: Text) -> Result<Table, Error> {
        self.open(text)?.read_all()
    }

    /// Reads as far as the first row. A table without rows is an error.
    pub fn open(self, mut text: Text) -> Result<TableReader, Error> {
        let source = text.source().clone();
        if self.separator.is_some_and(|mark| !mark.is_ascii() || b"\n\"".contains(&mark)) {
            return Err(source.error("the separator must be an ASCII character, and no quote"));
        }
        let mut first = Block { text: String::new(), first_line: 1 };
        let mut has_header = false;
        while let Some(block) = text.next().transpose()? {
            if block.text.trim_ascii().is_empty() && first.text.is_empty() {
                first.first_line = block.line_at(block.text.len());
                continue;
            }
            first.text.push_str(&block.text);
            let Some(dialect) = Dialect::detect(&first, &self, &source)? else { continue };
            let Dialect { separator, header, data_line } = dialect;
            has_header = true;
            if let Some(data_line) = data_line {
                let skipped = first.lines().take_while(|&(line, _)| line < data_line);
                let length = skipped.map(|(_, line)| line.len() + 1).sum::<usize>();
                let first = Block { text: first.text.split_off(length), first_line: data_line };
                let (header, keep_empty_rows) = (Arc::new(header), self.keep_empty_rows);
                let first = Some(first);
                return Ok(TableReader { text, first, separator, header, keep_empty_rows });
            }
        }
        let what =
            if has_header { "the table has a header and no rows" } else { "the file is empty" };
        Err(source.error(what))
    }
}

/// An iterator over the pieces of a table, each a [`Table`] of the next rows. Over a
/// [streaming](Text::streaming) text, a row is handed out as soon as it arrives.
pub struct TableReader {
    text: Text,
    first: Option<Block>,
    separator: u8,
    header: Arc<Header>,
    keep_empty_rows: bool,
}

impl TableReader {
    /// The names of the columns.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// All the rows that are left.
    pub fn read_all(mut self) -> Result<Table, Error> {
        self.read_blocks(usize::MAX)
    }

    /// The rows of the next `count` blocks of text, parsed in parallel; none at the end.
    pub fn read_piece(&mut self, count: usize) -> Result<Option<Table>, Error> {
        let is_over = self.first.is_none() && self.text.peek()?.is_none();
        (!is_over).then(|| self.read_blocks(count.max(1))).transpose()
    }

    fn read_blocks(&mut self, count: usize) -> Result<Table, Error> {
        let (separator, keep_empty) = (self.separator, self.keep_empty_rows);
        let header = self.header.clone();
        let (blocks, mut parts) = (std::iter::from_fn(|| self.next_block()), Vec::new());
        let parse =
            |block: Result<Block, Error>| Rows::parse(block?, separator, &header, keep_empty);
        map_in_order(blocks.take(count), parse, |rows| rows.map(|rows| parts.push(rows)))?;
        while parts.pop_if(|last| !last.trim_end(&header)).is_some() {}
        let table = Table::new(header, parts);
        table.refuse_totals()?;
        Ok(table)
    }

    fn next_block(&mut self) -> Option<Result<Block, Error>> {
        let block = self.first.take().map(Ok).or_else(|| self.text.next())?;
        Some(block.and_then(|mut block| {
            close_quotes(&mut block, self.separator, self.header.source(), || self.text.next())?;
            Ok(block)
        }))
    }
}

impl Iterator for TableReader {
    type Item = Result<Table, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let block = self.next_block()?;
        let parse = |block| Rows::parse(block, self.separator, &self.header, self.keep_empty_rows);
        Some(block.and_then(parse).map(|rows| Table::new(self.header.clone(), vec![rows])))
    }
}
