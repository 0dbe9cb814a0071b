//! The model.

use std::sync::{Arc, OnceLock};

use nalgebra::DMatrix;
use trellium_chain::Chain;
use trellium_emissions::{Link, Term};

use crate::covariance::to_matrix;
use crate::design::{Design, Regression};
use crate::error::check_length;
use crate::kernel::Emissions;
use crate::parts::Parts;
use crate::{Covariance, Error, MAX_MATRIX_DIMENSIONS, Parameters, Shape};

/// A hidden Markov model whose states emit a mixture of Gaussians in some columns, and independent
/// values of other families in the rest. It is immutable, and cheap to clone.
#[derive(Clone, Debug)]
pub struct Hmm {
    pub(crate) parts: Arc<Parts>,
    /// The kernel of the Gaussian columns, if there are any.
    pub(crate) kernel: Option<Arc<Emissions>>,
    summary: Arc<OnceLock<Parameters>>,
    pub(crate) chain: Arc<Chain<f64>>,
}

impl Hmm {
    /// A Gaussian model with the given parameters. Rows of probabilities that are rounded, such as
    /// three times 0.333, are scaled to sum to 1.
    ///
    /// # Errors
    /// If the arrays do not fit the shape, a row is no distribution, or a covariance is not
    /// positive definite or not of the shape's form.
    pub fn new(parameters: Parameters) -> Result<Self, Error> {
        Self::with_terms(parameters, Vec::new(), Regression::default(), Vec::new())
    }

    /// A model in which each of the `terms` takes the place of a Gaussian column. `slopes` holds
    /// components × Gaussian columns × regressors, per unit of each standardised regressor.
    ///
    /// # Errors
    /// As [`Hmm::new`], and if a term or the regression does not fit the shape.
    pub fn with_terms(
        parameters: Parameters,
        terms: Vec<Term>,
        regression: Regression,
        slopes: Vec<f64>,
    ) -> Result<Self, Error> {
        parameters.check_sizes()?;
        let (shape, others) =
            (parameters.shape, Vec::from_iter(terms.iter().map(|term| term.column)));
        let fault = |group, problem: &str| {
            Err(Error::Parameter { group, index: 0, problem: problem.into() })
        };
        if !others.is_sorted_by(|a, b| a < b) || others.last() >= Some(&shape.dimensions) {
            return fault(
                "families",
                "and those after it must have rising columns, within the frame",
            );
        }
        let Regression { lags, covariates, centres, scales, reach } = &regression;
        let count = lags.saturating_mul(shape.dimensions).saturating_add(*covariates);
        for numbers in [centres, scales, reach] {
            check_length("the regression", numbers.len(), count)?;
        }
        check_length(
            "the slopes",
            slopes.len(),
            shape.components() * (shape.dimensions - others.len()) * count,
        )?;
        if count > MAX_MATRIX_DIMENSIONS
            || !centres
                .iter()
                .chain(scales)
                .chain(reach)
                .chain(&slopes)
                .all(|number| number.abs() < 1e110)
            || scales.iter().any(|&scale| scale <= 0.0)
        {
            return fault("regression", "holds a number out of range");
        }
        Self::from_parts(Parts::new(
            Design::new(shape.dimensions, others, regression).into(),
            parameters,
            slopes,
            terms,
        ))
    }

    pub(crate) fn from_parts(mut parts: Parts) -> Result<Self, Error> {
        parts.gaussians.check()?;
        let Parameters { shape, start, transitions, .. } = &parts.gaussians;
        if let Some(index) = parts
            .terms
            .iter()
            .position(|term| !term.is_valid(shape.states, parts.design.regressors()))
        {
            let problem = format!(
                "has parameters that are not those of a {} in each state",
                parts.terms[index].family.name()
            );
            return Err(Error::Parameter { group: "families", index, problem });
        }
        let logs = |values: &[f64]| values.iter().map(|value| value.ln()).collect::<Vec<_>>();
        let chain = Chain::new(shape.states, &logs(transitions))?.with_start(&logs(start))?;
        let joint = parts.joint();
        joint.shape.check()?;
        let kernel = if parts.design.gaussian.is_empty() {
            None
        } else {
            Some(Emissions::new(joint.into_owned())?.into())
        };
        Ok(Self { parts: parts.into(), kernel, summary: Arc::default(), chain: chain.into() })
    }

    /// The chain, and each component's means and covariances over all modelled columns.
    pub fn parameters(&self) -> &Parameters {
        if self.parts.terms.is_empty() {
            &self.parts.gaussians
        } else {
            self.summary.get_or_init(|| self.parts.summary())
        }
    }

    /// The sizes of the model, and the form of its covariances.
    pub fn shape(&self) -> Shape {
        Shape { dimensions: self.parts.design.dimensions(), ..self.parts.gaussians.shape }
    }

    /// The number of values in a frame: the modelled columns, and then any covariates.
    pub fn width(&self) -> usize {
        self.parts.design.width()
    }

    /// The columns that are not among the Gaussian ones.
    pub fn terms(&self) -> &[Term] {
        &self.parts.terms
    }

    /// The term of a `column`, unless it is among the Gaussian ones.
    pub fn term(&self, column: usize) -> Option<&Term> {
        self.terms().iter().find(|term| term.column == column)
    }

    /// The lags and the covariates.
    pub fn regression(&self) -> &Regression {
        &self.parts.design.regression
    }

    /// The slopes of the Gaussian columns, as [`Hmm::with_terms`] takes them.
    pub fn slopes(&self) -> &[f64] {
        &self.parts.slopes
    }

    /// The intercept, and then the slope of each regressor in its own units, of one column's mean or log mean
    /// in one component. A column without a regression has none.
    ///
    /// # Panics
    /// If there is no such component.
    pub fn coefficients(&self, component: usize, column: usize) -> Vec<f64> {
        let (parts, Regression { centres, scales, .. }) = (&self.parts, self.regression());
        let (level, slopes) =
            match (self.term(column), parts.design.gaussian.binary_search(&column)) {
                (Some(term), _) => {
                    let state = component / self.shape().mixtures;
                    let mean = term.parameters[state][0];
                    (
                        if term.family.link() == Some(Link::Log) { mean.ln() } else { mean },
                        &term.slopes[state][..],
                    )
                }
                (_, Ok(at)) => (
                    parts.gaussians.mean(component)[at],
                    &parts.slopes_of(component)[at * scales.len()..][..scales.len()],
                ),
                _ => (0.0, &[][..]),
            };
        let mut slopes =
            Vec::from_iter(slopes.iter().zip(scales).map(|(slope, scale)| slope / scale));
        if !slopes.is_empty() {
            slopes.insert(0, level - trellium_simd::dot(&slopes, centres));
        }
        slopes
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
        Shape { covariance, ..self.shape() }.check()?;
        Self::from_parts(Parts {
            gaussians: self.parts.gaussians.with_covariance(covariance)?,
            ..(*self.parts).clone()
        })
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

    /// How many frames a visit to each state lasts on average: 1/(1 − Aₖₖ), which is infinite for
    /// a state that is never left.
    pub fn expected_durations(&self) -> Vec<f64> {
        let stays = self.parameters().transitions.iter().step_by(self.shape().states + 1);
        stays.map(|stay| (1.0 - stay).max(0.0).recip()).collect()
    }
}
