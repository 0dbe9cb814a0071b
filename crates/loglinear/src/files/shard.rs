//! Shards of training data that no process holds whole, and what is learnt of them before a fit.

use serde::{Deserialize, Serialize};
use trellium_io::Labels;
use trellium_text::Vocabulary;

use super::cases::Strings;
use super::recipe::{Recipe, Role};
use super::terms::PIECE;
use super::training_set::{WORK, in_order};
use super::{Reading, Rows};
use crate::{Census, Error, Examples, Features, MAX_CLASSES, MAX_VALUE};

/// One part of some training data.
///
/// 1. The shards' [outlines](Self::outline) merge, and are [completed](Outline::complete).
/// 2. Under that outline each shard is [numbered](Self::numbered), and takes a [`census`](Self::census).
/// 3. A [`Plan`](crate::Plan) is made from the merged censuses. It fits the sum of the losses of each shard's
///    [`examples`](Self::examples).
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Shard {
    recipe: Recipe,
    names: Vocabulary,
    pub(super) features: Features<f64>,
    labels: Strings,
    pub(super) weights: Vec<f64>,
}

/// The columns, features and labels of some shards.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Outline {
    pub(super) recipe: Recipe,
    pub(super) names: Vocabulary,
    pub(super) labels: Vocabulary,
    /// The total weight of each label.
    pub(super) totals: Vec<f64>,
    /// Each numeric column's sum, and the rows that have a value there.
    sums: Vec<[f64; 2]>,
    entries: usize,
    /// What the weights of each label's rows are multiplied by.
    pub(super) balance: Vec<f64>,
}

impl Reading {
    /// Gives each column the use that it has in another shard's `outline`, unless it has been given one.
    pub fn like_shard(self, outline: &Outline) -> Self {
        self.following(&outline.recipe)
    }
}

impl Shard {
    /// Takes some `rows`, which must not be lists of candidates.
    pub fn new(Rows { recipe, mut cases, .. }: Rows) -> Result<Self, Error> {
        if cases.has_groups() {
            return Err(cases
                .source()
                .error("a reranker needs all its lists in one process")
                .into());
        }
        cases.share_labels();
        (0..cases.len()).try_for_each(|row| cases.label(row).map(drop))?;
        Ok(Self {
            recipe,
            names: cases.names,
            features: cases.features,
            labels: cases.labels,
            weights: cases.weights,
        })
    }

    /// The number of features in all its rows together.
    pub fn entries(&self) -> usize {
        self.features.entries()
    }

    /// Its own outline.
    pub fn outline(&self) -> Outline {
        let mut totals = vec![0.0; self.labels.distinct.len()];
        self.labels
            .ids
            .iter()
            .zip(&self.weights)
            .for_each(|(&label, weight)| totals[label as usize] += weight);
        let mut by_feature = vec![[0.0, self.weights.len() as f64]; self.names.len()];
        for (id, value) in self.features.rows().flat_map(|row| row.iter()) {
            let [sum, rows] = &mut by_feature[id as usize];
            if value.is_nan() { *rows -= 1.0 } else { *sum += value }
        }
        let sums = self.recipe.columns().iter().map(|column| {
            self.names.id(&column.prefix).map_or([0.0; 2], |id| by_feature[id as usize])
        });
        let (recipe, names, labels) =
            (self.recipe.clone(), self.names.clone(), self.labels.distinct.clone());
        Outline {
            recipe,
            names,
            labels,
            totals,
            sums: sums.collect(),
            entries: self.features.entries(),
            balance: Vec::new(),
        }
    }

    /// This shard with the numbers that the `outline` of all gives its features and labels, and with its gaps filled.
    pub fn numbered(&self, outline: &Outline) -> Self {
        let (mut ids, mut means) = (Vec::new(), vec![0.0; self.names.len()]);
        outline.names.ids(self.names.iter(), |id| ids.push(id));
        for column in outline.recipe.columns() {
            if let (Role::Number { mean }, Some(id)) = (column.role, self.names.id(&column.prefix))
            {
                means[id as usize] = mean;
            }
        }
        let entry = |(id, value): (u32, f64)| {
            Some((ids[id as usize]?, if value.is_nan() { means[id as usize] } else { value }))
        };
        let features = self.features.rows().map(|row| row.iter().filter_map(entry)).collect();
        // Only a row that counts for nothing can have a label that is no class.
        let equal = Labels::of(&outline.labels);
        let classes =
            Vec::from_iter(self.labels.distinct.iter().map(|label| equal.id(label).unwrap_or(0)));
        let ids = Vec::from_iter(self.labels.ids.iter().map(|&id| classes[id as usize]));
        let weights = ids
            .iter()
            .zip(&self.weights)
            .map(|(&class, weight)| weight * outline.balance.get(class as usize).unwrap_or(&1.0))
            .collect();
        let labels = Strings { distinct: outline.labels.clone(), ids };
        Self { recipe: Recipe::Svmlight, names: Vocabulary::new(), features, labels, weights }
    }

