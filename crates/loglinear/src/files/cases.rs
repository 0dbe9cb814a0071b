//! The rows of a file as features, with what else each row says.

use std::ops::Range;

use trellium_io::{
    Block, Error, Setting, Source, SvmlightLine, parse_number, plain_integer, quoted,
};
use trellium_text::{Clusters, Dictionary, Vocabulary};

use super::terms::PIECE;
use crate::{Features, MAX_VALUE};

/// Where feature names get their numbers: in training every name is new, and later only the
/// model's count.
#[derive(Clone, Copy)]
pub(super) struct Names<'a> {
    /// The model's names, once there is one.
    pub(super) known: Option<&'a Dictionary>,
    pub(super) clusters: Option<&'a Clusters>,
}

impl Names<'_> {
    fn knows(self, name: &str) -> bool {
        self.known.is_some_and(|known| known.id(name).is_some())
    }
}

/// A string for each row, with repeats stored once. The empty string stands for none.
#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
pub(super) struct Strings {
    pub(super) distinct: Vocabulary,
    pub(super) ids: Vec<u32>,
}

impl Strings {
    fn push(&mut self, string: &str) {
        self.ids.push(self.distinct.intern(string));
    }

    fn append(&mut self, other: &Self) {
        let ids = self.distinct.merge(&other.distinct);
        self.ids.extend(other.ids.iter().map(|&id| ids[id as usize]));
    }

    fn get(&self, row: usize) -> &str {
        &self.distinct[self.ids[row]]
    }
}

/// What a row says apart from its features.
#[derive(Default)]
pub(super) struct About<'a> {
    pub(super) line: usize,
    pub(super) label: &'a str,
    pub(super) group: &'a str,
    pub(super) id: &'a str,
    pub(super) weight: Option<f64>,
}

/// Rows that were read from a file, ready for a model. Rows are counted from 0.
#[derive(Debug, Clone)]
pub struct Cases {
    source: Source,
    pub(super) features: Features<f64>,
    /// The names of the features, if they are new.
    pub(super) names: Vocabulary,
    pub(super) lines: Vec<usize>,
    pub(super) labels: Strings,
    groups: Strings,
    ids: Strings,
    pub(super) weights: Vec<f64>,
    pub(super) id_column: Option<String>,
    pub(super) notes: Vec<String>,
    /// If they were read for a model: each cell of text, after its row and the number of its column there.
    pub(super) texts: Vec<(usize, usize, String)>,
}

impl Cases {
    pub(super) fn new(source: &Source) -> Self {
        let (features, names, lines, labels, groups, ids, weights, id_column, notes, texts) =
            Default::default();
        Self {
            source: source.clone(),
            features,
            names,
            lines,
            labels,
            groups,
            ids,
            weights,
            id_column,
            notes,
            texts,
        }
    }

    /// The name of the file.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.lines.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// The features of each row.
    pub fn features(&self) -> &Features<f64> {
        &self.features
    }

    /// The features of some of the rows, which must exist.
    pub fn features_of(&self, rows: Range<usize>) -> Features<f64> {
        let mut features = Features::new();
        features.append_rows(&self.features, rows, |id| id);
        features
    }

    /// What names the rows, if anything does: an id or date column, or svmlight's `comment`.
    pub fn id_name(&self) -> Option<&str> {
        self.id_column.as_deref().filter(|_| self.ids.distinct.iter().any(|id| !id.is_empty()))
    }

    /// The id of a row, or nothing.
    pub fn id(&self, row: usize) -> &str {
        self.ids.get(row)
    }

    /// The name of the list that holds a row, or nothing.
    pub fn group(&self, row: usize) -> &str {
        self.groups.get(row)
    }

    /// What the user should know about how the file was read.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The rows of each list of candidates. A list's rows must follow each other.
    pub fn lists(&self) -> Result<Vec<Range<usize>>, Error> {
        let mut lists: Vec<Range<usize>> = Vec::new();
        for rows in self.groups.ids.chunk_by(|a, b| a == b) {
            let start = lists.last().map_or(0, |last| last.end);
            if self.group(start).is_empty() {
                return Err(self.error(start, "the row belongs to no list; give it a qid or group"));
            }
            if rows[0] as usize != lists.len() {
                let name = quoted(self.group(start));
                return Err(
                    self.error(start, format!("list {name} starts again; sort rows by list"))
                );
            }
            lists.push(start..start + rows.len());
        }
        Ok(lists)
    }

    /// The cells of text in a row, each with the number of its column in the model.
    pub(super) fn texts_of(&self, row: usize) -> impl Iterator<Item = (usize, &str)> {
        let later = &self.texts[self.texts.partition_point(|text| text.0 < row)..];
        later
            .iter()
            .take_while(move |text| text.0 == row)
            .map(|(_, column, text)| (*column, &**text))
    }

    /// Leaves out the features that are pieces of words.
    pub(super) fn drop_pieces(&mut self) {
        let old = std::mem::take(&mut self.names);
        let ids = Vec::from_iter(
            old.iter().map(|name| (!name.contains(PIECE)).then(|| self.names.intern(name))),
        );
        if self.names.len() < old.len() {
            self.features = self.features.filtered(|id| ids[id as usize]);
            self.notes.push(
                "with so many rows and classes, words are not broken into runs of characters"
                    .to_owned(),
            );
        }
    }

