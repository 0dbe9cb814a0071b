//! A classifier's file: its small parts, the names of its features, and its weights.

use std::io;
use std::path::Path;

use trellium_io::{FileFormat, Payload, PayloadWriter};
use trellium_simd::Array;
use trellium_sparse::{Layout, Weights};
use trellium_text::{Dictionary, Vocabulary};

use super::recipe::{Column, Recipe};
use super::{Classifier, MAX_NGRAM, Role};
use crate::{Error, MAX_VALUE, Model};

const FORMAT: FileFormat = FileFormat::new("classifier", 2);

impl Classifier {
    /// The bytes of the classifier's file.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        Ok(FORMAT.to_bytes(|file| self.write(file))?)
    }

    /// The classifier in the `bytes` of a file of any version.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        Ok(FORMAT.from_bytes(bytes, Self::read_payload)?)
    }

    /// Saves the classifier atomically.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        Ok(FORMAT.save(path, |file| self.write(file))?)
    }

    /// Loads a saved classifier.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Ok(FORMAT.load(path, Self::read_payload)?)
    }

    fn write(&self, file: &mut PayloadWriter) -> io::Result<()> {
        let (weights, (starts, labels)) =
            (self.model.table.values(), self.model.table.layout().parts());
        // Weights take four bytes each where that loses nothing.
        let is_single = weights.iter().fold(true, |all, &x| all & (f64::from(x as f32) == x));
        file.value(&(&self.recipe, &self.labels, self.model.bias(), is_single))?;
        file.dictionary(&self.names)?;
        file.clusters(self.clusters.as_ref())?;
        file.array(starts)?;
        file.array(labels)?;
        if is_single {
            file.array_of(weights.iter().map(|&x| x as f32))
        } else {
            file.array(weights)
        }
    }

    fn read_payload(file: &mut Payload) -> Result<Self, trellium_io::Error> {
        let (recipe, labels, bias, is_single, names): (Recipe, Vocabulary, Vec<f64>, _, _);
        let (mut clusters, mut starts, mut place_labels) =
            (None, Array::default(), Array::default());
        if file.version() == 1 {
            let (old, words): (Recipe<(String, Role)>, Vocabulary);
            (old, labels, words, bias, is_single) = file.value_after_length()?;
            names = Dictionary::new(words.iter()).map_err(|error| file.invalid(error))?;
            recipe = match old {
                Recipe::Svmlight => Recipe::Svmlight,
                Recipe::Table { label, group, columns } => {
                    let column =
                        |(name, role): (String, _)| Column { prefix: name.clone(), name, role };
                    Recipe::Table {
                        label,
                        group,
                        columns: columns.into_iter().map(column).collect(),
                    }
                }
            };
        } else {
            (recipe, labels, bias, is_single) = file.value()?;
            (names, clusters, starts, place_labels) =
                (file.dictionary()?, file.clusters()?, file.array()?, file.array()?);
        }
        let widened = |single: Array<f32>| Vec::from_iter(single.iter().map(|&x| x.into())).into();
        let weights = if is_single { widened(file.array()?) } else { file.array()? };
        let layout = if starts.is_empty() {
            Layout::all(names.len(), bias.len())
        } else {
            Layout::from_parts(bias.len(), starts, place_labels)
        };
        let table = layout.and_then(|layout| Weights::new(layout, weights)).map_err(Error::from);
        let invalid = |reason: &dyn std::fmt::Display| file.invalid(reason);
        let model = table
            .and_then(|table| Model::of_table(table, bias))
            .map_err(|error| invalid(&error))?;
        if labels.len() == 1
            || model.classes() != labels.len().max(1)
            || model.features() != names.len()
        {
            return Err(invalid(&"the weights do not match the labels and features"));
        }
        let is_sound = |role| match role {
            Role::Number { mean } => f64::abs(mean) <= MAX_VALUE,
            Role::Text { ngrams } | Role::Terms { ngrams } => (1..=MAX_NGRAM).contains(&ngrams),
            Role::Category => true,
        };
        if !recipe.columns().iter().all(|column| is_sound(column.role)) {
            return Err(invalid(&"a column's settings are out of range"));
        }
        Ok(Self { model, labels, names, recipe, clusters })
    }
}
