//! Corpora and taggers.

use std::borrow::Cow;
use std::path::PathBuf;

use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyDict, PyList, PyString};
use trellium::io::read_vectors_for;
use trellium::tagger::{
    self, Decoding, Format, Gazetteer, Prediction, Reader, Templates, TrainerSettings, Training,
};
use trellium::text::Clusters;

use crate::error::{Failure, Result};
use crate::file::File;
use crate::items;
use crate::saved::saved_methods;
use crate::threads::{fit, run};

/// Sentences, in the library's own form.
#[pyclass(frozen)]
pub(crate) struct Corpus(pub(crate) tagger::Corpus);

#[pymethods]
impl Corpus {
    /// Sentences of words or of features, with a list of `labels` for each or with none.
    #[new]
    fn new(sentences: Vec<Bound<'_, PyList>>, labels: Vec<Vec<PyBackedStr>>) -> Result<Self> {
        let mut corpus = tagger::Corpus::new();
        for (at, tokens) in sentences.iter().enumerate() {
            let labels = Vec::from_iter(labels.get(at).into_iter().flatten().map(|label| &**label));
            if tokens.iter().next().is_none_or(|token| token.is_instance_of::<PyString>()) {
                let words = tokens.iter().map(|token| token.extract::<PyBackedStr>());
                corpus.push(&words.collect::<PyResult<Vec<_>>>()?, &labels)?;
                continue;
            }
            let items = items::read(tokens)?;
            let present =
                |token| Vec::from_iter(items.token(token).filter(|&(_, value)| value != 0.0));
            corpus.push_items(&Vec::from_iter((0..items.tokens()).map(present)), &labels)?;
        }
        Ok(Self(corpus))
    }

    /// The file at `path`, read as this corpus was.
    fn held_out(&self, py: Python<'_>, path: PathBuf, label: Option<String>) -> Result<Self> {
        let reader = label.into_iter().fold(Reader::new(), Reader::label);
        run(py, || Ok(Self(reader.like(&self.0).read_held_out(&[path])?)))
    }

    #[staticmethod]
    fn read(
        py: Python<'_>,
        file: File,
        label: Option<String>,
        partial: bool,
        like: Option<&Tagger>,
    ) -> Result<Self> {
        let reader = label.into_iter().fold(Reader::new().partial(partial), Reader::label);
        let reader = like.iter().fold(reader, |reader, like| reader.as_trained(&like.0));
        run(py, || {
            Ok(Self(match &file {
                File::Path(path) => reader.read(&[path])?,
                File::Csv(_) => {
                    reader.format(Format::Csv).table(file.options()).read_text(file.open()?)?
                }
            }))
        })
    }
}

#[derive(FromPyObject)]
pub(crate) struct Settings {
    algorithm: String,
    features: Option<PathBuf>,
    l1: Option<f64>,
    l2: Option<f64>,
    epochs: Option<usize>,
    pub(crate) tolerance: Option<f64>,
    min_count: u32,
    gazetteer: Option<Vec<PathBuf>>,
    vectors: Option<PathBuf>,
    partial: bool,
    seed: u64,
}

impl Settings {
    pub(crate) fn trainer(&self) -> Result<TrainerSettings> {
        let Self { l1, l2, epochs: iterations, tolerance, seed, .. } = *self;
        let algorithm = self.algorithm.parse()?;
        let trainer = TrainerSettings {
            algorithm,
            l1,
            l2,
            tolerance,
            iterations,
            seed,
            ..Default::default()
        };
        match trainer.misplaced() {
            Some((name, users)) => Err(Failure::new(format!(
                "{name} applies only to the algorithm {users}, not {algorithm}"
            ))),
            None => Ok(trainer),
        }
    }

    pub(crate) fn training<'a>(&self) -> Result<Training<'a>> {
        let training = self.trainer()?.training();
        let templates = self.features.as_ref().map(Templates::from_path).transpose()?;
        Ok(training.templates(templates).min_count(self.min_count).partial(self.partial))
    }

