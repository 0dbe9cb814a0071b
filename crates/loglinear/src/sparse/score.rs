//! Features × weights.

use std::ops::Range;

use trellium_simd::{
    Real, Simd, SimdFloat, dispatch, lanes, load, load_or, prefetch, splat, store_clipped,
};

use super::{Features, Layout};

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
        const BLOCK: usize = 16;
        let labels = self.labels();
        let scores = &mut scores[..rows.len() * labels];
        dispatch!(simd => for first in rows.clone().step_by(BLOCK) {
            let block = first..rows.end.min(first + BLOCK);
            let scores = &mut scores[(first - rows.start) * labels..];
            if self.starts.is_empty() {
                self.add_rows(simd, weights, features, block, scores);
            } else {
                self.add_rows_and_lists(simd, weights, features, block, scores);
            }
        });
    }

    #[inline(always)]
    fn add_rows<F: Real, S: Simd>(
        &self,
        simd: S,
        weights: &[F],
        features: &Features<F>,
        rows: Range<usize>,
        scores: &mut [F],
    ) {
        const AHEAD: usize = 48;
        let (labels, known) = (self.labels(), self.features());
        for (index, row) in rows.enumerate() {
            let upcoming = features.ids.get(features.starts[row] + AHEAD..).unwrap_or_default();
            let terms = features.row(row).iter().enumerate().map(
                #[inline(always)]
                |(i, (id, value))| {
                    prefetch_row(weights, *upcoming.get(i).unwrap_or(&0) as usize * labels, labels);
                    if (id as usize) < known { (id as usize * labels, value) } else { (0, F::ZERO) }
                },
            );
            sum_rows(simd, weights, labels, terms, &mut scores[index * labels..]);
        }
    }

    /// A branch between full rows and lists would be mispredicted. So every feature adds a row,
    /// times 0 if it has none, and lists wait in a queue, which gives their weights time to arrive.
    #[inline(always)]
    fn add_rows_and_lists<F: Real, S: Simd>(
        &self,
        simd: S,
        weights: &[F],
        features: &Features<F>,
        rows: Range<usize>,
        scores: &mut [F],
    ) {
        const QUEUE: usize = 256;
        let labels = self.labels();
        let mut lists = [(0_u32, 0_u32, 0_u32, F::ZERO); QUEUE];
        let mut waiting = 0;
        let add_lists = |lists: &[(u32, u32, u32, F)], scores: &mut [F]| {
            for &(start, end, row, value) in lists {
                for place in start as usize..end as usize {
                    scores[row as usize + usize::from(self.place_labels[place])] +=
                        value * weights[place];
                }
            }
        };
        for &id in features.joined(rows.clone()).ids() {
            prefetch(&self.starts, id as usize);
        }
        for (index, row) in rows.enumerate() {
            let row = features.row(row);
            let terms = row.iter().map(
                #[inline(always)]
                |(id, value)| {
                    let places = self.places(id);
                    std::hint::select_unpredictable(
                        places.len() == labels,
                        (places.start, value),
                        (0, F::ZERO),
                    )
                },
            );
            sum_rows(simd, weights, labels, terms, &mut scores[index * labels..]);
            for (id, value) in row.iter() {
                let Range { start, end } = self.places(id);
                prefetch(weights, start);
                prefetch(&self.place_labels, start);
                lists[waiting % QUEUE] = (start as u32, end as u32, (index * labels) as u32, value);
                waiting += usize::from((end - start).wrapping_sub(1) < labels - 1);
                if waiting == QUEUE {
                    add_lists(&lists, scores);
                    waiting = 0;
                }
            }
        }
        add_lists(&lists[..waiting], scores);
    }
}

#[inline(always)]
pub(super) fn prefetch_row<F>(matrix: &[F], start: usize, length: usize) {
    prefetch(matrix, start);
    prefetch(matrix, start + length / 2);
    prefetch(matrix, start + length - 1);
}

/// Writes Σ value × `matrix[start..start + length]` over the `terms` (start, value) to the front of
/// `out`. It works in whole vectors, so it may also overwrite up to one vector more.
#[inline(always)]
pub(super) fn sum_rows<F: Real, S: Simd>(
    simd: S,
    matrix: &[F],
    length: usize,
    terms: impl Iterator<Item = (usize, F)> + Clone,
    out: &mut [F],
) {
    let mut column = 0;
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
