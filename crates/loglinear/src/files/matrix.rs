//! Classifiers of rows that are already numbers in memory.

use trellium_io::{Schema, Source};

use super::cases::{About, Cases};
use super::recipe::{Column, Recipe};
use super::{Classifier, Role, Rows, TrainingSet};
use crate::{Error, Features};

impl TrainingSet {
    /// Rows of finite `features`, each with its label and its weight. With names for its `columns` the
    /// classifier reads tables. Without, it reads svmlight, whose ids are the features' numbers.
    pub fn of_matrix(
        features: Features<f64>,
        columns: Option<&[String]>,
        labels: &[String],
        weights: &[f64],
    ) -> Result<Self, Error> {
        Self::new(Rows::of_matrix(features, columns, labels, weights)?)
    }
}

impl Rows {
    /// As [`TrainingSet::of_matrix`].
    pub fn of_matrix(
        features: Features<f64>,
        columns: Option<&[String]>,
        labels: &[String],
        weights: &[f64],
    ) -> Result<Self, Error> {
        Error::unless_length("labels", labels.len(), features.len())?;
        Error::unless_length("weights", weights.len(), features.len())?;
        let mut cases = Cases::new(&Source::from("the matrix"));
        for (row, (label, &weight)) in labels.iter().zip(weights).enumerate() {
            cases.end_row(About {
                line: row + 1,
                label,
                weight: Some(weight),
                ..About::default()
            })?;
        }
        cases.features = features;
        let schema = Schema::plain("matrix");
        let Some(columns) = columns else {
            cases.names = (0..cases.features.width()).map(|id| id.to_string()).collect();
            return Ok(Self { recipe: Recipe::Svmlight, cases, schema, clusters: None });
        };
        let columns = Vec::from_iter(
            columns.iter().map(|name| Column::new(name, Role::Number { mean: 0.0 })),
        );
        cases.names = columns.iter().map(|column| &column.prefix).collect();
        Error::unless_length(
            "distinct names of columns",
            cases.names.len(),
            columns.len().max(cases.features.width()),
        )?;
        let recipe = Recipe::Table { label: "label".to_owned(), group: None, columns };
        Ok(Self { recipe, cases, schema, clusters: None })
    }
}

impl Classifier {
    /// The probability of each class for rows as [`TrainingSet::of_matrix`] takes them.
    pub fn matrix_probabilities(&self, features: &Features<f64>) -> Result<Vec<f64>, Error> {
        let ids = match self.recipe.columns() {
            [] => Vec::from_iter((0..features.width()).map(|id| self.names.id(&id.to_string()))),
            columns => columns.iter().map(|column| self.names.id(&column.prefix)).collect(),
        };
        if features.width() <= ids.len() && (0..).zip(&ids).all(|(at, &id)| id == Some(at)) {
            return self.model.probabilities(features);
        }
        let known = |(id, value): (u32, f64)| Some(((*ids.get(id as usize)?)?, value));
        self.model.probabilities(&features.rows().map(|row| row.iter().filter_map(known)).collect())
    }
}
