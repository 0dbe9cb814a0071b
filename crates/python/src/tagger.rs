//! Corpora and taggers.

use std::borrow::Cow;
use std::path::PathBuf;

use numpy::PyArray1;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyDict, PyString};
use trellium::io::read_vectors;
use trellium::tagger::{
    self, Crf, Decoding, Gazetteer, Perceptron, Reader, Ssvm, Templates, Training,
};
use trellium::text::{Clusters, Vocabulary};

use crate::error::{Failure, Result};
use crate::threads::{fit, run};

/// Sentences, in the library's own form.
#[pyclass(frozen)]
pub(crate) struct Corpus(tagger::Corpus);

/// The features of one token, with their names joined in one string.
#[derive(Default)]
struct Item {
    names: String,
    features: Vec<(std::ops::Range<usize>, f32)>,
}

impl Item {
    /// Adds a number, a string, or a collection of either, under the name in `prefix`.
    fn add(&mut self, prefix: &mut String, value: &Bound<'_, PyAny>, depth: usize) -> PyResult<()> {
        const DEEPEST: usize = 16;
        let length = prefix.len();
        let joint = if length > 0 { ":" } else { "" };
        if let Ok(text) = value.cast::<PyString>() {
            self.push([prefix, joint, text.to_str()?], 1.0);
        } else if depth > DEEPEST {
            return Err(PyTypeError::new_err(format!("feature {prefix:?} is nested too deeply")));
        } else if let Ok(dict) = value.cast::<PyDict>() {
            for (name, value) in dict {
                prefix.extend([joint, name.cast::<PyString>()?.to_str()?]);
                self.add(prefix, &value, depth + 1)?;
                prefix.truncate(length);
            }
        } else if let Ok(number) = value.extract::<f32>() {
            if number != 0.0 {
                self.push([prefix, "", ""], number);
            }
        } else if !value.is_none() {
            value.try_iter()?.try_for_each(|each| self.add(prefix, &each?, depth + 1))?;
        }
        Ok(())
    }

    fn push(&mut self, parts: [&str; 3], value: f32) {
        let start = self.names.len();
        self.names.extend(parts);
        self.features.push((start..self.names.len(), value));
    }
}

#[pymethods]
impl Corpus {
    /// Sentences of words or of features, with a list of `labels` for each or with none.
    #[new]
    fn new(sentences: Vec<Vec<Bound<'_, PyAny>>>, labels: Vec<Vec<PyBackedStr>>) -> Result<Self> {
        let (mut corpus, mut prefix) = (tagger::Corpus::new(), String::new());
        for (at, tokens) in sentences.iter().enumerate() {
            let labels = Vec::from_iter(labels.get(at).into_iter().flatten().map(|label| &**label));
            if tokens.first().is_none_or(|token| token.is_instance_of::<PyString>()) {
                let words = tokens.iter().map(|token| token.extract::<PyBackedStr>());
                corpus.push(&words.collect::<PyResult<Vec<_>>>()?, &labels)?;
                continue;
            }
            let (mut item, mut ends) = (Item::default(), vec![0]);
            for token in tokens {
                item.add(&mut prefix, token, 0)?;
                ends.push(item.features.len());
            }
            let features = Vec::from_iter(
                item.features.into_iter().map(|(name, value)| (&item.names[name], value)),
            );
            corpus.push_items(
                &Vec::from_iter(ends.array_windows().map(|&[start, end]| &features[start..end])),
                &labels,
            )?;
        }
        Ok(Self(corpus))
    }

    #[staticmethod]
    fn read(
        py: Python<'_>,
        path: PathBuf,
        label: Option<String>,
        partial: bool,
        like: Option<&Tagger>,
    ) -> Result<Self> {
        let reader = label.into_iter().fold(Reader::new().partial(partial), Reader::label);
        run(py, || {
            Ok(Self(
                like.iter()
                    .fold(reader, |reader, like| reader.as_trained(&like.0))
                    .read(&[path])?,
            ))
        })
    }
}

#[derive(FromPyObject)]
struct Settings {
    algorithm: String,
    features: Option<PathBuf>,
    l1: Option<f64>,
    l2: Option<f64>,
    epochs: Option<usize>,
    tolerance: Option<f64>,
    min_count: u32,
    gazetteer: Option<Vec<PathBuf>>,
    vectors: Option<PathBuf>,
    partial: bool,
    seed: u64,
}

fn given<T, V>(settings: T, value: Option<V>, set: fn(T, V) -> T) -> T {
    value.into_iter().fold(settings, set)
}

