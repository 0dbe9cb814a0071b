//! The structured SVM against a solver with a variable for every labelling.

#[path = "../../linear-chain/tests/textbook/mod.rs"]
mod textbook;

use proptest::prelude::*;
use textbook::*;
use trellium_ssvm::{Ssvm, Stopped, Trainer};

fn svm_objective(sentences: &[Sentence], weights: &[f64], l2: f64) -> f64 {
    let hinge = |sentence| {
        rivals(sentence).iter().map(|(loss, f)| loss + dot(weights, f)).fold(0.0, f64::max)
    };
    sentences.iter().map(hinge).sum::<f64>() + l2 / 2.0 * dot(weights, weights)
}

/// The SVM's minimum, by SMO on a dual with one variable for every labelling.
fn svm_minimum(sentences: &[Sentence], l2: f64) -> f64 {
    let rivals: Vec<_> = sentences.iter().map(rivals).collect();
    let mut duals: Vec<Vec<f64>> = rivals
        .iter()
        .map(|all| all.iter().map(|(loss, _)| f64::from(*loss == 0.0)).collect())
        .collect();
    let (mut weights, mut expected_loss) = ([0.0; SIZE], 0.0);
    loop {
        for (all, duals) in rivals.iter().zip(&mut duals) {
            let value = |y: usize| all[y].0 + dot(&weights, &all[y].1);
            let up = (0..all.len()).max_by(|&a, &b| value(a).total_cmp(&value(b))).unwrap();
            let down = (0..all.len())
                .filter(|&y| duals[y] > 0.0)
                .min_by(|&a, &b| value(a).total_cmp(&value(b)))
                .unwrap();
            let direction: [f64; SIZE] = std::array::from_fn(|i| all[up].1[i] - all[down].1[i]);
            let step = (l2 * (value(up) - value(down)) / (dot(&direction, &direction) + 1e-30))
                .min(duals[down]);
            duals[down] -= step;
            duals[up] += step;
            expected_loss += step * (all[up].0 - all[down].0);
            weights
                .iter_mut()
                .zip(direction)
                .for_each(|(weight, change)| *weight -= step * change / l2);
        }
        let dual = expected_loss - l2 / 2.0 * dot(&weights, &weights);
        if svm_objective(sentences, &weights, l2) - dual < 1e-6 {
            return dual;
        }
    }
}

#[test]
fn units_do_not_matter() {
    assert_units_do_not_matter(&Ssvm::new(), &[2_f32.powi(-20), 1024.0, 2_f32.powi(40)], 1e-6);
}

#[test]
fn nan_is_refused() {
    assert_refuses_nan(&Ssvm::new());
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn a_weight_of_two_is_two_copies(sentences in sentences(&[1.0, -1.0])) {
        let weighted = examples(&sentences).with_weights(&[2.0, 1.0, 1.0, 1.0, 1.0][..sentences.len()])?;
        let minimum = svm_minimum(&[&sentences[..], &sentences[..1]].concat(), 1.0);
        let fit = Ssvm::new().l2(1.0).tolerance(1e-4).fit(&weighted)?;
        prop_assert!((fit.report.objective() - minimum).abs() < 2e-4 * (1.0 + minimum));
    }

    #[test]
    fn a_fit_is_never_worse_than_its_start(sentences in sentences(&[1.0, -1.0])) {
        let (trainer, examples) = (Ssvm::new().l2(1.0), examples(&sentences));
        let start = trainer.tolerance(1e-4).fit(&examples)?;
        let next = trainer.iterations(1).fit_from(&examples, &start.model)?;
        prop_assert!(svm_objective(&sentences, &weights(&next.model), 1.0) <= start.report.objective() + 1e-4);
    }

    #[test]
    fn the_svm_reaches_an_independent_minimum(sentences in sentences(&[1.0, 1.0, -1.0]), l2 in prop::sample::select(vec![0.5, 4.0])) {
        let minimum = svm_minimum(&sentences, l2);
        for tolerance in [0.1, 1e-4] {
            let fit = Ssvm::new().l2(l2).tolerance(tolerance).fit(&examples(&sentences)).unwrap();
            let (objective, gap) = (fit.report.objective(), fit.duality_gap.unwrap());
            prop_assert!((objective - svm_objective(&sentences, &weights(&fit.model), l2)).abs() < 1e-4);
            prop_assert!(minimum - 1e-4 <= objective && objective - gap <= minimum + 1e-4);
            prop_assert!(fit.report.stopped == Stopped::Converged && gap <= tolerance * objective);
        }
    }
}
