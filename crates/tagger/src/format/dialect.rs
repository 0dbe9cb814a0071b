//! Telling from its first lines how a file is laid out.

use std::collections::{BTreeMap, BTreeSet};

use trellium_io::{Block, Source};

use super::heading::Heading;
use super::{CONLLU_FIELDS, Format, LabelColumn, Reader, assignment, quotes};
use crate::corpus::Schema;
use crate::{Error, Tagger};

/// The lines that decide.
const SAMPLE: usize = 400;
/// The most columns in a column file.
const MAX_COLUMNS: usize = 1000;

/// All that a parser needs to know about one file.
#[derive(Clone, Debug)]
pub(super) struct Dialect {
    pub(super) source: Source,
    pub(super) format: Format,
    /// Whether tabs separate the fields, which may then hold spaces.
    pub(super) tabs: bool,
    /// What joins the cells, if all are in quotes.
    pub(super) quoted: Option<&'static str>,
    pub(super) heading: Heading,
    /// The fields in a line.
    pub(super) width: usize,
    pub(super) label: Option<usize>,
    /// The fields to keep as columns.
    pub(super) inputs: Vec<usize>,
    /// Whether every token must have a label.
    pub(super) strict: bool,
}

/// The fields of a line, trimmed. Empty ones at either end do not count.
pub(super) fn fields(line: &str, tabs: bool) -> impl DoubleEndedIterator<Item = &str> {
    let parts = line.trim_ascii().split(move |mark| mark == '\t' || !tabs && mark == ' ');
    parts.map(str::trim_ascii).filter(move |field| tabs || !field.is_empty())
}

/// The first lines that are not blank, comments or document marks.
struct Sample<'a> {
    lines: Vec<&'a str>,
    tabs: bool,
    /// The commonest number of fields.
    width: usize,
    /// Whether the file starts with CoNLL's mark of a document.
    documents: bool,
}

impl<'a> Sample<'a> {
    fn new(block: &'a Block) -> Self {
        let all =
            || block.lines().map(|(_, line)| line.trim_ascii()).filter(|line| !line.is_empty());
        let mut lines: Vec<_> = all()
            .filter(|line| !line.starts_with('#') && !line.starts_with("-DOCSTART-"))
            .take(SAMPLE)
            .collect();
        if lines.is_empty() {
            lines.extend(all().take(SAMPLE));
        }
        let tabs = 10 * lines.iter().filter(|line| line.contains('\t')).count() > 9 * lines.len();
        let mut widths = BTreeMap::new();
        lines.iter().for_each(|line| *widths.entry(fields(line, tabs).count()).or_insert(0) += 1);
        let width =
            widths.into_iter().max_by_key(|&(_, count)| count).map_or(1, |(width, _)| width);
        Self {
            lines,
            tabs,
            width,
            documents: block.text.trim_ascii_start().starts_with("-DOCSTART-"),
        }
    }

    /// Whether more than half of the lines pass `test`.
    fn mostly(&self, test: impl Fn(&[&str]) -> bool) -> bool {
        let passes = |line: &&&str| test(&fields(line, self.tabs).collect::<Vec<_>>());
        2 * self.lines.iter().filter(passes).count() > self.lines.len()
    }

    /// How many different values one `field` of the lines has.
    fn distinct(&self, field: fn(&str) -> Option<&str>) -> usize {
        self.lines.iter().map(|line| field(line)).collect::<BTreeSet<_>>().len()
    }