impl Settings {
    fn training(&self, corpus: &tagger::Corpus) -> Result<Training<'static>> {
        let Self { l1, l2, epochs, tolerance, seed, .. } = *self;
        let mut training = match (&*self.algorithm, l1, l2.or(tolerance)) {
            ("crf", ..) => {
                let crf = given(given(Crf::new(), l1, Crf::l1), l2, Crf::l2);
                Training::new().trainer(given(
                    given(crf, epochs, Crf::iterations),
                    tolerance,
                    Crf::tolerance,
                ))
            }
            ("ssvm", None, _) => {
                let ssvm =
                    given(given(Ssvm::new().seed(seed), l2, Ssvm::l2), epochs, Ssvm::iterations);
                Training::new().trainer(given(ssvm, tolerance, Ssvm::tolerance))
            }
            ("perceptron", None, None) => Training::new().trainer(given(
                Perceptron::new().seed(seed),
                epochs,
                Perceptron::epochs,
            )),
            (name @ ("ssvm" | "perceptron"), ..) => {
                return Err(Failure::new(format!(
                    "l1 is for the CRF, and l2 and tolerance also for the SVM; the algorithm is {name:?}"
                )));
            }
            (name, ..) => {
                return Err(Failure::new(format!(
                    "algorithm is {name:?}, expected ssvm, crf or perceptron"
                )));
            }
        };
        for path in self.gazetteer.iter().flatten() {
            training = training.gazetteer(Gazetteer::from_path(path)?);
        }
        if let Some(path) = &self.vectors {
            let words = Vocabulary::from_iter(corpus.vocabulary());
            let vectors = read_vectors(path, |word| words.id(word).is_some())?;
            training = training.vectors(Clusters::new(vectors).map_err(Failure::new)?);
        }
        let templates = self.features.as_ref().map(Templates::from_path).transpose()?;
        Ok(training.templates(templates).min_count(self.min_count).partial(self.partial))
    }
}

/// A span's start and end in code points, its type and its confidence.
type Entity = (usize, usize, String, Option<f32>);

#[pyclass(frozen)]
pub(crate) struct Tagger(tagger::Tagger);

#[pymethods]
impl Tagger {
    #[new]
    fn new(py: Python<'_>, bytes: &[u8]) -> Result<Self> {
        run(py, || Ok(Self(tagger::Tagger::from_bytes(bytes)?)))
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> Result<Self> {
        run(py, || Ok(Self(tagger::Tagger::load(path)?)))
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> Result<()> {
        run(py, || Ok(self.0.save(path)?))
    }

    fn to_bytes(&self, py: Python<'_>) -> Result<Vec<u8>> {
        run(py, || Ok(self.0.to_bytes()?))
    }

    #[staticmethod]
    fn fit(corpus: &Corpus, settings: Settings, show: &Bound<'_, PyAny>) -> Result<Self> {
        fit(show, |watch| {
            Ok(Self(
                settings
                    .training(&corpus.0)?
                    .fit_with(Cow::Borrowed(&corpus.0), |now, _| watch(now))?
                    .model,
            ))
        })
    }

    fn labels(&self) -> Vec<&str> {
        self.0.labels().collect()
    }

    fn predict<'py>(
        &self,
        py: Python<'py>,
        corpus: &Corpus,
        recall: f32,
    ) -> Result<Vec<Vec<Bound<'py, PyString>>>> {
        let predictions =
            run(py, || Ok(self.0.worker().predict(&corpus.0, Decoding::new().recall(recall))?))?;
        let labels = Vec::from_iter(self.0.labels().map(|label| PyString::new(py, label)));
        Ok(predictions
            .iter()
            .map(|each| {
                each.best().labels.iter().map(|&label| labels[label as usize].clone()).collect()
            })
            .collect())
    }

    fn marginals<'py>(
        &self,
        py: Python<'py>,
        corpus: &Corpus,
    ) -> Result<Vec<Bound<'py, PyArray1<f32>>>> {
        let predictions =
            run(py, || Ok(self.0.worker().predict(&corpus.0, Decoding::new().marginals(true))?))?;
        Ok(predictions.iter().map(|each| PyArray1::from_slice(py, each.marginals())).collect())
    }

    fn score(&self, py: Python<'_>, corpus: &Corpus, recall: f32) -> Result<f64> {
        run(py, || Ok(self.0.evaluate(&corpus.0, Decoding::new().recall(recall))?.score()))
    }

    fn split(&self, py: Python<'_>, text: &str) -> Result<Vec<Vec<String>>> {
        let corpus = run(py, || Ok(self.0.split(text)))?;
        Ok(corpus
            .ranges()
            .map(|tokens| {
                tokens.filter_map(|token| corpus.word(token)).map(str::to_owned).collect()
            })
            .collect())
    }

    fn spans(
        &self,
        py: Python<'_>,
        text: &str,
        recall: f32,
        confidence: bool,
    ) -> Result<Vec<Entity>> {
        let spans = run(py, || {
            Ok(self
                .0
                .worker()
                .find_spans(text, Decoding::new().recall(recall).confidence(confidence))?)
        })?;
        let (mut byte, mut count) = (0, 0);
        let mut advance = |to: usize| {
            count += text[std::mem::replace(&mut byte, to)..to].chars().count();
            count
        };
        let entity = |span: tagger::Span| {
            span.bytes
                .map(|bytes| (advance(bytes.start), advance(bytes.end), span.kind, span.confidence))
        };
        Ok(spans.into_iter().filter_map(entity).collect())
    }
}
