//! The vector-matrix product that every recursion on a chain repeats.

use trellium_simd::{
    Aligned, Real, Simd, SimdBase, SimdFloat, Vector, lanes, load, load_or, padded, prefetch, splat,
};

/// Matrices have a multiple of this many rows, which the product takes together.
pub(crate) const UNROLL: usize = 4;

/// A matrix whose rows are whole vectors. The padding holds the zero of its semiring.
#[derive(Clone, Debug)]
pub(crate) struct Matrix<F: Real> {
    pub(crate) values: Aligned<F>,
    pub(crate) stride: usize,
    pub(crate) rows: usize,
    columns: usize,
}

impl<F: Real> Matrix<F> {
    /// A matrix of log scores, padded with −∞.
    pub(crate) fn new(rows: usize, columns: usize, entry: impl Fn(usize, usize) -> F) -> Self {
        let (stride, padded_rows) = (padded::<F>(columns), rows.next_multiple_of(UNROLL));
        let mut values = Aligned::filled(padded_rows * stride, F::NEG_INFINITY);
        for (i, row) in values.chunks_mut(stride).take(rows).enumerate() {
            row[..columns].iter_mut().enumerate().for_each(|(j, value)| *value = entry(i, j));
        }
        Self { values, stride, rows: padded_rows, columns }
    }

    #[inline(always)]
    pub(crate) fn row(&self, row: usize) -> &[F] {
        &self.values[row * self.stride..][..self.columns]
    }

    /// The exponentials of the entries less their maximum, and that maximum.
    pub(crate) fn exponentials(&self) -> (Self, f64) {
        let top = self.values.iter().map(|value| value.widen()).fold(f64::NEG_INFINITY, f64::max);
        let top = if top.is_finite() { top } else { 0.0 };
        let mut matrix = self.clone();
        matrix.values.iter_mut().for_each(|value| *value -= F::of(top));
        trellium_simd::exp_in_place(&mut matrix.values);
        (matrix, top)
    }
}

/// (max, +) on log scores.
pub(crate) const MAX_PLUS: bool = true;
/// (+, ×) on probabilities.
pub(crate) const SUM_PRODUCT: bool = false;

/// Computes `weights × matrix` in a semiring, for the first `vectors` vectors of a row. `finish`
/// gets each one's first column, its values, and the greatest weight in every lane.
#[inline(always)]
pub(crate) fn product<const SEMIRING: bool, F: Real, S: Simd>(
    simd: S,
    weights: &[F],
    matrix: &Matrix<F>,
    vectors: usize,
    mut finish: impl FnMut(usize, Vector<F, S>, Vector<F, S>),
) {
    // This is the matrix's stride, but known at compile time wherever `vectors` is.
    let stride = padded::<F>(vectors * lanes::<F, S>(simd));
    let (weights, values, mut done) = (&weights[..matrix.rows], &matrix.values[..], 0);
    while done < vectors {
        let column = done * lanes::<F, S>(simd);
        done += match vectors - done {
            1 => tile::<SEMIRING, 1, 4, F, S>(simd, weights, values, stride, column, &mut finish),
            2 => tile::<SEMIRING, 2, 2, F, S>(simd, weights, values, stride, column, &mut finish),
            3 => tile::<SEMIRING, 3, 2, F, S>(simd, weights, values, stride, column, &mut finish),
            5 => tile::<SEMIRING, 5, 2, F, S>(simd, weights, values, stride, column, &mut finish),
            6 | 12 => {
                tile::<SEMIRING, 6, 1, F, S>(simd, weights, values, stride, column, &mut finish)
            }
            _ => tile::<SEMIRING, 4, 2, F, S>(simd, weights, values, stride, column, &mut finish),
        };
    }
}

