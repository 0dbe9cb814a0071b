//! How the columns of a table become features.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};
use trellium_io::{ColumnKind, Error, Row, Setting, Table, is_missing, map_in_order, quoted};
use trellium_text::{Vocabulary, Words, compose};

use super::cases::{About, Cases, Names};
use super::terms::{PIECE, Terms};
use crate::{Features, MAX_VALUE, Scaling};

/// The most words in one feature of a text.
pub const MAX_NGRAM: usize = 5;
/// About the terms that a short text has for each of its bytes, for reserving memory.
const TERMS_A_BYTE: usize = 3;

/// How a column becomes features.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Role {
    /// The feature `COLUMN`, with the number as it stands. A missing one counts as `mean`, and
    /// sets the feature `COLUMN is missing`.
    Number {
        /// The mean in the training data.
        mean: f64,
    },
    /// The feature `COLUMN=VALUE`, or `COLUMN is missing`.
    Category,
    /// The feature `COLUMN:WORDS` for each run of lower-cased words that is present.
    Text {
        /// The most words in a run.
        ngrams: usize,
    },
    /// As `Text`, with punctuation and emoji as words, and with features for the pieces of each word. All have a
    /// value that falls with the length of the text, and training weighs them as [terms](crate::Scaling::Term).
    Terms {
        /// The most words in a run.
        ngrams: usize,
    },
}

impl Role {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Number { .. } => "numeric",
            Self::Category => "categorical",
            Self::Text { .. } | Self::Terms { .. } => "text",
        }
    }
}

impl Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Column {
    pub(super) name: String,
    pub(super) role: Role,
    /// What the names of its features start with.
    pub(super) prefix: String,
}

impl Column {
    /// A name that could pass for another column's feature, such as `a=u`, is put in quotes.
    pub(super) fn new(name: &str, role: Role) -> Self {
        let is_plain = !name.contains(['=', ':', '"']) && !name.ends_with(" is missing");
        let prefix =
            if is_plain { name.to_owned() } else { format!("\"{}\"", name.replace('"', "\"\"")) };
        Self { name: name.to_owned(), role, prefix }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) enum Recipe<C = Column> {
    Svmlight,
    Table { label: String, group: Option<String>, columns: Vec<C> },
}

impl Recipe {
    /// How each of the features with these `names` is scaled.
    pub(super) fn scalings(&self, names: &Vocabulary, is_standardised: bool) -> Vec<Scaling> {
        let mut scalings = vec![Scaling::AsGiven; names.len()];
        for Column { prefix, role, .. } in self.columns() {
            match role {
                Role::Number { .. } if is_standardised => names
                    .id(prefix)
                    .into_iter()
                    .for_each(|id| scalings[id as usize] = Scaling::Measurement),
                Role::Terms { .. } => {
                    let start = format!("{prefix}:");
                    scalings
                        .iter_mut()
                        .zip(names.iter())
                        .filter(|(_, name)| name.starts_with(&start))
                        .for_each(|(own, name)| {
                            *own = if name[prefix.len()..].starts_with(PIECE) {
                                Scaling::Piece
                            } else {
                                Scaling::Term
                            }
                        });
                }
                _ => {}
            }
        }
        scalings
    }

