//! The vector kernels: sums of rows of a matrix, and one row added to many.

use trellium_simd::{
    Real, Simd, SimdFloat, dispatch, lanes, load, load_or, prefetch, splat, store, store_clipped,
};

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

/// Adds value × `row[..length]` to `sums` at each of the `terms` (start, value). It works in whole
/// vectors, so either `sums` has padded rows or `row` is padded with zeros.
#[inline(always)]
pub fn scatter_row<F: Real, S: Simd>(
    simd: S,
    row: &[F],
    length: usize,
    terms: impl Iterator<Item = (usize, F)> + Clone,
    sums: &mut [F],
) {
    let mut column = 0;
    while column < length {
        column += match (length - column).div_ceil(lanes::<F, S>(simd)) {
            1 => scatter_tile::<1, F, S>(simd, row, column, terms.clone(), sums),
            2 | 4 => scatter_tile::<2, F, S>(simd, row, column, terms.clone(), sums),
            _ => scatter_tile::<3, F, S>(simd, row, column, terms.clone(), sums),
        };
    }
}

#[inline(always)]
fn scatter_tile<const VECTORS: usize, F: Real, S: Simd>(
    simd: S,
    row: &[F],
    column: usize,
    terms: impl Iterator<Item = (usize, F)>,
    sums: &mut [F],
) -> usize {
    let width = lanes::<F, S>(simd);
    let mut tile = [splat(simd, F::ZERO); VECTORS];
    for (i, vector) in tile.iter_mut().enumerate() {
        *vector = load_or(simd, row, column + i * width, F::ZERO);
    }
    for (start, value) in terms {
        let sums = &mut sums[start + column..];
        if let Some(sums) = sums.get_mut(..VECTORS * width) {
            for (i, vector) in tile.iter().enumerate() {
                store(vector.mul_add(value, load(simd, sums, i * width)), sums, i * width);
            }
        } else {
            sums.iter_mut().zip(&row[column..]).for_each(|(sum, &x)| *sum += value * x);
        }
    }
    VECTORS * width
}
