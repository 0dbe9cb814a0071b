//! Default fits find the model behind sampled data.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use trellium_gmm_hmm::*;

use crate::support::*;

/// Asserts that, on several samples, a default fit is at least as likely as the true model.
#[track_caller]
fn assert_found(truth: &Hmm, lengths: &[usize]) {
    for seed in 0..4 {
        let data = draw(truth, lengths, 0.0, &mut random(seed));
        let Shape { states, mixtures, .. } = truth.shape();
        let report = Em::new(states).mixtures(mixtures).fit(&data).unwrap().report;
        let target: f64 = truth.log_likelihoods(&data).unwrap().iter().sum();
        assert!(
            report.log_likelihood > target - 1.0,
            "sample {seed}: {} < {target}",
            report.log_likelihood
        );
    }
}

fn sticky(states: usize, stay: f64) -> Vec<f64> {
    let entry = |at: usize| {
        if at.is_multiple_of(states + 1) { stay } else { (1.0 - stay) / (states - 1) as f64 }
    };
    (0..states * states).map(entry).collect()
}

#[test]
fn states_that_differ_in_level() {
    let states: Vec<_> = (0..8).map(|state| (f64::from(state) * 5.0, 1.0)).collect();
    assert_found(&scalar_model(&states, &sticky(8, 0.9)), &[2000]);
    assert_found(&scalar_model(&[(0.0, 1.0), (0.7, 1.0)], &sticky(2, 0.99)), &[3000]);
}

#[test]
fn states_that_differ_only_in_spread() {
    assert_found(&scalar_model(&[(0.0, 1.0), (0.0, 3.0), (0.0, 9.0)], &sticky(3, 0.97)), &[3000]);
}

#[test]
fn trials_on_an_excerpt_of_large_data_find_the_states() {
    let truth = scalar_model(&[(0.0, 1.0), (0.0, 1.5)], &sticky(2, 0.99));
    let data = draw(&truth, &[80_000], 0.0, &mut random(1));
    let mut variances = Em::new(2).fit(&data).unwrap().model.parameters().covariances.clone();
    variances.sort_by(f64::total_cmp);
    assert_close(&variances, &[1.0, 2.25], 0.04);
}

#[test]
fn states_that_differ_only_in_dynamics() {
    // Low, middle, high, middle: the two middle states emit alike.
    let cycle = |at: usize| if at % 4 == (at / 4 + 1) % 4 { 0.97 } else { 0.01 };
    let transitions: Vec<f64> = (0..16).map(cycle).collect();
    assert_found(
        &scalar_model(&[(-5.0, 1.0), (0.0, 1.0), (5.0, 1.0), (0.0, 1.0)], &transitions),
        &[2000],
    );
}

#[test]
fn states_that_differ_only_in_correlation() {
    let parameters = Parameters {
        shape: Shape { states: 2, mixtures: 1, dimensions: 2, covariance: Covariance::Full },
        start: vec![0.5; 2],
        transitions: sticky(2, 0.97),
        weights: vec![1.0; 2],
        means: vec![0.0; 4],
        covariances: vec![1.0, 0.8, 0.8, 1.0, 1.0, -0.8, -0.8, 1.0],
    };
    assert_found(&Hmm::new(parameters).unwrap(), &[500; 3]);
}

#[test]
fn states_whose_components_alternate_along_the_line() {
    let parameters = Parameters {
        shape: Shape { states: 2, mixtures: 2, dimensions: 1, covariance: Covariance::Full },
        start: vec![0.5; 2],
        transitions: sticky(2, 0.95),
        weights: vec![0.5; 4],
        means: vec![0.0, 12.0, 6.0, 18.0],
        covariances: vec![1.0; 4],
    };
    assert_found(&Hmm::new(parameters).unwrap(), &[2000]);
}

#[test]
fn ergodic_states_are_sorted_by_their_means_whatever_the_seed() {
    let truth = scalar_model(&[(9.0, 1.0), (-9.0, 2.0), (0.0, 0.5)], &sticky(3, 0.9));
    let data = draw(&truth, &[3000], 0.1, &mut random(1));
    for seed in 0..4 {
        let fitted = Em::new(3).seed(seed).fit(&data).unwrap().model;
        assert_close(&fitted.parameters().means, &[-9.0, 0.0, 9.0], 0.05);
        assert_close(&fitted.parameters().covariances, &[4.0, 0.25, 1.0], 0.15);
        assert_close(&fitted.parameters().transitions, &sticky(3, 0.9), 0.03);
    }
}

