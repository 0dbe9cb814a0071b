//! Ordinary series, on which the defaults must give the right answer.

use rand::RngExt;
use rand_distr::Poisson;
use trellium_gmm_hmm::{Em, Hmm, Selection, Sequences};

use crate::support::{Random, gaussian, random, regimes};

/// The true states, and the frames that `emit` gives for them.
fn series<const N: usize>(
    states: u32,
    emit: impl Fn(f64, &mut Random) -> [f64; N],
) -> (Vec<u32>, Sequences<'static>) {
    let random = &mut random(5);
    let truth = regimes(900, states, random);
    let values = Vec::from_iter(truth.iter().flat_map(|&state| emit(state.into(), random)));
    (truth, Sequences::single(values, N).unwrap())
}

fn families(model: &Hmm) -> Vec<String> {
    model.terms().iter().map(|term| term.family.name()).collect()
}

#[track_caller]
fn assert_finds((truth, data): &(Vec<u32>, Sequences), states: usize) -> Hmm {
    let model = Em::new(states).fit(data).unwrap().model;
    let wrong = model
        .decode_all(data)
        .unwrap()
        .iter()
        .zip(truth)
        .filter(|(found, truth)| found != truth)
        .count();
    assert!(wrong < 30, "{wrong} frames are wrong");
    model
}

#[test]
fn no_state_gains_by_sitting_on_one_value() {
    let rounded =
        series(2, |state, random| [(2.0 * gaussian(7.0 + 2.0 * state, 0.5, random)).round() / 2.0]);
    let counts =
        series(2, |state, random| [random.sample(Poisson::new(0.8 + 6.0 * state).unwrap())]);
    for ((_, data), family) in [(rounded, "rounded-gaussian"), (counts, "poisson")] {
        let model = Selection::new(Em::new(1)).states(1..=4).fit(&data).unwrap().fit.model;
        assert_eq!((model.shape().states, families(&model)), (2, vec![family.to_owned()]));
        assert!(model.log_likelihood(&[-4.0, 0.3, 1e4]).unwrap().is_finite());
    }
}

#[test]
fn flags_and_repeated_values_do_not_take_over_the_states() {
    let data = series(2, |state, random| {
        let rain = if random.random_bool(0.8) { 0.0 } else { random.random_range(1.0..9.0) };
        [random.random_range(0..2).into(), gaussian(3.0 * state, 1.0, random), rain]
    });
    assert_eq!(families(&assert_finds(&data, 2)), ["categorical", "gaussian with masses"]);
}

#[test]
fn quiet_states_are_told_apart_beside_loud_ones() {
    let levels = [(0.2, 0.01), (0.6, 0.02), (900.0, 20.0), (2000.0, 30.0)];
    assert_finds(
        &series(4, |state, random| {
            [gaussian(levels[state as usize].0, levels[state as usize].1, random)]
        }),
        4,
    );
}

#[test]
fn what_training_never_saw_stays_possible() {
    let random = &mut random(2);
    let wear =
        Vec::from_iter((0..400).map(|at| gaussian(if at < 200 { 0.0 } else { 6.0 }, 1.0, random)));
    let data = Sequences::single(wear, 1).unwrap();
    assert_eq!(
        Em::new(2).fit(&data).unwrap().model.decode(&[6.1, 5.9, 0.1, -0.2]).unwrap(),
        [1, 1, 0, 0]
    );
    assert!(Em::new(2).prior(0.0).fit(&data).unwrap().model.parameters().transitions[2] < 1e-9);
}
