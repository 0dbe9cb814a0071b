//! Each family against SciPy: its distributions for densities and CDFs, and Nelder-Mead on those for the M step.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use trellium_emissions::{
    Categorical, Family, Frames, Gamma, NegativeBinomial, Normal, Observed, Poisson, Regressors,
    StudentT, Term, VonMises, WithMasses, restore,
};
use trellium_simd::{dot, on_every_instruction_set};

const WEIGHTS: [f64; 8] = [1.0, 0.5, 0.25, 1.0, 0.75, 1.0, 0.5, 1.0];
const COUNTS: [f64; 8] = [0.0, 1.0, 1.0, 2.0, 4.0, 7.0, 12.0, 0.0];
const AMOUNTS: [f64; 8] = [0.3, 0.9, 1.4, 2.2, 0.6, 5.1, 3.0, 0.1];
const RETURNS: [f64; 8] = [-0.4, 0.1, 0.3, -0.1, 2.9, 0.2, -1.8, 0.0];
const ANGLES: [f64; 8] = [3.0, -2.9, 2.2, -1.5, 2.8, -3.1, 0.4, 2.5];
const READINGS: [f64; 8] = [1.5, 2.0, 2.0, 2.5, 2.0, 3.0, 1.5, 2.0];
const RAINFALL: [f64; 8] = [0.0, 0.9, 0.0, 2.2, 0.6, 5.1, 3.0, 0.0];

struct Case {
    family: Arc<dyn Family>,
    values: [f64; 8],
    parameters: Vec<f64>,
    /// Those of the values 0, 4 and 6.
    log_densities: [f64; 3],
    cdfs: [f64; 3],
    /// The parameters that make the weighted values most likely.
    best: Vec<f64>,
}

fn cases() -> Vec<Case> {
    vec![
        Case {
            family: Arc::new(Poisson),
            values: COUNTS,
            parameters: vec![2.5],
            log_densities: [-2.5, -2.012890903, -11.49172571],
            cdfs: [0.08208499862, 0.8911780189, 0.9999976158],
            best: vec![3.125],
        },
        Case {
            family: Arc::new(NegativeBinomial),
            values: COUNTS,
            parameters: vec![2.5, 1.5],
            log_densities: [-1.47124388, -2.450716022, -5.717643532],
            cdfs: [0.2296396634, 0.8219925926, 0.9939879324],
            best: vec![3.125, 0.68285],
        },
        Case {
            family: Arc::new(Gamma),
            values: AMOUNTS,
            parameters: vec![2.0, 1.5],
            log_densities: [-1.137727273, -1.016153683, -2.011434727],
            cdfs: [0.07026943273, 0.174572191, 0.7877097126],
            best: vec![1.74167, 0.83861],
        },
        Case {
            family: Arc::new(StudentT { floor: 1e-9 }),
            values: RETURNS,
            parameters: vec![0.1, 0.7, 4.0],
            log_densities: [-0.9242744148, -4.64774909, -3.235280761],
            cdfs: [0.2572594782, 0.991934955, 0.02665029312],
            best: vec![-0.01825, 0.31249, 2.05],
        },
        Case {
            family: Arc::new(VonMises),
            values: ANGLES,
            parameters: vec![2.0, 3.0],
            log_densities: [-1.802277771, -1.33306456, -3.510783255],
            cdfs: [0.9804569885, 0.9381053942, 0.05100040348],
            best: vec![3.07805, 1.51954],
        },
        Case {
            family: Arc::new(Normal::rounded(0.5, 0.0)),
            values: READINGS,
            parameters: vec![2.2, 0.3],
            log_densities: [-2.717551953, -0.6943946957, -2.717551953],
            cdfs: [0.06680720127, 0.5661838326, 0.06680720127],
            best: vec![2.12535, 0.4835],
        },
        Case {
            family: Arc::new(WithMasses::new(Arc::new(Gamma), [0.0])),
            values: RAINFALL,
            parameters: vec![2.0, 1.5, 0.3, 0.7],
            log_densities: [-1.203972804, -1.372828627, -2.368109671],
            cdfs: [0.3, 0.4222005337, 0.8513967988],
            best: vec![2.58667, 1.96599, 0.375, 0.625],
        },
        Case {
            family: Arc::new(Categorical::new([2.0, 1.5, 3.0, 2.5])),
            values: READINGS,
            parameters: vec![0.1, 0.2, 0.3, 0.4],
            log_densities: [0.1, 0.2, 0.1].map(f64::ln),
            cdfs: [0.1, 0.3, 0.1],
            best: [1.5, 2.5, 1.0, 1.0].map(|weight| weight / 6.0).into(),
        },
    ]
}

