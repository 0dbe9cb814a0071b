//! Other families, regressions, first states and known states; and what a model says of the future.

use std::sync::Arc;

use nalgebra::DMatrix;
use proptest::prelude::*;
use rand::RngExt;
use trellium_gmm_hmm::emissions::{Poisson, Term};
use trellium_gmm_hmm::{
    Covariance, Em, FirstState, Hmm, Kind, Regression, Sequences, Statistics, Stopped,
};

use crate::support::{assert_close, assert_rises, cases, gaussian, random, regimes, scalar_model};

fn earthquakes() -> Sequences<'static> {
    let counts = include_str!("../../../../datasets/earthquakes.csv").lines().skip(1);
    Sequences::single(Vec::from_iter(counts.map(|line| line[5..].parse().unwrap())), 1).unwrap()
}

/// Zucchini and MacDonald give these log-likelihoods.
#[test]
fn the_earthquake_fits_are_the_published_ones() {
    for (states, first, expected) in [
        (2, FirstState::Learnt, -341.8787),
        (3, FirstState::Learnt, -328.5275),
        (2, FirstState::Stationary, -342.3183),
        (3, FirstState::Stationary, -329.4603),
    ] {
        let em =
            Em::new(states).family(Kind::Poisson).first_state(first).prior(0.0).tolerance(1e-10);
        assert_close(&[em.fit(&earthquakes()).unwrap().report.log_likelihood], &[expected], 3e-6);
    }
}

#[test]
fn one_state_with_lags_and_covariates_is_least_squares() {
    let random = &mut random(1);
    let values = Vec::from_iter((0..240).map(|at| gaussian(f64::from(at % 3), 2.0, random)));
    let fit = Em::new(1)
        .lags(1)
        .covariates(1)
        .tolerance(1e-13)
        .fit(&Sequences::single(&values, 3).unwrap())
        .unwrap();
    let regressors = DMatrix::from_fn(79, 4, |t, j| {
        [1.0, values[3 * t], values[3 * t + 1], values[3 * t + 5]][j]
    });
    let targets = DMatrix::from_fn(79, 2, |t, j| values[3 * t + 3 + j]);
    let best = regressors.clone().svd(true, true).solve(&targets, 0.0).unwrap();
    assert_close(
        &[0, 1].map(|column| fit.model.coefficients(0, column)).concat(),
        best.as_slice(),
        1e-6,
    );
    let residuals = targets - regressors * best;
    let volume = (residuals.transpose() * residuals / 79.0).determinant();
    assert_close(
        &[fit.report.log_likelihood],
        &[-79.0 * (1.0 + std::f64::consts::TAU.ln() + 0.5 * volume.ln())],
        1e-9,
    );
}

/// With one 0/1 covariate, the best rates are the two groups' means.
#[test]
fn a_log_rate_follows_its_covariate() {
    let data =
        Sequences::single(vec![1.0, 0.0, 3.0, 0.0, 9.0, 1.0, 7.0, 1.0, 8.0, 1.0], 2).unwrap();
    let model =
        Em::new(1).family(Kind::Poisson).covariates(1).tolerance(1e-13).fit(&data).unwrap().model;
    assert_close(&model.coefficients(0, 0), &[2_f64.ln(), 4_f64.ln()], 1e-6);
}

#[test]
fn known_states_are_counted() {
    let data = Sequences::single(vec![5.0, 7.0, 1.0, 6.0, 6.0, 3.0], 1)
        .unwrap()
        .with_known_states([0, 0, 1, 0, 0, 1].map(Some).into())
        .unwrap();
    let model = Em::new(2).prior(0.0).fit(&data).unwrap().model;
    assert_close(&model.parameters().means, &[6.0, 2.0], 1e-12);
    assert_close(&model.parameters().transitions, &[0.5, 0.5, 1.0, 0.0], 1e-12);
    let some = data.with_known_states(vec![None, Some(0), Some(1), None, None, None]).unwrap();
    assert_eq!(Em::new(2).fit(&some).unwrap().model.decode_all(&some).unwrap()[..4], [0, 0, 1, 0]);
}

fn two_rates() -> Hmm {
    let term = Term::with_moments(0, Arc::new(Poisson), &[(1.0, 1.0), (8.0, 8.0)], 0);
    let chain = scalar_model(&[(0.0, 1.0); 2], &[0.5; 4]).parameters().clone();
    Hmm::with_terms(chain, vec![term], Regression::default(), Vec::new()).unwrap()
}

