//! Each trainer against its textbook form, on problems small enough to list every labelling.

use proptest::prelude::*;
use trellium_crf::Likelihood;
use trellium_linear_chain::{Examples, Model, Parameters};
use trellium_optim::Loss;
use trellium_simd::on_every_instruction_set;
use trellium_tagger::{Crf, Pairs, Perceptron, Ssvm, Stopped, Trainer};

const LABELS: usize = 3;
const FEATURES: usize = 4;
const SIZE: usize = (FEATURES + LABELS) * LABELS;

/// A label, and features with their values.
type Token = (u32, Vec<(u32, f32)>);
type Sentence = Vec<Token>;

fn sentences() -> impl Strategy<Value = Vec<Sentence>> {
    let feature = (0..FEATURES as u32, prop::sample::select(vec![1.0, 1.0, 2.0, -1.0]));
    let token = (0..LABELS as u32, prop::collection::vec(feature, 0..3));
    prop::collection::vec(prop::collection::vec(token, 1..5), 1..6)
}

fn examples(sentences: &[Sentence]) -> Examples {
    let (gold, rows): (Vec<u32>, Vec<_>) = sentences.iter().flatten().cloned().unzip();
    let lengths: Vec<usize> = sentences.iter().map(Vec::len).collect();
    Examples::new(rows.into_iter().collect(), gold, &lengths)
        .unwrap()
        .declare(FEATURES, LABELS)
        .unwrap()
}

/// f(x, y): a count for each (feature, label), then for each transition.
fn joint(sentence: &Sentence, labels: &[usize]) -> [f64; SIZE] {
    let mut vector = [0.0; SIZE];
    for ((_, features), label) in sentence.iter().zip(labels) {
        features
            .iter()
            .for_each(|&(id, value)| vector[id as usize * LABELS + label] += f64::from(value));
    }
    labels.windows(2).for_each(|pair| vector[(FEATURES + pair[0]) * LABELS + pair[1]] += 1.0);
    vector
}

/// For every labelling y, in the order that wins ties: Δ(gold, y), and f(x, y) − f(x, gold).
fn rivals(sentence: &Sentence) -> Vec<(f64, [f64; SIZE])> {
    let gold: Vec<usize> = sentence.iter().map(|token| token.0 as usize).collect();
    let rival = |code: usize| {
        let labels: Vec<usize> =
            (0..gold.len() as u32).map(|at| code / LABELS.pow(at) % LABELS).collect();
        let (own, true_features) = (joint(sentence, &labels), joint(sentence, &gold));
        (
            labels.iter().zip(&gold).filter(|(a, b)| a != b).count() as f64,
            std::array::from_fn(|i| own[i] - true_features[i]),
        )
    };
    (0..LABELS.pow(gold.len() as u32)).map(rival).collect()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn weights(model: &Model) -> Vec<f64> {
    let features = (0..(FEATURES * LABELS) as u32)
        .map(|at| model.weights().get(at / LABELS as u32, at % LABELS as u32));
    features.chain(model.transitions()).map(f64::from).collect()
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

proptest! {
    #![proptest_config(crate::config(24))]

    #[test]
    fn the_perceptron_is_the_listing_with_its_average(sentences in sentences()) {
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

    #[test]
    fn the_crf_gradient_matches_finite_differences(sentences in sentences(), at in prop::collection::vec(-2.0..2.0_f32, SIZE)) {
        let (examples, wide) = (examples(&sentences), at.iter().map(|&w| f64::from(w)).collect::<Vec<_>>());
        let slopes: Vec<f64> = (0..SIZE).map(|i| finite_difference(&sentences, &wide, i)).collect();
        on_every_instruction_set(|| {
            let (parameters, mut gradient) = (Parameters::new(&examples, Pairs::All, 0).unwrap(), [0.0; SIZE]);
            let loss = Likelihood::new(&parameters).evaluate(&at, &mut gradient);
            assert!((loss - log_loss(&sentences, &wide)).abs() < 1e-4);
            assert!(gradient.iter().zip(&slopes).all(|(&ours, slope)| (f64::from(ours) - slope).abs() < 1e-4));
        });
    }

    #[test]
    fn the_crf_reaches_the_elastic_net_minimum(sentences in sentences(), l1 in prop::sample::select(vec![0.0, 0.3])) {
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
    fn the_svm_reaches_an_independent_minimum(sentences in sentences(), l2 in prop::sample::select(vec![0.5, 4.0])) {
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

/// The figures are CRFsuite's, with c2 = 1.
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
    let parameters = Parameters::new(&examples, Pairs::All, 0).unwrap();
    let (mut loss, at) =
        (Likelihood::new(&parameters), Vec::from_iter(at.iter().map(|&w| w as f32)));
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
fn bad_examples_are_refused() {
    let rows = || [[(0, 1.0)], [(1, f32::NAN)]].into_iter().collect();
    let message =
        |result: Result<Examples, trellium_linear_chain::Error>| result.unwrap_err().to_string();
    assert_eq!(
        message(Examples::new(rows(), vec![0], &[2])),
        "the labels cover 1 tokens, but the features have 2 rows"
    );
    assert!(
        message(Examples::new(rows(), vec![0, 1], &[usize::MAX, 3])).starts_with("the lengths")
    );
    assert!(message(Examples::new(rows(), vec![0, u32::MAX], &[2])).contains("limit of 2000"));
    let examples = Examples::new(rows(), vec![0, 1], &[0, 2, 0]).unwrap();
    for trainer in [&Crf::new() as &dyn Trainer, &Perceptron::new(), &Ssvm::new()] {
        assert!(
            trainer
                .fit(&examples)
                .unwrap_err()
                .to_string()
                .starts_with("feature 1 is NaN at token 1")
        );
    }
}
