//! A corpus as templates read it: numbers in place of strings, and margins around sentences.

use std::ops::Range;

use trellium_text::compose;

use super::cell::MAX_CELLS;
use super::templates::{Template, Templates, View};
use crate::Corpus;

pub(super) struct Grid<'a> {
    corpus: &'a Corpus,
    reach: usize,
    /// Each column's types, with `reach` boundary marks on both sides of each sentence.
    columns: Vec<Vec<u32>>,
    /// For each view: its column, and the value of each boundary mark and then of each type.
    views: Vec<(usize, &'a [u32])>,
}

impl<'a> Grid<'a> {
    /// `values` are what the views give, in groups of whole views.
    pub(super) fn new(templates: &Templates, corpus: &'a Corpus, values: &'a [Vec<u32>]) -> Self {
        let reach = templates.reach() as u32;
        let pad = |ids: &[u32]| {
            let mut padded =
                Vec::with_capacity(ids.len() + 2 * reach as usize * corpus.sentences());
            for tokens in corpus.ranges() {
                padded.extend(0..reach);
                padded.extend(ids[tokens].iter().map(|id| 2 * reach + id));
                padded.extend(reach..2 * reach);
            }
            padded
        };
        let columns = corpus.columns.iter().take(templates.columns());
        let (mut groups, mut rest) = (values.iter(), &[][..]);
        let views = templates.views.iter().map(|view| {
            if rest.is_empty() {
                rest = groups.next().map_or(&[], Vec::as_slice);
            }
            let count = 2 * reach as usize + corpus.columns[view.column].types.len();
            (view.column, rest.split_off(..count).unwrap_or_default())
        });
        let (columns, views) = (columns.map(|column| pad(&column.ids)).collect(), views.collect());
        Self { corpus, reach: reach as usize, columns, views }
    }

    /// Gives `visit` each token, and the tuple of `template` there.
    #[inline(always)]
    pub(super) fn tuples(&self, template: &Template, mut visit: impl FnMut(usize, &[u32])) {
        let cell = |&(row, view): &(isize, usize)| {
            let (column, values) = self.views[view];
            let types = self.columns[column].get(self.reach.wrapping_add_signed(row)..);
            (types.unwrap_or_default(), values)
        };
        let read = |(types, values): (&[u32], &[u32]), at: usize| values[types[at] as usize];
        // One and two cells are most templates, and gain from a tuple of known length.
        match &template.cells[..] {
            [] => self.places(
                #[inline(always)]
                |token, _| visit(token, &[0]),
            ),
            [a] => {
                let a = cell(a);
                self.places(
                    #[inline(always)]
                    |token, at| visit(token, &[read(a, at)]),
                );
            }
            [a, b] => {
                let (a, b) = (cell(a), cell(b));
                self.places(
                    #[inline(always)]
                    |token, at| visit(token, &[read(a, at), read(b, at)]),
                );
            }
            cells => {
                let mut tuple = [0; MAX_CELLS];
                self.places(|token, at| {
                    tuple
                        .iter_mut()
                        .zip(cells)
                        .for_each(|(value, own)| *value = read(cell(own), at));
                    visit(token, &tuple[..cells.len()]);
                });
            }
        }
    }

    /// Gives `visit` each token, and its place in the columns less the first margin.
    #[inline(always)]
    fn places(&self, mut visit: impl FnMut(usize, usize)) {
        for (sentence, tokens) in self.corpus.ranges().enumerate() {
            for token in tokens {
                visit(token, token + 2 * self.reach * sentence);
            }
        }
    }
}

/// What some views make of each type of their column, view after view.
pub(super) struct Texts {
    joined: String,
    spans: Vec<Range<usize>>,
}

impl Texts {
    pub(super) fn new(views: &[View], corpus: &Corpus) -> Self {
        let types = |view: &View| corpus.columns[view.column].types.iter();
        let count: usize = views.iter().map(|view| types(view).len()).sum();
        let (mut joined, mut spans) = (String::with_capacity(8 * count), Vec::with_capacity(count));
        let (mut words, mut buffers) = (Vec::new(), [(); 2].map(|()| String::with_capacity(32)));
        for views in views.chunk_by(|a, b| a.column == b.column) {
            words.splice(.., types(&views[0]).map(compose));
            for (view, word) in views.iter().flat_map(|view| words.iter().map(move |w| (view, w))) {
                let start = joined.len();
                view.write(word, &mut buffers, &mut joined);
                spans.push(start..joined.len());
            }
        }
        Self { joined, spans }
    }

    pub(super) fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        self.spans.iter().map(|span| &self.joined[span.clone()])
    }
}
