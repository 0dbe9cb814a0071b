//! Features × weights.

use std::ops::Range;

use trellium_simd::{Real, prefetch};

use crate::rows::{add_rows, prefetch_all};
use crate::{Features, Layout};

/// How many entries ahead the weights in lists are fetched.
const LISTED_AHEAD: usize = 64;
/// How many lists ahead they are.
const LISTS_AHEAD: usize = 16;
/// How many more lists than one row needs are made room for at a time.
const SPARE_LISTS: usize = 256;

impl Layout {
    /// Writes Σ value × weight for each of the `rows` and each label, row after row. Features past
    /// the last count for nothing. The `weights` must be finite, and may be followed by others.
    ///
    /// # Panics
    /// If `rows` are not in `features`, or `weights` or `scores` is too short.
    pub fn score<F: Real>(
        &self,
        weights: &[F],
        features: &Features<F>,
        rows: Range<usize>,
        scores: &mut [F],
    ) {
        Scorer::default().score_once(self, weights, features, rows, scores);
    }
}

/// The weights of one feature of one row, where they are not a full row.
#[derive(Clone, Copy, Debug, Default)]
struct List<F> {
    start: u32,
    end: u32,
    /// The row's first cell in the scores.
    row: u32,
    value: F,
}

/// [`Layout::score`] in two steps: finding the weights of some rows, and adding them up. It keeps
/// its buffers, and a trainer need only repeat the second step.
#[derive(Clone, Debug, Default)]
pub struct Scorer<F> {
    rows: Range<usize>,
    /// The start of each full row of weights that the rows use.
    full: Vec<u32>,
    /// The other weights, which [`Self::prepare`] spells out in `listed`.
    lists: Vec<List<F>>,
    /// For each weight in a list: its place, and its cell in the scores.
    listed: Vec<[u32; 2]>,
    /// Where each row starts in `full` and in `listed`, then where the last one ends.
    starts: [Vec<usize>; 2],
    /// The values beside `full` and `listed`, unless all are 1.
    values: [Vec<F>; 2],
}

impl<F: Real> Scorer<F> {
    /// Finds the weights of the `rows`.
    ///
    /// # Panics
    /// If `rows` are not in `features`, or have 2³² scores or more.
    pub fn prepare(&mut self, layout: &Layout, features: &Features<F>, rows: Range<usize>) {
        self.find(layout, features, rows);
        let Self { lists, listed, starts: [_, ends], values: [_, values], .. } = self;
        let place_labels = &*layout.place_labels;
        listed.clear();
        values.clear();
        let count = *ends.last().unwrap_or(&0);
        listed.reserve_exact(count);
        values.reserve_exact(if features.is_binary() { 0 } else { count });
        for (at, &List { start, end, row, value }) in lists.iter().enumerate() {
            prefetch(place_labels, lists[(at + LISTS_AHEAD).min(lists.len() - 1)].start as usize);
            let cell = |place: u32| row + u32::from(place_labels[place as usize]);
            (start..end).for_each(|place| listed.push([place, cell(place)]));
            values.resize(if features.is_binary() { 0 } else { listed.len() }, value);
        }
    }

    /// As [`Layout::score`], in this scorer's buffers. It leaves no rows prepared.
    pub fn score_once(
        &mut self,
        layout: &Layout,
        weights: &[F],
        features: &Features<F>,
        rows: Range<usize>,
        scores: &mut [F],
    ) {
        self.find(layout, features, rows.clone());
        self.score_full(layout, weights, features, rows, scores);
        let (lists, place_labels) = (&self.lists[..], &*layout.place_labels);
        for (at, &List { start, end, row, value }) in lists.iter().enumerate() {
            let upcoming = lists[(at + LISTS_AHEAD).min(lists.len() - 1)].start as usize;
            prefetch(place_labels, upcoming);
            prefetch(weights, upcoming);
            let (places, row) = (start as usize..end as usize, &mut scores[row as usize..]);
            for (&label, &weight) in place_labels[places.clone()].iter().zip(&weights[places]) {
                row[usize::from(label)] += value * weight;
            }
        }
        self.rows = 0..0;
    }

    /// Sorts the features of the `rows` into full rows and lists.
    fn find(&mut self, layout: &Layout, features: &Features<F>, rows: Range<usize>) {
        self.rows = rows.clone();
        if layout.starts.is_empty() {
            return self.lists.clear();
        }
        let (labels, ids) = (layout.labels(), features.joined(rows.clone()).ids());
        assert!(u32::try_from(rows.len() * labels).is_ok(), "too many scores for one call");
        ids.iter().for_each(|&id| prefetch(&layout.starts, id as usize));
        let Self { full, lists, starts: [ends, listed_ends], values: [values, _], .. } = self;
        full.resize(ids.len(), 0);
        values.resize(if features.is_binary() { 0 } else { ids.len() }, F::ZERO);
        ends.splice(.., [0]);
        listed_ends.splice(.., [0]);
        // A branch between full rows and lists would be mispredicted. So each feature is written to
        // both, and only one of them moves on.
        let (mut count, mut others, mut singles) = (0, 0, 0);
        for (index, row) in rows.enumerate() {
            let own = features.row(row);
            if lists.len() < others + own.ids().len() {
                lists.resize(others + own.ids().len() + SPARE_LISTS, List::default());
            }
            for (id, value) in own.iter() {
                let Range { start, end } = layout.places(id);
                full[count] = start as u32;
                values.get_mut(count).into_iter().for_each(|slot| *slot = value);
                let row = (index * labels) as u32;
                lists[others] = List { start: start as u32, end: end as u32, row, value };
                let is_full = end - start == labels;
                count += usize::from(is_full);
                others += usize::from(!is_full);
                singles += (end - start) * usize::from(!is_full);
            }
            ends.push(count);
            listed_ends.push(singles);
        }
        full.truncate(count);
        values.truncate(count);
        lists.truncate(others);
    }

