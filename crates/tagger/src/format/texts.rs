//! Tables with a text in each row, such as a spreadsheet of notes, as input to prediction.

use trellium_io::{Block, Name, Splitter, Table};

use super::choices::Choices;
use super::dialect::Dialect;
use super::roles::Roles;
use crate::spacing::is_unspaced;
use crate::{Corpus, Error, Tagger};

/// Where the texts are.
#[derive(Clone, Copy, Debug)]
pub(super) struct Texts {
    pub(super) splitter: Splitter,
    pub(super) column: usize,
}

/// Whether `cell` is too long for a token, even where those may hold a space or words have none between them.
fn is_text(cell: &str) -> bool {
    cell.split_whitespace().count() > 2 || cell.matches(is_unspaced).count() > 7
}

/// The column of texts in a `table` that would otherwise be read with these `roles`. Beside a column of tokens, a
/// text is only their context, and repeats from row to row.
pub(super) fn column(table: &Table, roles: &Roles, choices: &Choices) -> Option<usize> {
    let holds_texts = |&column: &usize| {
        let cells = Vec::from_iter(table.cells(column).filter(|cell| !cell.is_empty()));
        let texts = cells.chunk_by(|a, b| a == b).filter(|run| is_text(run[0]));
        2 * texts.count() > cells.len() && 3 * cells.len() > table.len()
    };
    let names = table.header().names();
    let trained = choices.like.as_ref().and_then(|layout| layout.fields.as_ref());
    let is_as_trained = trained.is_some_and(|fields| {
        fields.has_header && table.header().position(&fields.names[fields.word]) == Some(roles.word)
    });
    let is_chosen =
        choices.word.is_some() || is_as_trained || Name::of(&names[roles.word]) == Some(Name::Word);
    if is_chosen || roles.label.is_some() && !table.header().is_written() {
        return Some(roles.word).filter(holds_texts);
    }
    let length = |&column: &usize| table.cells(column).map(str::len).sum::<usize>();
    (0..names.len()).filter(holds_texts).max_by_key(length)
}

impl Dialect {
    /// Reads each of the `texts` as prose.
    pub(super) fn parse_texts(
        &self,
        block: &Block,
        (Texts { splitter, column }, tagger): (Texts, &Tagger),
        corpus: &mut Corpus,
    ) -> Result<(), Error> {
        let (mut block, mut words) = (block.clone(), tagger.splitter());
        block.drop_lines_before(self.data_line);
        splitter.for_each_row(&block, &self.source, |line, row| {
            let breaks = row.iter().take(column).map(|cell| cell.matches('\n').count());
            let line = line + breaks.sum::<usize>();
            corpus.add_prose(row.get(column).unwrap_or(&""), line, &mut words);
            Ok(())
        })
    }
}
