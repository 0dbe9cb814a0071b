//! Telling a corpus's format from its first lines.

use std::collections::{BTreeMap, BTreeSet};

use trellium_io::{Block, Name, Splitter, Table};

use super::choices::Choices;
use super::columns::DOCUMENT;
use super::{assignment, dialect, running_text};
use crate::{Format, Tagger};

/// The lines that decide.
const SAMPLE: usize = 400;
/// What starts the line that names the columns of CoNLL-U Plus.
pub(super) const PLUS_COLUMNS: &str = "global.columns";

fn fields(line: &str, tabs: bool) -> impl DoubleEndedIterator<Item = &str> {
    dialect::fields(line.trim_ascii(), tabs)
}

/// The first lines that are not blank, comments or document marks.
pub(super) struct Sample<'a> {
    block: &'a Block,
    lines: Vec<&'a str>,
    pub(super) tabs: bool,
    /// The commonest number of fields.
    width: usize,
    /// Whether the file starts with CoNLL's mark of a document.
    documents: bool,
}

impl<'a> Sample<'a> {
    pub(super) fn new(block: &'a Block) -> Self {
        let all =
            || block.lines().map(|(_, line)| line.trim_ascii()).filter(|line| !line.is_empty());
        let mut lines: Vec<_> = all()
            .filter(|line| {
                !line.starts_with('#')
                    && !line.starts_with(DOCUMENT)
                    && !line.starts_with("@weight")
            })
            .take(SAMPLE)
            .collect();
        if lines.is_empty() {
            lines.extend(all().take(SAMPLE));
        }
        let body = &lines[lines
            .iter()
            .take(lines.len() / 3)
            .take_while(|line| !line.contains('\t'))
            .count()
            .min(5)..];
        let tabs = 10 * body.iter().filter(|line| line.contains('\t')).count() > 9 * body.len();
        let mut widths = BTreeMap::new();
        lines.iter().for_each(|line| *widths.entry(fields(line, tabs).count()).or_insert(0) += 1);
        let width =
            widths.into_iter().max_by_key(|&(_, count)| count).map_or(1, |(width, _)| width);
        Self {
            block,
            lines,
            tabs,
            width,
            documents: block.text.trim_ascii_start().starts_with(DOCUMENT),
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

    pub(super) fn format(&self, extension: &str, choices: &Choices, strict: bool) -> Format {
        let tagger = choices.tagger;
        let joined = |format: Format| {
            let tagged = |field: &&&str| {
                running_text::split(field, format).is_some_and(|(_, tag)| choices.is_label(tag))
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
        } else if matches!(extension, "conllu" | "conllup" | "cupt")
            || self
                .block
                .text
                .trim_start()
                .strip_prefix('#')
                .is_some_and(|rest| rest.trim_start().starts_with(PLUS_COLUMNS))
            || self.mostly(has_id) && self.tabs
        {
            Format::Conllu
        } else if 2 * self.lines.iter().filter(|line| assignment::is_row(line)).count()
            >= self.lines.len()
        {
            Format::Assignment
        } else if self.looks_like_csv(extension, choices, strict) {
            Format::Csv
        } else if tagger.is_none() && !choices.names_inputs() && self.looks_like_items() {
            Format::Crfsuite
        } else if let Some(format) =
            [Format::Slash, Format::Underscore].into_iter().find(|&format| joined(format))
        {
            format
        } else if choices.names_inputs()
            || tagger.is_none_or(|tagger| self.looks_like_columns(tagger))
        {
            Format::Columns
        } else {
            Format::Text
        }
    }

    /// Commas are tokens too, and running text has them. In CSV they make more columns than spaces do.
    fn looks_like_csv(&self, extension: &str, choices: &Choices, strict: bool) -> bool {
        if self.tabs && !choices.table.sets_cells() {
            return false;
        }
        let splitter = Splitter::detect(self.block, choices.table);
        let rows = splitter.sample(self.block, SAMPLE);
        let Ok(table) = Table::of_sample(&"".into(), &rows, choices.table) else { return false };
        let (header, separator) = (table.header(), splitter.separator());
        let is_regular = header.len() > 1
            && 2 * table.len() >= rows.len()
            && table.rows().any(|row| row.cells().filter(|cell| !cell.is_empty()).count() > 1);
        let is_wider = header.len() > self.width || header.len() == self.width && separator != b'|';
        let has_labels =
            |column| table.len() > 1 && table.cells(column).all(|cell| choices.is_label(cell));
        let has_names = header.is_written()
            && header.names().iter().all(|name| Name::of(name).is_some() || !name.contains(' '));
        let is_no_prose = strict || header.is_written() || (0..header.len()).any(has_labels);
        // A table with tabs has lines without one where its cells hold line breaks.
        let has_breaks = table.rows().flat_map(|row| row.cells()).any(|cell| cell.contains('\n'));
        (separator.is_ascii_graphic() || separator == b'\t' && has_breaks)
            && (extension == "csv"
                || choices.table.sets_cells()
                || is_regular && (is_wider && is_no_prose || has_names))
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
        let is_one_word = |fields: &[&str]| {
            fields.iter().all(|field| {
                tagger.words.id(field).is_some() || tagger.split_lines(field).tokens() <= 1
            })
        };
        let fits = self.width <= tagger.layout.width;
        10 * regular >= 9 * self.lines.len()
            && (self.tabs
                || self.documents
                || self.width == 1 && self.mostly(is_one_word)
                || tagger.columns() > 1
                || self.lines.len() >= 20
                    && 2 * self.distinct(|line| fields(line, false).next_back())
                        <= self.lines.len()
                || fits && labelled())
    }
}
