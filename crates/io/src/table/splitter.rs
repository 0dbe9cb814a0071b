//! Cutting lines into cells, with or without quotes.

use std::ops::Range;

use memchr::{memchr, memchr2};

use crate::block::count_lines;
use crate::{Block, Error, MAX_LINE_BYTES, Setting, Source};

/// The cells of one row, without their quotes or the spaces around them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Record {
    /// The line that it starts on.
    pub line: usize,
    /// The cells.
    pub cells: Vec<String>,
}

impl Record {
    /// The number of cells up to the last that is not empty.
    pub fn reach(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    /// The line that it ends on.
    pub fn last_line(&self) -> usize {
        self.line + self.cells.iter().map(|cell| count_lines(cell.as_bytes())).sum::<usize>()
    }
}

/// The separator of a table, and what its quotes mean.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Splitter {
    pub(super) separator: u8,
    /// Whether quotes enclose cells. If nothing has shown that, each one is judged by itself.
    pub(super) quotes: Option<bool>,
    /// The usual number of cells in a line.
    pub(super) width: usize,
}

type More<'a> = &'a mut dyn FnMut() -> Option<Result<Block, Error>>;

impl Splitter {
    /// The character between cells. It is 0 in a table of one column.
    pub fn separator(self) -> u8 {
        self.separator
    }

    /// Whether quotes are known to enclose cells.
    pub fn has_quotes(self) -> bool {
        self.quotes == Some(true)
    }

    /// The separator and any unusual use of quotes, in words.
    pub fn describe(self) -> Vec<String> {
        let separator = match self.separator {
            0 => "one column".to_owned(),
            b',' => "commas".to_owned(),
            b';' => "semicolons".to_owned(),
            b'\t' => "tabs".to_owned(),
            b' ' => "spaces".to_owned(),
            mark => format!("separated by {:?}", char::from(mark)),
        };
        [separator]
            .into_iter()
            .chain((self.quotes == Some(false)).then(|| "quotes are text".to_owned()))
            .collect()
    }

    /// Gives `each` the line and the cells of every row of `block`. Blank lines are no rows.
    pub fn for_each_row<E: From<Error>>(
        self,
        block: &Block,
        source: &Source,
        mut each: impl FnMut(usize, &[&str]) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut block = block.clone();
        self.mend(&mut block, source, &mut || None)?;
        self.rows(&block, |line, record| each(line, &Vec::from_iter(record.iter().map(trimmed))))
    }

    /// The first `count` rows of `block` that are not empty, whatever faults it has.
    pub fn sample(self, block: &Block, count: usize) -> Vec<Record> {
        let (mut block, mut records) = (block.clone(), Vec::new());
        _ = self.mend(&mut block, &Source::from(""), &mut || None);
        _ = self.rows(&block, |line, record| {
            let record = Record {
                line,
                cells: record.iter().map(|cell| trimmed(cell).to_owned()).collect(),
            };
            if record.reach() > 0 {
                records.push(record);
            }
            if records.len() < count { Ok(()) } else { Err(()) }
        });
        records
    }

    /// Gives `each` the rows of a [mended](Self::mend) block.
    pub(super) fn rows<E>(
        self,
        block: &Block,
        mut each: impl FnMut(usize, &csv::StringRecord) -> Result<(), E>,
    ) -> Result<(), E> {
        let bytes = block.text.as_bytes();
        let mut builder = csv::ReaderBuilder::new();
        builder.has_headers(false).flexible(true).quoting(self.quotes != Some(false));
        let mut reader = builder.delimiter(self.separator).from_reader(bytes);
        let (mut record, mut line, mut counted) = (csv::StringRecord::new(), block.first_line, 0);
        // Valid UTF-8 in memory, with any number of cells allowed, leaves nothing to fail.
        while reader.read_record(&mut record).unwrap_or(false) {
            let after_last = record.position().map_or(0, |position| position.byte() as usize);
            let start =
                after_last + bytes[after_last..].iter().take_while(|&&b| b == b'\n').count();
            line += count_lines(&bytes[std::mem::replace(&mut counted, start)..start]);
            each(line, &record)?;
        }
        Ok(())
    }

