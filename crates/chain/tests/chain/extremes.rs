//! Underflow, overflow, length, and bad input.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use trellium_chain::{Chain, Error, Score};
use trellium_simd::on_every_instruction_set;

const NEVER: f64 = f64::NEG_INFINITY;

/// Two labels that never switch. Label 1 scores `gains` more than label 0, and must win.
fn the_second_label_wins<F: Score>(gains: &[f64]) {
    let chain = Chain::new(2, &[0.0, NEVER, NEVER, 0.0].map(F::of)).unwrap();
    let row = |&gain: &f64| if gain == f64::INFINITY { [NEVER, 0.0] } else { [0.0, gain] };
    let scores: Vec<F> = gains.iter().flat_map(row).map(F::of).collect();
    let total: f64 = gains.iter().filter(|gain| gain.is_finite()).sum();
    on_every_instruction_set(|| {
        let mut worker = chain.worker();
        assert_eq!(worker.viterbi(&scores).unwrap().labels, vec![1; gains.len()]);
        let drawn = worker.sample(&scores, 3, &mut Xoshiro256PlusPlus::seed_from_u64(1)).unwrap();
        assert!(drawn.iter().all(|path| path.labels == vec![1; gains.len()]));
        let posterior = worker.forward_backward(&scores).unwrap();
        assert!((posterior.log_partition - total).abs() < 1e-6);
        assert!(posterior.marginals.chunks(2).all(|row| row[1] == F::ONE));
        let batch = chain.forward_backward_batch(&scores.repeat(16), &[gains.len(); 16]).unwrap();
        assert!(batch.log_partitions.iter().all(|ours| (ours - total).abs() < 1e-6));
    });
}

#[test]
fn a_state_underflows_and_is_later_the_only_legal_one() {
    let gains = [vec![-10.0; 100], vec![f64::INFINITY]].concat();
    the_second_label_wins::<f32>(&gains);
    the_second_label_wins::<f64>(&gains);
}

#[test]
fn the_best_path_underflows_in_both_directions() {
    let gains = [vec![-10.0; 90], vec![10.0; 200], vec![-10.0; 90]].concat();
    the_second_label_wins::<f32>(&gains);
    the_second_label_wins::<f64>(&gains);
}

#[test]
fn single_precision_holds_over_a_million_steps() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(3);
    let mut draw = |count| (0..count).map(|_| rng.random_range(-30.0..-24.0)).collect::<Vec<f32>>();
    let widen = |values: &[f32]| values.iter().map(|&x| f64::from(x)).collect::<Vec<_>>();
    let (transitions, scores) = (draw(25), draw(5_000_000));
    let mut single = Chain::new(5, &transitions).unwrap().worker();
    let (mut double, wide) =
        (Chain::new(5, &widen(&transitions)).unwrap().worker(), widen(&scores));

    let difference = single.viterbi(&scores).unwrap().score - double.viterbi(&wide).unwrap().score;
    assert!(difference.abs() < 1e-3, "{difference}");
    let mut filter = double.chain().filter();
    wide.chunks(5).for_each(|row| assert!(filter.push(row).is_ok()));
    let (single, double) =
        (single.expectations(&scores).unwrap(), double.expectations(&wide).unwrap());
    assert!((double.log_partition / filter.log_partition() - 1.0).abs() < 1e-11);
    assert!((single.log_partition / double.log_partition - 1.0).abs() < 1e-8);
    assert!(
        widen(single.marginals).iter().zip(double.marginals).all(|(a, b)| (a - b).abs() < 1e-5)
    );
    assert!(
        widen(single.transitions)
            .iter()
            .zip(double.transitions)
            .all(|(a, b)| (a / b - 1.0).abs() < 1e-5)
    );
    // Each label is entered as often as it is held, the first position aside.
    for label in 0..5 {
        let entered: f64 = double.transitions.iter().skip(label).step_by(5).sum();
        let held: f64 = double.marginals.iter().skip(5 + label).step_by(5).sum();
        assert!((entered - held).abs() < 1e-5);
    }
}

#[test]
fn a_huge_offset_in_one_row_erases_nothing() {
    let chain = Chain::<f32>::new(2, &[1.0, 0.0, 0.0, 1.0]).unwrap();
    let scores = [0.0, 0.5, 1e30, 1e30, 0.0, 0.0];
    assert_eq!(chain.worker().viterbi(&scores).unwrap().labels, [1, 1, 1]);
    let first = chain.worker().forward_backward(&scores).unwrap().marginals[1];
    assert!((first - 1.0 / (1.0 + (-0.5_f32).exp())).abs() < 1e-6);
}