    pub(super) fn has_groups(&self) -> bool {
        self.groups.distinct.iter().any(|group| !group.is_empty())
    }

    /// The label of a row, which must have one.
    pub(super) fn label(&self, row: usize) -> Result<&str, Error> {
        let label = Some(self.labels.get(row)).filter(|label| !label.is_empty());
        label.ok_or_else(|| {
            self.error(row, "the row has no label").remedy(
                "add one, or name its column with",
                Setting::Label,
                "",
            )
        })
    }

    /// Gives a row with several labels a copy for each, and shares its weight among them.
    pub(super) fn share_labels(&mut self) {
        if !self.labels.distinct.iter().any(|label| label.contains('\n')) {
            return;
        }
        let (labels, mut copies) = (std::mem::take(&mut self.labels), Vec::new());
        for row in 0..self.len() {
            let mut own = each_label(labels.get(row));
            self.weights[row] /= own.clone().count().max(1) as f64;
            self.labels.push(own.next().unwrap_or_default());
            copies.extend(own.map(|label| (row, label)));
        }
        for (row, label) in copies {
            let features = self.features_of(row..row + 1);
            self.features.append(&features, |id| id);
            self.labels.push(label);
            self.lines.push(self.lines[row]);
            self.weights.push(self.weights[row]);
            self.groups.ids.push(self.groups.ids[row]);
            self.ids.ids.push(self.ids.ids[row]);
        }
    }

    /// Each row's label as a number, by which candidates are compared.
    pub(super) fn relevance(&self) -> Result<Vec<f64>, Error> {
        let number = |row| {
            let label = self.label(row)?;
            let truth = ["false", "true"].iter().position(|word| label.eq_ignore_ascii_case(word));
            let number = parse_number(label.replace(',', ".")).or(truth.map(|at| at as f64));
            let expected = "expected a number that is highest for the best candidate";
            number.ok_or_else(|| {
                self.error(row, format!("the label is {}, {expected}", quoted(label)))
            })
        };
        (0..self.len()).map(number).collect()
    }

    pub(super) fn error(&self, row: usize, message: impl std::fmt::Display) -> Error {
        self.source.error_at(self.lines[row], message)
    }

    #[inline]
    pub(super) fn id_of(&mut self, name: &str, names: Names) -> Option<u32> {
        match names.known {
            None => Some(self.names.intern(name)),
            Some(known) => known.id(name),
        }
    }

    pub(super) fn end_row(&mut self, about: About) -> Result<(), Error> {
        self.features.end_row();
        self.lines.push(about.line);
        self.labels.push(plain_integer(about.label));
        self.groups.push(about.group);
        self.ids.push(about.id);
        let weight = about.weight.unwrap_or(1.0);
        self.weights.push(weight);
        if !(0.0..=MAX_VALUE).contains(&weight) {
            let what = format!("the row's weight is {weight:e}, expected 0 to {MAX_VALUE:e}");
            return Err(self.source.error_at(about.line, what));
        }
        Ok(())
    }

    /// Adds the rows of a later piece of the same file.
    pub(super) fn append(&mut self, mut other: Self) {
        if self.names.is_empty() {
            std::mem::swap(&mut self.names, &mut other.names);
        }
        let ids = self.names.merge(&other.names);
        self.features.append(&other.features, |id| *ids.get(id as usize).unwrap_or(&id));
        let before = self.len();
        self.texts.extend(
            other.texts.into_iter().map(|(row, column, text)| (before + row, column, text)),
        );
        self.lines.extend(&other.lines);
        self.labels.append(&other.labels);
        self.groups.append(&other.groups);
        self.ids.append(&other.ids);
        self.weights.extend(&other.weights);
    }

    pub(super) fn from_svmlight(
        block: &Block,
        source: &Source,
        names: Names,
    ) -> Result<Self, Error> {
        let mut cases = Self::new(source);
        if names.known.is_none() {
            cases.names = block.vocabulary();
        }
        for (line, text) in block.lines() {
            let mut too_large = None;
            let parsed = SvmlightLine::parse(text, |name, value| {
                too_large = too_large.or((value.abs() > MAX_VALUE).then_some(name));
                if value != 0.0
                    && let Some(id) =
                        cases.id_of(SvmlightLine::name(name, |id| names.knows(id)), names)
                {
                    cases.features.push(id, value);
                }
            });
            let fault = |what: String| source.error_at(line, what);
            let Some(parsed) = parsed.map_err(fault)? else { continue };
            if let Some(name) = too_large {
                return Err(fault(format!("feature {name} is over the limit of {MAX_VALUE:e}")));
            }
            let (label, group) = (parsed.label.unwrap_or(""), parsed.group.unwrap_or(""));
            if label.contains([',', ';', '`']) {
                let expected = "expected one label, then id:value pairs";
                return Err(fault(format!("found {}, {expected}", quoted(label))));
            }
            cases.end_row(About {
                line,
                label,
                group,
                id: parsed.comment,
                weight: parsed.weight,
            })?;
        }
        Ok(cases)
    }
}

/// The labels of a row: a list of them has a line for each.
pub(super) fn each_label(cell: &str) -> impl Iterator<Item = &str> + Clone {
    cell.lines().map(plain_integer).filter(|label| !label.is_empty())
}
