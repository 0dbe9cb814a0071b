//! The Cholesky factor of an estimated Hessian.

use trellium_simd::{Aligned, Real, SimdFloat, axpy, dispatch, dot, lanes, load, splat, store};

/// L with L·Lᵀ = a symmetric matrix that is at least semi-definite. It always exists: a row that
/// others add up to gets a small pivot, and a row of zeros gets 1.
#[derive(Clone, Debug)]
pub struct Cholesky<F> {
    /// Each row up to its diagonal.
    rows: Vec<Vec<F>>,
}

impl<F: Real> Cholesky<F> {
    /// Factorises the matrix with these `rows`, each up to its diagonal.
    ///
    /// # Panics
    /// If row i does not have i + 1 entries.
    pub fn new(mut rows: Vec<Vec<F>>) -> Self {
        const VECTORS: usize = 4;
        let floor = if F::SINGLE { 1e-5 } else { 1e-7 };
        // Each lane has one row of a panel, so an earlier row is read once for all of them.
        dispatch!(simd => {
            let width = lanes::<F, _>(simd);
            let height = VECTORS * width;
            let mut panel = Aligned::zeros(rows.len() * height);
            for first in (0..rows.len()).step_by(height) {
                let end = rows.len().min(first + height);
                panel[..end * height].fill(F::ZERO);
                for (lane, row) in rows[first..end].iter().enumerate() {
                    panel[lane..].iter_mut().step_by(height).zip(row).for_each(|(to, &x)| *to = x);
                }
                for (column, row) in rows[..end].iter_mut().enumerate() {
                    let (done, own) = panel.split_at_mut(column * height);
                    let lane = column.checked_sub(first);
                    if let Some(lane) = lane {
                        row.iter_mut().zip(done.chunks(height)).for_each(|(to, all)| *to = all[lane]);
                    }
                    let mut sums = [splat(simd, F::ZERO); VECTORS];
                    for (earlier, &entry) in done.chunks_exact(height).zip(&*row) {
                        for (i, sum) in sums.iter_mut().enumerate() {
                            *sum = load(simd, earlier, i * width).mul_add(entry, *sum);
                        }
                    }
                    for (i, &sum) in sums.iter().enumerate() {
                        store(load(simd, own, i * width) - sum, own, i * width);
                    }
                    if let Some(lane) = lane {
                        let left = own[lane].widen().max(floor * row[column].widen());
                        row[column] = F::of(if left > 0.0 { left.sqrt() } else { 1.0 });
                    }
                    own[..height].iter_mut().for_each(|entry| *entry /= row[column]);
                }
            }
        });
        Self { rows }
    }

    /// Replaces `values`, one for each row, by L⁻¹·`values`.
    pub fn solve(&self, values: &mut [F]) {
        for (index, row) in self.rows.iter().enumerate() {
            values[index] = (values[index] - F::of(dot(&row[..index], values))) / row[index];
        }
    }

    /// Replaces `values`, one for each row, by L⁻ᵀ·`values`.
    pub fn solve_transposed(&self, values: &mut [F]) {
        for (index, row) in self.rows.iter().enumerate().rev() {
            values[index] /= row[index];
            axpy(-values[index], &row[..index], values);
        }
    }
}
