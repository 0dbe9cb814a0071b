//! Rows of numbered features.

use std::ops::Range;

use rayon::prelude::*;
use trellium_simd::{Real, dispatch, paged_zeros, prefetch, reserve_paged};

/// A sparse matrix with one row an observation. A feature is a number from 0, and has a value;
/// values take no space while all are 1. A feature that a row repeats counts each time.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Features<F = f32> {
    /// Where each row starts in `ids`, then where the last one ends.
    pub(crate) starts: Vec<usize>,
    pub(crate) ids: Vec<u32>,
    /// Empty, or as long as `ids`.
    pub(crate) values: Vec<F>,
}

/// One row of [`Features`].
#[derive(Clone, Copy, Debug)]
pub struct Row<'a, F = f32> {
    ids: &'a [u32],
    values: &'a [F],
}

impl<'a, F: Real> Row<'a, F> {
    /// The features present.
    #[inline(always)]
    pub fn ids(self) -> &'a [u32] {
        self.ids
    }

    /// Each feature with its value.
    #[inline(always)]
    pub fn iter(self) -> impl Iterator<Item = (u32, F)> + Clone + 'a {
        self.ids
            .iter()
            .enumerate()
            .map(move |(i, &id)| (id, *self.values.get(i).unwrap_or(&F::ONE)))
    }
}

impl<F> Default for Features<F> {
    fn default() -> Self {
        Self { starts: vec![0], ids: Vec::new(), values: Vec::new() }
    }
}

impl<F: Real> Features<F> {
    /// No rows.
    pub fn new() -> Self {
        Self::default()
    }

    /// No rows, and capacity for so many `entries` in all.
    pub fn with_capacity(entries: usize) -> Self {
        let mut features = Self::new();
        reserve_paged(&mut features.ids, entries);
        features
    }

    /// Adds a feature to the row being built.
    #[inline(always)]
    pub fn push(&mut self, id: u32, value: F) {
        if !self.values.is_empty() {
            self.values.push(value);
        } else if value != F::ONE {
            self.start_values(value);
        }
        self.ids.push(id);
    }

    /// Adds features that all have one `value` to the row being built.
    pub fn push_all(&mut self, ids: &[u32], value: F) {
        let Some((&first, others)) = ids.split_first() else { return };
        self.push(first, value);
        self.ids.extend_from_slice(others);
        if !self.values.is_empty() {
            self.values.resize(self.ids.len(), value);
        }
    }

    #[cold]
    fn start_values(&mut self, first: F) {
        reserve_paged(&mut self.values, self.ids.capacity());
        self.values.resize(self.ids.len(), F::ONE);
        self.values.push(first);
    }

    /// Ends the row being built.
    #[inline]
    pub fn end_row(&mut self) {
        self.starts.push(self.ids.len());
    }

    /// Adds a whole row.
    pub fn push_row(&mut self, row: impl IntoIterator<Item = (u32, F)>) {
        row.into_iter().for_each(|(id, value)| self.push(id, value));
        self.end_row();
    }

    /// Adds the rows of `other`, with each feature renumbered.
    pub fn append(&mut self, other: &Self, renumber: impl FnMut(u32) -> u32) {
        self.append_rows(other, 0..other.len(), renumber);
    }

    /// Adds the `rows` of `other`, with each feature renumbered.
    ///
    /// # Panics
    /// Like indexing, if `other` has no such rows.
    pub fn append_rows(
        &mut self,
        other: &Self,
        rows: Range<usize>,
        renumber: impl FnMut(u32) -> u32,
    ) {
        let (offset, first) = (self.ids.len(), other.starts[rows.start]);
        let Row { ids, values } = other.joined(rows.clone());
        self.starts.extend(other.starts[1..][rows].iter().map(|end| offset + end - first));
        reserve_paged(&mut self.ids, ids.len());
        self.ids.extend(ids.iter().copied().map(renumber));
        if !(self.values.is_empty() && values.is_empty()) {
            let more = self.ids.capacity() - self.values.len();
            reserve_paged(&mut self.values, more);
            self.values.resize(offset, F::ONE);
            self.values.extend_from_slice(values);
            self.values.resize(self.ids.len(), F::ONE);
        }
    }

