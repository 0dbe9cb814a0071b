//! Training data: rows with classes, or lists of candidates.

use std::ops::Range;

use trellium_sparse::Layout;

use crate::{BadSetting, Error, Features, MAX_CLASSES, MAX_VALUE, MAX_WEIGHTS};

/// Features with the right answers, checked once.
///
/// Either way an example is a choice: of one class for a row, or of one row from a list.
#[derive(Debug, Clone)]
pub struct Examples<'a> {
    pub(crate) features: &'a Features<f64>,
    /// The number of features.
    pub(crate) width: usize,
    /// Scores to a row: 1 for lists.
    pub(crate) classes: usize,
    /// Where each example's scores start, then where the last ends.
    starts: Vec<usize>,
    /// A row for each example, with the places of its right answers among its scores.
    answers: Features,
    pub(crate) weights: Vec<f64>,
    /// One for each feature, or none.
    pub(crate) scalings: Vec<Scaling>,
}

/// How a feature is scaled before its weight is penalised. A model's weights are for the features as given.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scaling {
    /// Not at all.
    AsGiven,
    /// By its spread, so that its units do not matter.
    Measurement,
    /// As a word of a text: by how much it favours a class.
    Term,
    /// As a term, but less: one of the many pieces of a word.
    Piece,
}

impl<'a> Examples<'a> {
    /// A row of `features` for each of the `labels`, which number the classes from 0 with no gap.
    pub fn classes(features: &'a Features<f64>, labels: &[u32]) -> Result<Self, Error> {
        let examples = Self::shard(features, labels, 0, 0)?;
        examples.check().map(|()| examples)
    }

    /// A part of some training data that has at least `width` features and so many `classes` in all.
    /// Some of them may not occur here.
    pub fn shard(
        features: &'a Features<f64>,
        labels: &[u32],
        width: usize,
        classes: usize,
    ) -> Result<Self, Error> {
        Error::unless_length("labels", labels.len(), features.len())?;
        let classes = labels.iter().fold(classes, |most, &label| most.max(label as usize + 1));
        if !(2..=MAX_CLASSES).contains(&classes) {
            return Err(Error::Classes(classes));
        }
        let starts = (0..=labels.len()).map(|row| row * classes).collect();
        Self::new(
            features,
            [width, classes],
            starts,
            labels.iter().map(|&label| [(label, 1.0)]).collect(),
        )
    }

    /// Lists of candidates for reranking. `features` has a row for each candidate, list after
    /// list, and `lengths` gives the size of each list. The candidates of highest `relevance` in
    /// a list are its right answers, in equal shares. A list whose candidates all tie is left out.
    pub fn lists(
        features: &'a Features<f64>,
        lengths: &[usize],
        relevance: &[f64],
    ) -> Result<Self, Error> {
        let total = lengths.iter().fold(0_usize, |total, &length| total.saturating_add(length));
        Error::unless_length("candidates in the lists", total, features.len())?;
        Error::unless_length("relevances", relevance.len(), features.len())?;
        if let Some(&value) = relevance.iter().find(|value| !value.is_finite()) {
            return Err(
                BadSetting { name: "a relevance", value, expected: "a finite number" }.into()
            );
        }
        let (mut starts, mut answers) = (vec![0], Features::new());
        for &length in lengths {
            let start = starts[starts.len() - 1];
            answers.push_row(highest(&relevance[start..start + length]).map(|at| (at as u32, 1.0)));
            starts.push(start + length);
        }
        let examples = Self::new(features, [0, 1], starts, answers)?;
        examples.check().map(|()| examples)
    }

    fn new(
        features: &'a Features<f64>,
        [width, classes]: [usize; 2],
        starts: Vec<usize>,
        answers: Features,
    ) -> Result<Self, Error> {
        let width = features.width().max(width);
        // Finding the pairs of a feature and a class that occur takes a bit for each.
        for (what, count, each) in
            [("features", width, classes.div_ceil(32)), ("rows", features.len(), classes)]
        {
            if count.saturating_mul(each) > MAX_WEIGHTS {
                return Err(Error::TooLarge { what, count, classes });
            }
        }
        check_values(features)?;
        let ones = vec![1.0; answers.len()];
        Self {
            features,
            width,
            classes,
            starts,
            answers,
            weights: Vec::new(),
            scalings: Vec::new(),
        }
        .weights(&ones)
    }

