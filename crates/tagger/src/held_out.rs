//! Keeping the model that does best on held-out data.

use std::borrow::Cow;

use trellium_linear_chain::{Features, Model};
use trellium_text::Dictionary;

use crate::tagset::Tagset;
use crate::{Corpus, Encoder, Error, Evaluation, Progress};

/// The scores on held-out data.
#[derive(Clone, Debug)]
pub struct HeldOut {
    /// [`Evaluation::score`] after each iteration.
    pub history: Vec<f64>,
    /// The last iteration with the best score, counted from 1. Its model is the one kept.
    pub best_iteration: usize,
    /// That model's scores.
    pub best: Evaluation,
}

pub(crate) struct Judge<'a> {
    corpus: &'a Corpus,
    features: Cow<'a, Features>,
    edges: Option<Features>,
    tagset: &'a Tagset,
    words: &'a Dictionary,
    history: Vec<f64>,
    best: Option<(Model, Progress, Evaluation)>,
}

impl<'a> Judge<'a> {
    pub(crate) fn new(
        corpus: &'a Corpus,
        encoder: &Encoder,
        tagset: &'a Tagset,
        words: &'a Dictionary,
    ) -> Result<Self, Error> {
        corpus.check_labelled()?;
        let features = encoder.encode(corpus)?;
        Ok(Self {
            corpus,
            features,
            edges: encoder.encode_edges(corpus)?,
            tagset,
            words,
            history: Vec::new(),
            best: None,
        })
    }

    /// Scores the `model` of the iteration `now`.
    pub(crate) fn consider(
        &mut self,
        model: Model,
        now: Progress,
    ) -> Result<f64, trellium_linear_chain::Error> {
        let chain = self.tagset.chain(&model, 1.0, true)?;
        let (mut worker, mut paths) = (model.worker_on(chain)?, Vec::new());
        for tokens in self.corpus.ranges() {
            self.edges.iter().try_for_each(|edges| worker.set_edges(edges, tokens.clone()))?;
            let states = &worker.predict(&self.features, tokens)?.labels;
            paths.push(Vec::from_iter(states.iter().map(|&state| self.tagset.label(state))));
        }
        let paths = paths.iter().map(Vec::as_slice);
        let evaluation = Evaluation::new(self.corpus, &self.tagset.labels, self.words, paths);
        let score = evaluation.score();
        self.history.push(score);
        if self.best.as_ref().is_none_or(|(_, _, best)| score >= best.score()) {
            self.best = Some((model, now, evaluation));
        }
        Ok(score)
    }

    /// The best model, its objective and the scores.
    pub(crate) fn finish(self) -> Option<(Model, f64, HeldOut)> {
        let (model, Progress { iteration, objective }, best) = self.best?;
        Some((model, objective, HeldOut { history: self.history, best_iteration: iteration, best }))
    }
}
