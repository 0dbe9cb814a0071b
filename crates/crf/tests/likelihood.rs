//! The CRF against sums over every labelling.

#[path = "../../linear-chain/tests/textbook/mod.rs"]
mod textbook;

use proptest::prelude::*;
use textbook::*;
use trellium_crf::{Crf, Examples, Likelihood, Loss, LossSum, Pairs, Stopped, Trainer};
use trellium_linear_chain::Parameters;
use trellium_simd::on_every_instruction_set;

fn all_pairs(examples: &Examples) -> Parameters<'_> {
    Parameters::new(examples, (Pairs::All, 0), None, 1.0).unwrap()
}

fn log_loss(sentences: &[Sentence], weights: &[f64]) -> f64 {
    sentences
        .iter()
        .map(|sentence| {
            rivals(sentence).iter().map(|(_, f)| dot(weights, f).exp()).sum::<f64>().ln()
        })
        .sum()
}

fn finite_difference(sentences: &[Sentence], weights: &[f64], at: usize) -> f64 {
    let moved = |by: f64| {
        log_loss(sentences, &[&weights[..at], &[weights[at] + by], &weights[at + 1..]].concat())
    };
    (moved(1e-5) - moved(-1e-5)) / 2e-5
}

#[test]
fn the_sampled_hessian_is_the_covariance_of_the_features() {
    const COPIES: usize = 4000;
    let features = [vec![(0, 1.0), (1, 2.0)], vec![(0, 1.0)], vec![(2, -1.0)], vec![(3, 1.0)]];
    let sentence: Sentence = [0, 1, 2, 0].into_iter().zip(features).collect();
    let at = Vec::from_iter((0..SIZE).map(|i| (i as f64).sin()));
    let log_partition = log_loss(std::slice::from_ref(&sentence), &at);
    let rivals = rivals(&sentence);
    let mean = |of: &dyn Fn(&[f64; SIZE]) -> f64| {
        rivals.iter().map(|(_, f)| (dot(&at, f) - log_partition).exp() * of(f)).sum::<f64>()
    };
    let covariance =
        |i: usize, j: usize| mean(&|f| f[i] * f[j]) - mean(&|f| f[i]) * mean(&|f| f[j]);

    let examples = examples(&vec![sentence.clone(); COPIES]);
    let parameters = all_pairs(&examples);
    let (mut loss, at) =
        (Likelihood::new(&parameters).unwrap(), Vec::from_iter(at.iter().map(|&w| w as f32)));
    loss.evaluate(&at, &mut [0.0; SIZE]);
    let block =
        (0..100).find_map(|iteration| loss.block(iteration, &at, &mut [0.0; SIZE])).unwrap();
    assert_eq!(block.coordinates.len(), SIZE);
    for (&i, row) in block.coordinates.iter().zip(&block.rows) {
        for (&j, &ours) in block.coordinates.iter().zip(row) {
            let error = f64::from(ours) / COPIES as f64 - covariance(i, j);
            assert!(error.abs() < 0.12 * (covariance(i, i) * covariance(j, j)).sqrt(), "{i} {j}");
        }
    }
}

/// The figures are CRFsuite's, with c2 = 1.
#[test]
fn the_crf_of_two_tokens() {
    let examples = examples(&[vec![(0, vec![(0, 1.0)]), (1, vec![(1, 1.0)])]]);
    let examples = Examples::new(examples.features().clone(), vec![0, 1], &[2]).unwrap();
    let fit = Crf::new().l2(2.0).pairs(Pairs::Observed).fit(&examples).unwrap();
    let found =
        [fit.model.weights().get(0, 0), fit.model.weights().get(1, 1), fit.model.transitions()[1]];
    assert!(
        found
            .iter()
            .zip([0.202_241, 0.202_241, 0.313_554])
            .all(|(ours, theirs)| (ours - theirs).abs() < 2e-5)
    );
    assert!(fit.parameters == 3 && (fit.report.objective() - 1.166_593).abs() < 1e-6);
    assert_eq!(fit.model.transitions().iter().filter(|&&weight| weight != 0.0).count(), 1);
}

#[test]
fn nan_is_refused() {
    assert_refuses_nan(&Crf::new());
}

/// From a large unit on, the penalty on that feature's weights counts for nothing.
#[test]
fn the_minimum_is_reached_in_any_units() {
    let minimum = |unit| Crf::new().fit(&examples(&measured(40, unit))).unwrap().report.objective();
    for unit in [1e5, 1e8, 1e12] {
        assert!((minimum(unit) / minimum(1e3) - 1.0).abs() < 1e-4, "{unit}");
    }
    assert_units_do_not_matter(&Crf::new().l2(1e-4).tolerance(1e-8), &[900.0], 0.5);
}

