//! Files with a token a line: CoNLL columns and CoNLL-U.

use trellium_io::{Block, quoted};

use super::dialect::{Dialect, fields};
use super::{CONLLU_FIELDS, Format};
use crate::{Corpus, Error};

impl Dialect {
    pub(super) fn parse_columns(&self, block: &Block, corpus: &mut Corpus) -> Result<(), Error> {
        let (mut row, mut within, mut sentence) = (Vec::new(), false, "");
        for (number, line) in block.lines().skip_while(|&(number, _)| number <= self.heading.line) {
            row.clear();
            row.extend(fields(line, self.tabs));
            // A line may be typed with spaces among lines with tabs, but the first is then a title.
            let is_title = number == 1
                && row.len() == 1
                && !line.starts_with('#')
                && !line.starts_with("-DOCSTART-");
            if row.len() != self.width && self.tabs && !is_title && !line.trim_ascii().is_empty() {
                row.splice(.., fields(line, false));
            }
            let first = row.first().copied().unwrap_or_default();
            if first.is_empty() || first == "-DOCSTART-" {
                corpus.end_sentence();
                within = false;
                continue;
            }
            let is_token = match self.format {
                Format::Conllu => {
                    is_word(first).map_err(|message| self.source.error_at(number, message))?
                }
                _ => within || !is_comment(line, &row, self),
            };
            if is_token {
                if let Some(&id) = self.heading.sentence.and_then(|field| row.get(field))
                    && !id.is_empty()
                    && std::mem::replace(&mut sentence, id) != id
                {
                    corpus.end_sentence();
                }
                self.push_row(&row, number, corpus)
                    .map_err(|message| self.source.error_at(number, message))?;
                within = true;
            }
        }
        Ok(())
    }

    pub(super) fn push_row(
        &self,
        row: &[&str],
        line: usize,
        corpus: &mut Corpus,
    ) -> Result<(), String> {
        if row.len() != self.width {
            let (found, width) = (row.len(), self.width);
            let advice = "mend or remove the line";
            return Err(format!(
                "found {found} columns in {}, expected {width}; {advice}",
                quoted(&row.join(" "))
            ));
        }
        if let Some(field) = self.label {
            if self.strict
                && self.format == Format::Conllu
                && row[field] == "_"
                && matches!(field, 3 | 4)
            {
                return Err(format!(
                    "the token has no {}; choose another column",
                    CONLLU_FIELDS[field]
                ));
            }
            if self.strict && row[field].is_empty() {
                return Err(format!("column {} is empty, expected a label", field + 1));
            }
            corpus.labels.push(row[field]);
        }
        corpus
            .columns
            .iter_mut()
            .zip(&self.inputs)
            .for_each(|(column, &field)| column.push(row[field]));
        corpus.lines.push(line);
        Ok(())
    }
}

/// Whether a line of CoNLL-U that starts with `id` is a word: not a comment, range or empty node.
fn is_word(id: &str) -> Result<bool, String> {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    match id.split_once(['-', '.']) {
        _ if id.starts_with('#') => Ok(false),
        None if is_number(id) => Ok(true),
        Some((from, to)) if is_number(from) && is_number(to) => Ok(false),
        _ => Err(format!(
            "the line starts with {}, expected a token's id or a # comment",
            quoted(id)
        )),
    }
}

/// Before a sentence, `# text` is a comment only where it cannot be the token `#`.
fn is_comment(line: &str, row: &[&str], dialect: &Dialect) -> bool {
    row[0] == "#"
        && row.len() > 1
        && (row.len() != dialect.width
            || dialect.tabs && !line.contains('\t')
            || row.get(2) == Some(&"="))
}
