//! Data on which other implementations crash, return NaN or mislead.

use proptest::prelude::*;
use proptest::sample::select;
use rand::RngExt;
use trellium_gmm_hmm::*;

use crate::em::shapes;
use crate::support::*;

/// Two clear states in one column.
fn regimes(frames: usize) -> Vec<f64> {
    scalar_model(&[(0.0, 1.0), (6.0, 1.5)], &[0.9, 0.1, 0.1, 0.9]).sample(frames, 1).1
}

fn with_column(first: &[f64], second: impl Fn(f64) -> f64) -> Sequences<'static> {
    Sequences::single(first.iter().flat_map(|&value| [value, second(value)]).collect::<Vec<_>>(), 2)
        .unwrap()
}

/// A column with one of the faults that real data has.
fn awkward_column(frames: usize, before: Option<&Vec<f64>>, random: &mut Random) -> Vec<f64> {
    let (kind, scale) =
        (random.random_range(0..9), [1e-30, 1e-3, 1.0, 1.0, 1e9, 1e60][random.random_range(0..6)]);
    let value = |t: usize| match kind {
        0 => 7.0 * scale,
        1 => before.map_or(0.0, |before| before[t]),
        2 => f64::from(random.random_range(0..2)) * scale,
        3 if random.random_bool(0.05) => 1e12 * scale,
        4 if random.random_bool(0.9) => f64::NAN,
        5 => 1e9 + random.random::<f64>(),
        6 => t as f64 * scale,
        7 if t > 0 => 0.0,
        _ => random.random::<f64>() * scale,
    };
    (0..frames).map(value).collect()
}

proptest! {
    #![proptest_config(cases(300))]

    #[test]
    fn any_data_gives_a_valid_model(
        shape in shapes(),
        lengths in proptest::collection::vec(select(&[0_usize, 1, 1, 2, 5, 30][..]), 1..5),
        topology in select(&[Topology::Ergodic, Topology::LeftToRight][..]),
        seed: u64,
    ) {
        let (random, frames) = (&mut random(seed), lengths.iter().sum());
        let mut columns = Vec::new();
        for _ in 0..shape.dimensions {
            columns.push(awkward_column(frames, columns.last(), random));
        }
        let values: Vec<f64> = (0..frames).flat_map(|t| columns.iter().map(move |c| c[t])).collect();
        let data = Sequences::new(values, shape.dimensions, &lengths).unwrap();
        prop_assume!(data.missing() < data.values().len());
        let em = Em::new(shape.states).mixtures(shape.mixtures).covariance(shape.covariance);
        let fit = em.topology(topology).restarts(1).iterations(15).seed(seed).fit(&data).unwrap();
        assert_rises(&fit, 1e-6);
        let Fit { model, report } = fit;
        assert!(report.history.iter().chain([&report.log_likelihood]).all(|value| value.is_finite()));
        let parameters = model.parameters();
        let rows = [&parameters.start[..]].into_iter().chain(parameters.transitions.chunks(shape.states));
        let posteriors = model.posteriors_all(&data).unwrap();
        for row in rows.chain(parameters.weights.chunks(shape.mixtures)).chain(posteriors.chunks(shape.states)) {
            assert_close(&[row.iter().sum()], &[1.0], 1e-9);
        }
        assert!(model.sample(9, seed).1.iter().all(|value| value.is_finite()));
        assert_eq!(model.decode_all(&data).unwrap().len(), frames);
    }
}

#[test]
fn a_constant_or_repeated_column_is_named_and_changes_no_state() {
    let values = regimes(400);
    let states = |data: &Sequences, fit: &Fit| fit.model.decode_all(data).unwrap();
    let plain = Sequences::single(&values[..], 1).unwrap();
    let expected = states(&plain, &Em::new(2).fit(&plain).unwrap());
    for (data, note) in [
        (with_column(&values, |_| 0.1), Note::ConstantColumn { column: 1 }),
        (with_column(&values, |_| f64::NAN), Note::EmptyColumn { column: 1 }),
        (with_column(&values, |value| value), Note::DependentColumn { column: 1, on: vec![0] }),
        (
            with_column(&values, |value| 32.0 - 1.8 * value),
            Note::DependentColumn { column: 1, on: vec![0] },
        ),
    ] {
        let fit = Em::new(2).family(Kind::Gaussian).fit(&data).unwrap();
        assert_rises(&fit, 1e-9);
        assert_eq!(states(&data, &fit), expected);
        assert!(note.describe(&["x".into(), "y".into()]).starts_with("column \"y\""));
        assert_eq!((fit.report.stopped, fit.report.notes), (Stopped::Converged, vec![note]));
    }
}

