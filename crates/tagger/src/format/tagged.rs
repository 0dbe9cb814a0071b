//! Writing a file back with its predicted labels.

use std::fmt::{self, Write};
use std::ops::Range;

use serde_json::{Value, json};
use trellium_io::{Block, csv_cell, json_object};

use super::columns::DOCUMENT;
use super::dialect::{Dialect, SpanShape, fields};
use crate::{Corpus, Decoding, Format, Labelling, Prediction, Tagger};

/// A block of a file, and its predictions. It displays in the file's own format:
///
/// | Format | Output |
/// |---|---|
/// | CoNLL-U | The same lines, with the label's field replaced and `Confidence=` in MISC |
/// | JSON Lines | The same objects, with `predicted` labels or spans, and their `confidence` |
/// | Columns, CSV, the problem set | The same lines, with the label and the confidence as new columns |
/// | `word/TAG`, `word_TAG` | The same, with the confidence after the label |
/// | Plain text, prose | Columns of word, label and confidence |
/// | Items | A label and its confidence a line |
///
/// In an n-best list, each labelling of a sentence follows a line `# rank = N, probability = P`. In
/// CSV these are two more columns, and in JSON Lines the list is under `n_best`.
#[derive(Clone, Copy, Debug)]
pub struct Tagged<'a> {
    pub(super) tagger: &'a Tagger,
    pub(super) dialect: &'a Dialect,
    pub(super) block: &'a Block,
    pub(super) decoding: Decoding,
    /// The sentences.
    pub corpus: &'a Corpus,
    /// The prediction for each.
    pub predictions: &'a [Prediction],
}

impl fmt::Display for Tagged<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.dialect.format == Format::JsonLines {
            return self.write_objects(formatter);
        }
        let is_csv = self.dialect.format == Format::Csv;
        let keeps_lines = is_csv
            || matches!(self.dialect.format, Format::Conllu | Format::Columns | Format::Assignment);
        let header = self.header();
        let lines = self.block.lines().map(|(number, line)| match &header {
            Some(header) if Some(number) == self.dialect.header_line => header,
            _ => line,
        });
        let lines: Vec<&str> = lines.take_while(|_| keeps_lines).collect();
        let (mut out, mut written) = (String::new(), 0);
        // With a sentence a line, the output has a blank line for each in the input.
        let is_by_line = self.dialect.format.joiner().is_some()
            || matches!(self.dialect.format, Format::Text | Format::Tokens);
        let mut next_line = self.block.first_line;
        let mut keep_blank_lines = |line: usize, out: &mut String| {
            let skipped = std::mem::replace(&mut next_line, line + 1)..line;
            out.extend(skipped.take_while(|_| is_by_line).map(|_| '\n'));
        };
        let copy =
            |lines: &[&str], out: &mut String| lines.iter().for_each(|line| self.copy(line, out));
        for (tokens, prediction) in self.corpus.ranges().zip(self.predictions) {
            let line_of =
                |token: usize| (self.corpus.lines[token] - self.block.first_line).min(lines.len());
            let mut own = line_of(tokens.start)..lines.len().min(line_of(tokens.end - 1) + 1);
            // A CoNLL-U sentence has lines that are not words, and each of its labellings gets them.
            if self.dialect.format == Format::Conllu {
                let is_text = |line: &&&str| !line.trim_ascii().is_empty();
                own.start -= lines[written..own.start].iter().rev().take_while(is_text).count();
                own.end += lines[own.end..].iter().take_while(is_text).count();
            }
            copy(&lines[written..own.start], &mut out);
            keep_blank_lines(self.corpus.lines[tokens.start], &mut out);
            for (rank, labelling) in prediction.labellings.iter().enumerate() {
                if rank > 0 && keeps_lines && !is_csv {
                    out.push('\n');
                }
                if let Some(probability) = labelling.probability.filter(|_| !is_csv) {
                    writeln!(out, "# rank = {}, probability = {probability:.6}", rank + 1)?;
                }
                match keeps_lines {
                    true => self.write_lines(
                        &lines,
                        own.clone(),
                        tokens.start,
                        (rank, labelling),
                        &mut out,
                    )?,
                    false => self.write_tokens(tokens.clone(), labelling, &mut out)?,
                }
            }
            written = own.end;
        }
        copy(&lines[written..], &mut out);
        keep_blank_lines(self.block.line_at(self.block.text.len()), &mut out);
        // Whatever follows, from another file, starts a new sentence.
        if !is_csv
            && !self.dialect.has_sequence_column()
            && lines.last().is_some_and(|line| !line.trim_ascii().is_empty())
        {
            out.push('\n');
        }
        formatter.write_str(&out)
    }
}

