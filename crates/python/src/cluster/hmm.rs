//! Frames that stay in one process from one E step to the next.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use numpy::PyArray1;
use pyo3::prelude::*;
use trellium::gmm_hmm::{self, Roles, Saved, Schema, Sequences, Shard, Statistics};
use trellium::report::Progress;

use super::{Cache, drive, pack, unpack};
use crate::error::Result;
use crate::hmm::{Floats, Given, Hmm, Settings};
use crate::threads::run;

self_cell::self_cell!(
    struct Arranged {
        owner: Arc<Sequences<'static>>,
        #[covariant]
        dependent: Shard,
    }
);

#[pyclass(frozen, module = "trellium._native")]
pub(crate) struct HmmShard {
    data: Arc<Sequences<'static>>,
    columns: (Schema, Roles),
    arranged: Cache<Arranged>,
}

impl HmmShard {
    fn expect(&self, model: &gmm_hmm::Hmm) -> Result<Statistics> {
        let make = || Ok(Arranged::try_new(self.data.clone(), |data| Shard::new(data, model))?);
        self.arranged.with(
            |kept| kept.borrow_dependent().suits(model),
            make,
            |kept| Ok(kept.borrow_dependent().statistics(model)?),
        )
    }
}

#[pymethods]
impl HmmShard {
    #[new]
    fn new(py: Python<'_>, bytes: &[u8]) -> Result<Self> {
        let (values, width, lengths, columns): (Vec<f64>, _, Vec<_>, _) = unpack(bytes)?;
        run(py, || {
            Ok(Self {
                data: Sequences::new(values, width, &lengths)?.into(),
                columns,
                arranged: Cache::default(),
            })
        })
    }

    fn __getnewargs__(&self) -> Result<(Vec<u8>,)> {
        Ok((pack(&(
            self.data.values(),
            self.data.dimensions(),
            self.data.lengths(),
            &self.columns,
        ))?,))
    }

    fn __sizeof__(&self) -> usize {
        size_of_val(self.data.values())
    }

    fn __len__(&self) -> usize {
        self.data.frames()
    }

    /// A file is read by the `template` of another shard, or else as the `settings` say.
    #[staticmethod]
    #[pyo3(signature = (given, settings = None, template = None))]
    fn of(
        py: Python<'_>,
        given: Given<'_>,
        settings: Option<Settings>,
        template: Option<&[u8]>,
    ) -> Result<Self> {
        let asked =
            || Ok((settings.as_ref().map(Settings::schema).unwrap_or_default(), Roles::default()));
        let em = settings.as_ref().map(Settings::em).transpose()?;
        let (frames, (schema, roles)) = (given.frames()?, template.map_or_else(asked, unpack)?);
        run(py, || {
            frames.with((&schema, &roles), em.as_ref(), |data, (schema, roles)| {
                Ok(Self {
                    data: data.select(0..data.len()).into(),
                    columns: (schema.clone(), roles.clone()),
                    arranged: Cache::default(),
                })
            })
        })
    }

    fn template(&self) -> Result<Vec<u8>> {
        pack(&self.columns)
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

    fn sample(
        &self,
        py: Python<'_>,
        settings: Settings,
        total: usize,
        before: usize,
    ) -> Result<Vec<u8>> {
        run(py, || pack(&settings.em()?.sample(&self.data, before, total)))
    }

    fn statistics(&self, py: Python<'_>, model: &[u8]) -> Result<Vec<u8>> {
        run(py, || Ok(self.expect(&Saved::from_bytes(model)?.model.models()[0])?.to_bytes()))
    }

    #[staticmethod]
    #[pyo3(signature = (cluster, settings, state, template, sample))]
    fn fit(
        cluster: &Bound<'_, PyAny>,
        settings: Settings,
        state: Option<&[u8]>,
        template: &[u8],
        sample: &[u8],
    ) -> Result<(Hmm, f64, Vec<String>)> {
        drive(cluster, |driver| {
            let ((schema, roles), reached): ((Schema, Roles), _) =
                (unpack(template)?, state.map(Saved::from_bytes).transpose()?);
            let (failure, steps) = (OnceLock::new(), Mutex::new(0));
            let ask = |model: &gmm_hmm::Hmm| {
                let bytes = Hmm::with_columns(model.clone(), (&schema, &roles)).0.to_bytes()?;
                let found = Statistics::from_bytes(&driver.total("statistics", bytes.clone())?)?;
                let mut iteration = steps.lock().unwrap_or_else(PoisonError::into_inner);
                *iteration += 1;
                driver
                    .keep(
                        Progress { iteration: *iteration, objective: found.log_likelihood() },
                        bytes,
                    )
                    .map(|()| found)
            };
            let expect = |model: &gmm_hmm::Hmm| {
                ask(model).map_err(|error| {
                    _ = failure.set(error);
                    gmm_hmm::Error::NoData
                })
            };
            let reached = reached.as_ref().map(|saved| &saved.model.models()[0]);
            let selected =
                settings
                    .selection()?
                    .fit_shards(&unpack(sample)?, reached, &expect, |_| ControlFlow::Continue(()));
            failure.into_inner().map_or(Ok(()), Err)?;
            settings.finish(selected?.fit, (&schema, &roles), None)
        })
    }
}
