//! Reading a table, whole or piece by piece.

use std::sync::Arc;

use super::header::Header;
use super::options::TableOptions;
use super::rows::{Rows, misfit};
use super::separator::{SAMPLE_ROWS, first_lines};
use super::splitter::Splitter;
use super::{Table, fields};
use crate::{Block, Error, Source, Syntax, Text, map_in_order};

/// How the lines of a table become rows.
#[derive(Clone, Copy)]
enum Parser {
    Cells { splitter: Splitter, keep_empty: bool },
    JsonLines,
    FastText,
}

impl Parser {
    fn rows(self, block: Block, header: &Header) -> Result<Rows, Error> {
        match self {
            Self::Cells { splitter, keep_empty } => {
                Rows::parse(block, splitter, header, keep_empty)
            }
            Self::JsonLines => fields::json_rows(&block, header),
            Self::FastText => Ok(fields::fasttext_rows(&block)),
        }
    }
}

impl TableOptions {
    /// Reads a whole table, in parallel. One without rows is an error.
    pub fn read(self, text: Text) -> Result<Table, Error> {
        self.open(text)?.read_all()
    }

    /// Reads as far as the first row. A table without rows is an error. Cells keep their spelling.
    pub fn open(self, text: Text) -> Result<TableReader, Error> {
        let (source, mut text) = (text.source().clone(), text.verbatim());
        if self.separator.is_some_and(|mark| !mark.is_ascii() || b"\n\"".contains(&mark)) {
            return Err(source.error("the separator must be an ASCII character, and no quote"));
        }
        let is_plain = self.separator.is_some() || self.skip.is_some();
        let syntax =
            self.syntax.or(is_plain.then_some(Syntax::Plain)).map_or_else(|| text.syntax(), Ok)?;
        let (mut first, mut what) =
            (Block { text: String::new(), first_line: 1 }, "the file is empty");
        while let Some(block) = text.next().transpose()? {
            first.text.push_str(&block.text);
            first.drop_lines_before(self.skipped().saturating_add(1));
            if first.text.trim_ascii().is_empty() {
                first.drop_lines_before(usize::MAX);
                continue;
            }
            let (header, parser) = match syntax {
                Syntax::JsonLines => (fields::json_header(&first, &source)?, Parser::JsonLines),
                Syntax::FastText => (fields::fasttext_header(&source)?, Parser::FastText),
                Syntax::Plain | Syntax::Svmlight => {
                    let splitter = Splitter::detect(&first, self);
                    let Some(header) = self.header_of(&first, splitter, &source)? else {
                        what = "the table has a header and no rows";
                        continue;
                    };
                    (header, Parser::Cells { splitter, keep_empty: self.keep_empty_rows })
                }
            };
            first.drop_lines_before(header.data_line);
            return Ok(TableReader {
                text,
                first: Some(first),
                parser,
                header: Arc::new(header),
                remark: None,
            });
        }
        Err(source.error(what))
    }

    /// The header in `block`, if a row of data follows it.
    fn header_of(
        self,
        block: &Block,
        splitter: Splitter,
        source: &Source,
    ) -> Result<Option<Header>, Error> {
        let mut rows = splitter.sample(&first_lines(block, 0), SAMPLE_ROWS);
        for row in rows
            .iter_mut()
            .filter(|row| splitter.separator == b' ' && row.cells.len() > 1 && row.cells[0] == "#")
        {
            row.cells.remove(0);
            row.cells[0].insert_str(0, "# ");
        }
        if rows.is_empty() {
            return Ok(None);
        }
        let (mut header, data) = Header::find_in(source.clone(), &rows, self, true)?;
        header.dialect.splice(..0, splitter.describe());
        Ok((!data.is_empty()).then_some(header))
    }
}

/// An iterator over the pieces of a table, each a [`Table`] of the next rows. Over a
/// [streaming](Text::streaming) text, a row is handed out as soon as it arrives.
pub struct TableReader {
    text: Text,
    first: Option<Block>,
    parser: Parser,
    header: Arc<Header>,
    /// A remark after the rows so far, which is a fault if another row follows.
    remark: Option<(usize, usize)>,
}

impl TableReader {
    /// The names of the columns.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// All the rows that are left.
    pub fn read_all(mut self) -> Result<Table, Error> {
        let table = self.read_blocks(usize::MAX)?.without_footer(self.remark);
        if table.is_empty() {
            Err(table.source().error("the table has no rows"))
        } else {
            Ok(table)
        }
    }

    /// The rows of the next `count` blocks of text, parsed in parallel; none at the end.
    pub fn read_piece(&mut self, count: usize) -> Result<Option<Table>, Error> {
        if self.first.is_none() && self.text.peek()?.is_none() {
            return Ok(None);
        }
        Ok(Some(self.read_blocks(count.max(1))?.without_footer(self.remark)))
    }

    fn read_blocks(&mut self, count: usize) -> Result<Table, Error> {
        let (parser, header, mut remark) = (self.parser, self.header.clone(), self.remark);
        let (blocks, mut parts) = (std::iter::from_fn(|| self.next_block()), Vec::new());
        let parse = |block: Result<Block, Error>| parser.rows(block?, &header);
        map_in_order(blocks.take(count), parse, |rows| {
            let rows: &Rows = parts.push_mut(rows?);
            match remark {
                Some(remark) if rows.len() > 0 => return Err(misfit(&header, remark)),
                _ => remark = remark.or(rows.remark),
            }
            Ok(())
        })?;
        self.remark = remark;
        Ok(Table::new(header, parts))
    }

    fn next_block(&mut self) -> Option<Result<Block, Error>> {
        let block = self.first.take().map(Ok).or_else(|| self.text.next())?;
        let Parser::Cells { splitter, .. } = self.parser else { return Some(block) };
        Some(block.and_then(|mut block| {
            splitter.mend(&mut block, self.header.source(), &mut || self.text.next())?;
            Ok(block)
        }))
    }
}

impl Iterator for TableReader {
    type Item = Result<Table, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read_blocks(1).map(|table| (!table.parts.is_empty()).then_some(table)).transpose()
    }
}
