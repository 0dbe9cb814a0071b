//! A chain model that says where a rule for boundaries is wrong.
//!
//! It runs over *sites*: the few places where there is any doubt. A state says whether the rule is wrong
//! at a site.

use std::io;

use foldhash::HashMap;
use trellium_io::{Payload, PayloadWriter};
use trellium_linear_chain::{Examples, Features, Layout, Model, Trainer, Weights, Worker};
use trellium_simd::Array;
use trellium_text::HashIndex;

use crate::Error;

const STATES: usize = 2;
/// The sites in one sequence, in training and in prediction.
const RUNS: (usize, usize) = (16, 4096);

/// A place where a boundary may be.
pub(super) struct Site<'a> {
    /// The byte of a word's boundary, or the token of a sentence's.
    pub(super) at: usize,
    /// Whether the rule puts one there.
    pub(super) by_rule: bool,
    /// The hash of each feature. With none, the rule stands.
    pub(super) clues: &'a [u64],
}

/// Sites with their answers.
#[derive(Default)]
pub(super) struct Lessons {
    numbers: HashMap<u64, u32>,
    keys: Vec<u64>,
    features: Features,
    states: Vec<u32>,
}

impl Lessons {
    pub(super) fn push(&mut self, site: &Site<'_>, is_boundary: bool) {
        for &clue in site.clues {
            let id = *self.numbers.entry(clue).or_insert(self.keys.len() as u32);
            if id as usize == self.keys.len() {
                self.keys.push(clue);
            }
            self.features.push(id, 1.0);
        }
        self.features.end_row();
        self.states.push(u32::from(is_boundary != site.by_rule));
    }

    /// The model, unless the rule is always right.
    pub(super) fn learn(self, trainer: impl Trainer) -> Result<Option<Corrections>, Error> {
        if self.states.iter().all(|&state| state == 0) {
            return Ok(None);
        }
        let lengths = Vec::from_iter(self.states.chunks(RUNS.0).map(<[u32]>::len));
        let examples = Examples::new(self.features, self.states, &lengths)?.declare(0, STATES)?;
        let model = trainer.fit(&examples)?.model;
        let (kept, weights) =
            model.weights().pruned(&[]).map_err(trellium_linear_chain::Error::from)?;
        let keys = Vec::from_iter(kept.iter().map(|&id| self.keys[id as usize]));
        let model = Model::new(weights, &model.transitions())?;
        Ok(Some(Corrections { index: HashIndex::new(&keys), keys: keys.into(), model }))
    }
}

#[derive(Clone, Debug)]
pub(super) struct Corrections {
    keys: Array<u64>,
    index: HashIndex,
    model: Model,
}

impl Corrections {
    pub(super) fn write(this: Option<&Self>, file: &mut PayloadWriter) -> io::Result<()> {
        file.value(&this.map(|this| this.model.transitions()))?;
        let Some(Self { keys, index, model }) = this else { return Ok(()) };
        file.array(keys)?;
        file.array(index.slots())?;
        let (starts, labels) = model.weights().layout().parts();
        file.array(starts)?;
        file.array(labels)?;
        file.array(model.weights().values())
    }

    pub(super) fn read(file: &mut Payload) -> Result<Option<Self>, trellium_io::Error> {
        let Some(transitions) = file.value::<Option<Vec<f32>>>()? else { return Ok(None) };
        let keys: Array<u64> = file.array()?;
        let index = HashIndex::from_slots(file.array()?, keys.len());
        let index = index.ok_or_else(|| file.invalid("the tokeniser's tables disagree"))?;
        let (starts, labels, values) = (file.array()?, file.array()?, file.array()?);
        let model = || {
            Model::new(
                Weights::new(Layout::from_parts(STATES, starts, labels)?, values)?,
                &transitions,
            )
        };
        Ok(Some(Self { keys, index, model: model().map_err(|error| file.invalid(error))? }))
    }
}

/// Decides sites, a run at a time, in buffers that it keeps.
pub(super) struct Decider<'a> {
    model: Option<(&'a Corrections, Worker)>,
    features: Features,
    waiting: Vec<(usize, bool, bool)>,
    boundaries: Vec<usize>,
}

impl<'a> Decider<'a> {
    pub(super) fn new(corrections: Option<&'a Corrections>) -> Self {
        let model = corrections.map(|corrections| (corrections, corrections.model.worker()));
        Self { model, features: Features::new(), waiting: Vec::new(), boundaries: Vec::new() }
    }

    pub(super) fn push(&mut self, site: &Site<'_>) {
        if let Some((Corrections { keys, index, .. }, _)) = self.model {
            let id = |&clue: &u64| {
                index.confirm(clue, index.guess(clue), |id| keys[id as usize] == clue)
            };

            self.features.push_row(site.clues.iter().filter_map(id).map(|id| (id, 1.0)));
        }
        self.waiting.push((site.at, site.by_rule, !site.clues.is_empty()));
        if self.waiting.len() == RUNS.1 {
            self.decide();
        }
    }

    fn decide(&mut self) {
        // Where the scores overflow, the rule stands.
        let path = self
            .model
            .as_mut()
            .and_then(|(_, worker)| worker.predict(&self.features, 0..self.waiting.len()).ok());
        let states = path.map_or(&[][..], |path| &path.labels);
        for (site, (at, by_rule, has_clues)) in self.waiting.drain(..).enumerate() {
            let is_wrong = has_clues && states.get(site) == Some(&1);
            self.boundaries.extend((by_rule != is_wrong).then_some(at));
        }
        self.features.clear();
    }

    /// The boundaries among the sites since the last call.
    pub(super) fn finish(&mut self) -> std::vec::Drain<'_, usize> {
        self.decide();
        self.boundaries.drain(..)
    }
}
