//! The features in the form that is trained on: sparse rows, or a plain matrix if a third of its
//! cells are set.

use std::ops::Range;

use rayon::prelude::*;
use trellium_simd::{
    Real, Simd, SimdFloat, axpy, dispatch, lanes, load_or, prefetch, splat, store_clipped,
};
use trellium_sparse::{Features, Layout, Scales, Transpose};

pub(super) enum Design<F> {
    Sparse(Features<F>),
    /// Rows × `width` values.
    Dense {
        values: Vec<F>,
        width: usize,
    },
}

impl<F: Real> Design<F> {
    pub(super) fn scales(&self, width: usize) -> Scales {
        match self {
            Self::Sparse(features) => Scales::of(features, width),
            Self::Dense { values, .. } => Scales::of_dense(values, width),
        }
    }

    /// Gives `visit` each feature of a row, and its value.
    #[inline(always)]
    pub(super) fn visit_row(&self, row: usize, mut visit: impl FnMut(usize, F)) {
        match self {
            Self::Sparse(rows) => rows.row(row).iter().for_each(|(id, x)| visit(id as usize, x)),
            Self::Dense { values, width } => {
                values[row * width..][..*width].iter().enumerate().for_each(|(id, &x)| visit(id, x))
            }
        }
    }

    /// The same, with each value no larger in size than the limit of its feature.
    pub(super) fn clipped(&self, limits: &[f64]) -> Self {
        let clip = |id: usize, x: F| F::of(x.widen().clamp(-limits[id], limits[id]));
        match self {
            Self::Sparse(features) => {
                Self::Sparse(features.with_values(|id, x| clip(id as usize, x)))
            }
            Self::Dense { values, width } => {
                let values = (0..*width).cycle().zip(values).map(|(id, &x)| clip(id, x)).collect();
                Self::Dense { values, width: *width }
            }
        }
    }

    /// As [`Layout::score`].
    pub(super) fn score(&self, layout: &Layout, weights: &[F], rows: Range<usize>, out: &mut [F]) {
        match self {
            Self::Sparse(features) => layout.score(weights, features, rows, out),
            Self::Dense { values, width } => {
                let values = &values[rows.start * width..];
                let left = Strided { values, down: *width, across: 1, ahead: 16 * width };
                left.multiply(*width, false, weights, layout.labels(), out);
            }
        }
    }

    /// As [`Transpose::multiply`], or with `square` as [`Transpose::multiply_squares`]. Sparse rows
    /// are arranged in `transpose` at the first call.
    pub(super) fn multiply_transposed(
        &self,
        (transpose, layout): (&mut Option<Transpose<F>>, &Layout),
        square: bool,
        residuals: &[F],
        out: &mut [F],
    ) {
        /// About the most partial sums.
        const PARTS: usize = 64;
        /// The rows that stay in cache together.
        const BLOCK: usize = 256;
        let (values, width) = match self {
            Self::Sparse(rows) => {
                let rows = transpose.get_or_insert_with(|| Transpose::new(rows, layout));
                let multiply =
                    if square { Transpose::multiply_squares } else { Transpose::multiply };
                return multiply(rows, residuals, out);
            }
            Self::Dense { values, width } => (values, *width),
        };
        let (size, classes) = (out.len(), out.len() / width);
        let share = (values.len() / width / PARTS).max(2 * BLOCK).max(4 * classes);
        let part = |(values, residuals): (&[F], &[F])| {
            let (mut sum, mut block) = (vec![F::ZERO; size], vec![F::ZERO; size]);
            for (values, right) in
                values.chunks(BLOCK * width).zip(residuals.chunks(BLOCK * classes))
            {
                let left = Strided { values, down: 1, across: width, ahead: values.len() };
                left.multiply(values.len() / width, square, right, classes, &mut block);
                axpy(F::ONE, &block, &mut sum);
            }
            sum
        };
        let parts = values.par_chunks(share * width).zip(residuals.par_chunks(share * classes));
        out.fill(F::ZERO);
        parts.map(part).collect::<Vec<_>>().iter().for_each(|part| axpy(F::ONE, part, out));
    }
}

/// A matrix whose entry (i, j) is `values[i * down + j * across]`.
struct Strided<'a, F> {
    values: &'a [F],
    down: usize,
    across: usize,
    /// How far ahead the values are fetched.
    ahead: usize,
}

impl<F: Real> Strided<'_, F> {
    /// Fills `out`, whose rows have `columns`, with this matrix × the first `inner` rows of `right`.
    /// General matrix products spend more on packing so thin a product than this takes in all.
    fn multiply(&self, inner: usize, square: bool, right: &[F], columns: usize, out: &mut [F]) {
        let rows = out.len() / columns;
        dispatch!(for columns * size_of::<F>(), simd => {
            // A row's last vector runs into the next row, so it is written first.
            for column in (0..columns).step_by(lanes::<F, _>(simd)).rev() {
                let (mut row, right, out) = (0, &right[column..], &mut out[column..]);
                while row < rows {
                    row += match (rows - row, square) {
                        (8.., false) => self.tile::<8, false, _>(simd, row, inner, right, columns, out),
                        (8.., true) => self.tile::<8, true, _>(simd, row, inner, right, columns, out),
                        (_, false) => self.tile::<1, false, _>(simd, row, inner, right, columns, out),
                        (_, true) => self.tile::<1, true, _>(simd, row, inner, right, columns, out),
                    };
                }
            }
        });
    }

    /// One vector of each of `ROWS` rows of the product, from `first` on.
    #[inline(always)]
    fn tile<const ROWS: usize, const SQUARE: bool, S: Simd>(
        &self,
        simd: S,
        first: usize,
        inner: usize,
        right: &[F],
        columns: usize,
        out: &mut [F],
    ) -> usize {
        let length = (inner - 1) * self.across + 1;
        let rows: [_; ROWS] =
            std::array::from_fn(|row| &self.values[(first + row) * self.down..][..length]);
        let mut sums = [splat(simd, F::ZERO); ROWS];
        // Whichever way the entries are read, as many are fetched in order from further on.
        let (mut at, mut start, mut ahead) = (0, 0, self.ahead + first * inner);
        while at < length {
            prefetch(self.values, ahead);
            ahead += ROWS;
            let right = load_or(simd, right, start, F::ZERO);
            for (sum, row) in sums.iter_mut().zip(rows) {
                *sum = right.mul_add(if SQUARE { row[at] * row[at] } else { row[at] }, *sum);
            }
            (at, start) = (at + self.across, start + columns);
        }
        for (row, &sum) in sums.iter().enumerate() {
            store_clipped(sum, out, (first + row) * columns);
        }
        ROWS
    }
}
