//! Sequences read from a table, with the cells that go with them.

use trellium_io::{
    ColumnKind, Labels, Setting, Source, Table, TableOptions, Text, is_missing, label_key,
    plain_integer, quoted,
};

use super::layout::Layout;
use super::measurements::other_role;
use super::order::Order;
use super::panel::series_column;
use super::{Roles, Schema, words};
use crate::{Error, MAX_CLASSES, MAX_DIMENSIONS, Sequences};

const MODELLED: &str = "modelled";

/// Sequences from a file, with their names and labels, and the columns that are not modelled.
///
/// ```
/// use trellium_gmm_hmm::{Dataset, Schema};
/// use trellium_io::{TableOptions, Text};
///
/// let text = Text::new("prices.csv", "date,change\n2024-01-02,0.5\n2024-01-03,\n2024-01-04,-1\n");
/// let data = Dataset::read(text, TableOptions::new(), &Schema::default())?;
/// assert_eq!(data.schema().columns, ["change"]);
/// assert_eq!((data.sequences().frames(), data.sequences().missing()), (3, 1));
/// # Ok::<(), trellium_gmm_hmm::Error>(())
/// ```
#[derive(Debug)]
pub struct Dataset {
    pub(super) schema: Schema,
    pub(super) sequences: Sequences<'static>,
    pub(super) order: Order,
    pub(super) labels: Option<Vec<String>>,
    /// The table and the columns of it that are not values, if there are any.
    pub(super) carried: Option<(Table, Vec<usize>)>,
    pub(super) date: Option<usize>,
    pub(super) reading: trellium_io::Schema,
    pub(super) roles: Roles,
    /// The file, and the line of each row if it is a table.
    pub(super) lines: (Source, Vec<usize>),
}

impl Dataset {
    /// Reads a table with a frame in each row.
    ///
    /// # Errors
    /// If the table is malformed, lacks a column of the schema or has a stray word among numbers.
    pub fn read(text: Text, options: TableOptions, schema: &Schema) -> Result<Self, Error> {
        Self::from_table(options.keep_empty_rows().read(text)?, schema)
    }

    /// As [`Dataset::read`], from a table that is already in memory.
    pub fn from_table(table: Table, schema: &Schema) -> Result<Self, Error> {
        Self::from_table_with(table, schema, &Roles::default())
    }