    /// The rows of a numbered shard, counted.
    pub fn census(&self) -> Census {
        Census::of(
            &self.features,
            self.labels.ids.iter().copied().enumerate().filter(|&(row, _)| self.weights[row] > 0.0),
        )
    }

    /// A numbered shard with only the features that it uses, and the place among all the weights of each of its own.
    pub fn compacted(self, outline: &Outline) -> (Self, Vec<u32>) {
        let ((used, features), classes) = (self.features.compacted(), outline.labels.len() as u32);
        // The biases follow the last feature's weights.
        let rows = used.into_iter().chain([outline.names.len() as u32]);
        (Self { features, ..self }, rows.flat_map(|id| id * classes..(id + 1) * classes).collect())
    }

    /// The examples of a compacted shard, for its [`LogLoss`](crate::LogLoss).
    pub fn examples(&self) -> Result<Examples<'_>, Error> {
        Examples::shard(&self.features, &self.labels.ids, 0, self.labels.distinct.len())?
            .weights(&self.weights)
    }
}

impl Outline {
    /// The outline of these shards and then those of `other`.
    pub fn merge(mut self, other: &Self) -> Result<Self, Error> {
        let columns = |outline: &Self| {
            Vec::from_iter(
                outline
                    .recipe
                    .columns()
                    .iter()
                    .map(|column| format!("{} ({})", column.name, column.role)),
            )
        };
        if columns(&self) != columns(other) {
            let [own, other] = [&self, other].map(|outline| columns(outline).join(", "));
            return Err(trellium_io::Source::from("the shards")
                .error(format!("one has the columns [{own}], and another [{other}]"))
                .into());
        }
        self.names.merge(&other.names);
        let labels = self.labels.merge(&other.labels);
        self.totals.resize(self.labels.len(), 0.0);
        labels
            .into_iter()
            .zip(&other.totals)
            .for_each(|(label, total)| self.totals[label as usize] += total);
        self.sums
            .as_flattened_mut()
            .iter_mut()
            .zip(other.sums.as_flattened())
            .for_each(|(sum, own)| *sum += own);
        Ok(Self { entries: self.entries + other.entries, ..self })
    }

    /// The same without its features, which is enough for [`Reading::like_shard`].
    pub fn columns_only(self) -> Self {
        Self { names: Vocabulary::new(), ..self }
    }

    /// Settles the classes and the means, once every shard is in. If `is_balanced`, each class counts as much as any other.
    pub fn complete(mut self, is_balanced: bool) -> Result<Self, Error> {
        /// The most weights: each is sent in every round.
        const FULL: usize = 1 << 26;
        let mut equal = Labels::default();
        let counted =
            Vec::from_iter(self.labels.iter().zip(&self.totals).filter(|(_, total)| **total > 0.0));
        counted.iter().for_each(|(label, _)| _ = equal.intern(label));
        let labels = in_order(equal.spellings());
        let (classes, equal) = (labels.len(), Labels::of(&labels));
        let mut totals = vec![0.0; classes];
        counted
            .into_iter()
            .for_each(|(label, total)| totals[equal.id(label).unwrap_or(0) as usize] += total);
        if !(2..=MAX_CLASSES).contains(&classes) {
            return Err(Error::Classes(classes));
        }
        if self.entries.saturating_mul(classes) > WORK {
            self.names = self.names.iter().filter(|name| !name.contains(PIECE)).collect();
        }
        if self.names.len().saturating_mul(classes) > FULL {
            let what = format!(
                "{} features × {classes} classes are over the limit of {FULL}",
                self.names.len()
            );
            return Err(trellium_io::Source::from("the shards").error(what).into());
        }
        if let Recipe::Table { columns, .. } = &mut self.recipe {
            for (column, [sum, rows]) in columns.iter_mut().zip(&self.sums) {
                if let Role::Number { mean } = &mut column.role {
                    *mean = (sum / rows.max(1.0)).clamp(-MAX_VALUE, MAX_VALUE);
                }
            }
        }
        let each = totals.iter().sum::<f64>() / classes as f64;
        let balance =
            totals.iter().map(|total| if is_balanced { each / total } else { 1.0 }).collect();
        Ok(Self { labels, totals, balance, ..self })
    }
}