#[test]
fn constraints_rule_out_labels_and_transitions() {
    let mut chain = Chain::<f32>::new(3, &[0.0; 9]).unwrap();
    let mut scores = [3.0, 2.0, 1.0, 3.0, 2.0, 1.0];
    chain.restrict(&mut scores[3..], &[2]).unwrap();
    chain.forbid(0, 2).unwrap();
    assert_eq!(chain.worker().viterbi(&scores).unwrap().labels, [1, 2]);
    assert_eq!(chain.worker().forward_backward(&scores).unwrap().marginals[0], 0.0);
    assert_eq!(chain.score(&scores, &[0, 2]), Ok(NEVER));
}

#[test]
fn errors_name_the_place() {
    let chain = Chain::<f64>::new(2, &[0.0; 4]).unwrap();
    let cases: [(&[f64], &str); 5] = [
        (&[0.0, 0.0, 0.0], "scores holds 3 values, expected 4"),
        (&[0.0, 0.0, 0.0, f64::NAN], "scores[1][1] is NaN"),
        (&[f64::INFINITY, 0.0], "scores[0][0] is inf"),
        (&[0.0, 0.0, NEVER, NEVER], "at position 1"),
        (&[1e308; 4], "overflow"),
    ];
    on_every_instruction_set(|| {
        for (scores, expected) in cases {
            let mut worker = chain.worker();
            assert!(worker.viterbi(scores).unwrap_err().to_string().contains(expected));
            assert!(worker.forward_backward(scores).unwrap_err().to_string().contains(expected));
        }
        let mut scores = [0.0; 128];
        scores[21] = f64::NAN;
        let expected = "sequence 5: scores[0][1] is NaN";
        assert!(
            chain.viterbi_batch(&scores, &[2; 32]).unwrap_err().to_string().starts_with(expected)
        );
        let error = chain.forward_backward_batch(&scores, &[2; 32]).unwrap_err();
        assert!(error.to_string().starts_with(expected));
    });
    assert_eq!(Chain::<f32>::new(0, &[]).unwrap_err(), Error::NoLabels);
}

/// The first chain forgets at once, so it is done in pieces. The second remembers its first label
/// throughout, and must not be. With no evidence after that label, a chain that stays with
/// probability p has P(yₜ = y₀) = (1 + (2p − 1)ᵗ)/2.
#[test]
fn a_long_sequence_is_exact_whether_or_not_it_forgets() {
    for (stay, length) in [(0.6_f64, 12_289), (0.6, 12_500), (0.9999, 20_000)] {
        let chain = Chain::new(2, &[stay, 1.0 - stay, 1.0 - stay, stay].map(f64::ln)).unwrap();
        let mut scores = vec![-1.0; 2 * length];
        scores[1] = NEVER;
        on_every_instruction_set(|| {
            let mut worker = chain.worker();
            let posterior = worker.expectations(&scores).unwrap();
            let expected = |position| (1.0 + (2.0 * stay - 1.0).powi(position)) / 2.0;
            assert!(
                (0..)
                    .zip(posterior.marginals.chunks(2))
                    .all(|(position, row)| (row[0] - expected(position)).abs() < 1e-10)
            );
            assert!((posterior.log_partition + length as f64).abs() < 1e-8);
            let stays = posterior.transitions[0] + posterior.transitions[3];
            assert!((stays - stay * (length - 1) as f64).abs() < 1e-7);
            assert!((worker.log_partition(&scores).unwrap() + length as f64).abs() < 1e-8);
        });
    }
}

#[test]
fn a_change_to_a_shared_chain_stays_with_its_worker() {
    let chain = std::sync::Arc::new(Chain::new(2, &[1.0, 0.0, 0.0, 0.0]).unwrap());
    let [mut changed, mut other] = [(); 2].map(|()| trellium_chain::Worker::new(chain.clone()));
    changed.chain_mut().set_transition(1, 1, 2.0).unwrap();
    assert_eq!(changed.viterbi(&[0.0; 4]).unwrap().labels, [1, 1]);
    assert_eq!(other.viterbi(&[0.0; 4]).unwrap().labels, [0, 0]);
    changed.share(&chain);
    assert_eq!(changed.viterbi(&[0.0; 4]).unwrap().labels, [0, 0]);
}
