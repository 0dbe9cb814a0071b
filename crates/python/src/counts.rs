//! Count tables.

use std::path::PathBuf;

use numpy::PyArray1;
use pyo3::prelude::*;
use trellium::counts::{self, Corpus, Counting, Embedding, Measure, Pairing, Ranking, Splitting};

use crate::error::{Failure, Result};
use crate::saved::saved_methods;
use crate::threads::run;

const MEASURES: [(&str, Measure); 9] = [
    ("pmi", Measure::Pmi),
    ("ppmi", Measure::PositivePmi),
    ("npmi", Measure::NormalisedPmi),
    ("llr", Measure::LogLikelihood),
    ("chi2", Measure::ChiSquared),
    ("t", Measure::T),
    ("dice", Measure::Dice),
    ("mi", Measure::MutualInformation),
    ("count", Measure::Count),
];

#[pyclass(frozen)]
pub(crate) struct Counts(pub(crate) counts::Counts);

saved_methods!(Counts, counts::Counts);

#[pymethods]
impl Counts {
    #[staticmethod]
    fn count(
        py: Python<'_>,
        texts: Vec<String>,
        paths: Vec<PathBuf>,
        column: Option<String>,
        window: usize,
        symmetric: bool,
        tokens: bool,
    ) -> Result<Self> {
        let counting = Counting::new(if symmetric {
            Pairing::SymmetricWindow(window)
        } else {
            Pairing::Window(window)
        });
        run(py, || {
            let mut counter = counting
                .splitting(if tokens { Splitting::Tokens } else { Splitting::Sentences })
                .start()?;
            counter.add_documents(&texts)?;
            let corpus = column.into_iter().fold(Corpus::new(paths)?, Corpus::column);
            counter.add_corpus(&corpus, |_| ())?;
            Ok(Self(counter.finish()?))
        })
    }

    fn merge(&self, py: Python<'_>, other: &Self) -> Result<Self> {
        run(py, || Ok(Self(self.0.merge(&other.0)?)))
    }

    fn rank(
        &self,
        py: Python<'_>,
        measure: &str,
        min_count: u64,
        top: usize,
        word: Option<String>,
    ) -> Result<Vec<(&str, &str, u64, f64)>> {
        let known = MEASURES.iter().find(|(name, _)| *name == measure);
        let names = || MEASURES.map(|(name, _)| name).join(", ");
        let &(_, measure) = known.ok_or_else(|| {
            Failure::new(format!("measure is {measure:?}, expected one of {}", names()))
        })?;
        let word = word.map(|word| self.0.splitting().split(&word).join(" "));
        let ranking = word
            .into_iter()
            .fold(Ranking::new(measure).min_count(min_count).top(top), Ranking::with);
        run(py, || {
            Ok(self
                .0
                .rank(&ranking)?
                .iter()
                .map(|pair| (pair.first, pair.second, pair.counts.joint(), pair.score))
                .collect())
        })
    }

    fn vectors<'py>(
        &self,
        py: Python<'py>,
        dimensions: usize,
        min_count: u64,
    ) -> Result<(Vec<String>, Bound<'py, PyArray1<f32>>)> {
        let vectors = run(py, || {
            Ok(self.0.vectors(Embedding::new().dimensions(dimensions).min_count(min_count))?)
        })?;
        let values = vectors.iter().flat_map(|(_, vector)| vector).copied();
        Ok((vectors.words().iter().map(str::to_owned).collect(), PyArray1::from_iter(py, values)))
    }
}
