//! Classifying sequences, with one model a class.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use trellium_report::Confusion;

use crate::error::check_length;
use crate::parameters::check_distributions;
use crate::shape::check_count;
use crate::{Em, Error, Hmm, MAX_CLASSES, Progress, Report, Sequences};

/// A model and a prior probability for each class.
#[derive(Clone, Debug)]
pub struct Classifier {
    labels: Vec<String>,
    priors: Vec<f64>,
    models: Vec<Hmm>,
}

/// A fitted classifier, and how the fit of each class went.
#[derive(Clone, Debug)]
pub struct ClassifierFit {
    /// The classifier.
    pub model: Classifier,
    /// A report for each of its labels.
    pub reports: Vec<Report>,
}

impl ClassifierFit {
    /// The fits of all classes taken as one: see [`Report::merge`].
    pub fn report(&self) -> Report {
        Report::merge(&self.reports)
    }
}

/// How well a classifier does on labelled sequences.
#[derive(Clone, Debug)]
pub struct Evaluation {
    /// True labels against predictions.
    pub confusion: Confusion,
    /// Each sequence's log-likelihood under its true class; `None` if the classifier lacks that class.
    pub log_likelihoods: Vec<Option<f64>>,
}

impl Classifier {
    /// A classifier from the label, the prior probability and the model of each class.
    ///
    /// # Errors
    /// If the three differ in length, the priors are no distribution, a label is repeated, or the
    /// models differ in their dimensions.
    pub fn new(labels: Vec<String>, mut priors: Vec<f64>, models: Vec<Hmm>) -> Result<Self, Error> {
        check_count("classes", labels.len(), MAX_CLASSES)?;
        check_length("priors", priors.len(), labels.len())?;
        check_length("models", models.len(), labels.len())?;
        check_distributions("priors", &mut priors, labels.len())?;
        for (index, model) in models.iter().enumerate() {
            check_length("a frame", model.shape().dimensions, models[0].shape().dimensions)?;
            check_length("a frame", model.width(), models[0].width())?;
            if labels[..index].contains(&labels[index]) {
                return Err(Error::Parameter {
                    group: "labels",
                    index,
                    problem: "is a repeat".into(),
                });
            }
        }
        Ok(Self { labels, priors, models })
    }

    /// The names of the classes.
    pub fn labels(&self) -> &[String] {
        &self.labels
    }

    /// The prior probability of each class.
    pub fn priors(&self) -> &[f64] {
        &self.priors
    }

    /// The model of each class.
    pub fn models(&self) -> &[Hmm] {
        &self.models
    }

    /// ln p(sequence | class), as sequences × classes.
    pub fn log_likelihoods(&self, sequences: &Sequences) -> Result<Vec<f64>, Error> {
        let by_class = self.models.iter().map(|model| model.log_likelihoods(sequences));
        let by_class = by_class.collect::<Result<Vec<_>, _>>()?;
        Ok((0..sequences.len())
            .flat_map(|at| by_class.iter().map(move |class| class[at]))
            .collect())
    }

    /// Turns one sequence's row of [`Classifier::log_likelihoods`] into p(class | sequence), and
    /// returns the most probable class: the first, of equals.
    pub fn posterior(&self, row: &mut [f64]) -> usize {
        row.iter_mut().zip(&self.priors).for_each(|(score, prior)| *score += prior.ln());
        let best = (0..row.len()).min_by(|&a, &b| row[b].total_cmp(&row[a]));
        trellium_simd::softmax(row);
        best.unwrap_or(0)
    }

    /// The most probable label of each sequence.
    pub fn predict(&self, sequences: &Sequences) -> Result<Vec<&str>, Error> {
        let mut scores = self.log_likelihoods(sequences)?;
        let rows = scores.chunks_mut(self.labels.len());
        Ok(rows.map(|row| self.labels[self.posterior(row)].as_str()).collect())
    }

