//! HMMs from arrays of parameters, and M steps on such arrays: what hmmlearn's stand-in is made of.

use std::sync::Arc;

use numpy::{PyArray1, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::prelude::*;
use trellium::emissions::{Categorical, Family, Poisson, Term};
use trellium::gmm_hmm::{
    self, GaussianPrior, Group, Parameters, Regression, Roles, Schema, Shape, Statistics,
};

use crate::error::{Failure, Result};
use crate::hmm::{Floats, Hmm};

pub(crate) type Array<'py> = PyReadonlyArrayDyn<'py, f64>;

pub(crate) fn slices<'a, const N: usize>(arrays: &'a [Array<'_>; N]) -> Result<[&'a [f64]; N]> {
    let mut slices = [&[][..]; N];
    for (slice, array) in slices.iter_mut().zip(arrays) {
        *slice = array.as_slice().map_err(Failure::new)?;
    }
    Ok(slices)
}

/// The start, the transitions, the weights, the means as states × components × columns, and the covariances.
fn parameters(arrays: &[Array<'_>; 5], covariance: &str) -> Result<Parameters> {
    let &[states, mixtures, dimensions] = arrays[3].shape() else {
        return Err(Failure::new("the means must be states × components × columns"));
    };
    let [start, transitions, weights, means, covariances] = slices(arrays)?.map(<[f64]>::to_vec);
    let shape = Shape { states, mixtures, dimensions, covariance: covariance.parse()? };
    Ok(Parameters { shape, start, transitions, weights, means, covariances })
}

fn wrap(model: gmm_hmm::Hmm) -> Hmm {
    let columns = (1..=model.width()).map(|number| number.to_string()).collect();
    Hmm::with_columns(model, (&Schema { columns, sequence: None, label: None }, &Roles::default()))
}

#[pyfunction]
pub(crate) fn gaussian_hmm(arrays: [Array<'_>; 5], covariance: &str) -> Result<Hmm> {
    Ok(wrap(gmm_hmm::Hmm::new(parameters(&arrays, covariance)?)?))
}

/// From the start, the transitions and a row for each state: of the probabilities of one column's symbols if
/// `has_symbols`, and otherwise of each column's Poisson rate.
#[pyfunction]
pub(crate) fn discrete_hmm(arrays: [Array<'_>; 3], has_symbols: bool) -> Result<Hmm> {
    let [start, transitions, table] = slices(&arrays)?.map(<[f64]>::to_vec);
    let (states, width) = (start.len(), (table.len() / start.len().max(1)).max(1));
    let term = |column, family: Arc<dyn Family>, parameters| Term {
        column,
        family,
        parameters,
        slopes: vec![Vec::new(); states],
    };
    let terms = if has_symbols {
        let symbols = Categorical::new((0..width).map(|symbol| symbol as f64));
        vec![term(0, Arc::new(symbols), table.chunks(width).map(<[f64]>::to_vec).collect())]
    } else {
        // A rate of 0 has no logarithm.
        let rate = |&rate: &f64| vec![if rate == 0.0 { f64::MIN_POSITIVE } else { rate }];
        let rates = |column| table.iter().skip(column).step_by(width).map(rate).collect();
        (0..width).map(|column| term(column, Arc::new(Poisson), rates(column))).collect()
    };
    let shape = Shape {
        states,
        mixtures: 1,
        dimensions: terms.len(),
        covariance: gmm_hmm::Covariance::Diag,
    };
    let [weights, means, covariances] =
        [1, terms.len(), terms.len()].map(|each| vec![1.0; each * states]);
    let parameters = Parameters { shape, start, transitions, weights, means, covariances };
    Ok(wrap(gmm_hmm::Hmm::with_terms(parameters, terms, Regression::default(), Vec::new())?))
}

/// From rows of probabilities, their counts and their prior.
#[pyfunction]
pub(crate) fn dirichlet_mode<'py>(
    py: Python<'py>,
    arrays: [Array<'py>; 3],
    width: usize,
) -> Result<Floats<'py>> {
    let [rows, counts, prior] = slices(&arrays)?;
    let mut rows = rows.to_vec();
    gmm_hmm::dirichlet_mode(&mut rows, counts, prior, width)?;
    Ok(PyArray1::from_vec(py, rows))
}

/// The next means and covariances, of which `updates` says whether each may change.
#[pyfunction]
pub(crate) fn gaussian_mode<'py>(
    py: Python<'py>,
    model: ([Array<'py>; 5], String),
    moments: [Array<'py>; 3],
    prior: ([Array<'py>; 4], bool),
    updates: [bool; 2],
) -> Result<[Floats<'py>; 2]> {
    let ((arrays, covariance), (prior, is_scaled)) = (model, prior);
    let (mut parameters, [means, mean_frames, scatter, frames]) =
        (parameters(&arrays, &covariance)?, slices(&prior)?);
    let statistics = Statistics::from_moments(parameters.shape, slices(&moments)?)?;
    let groups =
        [Group::Means, Group::Covariances].into_iter().zip(updates).filter(|&(_, is_on)| is_on);
    let groups = Vec::from_iter(groups.map(|(group, _)| group));
    GaussianPrior { means, mean_frames, scatter, frames, is_scaled }.maximise(
        &mut parameters,
        &statistics,
        &groups,
    )?;
    Ok([parameters.means, parameters.covariances].map(|values| PyArray1::from_vec(py, values)))
}

#[pyfunction]
pub(crate) fn stationary<'py>(transitions: Array<'py>) -> Result<Floats<'py>> {
    let values = transitions.as_slice().map_err(Failure::new)?;
    let shares = gmm_hmm::stationary(values, values.len().isqrt())
        .ok_or_else(|| Failure::new("the transitions have no single stationary distribution"))?;
    Ok(PyArray1::from_vec(transitions.py(), shares))
}