    /// `rows` rows that each have one feature of value 1 from each of the `columns`, unless it is
    /// `absent` there.
    ///
    /// # Panics
    /// If a column is shorter than `rows`.
    pub fn from_columns(rows: usize, columns: &[&[u32]], absent: u32) -> Self {
        let (mut ids, mut starts, mut end) =
            (paged_zeros(rows * columns.len()), vec![0; rows + 1], 0);
        // Whole cache lines of each column are read at a time.
        let mut tile = vec![[0; 16]; columns.len()];
        for (first, ends) in (0..).step_by(16).zip(starts[1..].chunks_mut(16)) {
            for (cells, column) in tile.iter_mut().zip(columns) {
                cells[..ends.len()].copy_from_slice(&column[first..][..ends.len()]);
            }
            for (row, row_end) in ends.iter_mut().enumerate() {
                for cells in &tile {
                    ids[end] = cells[row];
                    end += usize::from(cells[row] != absent);
                }
                *row_end = end;
            }
        }
        ids.truncate(end);
        Self { starts, ids, values: Vec::new() }
    }

    /// As [`Self::from_columns`] where none is absent, on all threads. Each column comes with a number to add.
    ///
    /// # Panics
    /// If a column is shorter than `rows`.
    pub fn from_full_columns(rows: usize, columns: &[(&[u32], u32)]) -> Self {
        const TILE: usize = 64;
        let (width, mut ids) = (columns.len(), paged_zeros(rows * columns.len()));
        ids.par_chunks_mut(TILE * width.max(1)).enumerate().with_min_len(64).for_each(
            |(tile, out)| {
                for (place, &(column, offset)) in columns.iter().enumerate() {
                    out[place..]
                        .iter_mut()
                        .step_by(width)
                        .zip(&column[tile * TILE..])
                        .for_each(|(out, id)| *out = offset + id);
                }
            },
        );
        Self { starts: (0..=rows).map(|row| row * width).collect(), ids, values: Vec::new() }
    }

    /// Replaces the rows by these `rows` of `other`, which may lie far apart in memory.
    pub fn select(&mut self, other: &Self, rows: &[u32]) {
        self.clear();
        let rows = Vec::from_iter(rows.iter().map(|&row| other.row(row as usize)));
        for (index, row) in rows.iter().enumerate() {
            let upcoming = rows.get(index + 12).unwrap_or(row);
            prefetch(upcoming.ids, 0);
            prefetch(upcoming.ids, upcoming.ids.len());
            self.ids.extend_from_slice(row.ids);
            self.values.extend_from_slice(row.values);
            self.end_row();
        }
    }

    /// Removes every row, and keeps the memory.
    pub fn clear(&mut self) {
        self.starts.truncate(1);
        self.ids.clear();
        self.values.clear();
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// One more than the highest feature number.
    pub fn width(&self) -> usize {
        let highest = dispatch!(_simd => self.ids.iter().fold(0, |highest, &id| id.max(highest)));
        highest as usize + usize::from(!self.ids.is_empty())
    }

    /// The number of features in all the rows together.
    pub fn entries(&self) -> usize {
        self.starts[self.len()]
    }

    /// Whether every value is a number of at most `limit` in size. `limit` is at least 1.
    pub fn is_within(&self, limit: F) -> bool {
        let fits = |values: &[F]| dispatch!(_simd => values.iter().fold(true, |all, &x| all & (x <= limit) & (x >= -limit)));
        self.values.par_chunks(1 << 16).all(fits)
    }

    /// The same rows with every value 1.
    pub fn pattern<G>(&self) -> Features<G> {
        let mut ids = paged_zeros(self.ids.len());
        ids.copy_from_slice(&self.ids);
        Features { starts: self.starts.clone(), ids, values: Vec::new() }
    }

    /// The same rows, with what `make` makes of each feature and its value.
    pub fn with_values<G: Real>(&self, make: impl Fn(u32, F) -> G + Sync) -> Features<G> {
        let mut values = paged_zeros(self.ids.len());
        let entries = values.par_iter_mut().zip(&self.ids).enumerate().with_min_len(1 << 16);
        entries.for_each(|(at, (value, &id))| {
            *value = make(id, *self.values.get(at).unwrap_or(&F::ONE))
        });
        Features { values, ..self.pattern() }
    }

    /// Replaces the rows by some `rows` of `other`, with just the features that `renumber` has a number for.
    pub fn filter(
        &mut self,
        other: &Self,
        rows: Range<usize>,
        renumber: impl Fn(u32) -> Option<u32>,
    ) {
        self.clear();
        let (Self { starts, ids, values }, all) = (self, other.joined(rows.clone()));
        reserve_paged(ids, all.ids.len());
        reserve_paged(values, all.values.len());
        for row in rows.map(|row| other.row(row)) {
            // Every entry is written, and the next one overwrites it if it is not kept.
            let mut kept = ids.len();
            ids.extend_from_slice(row.ids);
            values.extend_from_slice(row.values);
            for (id, value) in row.iter() {
                let number = renumber(id);
                ids[kept] = number.unwrap_or(0);
                values.get_mut(kept).into_iter().for_each(|slot| *slot = value);
                kept += usize::from(number.is_some());
            }
            ids.truncate(kept);
            values.truncate(kept);
            starts.push(kept);
        }
    }

    /// All the rows, [filtered](Self::filter).
    pub fn filtered(&self, renumber: impl Fn(u32) -> Option<u32>) -> Self {
        let mut kept = Self::new();
        kept.filter(self, 0..self.len(), renumber);
        kept
    }

    /// Replaces each value by what `change` makes of its feature and itself. While all values are 1,
    /// it does nothing.
    pub fn change_values(&mut self, change: impl Fn(u32, F) -> F + Sync) {
        let entries = self.values.par_iter_mut().zip(&self.ids).with_min_len(1 << 16);
        entries.for_each(|(value, &id)| *value = change(id, *value));
    }

    /// The first value that is not a number of at most `limit` in size, with its row and its feature.
    pub fn find_beyond(&self, limit: F) -> Option<(usize, u32, F)> {
        if self.is_within(limit) {
            return None;
        }
        let entry = self.values.iter().position(|value| !(-limit..=limit).contains(value))?;
        let row = self.starts.partition_point(|&start| start <= entry) - 1;
        Some((row, self.ids[entry], self.values[entry]))
    }

    /// Whether every value is 1.
    pub fn is_binary(&self) -> bool {
        self.values.is_empty()
    }

    /// One row.
    ///
    /// # Panics
    /// Like indexing, if there is no such row.
    #[inline(always)]
    pub fn row(&self, row: usize) -> Row<'_, F> {
        self.joined(row..row + 1)
    }