/// At the minimum a huge value that agrees with its label costs nothing.
#[test]
fn an_outlier_does_not_stop_the_fit_short() {
    let plain = measured(200, 1.0);
    let minimum = Crf::new().tolerance(1e-8).fit(&examples(&plain)).unwrap().report.objective();
    for huge in [1e3, 999_999.0, 1e10] {
        let all = [&plain[..], &[vec![(2, vec![(0, huge)])]]].concat();
        let report = Crf::new().fit(&examples(&all)).unwrap().report;
        assert!((report.objective() / minimum - 1.0).abs() < 1e-4, "{huge}: {report:?}");
    }
}

/// The Hessian is first sampled at iteration 12, and again at 24.
#[test]
fn threads_change_no_bit() {
    let token = |at: u32| {
        let hash = at.wrapping_mul(2_654_435_761) >> 8;
        (
            (hash % 5 + at % 3) % 7,
            [(hash % 50, 1.0), (50 + hash / 50 % 300, 1.0), (350 + at % 3, 1.0)],
        )
    };
    let (gold, rows): (Vec<u32>, Vec<_>) = (0..6000).map(token).unzip();
    let examples = Examples::new(rows.into_iter().collect(), gold, &[10; 600]).unwrap();
    let fit = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let trainer = Crf::new().l2(0.01).tolerance(0.0).iterations(26);
        let fit = pool.install(|| trainer.fit(&examples).unwrap());
        assert!(fit.report.iterations > 13);
        (fit.model.weights().values().to_vec(), fit.model.transitions())
    };
    assert!(fit(1) == fit(2) && fit(1) == fit(7));
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn the_crf_gradient_matches_finite_differences(sentences in sentences(&[1.0, 1.0, 2.0, -1.0]), at in prop::collection::vec(-2.0..2.0_f32, SIZE)) {
        let (examples, wide) = (examples(&sentences), at.iter().map(|&w| f64::from(w)).collect::<Vec<_>>());
        let slopes: Vec<f64> = (0..SIZE).map(|i| finite_difference(&sentences, &wide, i)).collect();
        on_every_instruction_set(|| {
            let (parameters, mut gradient) = (all_pairs(&examples), [0.0; SIZE]);
            let loss = Likelihood::new(&parameters).unwrap().evaluate(&at, &mut gradient);
            assert!((loss - log_loss(&sentences, &wide)).abs() < 1e-4);
            assert!(gradient.iter().zip(&slopes).all(|(&ours, slope)| (f64::from(ours) - slope).abs() < 1e-4));
        });
    }

    #[test]
    fn the_crf_reaches_the_elastic_net_minimum(sentences in sentences(&[1.0, 1.0, 2.0, -1.0]), l1 in prop::sample::select(vec![0.0, 0.3])) {
        let fit = Crf::new().l1(l1).l2(0.5).tolerance(1e-9).fit(&examples(&sentences)).unwrap();
        let found = weights(&fit.model);
        let objective = log_loss(&sentences, &found) + 0.25 * dot(&found, &found) + l1 * found.iter().map(|w| w.abs()).sum::<f64>();
        prop_assert!((fit.report.objective() - objective).abs() < 1e-4);
        prop_assert_eq!(fit.report.stopped, Stopped::Converged);
        for (i, &weight) in found.iter().enumerate() {
            let slope = finite_difference(&sentences, &found, i) + 0.5 * weight;
            let violation = if weight == 0.0 { slope.abs() - l1 } else { (slope + l1 * weight.signum()).abs() };
            prop_assert!(violation < 5e-3, "{violation}");
        }
    }

    #[test]
    fn weighted_shards_add_up_to_the_whole(shards in [sentences(&[1.0, 2.0]), sentences(&[1.0, -1.0])]) {
        let at = Vec::from_iter((0..SIZE).map(|i| (i as f32).sin()));
        let [first, second] = [(&shards[0], 1.0), (&shards[1], 2.0)].map(|(shard, weight)| {
            let examples = examples(shard).with_weights(&vec![weight; shard.len()]).unwrap();
            let sum = Likelihood::new(&all_pairs(&examples)).unwrap().sum(&at);
            LossSum::<f32>::from_bytes(&sum.to_bytes()).unwrap()
        });
        let (sum, whole) = (first.merge(&second).unwrap(), [&shards[0][..], &shards[1], &shards[1]].concat());
        let at = Vec::from_iter(at.into_iter().map(f64::from));
        prop_assert!((sum.loss - log_loss(&whole, &at)).abs() < 1e-3);
        prop_assert!((0..SIZE).all(|i| (f64::from(sum.gradient[i]) - finite_difference(&whole, &at, i)).abs() < 1e-3));
    }

    #[test]
    fn a_start_at_the_minimum_has_converged(sentences in sentences(&[1.0, 2.0, -1.0])) {
        let (trainer, examples) = (Crf::new().tolerance(1e-9), examples(&sentences));
        let first = trainer.fit(&examples)?;
        let again = trainer.fit_from(&examples, &first.model)?.report;
        prop_assert!((again.history[0] - first.report.objective()).abs() < 1e-5);
        prop_assert_eq!(again.stopped, Stopped::Converged);
    }
}
