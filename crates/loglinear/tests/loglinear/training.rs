//! Fits against the objective as it is defined.

use std::ops::ControlFlow;

use proptest::prelude::*;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use trellium_loglinear::{
    Error, Examples, Features, LogLoss, Loss, LossSum, MAX_CLASSES, Method, Model, Softmax, Stopped,
};
use trellium_simd::on_every_instruction_set;

use crate::{assert_close, dense, seeded};

fn log_sum_exp(scores: &[f64]) -> f64 {
    scores.iter().map(|score| score.exp()).sum::<f64>().ln()
}

fn penalty(weights: &[f64], l1: f64, l2: f64) -> f64 {
    weights.iter().map(|weight| l1 * weight.abs() + l2 / 2.0 * weight * weight).sum()
}

/// The weighted log loss at `point`: the weights, then a bias for each of the `classes`.
fn log_loss(
    features: &Features<f64>,
    labels: &[u32],
    weights: &[f64],
    point: &[f64],
    classes: usize,
) -> f64 {
    let loss = |row: usize| {
        let mut scores = point[point.len() - classes..].to_vec();
        for (id, value) in features.row(row).iter() {
            (0..classes)
                .for_each(|class| scores[class] += value * point[id as usize * classes + class]);
        }
        weights[row] * (log_sum_exp(&scores) - scores[labels[row] as usize])
    };
    (0..labels.len()).map(loss).sum()
}

/// Checks by finite differences that no coordinate of `point` leads down.
fn assert_minimum(objective: impl Fn(&[f64]) -> f64, point: &[f64], reported: f64) {
    assert_close(&[reported], &[objective(point)], 1e-9);
    for (at, step) in (0..point.len()).flat_map(|at| [(at, 1e-6), (at, -1e-6)]) {
        let mut moved = point.to_vec();
        moved[at] += step;
        assert!((objective(&moved) - objective(point)) / step.abs() > -1e-4, "coordinate {at}");
    }
}

/// Rows of eight words, with labels that the first two mostly decide.
fn documents(rows: usize, classes: u32) -> (Features<f64>, Vec<u32>) {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(3);
    let (mut features, mut labels) = (Features::new(), Vec::new());
    for _ in 0..rows {
        let words = [0; 8].map(|_| 5000_f64.powf(random.random()) as u32);
        let noise = if random.random_bool(0.2) { random.random_range(0..classes) } else { 0 };
        labels.push((words[0].min(words[1]) + noise) % classes);
        features.push_row((0..).zip(words).map(|(place, word)| (2 * word + place / 2 % 2, 1.0)));
    }
    (features, labels)
}

#[test]
fn large_sparse_fits_reach_the_optimum_of_double_precision() {
    let (features, labels) = documents(1000, 21);
    let weights: Vec<f64> = (0..1000).map(|row| f64::from(row % 4) / 2.0).collect();
    let examples = Examples::classes(&features, &labels).unwrap().weights(&weights).unwrap();
    for (l1, l2) in [(0.0, 1.0), (0.3, 1.0), (0.0, 1e5), (2.0, 0.0)] {
        let trainer = Softmax::new().l1(l1).l2(l2);
        let optimum = trainer.tolerance(1e-8).fit(&examples).unwrap().report.objective();
        on_every_instruction_set(|| {
            let fit = trainer.fit(&examples).unwrap();
            let point = [&fit.model.weights(), fit.model.bias()].concat();
            let objective = log_loss(&features, &labels, &weights, &point, 21)
                + penalty(&fit.model.weights(), l1, l2);
            assert_eq!(fit.report.stopped, Stopped::Converged);
            assert_eq!(fit.method, if l2 > 0.0 { Method::DualAscent } else { Method::Diagonal });
            assert_close(&[objective / optimum, fit.report.objective() / optimum], &[1.0; 2], 3e-5);
        });
    }
}

