//! Hidden Markov models.

use numpy::{PyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use trellium::gmm_hmm::{
    self, Dataset, Em, FirstState, Fit, Model, Roles, Saved, Schema, Selection, Sequences,
    Topology, Training,
};
use trellium::plot::States;

use crate::error::{Failure, Result};
use crate::file::File;
use crate::saved::saved_methods;
use crate::threads::{fit, run};

/// Up to so many values × components, the work is one batch, and takes less time than waking another thread.
const TINY: usize = 4096;

pub(crate) type Floats<'py> = Bound<'py, PyArray1<f64>>;

/// Frames, as Python gives them.
#[derive(FromPyObject)]
pub(crate) enum Given<'py> {
    /// With the length of each sequence.
    Array(PyReadonlyArray2<'py, f64>, Vec<usize>),
    File(File),
}

/// The same, for a thread without the GIL.
pub(crate) enum Frames<'a> {
    Array(&'a [f64], usize, &'a [usize]),
    File(&'a File),
}

impl Given<'_> {
    pub(crate) fn frames(&self) -> Result<Frames<'_>> {
        Ok(match self {
            Self::Array(array, lengths) => {
                Frames::Array(array.as_slice().map_err(Failure::new)?, array.shape()[1], lengths)
            }
            Self::File(file) => Frames::File(file),
        })
    }
}

impl Frames<'_> {
    /// Runs `work` on the sequences. A file is read by `schema` and `roles`, and `work` is told what those came to. Values must suit `em`.
    pub(crate) fn with<T>(
        self,
        (schema, roles): (&Schema, &Roles),
        em: Option<&Em>,
        work: impl FnOnce(&Sequences, (&Schema, &Roles)) -> Result<T>,
    ) -> Result<T> {
        match self {
            Self::Array(values, width, lengths) => {
                let data = Sequences::new(values, width, lengths)?;
                em.map_or(Ok(()), |em| em.check_values(&data))?;
                work(&data, (schema, roles))
            }
            Self::File(file) => {
                let data = read(file, schema, roles)?;
                em.map_or(Ok(()), |em| em.check_values(data.sequences()))
                    .map_err(|error| data.locate(error))?;
                work(data.sequences(), (data.schema(), data.roles()))
            }
        }
    }
}

fn read(file: &File, schema: &Schema, roles: &Roles) -> Result<Dataset> {
    let table = file.options().keep_empty_rows().read(file.open()?)?;
    let (schema, roles) =
        (schema.within(table.header()), Roles { known_states: None, ..roles.clone() });
    Ok(Dataset::from_table_with(table, &schema, &roles)?)
}

#[derive(FromPyObject)]
pub(crate) struct Settings {
    states: (usize, usize),
    mixtures: (usize, usize),
    covariance: String,
    family: Option<String>,
    lags: usize,
    left_to_right: bool,
    first_state: String,
    prior: Option<f64>,
    floor: Option<f64>,
    iterations: usize,
    tolerance: f64,
    restarts: usize,
    seed: u64,
    columns: Vec<String>,
    sequence: Option<String>,
    /// The bytes of a model.
    start: Option<Vec<u8>>,
}

impl Settings {
    fn first_state(&self) -> Result<FirstState> {
        Ok(match &*self.first_state {
            "learnt" => FirstState::Learnt,
            "stationary" => FirstState::Stationary,
            "uniform" => FirstState::Uniform,
            other => {
                return Err(Failure::new(format!(
                    "first_state is {other:?}, expected learnt, stationary or uniform"
                )));
            }
        })
    }

    pub(crate) fn em(&self) -> Result<Em> {
        let topology = if self.left_to_right { Topology::LeftToRight } else { Topology::Ergodic };
        let mut em = match &self.start {
            Some(start) => Em::from_start(Saved::from_bytes(start)?.model.models()[0].clone()),
            None => Em::new(1).covariance(self.covariance.parse()?),
        };
        em = em.lags(self.lags).topology(topology).first_state(self.first_state()?);
        if let Some(family) = &self.family {
            em = em.family(family.parse()?);
        }
        em = self.prior.into_iter().fold(em, Em::prior);
        em = self.floor.into_iter().fold(em, Em::floor);
        Ok(em
            .iterations(self.iterations)
            .tolerance(self.tolerance)
            .restarts(self.restarts)
            .seed(self.seed))
    }

