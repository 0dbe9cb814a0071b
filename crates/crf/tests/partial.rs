//! Partly labelled sequences and features of transitions, against sums over every labelling.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use trellium_crf::{Choices, Examples, Features, Likelihood, Loss, Pairs};
use trellium_linear_chain::Parameters;

const LABELS: usize = 3;
/// Features 0 and 1 are words. The others are a word with the label before it.
const WEIGHTS: usize = (2 + 2 * LABELS) * LABELS + LABELS * LABELS;

fn edge(word: u32, before: usize) -> usize {
    2 + word as usize * LABELS + before
}

/// Each token is a word, and a bit for each label that it may have.
fn loss(tokens: &[(u32, u32)], has_edges: bool, weights: &[f64]) -> f64 {
    let (mut all, mut allowed) = (0.0, 0.0);
    for code in 0..LABELS.pow(tokens.len() as u32) {
        let label = |at: usize| code / LABELS.pow(at as u32) % LABELS;
        let mut score = 0.0;
        for (at, &(word, _)) in tokens.iter().enumerate() {
            score += weights[word as usize * LABELS + label(at)];
            if at > 0 {
                score += weights[WEIGHTS - LABELS * LABELS + label(at - 1) * LABELS + label(at)];
                score +=
                    f64::from(has_edges) * weights[edge(word, label(at - 1)) * LABELS + label(at)];
            }
        }
        all += score.exp();
        allowed +=
            f64::from((0..tokens.len()).all(|at| tokens[at].1 >> label(at) & 1 == 1)) * score.exp();
    }
    (all / allowed).ln()
}

proptest! {
    #![proptest_config(Config { cases: 96, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_loss_and_its_gradient_agree_with_enumeration(
        mut tokens in prop::collection::vec((0..2_u32, 1..8_u32), 1..6),
        weights in prop::collection::vec(-2.0..2.0_f32, WEIGHTS),
        has_edges: bool,
        is_partial: bool,
    ) {
        tokens.iter_mut().filter(|_| !is_partial).for_each(|token| token.1 = 1 << token.1.ilog2());
        let words = tokens.iter().map(|&(word, _)| [(word, 1.0)]).collect();
        let gold = tokens.iter().map(|token| token.1.ilog2()).collect();
        let mut examples = Examples::new(words, gold, &[tokens.len()])?.declare(2 + 2 * LABELS, LABELS)?;
        if has_edges {
            let rows = tokens.iter().flat_map(|&(word, _)| (0..LABELS).map(move |before| [(edge(word, before) as u32, 1.0)]));
            examples = examples.with_edges(rows.collect())?;
        }
        if is_partial {
            let allowed = |&(_, bits): &(u32, u32)| (0..3).filter(move |label| bits >> label & 1 == 1).map(|label| (label, 1.0));
            let labels = Features::from_iter(tokens.iter().map(allowed));
            examples = examples.with_choices(Choices { labels, ill_formed: vec![false; LABELS * LABELS] })?;
        }
        let parameters = Parameters::new(&examples, (Pairs::All, 0), None, 1.0)?;
        let mut gradient = vec![0.0; WEIGHTS];
        let found = Likelihood::new(&parameters)?.evaluate(&weights, &mut gradient);
        let moved = |at: usize, by: f64| {
            let weights = weights.iter().enumerate().map(|(own, &x)| f64::from(x) + if own == at { by } else { 0.0 });
            loss(&tokens, has_edges, &Vec::from_iter(weights))
        };
        prop_assert!((found - moved(0, 0.0)).abs() < 1e-4);
        for (at, &slope) in gradient.iter().enumerate() {
            prop_assert!((f64::from(slope) - (moved(at, 1e-5) - moved(at, -1e-5)) / 2e-5).abs() < 1e-4);
        }
    }
}