#[test]
fn unscaled_columns_beside_sparse_ones_take_few_passes() {
    let (words, labels) = documents(1000, 21);
    let numbers = |row: usize| {
        let income = 1000.0 * (row * 37 % 91) as f64 + 3000.0 * f64::from(labels[row]);
        [(0, income), (1, 1.7e9 + 86_400.0 * (row % 59) as f64)]
    };
    let features = (0..1000)
        .map(|row| words.row(row).iter().map(|(id, x)| (id + 2, x)).chain(numbers(row)))
        .collect();
    let examples = Examples::classes(&features, &labels).unwrap();
    for trainer in [Softmax::new(), Softmax::new().l1(0.3)] {
        let optimum = trainer.tolerance(1e-8).fit(&examples).unwrap().report.objective();
        let report = trainer.iterations(30).fit(&examples).unwrap().report;
        assert_eq!(report.stopped, Stopped::Converged);
        assert_close(&[report.objective() / optimum], &[1.0], 3e-5);
    }
}

/// The sizes leave part of a tile over, in rows, columns and classes.
#[test]
fn dense_tables_reach_the_minimum() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(7);
    for (rows, classes, l1) in [(603, 3, 0.0), (83, 19, 0.5)] {
        let features = dense((0..rows).map(|_| [0; 11].map(|_| random.random::<f64>() + 2.0)));
        let labels = Vec::from_iter((0..rows).map(|row| row % classes));
        let (examples, ones) = (Examples::classes(&features, &labels).unwrap(), [1.0; 603]);
        let objective = |point: &[f64]| {
            let classes = classes as usize;
            log_loss(&features, &labels, &ones, point, classes)
                + penalty(&point[..point.len() - classes], l1, 1.0)
        };
        on_every_instruction_set(|| {
            let fit = Softmax::new().l1(l1).fit(&examples).unwrap();
            let point = [&fit.model.weights(), fit.model.bias()].concat();
            assert_minimum(objective, &point, fit.report.objective());
        });
    }
}

/// Their class is the one that the feature favours, so at the minimum those rows cost nothing. The
/// problem is just large enough for the quick solvers.
#[test]
fn rows_with_a_huge_value_do_not_stop_the_fit_short() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(8);
    let rows = Vec::from_iter((0..6000).map(|_| [0; 60].map(|_| random.random::<f64>() - 0.5)));
    let label = |row: &[f64; 60]| (6.0 + 6.0 * row[0] + random.random_range(-5.0..5.0)) as u32;
    let labels = Vec::from_iter(rows.iter().map(label).map(|label| label.min(11)));
    let objective = |trainer: Softmax, rows: &[[f64; 60]], labels: &[u32]| {
        let features = dense(rows.iter().copied());
        trainer.fit(&Examples::classes(&features, labels).unwrap()).unwrap().report.objective()
    };
    for (trainer, huge, count) in
        [(Softmax::new(), 1e9, 400), (Softmax::new().l1(0.5), 999_999.0, 1)]
    {
        let without = objective(trainer.tolerance(1e-9), &rows[count..], &labels[count..]);
        let (mut rows, mut labels) = (rows.clone(), labels.clone());
        (0..count).for_each(|row| (rows[row][0], labels[row]) = (huge, 11));
        assert_close(&[objective(trainer, &rows, &labels) / without], &[1.0], 1e-6);
    }
}

/// Rows with a huge value tie the weights of classes 0 and 1, and those two still have to move.
#[test]
fn weights_that_outliers_tie_together_reach_the_minimum() {
    // Without the feature the classes are even. With it at 1, 90% are of the first two.
    let kinds = [(0.0, [100, 100, 100]), (1.0, [135, 135, 30]), (1e8, [3, 3, 0])];
    let (mut rows, mut labels, mut entropy) = (Vec::new(), Vec::new(), 0.0);
    for (value, counts) in kinds {
        for (class, count) in (0..).zip(counts).filter(|&(_, count)| count > 0) {
            rows.extend(vec![[value]; count]);
            labels.extend(vec![class; count]);
            entropy -= count as f64 * (count as f64 / counts.iter().sum::<usize>() as f64).ln();
        }
    }
    let features = dense(rows);
    let examples = Examples::classes(&features, &labels).unwrap();
    for trainer in [Softmax::new().l2(1e-6), Softmax::new().l1(1e-6).l2(0.0)] {
        assert_close(&[trainer.fit(&examples).unwrap().report.objective()], &[entropy], 1e-4);
    }
}

