//! Features of transitions, from templates such as `B01:%x[0,0]`.

use std::io;

use trellium_io::{Payload, PayloadWriter};
use trellium_linear_chain::{Features, MAX_LABELS};
use trellium_text::TooLarge;

use super::Templates;
use super::lexicon::Lexicon;
use crate::Corpus;

/// Each feature that the templates find stands for one with each state before the token.
#[derive(Clone, Debug)]
pub(super) struct Edges {
    lexicon: Lexicon,
    states: usize,
    /// Those of all the possible features that are in use, in ascending order.
    kept: Vec<u32>,
}

impl Edges {
    /// The features in `corpus`, and the number among them of each of the `start`'s, given the same for its states.
    pub(super) fn learn(
        templates: Templates,
        corpus: &Corpus,
        states: usize,
        start: Option<(&Self, &[u32])>,
    ) -> Result<(Self, Vec<u32>), TooLarge> {
        let (lexicon, _) =
            Lexicon::learn(templates, corpus, start.map(|(start, _)| &start.lexicon))?;
        let moved = |(start, new_states): (&Self, &[u32])| {
            let found = lexicon.features_of(&start.lexicon);
            let number = |&old: &u32| {
                found[old as usize / start.states] * states as u32
                    + new_states[old as usize % start.states]
            };
            start.kept.iter().map(number).collect()
        };
        let count = lexicon.len() * states;
        let kept = (0..u32::try_from(count).map_err(|_| TooLarge(count))?).collect();
        let numbers = start.map_or_else(Vec::new, moved);
        Ok((Self { lexicon, states, kept }, numbers))
    }

    pub(super) fn len(&self) -> usize {
        self.kept.len()
    }

    pub(super) fn states(&self) -> usize {
        self.states
    }

    /// Keeps these features, which ascend.
    pub(super) fn retain(&mut self, kept: impl Iterator<Item = u32>) {
        self.kept = kept.map(|feature| self.kept[feature as usize]).collect();
    }

    /// A feature's name, and the state before.
    pub(super) fn describe(&self, feature: usize) -> (String, u32) {
        let (own, states) = (self.kept[feature], self.states as u32);
        (format!("B{}", &self.lexicon.name(own / states)[1..]), own % states)
    }

    /// A row for each token and each state before it, with numbers from `first` on.
    pub(super) fn encode(&self, corpus: &Corpus, first: u32) -> Features {
        let (mut rows, states, mut cursors) = (Features::new(), self.states as u32, Vec::new());
        for row in self.lexicon.encode(corpus).rows() {
            let cursor =
                |&id: &u32| (id * states, self.kept.partition_point(|&own| own < id * states));
            cursors.splice(.., row.ids().iter().map(cursor));
            for state in 0..states {
                for (_, at) in cursors
                    .iter_mut()
                    .filter(|(base, at)| self.kept.get(*at) == Some(&(*base + state)))
                {
                    rows.push(first + *at as u32, 1.0);
                    *at += 1;
                }
                rows.end_row();
            }
        }
        rows
    }

    pub(super) fn write(&self, file: &mut PayloadWriter) -> io::Result<()> {
        self.lexicon.write(file)?;
        file.value(&(self.states, &self.kept))
    }

    pub(super) fn read(file: &mut Payload, columns: usize) -> Result<Self, trellium_io::Error> {
        let (lexicon, (states, kept)): (_, (usize, Vec<u32>)) =
            (Lexicon::read(file)?, file.value()?);
        let count = lexicon.len().saturating_mul(states);
        let fits = (1..=MAX_LABELS).contains(&states)
            && u32::try_from(count).is_ok()
            && lexicon.templates.columns() <= columns
            && kept.iter().all(|&own| (own as usize) < count);
        if fits {
            Ok(Self { lexicon, states, kept })
        } else {
            Err(file.invalid("the features of transitions disagree"))
        }
    }
}
