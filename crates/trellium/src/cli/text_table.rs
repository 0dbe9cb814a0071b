//! Tables for people to read.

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

    /// Adds a row. Control characters are spelt out, so that a cell cannot steer the terminal.
    pub(super) fn row<C: Display>(&mut self, cells: impl IntoIterator<Item = C>) {
        let visible = |cell: C| match cell.to_string() {
            cell if cell.contains(char::is_control) => cell.escape_debug().to_string(),
            cell => cell,
        };
        self.rows.push(cells.into_iter().map(visible).collect());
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