    /// Compares predictions with the true label of each sequence.
    pub fn evaluate(
        &self,
        sequences: &Sequences,
        labels: &[impl AsRef<str>],
    ) -> Result<Evaluation, Error> {
        check_length("the labels", labels.len(), sequences.len())?;
        let (mut confusion, mut log_likelihoods) = (Confusion::new(&self.labels), Vec::new());
        for (row, label) in
            self.log_likelihoods(sequences)?.chunks_mut(self.labels.len()).zip(labels)
        {
            let truth = confusion.number(label.as_ref());
            log_likelihoods.push(row.get(truth as usize).copied());
            confusion.add(truth, self.posterior(row) as u32);
        }
        Ok(Evaluation { confusion, log_likelihoods })
    }
}

impl Em {
    /// Fits one model to the sequences of each label. The classes are sorted by label, share one
    /// floor, and get their shares of the sequences as priors.
    ///
    /// # Errors
    /// As [`Em::fit`], and unless there is a label for each sequence and at least two classes.
    pub fn fit_classes(
        &self,
        data: &Sequences,
        labels: &[impl AsRef<str>],
    ) -> Result<ClassifierFit, Error> {
        self.fit_classes_with(data, labels, |_| ControlFlow::Continue(()))
    }

    /// As [`Em::fit_classes`]. Classes are fitted side by side, and `progress` hears from each.
    pub fn fit_classes_with(
        &self,
        data: &Sequences,
        labels: &[impl AsRef<str>],
        progress: impl FnMut(Progress) -> ControlFlow<()> + Send,
    ) -> Result<ClassifierFit, Error> {
        check_length("the labels", labels.len(), data.len())?;
        let mut classes = BTreeMap::<&str, Vec<usize>>::new();
        for (sequence, label) in labels.iter().enumerate() {
            classes.entry(label.as_ref()).or_default().push(sequence);
        }
        self.fit_groups(data, &classes.into_iter().collect::<Vec<_>>(), &Mutex::new(progress))
    }

    fn fit_groups(
        &self,
        data: &Sequences,
        classes: &[(&str, Vec<usize>)],
        progress: &Mutex<dyn FnMut(Progress) -> ControlFlow<()> + Send + '_>,
    ) -> Result<ClassifierFit, Error> {
        check_count("classes", classes.len(), MAX_CLASSES)?;
        if let [(label, _)] = classes {
            return Err(Error::OneClass { label: (*label).to_owned() });
        }
        let entries = self.check(data).map(|shape| shape.components() * shape.covariance_len())?;
        check_count("covariance entries", entries * classes.len(), crate::MAX_COVARIANCE_ENTRIES)?;
        let plan = self.plan(data)?;
        // Once one class is told to stop, all are.
        let is_stopped = AtomicBool::new(false);
        let tell = |step| {
            if is_stopped.load(Relaxed)
                || progress.lock().unwrap_or_else(PoisonError::into_inner)(step).is_break()
            {
                is_stopped.store(true, Relaxed);
                return ControlFlow::Break(());
            }
            ControlFlow::Continue(())
        };
        let fit = |(label, members): &(&str, Vec<usize>)| {
            let fit = self.fit_planned(&data.select(members.iter().copied()), &plan, &mut &tell);
            fit.map_err(|cause| Error::InClass { label: (*label).to_owned(), cause: cause.into() })
        };
        let fits: Vec<_> = classes.par_iter().with_max_len(1).map(fit).collect();
        let fits = fits.into_iter().map(|fit| fit.map(|fit| (fit.model, fit.report)));
        let (models, reports) = fits.collect::<Result<_, _>>()?;
        let labels = classes.iter().map(|(label, _)| (*label).to_owned()).collect();
        let priors = classes.iter().map(|(_, members)| members.len() as f64 / data.len() as f64);
        Ok(ClassifierFit { model: Classifier::new(labels, priors.collect(), models)?, reports })
    }
}