    pub(crate) fn schema(&self) -> Schema {
        Schema { columns: self.columns.clone(), sequence: self.sequence.clone(), label: None }
    }

    pub(crate) fn selection(&self) -> Result<Selection> {
        let (selection, Self { states, mixtures, .. }) = (Selection::new(self.em()?), self);
        Ok(if self.start.is_some() {
            selection
        } else {
            selection.states(states.0..=states.1).mixtures(mixtures.0..=mixtures.1)
        })
    }

    /// The model of a `fit` to sequences of these `lengths`, its log-likelihood, and what was unusual about it.
    pub(crate) fn finish(
        &self,
        fit: Fit,
        columns: (&Schema, &Roles),
        lengths: Option<Vec<usize>>,
    ) -> Result<(Hmm, f64, Vec<String>)> {
        let (mut model, prior, first_state) =
            (Hmm::with_columns(fit.model, columns), self.em()?.prior_weight(), self.first_state()?);
        model.0.training.extend(lengths.map(|lengths| Training {
            lengths,
            prior,
            first_state,
            fixed: Vec::new(),
        }));
        Ok((
            model,
            fit.report.log_likelihood,
            fit.report.notes.iter().map(|note| note.describe(&columns.0.columns)).collect(),
        ))
    }
}

#[pyclass(frozen)]
pub(crate) struct Hmm(pub(crate) Saved);

impl Hmm {
    pub(crate) fn with_columns(model: gmm_hmm::Hmm, (schema, roles): (&Schema, &Roles)) -> Self {
        Self(Saved {
            schema: schema.clone(),
            model: Model::Single(model),
            roles: roles.clone(),
            training: Vec::new(),
        })
    }

    pub(crate) fn model(&self) -> &gmm_hmm::Hmm {
        &self.0.model.models()[0]
    }

    fn on<T: Send>(
        &self,
        py: Python<'_>,
        given: &Given<'_>,
        work: impl FnOnce(&gmm_hmm::Hmm, &Sequences) -> std::result::Result<T, gmm_hmm::Error> + Send,
    ) -> Result<T> {
        let frames = given.frames()?;
        let is_tiny = matches!(frames, Frames::Array(values, ..) if values.len() * self.model().shape().components() <= TINY);
        let work = || {
            frames.with((&self.0.schema, &self.0.roles), None, |data, _| {
                Ok(work(self.model(), data)?)
            })
        };
        if is_tiny { work() } else { run(py, work) }
    }

    /// As [`Self::on`], for `work` that also gives as many values for each frame. A file's rows may run backwards or
    /// mix their sequences, and the values follow the rows.
    fn by_row<T: Copy + Send, U: Send>(
        &self,
        py: Python<'_>,
        given: &Given<'_>,
        work: impl FnOnce(&gmm_hmm::Hmm, &Sequences) -> std::result::Result<(Vec<T>, U), gmm_hmm::Error>
        + Send,
    ) -> Result<(Vec<T>, U)> {
        let Given::File(file) = given else { return self.on(py, given, work) };
        run(py, || {
            let data = read(file, &self.0.schema, &self.0.roles)?;
            let (values, rest) = work(self.model(), data.sequences())?;
            let width = values.len() / data.sequences().frames();
            let rows = data
                .frames_by_row()
                .into_iter()
                .flat_map(|frame| &values[frame * width..][..width]);
            Ok((rows.copied().collect(), rest))
        })
    }
}

saved_methods!(Hmm, Saved);

#[pymethods]
impl Hmm {
    /// What the command would make of a table: the columns to model, that of the sequences, and whether the rows
    /// are in the order of the frames.
    #[staticmethod]
    fn layout(
        py: Python<'_>,
        file: File,
        columns: Vec<String>,
        sequence: Option<String>,
    ) -> Result<(Vec<String>, Option<String>, bool)> {
        run(py, || {
            let schema = Schema { columns, sequence, label: None };
            let data = read(&file, &schema, &Roles::default())?;
            let Schema { columns, sequence, .. } = data.schema().clone();
            Ok((columns, sequence, data.frames_by_row().is_sorted()))
        })
    }

