//! Reading a table's separator, header and decimal mark off its first rows.

use foldhash::HashMap;

use super::cell::{self, Decimal, is_date, is_missing, looks_numeric};
use super::quotes::close_quotes;
use super::rows::{records, single_spaced};
use super::{Header, TableOptions};
use crate::{Block, Error, Source};

/// How many rows decide the separator and the header, and how many bytes at the most.
const SAMPLE_ROWS: usize = 200;
const SAMPLE_BYTES: usize = 32 << 10;
/// How many rows may stand above the header.
const TITLE_ROWS: usize = 30;
/// A separator that no text holds, for a table of one column.
const NO_SEPARATOR: u8 = 0;

/// How a table is written.
pub(super) struct Dialect {
    pub(super) separator: u8,
    pub(super) header: Header,
    /// The first line after the title and the header, if the block reaches it.
    pub(super) data_line: Option<usize>,
}

struct Record {
    line: usize,
    cells: Vec<String>,
}

impl Record {
    /// The number of cells up to the last that is not empty.
    fn reach(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    fn is_rule(&self) -> bool {
        self.cells.len() > 1 && self.cells.iter().all(|cell| cell.bytes().all(|byte| byte == b'-'))
    }

    fn is_comment(&self) -> bool {
        self.cells[0].starts_with("# ") || self.cells[0].starts_with("##")
    }
}

impl Dialect {
    /// `None` if `block` has no cells.
    pub(super) fn detect(
        block: &Block,
        options: &TableOptions,
        source: &Source,
    ) -> Result<Option<Self>, Error> {
        let head = head(block);
        let declared = head.text.lines().next().and_then(|line| line.strip_prefix("sep="));
        let declared = declared.filter(|mark| mark.len() == 1).map(|mark| mark.as_bytes()[0]);
        let separator =
            (options.separator.or(declared)).unwrap_or_else(|| separator(&head, source));
        let mut rows = sample(&head, separator, source);
        rows.drain(..usize::from(declared.is_some()).min(rows.len()));
        if rows.iter().all(|row| row.reach() == 0) {
            return Ok(None);
        }
        rows.drain(..title_rows(&rows));
        let has_header = options.header.unwrap_or_else(|| is_header(&rows));
        // NumPy marks its header as a comment. In `# of rooms`, the mark is a word.
        if let Some(name) = rows[0].cells[0].strip_prefix("# ").filter(|name| !name.contains(' '))
            && has_header
        {
            rows[0].cells[0] = name.to_owned();
        }
        // Dashes under the header underline it, or say that its columns have no units.
        let has_rule =
            has_header && !options.keep_empty_rows && rows.get(1).is_some_and(Record::is_rule);
        let above = usize::from(has_header) + usize::from(has_rule);
        let (first, data) = (&rows[0], &rows[above..]);
        // An empty column after the last is only a separator at the end of each line.
        let width = rows.iter().map(Record::reach).max().unwrap_or(0).min(first.cells.len());
        let decimal = options.decimal.or_else(|| decimal(data));
        let written = has_header.then_some(&first.cells[..]);
        let header = Header::new(source.clone(), written, width, first.line, decimal)?;
        let after = |row: &Record| {
            row.line + row.cells.iter().map(|cell| cell.matches('\n').count()).sum::<usize>() + 1
        };
        let data_line = rows[..above].last().map_or(first.line, after);
        Ok(Some(Self { separator, header, data_line: (!data.is_empty()).then_some(data_line) }))
    }
}

/// The first lines of `block`.
fn head(block: &Block) -> Block {
    let mut length = 0;
    for (count, (_, line)) in block.lines().enumerate() {
        if length > SAMPLE_BYTES && count > TITLE_ROWS {
            break;
        }
        length += line.len() + 1;
    }
    Block { text: block.text[..length].to_owned(), first_line: block.first_line }
}

/// The first rows, but for blank lines and empty rows at the top.
fn sample(head: &Block, separator: u8, source: &Source) -> Vec<Record> {
    let text = if separator == b' ' { single_spaced(&head.text) } else { head.text.clone() };
    let mut head = Block { text, ..*head };
    // A fault in the quotes is reported when the rows are read, with the separator known.
    _ = close_quotes(&mut head, separator, source, || None);
    let trimmed = |cell: &str| cell.trim_matches(|c: char| c.is_whitespace() && c != '\n').into();
    records(&head, separator)
        .map(|(line, cells)| Record { line, cells: cells.iter().map(trimmed).collect() })
        .filter(|row| row.reach() > 0)
        .map(|mut row| {
            if separator == b' ' && row.cells.len() > 1 && row.cells[0] == "#" {
                row.cells.remove(0);
                row.cells[0].insert_str(0, "# ");
            }
            row
        })
        .take(SAMPLE_ROWS)
        .collect()
}

/// The commonest value and how often it occurs. Of equally common ones, the largest.
fn mode(values: impl Iterator<Item = usize>) -> (usize, usize) {
    let mut counts = HashMap::<usize, usize>::default();
    values.for_each(|value| *counts.entry(value).or_default() += 1);
    counts.into_iter().max_by_key(|&(value, count)| (count, value)).unwrap_or((0, 0))
}

/// The separator that cuts the most rows into the same number of cells.
fn separator(head: &Block, source: &Source) -> u8 {
    let agreement = |separator: u8| {
        let rows = sample(head, separator, source);
        let (width, count) = mode(rows.iter().map(|row| row.cells.len()));
        // Prose has spaces and commas too. Where they divide a table, a header or numbers show it.
        let numeric = |row: &Record| row.cells.iter().filter(|c| is_value(c)).count() * 2 >= width;
        let is_table = match separator {
            b' ' => rows.last().is_some_and(numeric) && !rows.iter().any(is_lone_value),
            b',' => width != 2 || !is_column_of_decimal_commas(&rows),
            _ => true,
        };
        let has_several = width > 1 || rows.first().is_some_and(|row| row.cells.len() > 1);
        if is_table && has_several {
            count * 1000 / rows.len() + usize::from(width > 1) * 1000
        } else {
            0
        }
    };
    // Of equals the last wins: `1,5;2,5` has two cells, not three.
    let marks = b"|,;\t".iter().filter(|mark| head.text.as_bytes().contains(mark));
    match marks.map(|&mark| (agreement(mark), mark)).max_by_key(|&(agreement, _)| agreement) {
        Some((1.., separator)) => separator,
        _ if agreement(b' ') > 1500 => b' ',
        _ => NO_SEPARATOR,
    }
}

/// Whether a row that spaces seem to divide is one value, such as `12 kg` or `31 Jan 2024`.
fn is_lone_value(row: &Record) -> bool {
    let has_word = row.cells.iter().any(|cell| cell.starts_with(char::is_alphabetic));
    has_word && row.cells.len() > 1 && is_value(&row.cells.join(" "))
}

/// Whether the rows are one name over numbers such as `12,5`.
fn is_column_of_decimal_commas(rows: &[Record]) -> bool {
    let is_number = |row: &Record| cell::number(&row.cells.join(","), Some(Decimal::Comma));
    rows[0].cells.len() == 1 && rows[1..].iter().all(|row| is_number(row).is_some())
}

fn is_value(cell: &str) -> bool {
    looks_numeric(cell) || is_date(cell)
}

/// How many rows stand above the table: comments, and short rows that a header follows.
fn title_rows(rows: &[Record]) -> usize {
    let (reach, _) = mode(rows.iter().map(Record::reach));
    let comments = rows.iter().take(rows.len() - 1).take_while(|row| row.is_comment()).count();
    // A lone comment as wide as the table is its header, as NumPy writes it.
    let comments = comments
        - usize::from(
            comments > 0 && reach > 1 && {
                rows[comments - 1].reach() == reach && !is_header(&rows[comments..])
            },
        );
    let is_full = |row: &Record| row.reach() >= reach;
    let full = rows.iter().take(TITLE_ROWS).skip(comments).position(is_full);
    full.map(|at| comments + at).filter(|&at| is_header(&rows[at..])).unwrap_or(comments)
}

/// Whether the first of `rows` names the columns.
fn is_header(rows: &[Record]) -> bool {
    let (first, rest) = (&rows[0].cells[..rows[0].reach()], &rows[1..]);
    let is_word = |cell: &String| !is_missing(cell) && !is_value(cell);
    let below = |column: usize| {
        rest.iter().filter_map(move |row| row.cells.get(column)).filter(|cell| !is_missing(cell))
    };
    let is_integer = |cell: &String| cell.parse::<i64>().is_ok();
    if !first.iter().any(|cell| is_value(cell)) {
        return first.iter().any(is_word);
    }
    // pandas names columns 0, 1, 2 …, after an empty cell if it writes its index too.
    let numbered = first.strip_prefix(&[String::new()]).unwrap_or(first);
    if numbered.iter().enumerate().all(|(at, name)| *name == at.to_string()) {
        let fractions_below =
            |at| below(at).next().is_some() && below(at).all(|cell| !is_integer(cell));
        return numbered.len() < first.len() || (0..first.len()).all(fractions_below);
    }
    // Names such as years may look like data, but then some word stands over numbers.
    let over_values = |at| below(at).next().is_some() && below(at).all(|cell| is_value(cell));
    let values_over_words = |at: usize| is_value(&first[at]) && !is_integer(&first[at]);
    (0..first.len()).any(|at| is_word(&first[at]) && over_values(at))
        && (first.iter().filter(|cell| is_word(cell)).count() * 2 >= first.len()
            || !(0..first.len()).any(values_over_words))
}

/// The decimal mark that most cells show, if any does.
fn decimal(rows: &[Record]) -> Option<Decimal> {
    let shown = rows.iter().flat_map(|row| &row.cells).filter_map(|cell| cell::decimal_shown(cell));
    match shown.map(|mark| if mark == Decimal::Comma { 1 } else { -1 }).sum::<i64>() {
        0 => None,
        1.. => Some(Decimal::Comma),
        _ => Some(Decimal::Point),
    }
}
