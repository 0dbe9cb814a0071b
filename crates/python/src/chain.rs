//! Inference on arrays of scores.

use numpy::{PyArray1, PyReadonlyArrayDyn};
use pyo3::prelude::*;
use trellium::chain::{Chain, Error};

use crate::error::{Failure, Result};
use crate::threads::run;

type Scores<'py> = PyReadonlyArrayDyn<'py, f64>;

/// Runs `work` on the chain and the scores of the `arrays`: scores, transitions, start and end.
fn infer<T: Send>(
    py: Python<'_>,
    arrays: &[Scores<'_>; 4],
    work: impl FnOnce(&Chain<f64>, &[f64]) -> std::result::Result<T, Error> + Send,
) -> Result<T> {
    let [scores, transitions, start, end] =
        arrays.each_ref().map(|array| array.as_slice().map_err(Failure::new));
    let (scores, transitions, start, end) = (scores?, transitions?, start?, end?);
    let chain = move || Chain::new(start.len(), transitions)?.with_start(start)?.with_end(end);
    run(py, move || chain().and_then(|chain| work(&chain, scores)).map_err(Failure::new))
}

#[pyfunction]
pub(crate) fn viterbi<'py>(
    py: Python<'py>,
    arrays: [Scores<'py>; 4],
) -> Result<(Bound<'py, PyArray1<u32>>, f64)> {
    let path = infer(py, &arrays, |chain, scores| chain.worker().viterbi(scores).cloned())?;
    Ok((PyArray1::from_vec(py, path.labels), path.score))
}

#[pyfunction]
pub(crate) fn marginals<'py>(
    py: Python<'py>,
    arrays: [Scores<'py>; 4],
) -> Result<(Bound<'py, PyArray1<f64>>, f64)> {
    let (marginals, log_partition) = infer(py, &arrays, |chain, scores| {
        chain
            .worker()
            .forward_backward(scores)
            .map(|posterior| (posterior.marginals.to_vec(), posterior.log_partition))
    })?;
    Ok((PyArray1::from_vec(py, marginals), log_partition))
}
