//! Inference on arrays of scores.

use numpy::PyArray1;
use pyo3::prelude::*;
use trellium::chain::{Chain, Error};

use crate::error::{Failure, Result};
use crate::hmm::Floats;
use crate::parameters::{Array, slices};
use crate::threads::run;

pyo3::create_exception!(
    trellium._native,
    Impossible,
    pyo3::exceptions::PyValueError,
    "Every path is forbidden."
);

/// Runs `work` on the chain and the scores of the `arrays`: scores, transitions, start and end.
fn infer<T: Send>(
    py: Python<'_>,
    arrays: &[Array<'_>; 4],
    work: impl FnOnce(&Chain<f64>, &[f64]) -> std::result::Result<T, Error> + Send,
) -> Result<T> {
    let [scores, transitions, start, end] = slices(arrays)?;
    let chain = move || Chain::new(start.len(), transitions)?.with_start(start)?.with_end(end);
    run(py, move || {
        chain().and_then(|chain| work(&chain, scores)).map_err(|error| match error {
            Error::Impossible { .. } => Impossible::new_err(error.to_string()).into(),
            other => Failure::new(other),
        })
    })
}

#[pyfunction]
pub(crate) fn viterbi<'py>(
    py: Python<'py>,
    arrays: [Array<'py>; 4],
) -> Result<(Bound<'py, PyArray1<u32>>, f64)> {
    let path = infer(py, &arrays, |chain, scores| chain.worker().viterbi(scores).cloned())?;
    Ok((PyArray1::from_vec(py, path.labels), path.score))
}

/// The marginals, the expected transitions if they are wanted, and log Z.
#[pyfunction]
pub(crate) fn marginals<'py>(
    py: Python<'py>,
    arrays: [Array<'py>; 4],
    wants_transitions: bool,
) -> Result<(Floats<'py>, Floats<'py>, f64)> {
    let (marginals, transitions, log_partition) = infer(py, &arrays, |chain, scores| {
        let mut worker = chain.worker();
        let found = if wants_transitions {
            worker.expectations(scores)
        } else {
            worker.forward_backward(scores)
        }?;
        Ok((found.marginals.to_vec(), found.transitions.to_vec(), found.log_partition))
    })?;
    Ok((PyArray1::from_vec(py, marginals), PyArray1::from_vec(py, transitions), log_partition))
}