    /// As [`Dataset::from_table`], with columns in further `roles`.
    pub fn from_table_with(table: Table, schema: &Schema, roles: &Roles) -> Result<Self, Error> {
        let header = table.header();
        let mut layout = Layout::new(header, schema, roles)?;
        let among = |names: &[String]| {
            Vec::from_iter(names.iter().filter_map(|name| header.position(name)))
        };
        let (ignored, included) = (among(&roles.ignored), among(&roles.included));
        let mut kinds = vec![None; header.len()];
        for column in layout.carried(header) {
            if ![layout.sequence, layout.label, layout.known].contains(&Some(column))
                && ![&ignored, &included, &layout.covariates]
                    .iter()
                    .any(|list| list.contains(&column))
            {
                kinds[column] = Some(table.kind(column));
            }
        }
        if layout.sequence.is_none()
            && !table.is_empty()
            && let Some(column) = series_column(&table, &kinds)
        {
            (layout.sequence, kinds[column]) = (Some(column), None);
        }
        let is_numeric = |kind: &Option<ColumnKind>| {
            matches!(kind, Some(ColumnKind::Number | ColumnKind::Clock))
        };
        let date = kinds.iter().position(|&kind| kind == Some(ColumnKind::Date));
        let is_symbols =
            |column: usize| roles.takes_words && kinds[column] == Some(ColumnKind::Category);
        let is_value = |column: usize| {
            is_numeric(&kinds[column])
                || is_symbols(column)
                || included.contains(&column)
                || layout.covariates.contains(&column)
        };
        let has_labels = layout
            .carried(header)
            .iter()
            .any(|&column| !is_value(column) && kinds[column] != Some(ColumnKind::Empty));
        let order = Order::new(&table, layout.sequence, date, has_labels)?;
        if order.frames() == 0 {
            return Err(table.source().error("every cell of the table is empty").into());
        }
        let name = |column: usize| header.names()[column].clone();
        let (is_open, numeric) =
            (schema.columns.is_empty(), kinds.iter().filter(|kind| is_numeric(kind)).count());
        let mut parts = Vec::from_iter(kinds.iter().enumerate().map(|(column, kind)| match kind {
            _ if Some(column) == layout.sequence => Ok("sequence"),
            _ if Some(column) == layout.label => Ok("label"),
            _ if Some(column) == layout.known => Ok("known states"),
            _ if layout.covariates.contains(&column) => Ok("covariate"),
            _ if is_open && (included.contains(&column) || is_symbols(column)) => Ok(MODELLED),
            _ if is_numeric(kind) && is_open && numeric == 1 && included.is_empty() => Ok(MODELLED),
            _ if is_numeric(kind) && is_open => {
                other_role(&table, column, &order).map_or(Ok(MODELLED), Err)
            }
            Some(kind) if is_open => Err(kind.reason()),
            _ => Err(trellium_io::Schema::AS_ASKED),
        }));
        layout.values.iter().for_each(|&column| parts[column] = Ok(MODELLED));
        let mut reading = trellium_io::Schema::of(&table, |column| parts[column]);
        reading.sequences = layout.sequence.is_none().then(|| "one sequence".to_owned());
        let mut columns = schema.columns.clone();
        if is_open {
            layout.values =
                (0..header.len()).filter(|&column| parts[column] == Ok(MODELLED)).collect();
            columns = layout.values.iter().copied().map(name).collect();
        }
        if columns.is_empty() {
            let error = table.source().error(format!(
                "no column holds measurements; {}",
                reading.to_string().replace('\n', "; ")
            ));
            let has_words = kinds.contains(&Some(ColumnKind::Category));
            let error = if has_words {
                error.remedy("to model words, pass", Setting::Family, "categorical")
            } else {
                error
            };
            return Err(error
                .remedy("name the columns with", Setting::Columns, "")
                .remedy("or the separator with", Setting::Separator, "")
                .into());
        }
        let mut roles = roles.clone();
        for (&column, name) in layout.values.iter().zip(&columns) {
            let is_asked = roles.takes_words
                || roles.symbols.iter().any(|(own, _)| header.position(own) == Some(column));
            if is_asked
                && roles.symbols_of(name).is_none()
                && let Some(words) = words::symbols(&table, column)?
            {
                layout.symbols.push((column, Labels::of(&words.iter().collect())));
                roles.symbols.push((name.clone(), words));
            }
        }
        roles.symbols.retain(|(_, words)| !words.is_empty());
        roles.takes_words = false;
        let width = layout.width();
        if width > MAX_DIMENSIONS {
            let message = format!(
                "{width} columns of values, over the limit of {MAX_DIMENSIONS}; each row must be one frame"
            );
            return Err(table.source().error(message).into());
        }
        let mut sequences =
            Sequences::new(order.arrange(layout.numbers(&table)?, width), width, &order.lengths)?;
        if let Some(column) = layout.known {
            sequences = sequences.with_known_states(words::known_states(
                &table,
                column,
                &order,
                &mut roles.state_names,
            )?)?;
        }
        let lines = (table.source().clone(), table.rows().map(|row| row.line()).collect());
        let labels = layout.label.map(|column| labels(&table, column, &order)).transpose()?;
        let schema =
            Schema { columns, sequence: layout.sequence.map(name), label: layout.label.map(name) };
        let carried = layout.carried(header);
        let carried = (!carried.is_empty()).then_some((table, carried));
        Ok(Self { schema, sequences, order, labels, carried, date, reading, roles, lines })
    }

    /// The schema, with every column of values named.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The further roles, with the symbols and the names of states that the data has.
    pub fn roles(&self) -> &Roles {
        &self.roles
    }

