//! Reading a table's separator and its use of quotes off its first lines.

use super::cell::{Decimal, Notation, is_value};
use super::head::{TITLE_ROWS, mode};
use super::options::TableOptions;
use super::splitter::{Record, Splitter};
use crate::Block;

/// How many rows decide the separator and the header, and how many bytes at the most.
pub(super) const SAMPLE_ROWS: usize = 200;
const SAMPLE_BYTES: usize = 32 << 10;
/// A separator that no text holds, for a table of one column.
const NO_SEPARATOR: u8 = 0;

/// The first lines of `block` that come after the first `skip` of the file.
pub(super) fn first_lines(block: &Block, skip: usize) -> Block {
    let mut head =
        Block { text: String::new(), first_line: block.first_line.max(skip.saturating_add(1)) };
    for (count, (_, line)) in block.lines().filter(|&(number, _)| number > skip).enumerate() {
        if head.text.len() > SAMPLE_BYTES && count > TITLE_ROWS {
            break;
        }
        head.text.extend([line, "\n"]);
    }
    head
}

impl Splitter {
    /// The separator that cuts the most of `block`'s first rows into the same number of cells,
    /// unless the `options` or Excel's `sep=;` line give one.
    pub fn detect(block: &Block, options: TableOptions) -> Self {
        let head = first_lines(block, options.skipped());
        let with = |separator| Self::judge(&head, separator, options.quotes);
        let declared = head.text.lines().next().and_then(|line| line.strip_prefix("sep="));
        let declared = declared.filter(|mark| mark.len() == 1).map(|mark| mark.as_bytes()[0]);
        if let Some(separator) = options.separator.or(declared) {
            return with(separator);
        }
        // Of equals the last wins: `1,5;2,5` has two cells, not three.
        let marks = b"|,;\t".iter().filter(|mark| head.text.as_bytes().contains(mark));
        let candidates = marks.map(|&mark| with(mark)).map(|own| (own.agreement(&head), own));
        match candidates.max_by_key(|&(agreement, _)| agreement) {
            Some((1.., splitter)) => splitter,
            _ if with(b' ').agreement(&head) > 1500 => with(b' '),
            _ => with(NO_SEPARATOR),
        }
    }

    /// The splitter for `separator`, with what `head` shows of its quotes.
    fn judge(head: &Block, separator: u8, quotes: Option<bool>) -> Self {
        let lines = Vec::from_iter(head.text.lines().filter(|line| !line.trim_ascii().is_empty()));
        let cells = |line| str::split(line, char::from(separator)).map(str::trim_ascii);
        let width = mode(lines.iter().map(|line| cells(line).count())).0;
        // Quotes show that they enclose cells by being everywhere, or by being needed.
        let (mut enclosing, mut needed, mut loose) = (0, 0, 0);
        for line in lines.iter().filter(|line| line.contains('"')) {
            let mut has_enclosed = false;
            for rest in cells(line).filter_map(|cell| cell.strip_prefix('"')) {
                let unpaired =
                    |text: &str| text.replace("\"\"", "").replace("\\\"", "").contains('"');
                match rest.strip_suffix('"').filter(|inside| !unpaired(inside)) {
                    Some(inside) => {
                        has_enclosed = true;
                        needed += usize::from(inside.contains("\"\""));
                    }
                    None if rest.is_empty() || unpaired(rest) => loose += 1,
                    None => {
                        needed += usize::from(
                            !separator.is_ascii_whitespace() && line.matches('"').count() % 2 == 0,
                        )
                    }
                }
            }
            enclosing += usize::from(has_enclosed);
        }
        let shown = if 2 * enclosing > lines.len() || needed > loose {
            Some(true)
        } else {
            (separator == b'\t' && loose > 0).then_some(false)
        };
        Self { separator, quotes: quotes.or(shown), width }
    }

    /// The share of rows with the same number of cells, in thousandths, and 1,000 more if that number is over 1.
    fn agreement(self, head: &Block) -> usize {
        let rows = self.sample(head, SAMPLE_ROWS);
        let (width, count) = mode(rows.iter().map(|row| row.cells.len()));
        // Prose has spaces and commas too. Where they divide a table, a header or numbers show it.
        let numeric =
            |row: &Record| 2 * row.cells.iter().filter(|cell| is_value(cell)).count() >= width;
        let is_table = match self.separator {
            b' ' => {
                (self.has_quotes() || rows.iter().rev().take(5).any(numeric))
                    && !rows.iter().any(is_lone_value)
            }
            b',' => width != 2 || !is_column_of_numbers(&rows),
            _ => true,
        };
        let has_several = width > 1 || rows.first().is_some_and(|row| row.cells.len() > 1);
        if is_table && has_several {
            count * 1000 / rows.len() + usize::from(width > 1) * 1000
        } else {
            0
        }
    }
}

/// Whether a row that spaces seem to divide is one value, such as `12 kg` or `31 Jan 2024`.
fn is_lone_value(row: &Record) -> bool {
    let has_word = row.cells.iter().any(|cell| cell.starts_with(char::is_alphabetic));
    has_word && row.cells.len() > 1 && is_value(&row.cells.join(" "))
}

/// Whether the rows are one name over numbers such as `12,5` or `1,250.5`.
fn is_column_of_numbers(rows: &[Record]) -> bool {
    let is_number = |row: &Record| {
        let read =
            |decimal| Notation { decimal, thousands: None }.number(&row.cells.join(","), None);
        read(Some(Decimal::Comma)).or_else(|| read(None)).is_some()
    };
    rows[0].cells.len() == 1 && rows[1..].iter().all(is_number)
}