    pub(super) fn columns(&self) -> &[Column] {
        match self {
            Self::Svmlight => &[],
            Self::Table { columns, .. } => columns,
        }
    }
}

/// The places in one table of the columns that are not features.
#[derive(Clone, Copy, Default)]
pub(super) struct Places {
    pub(super) label: Option<usize>,
    pub(super) group: Option<usize>,
    pub(super) weight: Option<usize>,
    pub(super) id: Option<usize>,
}

impl Places {
    /// The first column of ids or dates that has no other use.
    pub(super) fn find_id(self, table: &Table, columns: &[Column]) -> Result<Option<usize>, Error> {
        let mut is_free = vec![true; table.header().len()];
        for column in columns {
            is_free[table.header().find(&column.name)?] = false;
        }
        [self.label, self.group].into_iter().flatten().for_each(|column| is_free[column] = false);
        let names_rows =
            |column| matches!(table.kind(column), ColumnKind::Index | ColumnKind::Date);
        Ok((0..is_free.len()).find(|&column| is_free[column] && names_rows(column)))
    }
}

/// The features of every row of `table`, made in parallel.
pub(super) fn table_cases(
    table: &Table,
    columns: &[Column],
    places: Places,
    names: Names,
) -> Result<Cases, Error> {
    let header = table.header();
    let used: Vec<usize> =
        columns.iter().map(|c| header.find(&c.name)).collect::<Result<_, _>>()?;
    let id = places.id;
    let texts = columns.iter().zip(&used).filter(|(own, _)| matches!(own.role, Role::Terms { .. }));
    let bytes: usize = texts.flat_map(|(_, &place)| table.cells(place)).map(str::len).sum();
    // Each piece works out the terms of its distinct words anew. Its size changes no feature's number.
    let share = table.len().div_ceil(rayon::current_num_threads());
    let rows = if bytes > 0 { share.clamp(512, 8192) } else { 512 };
    let entries = columns.len() + TERMS_A_BYTE * bytes.min(1 << 24) / table.len().max(1);

    let piece = |first: usize| {
        let (mut cases, mut maker) = (Cases::new(table.source()), Maker::new(names, columns.len()));
        cases.features = Features::with_capacity(rows.min(table.len()) * entries);
        if bytes > 0 && names.known.is_none() {
            cases.names = Vocabulary::with_capacity(28 * rows.min(table.len()));
        }
        for row in (first..table.len().min(first + rows)).map(|at| table.row(at)) {
            for (index, (column, &place)) in columns.iter().zip(&used).enumerate() {
                maker.add_cell(&mut cases, (index, column), row, place)?;
            }
            let cell = |place: Option<usize>| place.map_or("", |place| row.cell(place));
            let weight = |at| row.number(at)?.ok_or_else(|| row.unexpected(at, "a weight"));
            let weight = places.weight.map(weight).transpose()?;
            let (label, group) = (cell(places.label), cell(places.group));
            cases.end_row(About { line: row.line(), label, group, id: cell(id), weight })?;
        }
        Ok(cases)
    };
    let mut all = Cases::new(table.source());
    all.features = Features::with_capacity(table.len() * entries);
    let firsts = (0..table.len()).step_by(rows);
    map_in_order(firsts, piece, |piece: Result<Cases, Error>| {
        piece.map(|piece| all.append(piece))
    })?;
    all.id_column = id.map(|column| header.names()[column].clone());
    if let Some(known) = names.known {
        let categories =
            columns.iter().zip(used).filter(|(column, _)| column.role == Role::Category);
        for (Column { name, prefix, .. }, place) in categories {
            let mut feature = String::new();
            let unseen = table.cells(place).find(|cell| {
                name_category(&mut feature, prefix, cell);
                known.id(&feature).is_none()
            });
            if let Some(cell) = unseen {
                let (name, cell) = (quoted(name), quoted(cell));
                let what = format!("values, such as {cell}, that the model has no weight for");
                all.notes.push(format!("column {name} has {what}"));
            }
        }
    }
    Ok(all)
}

/// Every text, without a table: one row a line.
pub(super) fn line_cases(
    block: &trellium_io::Block,
    source: &trellium_io::Source,
    column: &Column,
    names: Names,
) -> Result<Cases, Error> {
    let (mut cases, mut maker) = (Cases::new(source), Maker::new(names, 1));
    for (line, text) in block.lines().filter(|(_, text)| !text.trim().is_empty()) {
        maker.add_text(&mut cases, (0, column), text);
        cases.end_row(About { line, ..About::default() })?;
    }
    Ok(cases)
}

/// Adds a remedy to the `error` about a word among numbers, if it could be a code.
#[cold]
fn may_be_code(error: Error, row: Row, place: usize) -> Error {
    let cell = row.cell(place);
    if cell.contains(char::is_alphabetic) || cell.contains(['-', '/']) {
        error.remedy("if the column holds codes, pass", Setting::Categorical, row.name(place))
    } else {
        error
    }
}

fn name_category(feature: &mut String, column: &str, cell: &str) {
    // Among words, "none" is an answer.
    let is_absent = is_missing(cell) && !cell.eq_ignore_ascii_case("none");
    let cell = compose(cell);
    feature.clear();
    feature.extend(if is_absent { [column, " is missing", ""] } else { [column, "=", &cell] });
}

/// Scratch space for making features.
struct Maker<'a> {
    names: Names<'a>,
    /// The feature of each numeric column, once it has been looked up.
    numbers: Vec<Option<Option<u32>>>,
    feature: String,
    splitter: Words,
    /// The words of a text, with a space after each, and where each starts.
    words: String,
    starts: Vec<usize>,
    ids: Vec<u32>,
    terms: BTreeMap<usize, Terms>,
}

