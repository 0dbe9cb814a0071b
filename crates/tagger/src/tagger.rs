//! A trained tagger.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use trellium_chain::Chain;
use trellium_linear_chain::{Error, Model, Worker};
use trellium_text::Dictionary;

use crate::layout::Layout;
use crate::spans::Part;
use crate::tagset::Tagset;
use crate::tokeniser::Tokeniser;
use crate::{Encoder, Scheme, Templates};

/// All that prediction needs: labels, features and weights.
#[derive(Clone, Debug)]
pub struct Tagger {
    pub(crate) settings: Vec<(String, String)>,
    pub(crate) layout: Arc<Layout>,
    pub(crate) tagset: Tagset,
    /// The words of the training data.
    pub(crate) words: Dictionary,
    pub(crate) tokeniser: Tokeniser,
    pub(crate) encoder: Encoder,
    pub(crate) model: Model,
    /// The chains that prediction runs on, without and with constraints. Workers share them.
    pub(crate) chains: [OnceLock<Arc<Chain<f32>>>; 2],
}

impl Tagger {
    /// A decoder whose transitions are times the model's inverse temperature.
    pub(crate) fn decoder(&self, constrained: bool) -> Result<Worker, Error> {
        let Self { tagset, model, chains, .. } = self;
        let kept = &chains[usize::from(constrained)];
        let chain = match kept.get() {
            Some(chain) => chain,
            None => {
                let chain = tagset.chain(model, model.inverse_temperature(), constrained)?;
                kept.get_or_init(|| chain)
            }
        };
        model.worker_on(chain.clone())
    }

    /// The labels, in order of their numbers.
    pub fn labels(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.tagset.labels.iter()
    }

    /// The label with a number from a [`Labelling`](crate::Labelling).
    ///
    /// # Panics
    /// Like indexing, if there is no such label.
    pub fn label(&self, label: u32) -> &str {
        &self.tagset.labels[label]
    }

    /// The type and the tokens of each span in a sentence's `labels`. If the tagger's labels do not
    /// mark spans, each token is one.
    ///
    /// # Panics
    /// Like indexing, if there is no such label.
    pub fn spans(&self, labels: &[u32]) -> Vec<(&str, Range<usize>)> {
        self.tagset.spans(Part::parse_all(&self.tagset.labels).as_deref(), labels)
    }

    /// Whether the labels mark spans, as `B-PER I-PER O` do.
    pub fn marks_spans(&self) -> bool {
        Part::parse_all(&self.tagset.labels).is_some()
    }

    /// The states that index [`Self::model`]. They are the labels, unless the templates say `SPANS`.
    pub fn states(&self) -> Vec<String> {
        (0..self.tagset.states() as u32).map(|state| self.tagset.state_name(state)).collect()
    }

    /// The span scheme that predictions follow.
    pub fn scheme(&self) -> Option<Scheme> {
        self.tagset.scheme
    }

    /// How it was trained, as names and values.
    pub fn settings(&self) -> &[(String, String)] {
        &self.settings
    }

    /// The features.
    pub fn encoder(&self) -> &Encoder {
        &self.encoder
    }

    /// The weights.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The number of columns that it reads, not counting the label; 0 if it reads items.
    pub fn columns(&self) -> usize {
        self.encoder.templates().map_or(0, Templates::columns)
    }

    pub(crate) fn reads_items(&self) -> bool {
        self.columns() == 0
    }

    /// For each state, the `count` features with the greatest positive weights, strongest first.
    pub fn strongest_features(&self, count: usize) -> Vec<Vec<(String, f32)>> {
        let mut weights = vec![Vec::new(); self.tagset.states()];
        for feature in 0..self.encoder.features() as u32 {
            let positive = self.model.weights().of(feature).filter(|&(_, weight)| weight > 0.0);
            positive.for_each(|(label, weight)| weights[label].push((feature, weight)));
        }
        let stronger = |a: &(u32, f32), b: &(u32, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
        let strongest = |mut weights: Vec<_>| {
            if count < weights.len() {
                weights.select_nth_unstable_by(count, stronger);
                weights.truncate(count);
            }
            weights.sort_unstable_by(stronger);
            weights
                .into_iter()
                .filter_map(|(feature, weight)| {
                    let edge = self.encoder.edge(feature).map(|(name, state)| {
                        format!("{name} after {}", self.tagset.state_name(state))
                    });
                    Some((edge.or_else(|| self.encoder.name(feature))?, weight))
                })
                .collect()
        };
        weights.into_iter().map(strongest).collect()
    }
}
