//! The forms that covariances can take.

use std::fmt;
use std::str::FromStr;

use nalgebra::DMatrix;

use crate::{Error, Shape};

/// The form of a model's covariances.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Covariance {
    /// Any matrix for each component.
    #[default]
    Full,
    /// A variance for each column of each component.
    Diag,
    /// One matrix for all components of a state or, with one component a state, for all states.
    Tied,
    /// One variance for each component.
    Spherical,
}

impl Covariance {
    /// Every form.
    pub const ALL: [Self; 4] = [Self::Full, Self::Diag, Self::Tied, Self::Spherical];

    /// `full`, `diag`, `tied` or `spherical`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Full => "full",
            Self::Diag => "diag",
            Self::Tied => "tied",
            Self::Spherical => "spherical",
        }
    }
}

impl fmt::Display for Covariance {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Covariance {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let form = Self::ALL.into_iter().find(|form| form.name() == name);
        form.ok_or_else(|| Error::CovarianceName(name.to_owned()))
    }
}

/// Turns one covariance for each component into the most likely ones of the model's form.
/// Components that share a covariance count by `weights`.
pub(crate) fn constrain(shape: Shape, covariances: &mut [f64], weights: &[f64]) {
    let len = shape.covariance_len();
    if shape.covariance == Covariance::Spherical {
        for variances in covariances.chunks_mut(len) {
            variances.fill(variances.iter().sum::<f64>() / len as f64);
        }
    }
    if shape.sharing() > 1 {
        let groups = covariances.chunks_mut(len * shape.sharing());
        for (group, weights) in groups.zip(weights.chunks(shape.sharing())) {
            let total: f64 = weights.iter().sum();
            if total > 0.0 {
                let mut pooled = vec![0.0; len];
                for (covariance, weight) in group.chunks(len).zip(weights) {
                    pooled.iter_mut().zip(covariance).for_each(|(p, c)| *p += weight / total * c);
                }
                group.chunks_mut(len).for_each(|covariance| covariance.copy_from_slice(&pooled));
            }
        }
    }
}

/// A stored covariance as a D × D matrix.
pub(crate) fn to_matrix(shape: Shape, covariance: &[f64]) -> DMatrix<f64> {
    let size = shape.dimensions;
    if shape.has_matrices() {
        DMatrix::from_row_slice(size, size, covariance)
    } else {
        DMatrix::from_partial_diagonal(size, size, covariance)
    }
}

/// A covariance as it is stored, from the `entry` for each pair of columns.
pub(crate) fn stored(
    shape: Shape,
    entry: impl Fn(usize, usize) -> f64,
) -> impl Iterator<Item = f64> {
    let size = shape.dimensions;
    (0..shape.covariance_len()).map(move |at| {
        if shape.has_matrices() { entry(at / size, at % size) } else { entry(at, at) }
    })
}
