//! Writing a file back with its predicted labels.

use std::fmt::{self, Write};
use std::ops::Range;

use trellium_io::Block;

use super::Format;
use super::dialect::{Dialect, fields};
use crate::{Corpus, Labelling, Prediction, Tagger};

/// A block of a file, and its predictions. It displays in the file's own format:
///
/// | Format | Output |
/// |---|---|
/// | CoNLL-U | The same lines, with the label's field replaced and `Confidence=` in MISC |
/// | Columns, the problem set | The same lines, with the label and the confidence as new columns |
/// | `word/TAG`, `word_TAG` | The same, with the confidence after the label |
/// | Plain text | Columns of word, label and confidence |
/// | Items | A label and its confidence a line |
///
/// In an n-best list, each labelling of a sentence follows a line `# rank = N, probability = P`.
#[derive(Clone, Copy, Debug)]
pub struct Tagged<'a> {
    pub(super) tagger: &'a Tagger,
    pub(super) dialect: &'a Dialect,
    pub(super) block: &'a Block,
    /// The sentences.
    pub corpus: &'a Corpus,
    /// The prediction for each.
    pub predictions: &'a [Prediction],
}

impl fmt::Display for Tagged<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let keeps_lines =
            matches!(self.dialect.format, Format::Conllu | Format::Columns | Format::Assignment);
        let header = self.header();
        let lines = self.block.lines().map(|(number, line)| match &header {
            Some(header) if number == self.dialect.heading.line => header,
            _ => line,
        });
        let lines: Vec<&str> = lines.take_while(|_| keeps_lines).collect();
        let (mut out, mut written) = (String::new(), 0);
        let copy = |lines: &[&str], out: &mut String| {
            lines.iter().for_each(|line| out.extend([line, "\n"]))
        };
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
            for (rank, labelling) in prediction.labellings.iter().enumerate() {
                if rank > 0 && keeps_lines {
                    out.push('\n');
                }
                if let Some(probability) = labelling.probability {
                    writeln!(out, "# rank = {}, probability = {probability:.6}", rank + 1)?;
                }
                match keeps_lines {
                    true => {
                        self.write_lines(&lines, own.clone(), tokens.start, labelling, &mut out)?
                    }
                    false => self.write_tokens(tokens.clone(), labelling, &mut out)?,
                }
            }
            written = own.end;
        }
        copy(&lines[written..], &mut out);
        // Whatever follows, from another file, starts a new sentence.
        if lines.last().is_some_and(|line| !line.trim_ascii().is_empty()) {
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
            _ if self.dialect.tabs || self.dialect.width == 1 => '\t',
            _ => ' ',
        }
    }

    /// The header with names for the new columns, if it is in this block.
    fn header(&self) -> Option<String> {
        let mut above = self.block.lines().take_while(|line| line.0 <= self.dialect.heading.line);
        let (_, line) = above.find(|line| line.0 == self.dialect.heading.line)?;
        let has_confidence = !self.predictions.first()?.best().confidences.is_empty();
        let names = [line.trim_ascii_end(), "predicted", "confidence"];
        Some(names[..2 + usize::from(has_confidence)].join(&self.separator().to_string()))
    }

    fn write_label(
        &self,
        labelling: &Labelling,
        position: usize,
        separator: char,
        out: &mut String,
    ) -> fmt::Result {
        out.push_str(self.tagger.label(labelling.labels[position]));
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
        labelling: &Labelling,
        out: &mut String,
    ) -> fmt::Result {
        let mut position = 0;
        for (number, line) in (self.block.first_line + own.start..).zip(&lines[own]) {
            if self.corpus.lines.get(first + position) != Some(&number) {
                out.extend([line, "\n"]);
                continue;
            }
            if self.dialect.format == Format::Conllu {
                self.write_conllu(line, labelling, position, out)?;
            } else {
                let separator = self.separator();
                out.push_str(line.trim_ascii_end());
                out.push(separator);
                self.write_label(labelling, position, separator, out)?;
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
        for (index, field) in fields(line, line.trim_ascii().matches('\t').count() == 9).enumerate()
        {
            let label = self.tagger.label(labelling.labels[position]);
            out.extend([
                if index > 0 { "\t" } else { "" },
                if Some(index) == self.dialect.label { label } else { field },
            ]);
        }
        if let Some(confidence) = labelling.confidences.get(position) {
            match out.ends_with("\t_") {
                true => _ = out.pop(),
                false => out.push('|'),
            }
            write!(out, "Confidence={confidence:.6}")?;
        }
        Ok(())
    }
}