    fn format(&self, extension: &str, tagger: Option<&Tagger>) -> Format {
        let is_known =
            |label: &str| tagger.is_none_or(|tagger| tagger.tagset.labels.id(label).is_some());
        // With fixed labels, a token may also be left free or given a choice.
        let is_label = |field: &str| {
            is_known(field) || matches!(field, "_" | "?") || field.split('|').all(is_known)
        };
        let joined = |format: Format| {
            let tagged = |field: &&&str| {
                super::running_text::split(field, format).is_some_and(|(_, tag)| is_label(tag))
            };
            self.mostly(|fields| 4 * fields.iter().filter(tagged).count() > 3 * fields.len())
        };
        let has_id = |fields: &[&str]| {
            fields.len() == 10 && fields[0].starts_with(|mark: char| mark.is_ascii_digit())
        };
        let qid = |line: &&str| fields(line, false).take(2).any(|field| field.starts_with("qid:"));
        if self.lines.iter().take(3).any(qid) {
            Format::Svmlight
        } else if extension == "crfsuite" || tagger.is_some_and(Tagger::reads_items) {
            Format::Crfsuite
        } else if extension == "conllu" || self.mostly(has_id) && self.tabs {
            Format::Conllu
        } else if 2 * self.lines.iter().filter(|line| assignment::is_row(line)).count()
            >= self.lines.len()
        {
            Format::Assignment
        } else if tagger.is_none() && self.looks_like_items() {
            Format::Crfsuite
        } else if let Some(format) =
            [Format::Slash, Format::Underscore].into_iter().find(|&format| joined(format))
        {
            format
        } else if tagger.is_none_or(|tagger| self.looks_like_columns(tagger)) {
            Format::Columns
        } else {
            Format::Text
        }
    }

    fn looks_like_items(&self) -> bool {
        let named = |field: &&&str| {
            field.len() > 2 && field.contains('=')
                || field.rsplit_once(':').is_some_and(|(_, value)| value.parse::<f64>().is_ok())
        };
        let label_first = self.distinct(|line| fields(line, false).next())
            <= self.distinct(|line| fields(line, false).next_back());
        self.mostly(|fields| 2 * fields[1..].iter().filter(named).count() >= fields.len())
            && (self.width > 2 || label_first)
    }

    /// Short lines of plain text can all have the same number of words, so columns must show more.
    fn looks_like_columns(&self, tagger: &Tagger) -> bool {
        let regular =
            self.lines.iter().filter(|line| fields(line, self.tabs).count() == self.width).count();
        let labelled = || {
            self.mostly(|fields| {
                fields.iter().any(|field| {
                    tagger
                        .tagset
                        .labels
                        .id(field)
                        .is_some_and(|_| field.contains(char::is_alphanumeric))
                })
            })
        };
        let fits = self.width <= tagger.schema.width;
        10 * regular >= 9 * self.lines.len()
            && (self.tabs
                || self.documents
                || self.width == 1
                || tagger.columns() > 1
                || self.lines.len() >= 20
                    && 2 * self.distinct(|line| fields(line, false).next_back())
                        <= self.lines.len()
                || fits && labelled())
    }
}

