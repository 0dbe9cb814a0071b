//! The template language: CRF++'s, with functions on cells.

use std::path::Path;
use std::str::FromStr;

use trellium_io::{Block, Source, Text, quoted};

use super::function::Function;
use crate::{Corpus, Error, Format};

/// The furthest that a template looks from its token.
pub(super) const MAX_REACH: usize = 32;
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

impl Template {
    pub(super) const MAX_CELLS: usize = 16;
}

/// Recipes for features, one a line, as CRF++ has them.
///
/// ```text
/// U00:%x[0,0]                   the word
/// U01:%x[-1,0,lower]/%x[0,1]    the word before, in lower case, with this token's second column
/// U02:%x[0,0,lower,suffix(3)]   functions apply from left to right
/// U03:%x[1,*]                   one template for each column after the first
/// B                             weights for pairs of neighbouring labels
/// SPANS                         separate weights for the tokens that end an IOB span
/// ```
///
/// Columns count from 0 and skip the label's. The functions are `lower`, `prefix(N)`, `suffix(N)`,
/// `shape` (`Xx-9`), `pattern` (`Xxxx-99`), `capital`, `capitals`, `length` and `top(N)`.
#[derive(Clone, Debug, Default)]
pub struct Templates {
    lines: Vec<String>,
    pub(super) views: Vec<View>,
    pub(super) templates: Vec<Template>,
    pub(super) patterns: Vec<Vec<String>>,
    pub(super) transitions: bool,
    spans: bool,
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
        if !templates.lines.iter().any(|line| line.starts_with('U')) {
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
        self.views.iter().map(|view| view.column + 1).max().unwrap_or(1)
    }

    pub(crate) fn reads_words_alone(&self) -> bool {
        self.columns() == 1 && !self.lines.iter().any(|line| line.contains('*'))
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
                let mut line = format!("U{column}.{}", &pattern[0][1..]);
                for (cell, text) in cells.iter().zip(&pattern[1..]) {
                    line +=
                        &format!("%x[{}]{text}", cell.text.replacen('*', &column.to_string(), 1));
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
            Some(("B", name)) if is_name(name) => self.transitions = true,
            Some(("B", _)) if !cells.is_empty() => {
                return Err("transitions that depend on the tokens are not supported; use a bare B, and U for this line".to_owned());
            }
            Some(("U", _)) => {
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
                    "found {}, expected a U template, a bare B, SPANS or a # comment",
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

struct Cell<'a> {
    text: &'a str,
    row: isize,
    /// `None` for `*`.
    column: Option<usize>,
    functions: Vec<Function>,
}

/// A line's cells, and its text before, between and after them.
fn split(line: &str) -> Result<(Vec<String>, Vec<Cell<'_>>), String> {
    let mut parts = line.split("%x[");
    let (mut pattern, mut cells) = (vec![parts.next().unwrap_or_default().to_owned()], Vec::new());
    for part in parts {
        let (cell, after) = part.split_once(']').ok_or("a %x[ has no closing ]")?;
        cells.push(parse_cell(cell)?);
        pattern.push(after.to_owned());
    }
    // `U01:x[0,0]` would otherwise be a constant feature. A name such as `Uw[-1]:` is no typo.
    let name_end = pattern[0].find(':').map_or(0, |colon| colon + 1);
    let mut plain = pattern
        .iter()
        .enumerate()
        .map(|(index, text)| if index == 0 { &text[name_end..] } else { text });
    if let Some(text) = plain
        .find(|text| text.contains(['%', '[', ']']))
        .or(pattern[0].contains('%').then_some(&pattern[0]))
    {
        return Err(format!(
            "found {}, expected %x[row,column]; no other macro is supported",
            quoted(text)
        ));
    }
    if cells.len() > Template::MAX_CELLS {
        return Err(format!(
            "the template has {} cells, above the limit of {}",
            cells.len(),
            Template::MAX_CELLS
        ));
    }
    Ok((pattern, cells))
}

fn parse_cell(text: &str) -> Result<Cell<'_>, String> {
    let fault = || {
        format!(
            "found %x[{text}], expected %x[row,column] with a row from -{MAX_REACH} to {MAX_REACH}"
        )
    };
    let mut parts = text.split(',').map(str::trim);
    let row = parts
        .next()
        .and_then(|row| row.parse::<isize>().ok())
        .filter(|row| row.unsigned_abs() <= MAX_REACH)
        .ok_or_else(fault)?;
    let column = match parts.next().ok_or_else(fault)? {
        "*" => None,
        column => Some(column.parse::<u16>().map_err(|_| fault())?.into()),
    };
    let functions: Vec<Function> = parts.map(str::parse).collect::<Result<_, _>>()?;
    if functions.iter().rev().skip(1).any(|function| matches!(function, Function::Top(_))) {
        return Err("top(N) must be the last function of its cell".to_owned());
    }
    Ok(Cell { text, row, column, functions })
}
