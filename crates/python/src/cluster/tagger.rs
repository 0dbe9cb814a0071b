//! Shards of a corpus.

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use trellium::crf::{Examples, Likelihood, Loss, Pairs};
use trellium::linear_chain::Parameters;
use trellium::tagger::{self, Outline};

use super::{Cache, drive, pack, resumed, unpack};
use crate::error::{Failure, Result};
use crate::tagger::{Corpus, Settings, Tagger};
use crate::threads::run;

self_cell::self_cell!(
    struct Weighted {
        owner: (Examples, Vec<u32>),
        #[covariant]
        dependent: Parameters,
    }
);

self_cell::self_cell!(
    struct Term {
        owner: Weighted,
        #[covariant]
        dependent: Likelihood,
    }
);

#[pyclass(frozen, module = "trellium._native")]
pub(crate) struct TaggerShard {
    corpus: tagger::Corpus,
    term: Cache<Term>,
}

impl TaggerShard {
    /// Runs `work` on this shard's term of the loss. A shard serves one fit, and so one `plan`.
    fn with_term<T>(
        &self,
        [outline, census]: [&[u8]; 2],
        work: impl FnOnce(&mut Term) -> Result<T>,
    ) -> Result<T> {
        let make = || {
            let outline = Outline::from_bytes(outline)?;
            let part = outline.part(&self.corpus, &outline.weights(&unpack(census)?)?)?;
            let weighted = Weighted::try_new(part, |(examples, _)| {
                Parameters::new(examples, (Pairs::Auto, 0), None, 1.0)
            })?;
            Ok(Term::try_new(weighted, |weighted| Likelihood::new(weighted.borrow_dependent()))?)
        };
        self.term.with(|_| true, make, work)
    }
}

#[pymethods]
impl TaggerShard {
    #[new]
    fn new(py: Python<'_>, bytes: &[u8]) -> Result<Self> {
        run(py, || Ok(Self { corpus: tagger::Corpus::from_bytes(bytes)?, term: Cache::default() }))
    }

    fn __getnewargs__(&self, py: Python<'_>) -> Result<(Vec<u8>,)> {
        run(py, || Ok((self.corpus.to_bytes()?,)))
    }

    /// Roughly, with its features and their arrangement for gradients.
    fn __sizeof__(&self) -> usize {
        500 * self.corpus.tokens()
    }

    #[staticmethod]
    fn of(corpus: &Corpus) -> Self {
        Self { corpus: corpus.0.clone(), term: Cache::default() }
    }

    fn outline(&self, py: Python<'_>, settings: Settings, is_first: bool) -> Result<Vec<u8>> {
        run(py, || Ok(settings.training()?.outline(&self.corpus, is_first)?.to_bytes()?))
    }

    #[staticmethod]
    fn complete(py: Python<'_>, outline: &[u8], settings: Settings) -> Result<Vec<u8>> {
        run(py, || {
            let outline = Outline::from_bytes(outline)?;
            Ok(settings
                .with_extras(settings.training()?, outline.vocabulary())?
                .complete(outline)?
                .to_bytes()?)
        })
    }

    fn census(&self, py: Python<'_>, outline: &[u8]) -> Result<Vec<u8>> {
        run(py, || pack(&Outline::from_bytes(outline)?.census(&self.corpus)?))
    }

    fn places<'py>(
        &self,
        py: Python<'py>,
        outline: &[u8],
        census: &[u8],
    ) -> Result<Bound<'py, PyArray1<u32>>> {
        let places = run(py, || {
            self.with_term([outline, census], |term| {
                Ok(term.borrow_owner().borrow_owner().1.clone())
            })
        })?;
        Ok(PyArray1::from_vec(py, places))
    }

    fn evaluate<'py>(
        &self,
        weights: PyReadonlyArray1<'py, f32>,
        outline: &[u8],
        census: &[u8],
    ) -> Result<(f64, Bound<'py, PyArray1<f32>>)> {
        let (py, weights) = (weights.py(), weights.as_slice().map_err(Failure::new)?);
        let sum = run(py, || {
            self.with_term([outline, census], |term| {
                Ok(term.with_dependent_mut(|_, loss| loss.sum(weights)))
            })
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
    ) -> Result<(Tagger, f64)> {
        /// Without the measured Hessian of one process, the last steps are shorter.
        const TOLERANCE: f64 = 5e-7;
        drive(cluster, |mut driver| {
            let (outline, crf) = (
                Outline::from_bytes(outline)?,
                settings.trainer()?.crf().tolerance(settings.tolerance.unwrap_or(TOLERANCE)),
            );
            let weights = outline.weights(&unpack(census)?)?;
            let (model, objective) = outline.fit(&weights, &crf, &mut driver, resumed(state))?;
            Ok((Tagger(model), objective))
        })
    }
}
