//! EM's steps, settings and reports.

use std::ops::ControlFlow;

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use trellium_gmm_hmm::*;
use trellium_simd::on_every_instruction_set;

use crate::support::*;
use crate::textbook;

const GROUPS: [Group; 5] =
    [Group::Start, Group::Transitions, Group::Weights, Group::Means, Group::Covariances];
const SMALL: Shape = Shape { states: 3, mixtures: 2, dimensions: 2, covariance: Covariance::Full };

pub(crate) fn shapes() -> impl Strategy<Value = Shape> {
    (1..5_usize, 1..6_usize, 1..8_usize, select(&Covariance::ALL[..])).prop_map(
        |(states, mixtures, dimensions, covariance)| Shape {
            states,
            mixtures,
            dimensions,
            covariance,
        },
    )
}

fn follows_the_textbook(start: &Hmm, data: &Sequences, fixed: &[Group], steps: usize, floor: f64) {
    let (mut model, mut history) = (start.clone(), Vec::new());
    for _ in 0..steps {
        let (log_likelihood, parameters) = textbook::step(&model, data, fixed);
        history.push(log_likelihood);
        model = Hmm::new(parameters).unwrap();
    }
    let em = fixed.iter().copied().fold(Em::from_start(start.clone()), Em::fix);
    let em = em.iterations(steps).tolerance(0.0).floor(floor);
    on_every_instruction_set(|| {
        let fit = em.fit(data).unwrap();
        assert_close(&fit.report.history, &history, 1e-9);
        assert_same_model(fit.model.parameters(), model.parameters(), 1e-7);
    });
}

proptest! {
    #![proptest_config(cases(48))]

    #[test]
    fn steps_agree_with_the_textbook(
        shape in shapes(),
        gaps in select(&[0.0, 0.1, 0.5][..]),
        fixed in subsequence(&GROUPS[..], 0..3),
        seed: u64,
    ) {
        let random = &mut random(seed);
        let data = draw(&random_model(shape, random), &[70, 1, 0, 33, 64], gaps, random);
        follows_the_textbook(&random_model(shape, random), &data, &fixed, 2, Em::FLOOR);
    }

    #[test]
    fn the_likelihood_never_falls(shape in shapes(), gaps in select(&[0.0, 0.3][..]), seed: u64) {
        let random = &mut random(seed);
        let data = draw(&random_model(shape, random), &[40, 25, 3], gaps, random);
        let em = Em::new(shape.states).mixtures(shape.mixtures).covariance(shape.covariance);
        let fit = em.restarts(1).iterations(25).tolerance(0.0).seed(seed).fit(&data).unwrap();
        assert_rises(&fit, 1e-8);
        let total = fit.model.log_likelihoods(&data).unwrap().iter().sum();
        assert_close(&[fit.report.log_likelihood], &[total], 1e-8);
    }
}

#[test]
fn a_sequence_split_among_threads_agrees_with_the_textbook() {
    let random = &mut random(1);
    let data = draw(&random_model(SMALL, random), &[9_000, 20], 0.02, random);
    follows_the_textbook(&random_model(SMALL, random), &data, &[], 1, Em::FLOOR);
}

#[test]
fn shares_too_large_to_keep_give_the_same_step() {
    // With one state, frames are independent, so cutting a sequence up changes nothing.
    let (shape, random) = (Shape { states: 1, mixtures: 40, ..SMALL }, &mut random(2));
    let long = draw(&random_model(shape, random), &[30_000], 0.01, random);
    let pieces = Sequences::new(long.values(), 2, &[300; 100]).unwrap();
    let em = Em::from_start(random_model(shape, random)).iterations(1);
    let [long, pieces] = [&long, &pieces].map(|data| em.fit(data).unwrap().model);
    assert_same_model(long.parameters(), pieces.parameters(), 1e-10);
}

#[test]
fn narrow_states_far_apart_lose_no_precision() {
    let transitions = [0.9, 0.1, 0.1, 0.9];
    let data =
        draw(&scalar_model(&[(0.0, 1.0), (1e6, 1.0)], &transitions), &[300], 0.05, &mut random(3));
    let start = scalar_model(&[(0.5, 2.0), (1e6 - 0.5, 2.0)], &transitions);
    let fit = Em::from_start(start).floor(1e-15).fit(&data).unwrap();
    for (state, is_high) in [false, true].into_iter().enumerate() {
        let own: Vec<_> =
            data.values().iter().filter(|v| !v.is_nan() && (**v > 100.0) == is_high).collect();
        let mean = own.iter().copied().sum::<f64>() / own.len() as f64;
        let variance = own.iter().map(|v| (*v - mean).powi(2)).sum::<f64>() / own.len() as f64;
        let fit =
            Em::from_start(fit.model.clone()).floor(1e-15).iterations(20).tolerance(0.0).fit(&data);
        assert_close(
            &fit.unwrap().model.parameters().covariances[state..=state],
            &[variance],
            1e-8,
        );
    }
}

#[test]
fn the_bits_do_not_depend_on_the_threads() {
    let random = &mut random(4);
    let data =
        draw(&random_model(SMALL, random), &[&[17_000][..], &[90; 40]].concat(), 0.01, random);
    let fits = [1, 2, 7].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| Em::new(3).mixtures(2).restarts(2).iterations(4).fit(&data).unwrap())
    });
    for fit in &fits[1..] {
        assert_eq!(
            (fit.model.parameters(), &fit.report),
            (fits[0].model.parameters(), &fits[0].report)
        );
    }
}