#[test]
fn the_sums_of_shards_add_up_to_the_loss_and_its_slopes() {
    let (rows, labels) = ([[1.0, 0.0], [0.5, 2.0], [0.0, -1.0], [3.0, 0.0]], [0, 2, 1, 1]);
    let point = Vec::from_iter((0..9).map(|at| f64::from(at).sin()));
    let [first, second] = [0..3, 3..4].map(|part| {
        let features = dense(rows[part.clone()].iter().copied());
        let examples = Examples::shard(&features, &labels[part], 2, 3).unwrap();
        LossSum::from_bytes(&LogLoss::new(&examples).unwrap().sum(&point).to_bytes()).unwrap()
    });
    let sum = first.merge(&second).unwrap();
    let moved = |at: usize, by: f64| {
        let mut point = point.clone();
        point[at] += by;
        log_loss(&dense(rows), &labels, &[1.0; 4], &point, 3)
    };
    let slopes = Vec::from_iter((0..9).map(|at| (moved(at, 1e-6) - moved(at, -1e-6)) / 2e-6));
    assert_close(&[sum.loss], &[moved(0, 0.0)], 1e-12);
    assert_close(&sum.gradient, &slopes, 1e-7);
}

#[test]
fn a_start_at_the_minimum_stays_there() {
    let (features, labels) = documents(300, 4);
    let examples = Examples::classes(&features, &labels).unwrap();
    let first = Softmax::new().fit(&examples).unwrap();
    let again =
        Softmax::new().fit_with(&examples, Some(&first.model), |_| ControlFlow::Continue(()));
    let report = again.unwrap().report;
    assert_eq!(report.stopped, Stopped::Converged);
    // The first fit ends within 10⁻⁵ of the minimum.
    assert_close(
        &[report.history[0], report.objective()],
        &[first.report.objective(); 2],
        1e-5 * report.objective(),
    );
}

/// Without a penalty, the units of a feature cannot change the minimum.
#[test]
fn the_minimum_is_reached_in_any_units() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(9);
    let rows = Vec::from_iter((0..400).map(|_| [0; 3].map(|_| random.random::<f64>())));
    let labels =
        Vec::from_iter(rows.iter().map(|row| (1.5 * (row[0] + random.random::<f64>())) as u32));
    let minima = [1.0, 1e-6, 900.0, 1e12].map(|unit| {
        let features = dense(rows.iter().map(|&[a, b, c]| [a * unit, b, c]));
        let examples = Examples::classes(&features, &labels).unwrap();
        Softmax::new().l2(1e-20).fit(&examples).unwrap().report.objective()
    });
    assert_close(&minima, &[minima[0]; 4], 1e-5);
}

#[test]
fn threads_change_no_bit() {
    let (features, labels) = documents(9000, 20);
    let examples = Examples::classes(&features, &labels).unwrap();
    for trainer in [Softmax::new(), Softmax::new().l1(1.0).l2(0.0)] {
        let fit = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| trainer.iterations(4).fit(&examples).unwrap().model)
        };
        assert!(fit(1) == fit(2) && fit(1) == fit(7));
        let stopped = trainer.fit_with(&examples, None, |_| ControlFlow::Break(())).unwrap().report;
        assert_eq!((stopped.iterations, stopped.stopped), (1, Stopped::Interrupted));
    }
}

#[test]
fn cross_validation_penalises_noise_more_than_signal() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(5);
    let rows: Vec<[f64; 20]> =
        (0..150).map(|_| [0; 20].map(|_| random.random::<f64>() - 0.5)).collect();
    let features = dense(rows.iter().copied());
    let chosen = |labels: Vec<u32>| {
        Softmax::new().cross_validate(&Examples::classes(&features, &labels).unwrap()).unwrap().l2
    };
    assert!(chosen(rows.iter().map(|row| u32::from(row[0] > 0.0)).collect()) <= 0.3);
    assert!(chosen((0..150).map(|row| row % 2).collect()) >= 10.0);
}

