//! Finding a schema's columns in a table.

use trellium_io::{Error, Header, Row, Table, is_missing, quoted};

use super::Schema;
use crate::MAX_MAGNITUDE;
use crate::sequences::count_usable;

/// Where a schema's columns are.
#[derive(Clone, Debug)]
pub(super) struct Layout {
    pub(super) values: Vec<usize>,
    pub(super) sequence: Option<usize>,
    pub(super) label: Option<usize>,
}

impl Layout {
    /// `values` stays empty if the schema leaves the choice open.
    pub(super) fn new(header: &Header, schema: &Schema) -> Result<Self, Error> {
        let find = |name: &Option<String>| name.as_ref().map(|name| header.find(name)).transpose();
        let (sequence, label) = (find(&schema.sequence)?, find(&schema.label)?);
        let found: Result<Vec<_>, _> =
            schema.columns.iter().map(|name| header.find(name)).collect();
        // Where one side has no names, the columns can only go by position.
        let others: Vec<usize> =
            (0..header.len()).filter(|&c| Some(c) != sequence && Some(c) != label).collect();
        let by_position =
            others.len() == schema.columns.len() && header.is_written() == schema.is_numbered();
        let values = match found {
            Err(_) if by_position => others,
            found => found?,
        };
        let mut used: Vec<usize> = values.iter().copied().chain(sequence).chain(label).collect();
        used.sort_unstable();
        if let Some(pair) = used.windows(2).find(|pair| pair[0] == pair[1]) {
            let name = quoted(&header.names()[pair[0]]);
            return Err(header.source().error(format!("column {name} is asked for twice")));
        }
        Ok(Self { values, sequence, label })
    }

    /// The columns that are not values.
    pub(super) fn carried(&self, header: &Header) -> Vec<usize> {
        let mut is_value = vec![false; header.len()];
        self.values.iter().for_each(|&column| is_value[column] = true);
        (0..header.len()).filter(|&column| !is_value[column]).collect()
    }

    /// Whether `row` says nothing, not even when or whose it is. If a table has nothing but values, an
    /// empty row is a missing frame instead.
    pub(super) fn is_spacer(row: Row, has_labels: bool) -> bool {
        has_labels && row.cells().all(is_missing)
    }

    /// The values of every row, with NaN for a missing one.
    pub(super) fn numbers(&self, table: &Table) -> Result<Vec<f64>, Error> {
        let values = table.numbers(&self.values)?;
        let suspects = if count_usable(&values) < values.len() { &values[..] } else { &[] };
        match suspects.iter().position(|value| value.abs() > MAX_MAGNITUDE) {
            Some(at) => {
                let (row, column) = (at / self.values.len(), self.values[at % self.values.len()]);
                Err(table
                    .row(row)
                    .unexpected(column, format_args!("a number within ±{MAX_MAGNITUDE:e}")))
            }
            None => Ok(values),
        }
    }
}
