//! Learning from labels that are unknown, or one of several.

use trellium_io::Labels;
use trellium_linear_chain::{Choices, Features};
use trellium_text::Vocabulary;

use crate::Corpus;
use crate::tagset::{Tagset, alternatives};

/// For each distinct label of a corpus, those of a tagger that it allows.
pub(crate) struct Allowed<'a> {
    corpus: &'a Corpus,
    labels: Vec<Vec<u32>>,
}

impl<'a> Allowed<'a> {
    pub(crate) fn new(corpus: &'a Corpus, labels: &Vocabulary) -> Self {
        let equal = Labels::of(labels);
        let ids = |label| alternatives(label).filter_map(|label| equal.id(label)).collect();
        Self { corpus, labels: corpus.labels.types.iter().map(ids).collect() }
    }

    fn of(&self, token: usize) -> &[u32] {
        &self.labels[self.corpus.labels.ids[token] as usize]
    }

    pub(crate) fn is_known(&self, token: usize) -> bool {
        self.of(token).len() == 1
    }

    /// The states that each token may have. `gold` holds the right one wherever a token and its neighbours are known.
    pub(crate) fn states(&self, tagset: &Tagset, gold: &[u32]) -> Choices {
        let (count, allows, mut rows) = (tagset.states(), tagset.steps(true), Features::new());
        for tokens in self.corpus.ranges() {
            for token in tokens.clone() {
                let (is_first, is_last) = (token == tokens.start, token + 1 == tokens.end);
                let is_settled = (token - usize::from(!is_first)..=token + usize::from(!is_last))
                    .all(|at| self.is_known(at));
                let own = self.of(token);
                let fits = |&state: &usize| {
                    (own.is_empty() || own.contains(&tagset.label(state as u32)))
                        && (!is_first || allows(None, Some(state)))
                        && (!is_last || allows(Some(state), None))
                };
                let mut states =
                    (0..count).filter(fits).map(|state| (state as u32, 1.0)).peekable();
                if is_settled || states.peek().is_none() {
                    rows.push_row([(gold[token], 1.0)])
                } else {
                    rows.push_row(states)
                }
            }
        }
        let ill_formed =
            (0..count * count).map(|pair| !allows(Some(pair / count), Some(pair % count)));
        Choices { labels: rows, ill_formed: ill_formed.collect() }
    }
}
