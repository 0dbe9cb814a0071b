use proptest::prelude::*;
use trellium_counts::{Contingency, Counting, Measure, Pairing, Ranking};

use crate::seeded;

#[test]
fn the_toy_counts_give_the_known_pmi() {
    let pmi = |joint, first, second| Contingency::new(joint, first, second, 12).unwrap().pmi();
    assert_eq!([pmi(2, 6, 4), pmi(1, 6, 3), pmi(2, 4, 3)], [0.0, (2.0_f64 / 3.0).log2(), 1.0]);
    for [joint, first, second, total] in [[3, 2, 4, 12], [0, 7, 6, 12], [0, 13, 0, 12], [0; 4]] {
        assert!(Contingency::new(joint, first, second, total).is_err());
    }
}

#[test]
fn a_text_of_one_word_has_finite_scores() {
    let counts = Counting::new(Pairing::ADJACENT).count(&["a a a"]).unwrap();
    let table = counts.get("a", "a").unwrap().unwrap();
    assert_eq!([table.pmi(), table.log_likelihood(), table.chi_squared(), table.t()], [0.0; 4]);
    assert_eq!([table.normalised_pmi(), table.dice()], [1.0; 2]);
}

#[test]
fn smoothing_follows_its_formula() {
    let lines = ["a x", "b y", "b y", "b y", "b y"];
    let counts = Counting::new(Pairing::ADJACENT).count(&lines).unwrap();
    let pairs = counts.rank(&Ranking::new(Measure::PositivePmi).min_count(1).smoothing(0.5));
    // P(x) = √1 / (√1 + √4) and P(y) = √4 / (√1 + √4); P(x | a) = P(y | b) = 1.
    for (pair, expected) in pairs.unwrap().iter().zip([3.0_f64, 1.5]) {
        assert!((pair.score - expected.log2()).abs() < 1e-12);
    }
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn measures_follow_the_four_cells(
        cells in [1..40u64, 0..40u64, 0..40u64, 0..4000u64],
        scale in prop::sample::select(vec![1, 1 << 40]),
    ) {
        let [a, b, c, d] = cells.map(|cell| cell * scale);
        let table = Contingency::new(a, a + b, a + c, a + b + c + d)?;
        let [a, b, c, d] = [a, b, c, d].map(|cell| cell as f64);
        let n = a + b + c + d;
        let cells = [(a, a + b, a + c), (b, a + b, b + d), (c, c + d, a + c), (d, c + d, b + d)];
        let cells = cells.map(|(observed, row, column)| (observed, row * column / n));
        let sum = |term: fn(f64, f64) -> f64| -> f64 {
            cells.iter().map(|&(o, e)| term(o, e)).filter(|term| !term.is_nan()).sum()
        };
        let (g, pmi) = (2.0 * sum(|o, e| o * (o / e).ln()), (a / cells[0].1).log2());
        for (measure, expected, size) in [
            (Measure::Pmi, pmi, 1.0),
            (Measure::PositivePmi, pmi.max(0.0), 1.0),
            (Measure::NormalisedPmi, if a == n { 1.0 } else { pmi / (n / a).log2() }, 1.0),
            (Measure::LogLikelihood, g, n),
            (Measure::ChiSquared, sum(|o, e| (o - e).powi(2) / e), n),
            (Measure::T, (a - cells[0].1) / a.sqrt(), n.sqrt()),
            (Measure::Dice, 2.0 * a / (2.0 * a + b + c), 1.0),
            (Measure::MutualInformation, sum(|o, e| o * (o / e).log2()) / n, 1.0),
        ] {
            prop_assert!((table.score(measure) - expected).abs() < 1e-11 * size, "{:?}", measure);
        }
        prop_assert!(table.normalised_pmi().abs() <= 1.0);
    }
}
