//! The template language: CRF++'s, with functions on cells.

use std::path::Path;
use std::str::FromStr;

use trellium_io::{Block, Source, Text, quoted};

use super::cell::split;
use super::function::Function;
use crate::{Corpus, Error, Format};

const MAX_TEMPLATES: usize = 10_000;

/// A column with functions applied. It is worked out once for each distinct string.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct View {
    pub(super) column: usize,
    pub(super) functions: Vec<Function>,
}

impl View {
    /// Appends to `out` what the functions make of `word`.
    #[inline]
    pub(super) fn write(&self, word: &str, [held, spare]: &mut [String; 2], out: &mut String) {
        let mut text = word;
        for function in &self.functions {
            text = match function.part_of(text) {
                Some(part) => part,
                None => {
                    spare.clear();
                    function.write(text, spare);
                    std::mem::swap(held, spare);
                    held
                }
            };
        }
        out.push_str(text);
    }
}

#[derive(Clone, Debug)]
pub(super) struct Template {
    /// Its text around the cells. As in CRF++, templates with the same text share their features.
    pub(super) pattern: usize,
    /// Each cell's row, counted from the token, and its view.
    pub(super) cells: Vec<(isize, usize)>,
}

/// Recipes for features, one a line, as CRF++ has them.
///
/// ```text
/// U00:%x[0,0]                   the word
/// U01:%x[-1,0,lower]/%x[0,1]    the word before, in lower case, with this token's second column
/// U02:%x[0,0,lower,suffix(3)]   functions apply from left to right
/// U03:%x[1,*]                   one template for each column after the first
/// B                             weights for pairs of neighbouring labels
/// B01:%x[0,0]                   the same, for each word
/// SPANS                         separate weights for the tokens that end an IOB span
/// ```
///
/// Columns count from 0 and skip the label's. The functions are `lower`, `prefix(N)`, `suffix(N)`,
/// `shape` (`Xx-9`), `pattern` (`Xxxx-99`), `capital`, `capitals`, `length` and `top(N)`. Wapiti's `u`, `b` and
/// `*` lines are read too, with `%X` for lower case and the patterns of `%t` and `%m`.
#[derive(Clone, Debug, Default)]
pub struct Templates {
    lines: Vec<String>,
    pub(super) views: Vec<View>,
    pub(super) templates: Vec<Template>,
    pub(super) patterns: Vec<Vec<String>>,
    pub(super) transitions: bool,
    spans: bool,
    /// The templates of transitions that read cells, spelt as templates of tokens.
    edges: Option<Box<Self>>,
    /// The furthest that any of them looks.
    reach: usize,
}

impl Templates {
    /// The language-neutral default: words, affixes, shapes, neighbours and any extra columns.
    pub const DEFAULT: &str = include_str!("default.template");

