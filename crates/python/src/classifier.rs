//! Classifiers of matrices and tables.

use std::path::PathBuf;

use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use trellium::io::{Labels, Text, read_vectors};
use trellium::loglinear::{self, Features, Format, Outline, Reading, Softmax, TrainingSet};
use trellium::text::Clusters;

use crate::error::{Failure, Result};
use crate::file::File;
use crate::saved::saved_methods;
use crate::threads::{fit, run};

/// Rows, as Python gives them.
#[derive(FromPyObject)]
pub(crate) enum Given<'py> {
    Dense(PyReadonlyArray2<'py, f64>),
    /// SciPy's `indptr`, `indices` and `data`.
    Sparse(PyReadonlyArray1<'py, u64>, PyReadonlyArray1<'py, u32>, PyReadonlyArray1<'py, f64>),
    File(File),
}

pub(crate) enum Rows {
    Matrix(Features<f64>),
    Table(Box<Text>, Box<Reading>),
}

impl Given<'_> {
    pub(crate) fn rows(self) -> Result<Rows> {
        Ok(match self {
            Self::Dense(array) => {
                let mut rows = Features::with_capacity(array.as_array().len());
                for row in array.as_array().rows() {
                    rows.push_row(
                        (0..).zip(row.iter().copied()).filter(|&(_, value)| value != 0.0),
                    );
                }
                Rows::Matrix(rows)
            }
            Self::Sparse(starts, ids, values) => {
                let (ids, values, mut rows) = (
                    ids.as_slice().map_err(Failure::new)?,
                    values.as_slice().map_err(Failure::new)?,
                    Features::new(),
                );
                for &[start, end] in starts.as_slice().map_err(Failure::new)?.array_windows() {
                    let own = ids
                        .get(start as usize..end as usize)
                        .zip(values.get(start as usize..end as usize));
                    let (ids, values) =
                        own.ok_or_else(|| Failure::new("the sparse matrix is malformed"))?;
                    rows.push_row(ids.iter().copied().zip(values.iter().copied()));
                }
                Rows::Matrix(rows)
            }
            Self::File(file @ File::Csv(_)) => {
                let options = file.options().thousands('\0').keep_empty_rows();
                let reading = Reading::new().format(Format::Table).table(options);
                Rows::Table(Box::new(file.open()?), Box::new(reading))
            }
            Self::File(file) => Rows::Table(Box::new(file.open()?), Box::default()),
        })
    }
}

#[derive(FromPyObject)]
pub(crate) struct Settings {
    l1: Option<f64>,
    /// `None` for the default, and NaN to cross-validate.
    pub(crate) l2: Option<f64>,
    pub(crate) balance: bool,
    ngrams: usize,
    presence: bool,
    vectors: Option<PathBuf>,
    iterations: usize,
    tolerance: Option<f64>,
    seed: u64,
    label: Option<String>,
    weight: Option<String>,
    text: Vec<String>,
    numeric: Vec<String>,
    categorical: Vec<String>,
    ignore: Vec<String>,
}

impl Settings {
    fn reading(&self, reading: Reading) -> Result<Reading> {
        let mut reading = reading.ngrams(self.ngrams).presence(self.presence);
        reading = self.label.iter().fold(reading, Reading::label);
        reading = self.weight.iter().fold(reading, Reading::weight);
        reading = self.text.iter().fold(reading, Reading::text);
        reading = self.numeric.iter().fold(reading, Reading::numeric);
        reading = self.categorical.iter().fold(reading, Reading::categorical);
        reading = self.clusters()?.into_iter().fold(reading, Reading::vectors);
        Ok(self.ignore.iter().fold(reading, Reading::ignore))
    }

    pub(crate) fn clusters(&self) -> Result<Option<Clusters>> {
        self.vectors
            .as_ref()
            .map(|path| Clusters::new(read_vectors(path, |_| false)?).map_err(Failure::new))
            .transpose()
    }

    /// A matrix comes with `labels` and `weights`, and a table holds its own. Its columns may be read `like` a shard's.
    pub(crate) fn read(
        &self,
        rows: Rows,
        (labels, weights): (&[String], &[f64]),
        like: Option<&Outline>,
    ) -> Result<loglinear::Rows> {
        let names = Some(&self.numeric[..]).filter(|names| !names.is_empty());
        Ok(match rows {
            Rows::Matrix(rows) => loglinear::Rows::of_matrix(rows, names, labels, weights)?,
            Rows::Table(text, reading) => {
                like.into_iter().fold(self.reading(*reading)?, Reading::like_shard).rows(*text)?
            }
        })
    }

    pub(crate) fn is_standardised(&self) -> bool {
        self.l1.is_none() && self.l2.is_none_or(f64::is_nan)
    }

    /// All but the L2 penalty.
    pub(crate) fn trainer(&self) -> Softmax {
        let trainer =
            Softmax::new().l1(self.l1.unwrap_or(0.0)).iterations(self.iterations).seed(self.seed);
        self.tolerance.into_iter().fold(trainer, Softmax::tolerance)
    }
}

#[pyclass(frozen)]
pub(crate) struct Classifier(pub(crate) loglinear::Classifier);

saved_methods!(Classifier, loglinear::Classifier);

#[pymethods]
impl Classifier {
    #[staticmethod]
    fn fit(
        rows: Given<'_>,
        labels: Vec<String>,
        weights: Vec<f64>,
        settings: Settings,
        show: &Bound<'_, PyAny>,
    ) -> Result<(Self, f64)> {
        let rows = rows.rows()?;
        fit(show, |watch| {
            let set = TrainingSet::new(settings.read(rows, (&labels, &weights), None)?)?;
            let (set, trainer) = (
                set.balanced(settings.balance).standardised(settings.is_standardised()),
                settings.trainer(),
            );
            let l2 = match settings.l2.unwrap_or(1.0) {
                auto if auto.is_nan() => trainer.cross_validate_with(&set.examples()?, watch)?.l2,
                given => given,
            };
            let fit = set.fit_with(&trainer.l2(l2), watch)?;
            if fit.separation.is_some() {
                return Err(Failure::new(format!(
                    "{}; give a penalty, such as l2=1",
                    fit.report.stopped
                )));
            }
            Ok((Self(fit.model), fit.report.objective()))
        })
    }

    fn labels(&self) -> Vec<&str> {
        self.0.labels().iter().collect()
    }

    /// The class that equals each of the `labels`, if one does.
    fn classes(&self, labels: Vec<String>) -> Vec<Option<u32>> {
        let equal = Labels::of(self.0.labels());
        labels.iter().map(|label| equal.id(label.trim())).collect()
    }

    fn columns(&self) -> Vec<(&str, String)> {
        self.0.columns().map(|(name, role)| (name, role.to_string())).collect()
    }

    fn strongest(&self, py: Python<'_>, count: usize) -> Result<Vec<Vec<(&str, f64)>>> {
        run(py, || Ok(self.0.strongest_by_class(count)))
    }

    fn probabilities<'py>(
        &self,
        py: Python<'py>,
        rows: Given<'py>,
    ) -> Result<Bound<'py, PyArray1<f64>>> {
        let rows = rows.rows()?;
        let probabilities = run(py, || match rows {
            Rows::Matrix(rows) => Ok(self.0.matrix_probabilities(&rows)?),
            Rows::Table(text, reading) => {
                Ok(self.0.probabilities(&self.0.read(*text, &reading)?)?)
            }
        })?;
        Ok(PyArray1::from_vec(py, probabilities))
    }
}
