//! A tagger's labels, and the states of its chain.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use trellium_chain::Chain;
use trellium_io::{Labels, quoted};
use trellium_linear_chain::{MAX_LABELS, Model};
use trellium_text::{Vocabulary, compose};

use crate::layout::ASSIGNMENT_LABELS;
use crate::spans::{OUTSIDE, Part, Role, spans};
use crate::{Corpus, Error, Format, Scheme};

/// Whether `label` leaves its token free.
pub(crate) fn is_unknown(label: &str) -> bool {
    matches!(label, "" | "_" | "?")
}

/// The labels that `label` allows, as `A|B` does: none if it allows all. `Case=Nom|Number=Sing` is one.
pub(crate) fn alternatives(label: &str) -> impl Iterator<Item = &str> {
    let is_whole = label.contains('=') || label.split('|').any(str::is_empty);
    label.split(move |mark| mark == '|' && !is_whole).filter(move |_| !is_unknown(label))
}

/// The `known` labels and those `found` in order, numbers by value; and which of their spellings are equal.
pub(crate) fn ordered(known: &Vocabulary, found: &Vocabulary) -> (Vocabulary, Labels) {
    let mut equal = Labels::of(known);
    found.iter().for_each(|label| _ = equal.intern(&compose(label)));
    let mut names = Vec::from_iter(equal.spellings().iter());
    names.sort_by_cached_key(|&name| (name.parse::<u64>().ok(), name));
    (names.iter().collect(), equal)
}

/// The labels, and the states that stand for them. Usually each label is one state. Span labels can
/// be split by where in a span they are, so that the model learns what ends a span as well as what
/// starts one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Tagset {
    pub(crate) labels: Vocabulary,
    pub(crate) scheme: Option<Scheme>,
    /// If labels are split: each state's label, and its role as BIOES would have it.
    split: Vec<(u32, Role)>,
}

impl Tagset {
    /// A state for each of the `labels`, and no scheme.
    pub(crate) fn plain(labels: Vocabulary) -> Self {
        Self { labels, scheme: None, split: Vec::new() }
    }

    /// The labels of `corpus` and of `start` in order, numbers by value, and each token's. If they are
    /// `partial`, a token has the first that it allows.
    pub(crate) fn of(
        corpus: &Corpus,
        start: Option<&Self>,
        partial: bool,
    ) -> Result<(Self, Vec<u32>), Error> {
        corpus.check_labelled()?;
        let written = &corpus.labels.types;
        let named = partial.then(|| Vocabulary::from_iter(written.iter().flat_map(alternatives)));
        let (found, limit) = (named.as_ref().unwrap_or(written), MAX_LABELS);
        let refuse = |what: String| corpus.error(what).about_labels();
        if found.len() > limit {
            let examples = [0, 1, 2].map(|id| quoted(&found[id])).join(", ");
            return Err(refuse(format!(
                "there are {} labels ({examples} …), above the limit of {limit}",
                found.len()
            )));
        }
        let mut names: Vec<String> = match corpus.format() {
            Some(Format::Assignment) => (1..=ASSIGNMENT_LABELS).map(|id| id.to_string()).collect(),
            _ if found.is_empty() && start.is_none() => {
                return Err(refuse("no label is known".to_owned()));
            }
            _ if found.len() == 1 && start.is_none() => {
                return Err(refuse(format!("every token has the label {}", quoted(&found[0]))));
            }
            _ => Vec::new(),
        };
        let known = start.into_iter().flat_map(|start| start.labels.iter());
        names.extend(known.map(str::to_owned));
        let (mut labels, equal) = ordered(&names.iter().collect(), found);
        let first = |label| if partial { alternatives(label).next() } else { Some(label) };
        let numbers = Vec::from_iter(
            written
                .iter()
                .map(|label| first(label).map_or(0, |label| labels.intern(equal.spelling(label)))),
        );
        let gold = corpus.labels.ids.iter().map(|&id| numbers[id as usize]).collect();
        Ok((Self::plain(labels), gold))
    }

