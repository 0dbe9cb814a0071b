//! Files with a token a row: CoNLL columns, CSV and CoNLL-U.

use trellium_io::{Block, is_missing, plain_integer, quoted, span_mark};

use super::dialect::{Dialect, fields};
use super::treebank::Spacing;
use crate::{Corpus, Error, Format};

/// CoNLL's mark of a new document.
pub(super) const DOCUMENT: &str = "-DOCSTART-";

/// What the rows so far say about the current sentence.
#[derive(Default)]
struct Sentence {
    has_tokens: bool,
    /// The last value in each column that names sentences.
    names: Vec<String>,
    count: Option<u64>,
    spacing: Spacing,
}

impl Dialect {
    pub(super) fn parse_columns(&self, block: &Block, corpus: &mut Corpus) -> Result<(), Error> {
        let mut sentence = Sentence {
            names: vec![String::new(); self.roles.sequence.len()],
            ..Sentence::default()
        };
        if let Some(splitter) = self.splitter {
            let (mut block, mut last_line) = (block.clone(), 0);
            block.drop_lines_before(self.data_line);
            return splitter.for_each_row(&block, &self.source, |line, row| {
                if line > last_line + 1 {
                    self.add_row(&[], line, &mut sentence, corpus)?;
                }
                last_line = line + row.iter().map(|cell| cell.matches('\n').count()).sum::<usize>();
                self.add_row(row, last_line, &mut sentence, corpus)
            });
        }
        let mut row = Vec::new();
        for (number, line) in block.lines().skip_while(|&(number, _)| number < self.data_line) {
            row.clear();
            row.extend(fields(line, self.tabs));
            // A line may be typed with spaces among lines with tabs, but the first is then a title.
            if self.tabs
                && self.fitted(&row).len() != self.width()
                && !line.trim_ascii_start().starts_with('#')
                && (number > 1 || row.len() > 1 || line.starts_with(DOCUMENT))
            {
                row.splice(.., fields(line, false));
            }
            self.add_row(&row, number, &mut sentence, corpus)?;
        }
        Ok(())
    }

    /// `row` without empty cells past the last column.
    #[inline]
    fn fitted<'a>(&self, mut row: &'a [&'a str]) -> &'a [&'a str] {
        while row.len() > self.width()
            && let [rest @ .., ""] = row
        {
            row = rest;
        }
        row
    }

    #[inline]
    fn add_row(
        &self,
        row: &[&str],
        line: usize,
        sentence: &mut Sentence,
        corpus: &mut Corpus,
    ) -> Result<(), Error> {
        let (row, fault) = (self.fitted(row), |message| self.source.error_at(line, message));
        let word = row.get(self.roles.word).copied();
        let is_blank = row.iter().all(|cell| cell.is_empty());
        if is_blank && self.has_sequence_column() {
            sentence.has_tokens = false;
            return Ok(());
        } else if is_blank || row[0] == DOCUMENT || word == Some(DOCUMENT) {
            corpus.end_sentence();
            sentence.has_tokens = false;
            sentence.spacing.end_sentence();
            return Ok(());
        }
        let is_token = match self.format {
            Format::Conllu if self.names[0] == "ID" => {
                if self.strict {
                    self.add_spacing(row, sentence, corpus);
                }
                is_word(row[0]).map_err(fault)?
            }
            _ => sentence.has_tokens || !self.is_comment(row),
        };
        if is_token {
            if row.len() == self.width() && self.starts_sentence(row, sentence) {
                corpus.end_sentence();
            }
            self.push_row(row, line, corpus).map_err(fault)?;
            sentence.has_tokens = true;
        }
        Ok(())
    }

    /// Follows the text of CoNLL-U, for the tokeniser to learn from.
    fn add_spacing(&self, row: &[&str], sentence: &mut Sentence, corpus: &mut Corpus) {
        if row[0].starts_with('#') {
            sentence.spacing.comment(row[0]);
        } else if row.len() == self.width() && !row[0].contains('.') {
            let starts_sentence = corpus.raw.origins.len() == corpus.sentences();
            let cells = [row[0], row[self.roles.word], row[row.len() - 1]];
            sentence.spacing.token(cells, starts_sentence, &mut corpus.raw);
        }
    }

    /// Whether `row` has another sentence's name, or starts counting again. An empty name goes on with the last.
    #[inline]
    fn starts_sentence(&self, row: &[&str], sentence: &mut Sentence) -> bool {
        let mut starts = false;
        for (last, &field) in sentence.names.iter_mut().zip(&self.roles.sequence) {
            if row[field] != last && !is_missing(row[field]) {
                row[field].clone_into(last);
                starts = true;
            }
        }
        if let Some(field) = self.roles.counter {
            let count = plain_integer(row[field]).parse().ok();
            starts |= count.is_some() && count <= std::mem::replace(&mut sentence.count, count);
        }
        starts
    }

    /// Before a sentence, `# text` is a comment where it cannot be a token.
    fn is_comment(&self, row: &[&str]) -> bool {
        let label = || self.roles.label.map_or("", |field| row[field]);
        let lacks_label = |labels: &trellium_text::Vocabulary| {
            labels.id(label()).is_none() && span_mark(label()).is_none()
        };
        row[0].starts_with('#')
            && (row.len() != self.width() && (row.len() > 1 || row[0].contains(' '))
                || row[0] == "#" && row.get(2) == Some(&"=")
                || self
                    .labels_beside_comments
                    .as_ref()
                    .is_some_and(|labels| row.len() != self.width() || lacks_label(labels)))
    }

    /// Where the last sentence of `block` starts, by the columns that show it. A line with quotes shows nothing.
    pub(super) fn last_sentence_start(&self, block: &Block) -> usize {
        let (mut start, mut later) = (block.text.len(), None::<(Vec<&str>, usize)>);
        for line in block.text.split_inclusive('\n').rev() {
            start -= line.len();
            if line.trim_ascii().is_empty() {
                continue;
            }
            let row = match self.splitter.map(|splitter| char::from(splitter.separator())) {
                Some(separator) => line.split(separator).map(str::trim).collect(),
                None => Vec::from_iter(fields(line, self.tabs)),
            };
            let is_plain = row.len() >= self.width() && !line.contains('"');
            if is_plain && let Some((later, at)) = &later {
                let mut sentence = Sentence {
                    names: vec![String::new(); self.roles.sequence.len()],
                    ..Sentence::default()
                };
                self.starts_sentence(&row, &mut sentence);
                if self.starts_sentence(later, &mut sentence) {
                    return *at;
                }
            }
            later = is_plain.then_some((row, start));
        }
        0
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
