//! Inputs on which other libraries fail, and values from scikit-learn 1.9.1.

use trellium_loglinear::{Examples, Model, Separation, Softmax, Stopped};

use crate::{assert_close, dense};

/// An age, an income and a Unix time for 60 people, with their classes and weights.
fn people() -> (Vec<[f64; 3]>, Vec<u32>, Vec<f64>) {
    let person = |i: u32| {
        [20 + i * 7 % 45, 20_000 + i * i * 37 % 91 * 1000, 1_700_000_000 + i * 53 % 59 * 86_400]
    };
    let class = |i: u32| {
        let extra = u32::from(i.is_multiple_of(4)) + u32::from(i.is_multiple_of(7));
        (person(i)[0] / 15 + person(i)[1] / 40_000 + extra) % 3
    };
    let rows = (0..60).map(|i| person(i).map(f64::from)).collect();
    (rows, (0..60).map(class).collect(), (0..60).map(|i| f64::from(1 + i % 3)).collect())
}

#[test]
fn unscaled_columns_reach_the_optimum() {
    let (rows, labels, weights) = people();
    let features = dense(rows);
    let examples = Examples::classes(&features, &labels).unwrap().weights(&weights).unwrap();
    let fit = Softmax::new().fit(&examples).unwrap();
    assert_close(&[fit.report.objective()], &[124.790_016_73], 1e-7);
    let expected = [0.508_503, 0.081_118, 0.410_379, 0.604_326, 0.128_168, 0.267_506];
    assert_close(&fit.model.probabilities(&features).unwrap()[..6], &expected, 1e-5);
}

#[test]
fn the_elastic_net_has_exact_zeros() {
    let (rows, labels, weights) = people();
    let scaled = |(i, [age, income, _]): (u32, [f64; 3])| {
        [age / 10.0 - 4.0, income / 1e4 - 6.0, f64::from(i % 2), f64::from(i.is_multiple_of(5))]
    };
    let features = dense((0..).zip(rows).map(scaled));
    let examples = Examples::classes(&features, &labels).unwrap().weights(&weights).unwrap();
    let fit = Softmax::new().l1(2.0).fit(&examples).unwrap();
    assert_close(&[fit.report.objective()], &[126.806_465_6], 1e-6);
    assert_eq!(fit.model.weights().iter().filter(|&&weight| weight == 0.0).count(), 7);
}

#[test]
fn under_a_very_strong_penalty_the_bias_gives_the_priors() {
    let features = dense([[1.0], [2.0], [3.0], [9.0]]);
    let fit = Softmax::new().l2(1e12).fit(&Examples::classes(&features, &[0, 0, 0, 1]).unwrap());
    assert_close(&fit.unwrap().model.probabilities(&features).unwrap()[6..], &[0.75, 0.25], 1e-9);
}

#[test]
fn each_row_is_normalised_alone() {
    let model = Model::new(vec![50.0, 0.0], vec![0.0; 2]).unwrap();
    let probabilities = model.probabilities(&dense([[1.0], [0.0], [-1e9]])).unwrap();
    assert_close(&probabilities, &[1.0, 0.0, 0.5, 0.5, 0.0, 1.0], 1e-15);
    let reranker = Model::reranker(vec![2.0_f64.ln()]).unwrap();
    assert_close(
        &reranker.rerank(&dense([[1000.0], [1001.0]])).unwrap(),
        &[1.0 / 3.0, 2.0 / 3.0],
        1e-9,
    );
}

#[test]
fn separation_is_named() {
    use Separation::{Always, Never, Threshold, Together};
    // Feature 0 separates nothing.
    let labels = [0, 0, 1, 1, 2, 2];
    let with = |values: [f64; 6]| dense((0..).zip(values).map(|(row, x)| [f64::from(row % 2), x]));
    for (features, labels, expected) in [
        (with([0.0, 0.0, 1.0, 1.0, 0.0, 0.0]), &labels[..], Some(Always { feature: 1, class: 1 })),
        (with([1.0, 0.0, 0.0, 0.0, 0.0, 1.0]), &labels, Some(Never { feature: 1, class: 1 })),
        (with([1.0, 4.0, 5.0, 2.0, 6.0, 7.0]), &labels, Some(Threshold { feature: 1, class: 2 })),
        (dense([[1.0, 2.0], [3.0, 4.0], [2.0, 1.0], [4.0, 3.0]]), &labels[..4], Some(Together)),
        (dense([[1.0], [4.0], [2.0], [3.5]]), &labels[..4], None),
    ] {
        let examples = Examples::classes(&features, labels).unwrap();
        let fit = Softmax::new().l2(0.0).fit(&examples).unwrap();
        assert_eq!(fit.separation, expected);
        assert_eq!(matches!(fit.report.stopped, Stopped::Diverged { .. }), expected.is_some());
        assert_eq!(Softmax::new().fit(&examples).unwrap().report.stopped, Stopped::Converged);
    }
    let candidates = dense([[1.0, -5.0], [2.0, -4.0], [2.0, 0.0], [1.0, 3.0]]);
    let lists = Examples::lists(&candidates, &[2, 2], &[1.0, 0.0, 1.0, 0.0]).unwrap();
    let separation = Softmax::new().l2(0.0).fit(&lists).unwrap().separation;
    assert_eq!(separation, Some(Separation::Ranks { feature: 1 }));
}
