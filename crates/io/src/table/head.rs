//! The header rule: which rows stand above a table's data, and what they call its columns.

use foldhash::{HashMap, HashSet};

use super::cell::{is_missing, is_value};
use super::options::TableOptions;
use super::splitter::Record;
use crate::{Name, span_mark};

/// How many rows may stand above the header.
pub(super) const TITLE_ROWS: usize = 30;
/// How many rows may stand between the header and the data.
const FURTHER_ROWS: usize = 3;

/// The top of a table.
pub(super) struct Head {
    /// The cells of the header, if there is one.
    pub(super) names: Option<Vec<String>>,
    /// The rows of the header. The data follows.
    pub(super) rows: std::ops::Range<usize>,
}

impl Head {
    /// The head of some `rows`. If nothing shows whether a first row of words is a header, `presume` says.
    pub(super) fn find(rows: &[Record], options: TableOptions, presume: bool) -> Self {
        let is_header = |rows: &[Record]| header_evidence(rows).unwrap_or(presume);
        let first = if options.skip.is_some() { 0 } else { title_rows(rows, is_header) };
        if !options.header.unwrap_or_else(|| is_header(&rows[first..])) {
            return Self { names: None, rows: first..first };
        }
        let mut names = rows[first].cells.clone();
        // NumPy marks its header as a comment. In `# of rooms`, the mark is a word.
        if let Some(name) = names[0].strip_prefix("# ").filter(|name| !name.contains(' ')) {
            names[0] = name.to_owned();
        }
        if lacks_row_names(&rows[first..]) {
            names.insert(0, String::new());
        }
        let mut end = first + 1;
        while end < rows.len()
            && end <= first + FURTHER_ROWS
            && is_further_header(&rows[end..], options)
        {
            // pandas gives the name of its index a row of its own.
            if rows[end].reach() == 1 {
                names[0].clone_from(&rows[end].cells[0]);
            } else {
                tell_apart(&mut names, &rows[end], |name, part| format!("{name} {part}"));
            }
            end += 1;
        }
        if let Some(above) = rows[..first].last() {
            tell_apart(&mut names, above, |name, part| format!("{part} {name}"));
        }
        Self { names: Some(names), rows: first..end }
    }
}

/// The commonest value and how often it occurs. Of equally common ones, the largest.
pub(super) fn mode(values: impl Iterator<Item = usize>) -> (usize, usize) {
    let mut counts = HashMap::<usize, usize>::default();
    values.for_each(|value| *counts.entry(value).or_default() += 1);
    counts.into_iter().max_by_key(|&(value, count)| (count, value)).unwrap_or((0, 0))
}

/// Adds the cells of another row to `names` that repeat or are missing. An empty cell of either row may
/// be merged with the one before it.
fn tell_apart(names: &mut [String], other: &Record, join: impl Fn(&str, &str) -> String) {
    let mut seen = HashSet::default();
    let is_distinct = names.iter().filter(|name| !name.is_empty()).all(|name| seen.insert(name));
    let has_gap = names
        .iter()
        .zip(&other.cells)
        .skip(1)
        .any(|(name, part)| name.is_empty() && !part.is_empty());
    if is_distinct && !has_gap {
        return;
    }
    let (mut last_name, mut last_part) = (String::new(), "");
    for (name, part) in names
        .iter_mut()
        .zip(&other.cells)
        .filter(|(name, part)| !name.is_empty() || !part.is_empty())
    {
        if !name.is_empty() {
            last_name.clone_from(name);
        }
        if !part.is_empty() {
            last_part = part;
        }
        *name = join(&last_name, last_part).trim().to_owned();
    }
}

/// The cells of `column` in `rows` that are not missing.
fn cells(rows: &[Record], column: usize) -> impl Iterator<Item = &str> + Clone {
    rows.iter()
        .filter_map(move |row| row.cells.get(column))
        .map(String::as_str)
        .filter(|cell| !is_missing(cell))
}

/// Whether `column` has cells, and nine in ten pass `test`.
fn holds(rows: &[Record], column: usize, test: impl Fn(&str) -> bool) -> bool {
    let count = cells(rows, column).count();
    count > 0 && cells(rows, column).filter(|cell| !test(cell)).nth(count / 10).is_none()
}

fn is_word(cell: &str) -> bool {
    !is_missing(cell) && !is_value(cell)
}

/// Whether the first of `rows` has a name for each column but one of row numbers, as R writes it.
fn lacks_row_names(rows: &[Record]) -> bool {
    let width = mode(rows[1..].iter().map(|row| row.cells.len())).0;
    let is_numbered = |(number, row): (usize, &Record)| row.cells[0] == number.to_string();
    width > 2
        && rows[0].cells.len() + 1 == width
        && rows[0].cells.iter().all(|cell| is_word(cell))
        && (1..).zip(&rows[1..]).take(5).all(is_numbered)
        && rows.len() > 2
}

