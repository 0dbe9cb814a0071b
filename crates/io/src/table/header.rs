//! The columns of a table, and finding one by name.

use trellium_text::{Vocabulary, compose};

use super::Decimal;
use crate::{Error, Source, quoted};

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
    pub(super) decimal: Option<Decimal>,
}

impl Header {
    /// `written` holds the cells of the header row, which is on `line`, if there is one.
    pub(super) fn new(
        source: Source,
        written: Option<&[String]>,
        width: usize,
        line: usize,
        decimal: Option<Decimal>,
    ) -> Result<Self, Error> {
        if width > MAX_COLUMNS {
            let what = format!("the table has {width} columns, over the limit of {MAX_COLUMNS}");
            return Err(source.error_at(line, what));
        }
        let cell = |column: usize| written.and_then(|cells| cells.get(column));
        let mut ids = Vocabulary::with_capacity(width);
        for column in 0..width {
            let name = match cell(column).filter(|name| !name.is_empty()) {
                Some(name) => name.clone(),
                None if written.is_some() => format!("column {}", column + 1),
                None => (column + 1).to_string(),
            };
            if ids.intern(&name) as usize != column {
                let what = format!("two columns are called {}; rename one", quoted(&name));
                return Err(source.error_at(line, what));
            }
        }
        Ok(Self {
            source,
            names: ids.iter().map(str::to_owned).collect(),
            ids,
            is_written: written.is_some(),
            starts_unnamed: cell(0).is_some_and(|name| name.is_empty() || name == "Unnamed: 0"),
            decimal,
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

    /// The column called `name`, or else the only one that differs from it in nothing but letter
    /// case, spaces, `_`, `-` and `#`.
    pub fn position(&self, name: &str) -> Option<usize> {
        fn folded(name: &str) -> impl Iterator<Item = char> {
            name.chars().filter(|mark| !" _-#".contains(*mark)).flat_map(char::to_lowercase)
        }
        let name = compose(name);
        self.ids.id(&name).map(|id| id as usize).or_else(|| {
            let mut alike = (0..self.len()).filter(|&at| folded(&self.names[at]).eq(folded(&name)));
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
