//! Shards of labelled rows.

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use trellium::loglinear::{Examples, LogLoss, Loss, Outline, Plan, Shard};

use super::{Cache, drive, pack, resumed, unpack};
use crate::classifier::{Classifier, Given, Settings};
use crate::error::{Failure, Result};
use crate::threads::run;

self_cell::self_cell!(
    struct Labelled {
        owner: (Shard, Vec<u32>),
        #[covariant]
        dependent: Examples,
    }
);

type Loss64<'a> = LogLoss<'a, f64>;

self_cell::self_cell!(
    struct Term {
        owner: Labelled,
        #[covariant]
        dependent: Loss64,
    }
);

#[pyclass(frozen, module = "trellium._native")]
pub(crate) struct ClassifierShard {
    rows: Shard,
    numbered: Cache<Shard>,
    term: Cache<Term>,
}

impl From<Shard> for ClassifierShard {
    fn from(rows: Shard) -> Self {
        Self { rows, numbered: Cache::default(), term: Cache::default() }
    }
}

impl ClassifierShard {
    /// A shard serves one fit, and so one `outline`.
    fn with_numbers<T>(
        &self,
        outline: &[u8],
        work: impl FnOnce(&mut Shard) -> Result<T>,
    ) -> Result<T> {
        self.numbered.with(|_| true, || Ok(self.rows.numbered(&unpack(outline)?)), work)
    }

    fn with_term<T>(&self, outline: &[u8], work: impl FnOnce(&mut Term) -> Result<T>) -> Result<T> {
        let make = || {
            let outline = unpack(outline)?;
            let labelled = Labelled::try_new(
                self.rows.numbered(&outline).compacted(&outline),
                |(shard, _)| shard.examples(),
            )?;
            Ok(Term::try_new(labelled, |labelled| LogLoss::new(labelled.borrow_dependent()))?)
        };
        self.term.with(|_| true, make, work)
    }
}

#[pymethods]
impl ClassifierShard {
    #[new]
    fn new(py: Python<'_>, bytes: &[u8]) -> Result<Self> {
        run(py, || Ok(unpack::<Shard>(bytes)?.into()))
    }

    fn __getnewargs__(&self, py: Python<'_>) -> Result<(Vec<u8>,)> {
        run(py, || Ok((pack(&self.rows)?,)))
    }

    /// Roughly, with the arrangement for gradients.
    fn __sizeof__(&self) -> usize {
        60 * self.rows.entries()
    }

    /// Columns get the uses that they have in the `template` of another shard.
    #[staticmethod]
    fn of(
        py: Python<'_>,
        given: Given<'_>,
        labels: Vec<String>,
        weights: Vec<f64>,
        settings: Settings,
        template: Option<&[u8]>,
    ) -> Result<Self> {
        let (rows, like) = (given.rows()?, template.map(unpack::<Outline>).transpose()?);
        run(py, || Ok(Shard::new(settings.read(rows, (&labels, &weights), like.as_ref())?)?.into()))
    }

    fn template(&self, py: Python<'_>) -> Result<Vec<u8>> {
        run(py, || pack(&self.rows.outline().columns_only()))
    }

    fn columns(&self, py: Python<'_>) -> Result<Vec<u8>> {
        run(py, || pack(&self.rows.outline()))
    }

    #[staticmethod]
    fn complete(py: Python<'_>, outline: &[u8], settings: Settings) -> Result<Vec<u8>> {
        run(py, || pack(&unpack::<Outline>(outline)?.complete(settings.balance)?))
    }

    fn census(&self, py: Python<'_>, outline: &[u8]) -> Result<Vec<u8>> {
        run(py, || self.with_numbers(outline, |shard| pack(&shard.census())))
    }

    fn histogram(&self, py: Python<'_>, question: &[u8], outline: &[u8]) -> Result<Vec<u8>> {
        run(py, || self.with_numbers(outline, |shard| pack(&shard.answer(&unpack(question)?))))
    }

    fn places<'py>(&self, py: Python<'py>, outline: &[u8]) -> Result<Bound<'py, PyArray1<u32>>> {
        let places = run(py, || {
            self.with_term(outline, |term| Ok(term.borrow_owner().borrow_owner().1.clone()))
        })?;
        Ok(PyArray1::from_vec(py, places))
    }

    fn evaluate<'py>(
        &self,
        weights: PyReadonlyArray1<'py, f64>,
        outline: &[u8],
    ) -> Result<(f64, Bound<'py, PyArray1<f64>>)> {
        let (py, weights) = (weights.py(), weights.as_slice().map_err(Failure::new)?);
        let sum = run(py, || {
            self.with_term(outline, |term| Ok(term.with_dependent_mut(|_, loss| loss.sum(weights))))
        })?;
        Ok((sum.loss, PyArray1::from_vec(py, sum.gradient)))
    }

    #[staticmethod]
    #[pyo3(signature = (cluster, settings, state, outline, census))]
    fn fit(
        cluster: &Bound<'_, PyAny>,
        settings: Settings,
        state: Option<&[u8]>,
        outline: &[u8],
        census: &[u8],
    ) -> Result<(Classifier, f64)> {
        drive(cluster, |mut driver| {
            let ask = |question: &_| unpack(&driver.total("histogram", pack(question)?)?);
            let plan =
                Plan::new(unpack(outline)?, &unpack(census)?, settings.is_standardised(), ask)?;
            let (model, objective) = plan.fit(
                &settings.trainer().l2(settings.l2.unwrap_or(1.0)),
                &mut driver,
                resumed(state),
                settings.clusters()?,
            )?;
            Ok((Classifier(model), objective))
        })
    }
}