    /// An `error` from fitting these sequences, with its place in the file.
    pub fn locate(&self, error: Error) -> Error {
        let (source, lines) = &self.lines;
        match error {
            Error::Family { frame, column, value, expected }
                if let Some(&line) = lines.get(self.order.row(frame)) =>
            {
                source.error_at(
                    line,
                    format!(
                        "column {} holds {value}, expected {expected}",
                        quoted(&self.schema.columns[column])
                    ),
                )
            }
            other => source.error(other),
        }
        .into()
    }

    /// The values.
    pub fn sequences(&self) -> &Sequences<'static> {
        &self.sequences
    }

    /// The name of each sequence. Without a column for them, they are numbered from 1.
    pub fn names(&self) -> &[String] {
        &self.order.names
    }

    /// The label of each sequence, if the schema has a column for them.
    pub fn labels(&self) -> Option<&[String]> {
        self.labels.as_deref()
    }

    /// How the file was read.
    pub fn reading(&self) -> &trellium_io::Schema {
        &self.reading
    }

    /// What the reader did to the rows, such as joining or reversing them.
    pub fn notes(&self) -> &[String] {
        &self.order.notes
    }

    /// The frames in the order of the file's rows.
    pub fn frames_by_row(&self) -> Vec<usize> {
        let mut frames: Vec<usize> = (0..self.sequences.frames()).collect();
        frames.sort_unstable_by_key(|&frame| self.order.row(frame));
        frames
    }

    /// The names of the columns that are not values.
    pub fn carried_names(&self) -> impl Iterator<Item = &str> {
        self.carried
            .iter()
            .flat_map(|(table, columns)| columns.iter().map(|&c| &*table.header().names()[c]))
    }

    /// The cells of those columns in a frame's row.
    ///
    /// # Panics
    /// If there is no such frame.
    pub fn carried(&self, frame: usize) -> impl Iterator<Item = &str> {
        self.carried.iter().flat_map(move |(table, columns)| {
            let row = table.row(self.order.row(frame));
            columns.iter().map(move |&column| row.cell(column))
        })
    }

    /// A frame's cell in the first column of dates, if there is such a column.
    ///
    /// # Panics
    /// If there is no such frame.
    pub fn date(&self, frame: usize) -> Option<&str> {
        let ((table, _), column) = self.carried.as_ref().zip(self.date)?;
        Some(table.row(self.order.row(frame)).cell(column))
    }

    /// Frees the cells that are not values, once there is no more use for them.
    pub fn without_carried(self) -> Self {
        Self { carried: None, ..self }
    }
}

/// The one label of each sequence.
fn labels(table: &Table, column: usize, order: &Order) -> Result<Vec<String>, trellium_io::Error> {
    let (mut labels, mut classes) = (Vec::new(), Labels::default());
    for (span, name) in order.spans().zip(&order.names) {
        let mut rows = span.map(|frame| table.row(order.row(frame)));
        let Some(first) = rows.next() else { continue };
        let label = plain_integer(first.cell(column));
        // "none" and "-" are fair names for a class.
        if is_missing(label) && !label.eq_ignore_ascii_case("none") && label != "-" {
            return Err(first.unexpected(column, "the label of the row's sequence"));
        }
        if let Some(other) = rows.find(|row| {
            row.cell(column) != label && label_key(row.cell(column)) != label_key(label)
        }) {
            let (label, name, line) = (quoted(label), quoted(name), first.line());
            let expected =
                format!("{label} as on line {line}, since both rows are in sequence {name}");
            return Err(other.unexpected(column, expected));
        }
        if classes.intern(label) as usize >= MAX_CLASSES {
            let name = quoted(&table.header().names()[column]);
            return Err(first.error(format!(
                "column {name} has over {MAX_CLASSES} labels; is it the right column?"
            )));
        }
        labels.push(trellium_text::compose(classes.spelling(label)).into_owned());
    }
    Ok(labels)
}
