//! The Cholesky factor of an estimated Hessian.

use nalgebra::{DMatrix, RealField};
use trellium_simd::{Real, axpy, dot};

/// The columns that are factorised together, so that most of the work is a matrix product.
const PANEL: usize = 48;

/// L with L·Lᵀ = a symmetric matrix that is at least semi-definite. It always exists: the diagonal
/// is raised by a little more than rounding, and a row of zeros gets 1.
#[derive(Clone, Debug)]
pub struct Cholesky<F> {
    /// Each column from its diagonal down.
    columns: Vec<Vec<F>>,
}

impl<F: Real> Cholesky<F> {
    /// Factorises the matrix with these `rows`, each up to its diagonal.
    ///
    /// # Panics
    /// If row i does not have i + 1 entries.
    pub fn new(rows: &[Vec<F>]) -> Self {
        // With a diagonal of ones, neither the ridge nor the range of the numbers depends on units.
        let root =
            |(i, row): (usize, &Vec<F>)| if row[i] > F::ZERO { row[i].widen().sqrt() } else { 1.0 };
        let roots = Vec::from_iter(rows.iter().enumerate().map(root));
        let columns = if F::SINGLE {
            factorise(rows, &roots, 1e-5, f32::of)
        } else {
            factorise(rows, &roots, 1e-9, f64::of)
        };
        Self { columns }
    }

    /// Replaces `values`, one for each row, by L⁻¹·`values`.
    pub fn solve(&self, values: &mut [F]) {
        for (index, column) in self.columns.iter().enumerate() {
            values[index] /= column[0];
            axpy(-values[index], &column[1..], &mut values[index + 1..]);
        }
    }

    /// Replaces `values`, one for each row, by L⁻ᵀ·`values`.
    pub fn solve_transposed(&self, values: &mut [F]) {
        for (index, column) in self.columns.iter().enumerate().rev() {
            let later = F::of(dot(&column[1..], &values[index + 1..]));
            values[index] = (values[index] - later) / column[0];
        }
    }
}

/// The columns of L, worked out in `T`.
fn factorise<F: Real, T: RealField + Copy + Into<f64>>(
    rows: &[Vec<F>],
    roots: &[f64],
    ridge: f64,
    of: impl Fn(f64) -> T,
) -> Vec<Vec<F>> {
    let size = rows.len();
    let mut matrix = DMatrix::from_fn(size, size, |i, j| match i.cmp(&j) {
        std::cmp::Ordering::Less => of(0.0),
        std::cmp::Ordering::Equal => of(1.0 + ridge),
        std::cmp::Ordering::Greater => of(rows[i][j].widen() / (roots[i] * roots[j])),
    });
    for first in (0..size).step_by(PANEL) {
        let width = PANEL.min(size - first);
        let (done, mut panel) = matrix.columns_range_pair_mut(..first, first..first + width);
        let (done, mut panel) = (done.rows_range(first..), panel.rows_range_mut(first..));
        panel.gemm(of(-1.0), &done, &done.rows(0, width).transpose(), of(1.0));
        let corner =
            nalgebra::Cholesky::new_with_substitute(panel.rows(0, width).into(), of(ridge));
        let identity = DMatrix::identity(width, width);
        let corner = corner.map_or_else(|| identity.clone(), nalgebra::Cholesky::unpack);
        let inverse = corner.solve_lower_triangular_unchecked(&identity);
        let below = panel.rows_range(width..) * inverse.transpose();
        panel.rows_mut(0, width).copy_from(&corner);
        panel.rows_range_mut(width..).copy_from(&below);
    }
    let column = |j: usize| (j..size).map(|i| F::of(matrix[(i, j)].into() * roots[i])).collect();
    (0..size).map(column).collect()
}