    /// Splits the labels of an IOB scheme, and turns the `gold` labels of `corpus` into states.
    pub(crate) fn split(&mut self, corpus: &Corpus, gold: &mut [u32]) {
        use Role::{Begin, End, Inside, Outside, Single};
        let Some(scheme @ (Scheme::Iob1 | Scheme::Iob2)) = self.scheme else { return };
        let parts = Part::parse_each(&self.labels);
        let roles = |part: &Part<'_>| match (part.role, scheme) {
            (Outside, _) => &[Outside][..],
            (Begin, _) => &[Begin, Single],
            (_, Scheme::Iob2) => &[Inside, End],
            _ => &[Inside, End, Begin, Single],
        };
        let states: Vec<_> = (0..)
            .zip(&parts)
            .flat_map(|(label, part)| roles(part).iter().map(move |&role| (label, role)))
            .collect();
        if states.len() > MAX_LABELS {
            return;
        }
        for tokens in corpus.ranges() {
            let (sentence, mut before) = (&mut gold[tokens], OUTSIDE);
            for position in 0..sentence.len() {
                let (label, after) = (sentence[position], sentence.get(position + 1));
                let part = parts[label as usize];
                let ends = !after.is_some_and(|&after| parts[after as usize].continues(part));
                let starts =
                    part.role == Inside && scheme == Scheme::Iob1 && !part.continues(before);
                let offset = if part.role == Outside {
                    0
                } else {
                    2 * usize::from(starts) + usize::from(ends)
                };
                sentence[position] =
                    (states.partition_point(|state| state.0 < label) + offset) as u32;
                before = part;
            }
        }
        self.split = states;
    }

    pub(crate) fn states(&self) -> usize {
        self.split.len().max(self.labels.len())
    }

    /// The state here for each state of `start`, if all have one.
    pub(crate) fn states_of(&self, start: &Self) -> Option<Vec<u32>> {
        let role =
            |tagset: &Self, state: u32| tagset.split.get(state as usize).map(|state| state.1);
        let find = |old: u32| {
            let label = self.labels.id(&start.labels[start.label(old)])?;
            (0..self.states() as u32)
                .find(|&new| self.label(new) == label && role(self, new) == role(start, old))
        };
        (0..start.states() as u32).map(find).collect()
    }

    /// The label that a state stands for.
    #[inline]
    pub(crate) fn label(&self, state: u32) -> u32 {
        self.split.get(state as usize).map_or(state, |state| state.0)
    }

    pub(crate) fn state_name(&self, state: u32) -> String {
        let place = match self.split.get(state as usize) {
            Some((_, Role::Begin)) => " (first)",
            Some((_, Role::End)) => " (last)",
            Some((_, Role::Single)) => " (only)",
            _ => "",
        };
        format!("{}{place}", &self.labels[self.label(state)])
    }

    /// Whether a tagset from a file makes sense.
    pub(crate) fn is_valid(&self) -> bool {
        let in_range = self.split.iter().all(|&(label, _)| (label as usize) < self.labels.len());
        let covered =
            self.split.is_empty() || self.scheme.is_some() && self.split.len() >= self.labels.len();
        in_range && covered
    }

    /// The type and the tokens of each span in a sentence's `labels`, given their `parts`. If there are none, each token is one.
    pub(crate) fn spans<'a>(
        &'a self,
        parts: Option<&[Part<'a>]>,
        labels: &[u32],
    ) -> Vec<(&'a str, Range<usize>)> {
        let Some(parts) = parts else {
            return (0..)
                .zip(labels)
                .map(|(at, &label)| (&self.labels[label], at..at + 1))
                .collect();
        };
        let mut found = Vec::new();
        spans(labels.iter().map(|&label| parts[label as usize]), &mut found);
        found
    }

    /// For each state, whether a span counts there: at its first token, or at each where no state tells which that is.
    pub(crate) fn once_a_span(&self, parts: &[Part<'_>]) -> impl Iterator<Item = bool> {
        let marks_starts =
            !self.split.is_empty() || matches!(self.scheme, Some(Scheme::Iob2 | Scheme::Bioes));
        (0..self.states()).map(move |state| {
            match self.split.get(state).map_or_else(|| parts[state].role, |state| state.1) {
                Role::Outside => false,
                Role::Begin | Role::Single => true,
                Role::Inside | Role::End => !marks_starts,
            }
        })
    }

    /// Whether a step between two states is allowed, where `None` is the edge of the sentence. If
    /// `constrained`, and always with split labels, only well-formed ones are.
    pub(crate) fn steps(&self, constrained: bool) -> impl Fn(Option<usize>, Option<usize>) -> bool {
        let scheme = self.scheme.filter(|_| constrained || !self.split.is_empty());
        let parts = scheme.map(|_| Part::parse_each(&self.labels)).unwrap_or_default();
        move |from, to| {
            // A state as its label has it, and as BIOES has it.
            let read = |state: Option<usize>| {
                let Some(state) = state else { return (OUTSIDE, OUTSIDE) };
                let part = parts[self.label(state as u32) as usize];
                (part, self.split.get(state).map_or(OUTSIDE, |&(_, role)| Part { role, ..part }))
            };
            scheme.is_none_or(|scheme| {
                let ((before, split_before), (part, split)) = (read(from), read(to));
                let consistent = Scheme::Bioes.allows(split_before, split)
                    && split.continues(split_before) == part.continues(before);
                scheme.allows(before, part) && (self.split.is_empty() || consistent)
            })
        }
    }

    /// The transitions of `model` times `factor`, with only the allowed [`Self::steps`].
    pub(crate) fn chain(
        &self,
        model: &Model,
        factor: f32,
        constrained: bool,
    ) -> Result<Arc<Chain<f32>>, trellium_linear_chain::Error> {
        let allows = self.steps(constrained);
        let score = |from, to, weight: f32| {
            if allows(from, to) { factor * weight } else { f32::NEG_INFINITY }
        };
        let states = self.states();
        let steps = model
            .transitions()
            .into_iter()
            .enumerate()
            .map(|(pair, weight)| score(Some(pair / states), Some(pair % states), weight));
        let start: Vec<_> = (0..states).map(|state| score(None, Some(state), 0.0)).collect();
        let end: Vec<_> = (0..states).map(|state| score(Some(state), None, 0.0)).collect();
        let chain = Chain::new(states, &steps.collect::<Vec<_>>())?;
        Ok(Arc::new(chain.with_start(&start)?.with_end(&end)?))
    }
}