    #[staticmethod]
    fn fit(
        given: Given<'_>,
        settings: Settings,
        show: &Bound<'_, PyAny>,
    ) -> Result<(Self, f64, Vec<String>)> {
        let (selection, frames) = (settings.selection()?, given.frames()?);
        let (schema, mut roles) = (settings.schema(), Roles::default());
        roles.takes_words = settings.family.as_deref() == Some("categorical");
        fit(show, |watch| {
            frames.with((&schema, &roles), Some(&settings.em()?), |data, columns| {
                settings.finish(selection.fit_with(data, watch)?.fit, columns, Some(data.lengths()))
            })
        })
    }

    /// The modelled columns, then the covariates.
    fn columns(&self) -> Vec<&String> {
        self.0.schema.columns.iter().chain(&self.0.roles.covariates).collect()
    }

    /// The words of each column that holds words, in the order of their values.
    fn symbols(&self) -> Vec<(String, Vec<String>)> {
        self.0.roles.symbols.clone()
    }

    fn families(&self) -> Vec<String> {
        let family = |column| {
            self.model()
                .term(column)
                .map_or("gaussian".to_owned(), |term| term.family.name().to_string())
        };
        (0..self.model().shape().dimensions).map(family).collect()
    }

    /// The start, the transitions, the weights, the means and the covariance matrices.
    fn parameters<'py>(&self, py: Python<'py>) -> [Floats<'py>; 5] {
        let (model, own) = (self.model(), self.model().parameters());
        let matrices = Vec::from_iter(
            (0..own.weights.len())
                .flat_map(|component| model.covariance_matrix(component).as_slice().to_vec()),
        );
        [&own.start, &own.transitions, &own.weights, &own.means, &matrices]
            .map(|values| PyArray1::from_slice(py, values))
    }

    /// The states on the best paths, and their log-probability.
    fn decode<'py>(
        &self,
        py: Python<'py>,
        given: Given<'py>,
    ) -> Result<(Bound<'py, PyArray1<i64>>, f64)> {
        let (states, score) = self.by_row(py, &given, gmm_hmm::Hmm::best_paths)?;
        Ok((PyArray1::from_iter(py, states.into_iter().map(i64::from)), score))
    }

    fn has_classes(&self) -> bool {
        matches!(self.0.model, Model::Classes(_))
    }

    fn emission_scores<'py>(&self, py: Python<'py>, given: Given<'py>) -> Result<Floats<'py>> {
        let scores = self.on(py, &given, |model, data| {
            Ok(model.worker().emission_scores(data.values())?.to_vec())
        })?;
        Ok(PyArray1::from_vec(py, scores))
    }

    /// An SVG chart of the frames, on their states.
    fn plot(&self, py: Python<'_>, given: Given<'_>) -> Result<String> {
        let names = Vec::from_iter(self.columns().into_iter().cloned());
        let chart = self.on(py, &given, |model, data| {
            Ok(States::new(&names, data.values(), &model.decode_all(data)?).to_svg())
        })?;
        chart.map_err(Failure::new)
    }

    fn posteriors<'py>(&self, py: Python<'py>, given: Given<'py>) -> Result<Floats<'py>> {
        Ok(PyArray1::from_vec(
            py,
            self.by_row(py, &given, |model, data| Ok((model.posteriors_all(data)?, ())))?.0,
        ))
    }

    fn filter<'py>(&self, py: Python<'py>, given: Given<'py>) -> Result<Floats<'py>> {
        Ok(PyArray1::from_vec(
            py,
            self.by_row(py, &given, |model, data| Ok((model.filter_all(data)?, ())))?.0,
        ))
    }

    fn log_likelihood(&self, py: Python<'_>, given: Given<'_>) -> Result<f64> {
        Ok(self.on(py, &given, gmm_hmm::Hmm::log_likelihoods)?.iter().sum())
    }

    fn sample<'py>(
        &self,
        py: Python<'py>,
        frames: u32,
        seed: u64,
    ) -> Result<(Floats<'py>, Bound<'py, PyArray1<u32>>)> {
        let (states, values) = run(py, || Ok(self.model().sample(frames as usize, seed)))?;
        Ok((PyArray1::from_vec(py, values), PyArray1::from_vec(py, states)))
    }
}
