//! Frames with missing values.
//!
//! Let P = Σ⁻¹, and m be the missing columns. Given the others, they have the covariance
//! C = (Pₘₘ)⁻¹ and the mean μₘ − C·Pₘₒ·(yₒ − μₒ). The density of the observed values is that of
//! the frame completed with this mean, times √det(2π·C). The work grows with the gaps alone.

use std::f64::consts::TAU;

use fearless_simd::{Select, Simd, SimdBase, SimdFloat, f64x8};
use trellium_simd::{dispatch, lanes, ln, load, store};

use super::gaussian::{Gaussian, Whitening};
use super::{FARTHEST, GROUP, Lanes, Row};
use crate::Parameters;

/// Eight components, one in each lane.
#[derive(Clone, Debug)]
pub(super) struct Group {
    constant: Lanes,
    log_weight: Lanes,
    pub(super) mean: Vec<Lanes>,
    /// W: its diagonal, or its rows up to the diagonal.
    whitening: Vec<Lanes>,
    /// Σ: its diagonal, or D × D.
    covariance: Vec<Lanes>,
    /// P, D × D. Empty if Σ is diagonal.
    precision: Vec<Lanes>,
    /// ½ ln(2π·σ²) of each column, if Σ is diagonal.
    log_widths: Vec<Lanes>,
}

/// What a group expects of one frame's missing values.
#[derive(Debug, Default)]
pub(super) struct Conditional {
    /// The missing columns.
    pub(super) missing: Vec<usize>,
    /// C: its diagonal, or the whole square.
    pub(super) covariance: Vec<Lanes>,
    /// The completed frame less the mean.
    pub(super) deviation: Vec<Lanes>,
    /// ½ ln det(2π·C), unless the frame is empty.
    log_volume: Lanes,
    pull: Vec<Lanes>,
}

impl Group {
    pub(super) fn new(parameters: &Parameters, gaussians: &[Gaussian], group: usize) -> Self {
        let (components, size) = (gaussians.len(), parameters.shape.dimensions);
        let interleave = |array: &dyn Fn(usize) -> Vec<f64>| -> Vec<Lanes> {
            let arrays: Vec<_> = (group * GROUP..components).take(GROUP).map(array).collect();
            let entry = |at: usize| Lanes::gather(0, arrays.len(), |lane| arrays[lane][at]);
            (0..arrays[0].len()).map(entry).collect()
        };
        Self {
            constant: Lanes::gather(group, components, |c| gaussians[c].constant),
            log_weight: Lanes::gather(group, components, |c| parameters.weights[c].ln()),
            mean: interleave(&|c| parameters.mean(c).to_vec()),
            covariance: interleave(&|c| parameters.covariance(c).to_vec()),
            whitening: interleave(&|c| match &gaussians[c].whitening {
                Whitening::Diagonal(scales) => scales.clone(),
                Whitening::Triangular(w, _) => {
                    (0..size).flat_map(|i| (0..=i).map(move |j| w[(i, j)])).collect()
                }
            }),
            precision: interleave(&|c| match &gaussians[c].whitening {
                Whitening::Diagonal(_) => Vec::new(),
                Whitening::Triangular(w, _) => (w.transpose() * w).data.into(),
            }),
            log_widths: interleave(&|c| match &gaussians[c].whitening {
                Whitening::Diagonal(_) => {
                    parameters.variances(c).map(|variance| 0.5 * (TAU * variance).ln()).collect()
                }
                Whitening::Triangular(..) => Vec::new(),
            }),
        }
    }

    pub(super) fn is_diagonal(&self) -> bool {
        self.precision.is_empty()
    }

    /// ln b·N(observed values) for the given frames of a block.
    pub(super) fn score(
        &self,
        block: &[f64],
        frames: &[usize],
        out: &mut [Row],
        work: &mut Conditional,
    ) {
        let size = self.mean.len();
        work.forget();
        dispatch!(simd => for &at in frames {
            self.complete(simd, &block[at * size..][..size], work);
            let mut density = self.log_weight;
            if work.missing.len() < size {
                let distance = self.distance(simd, &work.deviation);
                let distance = distance.simd_lt(FARTHEST).select(distance, f64x8::splat(simd, FARTHEST));
                density.set(distance.mul_add(-0.5, self.constant.get(simd) + work.log_volume.get(simd)));
            }
            out.iter_mut().zip(density.0).for_each(|(row, density)| row.0[at] = density);
        });
    }