#[test]
fn a_given_start_keeps_its_zeros_and_its_order() {
    let transitions = [0.8, 0.2, 0.0, 0.0, 0.8, 0.2, 0.2, 0.0, 0.8];
    let start = scalar_model(&[(4.0, 1.0), (0.0, 1.0), (900.0, 1.0)], &transitions);
    let data = draw(
        &scalar_model(&[(0.0, 1.0), (4.0, 1.0)], &[0.9, 0.1, 0.1, 0.9]),
        &[50; 4],
        0.0,
        &mut random(5),
    );
    let Fit { model, report } = Em::from_start(start).fit(&data).unwrap();
    let fitted = model.parameters();
    assert_eq!([2, 3, 7].map(|at| fitted.transitions[at]), [0.0; 3]);
    assert!(fitted.means[0] > fitted.means[1] && fitted.means[2] == 900.0);
    assert_eq!(report.notes, [Note::Empty { state: 2, component: None }]);
    // 2 for the start, 1 for each row of transitions, and 3 means and variances.
    assert_eq!(report.parameters, 11);
}

#[test]
fn the_report_gives_the_true_reason_for_stopping() {
    let random = &mut random(6);
    let data = draw(&random_model(SMALL, random), &[200], 0.0, random);
    let outcome =
        |em: Em| em.fit(&data).map(|fit| (fit.report.stopped, fit.report.iterations)).unwrap();
    assert_eq!(outcome(Em::new(3).iterations(2)), (Stopped::IterationLimit, 2));
    assert_eq!(outcome(Em::new(3).iterations(0)), (Stopped::IterationLimit, 0));
    assert_eq!(outcome(Em::new(1).iterations(9).tolerance(0.0)), (Stopped::IterationLimit, 9));
    assert_eq!(outcome(Em::new(1)), (Stopped::Converged, 1));

    let mut heard = Vec::new();
    let fit = Em::new(3).fit_with(&data, |Progress { iteration, objective }| {
        heard.push(objective);
        if iteration == 3 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    let Report { stopped, history, log_likelihood, .. } = fit.unwrap().report;
    assert_eq!((stopped, history.len()), (Stopped::Interrupted, 2));
    // The trials of the starts are heard first.
    assert!(heard.ends_with(&[history, vec![log_likelihood]].concat()));
}

#[test]
fn free_parameters_are_counted_for_each_form() {
    let data = draw(
        &random_model(Shape { dimensions: 4, ..SMALL }, &mut random(7)),
        &[99],
        0.0,
        &mut random(7),
    );
    let count = |em: Em| em.restarts(1).iterations(0).fit(&data).unwrap().report.parameters;
    // 2 + 6 for the chain, 3 weights and 24 means, then the covariances.
    let counts = Covariance::ALL.map(|form| count(Em::new(3).mixtures(2).covariance(form)));
    assert_eq!(counts, [35 + 60, 35 + 24, 35 + 30, 35 + 6]);
    assert_eq!(count(Em::new(3).covariance(Covariance::Tied)), 8 + 12 + 10);
    assert_eq!(count(Em::new(3).topology(Topology::LeftToRight).fix(Group::Covariances)), 2 + 12);
}

#[test]
fn bad_settings_and_data_are_named() {
    let data = Sequences::single(vec![1.0, 2.0, 4.0, 8.0], 2).unwrap();
    let wide = Sequences::single(vec![0.0; 600], 600).unwrap();
    let medium = Sequences::single(vec![0.0; 100], 100).unwrap();
    let long = Sequences::single(vec![0.0; 300_000], 1).unwrap();
    let scalar = scalar_model(&[(0.0, 1.0)], &[1.0]);
    let messages = [
        (Em::new(0).fit(&data).err(), "states is 0"),
        (Em::new(usize::MAX).fit(&data).err(), "expected 1 to 1024"),
        (Em::new(2).fit(&wide).err(), "covariances is 600"),
        (Em::new(99).mixtures(99).fit(&medium).err(), "covariance entries"),
        (Em::new(1000).fit(&long).err(), "frames × states"),
        (
            Em::new(999).mixtures(999).covariance(Covariance::Diag).fit(&wide).err(),
            "states × components",
        ),
        (Em::new(2).tolerance(f64::NAN).fit(&data).err(), "tolerance is NaN"),
        (Em::new(2).floor(0.0).fit(&data).err(), "floor is 0"),
        (Em::from_start(scalar).fit(&data).err(), "frame is 2, expected 1"),
        (Em::new(2).fit(&Sequences::single(vec![f64::NAN], 1).unwrap()).err(), "no observed value"),
        (Em::new(2).fit(&Sequences::new(vec![], 1, &[]).unwrap()).err(), "no observed value"),
        (Em::new(1).fit_classes(&data, &["a"]).err(), "at least two classes"),
        (Selection::new(Em::new(1)).states(1..=999).fit(&data).err(), "sizes to try is 999"),
        (Sequences::new(vec![0.0; 5], 2, &[1, 1]).err(), "values is 5, expected 4"),
        (Sequences::new(vec![0.0; 2], 2, &[usize::MAX, 2]).err(), "values is 2"),
        (
            Sequences::single(vec![0.0, 0.0, f64::INFINITY, 0.0], 2).err(),
            "frame 1, column 0 holds inf",
        ),
    ];
    for (error, expected) in messages {
        let message = error.map(|error| error.to_string()).unwrap_or_default();
        assert!(message.contains(expected), "{message:?} lacks {expected:?}");
    }
}
