//! Telling the formats that announce themselves.

use std::path::Path;

use crate::{Error, SvmlightLine, Text, extension, json_object};

/// What starts a label in fastText's format.
pub(crate) const FASTTEXT_LABEL: &str = "__label__";
const SAMPLE_LINES: usize = 20;

/// How the lines of a file are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Syntax {
    /// Cells, columns or running text. Only the tool can tell which it expects.
    Plain,
    /// A JSON object a line.
    JsonLines,
    /// `__label__spam` and a text.
    FastText,
    /// `label id:value …`.
    Svmlight,
}

impl Text {
    /// The [`extension`] of this text's name.
    pub fn extension(&self) -> String {
        extension(Path::new(&self.source().to_string()))
    }

    /// The syntax of the first lines. One that no tool reads, such as XML, is an error.
    pub fn syntax(&mut self) -> Result<Syntax, Error> {
        let (source, extension) = (self.source().clone(), self.extension());
        let Some(block) = self.peek()? else { return Ok(Syntax::Plain) };
        let head = block.text.trim_ascii_start();
        let lines = head.lines().map(str::trim_ascii).filter(|line| !line.is_empty());
        let lines =
            Vec::from_iter(lines.filter(|line| !line.starts_with(['#', '%'])).take(SAMPLE_LINES));
        let first = lines.first().copied().unwrap_or_default();
        let starts = |start: &str| {
            first.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start))
        };
        let is_json_document = || {
            let value = serde_json::from_str::<serde::de::IgnoredAny>(head);
            head.contains([':', ',']) && value.map_or_else(|error| error.is_eof(), |_| true)
        };
        let is_object = (starts("{") || starts("[")) && json_object(first).is_ok();
        let foreign = if is_object {
            return Ok(Syntax::JsonLines);
        } else if (starts("{") || starts("[")) && is_json_document() {
            "one JSON document; write an object a line, as jq -c '.[]' does"
        } else if starts("<?xml") || starts("<!doctype") || starts("<html") {
            "XML or HTML; save the data itself, as CSV or JSON Lines"
        } else if starts("@relation ") {
            "Weka's ARFF; save it as CSV"
        } else {
            let labelled = lines.iter().filter(|line| line.contains(FASTTEXT_LABEL)).count();
            return Ok(match &*extension {
                "jsonl" | "ndjson" => Syntax::JsonLines,
                "svm" | "svmlight" | "libsvm" => Syntax::Svmlight,
                "csv" => Syntax::Plain,
                _ if first.contains(FASTTEXT_LABEL) && 2 * labelled > lines.len() => {
                    Syntax::FastText
                }
                "tsv" => Syntax::Plain,
                _ if is_svmlight(&lines) => Syntax::Svmlight,
                _ => Syntax::Plain,
            });
        };
        Err(source.error(format!("this is {foreign}")))
    }
}

/// Whether the first line with more than a label has pairs.
fn is_svmlight(lines: &[&str]) -> bool {
    let mut fields =
        lines.iter().map(|line| line.split('#').next().unwrap_or_default().trim_ascii());
    fields.find(|line| line.contains([' ', '\t', ':', ',', ';'])).is_some_and(|line| {
        line.contains(':')
            && !line.contains([',', ';'])
            && SvmlightLine::parse(line, |_, _| {}).is_ok()
    })
}
