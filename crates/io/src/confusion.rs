//! Predicted labels tallied against the true ones.

use foldhash::HashMap;
use serde::Serialize;

use crate::Vocabulary;

/// How often each true label was predicted as each label. A rate of nothing is 0.
#[derive(Debug, Clone, Default)]
pub struct Confusion {
    labels: Vocabulary,
    counts: HashMap<(u32, u32), u64>,
}

/// How well one label is predicted.
#[derive(Debug, Clone, PartialEq, Serialize)]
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
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Mistake {
    /// The true label.
    pub truth: String,
    /// The label that was predicted.
    pub predicted: String,
    /// How often.
    pub count: u64,
}

impl Confusion {
    /// An empty tally.
    pub fn new() -> Self {
        Self::default()
    }

    /// Tallies one case.
    #[inline]
    pub fn add(&mut self, truth: &str, predicted: &str) {
        self.add_many(truth, predicted, 1);
    }

    /// Tallies `count` like cases.
    pub fn add_many(&mut self, truth: &str, predicted: &str, count: u64) {
        if count > 0 {
            let pair = (self.labels.intern(truth), self.labels.intern(predicted));
            *self.counts.entry(pair).or_default() += count;
        }
    }

    /// Adds the cases of `other`.
    pub fn merge(&mut self, other: &Self) {
        for (&(truth, predicted), &count) in &other.counts {
            self.add_many(&other.labels[truth], &other.labels[predicted], count);
        }
    }

    /// The number of cases.
    pub fn total(&self) -> u64 {
        self.counts.values().sum()
    }

    /// The number of wrong predictions.
    pub fn errors(&self) -> u64 {
        self.counts.iter().filter(|((truth, predicted), _)| truth != predicted).map(|e| e.1).sum()
    }

    /// The share of right predictions.
    pub fn accuracy(&self) -> f64 {
        rate(self.total() - self.errors(), self.total())
    }

    /// Every label that is true or predicted somewhere, sorted.
    pub fn labels(&self) -> Vec<&str> {
        let mut labels: Vec<_> = self.labels.iter().collect();
        labels.sort_unstable();
        labels
    }

    /// How often `truth` was predicted as `predicted`.
    pub fn count(&self, truth: &str, predicted: &str) -> u64 {
        let pair = self.labels.id(truth).zip(self.labels.id(predicted));
        pair.and_then(|pair| self.counts.get(&pair)).copied().unwrap_or(0)
    }

    /// The scores of each of the [`labels`](Self::labels).
    pub fn classes(&self) -> Vec<ClassScores> {
        let mut tallies = vec![[0; 3]; self.labels.len()];
        for (&(truth, predicted), &count) in &self.counts {
            tallies[truth as usize][0] += if truth == predicted { count } else { 0 };
            tallies[predicted as usize][1] += count;
            tallies[truth as usize][2] += count;
        }
        let mut classes: Vec<_> = (self.labels.iter().zip(tallies))
            .map(|(label, [right, said, support])| ClassScores::new(label, right, said, support))
            .collect();
        classes.sort_unstable_by(|a, b| a.label.cmp(&b.label));
        classes
    }

    /// Every kind of mistake, the commonest first.
    pub fn mistakes(&self) -> Vec<Mistake> {
        let mut mistakes: Vec<_> = (self.counts.iter())
            .filter(|((truth, predicted), _)| truth != predicted)
            .map(|(&(truth, predicted), &count)| Mistake {
                truth: self.labels[truth].to_owned(),
                predicted: self.labels[predicted].to_owned(),
                count,
            })
            .collect();
        mistakes.sort_unstable_by(|a, b| {
            (b.count, &a.truth, &a.predicted).cmp(&(a.count, &b.truth, &b.predicted))
        });
        mistakes
    }
}

fn rate(part: u64, whole: u64) -> f64 {
    if whole == 0 { 0.0 } else { part as f64 / whole as f64 }
}
