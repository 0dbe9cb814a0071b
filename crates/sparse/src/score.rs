//! Features × weights.

use std::ops::Range;

use trellium_simd::{
    Real, Simd, SimdFloat, dispatch, lanes, load, load_or, prefetch, splat, store, store_clipped,
};

use crate::{Features, Layout};

/// How many entries ahead the weights in lists are fetched.
const LISTED_AHEAD: usize = 64;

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
        Scorer::default().prepare(self, features, rows).score(self, weights, features, scores);
    }
}

/// [`Layout::score`] in two steps: finding the weights of some rows, and adding them up. It keeps
/// its buffers, and a trainer need only repeat the second step.
#[derive(Clone, Debug, Default)]
pub struct Scorer<F> {
    rows: Range<usize>,
    /// The start of each full row of weights that the rows use.
    full: Vec<u32>,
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
    pub fn prepare(
        &mut self,
        layout: &Layout,
        features: &Features<F>,
        rows: Range<usize>,
    ) -> &Self {
        const QUEUE: usize = 128;

        self.rows = rows.clone();
        if layout.starts.is_empty() {
            return self;
        }
        let (labels, entries) = (layout.labels(), features.joined(rows.clone()).ids().len());
        assert!(u32::try_from(rows.len() * labels).is_ok(), "too many scores for one call");
        features
            .joined(rows.clone())
            .ids()
            .iter()
            .for_each(|&id| prefetch(&layout.starts, id as usize));
        let place_labels = &*layout.place_labels;
        let Self {
            full,
            starts: [ends, listed_ends],
            listed,
            values: [full_values, listed_values],
            ..
        } = self;
        full.resize(entries, 0);
        full_values.resize(if features.is_binary() { 0 } else { entries }, F::ZERO);
        ends.splice(.., [0]);
        listed_ends.splice(.., [0]);
        listed.clear();
        listed_values.clear();
        let mut spell_out = |lists: &[(u32, u32, u32, F)]| {
            for &(start, end, row, value) in lists {
                (start..end).for_each(|place| {
                    listed.push([place, row + u32::from(place_labels[place as usize])])
                });
                listed_values.resize(if features.is_binary() { 0 } else { listed.len() }, value);
            }
        };
        // A branch between full rows and lists would be mispredicted. So each feature is written to
        // both queues, and only one of them moves on.
        let (mut lists, mut waiting, mut count, mut singles) =
            ([(0, 0, 0, F::ZERO); QUEUE], 0, 0, 0);
        for (index, row) in rows.enumerate() {
            for (id, value) in features.row(row).iter() {
                let Range { start, end } = layout.places(id);
                full[count] = start as u32;
                full_values.get_mut(count).into_iter().for_each(|slot| *slot = value);
                lists[waiting % QUEUE] = (start as u32, end as u32, (index * labels) as u32, value);
                prefetch(place_labels, start);
                count += usize::from(end - start == labels);
                waiting += usize::from(end - start != labels);
                singles += (end - start) * usize::from(end - start != labels);
                if waiting == QUEUE {
                    spell_out(&lists);
                    waiting = 0;
                }
            }
            ends.push(count);
            listed_ends.push(singles);
        }
        spell_out(&lists[..waiting]);
        full.truncate(count);
        full_values.truncate(count);
        self
    }

    /// A copy with no spare capacity, whose rows are numbered from `first`.
    pub fn moved_to(&self, first: usize) -> Self {
        Self { rows: first..first + self.rows.len(), ..self.clone() }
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
        let labels = layout.labels();
        let scores = &mut scores[..rows.len() * labels];
        if layout.starts.is_empty() {
            let (ids, known) = (features.joined(0..rows.end).ids(), layout.features());
            let place =
                move |id, value| if id < known { (id * labels, value) } else { (0, F::ZERO) };
            return add_rows(
                weights,
                [labels; 2],
                (ids, &features.values),
                &features.starts[rows.start..=rows.end],
                place,
                scores,
            );
        }
        let ([full, listed], [full_values, listed_values]) = (self.spans(&rows), &self.values);
        let (values, listed) =
            (listed_values.get(listed.clone()).unwrap_or_default(), &self.listed[listed]);
        listed.iter().take(LISTED_AHEAD).for_each(|&[place, _]| prefetch(weights, place as usize));
        let first = rows.start - self.rows.start;
        add_rows(
            weights,
            [labels; 2],
            (&self.full[..full.end], full_values),
            &self.starts[0][first..=first + rows.len()],
            |start, value| (start, value),
            scores,
        );
        for (entry, &[place, cell]) in listed.iter().enumerate() {
            prefetch(weights, listed[(entry + LISTED_AHEAD).min(listed.len() - 1)][0] as usize);
            let weight = weights[place as usize];
            scores[cell as usize - first * labels] +=
                values.get(entry).map_or(weight, |&value| value * weight);
        }
    }
}

/// Asks for the cache lines of `values`, up to 4 KiB of them.
#[inline]
pub(crate) fn prefetch_all<T>(values: &[T]) {
    let end = values.len().min(4096 / size_of::<T>());
    (0..end).step_by(64 / size_of::<T>()).for_each(|at| prefetch(values, at));
}

