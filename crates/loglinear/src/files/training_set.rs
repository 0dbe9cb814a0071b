//! Labelled cases, and the classifier that they train.

use std::ops::ControlFlow;

use trellium_io::{Labels, Schema, Setting, is_missing, near_twins, parse_number, quoted};
use trellium_text::{Clusters, Dictionary, Vocabulary};

use super::columns::learn_means;
use super::recipe::Recipe;
use super::{Cases, Classifier, Rows};
use crate::{Error, Examples, Fit, MAX_CLASSES, Model, Progress, Softmax, Stopped};

/// With more entries × classes, a pass takes seconds. So much data has little need of pieces.
pub(super) const WORK: usize = 1 << 32;

/// The examples of a file, from [`Reading::training_set`](crate::Reading::training_set).
#[derive(Debug, Clone)]
pub struct TrainingSet {
    recipe: Recipe,
    cases: Cases,
    /// In sorted order; empty for lists.
    labels: Vocabulary,
    start: Option<Model>,
    schema: Schema,
    /// The rows of the file, before any were copied for further labels.
    rows: usize,
    clusters: Option<Clusters>,
    is_balanced: bool,
    is_standardised: bool,
}

impl TrainingSet {
    /// Takes some rows for all the training data.
    pub fn new(Rows { mut recipe, mut cases, schema, clusters }: Rows) -> Result<Self, Error> {
        if let Recipe::Table { columns, .. } = &mut recipe {
            learn_means(&mut cases, columns);
        }
        if cases.features.width() == 0 {
            return Err(cases.source().error("no row has a feature other than 0").into());
        }
        let rows = cases.len();
        let labels = if cases.has_groups() { Vocabulary::new() } else { classes(&mut cases)? };
        if cases.features.entries().saturating_mul(labels.len()) > WORK {
            cases.drop_pieces();
        }
        Ok(Self {
            recipe,
            cases,
            labels,
            start: None,
            schema,
            rows,
            clusters,
            is_balanced: false,
            is_standardised: false,
        })
    }

    /// Makes the fit begin at `start`, whose features and classes are matched by name. The rows may
    /// bring new ones. Features that no row has keep their weights.
    pub fn start(mut self, start: &Classifier) -> Result<Self, Error> {
        let (source, classes) = (self.cases.source().clone(), self.labels.len().max(1));
        if start.is_reranker() != self.labels.is_empty() {
            return Err(source.error("only one of the start and these rows ranks lists").into());
        }
        let equal = Labels::of(&self.labels);
        let class = |label| {
            let lacks = || source.error(format!("no row has the start's class {}", quoted(label)));
            equal.id(label).ok_or_else(lacks)
        };
        let mut labels = start.labels.iter().map(class).collect::<Result<Vec<_>, _>>()?;
        labels.resize(start.model.classes(), 0);
        let names = &mut self.cases.names;
        let features = Vec::from_iter(start.names.iter().map(|name| names.intern(name)));
        let table = start.model.table.renumbered((&features, names.len()), (&labels, classes))?;
        let mut bias = vec![0.0; classes];
        labels.iter().zip(start.model.bias()).for_each(|(&to, &own)| bias[to as usize] = own);
        Ok(Self { start: Some(Model::of_table(table, bias)?), ..self })
    }

    /// Makes every class count as much as any other, however few its rows.
    pub fn balanced(self, is_balanced: bool) -> Self {
        Self { is_balanced, ..self }
    }

    /// Penalises each numeric column's weights in units of its spread, as a fit with no given penalty does anyway.
    pub fn standardised(self, is_standardised: bool) -> Self {
        Self { is_standardised, ..self }
    }

    /// How the file was read.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The number of rows in the file.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The rows, with notes on how they were read.
    pub fn cases(&self) -> &Cases {
        &self.cases
    }