/// How many rows stand above the table: comments, and short rows that a header follows.
fn title_rows(rows: &[Record], is_header: impl Fn(&[Record]) -> bool) -> usize {
    let (reach, _) = mode(rows.iter().map(Record::reach));
    let is_comment =
        |row: &&Record| ["# ", "##", "sep="].iter().any(|mark| row.cells[0].starts_with(mark));
    let mut comments = rows.iter().take(rows.len() - 1).take_while(is_comment).count();
    // A last comment as wide as the table is its header, as NumPy writes it.
    if comments > 0
        && reach > 1
        && rows[comments - 1].reach() == reach
        && !is_header(&rows[comments..])
    {
        comments -= 1;
    }
    let is_full = |&at: &usize| rows[at].reach() >= reach || lacks_row_names(&rows[at..]);
    let full = (comments..rows.len().min(comments + TITLE_ROWS)).find(is_full);
    full.filter(|&at| is_header(&rows[at..])).unwrap_or(comments)
}

/// Whether the first of `rows` names the columns, if anything shows it.
fn header_evidence(rows: &[Record]) -> Option<bool> {
    let (first, below) = (&rows[0].cells[..rows[0].reach()], &rows[1..]);
    let mut columns = 0..first.len();
    let is_word_over = |at: usize, test: fn(&str) -> bool| {
        is_word(&first[at]) && !test(&first[at]) && holds(below, at, test)
    };
    let is_integer = |cell: &str| cell.parse::<i64>().is_ok();
    if first.iter().any(|cell| is_value(cell)) {
        // pandas names columns 0, 1, 2 …, after an empty cell if it writes its index too.
        let numbered = first.strip_prefix(&[String::new()]).unwrap_or(first);
        if numbered.iter().enumerate().all(|(at, name)| *name == at.to_string()) {
            let has_fractions = |at| holds(below, at, |cell| !is_integer(cell));
            return Some(numbered.len() < first.len() || columns.all(has_fractions));
        }
        // Names such as years may look like data, but then some word stands over numbers.
        let is_wordy = 2 * first.iter().filter(|cell| is_word(cell)).count() >= first.len();
        let are_names = is_wordy || first.iter().all(|cell| !is_value(cell) || is_integer(cell));
        return Some(are_names && columns.any(|at| is_word_over(at, is_value)));
    }
    let known = HashSet::from_iter(first.iter().filter_map(|name| Name::of(name)));
    let recurs = |at: usize| {
        below.iter().any(|row| row.cells.get(at) == Some(&first[at]) && row.cells != rows[0].cells)
            && is_word(&first[at])
    };
    let is_code = |cell: &str| {
        !cell.contains(char::is_lowercase) && cell.contains(char::is_uppercase)
            || !cell.contains(char::is_alphabetic)
    };
    let is_span = |cell: &str| span_mark(cell).is_some();
    if !first.iter().any(|cell| is_word(cell)) {
        Some(false)
    } else if known.len() >= 2
        || lacks_row_names(rows)
        || columns.clone().any(|at| is_word_over(at, is_value))
    {
        Some(true)
    } else if columns.clone().any(recurs) {
        known.is_empty().then_some(false)
    } else {
        let stands_out = |at| {
            is_word_over(at, is_span)
                || is_word_over(at, is_code) && first[at].contains(char::is_lowercase)
        };
        (below.len() >= 5 && first.len() > 1 && columns.any(stands_out)).then_some(true)
    }
}

/// Whether the first of `rows`, which follow a header, belongs to it: units, a second level of names, or dashes.
fn is_further_header(rows: &[Record], options: TableOptions) -> bool {
    let (row, below) = (&rows[0].cells, &rows[1..]);
    if row.len() > 1 && row.iter().all(|cell| cell.bytes().all(|byte| byte == b'-')) {
        return !options.keep_empty_rows || row.iter().any(|cell| cell.len() > 1);
    }
    if row.iter().any(|cell| is_value(cell)) {
        return false;
    }
    // The next rows may belong to the header too.
    let data = &below[below
        .iter()
        .take(FURTHER_ROWS)
        .take_while(|row| !row.cells.iter().any(|cell| is_value(cell)))
        .count()..];
    let values = Vec::from_iter((0..row.len()).filter(|&at| holds(data, at, is_value)));
    let is_bracketed = |cell: &str| cell.starts_with(['(', '[']) && cell.ends_with([')', ']']);
    let recurs = |at: usize| is_word(&row[at]) && cells(data, at).any(|cell| cell == row[at]);
    // Over one column of numbers, a word could be a slip in the first row of data.
    let is_clear = values.len() > 1
        || values.iter().all(|&at| is_bracketed(&row[at]))
        || row.len() > 1 && row.iter().filter(|cell| !cell.is_empty()).count() == 1;
    values.iter().any(|&at| is_word(&row[at])) && is_clear && !(0..row.len()).any(recurs)
}
