//! The columns of a table, and finding one by name.

use trellium_text::{Vocabulary, compose};

use super::cell::{Decimal, Notation, Unit, decimal_shown, is_value};
use super::head::Head;
use super::options::TableOptions;
use super::splitter::Record;
use crate::{Error, Setting, Source, quoted};

/// The most columns that a table may have.
pub const MAX_COLUMNS: usize = 1_000_000;

/// The names of a table's columns. A column without one is named by its number, from `1`.
#[derive(Debug, Clone)]
pub struct Header {
    source: Source,
    names: Vec<String>,
    ids: Vocabulary,
    is_written: bool,
    pub(super) starts_unnamed: bool,
    pub(super) notation: Notation,
    /// The unit of each column; empty if none has one.
    pub(super) units: Vec<Option<Unit>>,
    /// The unnamed and all but empty columns after the last, which are dropped.
    pub(super) spare: usize,
    /// Whether the first column holds numbers or dates, so that a word there starts a remark.
    pub(super) starts_with_values: bool,
    /// The line of the header, or 0.
    line: usize,
    pub(super) data_line: usize,
    pub(crate) format: &'static str,
    /// How the table is written, in words.
    pub(super) dialect: Vec<String>,
}

impl Header {
    /// Columns with the `names` that a format gives them.
    pub fn named(source: Source, names: &[String]) -> Result<Self, Error> {
        Self::new(source, Some(names), names.len(), 1)
    }

    /// The header at the top of some `rows`, and the rows of data that follow. `presume` says
    /// whether a first row of words is a header, where nothing shows it.
    pub(super) fn find_in(
        source: Source,
        rows: &[Record],
        options: TableOptions,
        presume: bool,
    ) -> Result<(Self, &[Record]), Error> {
        let Head { names, rows: own } = Head::find(rows, options, presume);
        let (first, data) = (&rows[own.start], &rows[own.end..]);
        let written = names.as_deref().unwrap_or(&first.cells);
        let filled = |column: usize| {
            data.iter()
                .filter(|row| row.cells.get(column).is_some_and(|cell| !cell.is_empty()))
                .count()
        };
        let is_spare =
            |&column: &usize| written[column].is_empty() && 10 * filled(column) <= data.len();
        let spare = (1..written.len()).rev().take_while(is_spare).count();
        let width = written.len() - spare;
        let mut header = Self::new(source, names.as_deref(), width, first.line)?;

        let column =
            |at: usize| data.iter().filter_map(move |row| row.cells.get(at)).map(String::as_str);
        let decimal = options.notation.decimal.or_else(|| decimal(data));
        header.notation = Notation { decimal, ..options.notation };
        header.units = (0..width).map(|at| Unit::shared(column(at))).collect();
        header.starts_with_values =
            2 * column(0).filter(|cell| is_value(cell)).count() > data.len();
        header.spare = spare;
        header.data_line = first.line;
        header.dialect.push(match rows[own.clone()].last() {
            None if own.start > 0 => format!("no header, data from line {}", first.line),
            None => "no header".to_owned(),
            Some(last) => {
                (header.line, header.data_line) = (first.line, last.last_line() + 1);
                if own.len() == 1 {
                    format!("header on line {}", first.line)
                } else {
                    format!("header on lines {} to {}", first.line, last.line)
                }
            }
        });
        Ok((header, data))
    }

    /// `written` holds the cells of the header row, which is on `line`, if there is one.
    fn new(
        source: Source,
        written: Option<&[String]>,
        width: usize,
        line: usize,
    ) -> Result<Self, Error> {
        if width > MAX_COLUMNS {
            let what = format!("the table has {width} columns, over the limit of {MAX_COLUMNS}");
            return Err(source.error_at(line, what));
        }
        let cell = |column: usize| written.and_then(|cells| cells.get(column));
        let (mut ids, mut names) = (Vocabulary::with_capacity(width), Vec::new());
        for column in 0..width {
            let name = match cell(column).filter(|name| !name.is_empty()) {
                Some(name) => name.clone(),
                None if written.is_some() => format!("column {}", column + 1),
                None => (column + 1).to_string(),
            };
            if ids.intern(&compose(&name)) as usize != column {
                let what = format!("two columns are called {}; rename one", quoted(&name));
                return Err(source.error_at(line, what).remedy(
                    "or if this row is data, pass",
                    Setting::Header,
                    "no",
                ));
            }
            names.push(name);
        }
        Ok(Self {
            source,
            names,
            ids,
            is_written: written.is_some(),
            starts_unnamed: cell(0).is_some_and(|name| name.is_empty() || name == "Unnamed: 0"),
            notation: Notation::default(),
            units: Vec::new(),
            spare: 0,
            starts_with_values: false,
            line: 0,
            data_line: 0,
            format: "csv",
            dialect: Vec::new(),
        })
    }

    /// The name of the file, which makes errors about it.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// The names, in order.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The number of columns.
    pub fn len(&self) -> usize {
        self.names.len()
    }

    /// Whether there are no columns.
    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    /// Whether the file has a header row.
    pub fn is_written(&self) -> bool {
        self.is_written
    }

    /// The line of the header row, if there is one.
    pub fn line(&self) -> Option<usize> {
        (self.line > 0).then_some(self.line)
    }

    /// The first line after the title and the header.
    pub fn data_line(&self) -> usize {
        self.data_line
    }

    /// The column that a user means by `name`: the one of that name, or else of that number, from 1.
    pub fn choose(&self, name: &str) -> Result<usize, Error> {
        let number =
            name.trim().parse::<usize>().ok().filter(|number| (1..=self.len()).contains(number));
        self.find(name.trim()).or_else(|error| number.map(|number| number - 1).ok_or(error))
    }

    /// The column called `name`, or else the only one that differs from it in nothing but letter
    /// case, spaces, `_`, `-` and `#`.
    pub fn position(&self, name: &str) -> Option<usize> {
        fn folded(name: &str) -> impl Iterator<Item = char> {
            name.chars().filter(|mark| !" _-#".contains(*mark)).flat_map(char::to_lowercase)
        }
        let name = compose(name);
        self.ids.id(&name).map(|id| id as usize).or_else(|| {
            let mut alike =
                (0..self.len()).filter(|&at| folded(&self.ids[at as u32]).eq(folded(&name)));
            alike.next().filter(|_| alike.next().is_none())
        })
    }

    /// As [`position`](Self::position), with an error that lists the columns there are.
    pub fn find(&self, name: &str) -> Result<usize, Error> {
        const LISTED: usize = 20;
        self.position(name).ok_or_else(|| {
            let listed: Vec<_> = self.names.iter().take(LISTED).map(|name| quoted(name)).collect();
            let more = if self.len() > LISTED { " …" } else { "" };
            let columns = match self.is_written {
                true => format!("the columns are {}{more}", listed.join(", ")),
                false => format!("with no header, columns go by number, 1 to {}", self.len()),
            };
            self.source.error(format!("no column is called {}; {columns}", quoted(name)))
        })
    }
}

/// The decimal mark that most cells show, if any does.
fn decimal(rows: &[Record]) -> Option<Decimal> {
    let shown = rows.iter().flat_map(|row| &row.cells).filter_map(|cell| decimal_shown(cell));
    match shown.map(|mark| if mark == Decimal::Comma { 1 } else { -1 }).sum::<i64>() {
        0 => None,
        1.. => Some(Decimal::Comma),
        _ => Some(Decimal::Point),
    }
}
