//! All that a parser needs to know about one file.

use std::sync::Arc;

use trellium_io::{Schema, Source, Splitter, quoted};
use trellium_text::Vocabulary;

use super::roles::Roles;
use super::texts::Texts;
use crate::Corpus;
use crate::layout::{Format, Layout};

#[derive(Clone, Debug)]
pub(super) struct Dialect {
    pub(super) source: Source,
    pub(super) format: Format,
    /// Whether tabs separate the fields, which may then hold spaces.
    pub(super) tabs: bool,
    /// What cuts the rows, if they are CSV or have quotes.
    pub(super) splitter: Option<Splitter>,
    /// The line of the header, if there is one, and the first line after it.
    pub(super) header_line: Option<usize>,
    pub(super) data_line: usize,
    /// If sentences have comments above them: the labels, by which a token `#` is told from one.
    pub(super) labels_beside_comments: Option<Vocabulary>,
    /// The name of each field.
    pub(super) names: Vec<String>,
    /// In JSON Lines: how spans are written, if the fields are a text and its spans.
    pub(super) spans: Option<SpanShape>,
    /// For prose that lies in the cells of a table.
    pub(super) texts: Option<Texts>,
    pub(super) roles: Roles,
    /// Whether every token must have a label.
    pub(super) strict: bool,
    /// Whether that label may be unknown.
    pub(super) partial: bool,
    pub(super) layout: Arc<Layout>,
    pub(super) schema: Arc<Schema>,
}

/// How JSON holds a span.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SpanShape {
    /// `[start, end, type]`
    List,
    /// `{"start": …, "end": …, "label": …}`
    Object,
}

/// The fields of a line, trimmed. Between tabs they may be empty.
pub(super) fn fields(line: &str, tabs: bool) -> impl DoubleEndedIterator<Item = &str> {
    let parts = line.split(move |mark| mark == '\t' || !tabs && mark == ' ');
    parts.map(str::trim_ascii).filter(move |field| tabs || !field.is_empty())
}

impl Dialect {
    /// The dialect of a `format` whose lines have fixed fields, with `label` among them.
    pub(super) fn fixed(
        source: Source,
        format: Format,
        width: usize,
        label: Option<usize>,
        strict: bool,
    ) -> Self {
        let inputs = (0..width).filter(|&field| Some(field) != label).collect();
        Self {
            source,
            format,
            tabs: false,
            splitter: None,
            header_line: None,
            data_line: 0,
            labels_beside_comments: None,
            names: vec![String::new(); width],
            spans: None,
            texts: None,
            roles: Roles { inputs, label, ..Roles::default() },
            strict,
            partial: false,
            layout: Arc::new(Layout { format, width, label: label.unwrap_or(width), fields: None }),
            schema: Arc::new(Schema::plain(&format.to_string())),
        }
    }

    /// The fields in a line.
    pub(super) fn width(&self) -> usize {
        self.names.len()
    }

    /// The field of CoNLL-U with this `name`.
    pub(super) fn field(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|own| own == name)
    }

    /// Whether a column shows where sentences start.
    pub(super) fn has_sequence_column(&self) -> bool {
        !self.roles.sequence.is_empty() || self.roles.counter.is_some()
    }

    /// Adds a token. The error is a message about its line.
    #[inline]
    pub(super) fn push_row(
        &self,
        row: &[&str],
        line: usize,
        corpus: &mut Corpus,
    ) -> Result<(), String> {
        if row.len() != self.width() {
            let (found, width, row) = (row.len(), self.width(), quoted(&row.join(" ")));
            return Err(format!(
                "found {found} columns in {row}, expected {width}; mend or remove the line"
            ));
        }
        if let Some(field) = self.roles.label {
            if self.strict
                && !self.partial
                && row[field] == "_"
                && matches!(&*self.names[field], "UPOS" | "XPOS")
            {
                return Err(format!(
                    "the token has no {}; choose another column",
                    self.names[field]
                ));
            }
            if self.strict && !self.partial && row[field].is_empty() {
                return Err(format!("column {} is empty, expected a label", field + 1));
            }
            corpus.labels.push(row[field]);
        }
        corpus
            .columns
            .iter_mut()
            .zip(&self.roles.inputs)
            .for_each(|(column, &field)| column.push(row[field]));
        corpus.lines.push(line);
        Ok(())
    }
}
