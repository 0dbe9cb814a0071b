//! The least variance that a component may have in any direction.
//!
//! Raising the eigenvalues below a bound to that bound gives the most likely covariance that
//! respects it, so EM still never loses likelihood. Any other covariance is left as it is.

use nalgebra::DMatrix;

use super::columns::{Columns, LOWEST};
use crate::{Covariance, Parameters, Shape};

/// What is left of a column's variance, once the others explain all but this share, is rounding.
const CONDITION: f64 = 1e-11;

#[derive(Debug)]
pub(super) struct Floor {
    shape: Shape,
    /// The least standard deviation of each column.
    units: Vec<f64>,
    /// What a given start has lowered the least variances by.
    level: f64,
    /// The mean over columns of ln(spread / least deviation): what a frame gains in a direction that has collapsed.
    pub(super) depth: f64,
}

/// What the floor did to one covariance.
#[derive(Clone, Debug, Default)]
pub(super) struct Clipped {
    /// How many eigenvalues it raised.
    pub(super) directions: usize,
    /// The columns that those directions involve.
    pub(super) columns: Vec<usize>,
}

impl Floor {
    pub(super) fn new(shape: Shape, columns: &Columns) -> Self {
        let mut units = columns.floors.clone();
        if shape.covariance == Covariance::Spherical {
            let varying = units.iter().zip(&columns.varies).filter(|(_, varies)| **varies);
            let widest = varying.map(|(&spread, _)| spread).reduce(f64::max);
            let widest = widest.unwrap_or(units[0]);
            units.fill(widest);
        }
        let depths = columns
            .spreads
            .iter()
            .zip(&columns.floors)
            .map(|(spread, floor)| (spread / floor).ln().max(0.0));
        Self { shape, depth: depths.sum::<f64>() / units.len() as f64, units, level: 1.0 }
    }

    /// Lowers the floor to admit a given start, from which EM would otherwise have to step down.
    pub(super) fn admit(&mut self, start: &Parameters) {
        for component in (0..self.shape.components()).step_by(self.shape.sharing()) {
            let least = if self.shape.has_matrices() {
                let scaled = in_units(start.covariance(component), &self.units);
                if exceeds(&scaled, self.level) {
                    continue;
                }
                let eigen = scaled.try_symmetric_eigen(f64::EPSILON, 100 * self.units.len());
                eigen.map_or(self.level, |eigen| eigen.eigenvalues.min())
            } else {
                let variances = start.variances(component).zip(&self.units);
                variances.map(|(variance, unit)| variance / (unit * unit)).fold(1.0, f64::min)
            };
            self.level = self.level.min(least).max(LOWEST);
        }
    }

    /// The least variance of a column.
    pub(super) fn variance(&self, column: usize) -> f64 {
        self.level * self.units[column].powi(2)
    }

    /// The least variance of a column of a joint model of so many `dimensions`, whose first columns are regressors.
    pub(super) fn joint_variance(&self, column: usize, dimensions: usize) -> f64 {
        (column + self.units.len()).checked_sub(dimensions).map_or(1.0, |own| self.variance(own))
    }

    /// Clips the eigenvalues of one stored covariance.
    pub(super) fn apply(&self, covariance: &mut [f64]) -> Clipped {
        if self.shape.has_matrices() {
            if let Some(clipped) = self.clip_matrix(covariance) {
                return clipped;
            }
            // Rounding has spoilt the matrix, but its diagonal is still sound.
            let entries = covariance.iter_mut().enumerate();
            entries
                .filter(|(at, _)| at % self.shape.diagonal_step() != 0)
                .for_each(|(_, e)| *e = 0.0);
        }
        let mut columns = Vec::new();
        for (column, variance) in
            covariance.iter_mut().step_by(self.shape.diagonal_step()).enumerate()
        {
            if *variance < self.variance(column) {
                *variance = self.variance(column);
                columns.push(column);
            }
        }
        Clipped { directions: columns.len(), columns }
    }

    /// Works in units in which the floor is 1.
    fn clip_matrix(&self, covariance: &mut [f64]) -> Option<Clipped> {
        let size = self.units.len();
        let least =
            |column: usize| self.variance(column).max(CONDITION * covariance[column * (size + 1)]);
        let units: Vec<f64> = (0..size).map(|column| least(column).sqrt()).collect();
        let mut scaled = in_units(covariance, &units);
        if exceeds(&scaled, 1.0) {
            return Some(Clipped::default());
        }
        let eigen = scaled.clone().try_symmetric_eigen(f64::EPSILON, 100 * size)?;
        let (mut directions, mut loadings) = (0, vec![0.0; size]);
        for (&value, vector) in eigen.eigenvalues.iter().zip(eigen.eigenvectors.column_iter()) {
            if value < 1.0 {
                scaled.ger(1.0 - value, &vector, &vector, 1.0);
                loadings.iter_mut().zip(&vector).for_each(|(loading, v)| *loading += v * v);
                directions += 1;
            }
        }
        scaled.fill_upper_triangle_with_lower_triangle();
        exceeds(&scaled, 0.5).then_some(())?;
        for (at, entry) in covariance.iter_mut().enumerate() {
            *entry = scaled[at] * (units[at / size] * units[at % size]);
        }
        let columns = (0..size).filter(|&column| loadings[column] > 0.2 / size as f64).collect();
        Some(Clipped { directions, columns })
    }
}

fn in_units(covariance: &[f64], units: &[f64]) -> DMatrix<f64> {
    let size = units.len();
    DMatrix::from_fn(size, size, |i, j| covariance[i * size + j] / units[i] / units[j])
}

/// Whether every eigenvalue of a symmetric matrix is above `bound`.
fn exceeds(matrix: &DMatrix<f64>, bound: f64) -> bool {
    let mut reduced = matrix.clone();
    reduced.set_diagonal(&matrix.map_diagonal(|variance| variance - bound));
    reduced.cholesky().is_some()
}
