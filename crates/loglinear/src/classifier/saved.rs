//! Classifiers as files.

use std::borrow::Cow;
use std::path::Path;

use serde::{Deserialize, Serialize};
use trellium_io::{FileFormat, Vocabulary};

use super::recipe::Recipe;
use super::{Classifier, MAX_NGRAM, Role};
use crate::{Error, MAX_VALUE, Model};

const FORMAT: FileFormat = FileFormat::new("classifier", 1);

#[derive(Serialize, Deserialize)]
struct Saved<'a> {
    recipe: Cow<'a, Recipe>,
    labels: Cow<'a, Vocabulary>,
    names: Cow<'a, Vocabulary>,
    bias: Cow<'a, [f64]>,
    /// A weight for each class, feature after feature.
    weights: Numbers<'a>,
}

/// Weights take four bytes each where that loses nothing.
#[derive(Serialize, Deserialize)]
enum Numbers<'a> {
    Single(Vec<f32>),
    Double(Cow<'a, [f64]>),
}

impl Classifier {
    /// Saves the classifier atomically.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let weights = self.model.weights();
        let weights = match weights.iter().all(|&weight| f64::from(weight as f32) == weight) {
            true => Numbers::Single(weights.iter().map(|&weight| weight as f32).collect()),
            false => Numbers::Double(weights.into()),
        };
        let (labels, names) = (Cow::Borrowed(&self.labels), Cow::Borrowed(&self.names));
        let (recipe, bias) = (Cow::Borrowed(&self.recipe), self.model.bias().into());
        Ok(FORMAT.save(path, &Saved { recipe, labels, names, bias, weights })?)
    }

    /// Loads a saved classifier.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let Saved { recipe, labels, names, bias, weights } = FORMAT.load(&path)?;
        let invalid =
            |reason: &dyn std::fmt::Display| FORMAT.invalid(&path.as_ref().into(), reason);
        let weights = match weights {
            Numbers::Single(weights) => weights.into_iter().map(f64::from).collect(),
            Numbers::Double(weights) => weights.into_owned(),
        };
        let model = Model::new(weights, bias.into_owned()).map_err(|error| invalid(&error))?;
        if labels.len() == 1
            || model.classes() != labels.len().max(1)
            || model.features() != names.len()
        {
            return Err(invalid(&"the weights do not match the labels and features").into());
        }
        let is_sound = |role| match role {
            Role::Number { mean } => f64::abs(mean) <= MAX_VALUE,
            Role::Text { ngrams } => (1..=MAX_NGRAM).contains(&ngrams),
            Role::Category => true,
        };
        if !recipe.columns().iter().all(|column| is_sound(column.role)) {
            return Err(invalid(&"a column's settings are out of range").into());
        }
        let (labels, names) = (labels.into_owned(), names.into_owned());
        Ok(Self { model, labels, names, recipe: recipe.into_owned() })
    }
}
