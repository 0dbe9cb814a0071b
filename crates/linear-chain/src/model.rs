//! A trained model, and prediction.

use std::ops::Range;
use std::sync::Arc;

use trellium_chain::{Chain, Posterior};
use trellium_simd::Aligned;
use trellium_sparse::{Scorer, ShapeError};

use crate::{BadSetting, Error, Features, Layout, MAX_LABELS, Path, Weights};

/// Weights for (feature, label) pairs and for transitions. There are no start or end weights.
#[derive(Clone, Debug)]
pub struct Model {
    weights: Weights,
    chain: Arc<Chain<f32>>,
    inverse_temperature: f32,
}

impl Model {
    /// A model with finite `transitions[from * labels + to]`.
    pub fn new(weights: Weights, transitions: &[f32]) -> Result<Self, Error> {
        let labels = weights.layout().labels();
        if labels > MAX_LABELS {
            return Err(Error::Labels(labels));
        }
        if transitions.contains(&f32::NEG_INFINITY) {
            return Err(ShapeError::Malformed("a transition is not finite").into());
        }
        let chain = Arc::new(Chain::new(labels, transitions)?);
        Ok(Self { chain, weights, inverse_temperature: 1.0 })
    }

    /// Sets [`Self::inverse_temperature`].
    pub fn with_inverse_temperature(self, inverse_temperature: f32) -> Result<Self, Error> {
        BadSetting::unless_positive("the inverse temperature", inverse_temperature.into())?;
        Ok(Self { inverse_temperature, ..self })
    }

    /// The factor on the scores that makes their exponentials probabilities: 1 for a CRF. For the
    /// other trainers it is a rule of thumb, from the calibration of taggers on held-out data.
    pub fn inverse_temperature(&self) -> f32 {
        self.inverse_temperature
    }

    /// The number of labels.
    pub fn labels(&self) -> usize {
        self.chain.labels()
    }

    /// The weights of the features.
    pub fn weights(&self) -> &Weights {
        &self.weights
    }

    /// The transitions, ready for inference.
    pub fn chain(&self) -> &Chain<f32> {
        &self.chain
    }

    /// The weights of the transitions, as labels × labels.
    pub fn transitions(&self) -> Vec<f32> {
        let labels = self.labels();
        (0..labels)
            .flat_map(|from| (0..labels).map(move |to| self.chain.transition(from, to)))
            .collect()
    }

    /// A worker, which keeps its buffers between predictions. It shares the model's weights, and may
    /// outlive it.
    pub fn worker(&self) -> Worker {
        Worker::new(self.weights.clone(), self.chain.clone())
    }

    /// A worker that decodes on `chain`: a copy of [`Self::chain`] with constraints added.
    pub fn worker_on(&self, chain: Arc<Chain<f32>>) -> Result<Worker, Error> {
        Error::unless_equal("the chain's number of labels", chain.labels(), self.labels())?;
        Ok(Worker::new(self.weights.clone(), chain))
    }
}

/// Predicts one sequence at a time. A sequence is the rows `tokens` of some features.
#[derive(Debug)]
pub struct Worker {
    weights: Weights,
    inference: trellium_chain::Worker<f32>,
    scorer: Scorer<f32>,
    scores: Aligned<f32>,
}

impl Worker {
    fn new(weights: Weights, chain: Arc<Chain<f32>>) -> Self {
        let (scorer, scores) = Default::default();
        Self { weights, inference: trellium_chain::Worker::new(chain), scorer, scores }
    }

    /// The best labelling.
    pub fn predict(&mut self, features: &Features, tokens: Range<usize>) -> Result<&Path, Error> {
        let (inference, scores) = self.score(features, tokens)?;
        Ok(inference.viterbi(scores)?)
    }

    /// log Z and each label's probability at each token. Only a CRF is trained to make them so.
    pub fn marginals(
        &mut self,
        features: &Features,
        tokens: Range<usize>,
    ) -> Result<Posterior<'_, f32>, Error> {
        let (inference, scores) = self.score(features, tokens)?;
        Ok(inference.forward_backward(scores)?)
    }

    /// Adds the features of transitions to the next calls, which are for these `tokens`. See
    /// [`Examples::with_edges`](crate::Examples::with_edges).
    pub fn set_edges(&mut self, edges: &Features, tokens: Range<usize>) -> Result<(), Error> {
        let (labels, Range { start, end }) = (self.weights.layout().labels(), tokens);
        if start > end || end > edges.len() / labels {
            return Err(Error::Rows { start, end, rows: edges.len() / labels });
        }
        u32::try_from((end - start) * labels * labels)
            .map_err(|_| Error::Marginals { tokens: end - start, labels: labels * labels })?;
        score_edges(
            self.weights.layout(),
            self.weights.values(),
            edges,
            start..end,
            &mut self.inference,
        );
        Ok(())
    }

    /// The chain's own worker and the scores, as tokens × labels, for any other inference.
    pub fn score(
        &mut self,
        features: &Features,
        tokens: Range<usize>,
    ) -> Result<(&mut trellium_chain::Worker<f32>, &mut [f32]), Error> {
        let (Range { start, end }, rows) = (tokens.clone(), features.len());
        if start > end || end > rows {
            return Err(Error::Rows { start, end, rows });
        }
        let labels = self.weights.layout().labels();
        if u32::try_from(tokens.len() * labels).is_err() {
            return Err(Error::Marginals { tokens: tokens.len(), labels });
        }
        let (layout, weights) = (self.weights.layout(), self.weights.values());
        let scores = self.scores.reuse(tokens.len() * layout.labels());
        self.scorer.score_once(layout, weights, features, tokens, scores);
        Ok((&mut self.inference, scores))
    }
}

/// Gives `worker` the scores of the `edges` into some `tokens`.
pub(crate) fn score_edges(
    layout: &Layout,
    weights: &[f32],
    edges: &Features,
    tokens: Range<usize>,
    worker: &mut trellium_chain::Worker<f32>,
) {
    let (labels, scores) = (layout.labels(), worker.edges_mut());
    scores.resize(tokens.len() * labels * labels, 0.0);
    layout.score(weights, edges, tokens.start * labels..tokens.end * labels, scores);
}