fn frames(values: &[f64]) -> Frames<'_> {
    Frames { values, shifts: &[0.0; 8][..values.len()] }
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], margin: f64, family: &dyn Family) {
    let is_close = |(found, expected): (&f64, &f64)| {
        (found - expected).abs() <= margin * expected.abs().max(1.0)
    };
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(is_close),
        "{}: {found:?}, expected {expected:?}",
        family.name()
    );
}

#[test]
fn densities_and_cdfs_are_scipys() {
    on_every_instruction_set(|| {
        for Case { family, values, parameters, log_densities, cdfs, .. } in cases() {
            let (family, values) = (
                restore(&family.name(), &family.settings()).unwrap(),
                [0, 4, 6].map(|at| values[at]),
            );
            assert_close(
                &family.log_densities(&parameters, frames(&values)),
                &log_densities,
                1e-9,
                &*family,
            );
            assert_close(
                &values.map(|value| family.cdf(&parameters, value)),
                &cdfs,
                1e-7,
                &*family,
            );
            assert_close(
                &[-1e150, 1e150].map(|value| family.cdf(&parameters, value)),
                &[0.0, 1.0],
                1e-7,
                &*family,
            );
        }
    });
}

#[test]
fn m_steps_end_where_an_optimiser_does() {
    for Case { family, values, mut parameters, best, .. } in cases() {
        for _ in 0..300 {
            let sums = family.statistics(&parameters, frames(&values), &WEIGHTS);
            family.maximise(&mut parameters, &sums, 0.0);
        }
        assert_close(&parameters, &best, 5e-4, &*family);
    }
}

#[test]
fn samples_follow_the_cdf_and_the_moments() {
    let random = &mut Xoshiro256PlusPlus::seed_from_u64(1);
    for Case { family, values, parameters, cdfs, .. } in cases() {
        let drawn = Vec::from_iter((0..20_000).map(|_| family.sample(&parameters, random)));
        let mean = |term: &dyn Fn(f64) -> f64| {
            drawn.iter().map(|&value| term(value)).sum::<f64>() / drawn.len() as f64
        };
        assert_close(
            &[0, 4, 6].map(|at| mean(&|value| f64::from(value <= values[at]))),
            &cdfs,
            0.015,
            &*family,
        );
        let (centre, variance) = family.moments(&parameters);
        if family.name() != "von-mises" {
            assert_close(
                &[mean(&|value| value), mean(&|value| (value - centre).powi(2))],
                &[centre, variance],
                0.08,
                &*family,
            );
        }
    }
}

#[test]
fn what_a_family_rules_out_is_still_possible() {
    for Case { family, parameters, .. } in cases() {
        let scores = family.log_densities(&parameters, frames(&[-3.0, 0.0, 0.123, 1e9, -1e100]));
        assert!(scores.iter().all(|score| score.is_finite()), "{}: {scores:?}", family.name());
    }
}

proptest! {
#![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

/// With and without a regressor, a missing value and a prior.
#[test]
fn no_m_step_loses(weights in prop::collection::vec(0.01..1.0, 48), regressor in prop::collection::vec(-1.0..1.0, 24), has_regressor: bool, prior in prop::sample::select(&[0.0, 2.0])) {
for Case { family, values, .. } in cases() {
let mut values = values.repeat(3);
values[5] = f64::NAN;
let observed = Observed::new(values.into_iter(), has_regressor);
let regressors = if has_regressor { Regressors { values: &regressor, reach: &[1.0] } } else { Regressors::default() };
let mut term = Term::with_moments(0, family, &[(1.0, 2.0), (3.0, 0.5)], regressors.reach.len());
let mut before = f64::NEG_INFINITY;
for _ in 0..12 {
let mut scores = vec![0.0; weights.len()];
term.add_scores((&observed, &term.table(&observed)), 0..24, regressors, &mut scores);
let now = dot(&scores, &weights) + term.log_prior(prior);
prop_assert!(now >= before - 1e-7, "{}: {before} to {now}", term.family.name());
before = now;
term.fit(&observed, regressors, &weights, (1, prior));
}
}
}
}