/// The expected values are SciPy's, for even mixtures.
#[test]
fn quantiles_and_residuals_are_those_of_the_mixture() {
    let next = two_rates().filter().forecast().next().unwrap();
    assert_eq!([0.1, 0.5, 0.95].map(|level| next.quantile(0, level)), [0.0, 3.0, 12.0]);
    let own = two_rates().densities(&Sequences::single(vec![3.0], 1).unwrap()).unwrap();
    assert_close(&[own.log_densities[0], own.residuals[0]], &[-3.101766522, -0.02704698026], 1e-8);
    let next =
        scalar_model(&[(0.0, 1.0), (5.0, 2.0)], &[0.5; 4]).filter().forecast().next().unwrap();
    assert_close(&[next.quantile(0, 0.9)], &[6.683242467], 1e-8);
}

#[test]
fn forecasts_with_lags_decay_as_an_autoregression_does() {
    let regression = Regression {
        lags: 1,
        covariates: 0,
        centres: vec![0.0],
        scales: vec![1.0],
        reach: vec![1.0],
    };
    let model = Hmm::with_terms(
        scalar_model(&[(0.0, 1.0)], &[1.0]).parameters().clone(),
        Vec::new(),
        regression,
        vec![0.5],
    )
    .unwrap();
    let mut filter = model.filter();
    [3.0, 8.0].iter().for_each(|value| _ = filter.push(&[*value]).unwrap());
    assert_close(
        &[filter.log_likelihood()],
        &[-0.5 * (6.5 * 6.5 + std::f64::consts::TAU.ln())],
        1e-12,
    );
    let moments = Vec::from_iter(
        filter.forecast().take(3).flat_map(|next| [next.mean[0], next.covariance[0]]),
    );
    assert_close(&moments, &[4.0, 1.0, 2.0, 1.25, 1.0, 1.3125], 0.02);
}

/// The mean of 400 frames has the standard error σ / 20, and their deviation σ / √800.
#[test]
fn standard_errors_are_the_textbook_ones() {
    let errors =
        Em::new(1).standard_errors(&scalar_model(&[(3.0, 2.0)], &[1.0]), &[400], 300).unwrap();
    assert_close(&[errors.means[0] / 0.1, errors.deviations[0] / 0.0707], &[1.0, 1.0], 0.12);
}

proptest! {
#![proptest_config(cases(40))]

#[test]
fn em_never_loses_penalised_likelihood(seed: u64, kind in 0..7_usize, lags in 0..2_usize, first in 0..3_usize, form in 0..4_usize, prior in 0..2_u8) {
let (random, kind) = (&mut random(seed), Kind::NAMES[kind].1);
let mut values = Vec::new();
for state in regimes(120, 2, random).into_iter().map(f64::from) {
let own = gaussian(1.0 + state, 1.0, random).clamp(0.0, 6.0);
let is_whole = matches!(kind, Kind::Categorical | Kind::Poisson | Kind::NegativeBinomial);
values.extend([gaussian(state, 1.0, random), if is_whole { (own * own).round() } else { own }]);
}
values[random.random_range(0..240)] = f64::NAN;
let data = Sequences::new(values, 2, &[80, 40]).unwrap();
let first = [FirstState::Learnt, FirstState::Stationary, FirstState::Uniform][first];
let em = Em::new(2).column_family(1, kind).lags(lags).first_state(first).covariance(Covariance::ALL[form]).prior(prior.into());
let fit = em.clone().restarts(1).iterations(15).tolerance(0.0).fit(&data).unwrap();
assert_rises(&fit, 1e-10);
prop_assert_eq!(&fit.report.stopped, &Stopped::IterationLimit);

// The frames' densities, the filter and two shards all give the same likelihood.
let shard = |at| Statistics::from_bytes(&fit.model.statistics(&data.select([at])).unwrap().to_bytes()).unwrap();
let mut all = shard(0);
all.merge(&shard(1)).unwrap();
let total = fit.model.densities(&data).unwrap().log_densities.iter().sum();
assert_close(&[all.log_likelihood(), total], &[fit.report.log_likelihood; 2], 1e-10);
let whole = em.step(&fit.model, &fit.model.statistics(&data).unwrap()).unwrap();
assert_close(&em.step(&fit.model, &all).unwrap().estimates().means, &whole.estimates().means, 1e-6);
}
}
