//! A model's numbers as plain arrays.

use crate::covariance::{constrain, to_matrix};
use crate::error::check_length;
use crate::{Covariance, Error, MAX_MAGNITUDE, Shape};

/// How far a typed row of probabilities may be from summing to 1, as 0.333, 0.333, 0.333 is.
const SUM_TOLERANCE: f64 = 5e-3;

/// The parameters of an [`Hmm`](crate::Hmm), in row-major arrays. A column of another family has
/// its mean and its variance here, and its own parameters in a [`Term`](trellium_emissions::Term).
#[derive(Clone, Debug, PartialEq)]
pub struct Parameters {
    /// The sizes K, M and D, and the form of the covariances.
    pub shape: Shape,
    /// π: K probabilities of the first state.
    pub start: Vec<f64>,
    /// A: K × K probabilities of going from the row's state to the column's.
    pub transitions: Vec<f64>,
    /// b: K × M weights of the components.
    pub weights: Vec<f64>,
    /// μ: K × M × D means.
    pub means: Vec<f64>,
    /// Σ: K × M × D × D entries if full or tied, K × M × D variances if diagonal or spherical.
    /// Shared values are repeated.
    pub covariances: Vec<f64>,
}

impl Parameters {
    pub(crate) fn mean(&self, component: usize) -> &[f64] {
        &self.means[component * self.shape.dimensions..][..self.shape.dimensions]
    }

    pub(crate) fn covariance(&self, component: usize) -> &[f64] {
        let len = self.shape.covariance_len();
        &self.covariances[component * len..][..len]
    }

    /// The covariance of two columns in one component.
    pub(crate) fn entry(&self, component: usize, i: usize, j: usize) -> f64 {
        match self.shape.has_matrices() {
            true => self.covariance(component)[i * self.shape.dimensions + j],
            false if i == j => self.covariance(component)[i],
            false => 0.0,
        }
    }

    pub(crate) fn variances(&self, component: usize) -> impl Iterator<Item = f64> {
        self.covariance(component).iter().step_by(self.shape.diagonal_step()).copied()
    }

    /// Gives component `to` the mean and the covariance of component `from`.
    pub(crate) fn copy_component(&mut self, from: usize, to: usize) {
        let (size, len) = (self.shape.dimensions, self.shape.covariance_len());
        self.means.copy_within(from * size..(from + 1) * size, to * size);
        self.covariances.copy_within(from * len..(from + 1) * len, to * len);
    }

    /// The parameters with component `order[i]` in place `i`. A state's components stay together.
    pub(crate) fn reordered(&self, order: &[usize]) -> Self {
        let Shape { states: count, mixtures, .. } = self.shape;
        let states: Vec<usize> = order.iter().step_by(mixtures).map(|c| c / mixtures).collect();
        let row = |&from: &usize| states.iter().map(move |to| self.transitions[from * count + to]);
        Self {
            shape: self.shape,
            start: states.iter().map(|&state| self.start[state]).collect(),
            transitions: states.iter().flat_map(row).collect(),
            weights: order.iter().map(|&c| self.weights[c]).collect(),
            means: order.iter().flat_map(|&c| self.mean(c)).copied().collect(),
            covariances: order.iter().flat_map(|&c| self.covariance(c)).copied().collect(),
        }
    }

    /// The nearest parameters with covariances of another form.
    pub(crate) fn with_covariance(&self, covariance: Covariance) -> Result<Self, Error> {
        let shape = Shape { covariance, ..self.shape };
        shape.check()?;
        let mut covariances = Vec::new();
        for component in 0..shape.components() {
            if shape.has_matrices() {
                covariances.extend(&to_matrix(self.shape, self.covariance(component)));
            } else {
                covariances.extend(self.variances(component));
            }
        }
        constrain(shape, &mut covariances, &self.weights);
        Ok(Self { shape, covariances, ..self.clone() })
    }

    /// Checks the shape, and the lengths of the arrays.
    pub(crate) fn check_sizes(&self) -> Result<(), Error> {
        let shape = self.shape;
        shape.check()?;
        let (states, components) = (shape.states, shape.components());
        check_length("start", self.start.len(), states)?;
        check_length("transitions", self.transitions.len(), states * states)?;
        check_length("weights", self.weights.len(), components)?;
        check_length("means", self.means.len(), components * shape.dimensions)?;
        check_length("covariances", self.covariances.len(), components * shape.covariance_len())
    }

    /// Checks all but positive definiteness, and mends the rounding of typed numbers.
    pub(crate) fn check(&mut self) -> Result<(), Error> {
        self.check_sizes()?;
        let (shape, states, components) = (self.shape, self.shape.states, self.shape.components());
        check_distributions("start", &mut self.start, states)?;
        check_distributions("transitions", &mut self.transitions, states)?;
        check_distributions("weights", &mut self.weights, shape.mixtures)?;
        let limit = 2.0 * MAX_MAGNITUDE;
        check_magnitudes("means", &self.means, shape.dimensions, limit)?;
        check_magnitudes("covariances", &self.covariances, shape.covariance_len(), 1e250)?;
        (0..components).try_for_each(|component| self.check_form(component))
    }

    fn check_form(&self, index: usize) -> Result<(), Error> {
        let (shape, covariance) = (self.shape, self.covariance(index));
        let size = shape.dimensions;
        let lopsided = |(i, j): (usize, usize)| {
            let scale = covariance[i * size + i].sqrt() * covariance[j * size + j].sqrt();
            (covariance[i * size + j] - covariance[j * size + i]).abs() > 1e-6 * scale
        };
        let mut below_diagonal = (0..size).flat_map(|i| (0..i).map(move |j| (i, j)));
        let problem = if shape.has_matrices() && below_diagonal.any(lopsided) {
            "is not symmetric"
        } else if covariance != self.covariance(index - index % shape.sharing()) {
            "differs from the covariance that it is tied to"
        } else if shape.covariance == Covariance::Spherical
            && covariance.iter().any(|&variance| variance != covariance[0])
        {
            "is spherical, but its variances differ"
        } else {
            return Ok(());
        };
        Err(Error::Parameter { group: "covariances", index, problem: problem.into() })
    }
}

pub(crate) fn check_distributions(
    group: &'static str,
    rows: &mut [f64],
    width: usize,
) -> Result<(), Error> {
    for (index, row) in rows.chunks_mut(width).enumerate() {
        let total: f64 = row.iter().sum();
        let problem = match row.iter().find(|value| !(0.0..=1.0 + 1e-9).contains(*value)) {
            Some(value) => format!("holds {value}, expected probabilities"),
            None if (total - 1.0).abs() > SUM_TOLERANCE => format!("sums to {total}, expected 1"),
            None => {
                // A row that is right to rounding keeps its bits, so saving changes nothing.
                if (total - 1.0).abs() > 1e-12 {
                    row.iter_mut().for_each(|value| *value /= total);
                }
                continue;
            }
        };
        return Err(Error::Parameter { group, index, problem });
    }
    Ok(())
}

fn check_magnitudes(
    group: &'static str,
    all: &[f64],
    width: usize,
    limit: f64,
) -> Result<(), Error> {
    all.iter().position(|value| !(-limit..=limit).contains(value)).map_or(Ok(()), |at| {
        let problem = format!("holds {:e}, expected a number within ±{limit:e}", all[at]);
        Err(Error::Parameter { group, index: at / width, problem })
    })
}