    /// The examples, for [`Softmax::cross_validate`].
    pub fn examples(&self) -> Result<Examples<'_>, Error> {
        let Self { cases, labels, .. } = self;
        let examples = if labels.is_empty() {
            let lists = cases.lists()?;
            let lengths: Vec<usize> = lists.iter().map(|list| list.len()).collect();
            let weights: Vec<f64> = lists.iter().map(|list| cases.weights[list.start]).collect();
            Examples::lists(&cases.features, &lengths, &cases.relevance()?)
                .and_then(|lists| lists.weights(&weights))
        } else {
            let equal = Labels::of(labels);
            let classes = Vec::from_iter(cases.labels.distinct.iter().map(|name| equal.id(name)));
            let class = |&id: &u32| classes[id as usize].unwrap_or(0);
            Examples::classes(
                &cases.features,
                &cases.labels.ids.iter().map(class).collect::<Vec<_>>(),
            )
            .and_then(|rows| rows.weights(&cases.weights))
        };
        let examples = examples
            .map_err(|error| cases.source().error(error))?
            .scaled(self.recipe.scalings(&cases.names, self.is_standardised));
        Ok(if self.is_balanced { examples.balanced() } else { examples })
    }

    /// Trains a classifier, or a reranker if the rows are in lists.
    pub fn fit(self, trainer: &Softmax) -> Result<Fit<Classifier>, Error> {
        self.fit_with(trainer, |_| ControlFlow::Continue(()))
    }

    /// As [`fit`](Self::fit), and tells `progress` of each iteration. Weights of 0 are left out of the classifier.
    pub fn fit_with(
        mut self,
        trainer: &Softmax,
        progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Fit<Classifier>, Error> {
        self.is_standardised |= !trainer.has_given_penalty();
        let Fit { mut model, mut report, method, separation } =
            trainer.fit_with(&self.examples()?, self.start.as_ref(), progress)?;
        let Self { recipe, labels, cases, clusters, .. } = self;
        let mut kept = Vec::from_iter(0..model.features() as u32);
        if let Some(separation) = separation {
            // Features keep their numbers, by which the separation names one.
            let feature = |id| format!("feature {}", quoted(&cases.names[id]));
            let class = |class| format!("class {}", quoted(&labels[class as u32]));
            report.stopped = Stopped::Diverged { cause: separation.describe(feature, class) };
        } else if model.table.count() < model.table.values().len()
            || !model.table.layout().parts().0.is_empty()
        {
            (kept, model.table) = model.table.pruned(&[])?;
        }
        let names = Dictionary::new(kept.iter().map(|&id| &cases.names[id]));
        let names = names.map_err(|error| cases.source().error(error))?;
        Ok(Fit {
            model: Classifier { model, labels, names, recipe, clusters },
            report,
            method,
            separation,
        })
    }
}

/// The labels of the rows that count: numbers in order of size, then words.
fn classes(cases: &mut Cases) -> Result<Vocabulary, trellium_io::Error> {
    cases.share_labels();
    let mut equal = Labels::default();
    for row in 0..cases.len() {
        let label = cases.label(row)?;
        if cases.weights[row] > 0.0 {
            equal.intern(label);
        }
    }
    let labels = equal.spellings();
    let (count, rows) = (labels.len(), cases.len());
    let fault = match count {
        0 => Some("every row has a weight of 0".to_owned()),
        1 => {
            Some(format!("every row has the label {}; two classes are needed", quoted(&labels[0])))
        }
        _ if count > MAX_CLASSES => {
            Some(format!("{count} labels are over the limit of {MAX_CLASSES}"))
        }
        _ if count > 20 && 4 * count > 3 * rows => Some(format!("{rows} rows have {count} labels")),
        _ => None,
    };
    if let Some(fault) = fault {
        return Err(cases.source().error(fault).remedy(
            "name the column of classes with",
            Setting::Label,
            "",
        ));
    }
    cases.notes.extend(near_twins(labels, "the labels"));
    let absent = labels.iter().find(|label| label.len() > 1 && is_missing(label));
    cases
        .notes
        .extend(absent.map(|label| format!("the label {} counts as a class", quoted(label))));
    Ok(in_order(labels))
}

pub(super) fn in_order(labels: &Vocabulary) -> Vocabulary {
    let mut sorted: Vec<&str> = labels.iter().collect();
    let number = |label: &str| parse_number(label).unwrap_or(f64::INFINITY);
    sorted.sort_unstable_by(|a, b| number(a).total_cmp(&number(b)).then(a.cmp(b)));
    sorted.into_iter().collect()
}
