//! The model file.

use std::path::Path;

use serde::{Deserialize, Serialize};
use trellium_io::{FileFormat, Header, Payload};

use super::stored::Additions;
use super::{Roles, Schema};
use crate::error::check_length;
use crate::{Classifier, Em, Error, FirstState, Group, Hmm, Parameters, Shape};

const FORMAT: FileFormat = FileFormat::new("hmm", 2);

/// One model, or one for each class.
#[derive(Clone, Debug)]
pub enum Model {
    /// A model of all sequences.
    Single(Hmm),
    /// A model for each class.
    Classes(Classifier),
}

impl Model {
    /// The one model, or that of each class.
    pub fn models(&self) -> &[Hmm] {
        match self {
            Self::Single(model) => std::slice::from_ref(model),
            Self::Classes(classifier) => classifier.models(),
        }
    }
}

/// What a model file holds: all that prediction needs.
#[derive(Clone, Debug)]
pub struct Saved {
    /// The columns that the model was fitted to.
    pub schema: Schema,
    /// The model.
    pub model: Model,
    /// The further parts that columns played.
    pub roles: Roles,
    /// How each of its [`Model::models`] was fitted, if that is known.
    pub training: Vec<Training>,
}

/// What a bootstrap needs to know of a fit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Training {
    /// The length of each sequence.
    pub lengths: Vec<usize>,
    /// See [`Em::prior`].
    pub prior: f64,
    /// See [`Em::first_state`].
    pub first_state: FirstState,
    /// See [`Em::fix`].
    pub fixed: Vec<Group>,
}

impl Training {
    /// These settings, for [`Em::standard_errors`].
    pub fn em(&self) -> Em {
        self.fixed
            .iter()
            .copied()
            .fold(Em::new(1), Em::fix)
            .prior(self.prior)
            .first_state(self.first_state)
    }
}

/// The payload of version 1, which version 2 follows with each model's additions, the roles and the training. A single model has no labels and no priors.
#[derive(Serialize, Deserialize)]
struct Stored {
    columns: Vec<String>,
    sequence: Option<String>,
    label: Option<String>,
    labels: Vec<String>,
    priors: Vec<f64>,
    models: Vec<StoredHmm>,
}

/// The arrays are those of [`Parameters`].
#[derive(Serialize, Deserialize)]
struct StoredHmm {
    states: usize,
    mixtures: usize,
    covariance: String,
    start: Vec<f64>,
    transitions: Vec<f64>,
    weights: Vec<f64>,
    means: Vec<f64>,
    covariances: Vec<f64>,
}

impl Saved {
    /// A model of these columns, of which nothing more is known.
    pub fn new(schema: Schema, model: Model) -> Self {
        Self { schema, model, roles: Roles::default(), training: Vec::new() }
    }

    /// Writes the file, atomically.
    ///
    /// # Errors
    /// If the schema does not name each of the model's columns, or the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let stored = self.store()?;
        Ok(FORMAT.save(path, |file| file.value(&stored))?)
    }

    /// The bytes of that file.
    ///
    /// # Errors
    /// If the schema does not name each of the model's columns.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        let stored = self.store()?;
        Ok(FORMAT.to_bytes(|file| file.value(&stored))?)
    }

    fn store(&self) -> Result<impl Serialize, Error> {
        let Schema { columns, sequence, label } = self.schema.clone();
        check_length("the columns", columns.len(), self.model.models()[0].shape().dimensions)?;
        let store = |model: &Hmm| {
            let Parameters { shape, start, transitions, weights, means, covariances } =
                model.parameters().clone();
            let (states, mixtures, covariance) =
                (shape.states, shape.mixtures, shape.covariance.name().into());
            StoredHmm {
                states,
                mixtures,
                covariance,
                start,
                transitions,
                weights,
                means,
                covariances,
            }
        };
        let (labels, priors) = match &self.model {
            Model::Single(_) => Default::default(),
            Model::Classes(classes) => (classes.labels().to_vec(), classes.priors().to_vec()),
        };
        let models = self.model.models().iter().map(store).collect();
        check_length(
            "the covariates",
            self.roles.covariates.len(),
            self.model.models()[0].regression().covariates,
        )?;
        let additions = Vec::from_iter(self.model.models().iter().map(Additions::of));
        Ok((
            Stored { columns, sequence, label, labels, priors, models },
            (additions, &self.roles, &self.training),
        ))
    }

    /// Reads a file, and checks all of it.
    ///
    /// # Errors
    /// If it is damaged, of another kind or version, or does not describe a model.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Ok(FORMAT.load(path, Self::read)?)
    }

    /// As [`Saved::load`], from the `bytes` of a file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        Ok(FORMAT.from_bytes(bytes, Self::read)?)
    }

    fn read(file: &mut Payload) -> Result<Self, trellium_io::Error> {
        let (stored, more) =
            (file.value()?, if file.version() > 1 { file.value()? } else { Default::default() });
        Self::restore(stored, more).map_err(|cause| file.invalid(cause))
    }

    fn restore(
        Stored { columns, sequence, label, labels, priors, models }: Stored,
        (additions, roles, training): (Vec<Additions>, Roles, Vec<Training>),
    ) -> Result<Self, Error> {
        let mut additions = additions.into_iter();
        let restore = |stored: StoredHmm| {
            let StoredHmm {
                states,
                mixtures,
                covariance,
                start,
                transitions,
                weights,
                means,
                covariances,
            } = stored;
            let shape = Shape {
                states,
                mixtures,
                dimensions: columns.len(),
                covariance: covariance.parse()?,
            };
            additions.next().unwrap_or_default().model(Parameters {
                shape,
                start,
                transitions,
                weights,
                means,
                covariances,
            })
        };
        let mut models = models.into_iter().map(restore).collect::<Result<Vec<_>, _>>()?;
        let model = match (labels.len() + priors.len(), models.len()) {
            (0, 1) => Model::Single(models.remove(0)),
            _ => Model::Classes(Classifier::new(labels, priors, models)?),
        };
        check_length(
            "the covariates",
            roles.covariates.len(),
            model.models()[0].regression().covariates,
        )?;
        Ok(Self { schema: Schema { columns, sequence, label }, model, roles, training })
    }
}

impl Schema {
    /// This schema for new data, which need not name its sequences or hold their labels.
    pub fn within(&self, header: &Header) -> Self {
        let present =
            |name: &Option<String>| name.clone().filter(|name| header.position(name).is_some());
        Self {
            columns: self.columns.clone(),
            sequence: present(&self.sequence),
            label: present(&self.label),
        }
    }
}
