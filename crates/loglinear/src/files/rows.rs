//! Labelled rows as they were read, before anything is learnt from them.

use trellium_io::{Schema, Setting, Text};
use trellium_text::Clusters;

use super::cases::{Cases, Names};
use super::columns::{Plan, plan};
use super::recipe::{MAX_NGRAM, Recipe, Role, table_cases};
use super::{Format, Reading, TrainingSet};
use crate::{BadSetting, Error};

/// Labelled rows, with their missing numbers still missing: all of some training data, or one [`Shard`](crate::Shard).
#[derive(Debug, Clone)]
pub struct Rows {
    pub(super) recipe: Recipe,
    pub(super) cases: Cases,
    pub(super) schema: Schema,
    pub(super) clusters: Option<Clusters>,
}

impl Reading {
    /// Reads labelled examples, and makes their features.
    pub fn training_set(&self, text: Text) -> Result<TrainingSet, Error> {
        TrainingSet::new(self.rows(text)?)
    }

    /// The first half of [`training_set`](Self::training_set).
    pub fn rows(&self, mut text: Text) -> Result<Rows, Error> {
        if !(1..=MAX_NGRAM).contains(&self.given.ngrams) {
            let value = self.given.ngrams as f64;
            return Err(BadSetting { name: "ngrams", value, expected: "1 to 5" }.into());
        }
        let (source, names) =
            (text.source().clone(), Names { known: None, clusters: self.clusters.as_ref() });
        let named = [&self.given.label, &self.given.group, &self.given.weight]
            .iter()
            .any(|name| name.is_some());
        let names_columns = named || !self.given.uses.is_empty();
        let (recipe, cases, schema) = match self.format_of(&mut text)? {
            Format::Lines => {
                return Err(source.error("plain text has no labels to train on").into());
            }
            Format::Svmlight if names_columns => {
                return Err(source.error("this is svmlight, which has no columns to name").into());
            }
            Format::Svmlight => (
                Recipe::Svmlight,
                self.cases(text, &Recipe::Svmlight, names)?,
                Schema::plain("svmlight"),
            ),
            format => {
                let table = self.table_options(format).read(text)?;
                let Plan { columns, mut places, schema, notes } = plan(&table, &self.given)?;
                places.id = places.find_id(&table, &columns)?;
                let mut cases = table_cases(&table, &columns, places, names)?;
                cases.notes = notes;

                let name =
                    |place: Option<usize>| place.map(|at| table.header().names()[at].clone());
                let (label, group) = (name(places.label).unwrap_or_default(), name(places.group));
                (Recipe::Table { label, group, columns }, cases, schema)
            }
        };
        if self.clusters.is_some()
            && !recipe.columns().iter().any(|column| matches!(column.role, Role::Terms { .. }))
        {
            return Err(source
                .error("word vectors need a column of text")
                .remedy("name one with", Setting::Text, "")
                .into());
        }
        Ok(Rows { recipe, cases, schema, clusters: self.clusters.clone() })
    }
}