    /// Makes `block` regular CSV. It appends lines from `more` until the block ends outside quotes,
    /// and encloses the cells whose opening quote is text.
    pub(super) fn mend(self, block: &mut Block, source: &Source, more: More) -> Result<(), Error> {
        if self.separator == b' ' {
            block.text = single_spaced(&block.text);
        }
        if self.quotes == Some(false) {
            return Ok(());
        }
        let (mut edits, mut at) = (Vec::<(Range<usize>, String)>::new(), 0);
        while let Some(found) = memchr(b'"', &block.text.as_bytes()[at..]) {
            let open = at + found;
            let before = block.text[..open].trim_end_matches(|mark| self.is_padding(mark));
            let start = before.len();
            if before.bytes().last().is_some_and(|byte| !self.is_edge(byte)) {
                at = open + 1;
            } else if let Some(end) = self.closing(block, open, source, more)? {
                let cell = &block.text[open..end];
                // R writes `\"` for a quote.
                if self.separator.is_ascii_whitespace()
                    && cell.len() > 3
                    && cell.contains("\\\"")
                    && !cell[1..].contains("\"\"\"")
                {
                    let inside =
                        cell[1..cell.len() - 1].replace("\\\"\"", "\\\0").replace("\\\"", "\"\"");
                    edits.push((start..end, format!("\"{}\"", inside.replace('\0', "\"\""))));
                } else if start < open {
                    edits.push((start..open, String::new()));
                }
                at = end;
            } else {
                at = open
                    + memchr2(self.separator, b'\n', &block.text.as_bytes()[open..]).unwrap_or(0);
                edits.push((
                    start..at,
                    format!("\"{}\"", block.text[open..at].replace('"', "\"\"")),
                ));
            }
        }
        if !edits.is_empty() {
            let (mut mended, mut from) = (String::with_capacity(block.text.len()), 0);
            for (range, text) in edits {
                mended.extend([&block.text[from..range.start], &text]);
                from = range.end;
            }
            block.text = mended + &block.text[from..];
        }
        Ok(())
    }

    fn is_edge(self, byte: u8) -> bool {
        byte == self.separator || byte == b'\n'
    }

    fn is_padding(self, mark: char) -> bool {
        mark == ' ' && self.separator != b' '
    }

    fn ends_cell(self, rest: &str) -> bool {
        rest.trim_start_matches(|mark| self.is_padding(mark))
            .bytes()
            .next()
            .is_none_or(|byte| self.is_edge(byte))
    }

    fn is_whole_row(self, line: &str) -> bool {
        self.width > 1 && line.split(char::from(self.separator)).count() == self.width
    }

    /// Where the cell that opens with the quote at `open` ends, or `None` if that quote is text.
    fn closing(
        self,
        block: &mut Block,
        open: usize,
        source: &Source,
        more: More,
    ) -> Result<Option<usize>, Error> {
        let refuse = |block: &Block, what: &str| {
            let error = source
                .error_at(block.line_at(open), format!("a cell opens with a quote that {what}"));
            error.remedy("if quotes are text, pass", Setting::Quotes, "no")
        };
        let line_start = |text: &str| text[..open].rfind('\n').map_or(0, |end| end + 1);
        let mut at = open + 1;
        let end = loop {
            let text = &block.text;
            let Some(found) = memchr2(b'"', b'\n', &text.as_bytes()[at..]).map(|found| at + found)
            else {
                let next =
                    if text.len() - open > MAX_LINE_BYTES { None } else { more().transpose()? };
                let Some(next) = next else { return Err(refuse(block, "is not closed")) };
                at = text.len();
                block.text.push_str(&next.text);
                continue;
            };
            at = found + 1;
            if text.as_bytes()[found] == b'\n' {
                // Text with tabs is seldom quoted, so there a line that is a whole row is one.
                if self.separator == b'\t'
                    && self.quotes.is_none()
                    && !text[open..found].contains('\n')
                {
                    let is_row = self.is_whole_row(&text[line_start(text)..found]);
                    if is_row && text[at..].trim_ascii().is_empty() {
                        block.text.extend(more().transpose()?.map(|next| next.text));
                    }
                    let next = block.text[at..].lines().find(|line| !line.trim_ascii().is_empty());
                    if is_row && next.is_none_or(|next| self.is_whole_row(next)) {
                        return Ok(None);
                    }
                }
            } else if self.separator.is_ascii_whitespace()
                && text[..found].ends_with('\\')
                && !self.ends_cell(&text[at..])
                && (!text[at..].starts_with('"') || self.ends_cell(&text[at + 1..]))
            {
                continue;
            } else if text[at..].starts_with('"') {
                at += 1;
            } else {
                break at;
            }
        };
        let (text, cell) = (&block.text, &block.text[open..end]);
        let (breaks, ends_cell) = (count_lines(cell.as_bytes()), self.ends_cell(&text[end..]));
        if breaks == 0 {
            let is_text = !ends_cell
                && (self.separator == b'\t' || !cell.as_bytes().contains(&self.separator));
            return Ok(if is_text { None } else { Some(end) });
        } else if !ends_cell {
            return Err(refuse(block, "is not closed"));
        }
        let mut lines = text[line_start(text)..].lines().take(breaks + 1);
        if self.quotes.is_none()
            && breaks * self.width.saturating_sub(1) > 3
            && lines.all(|line| self.is_whole_row(line))
        {
            let error =
                refuse(block, &format!("takes in the next {breaks} lines, which look like rows"));
            return Err(error.remedy("if they are one cell, pass", Setting::Quotes, "yes"));
        }
        Ok(Some(end))
    }
}

fn trimmed(cell: &str) -> &str {
    cell.trim_matches(|mark: char| mark.is_whitespace() && mark != '\n')
}

/// `text` with one space between the fields of each line.
fn single_spaced(text: &str) -> String {
    let mut spaced = String::with_capacity(text.len());
    for line in text.lines() {
        for (index, field) in line.split_ascii_whitespace().enumerate() {
            spaced.extend([if index == 0 { "" } else { " " }, field]);
        }
        spaced.push('\n');
    }
    spaced
}
