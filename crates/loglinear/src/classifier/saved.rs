//! A classifier's file: two arrays, which hold its small parts and its weights.

use std::borrow::Cow;
use std::path::Path;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use trellium_io::{FileFormat, Payload, Source, Vocabulary, write_array};

use super::recipe::Recipe;
use super::{Classifier, MAX_NGRAM, Role};
use crate::{Error, MAX_VALUE, Model};

const FORMAT: FileFormat = FileFormat::new("classifier", 1);

#[derive(Serialize, Deserialize)]
struct SmallParts<'a> {
    recipe: Cow<'a, Recipe>,
    labels: Cow<'a, Vocabulary>,
    names: Cow<'a, Vocabulary>,
    bias: Cow<'a, [f64]>,
    /// Weights take four bytes each where that loses nothing.
    is_single: bool,
}

impl Classifier {
    /// Saves the classifier atomically.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let weights = self.model.weights();
        let is_single =
            weights.par_chunks(1 << 16).all(|run| run.iter().all(|&w| f64::from(w as f32) == w));
        let (labels, names) = (Cow::Borrowed(&self.labels), Cow::Borrowed(&self.names));
        let (recipe, bias) = (Cow::Borrowed(&self.recipe), self.model.bias().into());
        let small = SmallParts { recipe, labels, names, bias, is_single };
        let small = FORMAT.encode(&small, &path.as_ref().into())?;
        Ok(FORMAT.save_model_with(path, |file| {
            write_array(file, &small, u8::to_le_bytes)?;
            match is_single {
                true => write_array(file, weights, |weight| (weight as f32).to_le_bytes()),
                false => write_array(file, weights, f64::to_le_bytes),
            }
        })?)
    }

    /// Loads a saved classifier.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let source = &Source::from(path.as_ref());
        let invalid = |reason: &dyn std::fmt::Display| FORMAT.invalid(source, reason);
        let read = |payload: &mut Payload| {
            let small: SmallParts = FORMAT.decode(&payload.array(u8::from_le_bytes)?, source)?;
            let weights = match small.is_single {
                true => payload.array(|bytes| f32::from_le_bytes(bytes).into()),
                false => payload.array(f64::from_le_bytes),
            };
            Ok((small, weights?))
        };
        let (SmallParts { recipe, labels, names, bias, .. }, weights) =
            FORMAT.load_with(&path, read)?;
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
