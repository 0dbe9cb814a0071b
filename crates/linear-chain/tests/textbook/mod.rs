//! Problems small enough to list every labelling, for the tests of each trainer.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use trellium_linear_chain::{Examples, Model, Trainer};

pub(crate) const LABELS: usize = 3;
pub(crate) const FEATURES: usize = 4;
pub(crate) const SIZE: usize = (FEATURES + LABELS) * LABELS;

/// A label, and features with their values.
type Token = (u32, Vec<(u32, f32)>);
pub(crate) type Sentence = Vec<Token>;

/// The features take the `values`.
pub(crate) fn sentences(values: &'static [f32]) -> impl Strategy<Value = Vec<Sentence>> {
    let feature = (0..FEATURES as u32, prop::sample::select(values));
    let token = (0..LABELS as u32, prop::collection::vec(feature, 0..3));
    prop::collection::vec(prop::collection::vec(token, 1..5), 1..6)
}

pub(crate) fn examples(sentences: &[Sentence]) -> Examples {
    let (gold, rows): (Vec<u32>, Vec<_>) = sentences.iter().flatten().cloned().unzip();
    let lengths: Vec<usize> = sentences.iter().map(Vec::len).collect();
    Examples::new(rows.into_iter().collect(), gold, &lengths)
        .unwrap()
        .declare(FEATURES, LABELS)
        .unwrap()
}

/// f(x, y): a count for each (feature, label), then for each transition.
fn joint(sentence: &Sentence, labels: &[usize]) -> [f64; SIZE] {
    let mut vector = [0.0; SIZE];
    for ((_, features), label) in sentence.iter().zip(labels) {
        features
            .iter()
            .for_each(|&(id, value)| vector[id as usize * LABELS + label] += f64::from(value));
    }
    labels.windows(2).for_each(|pair| vector[(FEATURES + pair[0]) * LABELS + pair[1]] += 1.0);
    vector
}

/// For every labelling y, in the order that wins ties: Δ(gold, y), and f(x, y) − f(x, gold).
pub(crate) fn rivals(sentence: &Sentence) -> Vec<(f64, [f64; SIZE])> {
    let gold: Vec<usize> = sentence.iter().map(|token| token.0 as usize).collect();
    let rival = |code: usize| {
        let labels: Vec<usize> =
            (0..gold.len() as u32).map(|at| code / LABELS.pow(at) % LABELS).collect();
        let (own, true_features) = (joint(sentence, &labels), joint(sentence, &gold));
        (
            labels.iter().zip(&gold).filter(|(a, b)| a != b).count() as f64,
            std::array::from_fn(|i| own[i] - true_features[i]),
        )
    };
    (0..LABELS.pow(gold.len() as u32)).map(rival).collect()
}

pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

pub(crate) fn weights(model: &Model) -> Vec<f64> {
    let features = (0..(FEATURES * LABELS) as u32)
        .map(|at| model.weights().get(at / LABELS as u32, at % LABELS as u32));
    features.chain(model.transitions()).map(f64::from).collect()
}

pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// Sentences whose labels follow feature 0, a number in the given `unit`, and the label before.
pub(crate) fn measured(count: u32, unit: f32) -> Vec<Sentence> {
    let token = |at: u32| {
        let (label, noise) = (at / 2 % 3, (at as f32 * 2.399).sin());
        (label, vec![(0, unit * (label as f32 + noise - 1.0)), (1 + at * at / 7 % 3, 1.0)])
    };
    (0..count).map(|sentence| (4 * sentence..4 * sentence + 4).map(token).collect()).collect()
}

/// The weights that `trainer` finds are the same in any unit of a feature, within `margin`.
pub(crate) fn assert_units_do_not_matter(trainer: &dyn Trainer, units: &[f32], margin: f64) {
    let fitted = |unit: f32| {
        let mut weights = weights(&trainer.fit(&examples(&measured(40, unit))).unwrap().model);
        weights[..LABELS].iter_mut().for_each(|weight| *weight *= f64::from(unit));
        weights
    };
    let plain = fitted(1.0);
    assert!(plain[2] > plain[0]);
    for &unit in units {
        let found = fitted(unit);
        assert!(
            found.iter().zip(&plain).all(|(a, b)| (a - b).abs() <= margin),
            "{unit}: {found:?}"
        );
    }
}

/// A value that is not a number is an error that names its place.
pub(crate) fn assert_refuses_nan(trainer: &dyn Trainer) {
    let examples = examples(&[vec![(0, vec![(0, 1.0)]), (1, vec![(1, f32::NAN)])]]);
    let message = trainer.fit(&examples).unwrap_err().to_string();
    assert!(message.starts_with("feature 1 is NaN at token 1"), "{message}");
}