    /// Adds the gazetteers, and the vectors for a corpus of these `words`.
    pub(crate) fn with_extras<'a, 't>(
        &self,
        mut training: Training<'t>,
        words: impl Iterator<Item = &'a str>,
    ) -> Result<Training<'t>> {
        for path in self.gazetteer.iter().flatten() {
            training = training.gazetteer(Gazetteer::from_path(path)?);
        }
        if let Some(path) = &self.vectors {
            training = training
                .vectors(Clusters::new(read_vectors_for(path, words)?).map_err(Failure::new)?);
        }
        Ok(training)
    }
}

/// A span's start and end in code points, its type and its confidence.
type Entity = (usize, usize, String, Option<f32>);

#[pyclass(frozen)]
pub(crate) struct Tagger(pub(crate) tagger::Tagger);

impl Tagger {
    fn names<'py>(&self, py: Python<'py>) -> Vec<Bound<'py, PyString>> {
        self.0.labels().map(|label| PyString::new(py, label)).collect()
    }

    fn predictions(
        &self,
        sentences: &Bound<'_, PyAny>,
        decoding: Decoding,
    ) -> Result<Vec<Prediction>> {
        if self.0.columns() == 0 {
            return items::predict(&self.0, sentences, decoding);
        }
        let corpus = Corpus::new(sentences.extract()?, Vec::new())?;
        run(sentences.py(), || Ok(self.0.worker().predict(&corpus.0, decoding)?))
    }
}

saved_methods!(Tagger, tagger::Tagger);

#[pymethods]
impl Tagger {
    #[staticmethod]
    fn fit(
        corpus: &Corpus,
        settings: Settings,
        start: Option<&Self>,
        dev: Option<&Corpus>,
        show: &Bound<'_, PyAny>,
    ) -> Result<(Self, f64)> {
        fit(show, |watch| {
            let training = settings.with_extras(settings.training()?, corpus.0.vocabulary())?;
            let training =
                training.start(start.map(|start| &start.0)).held_out(dev.map(|dev| &dev.0));
            let fit = training.fit_with(Cow::Borrowed(&corpus.0), |now, _| watch(now))?;
            Ok((Self(fit.model), fit.objective))
        })
    }

    fn labels(&self) -> Vec<&str> {
        self.0.labels().collect()
    }

    fn predict<'py>(
        &self,
        sentences: &Bound<'py, PyAny>,
        recall: f32,
    ) -> Result<Vec<Bound<'py, PyList>>> {
        let (py, predictions) =
            (sentences.py(), self.predictions(sentences, Decoding::new().recall(recall))?);
        let names = self.names(py);
        let list = |each: &Prediction| {
            PyList::new(py, each.best().labels.iter().map(|&label| &names[label as usize]))
        };
        Ok(predictions.iter().map(list).collect::<PyResult<_>>()?)
    }

    fn marginals<'py>(
        &self,
        sentences: &Bound<'py, PyAny>,
    ) -> Result<Vec<Bound<'py, PyArray1<f32>>>> {
        let predictions = self.predictions(sentences, Decoding::new().marginals(true))?;
        Ok(predictions
            .iter()
            .map(|each| PyArray1::from_slice(sentences.py(), each.marginals()))
            .collect())
    }

    /// The marginals as a dict for each token.
    fn marginal_dicts<'py>(
        &self,
        sentences: &Bound<'py, PyAny>,
    ) -> Result<Vec<Vec<Bound<'py, PyDict>>>> {
        let predictions = self.predictions(sentences, Decoding::new().marginals(true))?;
        // A copy has its table laid out already.
        let (names, blank) = (self.names(sentences.py()), PyDict::new(sentences.py()));
        names.iter().try_for_each(|name| blank.set_item(name, 0))?;
        let dict = |row: &[f32]| {
            let dict = blank.copy()?;
            names
                .iter()
                .zip(row)
                .try_for_each(|(name, share)| dict.set_item(name, share))
                .map(|()| dict)
        };
        let dicts = |each: &Prediction| each.marginals().chunks(names.len()).map(dict).collect();
        Ok(predictions.iter().map(dicts).collect::<PyResult<_>>()?)
    }

    fn probability(&self, sentence: &Bound<'_, PyAny>, labels: Vec<u32>) -> Result<f64> {
        let corpus = self.0.read_items(&*items::read(sentence)?)?;
        run(sentence.py(), || Ok(self.0.worker().probability(&corpus, &labels)?))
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