impl Tagged<'_> {
    /// What comes before a new column.
    fn separator(&self) -> char {
        match self.dialect.format {
            Format::Assignment => ',',
            _ if let Some(splitter) = self.dialect.splitter
                && splitter.separator() != 0 =>
            {
                splitter.separator().into()
            }
            _ if self.dialect.tabs || self.dialect.width() == 1 => '\t',
            _ => ' ',
        }
    }

    /// The header with names for the new columns, if it is in this block.
    fn header(&self) -> Option<String> {
        let header_line = self.dialect.header_line?;
        let (_, line) = self
            .block
            .lines()
            .take_while(|line| line.0 <= header_line)
            .find(|line| line.0 == header_line)?;
        let mut names = vec![self.without_padding(line), "predicted"];
        if self.decoding.confidence {
            names.push("confidence");
        }
        if self.dialect.format == Format::Csv && self.decoding.n_best.is_some() {
            names.extend(["rank", "probability"]);
        }
        Some(names.join(&self.separator().to_string()))
    }

    /// `line` without the spaces and tabs after its last column.
    fn without_padding<'a>(&self, line: &'a str) -> &'a str {
        let last_tab = line
            .match_indices('\t')
            .nth(self.dialect.width().wrapping_sub(2))
            .filter(|_| self.dialect.tabs);
        &line[..line.trim_ascii_end().len().max(last_tab.map_or(0, |(at, _)| at + 1))]
    }

    /// Writes a line that is no token. The mark of a document gets the new columns too, as conlleval expects.
    fn copy(&self, line: &str, out: &mut String) {
        if self.dialect.format != Format::Conllu && line.contains(DOCUMENT) {
            let separator = self.separator();
            out.push_str(line.trim_ascii_end());
            let count =
                line.trim_ascii().split([separator, ' ']).filter(|cell| !cell.is_empty()).count();
            for _ in count.min(self.dialect.width())..=self.dialect.width() {
                out.extend([separator, 'O']);
            }
            if self.decoding.confidence {
                out.extend([separator, '1']);
            }
        } else {
            out.push_str(line);
        }
        out.push('\n');
    }

    /// Writes each object back, with its new fields at the end.
    fn write_objects(&self, out: &mut impl Write) -> fmt::Result {
        let mut sentences =
            self.corpus.ranges().zip(self.predictions.iter().zip(self.corpus.offsets())).peekable();
        for (number, line) in self.block.lines() {
            let Ok(Some(_)) = json_object(line) else {
                writeln!(out, "{line}")?;
                continue;
            };
            let mut added = json!({ "predicted": [] });
            if let Some((_, (prediction, offsets))) =
                sentences.next_if(|(tokens, _)| self.corpus.lines[tokens.start] == number)
            {
                let answer = |labelling| self.answer(&offsets, labelling);
                added["predicted"] = answer(prediction.best());
                if self.decoding.confidence {
                    added["confidence"] = json!(Vec::from_iter(
                        prediction
                            .best()
                            .confidences
                            .iter()
                            .map(|&x| (f64::from(x) * 1e6).round() / 1e6)
                    ));
                }
                if prediction.best().probability.is_some() {
                    added["n_best"] = prediction.labellings.iter().map(|each| json!({ "predicted": answer(each), "probability": each.probability })).collect();
                }
            }
            let (before, after) = line.rsplit_once('}').unwrap_or((line, ""));
            let comma = if before.trim_ascii_end().ends_with('{') { "" } else { "," };
            writeln!(out, "{before}{comma}{}{after}", &added.to_string()[1..])?;
        }
        Ok(())
    }

    /// A labelling as the file writes its own: a list of labels, or spans of its text.
    fn answer(&self, offsets: &[[usize; 2]], labelling: &Labelling) -> Value {
        let Some(shape) = self.dialect.spans else {
            return labelling.labels.iter().map(|&label| self.tagger.label(label)).collect();
        };
        let span = |(kind, tokens): (&str, Range<usize>)| {
            let (start, end) = (offsets[tokens.start][0], offsets[tokens.end - 1][1]);
            match shape {
                SpanShape::List => json!([start, end, kind]),
                SpanShape::Object => json!({ "start": start, "end": end, "label": kind }),
            }
        };
        self.tagger.spans(&labelling.labels).into_iter().map(span).collect()
    }

    fn write_label(
        &self,
        labelling: &Labelling,
        position: usize,
        separator: char,
        out: &mut String,
    ) -> fmt::Result {
        let label = self.tagger.label(labelling.labels[position]);
        match self.dialect.splitter {
            Some(splitter) => out.push_str(&csv_cell(label, splitter.separator())),
            None => out.push_str(label),
        }
        labelling
            .confidences
            .get(position)
            .map_or(Ok(()), |value| write!(out, "{separator}{value:.6}"))
    }

    fn write_tokens(
        &self,
        tokens: Range<usize>,
        labelling: &Labelling,
        out: &mut String,
    ) -> fmt::Result {
        let joiner = self.dialect.format.joiner();
        let (separator, end) = joiner.map_or(('\t', '\n'), |joiner| (joiner, ' '));
        for (position, token) in tokens.enumerate() {
            if let Some(word) = self.corpus.word(token) {
                out.push_str(word);
                out.push(separator);
            }
            self.write_label(labelling, position, separator, out)?;
            out.push(end);
        }
        if joiner.is_some() {
            out.pop();
        }
        out.write_char('\n')
    }

    fn write_lines(
        &self,
        lines: &[&str],
        own: Range<usize>,
        first: usize,
        (rank, labelling): (usize, &Labelling),
        out: &mut String,
    ) -> fmt::Result {
        let mut position = 0;
        for (number, line) in (self.block.first_line + own.start..).zip(&lines[own]) {
            if self.corpus.lines.get(first + position) != Some(&number) {
                // Every sentence of CoNLL-U needs an id of its own.
                if rank > 0 && line.starts_with("# sent_id") {
                    writeln!(out, "{}-rank{}", line.trim_ascii_end(), rank + 1)?;
                } else {
                    out.extend([line, "\n"]);
                }
                continue;
            }
            if self.dialect.format == Format::Conllu {
                self.write_conllu(line, labelling, position, out)?;
            } else {
                let separator = self.separator();
                out.push_str(self.without_padding(line));
                out.push(separator);
                self.write_label(labelling, position, separator, out)?;
                if let Some(probability) = labelling.probability
                    && self.dialect.format == Format::Csv
                {
                    write!(out, "{separator}{}{separator}{probability:.6}", rank + 1)?;
                }
            }
            out.push('\n');
            position += 1;
        }
        Ok(())
    }

    fn write_conllu(
        &self,
        line: &str,
        labelling: &Labelling,
        position: usize,
        out: &mut String,
    ) -> fmt::Result {
        let (line, label) = (line.trim_ascii(), self.tagger.label(labelling.labels[position]));
        let (confidence, notes) = (labelling.confidences.get(position), self.dialect.field("MISC"));
        for (index, field) in
            fields(line, line.matches('\t').count() + 1 == self.dialect.width()).enumerate()
        {
            let field = if Some(index) == self.dialect.roles.label { label } else { field };
            out.push_str(if index > 0 { "\t" } else { "" });
            match confidence.filter(|_| Some(index) == notes) {
                Some(confidence) if field == "_" => write!(out, "Confidence={confidence:.6}")?,
                Some(confidence) => write!(out, "{field}|Confidence={confidence:.6}")?,
                None => out.push_str(field),
            }
        }
        // CoNLL-U Plus may lack a place for either.
        if self.dialect.roles.label.is_none() {
            write!(out, "\t{label}")?;
        }
        confidence
            .filter(|_| notes.is_none())
            .map_or(Ok(()), |confidence| write!(out, "\t{confidence:.6}"))
    }
}
