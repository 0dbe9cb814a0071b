//! One component's density over a block of complete frames.

use std::f64::consts::TAU;

use fearless_simd::{Select, Simd, SimdBase, SimdFloat};
use nalgebra::DMatrix;
use trellium_simd::{Vector, lanes, load, splat, store};

use super::{BLOCK, FARTHEST, Row};
use crate::Parameters;
use crate::covariance::to_matrix;

/// Vectors of frames in flight. With two rows of W that makes eight independent sums, which
/// is what two multiply-add units need.
const VECTORS: usize = 4;

/// A weighted Gaussian: ln b·N(y) = `constant` − ½‖W(y − μ)‖², where W is the inverse of the
/// Cholesky factor of Σ.
#[derive(Clone, Debug)]
pub(super) struct Gaussian {
    pub(super) constant: f64,
    pub(super) mean: Vec<f64>,
    pub(super) whitening: Whitening,
}

#[derive(Clone, Debug)]
pub(super) enum Whitening {
    Diagonal(Vec<f64>),
    /// W, and its rows in pairs, cut at the diagonal. With odd D, the first row pairs with zeros.
    Triangular(DMatrix<f64>, Vec<[f64; 2]>),
}

impl Gaussian {
    /// `None` if the covariance is not positive definite.
    pub(super) fn new(parameters: &Parameters, component: usize) -> Option<Self> {
        let (shape, covariance) = (parameters.shape, parameters.covariance(component));
        let size = shape.dimensions;
        let (log_scale, whitening): (f64, _) = if shape.has_matrices() {
            let factor = to_matrix(shape, covariance).cholesky()?.unpack();
            let inverse = factor.solve_lower_triangular(&DMatrix::identity(size, size))?;
            inverse.iter().all(|entry| entry.abs() < 1e150).then_some(())?;
            let mut pairs = Vec::with_capacity(size * size / 4 + size);
            for len in pair_lengths(size) {
                let upper = |j: usize| if len > 1 { inverse[(len - 2, j)] } else { 0.0 };
                pairs.extend((0..len).map(|j| [upper(j), inverse[(len - 1, j)]]));
            }
            (inverse.diagonal().map(f64::ln).sum(), Whitening::Triangular(inverse, pairs))
        } else {
            covariance.iter().all(|&variance| variance > 1e-300).then_some(())?;
            let scales: Vec<f64> = covariance.iter().map(|v| v.sqrt().recip()).collect();
            (scales.iter().map(|scale| scale.ln()).sum(), Whitening::Diagonal(scales))
        };
        let log_weight = parameters.weights[component].ln();
        let constant = log_weight + log_scale - 0.5 * size as f64 * TAU.ln();
        Some(Self { constant, mean: parameters.mean(component).to_vec(), whitening })
    }

    /// ln b·N(y) for each frame of a block. `centred` is scratch space as long as `columns`.
    #[inline(always)]
    pub(super) fn score<S: Simd>(
        &self,
        simd: S,
        columns: &[Row],
        centred: &mut [Row],
        out: &mut Row,
    ) {
        let width = lanes::<f64, S>(simd);
        for at in (0..BLOCK).step_by(VECTORS * width) {
            let distances = match &self.whitening {
                Whitening::Diagonal(scales) => self.diagonal(simd, scales, columns, at),
                Whitening::Triangular(_, pairs) => {
                    for ((to, from), &mean) in centred.iter_mut().zip(columns).zip(&self.mean) {
                        for i in 0..VECTORS {
                            let at = at + i * width;
                            store(load(simd, &from.0, at) - mean, &mut to.0, at);
                        }
                    }
                    triangular(simd, pairs, centred, at)
                }
            };
            for (i, distance) in distances.into_iter().enumerate() {
                let distance = distance.simd_lt(FARTHEST).select(distance, splat(simd, FARTHEST));
                store(distance.mul_add(-0.5, self.constant), &mut out.0, at + i * width);
            }
        }
    }

    #[inline(always)]
    fn diagonal<S: Simd>(
        &self,
        simd: S,
        scales: &[f64],
        columns: &[Row],
        at: usize,
    ) -> [Vector<f64, S>; VECTORS] {
        let mut distances = [splat(simd, 0.0); VECTORS];
        for ((column, &mean), &scale) in columns.iter().zip(&self.mean).zip(scales) {
            for (i, distance) in distances.iter_mut().enumerate() {
                let white = (load(simd, &column.0, at + i * lanes::<f64, S>(simd)) - mean) * scale;
                *distance = white.mul_add(white, *distance);
            }
        }
        distances
    }
}

/// The length of each pair of rows of a triangular matrix.
#[inline(always)]
fn pair_lengths(size: usize) -> impl Iterator<Item = usize> {
    (0..size.div_ceil(2)).map(move |pair| 2 * pair + 2 - size % 2)
}

/// ‖W·d‖² for the frames from `at` on.
#[inline(always)]
fn triangular<S: Simd>(
    simd: S,
    mut pairs: &[[f64; 2]],
    centred: &[Row],
    at: usize,
) -> [Vector<f64, S>; VECTORS] {
    let zeros = [splat(simd, 0.0); VECTORS];
    let mut distances = zeros;
    for len in pair_lengths(centred.len()) {
        let (rows, rest) = pairs.split_at(len);
        pairs = rest;
        let (mut upper, mut lower) = (zeros, zeros);
        for (&[above, below], column) in rows.iter().zip(centred) {
            for i in 0..VECTORS {
                let values = load(simd, &column.0, at + i * lanes::<f64, S>(simd));
                upper[i] = values.mul_add(above, upper[i]);
                lower[i] = values.mul_add(below, lower[i]);
            }
        }
        for i in 0..VECTORS {
            distances[i] = upper[i].mul_add(upper[i], lower[i].mul_add(lower[i], distances[i]));
        }
    }
    distances
}
