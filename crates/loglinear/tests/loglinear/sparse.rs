//! The sparse products against plain loops. Integers keep every sum exact.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use trellium_loglinear::{Features, Layout, Lists, Transpose, Weights};
use trellium_simd::on_every_instruction_set;

type Rows = Vec<Vec<(u32, f32)>>;

fn small(seed: usize) -> f32 {
    (seed * 7919 % 13) as f32 - 6.0
}

fn check(rows: &Rows, labels: usize, observed: bool) {
    let features: Features = rows.iter().cloned().collect();
    let gold: Vec<u32> = (0..rows.len()).map(|row| (row * row % labels) as u32).collect();
    let seen = rows
        .iter()
        .zip(&gold)
        .flat_map(|(row, &label)| row.iter().map(move |&(id, _)| (id, label)));
    let every = (0..features.width() as u32)
        .flat_map(|id| (0..labels as u32).map(move |label| (id, label)));
    let (layout, pairs): (_, BTreeSet<_>) = match observed {
        true => (Layout::observed(&features, &gold, labels, u32::MAX).unwrap(), seen.collect()),
        false => (Layout::all(features.width(), labels).unwrap(), every.collect()),
    };
    assert_eq!(layout.parameters(), pairs.len());

    let residuals: Vec<f32> = (0..rows.len() * labels).map(small).collect();
    let [mut values, mut gradient, mut squares] = [(); 3].map(|()| vec![0.0; layout.size()]);
    let mut scores = vec![0.0; residuals.len()];
    for (row, entries) in rows.iter().enumerate() {
        for &(id, value) in entries {
            for &(_, label) in pairs.range((id, 0)..(id + 1, 0)) {
                let (place, cell) =
                    (layout.place(id, label).unwrap(), row * labels + label as usize);
                values[place] = small((id * 3 + label) as usize);
                scores[cell] += value * values[place];
                gradient[place] += value * residuals[cell];
                squares[place] += value * value * residuals[cell];
            }
        }
    }
    let weights = Weights::new(layout.clone(), values).unwrap();
    let (kept, pruned) = weights.pruned(&features.counts(features.width())).unwrap();
    let loaded = Weights::from_lists(labels, pruned.lists()).unwrap();
    let mut renumbered = Features::new();
    renumbered.append(&features, |id| kept.binary_search(&id).map_or(u32::MAX, |at| at as u32));
    on_every_instruction_set(|| {
        for (weights, features) in
            [(&weights, &features), (&pruned, &renumbered), (&loaded, &renumbered)]
        {
            let mut ours = vec![f32::NAN; scores.len()];
            weights.score(features, 0..rows.len(), &mut ours);
            assert_eq!(ours, scores);
        }
        let (mut transpose, mut ours) =
            (Transpose::new(&features, &layout), vec![f32::NAN; layout.size()]);
        transpose.multiply(&residuals, &mut ours);
        assert_eq!(ours, gradient);
        transpose.multiply_squares(&residuals, &mut ours);
        assert_eq!(ours, squares);
    });
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(4), ..Default::default() })]

    #[test]
    fn products_match_plain_loops(
        rows in prop::collection::vec(prop::collection::vec((prop_oneof![0..4_u32, 0..900_u32], -2..4_i8), 0..50), 0..60),
        labels in prop_oneof![1..20_usize, 20..130_usize],
        binary: bool,
        observed: bool,
    ) {
        let entry = |&(id, value): &(u32, i8)| (id, if binary { 1.0 } else { f32::from(value) });
        check(&rows.iter().map(|row| row.iter().map(entry).collect()).collect(), labels, observed);
    }
}

#[test]
fn many_rows_go_through_shards_and_tasks() {
    let rows: Rows =
        (0..20_000).map(|row| vec![(row % 5, 1.0), (row, 2.0), (row / 3, -1.0)]).collect();
    check(&rows, 5, true);
    check(&rows, 5, false);
}

#[test]
fn saved_lists_must_ascend() {
    let load = |lengths: &[u16], labels: &[u16]| {
        let (lengths, weights) = (lengths.to_vec(), vec![1.0_f32; labels.len()]);
        Weights::from_lists(3, Lists { lengths, labels: labels.to_vec(), weights })
    };
    assert_eq!(load(&[0, 2, 0, 1, 0], &[0, 2, 2]).unwrap().get(3, 2), 1.0);
    for labels in [&[2, 0, 1][..], &[1, 1, 2], &[0, 1, 3], &[0, 1], &[0, 1, 2, 2]] {
        assert!(load(&[2, 1], labels).is_err(), "{labels:?}");
    }
}
