//! Finding a schema's columns in a table.

use trellium_io::{ColumnKind, Error, Header, Row, Table, quoted};

use super::Schema;
use super::order::Order;
use crate::MAX_MAGNITUDE;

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

    /// Whether `row` only parts the rows of a spreadsheet. If a table has nothing but values, an
    /// empty row is a missing frame instead.
    pub(super) fn is_spacer(row: Row, has_labels: bool) -> bool {
        has_labels && row.cells().all(str::is_empty)
    }

    /// The values of every row, with NaN for a missing one.
    pub(super) fn numbers(&self, table: &Table) -> Result<Vec<f64>, Error> {
        let values = table.numbers(&self.values)?;
        match values.iter().position(|value| value.abs() > MAX_MAGNITUDE) {
            Some(at) => {
                let (row, column) = (at / self.values.len(), self.values[at % self.values.len()]);
                Err(table
                    .row(row)
                    .unexpected(column, format_args!("a number within ±{MAX_MAGNITUDE:e}")))
            }
            None => Ok(values),
        }
    }

    /// Takes every column of measurements as a value, and says why each other one is left out.
    pub(super) fn choose_values(
        &mut self,
        table: &Table,
        kinds: &[ColumnKind],
        order: &Order,
    ) -> Result<Vec<String>, Error> {
        let names = table.header().names();
        let free = (0..names.len()).filter(|&c| Some(c) != self.sequence && Some(c) != self.label);
        let numeric = free.clone().filter(|&column| kinds[column] == ColumnKind::Number).count();
        let mut left_out = Vec::new();
        for column in free {
            let reason = match kinds[column] {
                ColumnKind::Number if numeric > 1 => self.labels_rows(table, column, order),
                ColumnKind::Number => None,
                ColumnKind::Index => Some("numbers the rows"),
                ColumnKind::Date => Some("holds dates or times"),
                ColumnKind::Text => Some("holds text"),
                ColumnKind::Empty => Some("is empty"),
            };
            match reason {
                Some(reason) => {
                    left_out.push(format!("column {} {reason}", quoted(&names[column])))
                }
                None => self.values.push(column),
            }
        }
        if self.values.is_empty() {
            let reasons: String =
                left_out.iter().take(5).map(|reason| format!("{reason}; ")).collect();
            let message =
                format!("no column holds measurements: {reasons}name the columns with --columns");
            return Err(table.source().error(message));
        }
        Ok(left_out.into_iter().map(|reason| reason + ", so it is not modelled").collect())
    }

    /// Why a column of whole numbers labels its rows rather than measuring them, if it does.
    fn labels_rows(&self, table: &Table, column: usize, order: &Order) -> Option<&'static str> {
        const LABELS: [&str; 9] = [
            "id",
            "sequence",
            "seq",
            "recording",
            "utterance",
            "subject",
            "state",
            "label",
            "class",
        ];
        let whole = |frame: usize| table.row(order.row(frame)).cell(column).parse::<i64>().ok();
        let values: Vec<i64> = (0..order.frames()).map(whole).collect::<Option<_>>()?;
        let name = table.header().names()[column].to_lowercase();
        let is_named_so = LABELS.contains(&name.rsplit([' ', '_', '-', '.']).next()?);
        let is_first_id = column == 0 && self.sequence.is_none();
        let steps_within = |allowed: &[i64]| {
            order.spans().all(|span| {
                values[span].windows(2).all(|pair| allowed.contains(&pair[1].wrapping_sub(pair[0])))
            })
        };
        let varies = values.iter().any(|&value| value != values[0]);
        let is_long = order.frames() >= 3 * order.lengths.len();
        if !varies || !is_long {
            None
        } else if steps_within(&[1]) {
            Some("counts the frames")
        } else if steps_within(&[0]) {
            Some("is fixed within each sequence")
        } else if self.sequence.is_none() && (is_named_so || is_first_id) && steps_within(&[0, 1]) {
            Some("seems to name sequences (see --sequence)")
        } else {
            is_named_so.then_some("is named like a label")
        }
    }
}