#[test]
fn a_change_of_units_changes_the_model_alike_and_nothing_else() {
    for covariance in [Covariance::Full, Covariance::Diag, Covariance::Tied] {
        let (shape, random) =
            (Shape { states: 2, mixtures: 2, dimensions: 3, covariance }, &mut random(1));
        let data = draw(&random_model(shape, random), &[200, 100], 0.05, random);
        let (scales, shifts) = ([1e-3, 1e40, 1.0], [0.0, -5e40, 1e6]);
        let moved = data
            .values()
            .iter()
            .enumerate()
            .map(|(at, value)| value * scales[at % 3] + shifts[at % 3]);
        let moved = Sequences::new(moved.collect::<Vec<_>>(), 3, &[200, 100]).unwrap();
        let em = Em::new(2).mixtures(2).covariance(covariance).iterations(30);
        let [plain, moved] = [&data, &moved].map(|data| em.fit(data).unwrap());
        let mut back = moved.model.parameters().clone();
        back.means
            .iter_mut()
            .enumerate()
            .for_each(|(at, mean)| *mean = (*mean - shifts[at % 3]) / scales[at % 3]);
        for (at, entry) in back.covariances.iter_mut().enumerate() {
            *entry /= scales[at % 3]
                * scales[if covariance == Covariance::Diag { at } else { at / 3 } % 3];
        }
        assert_same_model(&back, plain.model.parameters(), 1e-6);
    }
}

#[test]
fn sequences_of_one_frame_give_valid_rows_and_states_by_value() {
    let data = Sequences::new(regimes(300), 1, &[1; 300]).unwrap();
    let Fit { model, report } = Em::new(2).fit(&data).unwrap();
    assert_eq!(
        (&model.parameters().transitions[..], report.notes),
        (&[0.5; 4][..], vec![Note::NoTransitions])
    );
    assert_eq!([0.0, 6.0].map(|value| model.decode(&[value]).unwrap()[0]), [0, 1]);
}

#[test]
fn more_components_than_frames_is_reported() {
    let data = Sequences::single(vec![1.0, 1.0, 5.0, 5.0, 5.0], 1).unwrap();
    let Fit { model, report } = Em::new(2).mixtures(4).fit(&data).unwrap();
    assert_eq!(model.decode_all(&data).unwrap(), [0, 0, 1, 1, 1]);
    let mut empty = 0;
    for note in &report.notes {
        if let &Note::Empty { state, component: Some(component) } = note {
            assert!(model.parameters().weights[state * 4 + component] < 0.03);
            empty += 1;
        }
    }
    assert!(
        empty > 0 && report.notes.iter().any(|note| matches!(note, Note::Floored { .. })),
        "{report:?}"
    );
}

#[test]
fn an_empty_component_is_put_back_to_work() {
    let mut recovered = 0;
    for seed in 0..5 {
        // Stretches of time mix the levels, so states start with components that they then lose.
        let steps = [0.9, 0.05, 0.05, 0.05, 0.9, 0.05, 0.05, 0.05, 0.9];
        let truth = scalar_model(&[(0.0, 1.0), (20.0, 1.0), (50.0, 1.0)], &steps);
        let data = draw(&truth, &[30; 4], 0.0, &mut random(seed));
        let em = Em::new(5).mixtures(3).topology(Topology::LeftToRight);
        let fit = em.restarts(1).fit(&data).unwrap();
        assert_rises(&fit, 1e-9);
        for note in &fit.report.notes {
            if let &Note::Reseeded { state, component, .. } = note {
                recovered +=
                    usize::from(!fit.report.notes.contains(&Note::Empty { state, component }));
            }
        }
    }
    assert!(recovered > 0);
}

#[test]
fn one_wild_value_does_not_raise_the_floor_for_the_others() {
    let mut values = regimes(2000);
    values[77] = 1e12;
    let Fit { model, report } = Em::new(3).fit(&Sequences::single(values, 1).unwrap()).unwrap();
    assert_close(&model.parameters().covariances[..2], &[1.0, 2.25], 0.15);
    assert!(report.unearned > 0.0 && matches!(report.notes[..], [Note::Floored { state: 2, .. }]));
}

#[test]
fn a_wild_value_in_one_column_does_not_widen_a_constant_one() {
    let mut values = regimes(200);
    values[77] = 1e12;
    let fit = Em::new(1).family(Kind::Gaussian).fit(&with_column(&values, |_| 3.0)).unwrap();
    assert_close(&[fit.model.covariance_matrix(0)[(1, 1)] / Em::FLOOR], &[1.0], 1e-3);
}
