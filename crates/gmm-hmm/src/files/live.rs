//! The causal filter over a table that arrives piece by piece.

use trellium_io::{ColumnKind, Header, Labels, Moment, Row, Table, is_missing};

use super::layout::Layout;
use super::order::sequence_name;
use super::{Roles, Schema};
use crate::error::check_length;
use crate::filter::Paused;
use crate::{Error, Filter, Hmm};

/// Filters the rows of a stream as they come. Sequences may take turns; memory grows with their
/// number, and not with their length.
#[derive(Debug)]
pub struct LiveFilter {
    layout: Layout,
    carried: Vec<usize>,
    states: usize,
    filter: Filter,
    names: Labels,
    /// The sequence that `filter` is following.
    current: usize,
    /// For each sequence, where it paused and its latest date.
    sequences: Vec<(Option<Paused>, Option<Moment>)>,
    /// The column of dates, once the first rows have shown whether there is one.
    date: Option<Option<usize>>,
}

impl LiveFilter {
    /// A filter for the rows under `header`.
    ///
    /// # Errors
    /// If the header lacks a column of the schema, or the schema does not fit the model.
    pub fn new(
        model: &Hmm,
        header: &Header,
        schema: &Schema,
        roles: &Roles,
    ) -> Result<Self, Error> {
        let layout = Layout::new(header, schema, roles)?;
        check_length("a frame", layout.width(), model.width())?;
        Ok(Self {
            carried: layout.carried(header),
            layout,
            states: model.shape().states,
            filter: model.filter(),
            names: Labels::default(),
            current: 0,
            sequences: vec![(None, None)],
            date: None,
        })
    }

    /// The columns that are not values.
    pub fn carried(&self) -> &[usize] {
        &self.carried
    }

    /// Takes in the next rows. Returns those that are frames, and their probabilities as
    /// frames × states.
    ///
    /// # Errors
    /// If a cell is not a number, or a sequence's dates run backwards.
    pub fn push<'a>(&mut self, piece: &'a Table) -> Result<(Vec<Row<'a>>, Vec<f64>), Error> {
        let (values, width) = (self.layout.numbers(piece)?, self.layout.width());
        let mut rows = Vec::with_capacity(piece.len());
        let mut beliefs = Vec::with_capacity(piece.len() * self.states);
        // Rows from `pending` on are taken in together, when their run ends.
        let mut pending = 0;
        for (at, row) in piece.rows().enumerate() {
            let is_spacer = Layout::is_spacer(row, !self.carried.is_empty());
            let sequence = match self.layout.sequence {
                Some(column) if !is_spacer => {
                    self.names.intern(sequence_name(row, column)?) as usize
                }
                _ => self.current,
            };
            if is_spacer || sequence != self.current {
                self.filter.extend(&values[pending * width..at * width], |b| beliefs.extend(b))?;
                pending = at + usize::from(is_spacer);
            }
            if sequence != self.current {
                self.sequences.resize(self.names.spellings().len(), (None, None));
                let paused = self.filter.switch(self.sequences[sequence].0.take());
                self.sequences[std::mem::replace(&mut self.current, sequence)].0 = Some(paused);
            }
            if !is_spacer {
                self.check_date(piece, row)?;
                rows.push(row);
            }
        }
        self.filter.extend(&values[pending * width..], |belief| beliefs.extend(belief))?;
        Ok((rows, beliefs))
    }

    /// Refuses a row from an earlier day than the last: the filter would have seen its future.
    fn check_date(&mut self, piece: &Table, row: Row) -> Result<(), trellium_io::Error> {
        let is_date = |&column: &usize| {
            piece.kind(column) == ColumnKind::Date && Some(column) != self.layout.sequence
        };
        let Some(column) =
            *self.date.get_or_insert_with(|| self.carried.iter().copied().find(is_date))
        else {
            return Ok(());
        };
        if !is_missing(row.cell(column)) && !row.cell(column).contains(|c: char| c.is_ascii_digit())
        {
            return Err(row.unexpected(column, "a date"));
        }
        let time = Moment::in_column(row.cell(column));
        let latest = std::mem::replace(&mut self.sequences[self.current].1, time);
        if time.zip(latest).is_some_and(|(time, latest)| time.is_surely_before(latest)) {
            return Err(
                row.unexpected(column, "a later date: a stream must run from oldest to newest")
            );
        }
        Ok(())
    }
}