impl<'a> Maker<'a> {
    fn new(names: Names<'a>, columns: usize) -> Self {
        let (feature, splitter, words, starts, ids, terms) = Default::default();
        Self { names, numbers: vec![None; columns], feature, splitter, words, starts, ids, terms }
    }

    #[inline(always)]
    fn add_cell(
        &mut self,
        cases: &mut Cases,
        (index, column @ Column { prefix: name, role, .. }): (usize, &Column),
        row: Row,
        place: usize,
    ) -> Result<(), Error> {
        match *role {
            Role::Text { .. } | Role::Terms { .. } => {
                self.add_text(cases, (index, column), row.cell(place))
            }
            Role::Category => self.add_category(cases, name, row.cell(place)),
            Role::Number { mean } => {
                let number = row.number(place).map_err(|error| {
                    if self.names.known.is_none() { may_be_code(error, row, place) } else { error }
                })?;
                let value = number.unwrap_or(mean);
                if number.is_some_and(|number| number.abs() > MAX_VALUE) {
                    return Err(row.unexpected(place, format!("a size of at most {MAX_VALUE:e}")));
                }
                let id = *self.numbers[index].get_or_insert_with(|| cases.id_of(name, self.names));
                if let Some(id) = id.filter(|_| value != 0.0) {
                    cases.features.push(id, value);
                }
                if number.is_none() {
                    self.add_category(cases, name, "");
                }
            }
        }
        Ok(())
    }

    fn add_category(&mut self, cases: &mut Cases, column: &str, cell: &str) {
        name_category(&mut self.feature, column, cell);
        if let Some(id) = cases.id_of(&self.feature, self.names) {
            cases.features.push(id, 1.0);
        }
    }

    fn add_text(
        &mut self,
        cases: &mut Cases,
        (index, Column { prefix, role, .. }): (usize, &Column),
        text: &str,
    ) {
        if self.names.known.is_some() {
            cases.texts.push((cases.len(), index, text.to_owned()));
        }
        match *role {
            Role::Terms { ngrams } => {
                let (names, ids) = (self.names, &mut self.ids);
                let value = self.terms.entry(index).or_default().find(
                    (prefix, ngrams),
                    text,
                    names.clusters,
                    |name| cases.id_of(name, names),
                    ids,
                );
                cases.features.push_all(ids, value);
            }
            Role::Text { ngrams } => self.add_presence(cases, prefix, ngrams, text),
            Role::Number { .. } | Role::Category => {}
        }
    }

    fn add_presence(&mut self, cases: &mut Cases, column: &str, ngrams: usize, text: &str) {
        let Self { feature, words, starts, ids, .. } = self;
        ids.clear();
        words.clear();
        starts.clear();
        starts.push(0);
        self.splitter.split(&compose(text), |word| {
            words.extend([word, " "]);
            starts.push(words.len());
        });
        feature.clear();
        feature.extend([column, ":"]);
        for (index, &start) in starts.iter().enumerate() {
            for &end in starts[index + 1..].iter().take(ngrams) {
                feature.truncate(column.len() + 1);
                feature.push_str(&words[start..end - 1]);
                ids.extend(cases.id_of(feature, self.names));
            }
        }
        ids.sort_unstable();
        ids.dedup();
        cases.features.push_all(ids, 1.0);
    }
}
