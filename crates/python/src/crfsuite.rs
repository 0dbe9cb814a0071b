//! CRFsuite's training and model files, for the stand-ins.

use std::collections::HashMap;

use pyo3::prelude::*;
use trellium::crf::Calibration;
use trellium::io::{Source, write_atomically};
use trellium::perceptron::Update;
use trellium::tagger::crfsuite::{Algorithm, Data, Iteration, ModelFile, Settings};

use crate::error::{Failure, Result};
use crate::items;
use crate::threads::attend;

/// The settings for an algorithm and its parameters, all by CRFsuite's names.
fn settings(name: &str, parameters: &HashMap<String, f64>) -> Result<Settings> {
    let get = |name: &str| parameters.get(name).copied().unwrap_or(0.0);
    let (count, is_on) = (|name| get(name) as usize, |name| get(name) != 0.0);
    let algorithm = match name {
        "lbfgs" => Algorithm::Lbfgs { c1: get("c1"), c2: get("c2") },
        "l2sgd" => Algorithm::Sgd {
            c2: get("c2"),
            calibration: Calibration {
                rate: get("calibration.eta"),
                factor: get("calibration.rate"),
                samples: count("calibration.samples"),
                candidates: count("calibration.candidates"),
                trials: count("calibration.max_trials"),
            },
        },
        "ap" => Algorithm::Online { update: Update::Perceptron, averaging: true },
        "pa" => {
            let limit = if count("type") == 1 { get("c") } else { f64::INFINITY };
            let slack = if count("type") == 2 { 0.5 / get("c") } else { 0.0 };
            let update =
                Update::PassiveAggressive { limit, slack, counts_errors: is_on("error_sensitive") };
            Algorithm::Online { update, averaging: is_on("averaging") }
        }
        "arow" => Algorithm::Online {
            update: Update::Arow { variance: get("variance"), gamma: get("gamma") },
            averaging: false,
        },
        _ => return Err(Failure::new(format!("there is no algorithm {name:?}"))),
    };
    Ok(Settings {
        algorithm,
        min_frequency: get("feature.minfreq"),
        all_states: is_on("feature.possible_states"),
        all_transitions: is_on("feature.possible_transitions"),
        iterations: count("max_iterations"),
        period: count("period"),
        tolerance: get(if parameters.contains_key("delta") { "delta" } else { "epsilon" }),
        held_out: None,
    })
}

enum Event {
    Ready(usize),
    Iteration(Iteration),
}

#[pyclass]
#[derive(Default)]
pub(crate) struct CrfsuiteData(Data);

#[pymethods]
impl CrfsuiteData {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn append(
        &mut self,
        sentence: &Bound<'_, PyAny>,
        labels: Vec<Bound<'_, PyAny>>,
        group: i64,
    ) -> Result<()> {
        let labels = labels.iter().map(items::text).collect::<PyResult<Vec<_>>>()?;
        Ok(self.0.push(&*items::read(sentence)?, &labels, group)?)
    }

    fn labels(&self) -> Vec<&str> {
        self.0.labels().iter().collect()
    }

    /// Writes the model to `path`, and returns its numbers of weights and attributes. The two callbacks get the
    /// number of weights to be trained, and the fields of each iteration.
    fn train(
        &self,
        py: Python<'_>,
        algorithm: (String, HashMap<String, f64>),
        held_out: Option<i64>,
        path: std::path::PathBuf,
        callbacks: [Py<PyAny>; 2],
    ) -> Result<(usize, usize)> {
        let [ready, progress] = callbacks;
        let settings = Settings { held_out, ..settings(&algorithm.0, &algorithm.1)? };
        let deliver = |py: Python<'_>, event| match event {
            Event::Ready(weights) => ready.call1(py, (weights,)).map(drop),
            Event::Iteration(Iteration { loss, norm, active, labels, sequences }) => {
                progress.call1(py, (loss, norm, active, labels, sequences)).map(drop)
            }
        };
        let model = attend(py, deliver, |send| {
            Ok(self.0.train_with(
                &settings,
                |weights| _ = send(Event::Ready(weights)),
                |now| send(Event::Iteration(now)),
            )?)
        })?;
        py.detach(|| {
            let bytes = model.to_bytes()?;
            write_atomically(path, |file| file.write_all(&bytes))?;
            Ok((
                model.state_weights().len() + model.transition_weights().len(),
                model.attributes().len(),
            ))
        })
    }
}

type Weights = Vec<(u32, u32, f32)>;

/// The labels, the attributes, and the weights of transitions and of attributes in the `bytes` of a model.
#[pyfunction]
pub(crate) fn crfsuite_contents(
    bytes: &[u8],
) -> Result<(Vec<String>, Vec<String>, Weights, Weights)> {
    let model = ModelFile::from_bytes(bytes, &Source::from("the model"))?;
    let [labels, attributes] =
        [model.labels(), model.attributes()].map(|names| names.iter().map(str::to_owned).collect());
    Ok((labels, attributes, model.transition_weights().to_vec(), model.state_weights().to_vec()))
}