#[test]
fn bad_examples_are_typed_errors() {
    let features = dense([[1.0], [2.0]]);
    let classes = |labels: &[u32]| Examples::classes(&features, labels);
    assert!(matches!(classes(&[0]), Err(Error::Length { .. })));
    assert!(matches!(classes(&[0, 0]), Err(Error::Classes(1))));
    assert!(matches!(classes(&[0, MAX_CLASSES as u32]), Err(Error::Classes(_))));
    assert!(matches!(classes(&[0, 2]), Err(Error::EmptyClass(1))));
    assert!(matches!(classes(&[0, 1]).unwrap().weights(&[1.0, -1.0]), Err(Error::Setting(_))));
    assert!(matches!(
        Softmax::new().l2(f64::NAN).fit(&classes(&[0, 1]).unwrap()),
        Err(Error::Setting(_))
    ));
    assert!(matches!(
        Softmax::new().cross_validate(&classes(&[0, 1]).unwrap()),
        Err(Error::TooFewExamples)
    ));
    assert!(matches!(Examples::lists(&features, &[2], &[1.0, 1.0]), Err(Error::NoPreference)));
    let (faulty, wide) = (dense([[1.0], [f64::NAN]]), Features::from_iter([[(u32::MAX, 1.0)]; 2]));
    assert!(matches!(Examples::classes(&faulty, &[0, 1]), Err(Error::Value { row: 1, .. })));
    assert!(matches!(Examples::classes(&wide, &[0, 1]), Err(Error::TooLarge { .. })));
    assert!(Model::new(vec![1.0; 3], vec![0.0; 2]).is_err() && Model::new(vec![], vec![]).is_err());
}

/// Features, a label and a weight.
type Example = (Vec<(u32, f64)>, u32, f64);

fn rows() -> impl Strategy<Value = Vec<Example>> {
    let value = prop_oneof![Just(1.0), -3.0..3.0];
    // Feature 0 is in most rows. With the wider choice of others, the rows are kept sparse.
    prop_oneof![Just(4_u32), Just(16)].prop_flat_map(move |width| {
        let entry = (prop_oneof![Just(0), 0..width], value.clone());
        prop::collection::vec((prop::collection::vec(entry, 0..5), 0..3u32, 0.5..2.0), 6..14)
    })
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn a_classifier_is_at_the_minimum(rows in rows(), l1 in prop_oneof![Just(0.0), 0.0..1.0], l2 in 0.1..3.0) {
        let features = rows.iter().map(|row| row.0.clone()).collect();
        let labels: Vec<u32> = (0..).zip(&rows).map(|(at, row)| if at < 3 { at } else { row.1 }).collect();
        let weights: Vec<f64> = rows.iter().map(|row| row.2).collect();
        let fit = Softmax::new().l1(l1).l2(l2).fit(&Examples::classes(&features, &labels)?.weights(&weights)?)?;
        let objective = |point: &[f64]| {
            log_loss(&features, &labels, &weights, point, 3) + penalty(&point[..point.len() - 3], l1, l2)
        };
        prop_assert_eq!(&fit.report.stopped, &Stopped::Converged);
        assert_minimum(objective, &[&fit.model.weights(), fit.model.bias()].concat(), fit.report.objective());
    }

    #[test]
    fn a_reranker_is_at_the_minimum(rows in rows(), l1 in prop_oneof![Just(0.0), 0.0..1.0], l2 in 0.1..3.0) {
        let features: Features<f64> = rows.iter().map(|row| row.0.clone()).collect();
        let mut relevance: Vec<f64> = rows.iter().map(|row| row.1.into()).collect();
        relevance[0] = 3.0;
        let fit = Softmax::new().l1(l1).l2(l2).fit(&Examples::lists(&features, &[2, 0, 1, rows.len() - 3], &relevance)?)?;
        let objective = |point: &[f64]| {
            let loss = |list: std::ops::Range<usize>| {
                let score = |row: usize| features.row(row).iter().map(|(id, x)| x * point[id as usize]).sum::<f64>();
                let top = relevance[list.clone()].iter().copied().fold(0.0, f64::max);
                let best: Vec<f64> = list.clone().filter(|&row| relevance[row] == top).map(score).collect();
                let loss = log_sum_exp(&list.clone().map(score).collect::<Vec<_>>()) - best.iter().sum::<f64>() / best.len() as f64;
                if best.len() == list.len() { 0.0 } else { loss }
            };
            loss(0..2) + loss(3..rows.len()) + penalty(point, l1, l2)
        };
        assert_minimum(objective, &fit.model.weights(), fit.report.objective());
    }
}