/// For each run of `ids` and `values`, between neighbours in `starts`, adds up the rows of
/// `weights` that `place` gives, of so many `labels`. Their sums lie `stride` apart.
#[inline(never)]
pub(crate) fn add_rows<F: Real>(
    weights: &[F],
    [labels, stride]: [usize; 2],
    (ids, values): (&[u32], &[F]),
    starts: &[usize],
    place: impl Fn(usize, F) -> (usize, F) + Copy,
    scores: &mut [F],
) {
    const AHEAD: usize = 48;
    let (is_far, mut first, ends) = (is_far(weights), starts[0], &starts[1..]);
    dispatch!(for vector_bytes(weights, labels), simd => {
        let read = labels.next_multiple_of(lanes::<F, _>(simd));
        let fetch = move |id: u32| prefetch_row(weights, place(id as usize, F::ONE).0, read);
        ids[first..].iter().take(if is_far { AHEAD } else { 0 }).for_each(|&id| fetch(id));
        for (row, &end) in ends.iter().enumerate() {
        let (run, out) = (&ids[first..end], &mut scores[row * stride..]);
        let upcoming = &ids[(first + AHEAD).min(ids.len() - run.len())..];
        let fetching = run.iter().zip(upcoming).map(#[inline(always)] |(&id, &upcoming)| {
            if is_far {
                fetch(upcoming);
            }
            id as usize
        });
        match values.get(first..end) {
            Some(values) => sum_rows(simd, weights, labels, fetching.zip(values).map(|(id, &value)| place(id, value)), out),
            None if is_far => sum_rows(simd, weights, labels, fetching.map(|id| place(id, F::ONE)), out),
            None => sum_rows(simd, weights, labels, run.iter().map(|&id| place(id as usize, F::ONE)), out),
        }
        first = end;
    }});
}

/// Whether `weights` are too many to stay in cache. Until then, fetching ahead only costs time.
fn is_far<F>(weights: &[F]) -> bool {
    size_of_val(weights) > 2 << 20
}

/// The bytes that a vector should hold, for rows of so many `labels`. Where half of the last wide
/// vector would go unused, narrow ones bring fewer cache lines from memory.
fn vector_bytes<F>(weights: &[F], labels: usize) -> usize {
    match labels * size_of::<F>() {
        65..=96 if is_far(weights) => 32,
        bytes => bytes,
    }
}

/// Asks for a row's cache lines, up to four: the CPU itself streams what follows.
#[inline(always)]
pub fn prefetch_row<F>(matrix: &[F], start: usize, length: usize) {
    let line = 64 / size_of::<F>();
    prefetch(matrix, start);
    prefetch(matrix, start + (length - 1).min(3 * line));
    if length > line {
        prefetch(matrix, start + line);
    }
    if length > 2 * line {
        prefetch(matrix, start + 2 * line);
    }
}

/// Writes Σ value × `matrix[start..start + length]` over the `terms` (start, value) to the front of
/// `out`. It works in whole vectors, so it may also overwrite up to one vector more.
#[inline(always)]
pub fn sum_rows<F: Real, S: Simd>(
    simd: S,
    matrix: &[F],
    length: usize,
    terms: impl Iterator<Item = (usize, F)> + Clone,
    out: &mut [F],
) {
    let mut column = 0;
    if length >= 128 && is_far(matrix) {
        column = length - length % lanes::<F, S>(simd);
        stream_rows(simd, matrix, terms.clone(), &mut out[..column]);
    }
    while column < length {
        column += match (length - column).div_ceil(lanes::<F, S>(simd)) {
            1 => sum_tile::<1, F, S>(simd, matrix, column, terms.clone(), out),
            2 => sum_tile::<2, F, S>(simd, matrix, column, terms.clone(), out),
            3 | 5 => sum_tile::<3, F, S>(simd, matrix, column, terms.clone(), out),
            4 => sum_tile::<4, F, S>(simd, matrix, column, terms.clone(), out),
            _ => sum_tile::<6, F, S>(simd, matrix, column, terms.clone(), out),
        };
    }
}

/// As [`sum_rows`], for long rows of whole vectors. It reads four at a time from end to end, which the CPU foresees.
#[inline(always)]
fn stream_rows<F: Real, S: Simd>(
    simd: S,
    matrix: &[F],
    mut terms: impl Iterator<Item = (usize, F)>,
    out: &mut [F],
) {
    let width = lanes::<F, S>(simd);
    out.fill(F::ZERO);
    while let Some((start, value)) = terms.next() {
        let mut rows = [(&matrix[start..][..out.len()], F::ZERO); 4];
        rows[0].1 = value;
        for (row, (start, value)) in rows[1..].iter_mut().zip(&mut terms) {
            *row = (&matrix[start..][..out.len()], value);
        }
        let [a, b, c, d] = rows.map(
            #[inline(always)]
            |(row, _)| row.chunks_exact(width),
        );
        for (cell, ((a, b), (c, d))) in out.chunks_exact_mut(width).zip(a.zip(b).zip(c.zip(d))) {
            let mut sum = load(simd, cell, 0);
            for (part, (_, value)) in [a, b, c, d].into_iter().zip(rows) {
                sum = load(simd, part, 0).mul_add(value, sum);
            }
            store(sum, cell, 0);
        }
    }
}

#[inline(always)]
fn sum_tile<const VECTORS: usize, F: Real, S: Simd>(
    simd: S,
    matrix: &[F],
    column: usize,
    terms: impl Iterator<Item = (usize, F)>,
    out: &mut [F],
) -> usize {
    let width = lanes::<F, S>(simd);
    let mut sums = [splat(simd, F::ZERO); VECTORS];
    for (start, value) in terms {
        let at = start + column;
        if let Some(row) = matrix.get(at..at + VECTORS * width) {
            for (i, sum) in sums.iter_mut().enumerate() {
                *sum = load(simd, row, i * width).mul_add(value, *sum);
            }
        } else {
            for (i, sum) in sums.iter_mut().enumerate() {
                *sum = load_or(simd, matrix, at + i * width, F::ZERO).mul_add(value, *sum);
            }
        }
    }
    for (i, &sum) in sums.iter().enumerate() {
        store_clipped(sum, out, column + i * width);
    }
    VECTORS * width
}