    /// How much each row, or each list, counts: a weight of 2 is the same as two copies.
    pub fn weights(mut self, weights: &[f64]) -> Result<Self, Error> {
        Error::unless_length("weights", weights.len(), self.len())?;
        if let Some(&value) = weights.iter().find(|weight| !(0.0..=MAX_VALUE).contains(*weight)) {
            return Err(BadSetting { name: "a weight", value, expected: "0 to 1e50" }.into());
        }
        let teaches = |example| self.answers(example).len() < self.scores(example).len();
        self.weights =
            (0..self.len()).map(|at| if teaches(at) { weights[at] } else { 0.0 }).collect();
        Ok(self)
    }

    /// Says how each feature is scaled. Those past the end stay as given.
    pub fn scaled(self, mut scalings: Vec<Scaling>) -> Self {
        scalings.resize(self.width, Scaling::AsGiven);
        if scalings.iter().all(|&own| own == Scaling::AsGiven) {
            scalings.clear();
        }
        Self { scalings, ..self }
    }

    /// Gives every class the same total weight, and keeps the sum.
    pub fn balanced(mut self) -> Self {
        let totals = self.class_weights();
        let each = totals.iter().sum::<f64>() / totals.len() as f64;
        self.weights = (0..self.len())
            .map(|at| self.weights[at] * each / totals[self.class(at)].max(f64::MIN_POSITIVE))
            .collect();
        self
    }

    /// The pairs of a feature and a class that get a weight: all of them, or if they are too many, those that occur.
    pub(crate) fn layout(&self) -> Result<Layout, Error> {
        /// The most weights in a full table.
        const FULL: usize = 1 << 26;
        /// The most in any other: L-BFGS keeps some 16 copies.
        const SPARSE: usize = 1 << 27;
        if self.width.saturating_mul(self.classes) <= FULL || !self.has_bias() {
            return Ok(Layout::all(self.width, self.classes)?);
        }
        let pairs = self
            .features
            .rows()
            .enumerate()
            .flat_map(|(at, row)| row.ids().iter().map(move |&id| (id, self.class(at) as u32)));
        let layout = Layout::of_pairs(
            pairs,
            &self.features.counts(self.width),
            self.classes,
            (self.len() / 2) as u32,
        )?;
        if layout.size() > SPARSE {
            Err(Error::TooLarge { what: "features", count: self.width, classes: self.classes })
        } else {
            Ok(layout)
        }
    }

    pub(crate) fn is_term(&self, feature: usize) -> bool {
        matches!(self.scalings.get(feature), Some(Scaling::Term | Scaling::Piece))
    }

    /// Whether a fit has something to learn about every class.
    pub(crate) fn check(&self) -> Result<(), Error> {
        match self.class_weights().iter().position(|&total| total == 0.0) {
            Some(class) if self.has_bias() => Err(Error::EmptyClass(class)),
            Some(_) => Err(Error::NoPreference),
            None => Ok(()),
        }
    }

    /// The number of rows, or of lists.
    pub(crate) fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// A bias that all candidates of a list share would cancel.
    pub(crate) fn has_bias(&self) -> bool {
        self.classes > 1
    }

    #[inline]
    pub(crate) fn answers(&self, example: usize) -> &[u32] {
        self.answers.row(example).ids()
    }

    /// The class of a row, and 0 for a list.
    #[inline]
    pub(crate) fn class(&self, example: usize) -> usize {
        if self.has_bias() { self.answers(example)[0] as usize } else { 0 }
    }

    #[inline]
    pub(crate) fn scores(&self, example: usize) -> Range<usize> {
        self.starts[example]..self.starts[example + 1]
    }

    pub(crate) fn rows(&self, examples: Range<usize>) -> Range<usize> {
        if self.has_bias() {
            examples
        } else {
            self.starts[examples.start]..self.starts[examples.end]
        }
    }

    /// The total weight of each class, or of all lists.
    pub(crate) fn class_weights(&self) -> Vec<f64> {
        let mut totals = vec![0.0; self.classes];
        self.weights.iter().enumerate().for_each(|(at, weight)| totals[self.class(at)] += weight);
        totals
    }
}

/// The places of the highest of `values`.
pub(crate) fn highest(values: &[f64]) -> impl Iterator<Item = usize> {
    let top = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    (0..values.len()).filter(move |&at| values[at] == top)
}

pub(crate) fn check_values(features: &Features<f64>) -> Result<(), Error> {
    let fault = features.find_beyond(MAX_VALUE);
    fault.map_or(Ok(()), |(row, feature, value)| Err(Error::Value { row, feature, value }))
}
