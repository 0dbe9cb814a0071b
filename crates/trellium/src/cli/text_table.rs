//! Tables for people to read.

use std::borrow::Cow;
use std::fmt::{self, Display};

/// Aligned columns under a header. A column of numbers is set to the right.
pub(super) struct TextTable {
    rows: Vec<Vec<String>>,
}

impl TextTable {
    pub(super) fn new<C: Display>(header: impl IntoIterator<Item = C>) -> Self {
        let mut table = Self { rows: Vec::new() };
        table.row(header);
        table
    }

    pub(super) fn row<C: Display>(&mut self, cells: impl IntoIterator<Item = C>) {
        self.rows.push(cells.into_iter().map(|cell| visible(&cell.to_string()).into()).collect());
    }
}

/// `cell` with control characters spelt out, so that it cannot steer the terminal.
pub(super) fn visible(cell: &str) -> Cow<'_, str> {
    if cell.contains(char::is_control) {
        cell.escape_debug().to_string().into()
    } else {
        cell.into()
    }
}

impl Display for TextTable {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_number = |cell: &String| {
            matches!(&**cell, "" | ".") || cell.trim_end_matches('%').parse::<f64>().is_ok()
        };
        let layout = |column: usize| {
            let cells = self.rows.iter().filter_map(move |row| row.get(column));
            let width = cells.clone().map(|cell| cell.chars().count()).max().unwrap_or(0);
            (width.min(200), cells.skip(1).all(is_number))
        };
        let columns = self.rows.iter().map(Vec::len).max().unwrap_or(0);
        let layouts: Vec<_> = (0..columns).map(layout).collect();
        for row in &self.rows {
            let padded = row.iter().zip(&layouts).map(|(cell, &(width, right))| match right {
                true => format!("{cell:>width$}  "),
                false => format!("{cell:width$}  "),
            });
            writeln!(formatter, "{}", padded.collect::<String>().trim_end())?;
        }
        Ok(())
    }
}