#[test]
fn left_to_right_states_follow_time() {
    let steps = [0.8, 0.2, 0.0, 0.0, 0.8, 0.2, 0.0, 0.0, 1.0];
    let truth = scalar_model(&[(5.0, 1.0), (-5.0, 1.0), (0.0, 1.0)], &steps);
    let truth =
        Hmm::new(Parameters { start: vec![1.0, 0.0, 0.0], ..truth.parameters().clone() }).unwrap();
    let data = draw(&truth, &[20; 200], 0.0, &mut random(2));
    let fitted = Em::new(3).topology(Topology::LeftToRight).fit(&data).unwrap().model;
    assert_same_model(fitted.parameters(), truth.parameters(), 0.1);
    assert_eq!([2, 3, 6, 7].map(|at| fitted.parameters().transitions[at]), [0.0; 4]);
}

#[test]
fn bic_picks_the_true_size() {
    let truth = scalar_model(&[(0.0, 1.0), (4.0, 1.0), (8.0, 1.0)], &sticky(3, 0.9));
    let data = draw(&truth, &[600], 0.0, &mut random(3));
    let Selected { fit, best, candidates, .. } =
        Selection::new(Em::new(1)).states(2..=4).mixtures(1..=2).fit(&data).unwrap();
    let Candidate { states, mixtures, parameters, aic, bic, .. } = candidates[best];
    assert_eq!((candidates.len(), states, mixtures, parameters), (6, 3, 1, 14));
    let deviance = -2.0 * fit.model.log_likelihood(data.values()).unwrap();
    assert_close(&[aic, bic], &[deviance + 28.0, deviance + 14.0 * 600_f64.ln()], 1e-10);
}

#[test]
fn classes_that_differ_only_in_dynamics_are_told_apart() {
    let sample = |seed| {
        let of_class = |(stay, count)| {
            let model = scalar_model(&[(0.0, 1.0), (4.0, 1.0)], &sticky(2, stay));
            draw(&model, &vec![40; count], 0.0, &mut random(seed)).values().to_vec()
        };
        Sequences::new([(0.9, 30), (0.1, 10)].map(of_class).concat(), 1, &[40; 40]).unwrap()
    };
    let labels = [vec!["slow"; 30], vec!["fast"; 10]].concat();
    let classifier = Em::new(2).fit_classes(&sample(1), &labels).unwrap().model;
    assert_eq!(classifier.labels(), ["fast", "slow"]);
    assert_eq!(classifier.priors(), [0.25, 0.75]);
    assert_eq!(classifier.predict(&sample(2)).unwrap(), labels);
    let mut tie = [-3.0, -3.0];
    assert_eq!(classifier.posterior(&mut tie), 1);
    assert_close(&tie, &[0.25, 0.75], 1e-12);
}

#[test]
fn a_callback_stops_the_trials_and_the_choice_of_size() {
    let truth = scalar_model(&[(0.0, 1.0), (4.0, 1.0), (8.0, 1.0)], &sticky(3, 0.9));
    let (data, calls) = (draw(&truth, &[600], 0.0, &mut random(3)), AtomicUsize::new(0));
    let stop = |_| {
        calls.fetch_add(1, Relaxed);
        ControlFlow::Break(())
    };
    let selected = Selection::new(Em::new(1)).states(2..=6).fit_with(&data, stop).unwrap();
    assert!(selected.interrupted && selected.candidates.len() < 5);
    assert_eq!(selected.fit.report.stopped, Stopped::Interrupted);
    assert!(calls.into_inner() <= 20);
}

#[test]
fn the_statistics_of_shards_give_the_step_of_the_whole() {
    let truth = scalar_model(&[(0.0, 1.0), (4.0, 1.0), (8.0, 1.0)], &sticky(3, 0.9));
    let start = scalar_model(&[(1.0, 2.0), (3.0, 2.0), (9.0, 2.0)], &sticky(3, 0.6));
    let data = draw(&truth, &[50, 70, 30], 0.0, &mut random(4));
    let shard = |at| start.statistics(&Sequences::single(data.get(at), 1).unwrap()).unwrap();
    let mut all = shard(0);
    for at in 1..3 {
        all.merge(&Statistics::from_bytes(&shard(at).to_bytes()).unwrap()).unwrap();
    }
    let em = Em::from_start(start.clone()).iterations(1);
    let whole = em.fit(&data).unwrap();
    assert_same_model(em.step(&start, &all).unwrap().parameters(), whole.model.parameters(), 1e-10);
    assert_close(&[all.log_likelihood()], &whole.report.history[..1], 1e-10);
}
