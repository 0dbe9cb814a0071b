//! Labelled cases, and the classifier that they train.

use std::ops::ControlFlow;

use rayon::prelude::*;
use trellium_io::{Vocabulary, is_missing, parse_number, quoted};

use super::columns::near_twins;
use super::recipe::Recipe;
use super::{Cases, Classifier};
use crate::{Error, Examples, Fit, MAX_CLASSES, Model, Progress, Softmax, Stopped};

/// The examples of a file, from [`Reading::training_set`](crate::Reading::training_set).
#[derive(Debug, Clone)]
pub struct TrainingSet {
    recipe: Recipe,
    cases: Cases,
    /// In sorted order; empty for lists.
    labels: Vocabulary,
}

impl TrainingSet {
    pub(super) fn new(recipe: Recipe, mut cases: Cases) -> Result<Self, Error> {
        if cases.features.width() == 0 {
            return Err(cases.source().error("no row has a feature other than 0").into());
        }
        let labels = if cases.has_groups() { Vocabulary::new() } else { classes(&mut cases)? };
        Ok(Self { recipe, cases, labels })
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
            let classes: Vec<_> =
                cases.labels.distinct.iter().map(|name| labels.id(name)).collect();
            let class = |&id: &u32| classes[id as usize].unwrap_or(0);
            Examples::classes(
                &cases.features,
                &cases.labels.ids.iter().map(class).collect::<Vec<_>>(),
            )
            .and_then(|rows| rows.weights(&cases.weights))
        };
        examples.map_err(|error| cases.source().error(error).into())
    }

    /// Trains a classifier, or a reranker if the rows are in lists.
    pub fn fit(self, trainer: &Softmax) -> Result<Fit<Classifier>, Error> {
        self.fit_with(trainer, |_| ControlFlow::Continue(()))
    }

    /// As [`fit`](Self::fit), and tells `progress` of each iteration. Features whose weights are
    /// all 0 are left out of the classifier.
    pub fn fit_with(
        self,
        trainer: &Softmax,
        progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Fit<Classifier>, Error> {
        let Fit { mut model, mut report, separation } =
            trainer.fit_with(&self.examples()?, progress)?;
        let Self { recipe, labels, cases } = self;
        let mut names = cases.names;
        let is_used = |id: &u32| model.weights_of(*id).iter().any(|&weight| weight != 0.0);
        let used: Vec<u32> = (0..names.len() as u32).into_par_iter().filter(is_used).collect();
        if let Some(separation) = separation {
            let feature = |id| format!("feature {}", quoted(&names[id]));
            let class = |class| format!("class {}", quoted(&labels[class as u32]));
            report.stopped = Stopped::Diverged { cause: separation.describe(feature, class) };
            // Features keep their numbers, by which the separation names one.
            let mut weights = model.weights().to_vec();
            weights.resize(names.len() * model.classes(), 0.0);
            model = Model::new(weights, model.bias().to_vec())?;
        } else if used.len() < names.len() {
            let weights = used.iter().flat_map(|&id| model.weights_of(id)).copied().collect();
            model = Model::new(weights, model.bias().to_vec())?;
            names = used.iter().map(|&id| &names[id]).collect();
        }
        Ok(Fit { model: Classifier { model, labels, names, recipe }, report, separation })
    }
}

/// The labels of the rows that count: numbers in order of size, then words.
fn classes(cases: &mut Cases) -> Result<Vocabulary, trellium_io::Error> {
    let mut labels = Vocabulary::new();
    for row in 0..cases.len() {
        let label = cases.label(row)?;
        if cases.weights[row] > 0.0 {
            labels.intern(label);
        }
    }
    let (count, rows) = (labels.len(), cases.len());
    let fault = match count {
        0 => Some("every row has a weight of 0".to_owned()),
        1 => {
            Some(format!("every row has the label {}; two classes are needed", quoted(&labels[0])))
        }
        _ if count > MAX_CLASSES => {
            Some(format!("{count} labels are over the limit of {MAX_CLASSES}"))
        }
        _ if count > 50 && 4 * count > 3 * rows => Some(format!("{rows} rows have {count} labels")),
        _ => None,
    };
    if let Some(fault) = fault {
        return Err(cases.source().error(format!("{fault}; check that --label names the classes")));
    }
    cases.notes.extend(near_twins(&labels, "the labels"));
    let absent = labels.iter().find(|label| label.len() > 1 && is_missing(label));
    cases
        .notes
        .extend(absent.map(|label| format!("the label {} counts as a class", quoted(label))));
    let mut sorted: Vec<&str> = labels.iter().collect();
    let number = |label: &str| parse_number(label).unwrap_or(f64::INFINITY);
    sorted.sort_unstable_by(|a, b| number(a).total_cmp(&number(b)).then(a.cmp(b)));
    Ok(sorted.into_iter().collect())
}
