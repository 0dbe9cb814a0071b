//! Predicted labels against the true ones.

use std::collections::BTreeMap;

use trellium_io::Labels;
use trellium_report::{ClassScores, Confusion};
use trellium_text::{Dictionary, Vocabulary, compose};

use crate::spans::{Part, spans};
use crate::{Corpus, Decoding, Error, Tagger};

/// A number of tokens, and how many of them are wrong.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// The tokens.
    pub tokens: u64,
    /// Those with a wrong label.
    pub errors: u64,
}

impl Tally {
    /// The share of right labels, if there are any tokens.
    pub fn accuracy(self) -> Option<f64> {
        (self.tokens > 0).then(|| 1.0 - self.errors as f64 / self.tokens as f64)
    }

    fn add(&mut self, other: Self) {
        *self = Self { tokens: self.tokens + other.tokens, errors: self.errors + other.errors };
    }
}

/// The scores of a tagger. Every token counts, even if its true label is new to the tagger.
#[derive(Clone, Debug, Default)]
pub struct Evaluation {
    /// Accuracy, scores by label and confusions.
    pub confusion: Confusion,
    /// The tokens whose word was in the training data. Items have no words.
    pub known: Tally,
    /// The tokens whose word was not.
    pub unknown: Tally,
    /// The wrong labels in each sentence.
    pub sentence_errors: Vec<u32>,
    /// For span labels: the right, predicted and true spans of each kind.
    spans: Option<BTreeMap<String, [u64; 3]>>,
}

impl Evaluation {
    /// `predicted` holds each sentence's labels, as ids in `labels`.
    pub(crate) fn new<'a>(
        corpus: &Corpus,
        labels: &Vocabulary,
        words: &Dictionary,
        predicted: impl Iterator<Item = &'a [u32]>,
    ) -> Self {
        let (gold, parts) = (&corpus.labels, Part::parse_all(labels));
        let (mut confusion, equal) = (Confusion::new(labels.iter()), Labels::of(labels));
        let gold_ids: Vec<_> =
            gold.types.iter().map(|label| confusion.number(equal.spelling(label))).collect();
        let gold_parts: Vec<_> =
            gold.types.iter().map(|label| Part::parse(equal.spelling(label))).collect();
        let seen = corpus.word_column().map(|column| {
            (
                &column.ids,
                column
                    .types
                    .iter()
                    .map(|word| words.id(&compose(word)).is_some())
                    .collect::<Vec<_>>(),
            )
        });
        let (mut result, mut counts) =
            (Self { confusion, ..Self::default() }, BTreeMap::<&str, [u64; 3]>::new());
        let (mut true_spans, mut found_spans) = (Vec::new(), Vec::new());
        for (tokens, predicted) in corpus.ranges().zip(predicted) {
            let mut errors = 0;
            for (token, &label) in tokens.clone().zip(predicted) {
                let truth = gold_ids[gold.ids[token] as usize];
                let wrong = truth != label;
                errors += u32::from(wrong);
                result.confusion.add(truth, label);
                if let Some((ids, seen)) = &seen {
                    let tally = if seen[ids[token] as usize] {
                        &mut result.known
                    } else {
                        &mut result.unknown
                    };
                    tally.add(Tally { tokens: 1, errors: wrong.into() });
                }
            }
            result.sentence_errors.push(errors);
            let Some(parts) = &parts else { continue };
            spans(gold.ids[tokens].iter().map(|&id| gold_parts[id as usize]), &mut true_spans);
            spans(predicted.iter().map(|&id| parts[id as usize]), &mut found_spans);
            for span in &found_spans {
                let same_start =
                    true_spans.binary_search_by_key(&span.1.start, |span| span.1.start);
                let count = counts.entry(span.0).or_default();
                count[0] += u64::from(same_start.is_ok_and(|at| true_spans[at] == *span));
                count[1] += 1;
            }
            true_spans.iter().for_each(|span| counts.entry(span.0).or_default()[2] += 1);
        }
        result.spans = parts
            .is_some()
            .then(|| counts.into_iter().map(|(kind, count)| (kind.to_owned(), count)).collect());
        result
    }

    /// Adds the scores on further sentences.
    pub fn merge(&mut self, other: &Self) {
        self.confusion.merge(&other.confusion);
        self.known.add(other.known);
        self.unknown.add(other.unknown);
        self.sentence_errors.extend(&other.sentence_errors);
        let Some(others) = &other.spans else { return };
        let spans = self.spans.get_or_insert_default();
        for (kind, counts) in others {
            spans
                .entry(kind.clone())
                .or_default()
                .iter_mut()
                .zip(counts)
                .for_each(|(sum, count)| *sum += count);
        }
    }

    /// For span labels: the scores over all spans, as conlleval gives them.
    pub fn spans(&self) -> Option<ClassScores> {
        let spans = self.spans.as_ref()?;
        let total = |index: usize| spans.values().map(|counts| counts[index]).sum();
        Some(ClassScores::new("all", total(0), total(1), total(2)))
    }

    /// For span labels: the scores of each kind of span.
    pub fn spans_by_kind(&self) -> Vec<ClassScores> {
        let kinds = self.spans.iter().flatten();
        kinds
            .map(|(kind, &[right, predicted, gold])| ClassScores::new(kind, right, predicted, gold))
            .collect()
    }

    /// One figure to choose between models by: span F1, or else accuracy.
    pub fn score(&self) -> f64 {
        self.spans().map_or(self.confusion.accuracy(), |spans| spans.f1)
    }
}

impl Tagger {
    /// Tags a labelled corpus, and scores the best labelling of each sentence.
    pub fn evaluate(&self, corpus: &Corpus, decoding: Decoding) -> Result<Evaluation, Error> {
        if corpus.tokens() > 0 {
            corpus.check_labelled()?;
        }
        let predictions = self.worker().predict(corpus, decoding)?;
        let best = predictions.iter().map(|prediction| &prediction.best().labels[..]);
        Ok(Evaluation::new(corpus, &self.tagset.labels, &self.words, best))
    }
}
