//! Scoring a classifier on labelled cases.

use trellium_io::{Labels, Setting};
use trellium_report::Confusion;
use trellium_simd::softmax;

use super::cases::each_label;
use super::{Cases, Classifier};
use crate::Error;
use crate::examples::highest;

/// How well a classifier does. Every row, or list, counts once.
#[derive(Debug, Clone, Default)]
pub struct Evaluation {
    /// The number of rows, or of lists.
    pub examples: usize,
    /// How many of them have a wrong best class or candidate.
    pub errors: usize,
    /// The mean of −ln P(right answer), over the examples whose label the model knows.
    pub log_loss: f64,
    /// The rows with a label that the model does not know. They are all errors.
    pub unknown_labels: usize,
    /// Labels against predictions; empty for a reranker.
    pub confusion: Confusion,
    /// For a reranker, the mean of 1 / the rank of the first right candidate.
    pub reciprocal_rank: Option<f64>,
    /// The rows that got a wrong class; none for a reranker.
    pub mistakes: Vec<Mistake>,
}

/// A row that got a wrong class.
#[derive(Debug, Clone, PartialEq, serde::Serialize)]
pub struct Mistake {
    /// Its line in the file.
    pub line: usize,
    /// Its own label.
    #[serde(rename = "true")]
    pub truth: String,
    /// The label that it got.
    pub predicted: String,
    /// The probability of that one.
    pub probability: f64,
    /// Its cells of text, or else its id.
    pub text: String,
}

impl Evaluation {
    /// The share of examples that are right.
    pub fn accuracy(&self) -> f64 {
        (self.examples - self.errors) as f64 / self.examples as f64
    }

    /// The mean F1 of the classes that occur or are predicted, unless this is a reranker's.
    pub fn macro_f1(&self) -> Option<f64> {
        let classes = self.confusion.classes();
        (!classes.is_empty())
            .then(|| classes.iter().map(|class| class.f1).sum::<f64>() / classes.len() as f64)
    }

    /// Tallies one choice, and returns the rank of its best `answers`. Ties go to the earlier.
    fn add(&mut self, scores: &mut [f64], answers: &[usize]) -> usize {
        let beats = |a: usize, b: usize| scores[a] > scores[b] || (scores[a] == scores[b] && a < b);
        let best = answers.iter().copied().reduce(|a, b| if beats(b, a) { b } else { a });
        let rank =
            1 + (0..scores.len()).filter(|&at| best.is_none_or(|best| beats(at, best))).count();
        let total: f64 = answers.iter().map(|&answer| scores[answer]).sum();
        match answers.len() {
            0 => self.unknown_labels += 1,
            count => self.log_loss += softmax(scores) - total / count as f64,
        }
        self.examples += 1;
        self.errors += usize::from(rank > 1);
        rank
    }
}

impl Classifier {
    /// Compares predictions with the labels of `cases`.
    pub fn evaluate(&self, cases: &Cases) -> Result<Evaluation, Error> {
        let mut result =
            Evaluation { confusion: Confusion::new(self.labels.iter()), ..Evaluation::default() };
        if self.is_reranker() {
            let mut scores = self.model.scores(cases.features())?;
            let (relevance, mut sum) = (cases.relevance()?, 0.0);
            for list in cases.lists()? {
                let answers: Vec<usize> = highest(&relevance[list.clone()]).collect();
                sum += (result.add(&mut scores[list], &answers) as f64).recip();
            }
            result.reciprocal_rank = Some(sum / result.examples as f64);
        } else {
            // Rows are scored a run at a time, as there may be thousands of classes.
            const RUN: usize = 4096;
            let equal = Labels::of(&self.labels);
            for first in (0..cases.len()).step_by(RUN) {
                let mut scores =
                    self.model.scores(&cases.features_of(first..cases.len().min(first + RUN)))?;
                for (row, scores) in (first..).zip(scores.chunks_mut(self.labels.len())) {
                    let (own, best) =
                        (each_label(cases.label(row)?), highest(scores).next().unwrap_or(0));
                    let answers = Vec::from_iter(
                        own.clone().filter_map(|label| Some(equal.id(label)? as usize)),
                    );
                    // Any one of a row's labels is right.
                    let first = own.into_iter().next().map_or("", |label| equal.spelling(label));
                    let truth = if answers.contains(&best) {
                        best as u32
                    } else {
                        result.confusion.number(first)
                    };
                    result.confusion.add(truth, best as u32);
                    if truth != best as u32 {
                        let probability = scores
                            .iter()
                            .map(|score| (score - scores[best]).exp())
                            .sum::<f64>()
                            .recip();
                        let text = Vec::from_iter(cases.texts_of(row).map(|own| own.1)).join(" | ");
                        let (truth, predicted) =
                            (first.to_owned(), self.labels[best as u32].to_owned());
                        let text = if text.is_empty() { cases.id(row).to_owned() } else { text };
                        result.mistakes.push(Mistake {
                            line: cases.lines[row],
                            truth,
                            predicted,
                            probability,
                            text,
                        });
                    }
                    result.add(scores, &answers);
                }
            }
        }
        if result.unknown_labels == result.examples {
            let what = "no label here is one that the model knows";
            return Err(cases
                .source()
                .error(what)
                .remedy("name their column with", Setting::Label, "")
                .into());
        }
        result.log_loss /= (result.examples - result.unknown_labels) as f64;
        Ok(result)
    }
}
