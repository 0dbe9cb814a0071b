//! Finding a schema's columns in a table.

use trellium_io::{Error, Header, Labels, Row, Table, is_missing, quoted};

use super::{Roles, Schema};
use crate::MAX_MAGNITUDE;
use crate::sequences::count_usable;

/// Where a schema's columns are.
#[derive(Clone, Debug)]
pub(super) struct Layout {
    pub(super) values: Vec<usize>,
    pub(super) covariates: Vec<usize>,
    /// The columns of symbols, and their words.
    pub(super) symbols: Vec<(usize, Labels)>,
    pub(super) known: Option<usize>,
    pub(super) sequence: Option<usize>,
    pub(super) label: Option<usize>,
}

impl Layout {
    /// `values` stays empty if the schema leaves the choice open.
    pub(super) fn new(header: &Header, schema: &Schema, roles: &Roles) -> Result<Self, Error> {
        let find = |name: &Option<String>| name.as_ref().map(|name| header.find(name)).transpose();
        let (sequence, label) = (find(&schema.sequence)?, find(&schema.label)?);
        let covariates =
            roles.covariates.iter().map(|name| header.find(name)).collect::<Result<Vec<_>, _>>()?;
        let known = find(&roles.known_states)?;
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
        let mut used: Vec<usize> = values
            .iter()
            .chain(&covariates)
            .copied()
            .chain(sequence)
            .chain(label)
            .chain(known)
            .collect();
        used.sort_unstable();
        if let Some(pair) = used.windows(2).find(|pair| pair[0] == pair[1]) {
            let name = quoted(&header.names()[pair[0]]);
            return Err(header.source().error(format!("column {name} is asked for twice")));
        }
        let words = |(&column, name): (&usize, &String)| {
            Some((column, Labels::of(&roles.symbols_of(name)?.iter().collect())))
        };
        let symbols = values.iter().zip(&schema.columns).filter_map(words).collect();
        Ok(Self { values, covariates, symbols, known, sequence, label })
    }

    /// The number of values in a frame.
    pub(super) fn width(&self) -> usize {
        self.values.len() + self.covariates.len()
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
        let all = [&self.values[..], &self.covariates].concat();
        let words = Vec::from_iter(
            all.iter().map(|column| self.symbols.iter().find(|(own, _)| own == column)),
        );
        let numeric = Vec::from_iter(
            all.iter().zip(&words).filter(|(_, words)| words.is_none()).map(|(&column, _)| column),
        );
        let mut values = table.numbers(&numeric)?;
        if numeric.len() < all.len() {
            let mut numbers = std::mem::take(&mut values).into_iter();
            for row in table.rows() {
                let code = |(column, words): &(usize, Labels)| {
                    symbol(row.cell(*column)).map(|word| words.id(word).map_or(-1.0, f64::from))
                };
                values.extend(
                    words.iter().map(|words| {
                        words.map_or_else(|| numbers.next(), code).unwrap_or(f64::NAN)
                    }),
                );
            }
        }
        let suspects = if count_usable(&values) < values.len() { &values[..] } else { &[] };
        match suspects.iter().position(|value| value.abs() > MAX_MAGNITUDE) {
            Some(at) => {
                let (row, column) = (at / all.len(), all[at % all.len()]);
                Err(table
                    .row(row)
                    .unexpected(column, format_args!("a number within ±{MAX_MAGNITUDE:e}")))
            }
            None => Ok(values),
        }
    }
}

/// The word in a cell of symbols or of states, unless it is missing. Among words, "none" is an answer.
pub(super) fn symbol(cell: &str) -> Option<&str> {
    (!is_missing(cell) || cell.eq_ignore_ascii_case("none")).then_some(cell)
}
