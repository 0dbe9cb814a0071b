//! Random models and data, and comparisons.

use nalgebra::DMatrix;
use proptest::test_runner::{Config, RngSeed};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use trellium_gmm_hmm::{Covariance, Fit, Hmm, Note, Parameters, Sequences, Shape};

pub(crate) type Random = Xoshiro256PlusPlus;

pub(crate) fn random(seed: u64) -> Random {
    Random::seed_from_u64(seed)
}

pub(crate) fn cases(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// A model whose components overlap, so that posteriors are far from 0 and 1.
pub(crate) fn random_model(shape: Shape, random: &mut Random) -> Hmm {
    let Shape { states, mixtures, dimensions, covariance } = shape;
    let mut rows = |count: usize, width: usize| -> Vec<f64> {
        let mut values: Vec<f64> =
            (0..count * width).map(|_| random.random_range(0.3..1.0)).collect();
        for row in values.chunks_mut(width) {
            let total: f64 = row.iter().sum();
            row.iter_mut().for_each(|value| *value /= total);
        }
        values
    };
    let (start, transitions, weights) =
        (rows(1, states), rows(states, states), rows(states, mixtures));
    let mut number = || random.random_range(-1.0..1.0);
    let means = (0..shape.components() * dimensions).map(|_| number()).collect();
    let mut covariances = Vec::new();
    for _ in 0..shape.components() {
        let root = DMatrix::from_fn(dimensions, dimensions, |_, _| 0.4 * number());
        covariances.extend(&(&root * root.transpose() + DMatrix::identity(dimensions, dimensions)));
    }
    let shape = Shape { covariance: Covariance::Full, ..shape };
    let full = Hmm::new(Parameters { shape, start, transitions, weights, means, covariances });
    full.unwrap().with_covariance(covariance).unwrap()
}

/// A model of one column, from each state's mean and standard deviation.
pub(crate) fn scalar_model(states: &[(f64, f64)], transitions: &[f64]) -> Hmm {
    let count = states.len();
    let parameters = Parameters {
        shape: Shape { states: count, mixtures: 1, dimensions: 1, covariance: Covariance::Full },
        start: vec![1.0 / count as f64; count],
        transitions: transitions.to_vec(),
        weights: vec![1.0; count],
        means: states.iter().map(|state| state.0).collect(),
        covariances: states.iter().map(|state| state.1 * state.1).collect(),
    };
    Hmm::new(parameters).unwrap()
}

/// Sequences drawn from `model`, with each value missing at the rate `gaps`.
pub(crate) fn draw(
    model: &Hmm,
    lengths: &[usize],
    gaps: f64,
    random: &mut Random,
) -> Sequences<'static> {
    let mut values: Vec<f64> =
        lengths.iter().flat_map(|&n| model.sample(n, random.random()).1).collect();
    values.iter_mut().filter(|_| random.random_bool(gaps)).for_each(|value| *value = f64::NAN);
    Sequences::new(values, model.shape().dimensions, lengths).unwrap()
}

#[track_caller]
pub(crate) fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
        let allowed = tolerance * expected.abs().max(1.0);
        assert!((found - expected).abs() <= allowed, "[{at}] is {found}, expected {expected}");
    }
}

#[track_caller]
pub(crate) fn assert_same_model(found: &Parameters, expected: &Parameters, tolerance: f64) {
    assert_eq!(found.shape, expected.shape);
    assert_close(&found.start, &expected.start, tolerance);
    assert_close(&found.transitions, &expected.transitions, tolerance);
    assert_close(&found.weights, &expected.weights, tolerance);
    assert_close(&found.means, &expected.means, tolerance);
    assert_close(&found.covariances, &expected.covariances, tolerance);
}

/// Asserts that the penalised likelihood falls by more than `slack` only where the report owns up to it.
#[track_caller]
pub(crate) fn assert_rises(Fit { report, .. }: &Fit, slack: f64) {
    let course = &report.penalised;
    for (step, pair) in (1..).zip(course.windows(2)) {
        let reseeded =
            |note: &Note| matches!(note, Note::Reseeded { iteration, .. } if *iteration == step);
        let rises = pair[1] >= pair[0] - slack * (1.0 + pair[0].abs());
        assert!(rises || report.notes.iter().any(reseeded), "step {step}: {pair:?} in {report:?}");
    }
}

/// A path through so many `states`, each of which lasts about 30 frames.
pub(crate) fn regimes(frames: usize, states: u32, random: &mut Random) -> Vec<u32> {
    let next = |&state: &u32| {
        Some(if random.random_bool(0.97) {
            state
        } else {
            (state + random.random_range(1..states)) % states
        })
    };
    std::iter::successors(Some(0), next).take(frames).collect()
}

pub(crate) fn gaussian(mean: f64, deviation: f64, random: &mut Random) -> f64 {
    mean + deviation * random.sample::<f64, _>(rand_distr::StandardNormal)
}
