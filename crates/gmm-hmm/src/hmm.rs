//! The model.

use std::sync::Arc;

use nalgebra::{DMatrix, DVector};
use trellium_chain::Chain;

use crate::covariance::to_matrix;
use crate::kernel::Emissions;
use crate::{Covariance, Error, Parameters, Shape};

/// A hidden Markov model with Gaussian-mixture emissions. It is immutable, and cheap to clone.
#[derive(Clone, Debug)]
pub struct Hmm {
    pub(crate) emissions: Arc<Emissions>,
    pub(crate) chain: Arc<Chain<f64>>,
}

impl Hmm {
    /// A model with the given parameters. Rows of probabilities that are rounded, such as
    /// three times 0.333, are scaled to sum to 1.
    ///
    /// # Errors
    /// If the arrays do not fit the shape, a row is no distribution, or a covariance is not
    /// positive definite or not of the shape's form.
    pub fn new(mut parameters: Parameters) -> Result<Self, Error> {
        parameters.check()?;
        let logs = |values: &[f64]| values.iter().map(|value| value.ln()).collect::<Vec<_>>();
        let chain = Chain::new(parameters.shape.states, &logs(&parameters.transitions))?
            .with_start(&logs(&parameters.start))?;
        Ok(Self { emissions: Arc::new(Emissions::new(parameters)?), chain: Arc::new(chain) })
    }

    /// All the numbers of the model.
    pub fn parameters(&self) -> &Parameters {
        &self.emissions.parameters
    }

    /// The sizes of the model, and the form of its covariances.
    pub fn shape(&self) -> Shape {
        self.parameters().shape
    }

    /// The nearest model with covariances of another form: diagonals are kept or averaged, and
    /// tied matrices are pooled.
    ///
    /// # Errors
    /// If the new form passes a limit.
    pub fn with_covariance(&self, covariance: Covariance) -> Result<Self, Error> {
        if covariance == self.shape().covariance {
            return Ok(self.clone());
        }
        Self::new(self.parameters().with_covariance(covariance)?)
    }

    /// The covariance of component `state × M + m` as a matrix, whatever its form.
    ///
    /// # Panics
    /// If there is no such component.
    pub fn covariance_matrix(&self, component: usize) -> DMatrix<f64> {
        to_matrix(self.shape(), self.parameters().covariance(component))
    }

    /// The mean and the standard deviation of each column in one state, over all its components.
    ///
    /// # Panics
    /// If there is no such state.
    pub fn state_summary(&self, state: usize) -> Vec<(f64, f64)> {
        let (parameters, shape) = (self.parameters(), self.shape());
        let average = |value: &dyn Fn(usize) -> f64| -> f64 {
            let components = state * shape.mixtures..(state + 1) * shape.mixtures;
            components.map(|component| parameters.weights[component] * value(component)).sum()
        };
        let summary = |column: usize| {
            let mean = average(&|component| parameters.mean(component)[column]);
            let variance = average(&|component| {
                parameters.covariance(component)[column * shape.diagonal_step()]
                    + (parameters.mean(component)[column] - mean).powi(2)
            });
            (mean, variance.sqrt())
        };
        (0..shape.dimensions).map(summary).collect()
    }

    /// The mean and the covariance of a frame whose state has the given probabilities.
    pub(crate) fn moments(&self, probabilities: &[f64]) -> (DVector<f64>, DMatrix<f64>) {
        let (parameters, shape) = (self.parameters(), self.shape());
        let size = shape.dimensions;
        let weight = |c: usize| probabilities[c / shape.mixtures] * parameters.weights[c];
        let active = || (0..shape.components()).filter(|&component| weight(component) > 0.0);
        let own_mean = |component| DVector::from_column_slice(parameters.mean(component));
        let mean = active().fold(DVector::zeros(size), |sum, c| sum + own_mean(c) * weight(c));
        let mut covariance = DMatrix::zeros(size, size);
        for component in active() {
            let offset = own_mean(component) - &mean;
            covariance.ger(weight(component), &offset, &offset, 1.0);
            let step = if shape.has_matrices() { 1 } else { size + 1 };
            let entries = covariance.as_mut_slice().iter_mut().step_by(step);
            entries
                .zip(parameters.covariance(component))
                .for_each(|(sum, own)| *sum += weight(component) * own);
        }
        (mean, covariance)
    }

    /// How many frames a visit to each state lasts on average: 1/(1 − Aₖₖ), which is infinite for
    /// a state that is never left.
    pub fn expected_durations(&self) -> Vec<f64> {
        let stays = self.parameters().transitions.iter().step_by(self.shape().states + 1);
        stays.map(|stay| (1.0 - stay).max(0.0).recip()).collect()
    }
}
