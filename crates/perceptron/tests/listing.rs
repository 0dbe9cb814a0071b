//! The perceptron against its listing.

#[path = "../../linear-chain/tests/textbook/mod.rs"]
mod textbook;

use proptest::prelude::*;
use textbook::*;
use trellium_perceptron::{Perceptron, Trainer};
use trellium_simd::on_every_instruction_set;

#[test]
fn units_do_not_matter() {
    assert_units_do_not_matter(
        &Perceptron::new(),
        &[2_f32.powi(-20), 1024.0, 2_f32.powi(40)],
        1e-6,
    );
}

#[test]
fn nan_is_refused() {
    assert_refuses_nan(&Perceptron::new());
}

#[test]
fn a_start_that_makes_no_mistake_does_not_move() {
    let examples = examples(&[vec![(0, vec![(0, 1.0)]), (2, vec![(1, 1.0)])]]);
    let start = Perceptron::new().fit(&examples).unwrap().model;
    let fit = Perceptron::new().fit_from(&examples, &start).unwrap();
    assert_eq!((weights(&fit.model), fit.report.history[0]), (weights(&start), 0.0));
}

#[test]
fn a_weight_scales_the_update() {
    let once = examples(&[vec![(1, vec![(0, 1.0)])]]);
    let fit = Perceptron::new().fit(&once.with_weights(&[2.5]).unwrap()).unwrap();
    assert_eq!(weights(&fit.model)[..LABELS], [-2.5, 2.5, 0.0]);
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn the_perceptron_is_the_listing_with_its_average(sentences in sentences(&[1.0, 1.0, -1.0])) {
        const EPOCHS: usize = 4;
        let (mut current, mut average) = ([0.0; SIZE], [0.0; SIZE]);
        for sentence in sentences.iter().cycle().take(EPOCHS * sentences.len()) {
            let all = rivals(sentence);
            let (_, wrong) = all.iter().rev().max_by(|a, b| dot(&current, &a.1).partial_cmp(&dot(&current, &b.1)).unwrap()).unwrap();
            for i in 0..SIZE {
                current[i] -= wrong[i];
                average[i] += current[i] / (EPOCHS * sentences.len()) as f64;
            }
        }
        on_every_instruction_set(|| {
            let fit = Perceptron::new().epochs(EPOCHS).shuffle(false).fit(&examples(&sentences)).unwrap();
            assert!(weights(&fit.model).iter().zip(average).all(|(ours, plain)| (ours - plain).abs() < 1e-5));
        });
    }
}
