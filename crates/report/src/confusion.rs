//! Predicted labels tallied against the true ones.

use std::collections::BTreeMap;

/// How often each true label was predicted as each label. A rate of nothing is 0.
#[derive(Debug, Clone, Default)]
pub struct Confusion {
    names: Vec<String>,
    numbers: BTreeMap<String, u32>,
    /// Each label's right predictions, which are most cases and need no look-up.
    right: Vec<u64>,
    wrong: BTreeMap<(u32, u32), u64>,
}

/// How well one label is predicted.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct ClassScores {
    /// The label.
    pub label: String,
    /// The share of its predictions that are right.
    pub precision: f64,
    /// The share of its true cases that are found.
    pub recall: f64,
    /// The harmonic mean of precision and recall.
    pub f1: f64,
    /// The number of its true cases.
    pub support: u64,
}

impl ClassScores {
    /// The scores of a label with `right` of its `predicted` cases among its `support` true ones.
    pub fn new(label: &str, right: u64, predicted: u64, support: u64) -> Self {
        Self {
            label: label.to_owned(),
            precision: rate(right, predicted),
            recall: rate(right, support),
            f1: rate(2 * right, predicted + support),
            support,
        }
    }
}

/// One label taken for another.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Mistake {
    /// The true label.
    pub truth: String,
    /// The label that was predicted.
    pub predicted: String,
    /// How often.
    pub count: u64,
}

impl Confusion {
    /// An empty tally, with these distinct labels numbered from 0.
    pub fn new(labels: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let mut confusion = Self::default();
        for label in labels {
            confusion.number(label.as_ref());
        }
        confusion
    }

    /// The number of a label, which is added if it is new: a true label that a model lacks, say.
    pub fn number(&mut self, label: &str) -> u32 {
        if let Some(&number) = self.numbers.get(label) {
            return number;
        }
        let number = self.names.len() as u32;
        self.names.push(label.to_owned());
        self.numbers.insert(label.to_owned(), number);
        self.right.push(0);
        number
    }

    /// Tallies one case.
    ///
    /// # Panics
    /// Like indexing, if a label has no such number.
    #[inline]
    pub fn add(&mut self, truth: u32, predicted: u32) {
        assert!((truth.max(predicted) as usize) < self.names.len(), "no such label");
        if truth == predicted {
            self.right[truth as usize] += 1;
        } else {
            *self.wrong.entry((truth, predicted)).or_default() += 1;
        }
    }

    /// Adds the cases of `other`. Labels are matched by name.
    pub fn merge(&mut self, other: &Self) {
        let numbers: Vec<u32> = other.names.iter().map(|name| self.number(name)).collect();
        for (&number, count) in numbers.iter().zip(&other.right) {
            self.right[number as usize] += count;
        }
        for (&(truth, predicted), count) in &other.wrong {
            let pair = (numbers[truth as usize], numbers[predicted as usize]);
            *self.wrong.entry(pair).or_default() += count;
        }
    }

    /// The number of cases.
    pub fn total(&self) -> u64 {
        self.right.iter().sum::<u64>() + self.errors()
    }

    /// The number of wrong predictions.
    pub fn errors(&self) -> u64 {
        self.wrong.values().sum()
    }

    /// The share of right predictions.
    pub fn accuracy(&self) -> f64 {
        rate(self.total() - self.errors(), self.total())
    }

    /// How often `truth` was predicted as `predicted`.
    pub fn count(&self, truth: &str, predicted: &str) -> u64 {
        match self.numbers.get(truth).zip(self.numbers.get(predicted)) {
            Some((truth, predicted)) if truth == predicted => self.right[*truth as usize],
            Some((&truth, &predicted)) => *self.wrong.get(&(truth, predicted)).unwrap_or(&0),
            None => 0,
        }
    }

    /// The scores of every label that is true or predicted somewhere, sorted by label.
    pub fn classes(&self) -> Vec<ClassScores> {
        let (mut said, mut support) = (self.right.clone(), self.right.clone());
        for (&(truth, predicted), count) in &self.wrong {
            said[predicted as usize] += count;
            support[truth as usize] += count;
        }
        let numbered = self.numbers.iter().map(|(label, &number)| (label, number as usize));
        numbered
            .filter(|&(_, at)| said[at] + support[at] > 0)
            .map(|(label, at)| ClassScores::new(label, self.right[at], said[at], support[at]))
            .collect()
    }

    /// Every kind of mistake, the commonest first.
    pub fn mistakes(&self) -> Vec<Mistake> {
        let mistake = |(&(truth, predicted), &count): (&(u32, u32), &u64)| Mistake {
            truth: self.names[truth as usize].clone(),
            predicted: self.names[predicted as usize].clone(),
            count,
        };
        let mut mistakes: Vec<_> = self.wrong.iter().map(mistake).collect();
        mistakes.sort_unstable_by(|a, b| {
            (b.count, &a.truth, &a.predicted).cmp(&(a.count, &b.truth, &b.predicted))
        });
        mistakes
    }
}

fn rate(part: u64, whole: u64) -> f64 {
    if whole == 0 { 0.0 } else { part as f64 / whole as f64 }
}