    /// Consecutive rows, as one.
    #[inline(always)]
    pub(crate) fn joined(&self, rows: Range<usize>) -> Row<'_, F> {
        let entries = self.starts[rows.start]..self.starts[rows.end];
        Row {
            ids: &self.ids[entries.clone()],
            values: self.values.get(entries).unwrap_or_default(),
        }
    }

    /// Each row in turn.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_, F>> {
        (0..self.len()).map(|row| self.row(row))
    }

    /// The features that occur, in rising order, and these rows with each feature's place among those for its number.
    pub fn compacted(&self) -> (Vec<u32>, Self) {
        let (mut numbers, mut used) = (self.counts(self.width()), Vec::new());
        for (id, number) in (0..).zip(&mut numbers).filter(|(_, count)| **count > 0) {
            *number = used.len() as u32;
            used.push(id);
        }
        let mut rows = Self::new();
        rows.append(self, |id| numbers[id as usize]);
        (used, rows)
    }

    /// How often each of the first `width` features occurs.
    pub fn counts(&self, width: usize) -> Vec<u32> {
        let count = |counts: &mut [u32], rows| {
            for &id in self.joined(rows).ids {
                if let Some(count) = counts.get_mut(id as usize) {
                    *count = count.saturating_add(1);
                }
            }
        };
        self.tally(width, count, u32::saturating_add)
    }

    /// A table of `width` integers. Threads each `fill` one from some rows, and those are added up.
    pub(crate) fn tally<T: bytemuck::Pod + Send>(
        &self,
        width: usize,
        fill: impl Fn(&mut [T], Range<usize>) + Sync,
        add: impl Fn(T, T) -> T + Sync,
    ) -> Vec<T> {
        let parts =
            (self.entries() / (4 * width).max(1 << 18)).clamp(1, rayon::current_num_threads());
        let part = |part: usize| {
            let mut table = paged_zeros(width);
            fill(&mut table, part * self.len() / parts..(part + 1) * self.len() / parts);
            table
        };
        let join = |mut sums: Vec<T>, other: Vec<T>| {
            sums.iter_mut().zip(other).for_each(|(sum, own)| *sum = add(*sum, own));
            sums
        };
        (0..parts).into_par_iter().map(part).reduce_with(join).unwrap_or_default()
    }
}

impl<F: Real, R: IntoIterator<Item = (u32, F)>> FromIterator<R> for Features<F> {
    fn from_iter<I: IntoIterator<Item = R>>(rows: I) -> Self {
        let mut features = Self::new();
        rows.into_iter().for_each(|row| features.push_row(row));
        features
    }
}
