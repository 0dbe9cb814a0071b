//! How to read a file of examples.

use trellium_io::{Block, Syntax, TableOptions, Text, quoted};

use trellium_text::Clusters;

use super::cases::{Cases, Names};
use super::columns::{Given, Use};
use super::recipe::{Column, Places, Recipe, Role, line_cases, table_cases};
use crate::Error;

/// How a file holds its examples.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// CSV, TSV or the like.
    Table,
    /// `label id:value …` lines. With `qid`, they are lists of candidates.
    Svmlight,
    /// A text a line, with no label, for a model whose only column is text.
    Lines,
    /// A JSON object a line, whose fields are columns. A list of labels shares the target.
    JsonLines,
    /// `__label__spam` and a text. Several labels share the target.
    FastText,
}

/// The settings of reading. The format, and the use of each column, are detected unless
/// they are set.
#[derive(Debug, Clone)]
pub struct Reading {
    pub(super) format: Option<Format>,
    pub(super) table: TableOptions,
    pub(super) given: Given,
    pub(super) clusters: Option<Clusters>,
}

impl Default for Reading {
    fn default() -> Self {
        Self {
            format: None,
            table: TableOptions::new(),
            given: Given { ngrams: 2, ..Given::default() },
            clusters: None,
        }
    }
}

impl Reading {
    /// Settings that leave everything to the file, with [terms](Role::Terms) of one and two words as text features.
    pub fn new() -> Self {
        Self::default()
    }

    /// The format.
    pub fn format(self, format: Format) -> Self {
        Self { format: Some(format), ..self }
    }

    /// How to read a table.
    pub fn table(self, table: TableOptions) -> Self {
        Self { table, ..self }
    }

    /// The column to predict. By default it is `label`, `class` or `target`, or else the last.
    pub fn label(self, column: impl Into<String>) -> Self {
        Self { given: Given { label: Some(column.into()), ..self.given }, ..self }
    }

    /// The column that names each row's list, for reranking. Labels are then relevance.
    pub fn group(self, column: impl Into<String>) -> Self {
        Self { given: Given { group: Some(column.into()), ..self.given }, ..self }
    }

    /// The column that says how much each row counts. A list counts as its first row does.
    pub fn weight(self, column: impl Into<String>) -> Self {
        Self { given: Given { weight: Some(column.into()), ..self.given }, ..self }
    }

    /// Reads a column as [text](Role::Terms).
    pub fn text(self, column: impl Into<String>) -> Self {
        self.using(column.into(), Use::Text)
    }

    /// Reads a column as [numbers](Role::Number).
    pub fn numeric(self, column: impl Into<String>) -> Self {
        self.using(column.into(), Use::Number)
    }

    /// Reads a column as [categories](Role::Category).
    pub fn categorical(self, column: impl Into<String>) -> Self {
        self.using(column.into(), Use::Category)
    }

    /// Leaves a column out.
    pub fn ignore(self, column: impl Into<String>) -> Self {
        self.using(column.into(), Use::Ignored)
    }

    /// The most words in one feature of a text, up to [`MAX_NGRAM`](crate::MAX_NGRAM).
    pub fn ngrams(self, ngrams: usize) -> Self {
        Self { given: Given { ngrams, ..self.given }, ..self }
    }

    /// Makes only the presence of words and their runs into features ([`Role::Text`]), in place of [`Role::Terms`].
    pub fn presence(self, presence: bool) -> Self {
        Self { given: Given { presence, ..self.given }, ..self }
    }

    /// Adds the clusters of each word's vector to its terms. The classifier keeps them.
    pub fn vectors(self, clusters: Clusters) -> Self {
        Self { clusters: Some(clusters), ..self }
    }

    fn using(mut self, column: String, using: Use) -> Self {
        self.given.uses.push((column, using));
        self
    }

    pub(super) fn format_of(&self, text: &mut Text) -> Result<Format, Error> {
        Ok(match self.format {
            Some(format) => format,
            None if self.table.sets_cells() || self.table.skipped() > 0 => Format::Table,
            None => match text.syntax()? {
                Syntax::Svmlight => Format::Svmlight,
                Syntax::JsonLines => Format::JsonLines,
                Syntax::FastText => Format::FastText,
                _ => Format::Table,
            },
        })
    }

