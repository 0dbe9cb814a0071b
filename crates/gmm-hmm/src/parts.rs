//! A model's numbers as EM holds them: the Gaussian columns apart from the others.

use std::borrow::Cow;
use std::sync::Arc;

use nalgebra::DMatrix;
use trellium_emissions::Term;

use crate::covariance::{stored, to_matrix};
use crate::design::Design;
use crate::{Covariance, Parameters, Shape};

#[derive(Clone, Debug)]
pub(crate) struct Parts {
    pub(crate) design: Arc<Design>,
    /// The chain, and the mixtures over the Gaussian columns.
    pub(crate) gaussians: Parameters,
    /// Components × Gaussian columns × regressors.
    pub(crate) slopes: Vec<f64>,
    pub(crate) terms: Vec<Term>,
}

impl Parts {
    /// The parts with the Gaussian columns of `all`, whose arrays must fit its shape.
    pub(crate) fn new(
        design: Arc<Design>,
        all: Parameters,
        slopes: Vec<f64>,
        terms: Vec<Term>,
    ) -> Self {
        if design.others.is_empty() {
            return Self { design, gaussians: all, slopes, terms };
        }
        let (shape, columns) = (design.gaussian_shape(all.shape), &design.gaussian);
        let (mut means, mut covariances) = (Vec::new(), Vec::new());
        for component in 0..shape.components() {
            means.extend(columns.iter().map(|&column| all.mean(component)[column]));
            covariances.extend(stored(shape, |i, j| {
                if columns.is_empty() { 1.0 } else { all.entry(component, columns[i], columns[j]) }
            }));
        }
        means.resize(shape.components() * shape.dimensions, 0.0);
        Self { gaussians: Parameters { shape, means, covariances, ..all }, design, slopes, terms }
    }

    /// The parameters over all columns, with the means and variances of those that are not Gaussian.
    pub(crate) fn summary(&self) -> Parameters {
        let Self { design, gaussians, terms, .. } = self;
        let shape = Shape { dimensions: design.dimensions(), ..gaussians.shape };
        let mut means = vec![0.0; shape.components() * shape.dimensions];
        let mut covariances = Vec::new();
        for (component, mean) in means.chunks_mut(shape.dimensions).enumerate() {
            let mut variances = vec![0.0; shape.dimensions];
            design
                .gaussian
                .iter()
                .zip(gaussians.mean(component))
                .for_each(|(&column, &own)| mean[column] = own);
            for term in terms {
                (mean[term.column], variances[term.column]) =
                    term.family.moments(&term.parameters[component / shape.mixtures]);
            }
            covariances.extend(stored(shape, |i, j| {
                match [i, j].map(|column| design.gaussian.binary_search(&column)) {
                    [Ok(i), Ok(j)] => gaussians.entry(component, i, j),
                    _ if i == j => variances[i],
                    _ => 0.0,
                }
            }));
        }
        Parameters { shape, means, covariances, ..gaussians.clone() }
    }

    /// One component's slopes, with a row for each Gaussian column.
    pub(crate) fn slopes_of(&self, component: usize) -> &[f64] {
        let len = self.design.gaussian.len() * self.design.regressors();
        &self.slopes[component * len..][..len]
    }

    /// The mixtures that the kernels score. Under a regression they are over the regressors too, as
    /// independent standard Gaussians: y = μ + B·z + ε then has the covariance B·Bᵀ + Σ.
    pub(crate) fn joint(&self) -> Cow<'_, Parameters> {
        let (own, count) = (&self.gaussians, self.design.regressors());
        if self.slopes.is_empty() {
            return Cow::Borrowed(own);
        }
        let size = own.shape.dimensions;
        let (mut means, mut covariances) = (Vec::new(), Vec::new());
        for component in 0..own.shape.components() {
            let mut map = DMatrix::identity(count + size, count);
            map.rows_mut(count, size).copy_from(&DMatrix::from_row_slice(
                size,
                count,
                self.slopes_of(component),
            ));
            let mut covariance = &map * map.transpose();
            let mut noise = covariance.view_mut((count, count), (size, size));
            noise += to_matrix(own.shape, own.covariance(component));
            means.extend(std::iter::repeat_n(&0.0, count).chain(own.mean(component)));
            covariances.extend(&covariance);
        }
        let shape = Shape { dimensions: count + size, covariance: Covariance::Full, ..own.shape };
        Cow::Owned(Parameters { shape, means, covariances, ..own.clone() })
    }

    /// The parts with component `order[i]` in place `i`. A state's components stay together.
    pub(crate) fn reordered(&self, order: &[usize]) -> Self {
        let mixtures = self.gaussians.shape.mixtures;
        let by_state = |rows: &[Vec<f64>]| {
            order
                .iter()
                .step_by(mixtures)
                .map(|component| rows[component / mixtures].clone())
                .collect()
        };
        let term = |term: &Term| Term {
            parameters: by_state(&term.parameters),
            slopes: by_state(&term.slopes),
            ..term.clone()
        };
        Self {
            design: self.design.clone(),
            gaussians: self.gaussians.reordered(order),
            slopes: order
                .iter()
                .flat_map(|&component| self.slopes_of(component))
                .copied()
                .collect(),
            terms: self.terms.iter().map(term).collect(),
        }
    }
}
