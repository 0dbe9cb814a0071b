//! Uses of *plant* with tags that may be wrong, and models of their sense.

use anyhow::Result;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use trellium::loglinear::{Examples, Features, Model, Softmax};

pub(super) const SENSES: [&str; 3] = ["flora", "verb", "factory"];
pub(super) const VERB: u32 = 1;
/// The features of the two tags. Words are numbered after them.
pub(super) const NN: u32 = 0;
pub(super) const VB: u32 = 1;
pub(super) const FIRST_WORD: u32 = 2;

/// Training with no penalty never ends by itself, so it is stopped here.
pub(super) const ITERATIONS: usize = 40;

/// One use of *plant*.
#[derive(Clone)]
pub(super) struct Use {
    pub(super) sense: u32,
    pub(super) tag: u32,
    pub(super) words: Vec<u32>,
}

impl Use {
    /// A use with the right tag.
    pub(super) fn new(sense: u32, words: Vec<u32>) -> Self {
        Self { sense, tag: if sense == VERB { VB } else { NN }, words }
    }

    fn with_other_tag(&self) -> Self {
        Self { tag: NN + VB - self.tag, ..self.clone() }
    }
}

fn features(uses: &[Use]) -> Features<f64> {
    uses.iter().map(|one| [&one.tag].into_iter().chain(&one.words).map(|&id| (id, 1.0))).collect()
}

pub(super) fn fit(uses: &[Use], trainer: Softmax) -> Result<trellium::loglinear::Fit> {
    let senses: Vec<u32> = uses.iter().map(|one| one.sense).collect();
    Ok(trainer.fit(&Examples::classes(&features(uses), &senses)?)?)
}

pub(super) fn train(uses: &[Use], l2: f64) -> Result<Model> {
    Ok(fit(uses, Softmax::new().l2(l2).iterations(ITERATIONS))?.model)
}

/// `uses` with each tag made wrong with probability `rate`.
pub(super) fn with_errors(uses: &[Use], rate: f64) -> Vec<Use> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(2);
    let tagged =
        |one: &Use| if random.random_bool(rate) { one.with_other_tag() } else { one.clone() };
    uses.iter().map(tagged).collect()
}

/// How many of `uses` the model is expected to get right when each tag flips with probability
/// `rate`. Both outcomes are scored, so no sampling adds noise.
pub(super) fn expected_right(model: &Model, uses: &[Use], rate: f64) -> Result<f64> {
    let right = |uses: &[Use]| -> Result<f64> {
        let senses = model.predict(&features(uses))?;
        Ok(uses.iter().zip(senses).filter(|(one, sense)| one.sense == *sense).count() as f64)
    };
    let flipped: Vec<Use> = uses.iter().map(Use::with_other_tag).collect();
    Ok((1.0 - rate) * right(uses)? + rate * right(&flipped)?)
}

/// A table row: its name, then accuracies in percent.
pub(super) fn accuracy_row(name: String, percents: &[f64]) -> Vec<String> {
    [name].into_iter().chain(percents.iter().map(|percent| format!("{percent:.1}%"))).collect()
}