impl Dialect {
    pub(super) fn detect(
        reader: &Reader<'_>,
        source: Source,
        extension: &str,
        block: &Block,
        strict: bool,
    ) -> Result<Self, Error> {
        let format_of = |sample: &Sample<'_>| {
            reader.format.unwrap_or_else(|| sample.format(extension, reader.tagger))
        };
        let unquoted = quotes::joint(block).map(|joint| (joint, quotes::remove(block, joint)));
        let unquoted = unquoted.filter(|(_, block)| format_of(&Sample::new(block)).has_rows());
        let (quoted, block) =
            unquoted.as_ref().map_or((None, block), |(joint, block)| (Some(*joint), block));
        let sample = Sample::new(block);
        let format = format_of(&sample);
        let mut heading = None;
        let trained =
            reader.tagger.map(|tagger| tagger.schema).filter(|schema| schema.format == format);
        let chosen = reader.label.map(LabelColumn::field);
        let (width, label) = match format {
            Format::Conllu => {
                (10, Some(chosen.or(trained.map(|schema| schema.label)).unwrap_or(3)))
            }
            Format::Columns => {
                let found = heading.insert(Heading::find(block, sample.tabs, sample.width));
                (sample.width, label_field(reader, &found.order, trained, &source)?)
            }
            _ if chosen.is_some() => {
                return Err(source
                    .error(format!("the {format} format has no choice of column"))
                    .into());
            }
            Format::Assignment => (7, Some(1)),
            Format::Slash | Format::Underscore => (2, Some(1)),
            Format::Crfsuite | Format::Svmlight => (1, Some(0)),
            Format::Text | Format::Tokens => (1, None),
        };
        let (first, count) =
            if format == Format::Conllu { (1, reader.columns) } else { (0, width) };
        let (heading, tabs) = (heading.unwrap_or_else(|| Heading::none(width)), sample.tabs);
        let inputs = heading.order.iter().copied().skip(first);
        let inputs = inputs.filter(|&field| Some(field) != label).take(count).collect();
        let dialect = Self { source, format, tabs, quoted, heading, width, label, inputs, strict };
        dialect.check(&sample, reader.tagger).map_err(|message| dialect.source.error(message))?;
        Ok(dialect)
    }

    fn check(&self, sample: &Sample<'_>, tagger: Option<&Tagger>) -> Result<(), String> {
        let Self { format, width, .. } = *self;
        match self.label {
            _ if width > MAX_COLUMNS => Err(format!("lines have {width} columns, above the limit of {MAX_COLUMNS}")),
            Some(label) if label >= width => Err(format!("the label is to be column {}, but lines have {width}", label.wrapping_add(1))),
            Some(label) if format == Format::Conllu && label < 2 => Err(format!("{} cannot be the label", CONLLU_FIELDS[label])),
            Some(label) if !self.heading.order.contains(&label) || self.inputs.is_empty() && format == Format::Columns => {
                Err(format!("column {} cannot be the label: it is an id, or there are no words beside it", label + 1))
            }
            None if self.strict && width == 1 && sample.mostly(|fields| fields[0].contains([',', ';'])) => {
                Err("columns seem to be separated by commas or semicolons, which can be tokens too; separate them by tabs or spaces".to_owned())
            }
            None if self.strict => {
                let expected = tagger.map_or(1, Tagger::columns) + 1;
                Err(format!("found no labels in this file, read as {format}; expected {expected} columns with the label"))
            }
            // With a column left out, the labels could pass for it.
            None if format == Format::Columns && width > 1 => {
                let Some(tagger) = tagger.filter(|tagger| tagger.columns() == width) else { return Ok(()) };
                let is_label = |field: &&str| tagger.tagset.labels.id(field).is_some() && !tagger.encoder.knows(field);
                match sample.mostly(|fields| fields.last().is_some_and(is_label)) {
                    true => Err(format!("column {width} holds labels, but the model reads {width} columns before the label")),
                    false => Ok(()),
                }
            }
            _ => Ok(()),
        }
    }

    pub(super) fn schema(&self) -> Schema {
        let (order, width) = (&self.heading.order, self.heading.order.len());
        let label = order.iter().position(|&field| Some(field) == self.label);
        Schema { format: self.format, width, label: label.unwrap_or(width) }
    }
}

/// The label's field, if any, in a column file whose fields count in this `order`.
fn label_field(
    reader: &Reader<'_>,
    order: &[usize],
    trained: Option<Schema>,
    source: &Source,
) -> Result<Option<usize>, Error> {
    let (needed, width) = (reader.tagger.map_or(1, Tagger::columns), order.len());
    Ok(match (reader.label, trained) {
        (Some(LabelColumn::Upos | LabelColumn::Xpos), _) => {
            return Err(source
                .error("this file has plain columns, not CoNLL-U's; give the label's number")
                .into());
        }
        (Some(column), _) => Some(column.field()),
        (None, Some(schema)) if width == schema.width => order.get(schema.label).copied(),
        (None, Some(schema)) if width + 1 == schema.width && width <= needed.max(schema.label) => {
            None
        }
        (None, Some(schema)) if width > schema.width => {
            let message = format!(
                "lines have {width} columns, but the training data had {}; remove the others",
                schema.width
            );
            return Err(source.error(message).into());
        }
        (None, _) => (width > needed).then(|| order[width - 1]),
    })
}