    /// The problem set's five features: read from its own files, and computed from any other words.
    pub fn assignment(corpus: &Corpus) -> &'static str {
        match corpus.format() {
            Some(Format::Assignment) => {
                "Ubias:%x[0,1]\nUcapital:%x[0,2]\nUcapitals:%x[0,3]\nUprefix:%x[0,4]\nUsuffix:%x[0,5]\nB\n"
            }
            _ => {
                "Ubias\nUcapital:%x[0,0,capital]\nUcapitals:%x[0,0,capitals]\nUprefix:%x[0,0,prefix(2),top(200)]\nUsuffix:%x[0,0,suffix(2),top(200)]\nB\n"
            }
        }
    }

    /// Reads a template file.
    pub fn from_path(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::from_text(Text::from_path(path, None)?)
    }

    /// Reads templates from any text.
    pub fn from_text(text: Text) -> Result<Self, Error> {
        let source = text.source().clone();
        Self::parse(&text.read_all()?, &source)
    }

    fn parse(block: &Block, source: &Source) -> Result<Self, Error> {
        let mut templates = Self::default();
        for (number, line) in block.lines() {
            templates.push(line.trim()).map_err(|message| source.error_at(number, message))?;
        }
        if !templates.lines.iter().any(|line| line.starts_with(['U', 'u', '*'])) {
            return Err(source
                .error("there are no features: add a line such as U00:%x[0,0]")
                .into());
        }
        Ok(templates)
    }

    /// The lines, without comments.
    pub fn lines(&self) -> &[String] {
        &self.lines
    }

    /// The number of columns that a corpus must have.
    pub fn columns(&self) -> usize {
        let own = self.views.iter().map(|view| view.column + 1);
        own.chain(self.edges.as_deref().map(Self::columns)).max().unwrap_or(1)
    }

    pub(crate) fn reads_words_alone(&self) -> bool {
        self.expanded(2).is_ok_and(|all| all.columns() == 1)
    }

    pub(crate) fn has_edges(&self) -> bool {
        self.edges.is_some()
    }

    pub(super) fn of_edges(&self) -> Option<Self> {
        self.edges.as_deref().cloned()
    }

    pub(crate) fn splits_spans(&self) -> bool {
        self.spans
    }

    pub(super) fn reach(&self) -> usize {
        self.reach
    }

    /// These templates for a corpus of `columns`, with each `*` spelt out.
    pub(super) fn expanded(&self, columns: usize) -> Result<Self, String> {
        let mut expanded = Self::default();
        for line in &self.lines {
            let (pattern, cells) = split(line)?;
            if !cells.iter().any(|cell| cell.column.is_none()) {
                expanded.push(line)?;
                continue;
            }
            for column in 1..columns {
                let mut line = format!("{}{column}.{}", &pattern[0][..1], &pattern[0][1..]);
                for (cell, text) in cells.iter().zip(&pattern[1..]) {
                    line += &format!(
                        "{}{text}",
                        cell.text.replacen(
                            '*',
                            &column.to_string(),
                            usize::from(cell.column.is_none())
                        )
                    );
                }
                expanded.push(&line)?;
            }
        }
        Ok(expanded)
    }

    fn push(&mut self, line: &str) -> Result<(), String> {
        if line.is_empty() || line.starts_with('#') {
            return Ok(());
        }
        let (pattern, cells) = split(line)?;
        // A row of a corpus that starts with B is no template.
        let is_name = |name: &str| cells.is_empty() && !name.contains(char::is_whitespace);
        match line.split_at_checked(1) {
            _ if self.lines.len() == MAX_TEMPLATES => {
                return Err(format!("there are more than {MAX_TEMPLATES} templates"));
            }
            _ if line == "SPANS" => self.spans = true,
            Some(("B" | "b", name)) if is_name(name) => self.transitions = true,
            Some(("B" | "b", rest)) if !cells.is_empty() => {
                self.edges.get_or_insert_default().push(&format!("U{rest}"))?
            }
            Some((kind @ ("U" | "u" | "*"), rest))
                if kind == "U" || !cells.is_empty() || is_name(rest) =>
            {
                if kind == "*" && cells.is_empty() {
                    self.transitions = true;
                } else if kind == "*" {
                    self.edges.get_or_insert_default().push(&format!("U{rest}"))?;
                }
                let views = cells.into_iter().map(|cell| {
                    Some((cell.row, View { column: cell.column?, functions: cell.functions }))
                });
                if let Some(views) = views.collect::<Option<Vec<_>>>() {
                    let rows = views.iter().map(|(row, _)| row.unsigned_abs());
                    self.reach = rows.fold(self.reach, usize::max);
                    let cells = views
                        .into_iter()
                        .map(|(row, view)| (row, index_in(&mut self.views, view)))
                        .collect();
                    self.templates
                        .push(Template { pattern: index_in(&mut self.patterns, pattern), cells });
                }
            }
            _ => {
                return Err(format!(
                    "found {}, expected a U or B template, SPANS or a # comment",
                    quoted(line)
                ));
            }
        }
        self.lines.push(line.to_owned());
        Ok(())
    }
}

impl FromStr for Templates {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::from_text(Text::new("templates", text))
    }
}

fn index_in<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|known| *known == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}