    /// ‖W·d‖².
    #[inline(always)]
    fn distance<S: Simd>(&self, simd: S, deviation: &[Lanes]) -> f64x8<S> {
        let mut total = f64x8::splat(simd, 0.0);
        let mut rows = &self.whitening[..];
        for i in 0..deviation.len() {
            let white = if self.is_diagonal() {
                rows[i].get(simd) * deviation[i].get(simd)
            } else {
                let (row, rest) = rows.split_at(i + 1);
                rows = rest;
                dot(simd, row, deviation)
            };
            total = white.mul_add(white, total);
        }
        total
    }

    /// Fills in `work` for a frame. C is kept while the gaps stay the same, so `work` must
    /// [`forget`](Conditional::forget) before it serves another group.
    #[inline(always)]
    pub(super) fn complete<S: Simd>(&self, simd: S, frame: &[f64], work: &mut Conditional) {
        let size = frame.len();
        let gaps = || (0..size).filter(|&column| frame[column].is_nan());
        if !gaps().eq(work.missing.iter().copied()) {
            work.missing.clear();
            work.missing.extend(gaps());
            self.condition(simd, work);
        }
        work.deviation.resize(size, Lanes::default());
        for ((deviation, mean), &value) in work.deviation.iter_mut().zip(&self.mean).zip(frame) {
            deviation.set(f64x8::splat(simd, value) - mean.get(simd));
        }
        for &column in &work.missing {
            work.deviation[column] = Lanes::default();
        }
        let count = work.missing.len();
        if !self.is_diagonal() && count < size {
            work.pull.resize(count, Lanes::default());
            for (pull, &column) in work.pull.iter_mut().zip(&work.missing) {
                pull.set(dot(simd, &self.precision[column * size..][..size], &work.deviation));
            }
            for (row, &column) in work.missing.iter().enumerate() {
                work.deviation[column].set(-dot(simd, &work.covariance[row * count..], &work.pull));
            }
        }
    }

    /// Computes C and its determinant for `work.missing`.
    #[inline(always)]
    fn condition<S: Simd>(&self, simd: S, work: &mut Conditional) {
        let (size, count) = (self.mean.len(), work.missing.len());
        let mut log_volume = f64x8::splat(simd, 0.0);
        work.covariance.clear();
        if count == size {
            work.covariance.extend(&self.covariance);
        } else if self.is_diagonal() {
            for &column in &work.missing {
                work.covariance.push(self.covariance[column]);
                log_volume += self.log_widths[column].get(simd);
            }
        } else {
            for &row in &work.missing {
                work.covariance.extend(work.missing.iter().map(|j| self.precision[row * size + j]));
            }
            let log_determinant = invert(simd, &mut work.covariance, count);
            log_volume = log_determinant.mul_add(-0.5, 0.5 * count as f64 * TAU.ln());
        }
        work.log_volume.set(log_volume);
    }
}

impl Conditional {
    /// Returns to the state for a complete frame, which is the same in every group.
    pub(super) fn forget(&mut self) {
        self.missing.clear();
        self.log_volume = Lanes::default();
    }
}

#[inline(always)]
fn dot<S: Simd>(simd: S, left: &[Lanes], right: &[Lanes]) -> f64x8<S> {
    let mut sum = f64x8::splat(simd, 0.0);
    for (left, right) in left.iter().zip(right) {
        sum = left.get(simd).mul_add(right.get(simd), sum);
    }
    sum
}

/// Inverts positive definite matrices by Gauss-Jordan elimination, which needs no pivoting on
/// them, and returns the logarithm of their determinants.
#[inline(always)]
fn invert<S: Simd>(simd: S, matrix: &mut [Lanes], size: usize) -> f64x8<S> {
    let mut log_determinant = f64x8::splat(simd, 0.0);
    for step in 0..size {
        let (above, rest) = matrix.split_at_mut(step * size);
        let (pivot_row, below) = rest.split_at_mut(size);
        let pivot = pivot_row[step].get(simd).max(1e-300);
        let mut logs = Lanes(pivot.to_array());
        for at in (0..GROUP).step_by(lanes::<f64, S>(simd)) {
            store(ln::<f64, S>(simd, load(simd, &logs.0, at)), &mut logs.0, at);
        }
        log_determinant += logs.get(simd);
        pivot_row[step] = Lanes([1.0; GROUP]);
        let scale = f64x8::splat(simd, 1.0) / pivot;
        for entry in &mut *pivot_row {
            entry.set(entry.get(simd) * scale);
        }
        for row in above.chunks_exact_mut(size).chain(below.chunks_exact_mut(size)) {
            let factor = -std::mem::take(&mut row[step]).get(simd);
            for (entry, pivot) in row.iter_mut().zip(&*pivot_row) {
                entry.set(factor.mul_add(pivot.get(simd), entry.get(simd)));
            }
        }
    }
    log_determinant
}
