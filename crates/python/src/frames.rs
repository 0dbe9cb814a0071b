//! Frames that stay in this process from one E step to the next.

use std::sync::{Arc, Mutex, PoisonError};

use numpy::{PyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use trellium::gmm_hmm::{self, Sequences, Shard};

use crate::error::{Failure, Result};
use crate::hmm::{Floats, Hmm};
use crate::threads::run;

self_cell::self_cell!(
    struct Arranged {
        owner: Arc<Sequences<'static>>,
        #[covariant]
        dependent: Shard,
    }
);

#[pyclass(frozen)]
pub(crate) struct HmmShard {
    data: Arc<Sequences<'static>>,
    arranged: Mutex<Option<Arc<Arranged>>>,
}

impl HmmShard {
    fn expect(&self, model: &gmm_hmm::Hmm) -> Result<gmm_hmm::Statistics> {
        let held = || self.arranged.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = held().clone().filter(|arranged| arranged.borrow_dependent().suits(model));
        let arranged = match kept {
            Some(arranged) => arranged,
            None => Arc::new(Arranged::try_new(self.data.clone(), |data| Shard::new(data, model))?),
        };
        *held() = Some(arranged.clone());
        Ok(arranged.borrow_dependent().statistics(model)?)
    }
}

#[pymethods]
impl HmmShard {
    #[new]
    fn new(array: PyReadonlyArray2<'_, f64>, lengths: Vec<usize>) -> Result<Self> {
        let (values, width) = (array.as_slice().map_err(Failure::new)?, array.shape()[1]);
        let data = run(array.py(), || Ok(Sequences::new(values.to_vec(), width, &lengths)?))?;
        Ok(Self { data: data.into(), arranged: Mutex::default() })
    }

    /// The log-likelihood; and the expected starts, transitions, the three moments, and the sums of other families.
    fn expectations<'py>(&self, py: Python<'py>, model: &Hmm) -> Result<(f64, [Floats<'py>; 6])> {
        let found = run(py, || self.expect(model.model()))?;
        let [counts, means, covariances] = found.moments();
        let arrays = [
            found.start(),
            found.transitions(),
            counts,
            means,
            covariances,
            &found.terms().concat(),
        ];
        Ok((found.log_likelihood(), arrays.map(|values| PyArray1::from_slice(py, values))))
    }
}
