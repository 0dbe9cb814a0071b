//! How a file was read, for the user to check.

use std::fmt::{self, Display};

use serde::Serialize;

use crate::{ColumnKind, Table, quoted};

/// The most columns that a line names for one role.
const LISTED: usize = 12;

/// The format of a file, and the role of each of its columns. It displays as a line or two.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Schema {
    /// Such as `csv` or `conllu`.
    pub format: String,
    /// How it is written, such as `semicolons` or `header on line 3`.
    pub dialect: Vec<String>,
    /// Where a sequence ends, if no column says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sequences: Option<String>,
    /// The columns, if the format has any.
    pub columns: Vec<ColumnRole>,
}

/// What became of one column.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ColumnRole {
    /// Its place, from 1.
    pub number: usize,
    /// Its name, or its number if the file has no header.
    pub name: String,
    /// Such as `label`, `word` or [`Schema::LEFT_OUT`].
    pub role: &'static str,
    /// Why it is left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<&'static str>,
}

impl ColumnRole {
    /// The column `number`, from 1, with its role or else the reason why it has none.
    pub fn new(number: usize, name: &str, role: Result<&'static str, &'static str>) -> Self {
        Self {
            number,
            name: name.to_owned(),
            role: role.unwrap_or(Schema::LEFT_OUT),
            reason: role.err(),
        }
    }
}

impl Schema {
    /// The role of a column that is not used.
    pub const LEFT_OUT: &str = "left out";
    /// The reason for leaving out a column that the user did not choose.
    pub const AS_ASKED: &str = "as asked";

    /// The schema of a `format` without columns.
    pub fn plain(format: &str) -> Self {
        Self { format: format.to_owned(), ..Self::default() }
    }

    /// The schema of `table`, where `role` gives each column's role or why it has none.
    pub fn of(table: &Table, role: impl Fn(usize) -> Result<&'static str, &'static str>) -> Self {
        let names = table.header().names().iter().enumerate();
        Self {
            format: table.header().format.to_owned(),
            dialect: table.dialect(),
            sequences: None,
            columns: names.map(|(at, name)| ColumnRole::new(at + 1, name, role(at))).collect(),
        }
    }

    fn list(&self, role: &str) -> String {
        let show = |column: &ColumnRole| {
            let is_unnamed = column.name.trim_start_matches("column ") == column.number.to_string();
            let name =
                if is_unnamed { format!("column {}", column.number) } else { quoted(&column.name) };
            column.reason.map_or_else(|| name.clone(), |reason| format!("{name} ({reason})"))
        };
        let columns = self.columns.iter().filter(|column| column.role == role);
        let shown = Vec::from_iter(columns.clone().take(LISTED).map(show)).join(", ");
        match columns.count().saturating_sub(LISTED) {
            0 => shown,
            more => format!("{shown} and {more} more"),
        }
    }
}

impl Display for Schema {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "read as {}", self.format)?;
        if !self.dialect.is_empty() {
            write!(formatter, " ({})", self.dialect.join(", "))?;
        }
        if let Some(sequences) = &self.sequences {
            write!(formatter, "; {sequences}")?;
        }
        let mut shown = vec![Self::LEFT_OUT];
        for ColumnRole { role, .. } in &self.columns {
            if !shown.contains(role) {
                shown.push(role);
                write!(formatter, "; {role}: {}", self.list(role))?;
            }
        }
        match self.list(Self::LEFT_OUT) {
            list if list.is_empty() => Ok(()),
            list => write!(formatter, "\n{}: {list}", Self::LEFT_OUT),
        }
    }
}

impl ColumnKind {
    /// What a column of this kind does, as a reason for leaving it out.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Number => "holds numbers",
            Self::Clock => "moves in even steps, like a clock",
            Self::Index => "numbers or names the rows",
            Self::Date => "holds dates or times",
            Self::Category | Self::Text => "holds text",
            Self::Empty => "is empty",
        }
    }
}
