//! What the first rows show of each column of a corpus.

use std::collections::BTreeSet;

use trellium_io::{ColumnKind, Name, Table, span_mark};
use trellium_text::Vocabulary;

/// With fewer rows, a pattern may be chance.
pub(super) const FEW: usize = 20;

/// One column of a sample.
pub(super) struct Contents<'a> {
    pub(super) name: Option<Name>,
    cells: Vec<&'a str>,
    pub(super) distinct: usize,
    pub(super) is_empty: bool,
    /// Whether it counts up by 1, through the file or within each sentence.
    pub(super) counts: bool,
    /// Whether it numbers or names the rows in some other way.
    pub(super) is_id: bool,
    /// Whether it is constant over runs of rows and never returns, as the name of a sentence is.
    pub(super) has_runs: bool,
    /// If it holds span labels: their types, and how many tokens are within a span.
    pub(super) spans: Option<(BTreeSet<&'a str>, usize)>,
}

impl<'a> Contents<'a> {
    pub(super) fn of_each(table: &'a Table) -> Vec<Self> {
        let mut all = Vec::<Self>::new();
        for (column, name) in table.header().names().iter().enumerate() {
            let cells = Vec::from_iter(table.cells(column));
            let name = if table.header().is_written() { Name::of(name) } else { None };
            let numbers: Option<Vec<u64>> =
                cells.iter().map(|cell| trellium_io::plain_integer(cell).parse().ok()).collect();
            // Sentence numbers may start again in each document.
            let outer = all.last().filter(|outer| {
                outer.has_runs && numbers.is_some() && column + 1 < table.header().len()
            });
            let has_runs = match runs(&cells, outer.map(|outer| &outer.cells[..])) {
                _ if name == Some(Name::Sequence) && cells.len() < FEW => true,
                (count, _) if name == Some(Name::Sequence) => count < cells.len(),
                (count, returns) => {
                    !returns && cells.len() >= FEW && (2..=cells.len() / 2).contains(&count)
                }
            };
            all.push(Self {
                name,
                distinct: Vocabulary::from_iter(&cells).len(),
                is_empty: !cells.is_empty() && cells.iter().all(|cell| cell.is_empty()),
                counts: name != Some(Name::Sequence) && numbers.as_deref().is_some_and(counts),
                is_id: name == Some(Name::Id)
                    || numbers.is_some() && column == 0 && table.kind(0) == ColumnKind::Index,
                has_runs,
                spans: spans(&cells),
                cells,
            });
        }
        all
    }

    pub(super) fn is_constant(&self) -> bool {
        self.distinct == 1 && self.cells.len() >= FEW
    }

    /// Whether a counter starts again.
    pub(super) fn restarts(&self) -> bool {
        self.counts && self.distinct < self.cells.len()
    }

    /// Whether more than half of the cells pass `test`.
    pub(super) fn mostly(&self, test: impl Fn(&str) -> bool) -> bool {
        2 * self.cells.iter().filter(|cell| test(cell)).count() > self.cells.len()
    }

    /// Whether this would give away `label`: it has spans of the same types, or is the same labels by other names.
    pub(super) fn answers(&self, label: &Self) -> bool {
        if let (Some((own, _)), Some((theirs, _))) = (&self.spans, &label.spans) {
            return !theirs.is_empty() && 2 * own.intersection(theirs).count() >= own.len();
        }
        let pairs = || BTreeSet::from_iter(self.cells.iter().zip(&label.cells)).len();
        self.distinct == label.distinct
            && self.distinct > 1
            && self.cells.len() >= FEW * self.distinct
            && pairs() == self.distinct
    }
}

/// The number of runs of one value, which empty cells continue, and whether a value returns within a run of `outer`.
fn runs(cells: &[&str], outer: Option<&[&str]>) -> (usize, bool) {
    let keyed = cells.iter().enumerate().filter(|(_, cell)| !cell.is_empty());
    let mut runs = Vec::from_iter(keyed.map(|(at, cell)| (outer.map(|outer| outer[at]), cell)));
    runs.dedup();
    (runs.len(), cells.first() == Some(&"") || BTreeSet::from_iter(&runs).len() < runs.len())
}

fn counts(numbers: &[u64]) -> bool {
    let rises = |&[from, to]: &[u64; 2]| from.checked_add(1) == Some(to);
    let restarts = |&[_, to]: &[u64; 2]| to == numbers[0].min(1);
    2 * numbers.array_windows().filter(|pair| rises(pair)).count() >= numbers.len().max(2) - 1
        && numbers.array_windows().all(|pair| rises(pair) || restarts(pair))
}

fn spans<'a>(cells: &[&'a str]) -> Option<(BTreeSet<&'a str>, usize)> {
    let marks = Vec::from_iter(cells.iter().filter_map(|cell| span_mark(cell)));
    let inside = marks.iter().filter(|(mark, _)| *mark != 'O');
    let is_scheme = cells.contains(&"O") || inside.clone().any(|(_, kind)| !kind.is_empty());
    (is_scheme && 10 * marks.len() >= 9 * cells.len())
        .then(|| (inside.clone().map(|&(_, kind)| kind).collect(), inside.count()))
}