    /// The same with no spare capacity, and with its rows numbered from `first`.
    pub fn moved_to(mut self, first: usize) -> Self {
        self.full.shrink_to_fit();
        self.values[0].shrink_to_fit();
        self.starts.iter_mut().for_each(Vec::shrink_to_fit);
        Self { rows: first..first + self.rows.len(), lists: Vec::new(), ..self }
    }

    /// Where some of the prepared `rows` lie in `full` and in `listed`.
    #[inline(always)]
    fn spans(&self, rows: &Range<usize>) -> [Range<usize>; 2] {
        self.starts
            .each_ref()
            .map(|starts| starts[rows.start - self.rows.start]..starts[rows.end - self.rows.start])
    }

    /// Starts to bring into cache what scoring some of the prepared `rows` reads first, for a caller who knows its order.
    #[inline]
    pub fn prefetch(&self, layout: &Layout, features: &Features<F>, rows: Range<usize>) {
        if layout.starts.is_empty() {
            return prefetch_all(features.joined(rows).ids());
        }
        let [full, listed] = self.spans(&rows);
        prefetch_all(self.values[0].get(full.clone()).unwrap_or_default());
        prefetch_all(&self.full[full]);
        prefetch_all(&self.listed[listed]);
    }

    /// Gives `visit` the place of each weight that one of the prepared rows has for a `label`, and its feature's value.
    #[inline]
    pub fn places(
        &self,
        layout: &Layout,
        features: &Features<F>,
        row: usize,
        label: u32,
        mut visit: impl FnMut(usize, F),
    ) {
        if layout.starts.is_empty() {
            return features.row(row).iter().for_each(|(id, value)| {
                layout.place(id, label).into_iter().for_each(|place| visit(place, value))
            });
        }
        let ([full, listed], label) = (self.spans(&(row..row + 1)), label as usize);
        let value = |kind: usize, entry: usize| *self.values[kind].get(entry).unwrap_or(&F::ONE);
        for (entry, &start) in full.clone().zip(&self.full[full]) {
            if layout.is_used(start as usize + label) {
                visit(start as usize + label, value(0, entry));
            }
        }
        let own = (row - self.rows.start) * layout.labels() + label;
        for (entry, &[place, cell]) in listed.clone().zip(&self.listed[listed]) {
            if cell as usize == own {
                visit(place as usize, value(1, entry));
            }
        }
    }

    /// Writes the scores of the prepared rows, for the same `layout` and `features`.
    ///
    /// # Panics
    /// If `weights` or `scores` is too short.
    pub fn score(&self, layout: &Layout, weights: &[F], features: &Features<F>, scores: &mut [F]) {
        self.score_part(layout, weights, features, self.rows.clone(), scores);
    }

    /// As [`Self::score`], for some of the prepared `rows`.
    pub fn score_part(
        &self,
        layout: &Layout,
        weights: &[F],
        features: &Features<F>,
        rows: Range<usize>,
        scores: &mut [F],
    ) {
        if layout.starts.is_empty() {
            return self.score_full(layout, weights, features, rows, scores);
        }
        let ([_, listed], first) = (self.spans(&rows), rows.start - self.rows.start);
        let values = self.values[1].get(listed.clone()).unwrap_or_default();
        let listed = &self.listed[listed];
        listed.iter().take(LISTED_AHEAD).for_each(|&[place, _]| prefetch(weights, place as usize));
        self.score_full(layout, weights, features, rows, scores);
        for (entry, &[place, cell]) in listed.iter().enumerate() {
            prefetch(weights, listed[(entry + LISTED_AHEAD).min(listed.len() - 1)][0] as usize);
            let weight = weights[place as usize];
            scores[cell as usize - first * layout.labels()] +=
                values.get(entry).map_or(weight, |&value| value * weight);
        }
    }

    /// Writes what the full rows of weights give to the scores of some of the found `rows`.
    #[inline]
    fn score_full(
        &self,
        layout: &Layout,
        weights: &[F],
        features: &Features<F>,
        rows: Range<usize>,
        scores: &mut [F],
    ) {
        let labels = layout.labels();
        let scores = &mut scores[..rows.len() * labels];
        if layout.starts.is_empty() {
            let (ids, known) = (features.joined(0..rows.end).ids(), layout.features());
            let place =
                move |id, value| if id < known { (id * labels, value) } else { (0, F::ZERO) };
            let starts = &features.starts[rows.start..=rows.end];
            return add_rows(weights, [labels; 2], (ids, &features.values), starts, place, scores);
        }
        let starts = &self.starts[0][rows.start - self.rows.start..=rows.end - self.rows.start];
        let entries = (&self.full[..starts[rows.len()]], &self.values[0][..]);
        add_rows(weights, [labels; 2], entries, starts, |start, value| (start, value), scores);
    }
}