    pub(super) fn table_options(&self, format: Format) -> TableOptions {
        self.table.syntax(match format {
            Format::JsonLines => Syntax::JsonLines,
            Format::FastText => Syntax::FastText,
            _ => Syntax::Plain,
        })
    }

    pub(super) fn cases(&self, text: Text, recipe: &Recipe, names: Names) -> Result<Cases, Error> {
        let mut all = Cases::new(text.source());
        self.pieces(text, recipe, names, usize::MAX, |cases| {
            all = cases;
            Ok::<_, Error>(())
        })?;
        Ok(all)
    }

    /// Gives `each` the rows of every `blocks` blocks of text.
    pub(super) fn pieces<E: From<Error> + From<trellium_io::Error> + Send>(
        &self,
        mut text: Text,
        recipe: &Recipe,
        names: Names,
        blocks: usize,
        mut each: impl FnMut(Cases) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        let source = text.source().clone();
        let (format, is_named_table) =
            (self.format_of(&mut text)?, matches!(&*text.extension(), "csv" | "tsv"));
        let Recipe::Table { label, group, columns } = recipe else {
            if format != Format::Svmlight && (self.format.is_some() || is_named_table) {
                return Err(source.error("the model reads svmlight, as it was trained on").into());
            }
            let parse = |block: &Block| Cases::from_svmlight(block, &source, names);
            return by_blocks(text, blocks, parse, |mut cases| {
                cases.id_column = Some("comment".to_owned());
                each(cases)
            });
        };
        if let (
            [column @ Column { name, role: Role::Text { .. } | Role::Terms { .. }, .. }],
            None,
        ) = (&columns[..], group)
        {
            let has_header = |block: &Block| {
                let cells =
                    block.lines().take(30).flat_map(|(_, line)| line.split([',', ';', '\t', '|']));
                cells
                    .map(|cell| cell.trim_matches([' ', '"']))
                    .any(|c| c.eq_ignore_ascii_case(name))
            };
            let may_be_lines = matches!(format, Format::Table | Format::Svmlight)
                && self.format.is_none()
                && !is_named_table
                && name.parse::<u32>().is_err();
            if format == Format::Lines || (may_be_lines && !text.peek()?.is_some_and(has_header)) {
                let parse = |block: &Block| line_cases(block, &source, column, names);
                return by_blocks(text, blocks, parse, each);
            }
        }
        if matches!(format, Format::Svmlight | Format::Lines) {
            let names = Vec::from_iter(columns.iter().take(8).map(|own| quoted(&own.name)));
            let what = format!("the model reads a table with columns such as {}", names.join(", "));
            return Err(source.error(what).into());
        }
        let mut reader = self.table_options(format).open(text)?;
        let header = reader.header();
        let mut places = Places {
            label: self
                .given
                .label
                .as_ref()
                .map(|name| header.choose(name))
                .transpose()?
                .or(header.position(label)),
            group: group.as_ref().map(|name| header.find(name)).transpose()?,
            ..Places::default()
        };
        let mut is_first = true;
        while let Some(table) = reader.read_piece(blocks)? {
            if std::mem::take(&mut is_first) {
                places.id = places.find_id(&table, columns)?;
            }
            each(table_cases(&table, columns, places, names)?)?;
        }
        Ok(())
    }
}

fn by_blocks<E: From<trellium_io::Error> + Send>(
    text: Text,
    blocks: usize,
    parse: impl Fn(&Block) -> Result<Cases, trellium_io::Error> + Sync,
    mut each: impl FnMut(Cases) -> Result<(), E> + Send,
) -> Result<(), E> {
    let source = text.source().clone();
    let (mut piece, mut held, mut rows) = (Cases::new(&source), 0, 0);
    let append = |cases: Cases| {
        (held, rows) = (held + 1, rows + cases.len());
        piece.append(cases);
        if held < blocks || piece.is_empty() {
            return Ok(());
        }
        held = 0;
        each(std::mem::replace(&mut piece, Cases::new(&source)))
    };
    text.map_blocks(|block| Ok(parse(&block)?), append)?;
    match (rows, piece.len()) {
        (0, _) => Err(source.error("the file is empty").into()),
        (_, 0) => Ok(()),
        _ => each(piece),
    }
}