/// `WIDTH` vectors of the product, each in `SUMS` partial sums that hide one another's latency.
#[inline(always)]
fn tile<const SEMIRING: bool, const WIDTH: usize, const SUMS: usize, F: Real, S: Simd>(
    simd: S,
    weights: &[F],
    matrix: &[F],
    stride: usize,
    column: usize,
    finish: &mut impl FnMut(usize, Vector<F, S>, Vector<F, S>),
) -> usize {
    let width = lanes::<F, S>(simd);
    let zero = splat(simd, if SEMIRING == MAX_PLUS { F::NEG_INFINITY } else { F::ZERO });
    // Some CPUs add and compare in the same units. A multiply-add by 1, hidden from the compiler,
    // gives the same sum in others.
    let is_fused = SEMIRING == MAX_PLUS && WIDTH > 2 && size_of::<Vector<F, S>>() >= 32;
    let one = splat(simd, if is_fused { std::hint::black_box(F::ONE) } else { F::ONE });
    let (mut sums, mut tops) = ([[zero; WIDTH]; SUMS], [zero; SUMS]);
    for (weights, rows) in
        weights.as_chunks::<UNROLL>().0.iter().zip(matrix.chunks_exact(UNROLL * stride))
    {
        for (i, &weight) in weights.iter().enumerate() {
            let (weight, row) =
                (splat(simd, weight), &rows[i * stride + column..][..WIDTH * width]);
            tops[i % SUMS] = tops[i % SUMS].max(weight);
            for (j, sum) in sums[i % SUMS].iter_mut().enumerate() {
                let entry = load(simd, row, j * width);
                *sum = match SEMIRING {
                    MAX_PLUS if is_fused => sum.max(weight.mul_add(one, entry)),
                    MAX_PLUS => sum.max(weight + entry),
                    SUM_PRODUCT => weight.mul_add(entry, *sum),
                };
            }
        }
    }
    let mut left = SUMS;
    while left > 1 {
        left /= 2;
        for i in 0..left {
            tops[i] = tops[i].max(tops[i + left]);
            let other = sums[i + left];
            for (sum, other) in sums[i].iter_mut().zip(other) {
                *sum = if SEMIRING == MAX_PLUS { sum.max(other) } else { *sum + other };
            }
        }
    }
    for (j, &sum) in sums[0].iter().enumerate() {
        finish(column + j * width, sum, tops[0]);
    }
    WIDTH
}

/// Evaluates `$body` with `$name` set to `$value`: a constant if it is one of those listed, where the overhead of
/// loops would otherwise rule.
macro_rules! with_constant {
    ($value:expr, [$($count:literal)*], $name:ident => $body:expr) => {
        match $value {
            $($count => {
                let $name = $count;
                $body
            })*
            $name => $body,
        }
    };
}
pub(crate) use with_constant;

/// Evaluates `$body` with `$vectors` set to the number of vectors in a row of `$labels`.
macro_rules! with_vectors {
    ($simd:expr, $F:ty, $labels:expr, $vectors:ident => $body:expr) => {
        crate::matrix::with_constant!(
            $labels.div_ceil(trellium_simd::lanes::<$F, _>($simd)), [1 2 3 4 5 6], $vectors => $body
        )
    };
}
pub(crate) use with_vectors;

/// Reads whole vectors from unpadded rows of scores.
pub(crate) struct Rows<'a, F> {
    pub(crate) scores: &'a [F],
    /// 0 for each label, then −∞ for the lanes that run into the next row.
    pub(crate) padding: &'a [F],
}

impl<F: Real> Rows<'_, F> {
    /// The scores from `column` of the row that starts at `row`.
    #[inline(always)]
    pub(crate) fn load<S: Simd>(&self, simd: S, row: usize, column: usize) -> Vector<F, S> {
        load_or(simd, self.scores, row + column, F::ZERO) + load(simd, self.padding, column)
    }

    /// The greatest score of a row, unless a score is NaN or +∞ or all are −∞.
    #[inline(always)]
    pub(crate) fn peak<S: Simd>(&self, simd: S, row: usize, vectors: usize) -> Option<F> {
        use trellium_simd::SimdMask;
        // A recursion's steps are so long that the CPU does not look far enough ahead by itself.
        let ahead = row + 2048 / size_of::<F>();
        (0..vectors).for_each(|vector| prefetch(self.scores, ahead + vector * lanes::<F, S>(simd)));
        let mut peak = self.load(simd, row, 0);
        let mut valid = peak.simd_lt(F::INFINITY);
        for vector in 1..vectors {
            let scores = self.load(simd, row, vector * lanes::<F, S>(simd));
            valid &= scores.simd_lt(F::INFINITY);
            peak = peak.max(scores);
        }
        let peak = peak.reduce_max();
        (valid.all_true() && peak > F::NEG_INFINITY).then_some(peak)
    }
}
