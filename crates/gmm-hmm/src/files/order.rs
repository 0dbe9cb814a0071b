//! Which rows of a table make up each sequence, and in which order.

use std::ops::Range;

use trellium_io::{Error, Labels, Moment, Row, Table, quoted};

use super::layout::Layout;

#[derive(Debug)]
pub(super) struct Order {
    /// The row of each frame, unless the frames are just the rows.
    rows: Option<Vec<usize>>,
    pub(super) lengths: Vec<usize>,
    /// The name of each sequence.
    pub(super) names: Vec<String>,
    pub(super) notes: Vec<String>,
}

impl Order {
    /// Sequences that follow one another, named by number.
    pub(super) fn plain(lengths: Vec<usize>) -> Self {
        let names = (1..=lengths.len()).map(|number| number.to_string()).collect();
        Self { rows: None, lengths, names, notes: Vec::new() }
    }

    /// Gathers the rows of each sequence, wherever they are, and puts them oldest first.
    /// `has_labels` says that the table has columns of dates, ids or text.
    pub(super) fn new(
        table: &Table,
        sequence: Option<usize>,
        date: Option<usize>,
        has_labels: bool,
    ) -> Result<Self, Error> {
        let kept = table.rows().enumerate().filter(|&(_, row)| !Layout::is_spacer(row, has_labels));
        let mut order = match sequence {
            Some(column) => Self::grouped(kept, column, table.header().names())?,
            None if !has_labels => Self::plain(vec![table.len()]),
            None => {
                let rows: Vec<usize> = kept.map(|(at, _)| at).collect();
                let plain = Self::plain(vec![rows.len()]);
                Self { rows: Some(rows), ..plain }
            }
        };
        if let Some(column) = date {
            order.put_oldest_first(table, column);
        }
        order.rows.take_if(|rows| rows.iter().copied().eq(0..table.len()));
        Ok(order)
    }

    fn grouped<'a>(
        rows: impl Iterator<Item = (usize, Row<'a>)>,
        column: usize,
        header: &[String],
    ) -> Result<Self, Error> {
        let (mut names, mut keyed, mut lengths) = (Labels::default(), Vec::new(), Vec::new());
        for (at, row) in rows {
            let sequence = names.intern(sequence_name(row, column)?) as usize;
            lengths.resize(names.spellings().len(), 0);
            lengths[sequence] += 1;
            keyed.push((sequence, at));
        }
        let mut notes = Vec::new();
        if !keyed.is_sorted() {
            keyed.sort_unstable();
            let name = quoted(&header[column]);
            notes.push(format!(
                "rows with the same {name} lie apart, and are joined into one sequence"
            ));
        }
        let rows = Some(keyed.into_iter().map(|(_, row)| row).collect());
        Ok(Self {
            rows,
            lengths,
            names: names.spellings().iter().map(str::to_owned).collect(),
            notes,
        })
    }

    /// Reverses each sequence whose dates run backwards, as many downloads of prices do.
    fn put_oldest_first(&mut self, table: &Table, column: usize) {
        let spans: Vec<_> = self.spans().collect();
        let Some(rows) = &mut self.rows else { return };
        let time = |&row: &usize| Moment::in_column(table.row(row).cell(column));
        let mut reversed = false;
        for span in spans {
            let rows = &mut rows[span];
            if Moment::run_backwards(rows.iter().filter_map(time)) {
                rows.reverse();
                reversed = true;
            }
        }
        if reversed {
            let name = quoted(&table.header().names()[column]);
            self.notes.push(format!(
                "{name} runs from newest to oldest, so rows are read from the bottom up"
            ));
        }
    }

    pub(super) fn frames(&self) -> usize {
        self.lengths.iter().sum()
    }

    pub(super) fn row(&self, frame: usize) -> usize {
        self.rows.as_ref().map_or(frame, |rows| rows[frame])
    }

    /// The frames of each sequence.
    pub(super) fn spans(&self) -> impl Iterator<Item = Range<usize>> + Clone {
        self.lengths.iter().scan(0, |end, length| Some(std::mem::replace(end, *end + length)..*end))
    }

    /// Rows of `width` values, in the order of the frames.
    pub(super) fn arrange(&self, values: Vec<f64>, width: usize) -> Vec<f64> {
        match &self.rows {
            Some(rows) => {
                rows.iter().flat_map(|row| &values[row * width..][..width]).copied().collect()
            }
            None => values,
        }
    }
}

pub(super) fn sequence_name(row: Row<'_>, column: usize) -> Result<&str, Error> {
    Some(row.cell(column))
        .filter(|name| !name.is_empty())
        .ok_or_else(|| row.unexpected(column, "the name of the row's sequence"))
}
