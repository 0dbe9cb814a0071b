//! The sparse products against plain loops. Integers keep every sum exact.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use trellium_simd::on_every_instruction_set;
use trellium_sparse::{Columns, Features, Layout, Scales, Scorer, Transpose, Weights};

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
        true => (
            Layout::of_pairs(seen.clone(), &features.counts(features.width()), labels, u32::MAX)
                .unwrap(),
            seen.collect(),
        ),
        false => (Layout::all(features.width(), labels).unwrap(), every.collect()),
    };
    assert_eq!(layout.parameters(), pairs.len());

    let mut residuals: Vec<f32> = (0..rows.len() * labels).map(small).collect();
    residuals.chunks_mut(labels).for_each(|row| row[0] -= row.iter().sum::<f32>());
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
    let (starts, place_labels) = pruned.layout().parts();
    let restored = Layout::from_parts(labels, starts.to_vec().into(), place_labels.to_vec().into());
    let loaded = Weights::new(restored.unwrap(), pruned.values().to_vec()).unwrap();
    let mut renumbered = Features::new();
    renumbered.append(&features, |id| kept.binary_search(&id).map_or(u32::MAX, |at| at as u32));
    on_every_instruction_set(|| {
        for (weights, features) in
            [(&weights, &features), (&pruned, &renumbered), (&loaded, &renumbered)]
        {
            let mut ours = vec![f32::NAN; scores.len()];
            weights.score(features, 0..rows.len(), &mut ours);
            assert_eq!(ours, scores);
            let (layout, mut scorer) = (weights.layout(), Scorer::default());
            ours.fill(f32::NAN);
            scorer.prepare(layout, features, 0..rows.len());
            scorer.score(layout, weights.values(), features, &mut ours);
            assert_eq!(ours, scores);
        }
        let (mut transpose, mut ours) =
            (Transpose::new(&features, &layout), vec![f32::NAN; layout.size()]);
        transpose.multiply(&residuals, &mut ours);
        assert_eq!(ours, gradient);
        transpose.multiply_squares(&residuals, &mut ours);
        assert_eq!(ours, squares);

        let mut found = vec![f32::NAN; scores.len()];
        transpose.score(weights.values(), &mut found);
        assert_eq!(found, scores);
        let mut transpose = transpose.for_softmax();
        transpose.score(weights.values(), &mut found);
        let relative = |all: &[f32]| {
            Vec::from_iter(all.chunks(labels).flat_map(|row| row.iter().map(|x| x - row[0])))
        };
        assert_eq!(relative(&found), relative(&scores));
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
        labels in prop_oneof![Just(9), Just(17), 1..20_usize, 20..130_usize],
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

/// Features 0 to 3 occur together. Feature 4 does too, with another value, and 5 has a weight for another label.
#[test]
fn features_that_occur_together_are_one_column() {
    let together = [(0, 1.0), (1, 1.0), (2, 1.0), (3, 1.0), (4, 2.0), (5, 1.0)];
    let rows = [&together[..], &[(6, 1.0)], &together, &[(6, 1.0), (6, 1.0)]];
    let features: Features = rows.iter().map(|row| row.iter().copied()).collect();
    let (counts, pairs) = (features.counts(7), (0..7).map(|id| (id, u32::from(id == 5))));
    let columns =
        Columns::new(&features, &counts, &Layout::of_pairs(pairs, &counts, 2, u32::MAX).unwrap());
    assert_eq!(
        (columns.factors(), columns.counts()),
        (&[1.0, 2.0, 1.0, 1.0][..], &[3, 2, 2, 2][..])
    );

    let merged = columns.gather(&[1.0, 1.0, 2.0, 4.0, 10.0, 20.0, 30.0, -1.0]);
    assert_eq!(merged, [30.0, 4.0, 10.0, 20.0, -1.0]);
    assert_eq!(columns.spread(&merged), [2.0, 2.0, 2.0, 2.0, 10.0, 20.0, 30.0, -1.0]);
    let (mut own, mut scores) = (Features::new(), [0.0; 4]);
    columns.rows(&features, 2..4, &mut own);
    columns.layout().score(&merged, &own, 0..2, &mut scores);
    assert_eq!(scores, [28.0, 20.0, 60.0, 0.0]);
}

#[test]
fn saved_lists_must_fit_together() {
    let load = |starts: &[u32], labels: &[u16]| {
        Layout::from_parts(3, starts.to_vec().into(), labels.to_vec().into())
    };
    assert_eq!(load(&[0, 0, 2, 2, 3, 3], &[0, 2, 2]).unwrap().place(3, 2), Some(2));
    for starts in [&[][..], &[1, 3], &[0, 2], &[0, 3, 2, 3], &[0, u32::MAX, 3]] {
        assert!(load(starts, &[0, 1, 2]).is_err(), "{starts:?}");
    }
    assert!(load(&[0, 2, 3], &[0, 1, 3]).is_err() && load(&[0, 4], &[0, 1, 2, 2]).is_err());
}

#[test]
fn renumbering_moves_each_weight() {
    let weights = Weights::new(Layout::all(2, 2).unwrap(), vec![1.0_f32, 0.0, 2.0, 3.0]).unwrap();
    let moved = weights.renumbered((&[4, 1], 5), (&[2, 0], 3)).unwrap();
    assert_eq!(Vec::from_iter(moved.entries()), [(1, 0, 3.0), (1, 2, 2.0), (4, 2, 1.0)]);
}

#[test]
fn only_outliers_are_clipped_in_stages() {
    let stages = |values: &[f64], l2| {
        let rows: Features<f64> = values.iter().map(|&value| [(0, value)]).collect();
        assert_eq!(Scales::of(&rows, 1), Scales::of_dense(values, 1));
        Vec::from_iter(Scales::of(&rows, 1).clipping_limits(l2).map(|limits| limits[0]))
    };
    let mut values = vec![2e9; 1000];
    assert_eq!(stages(&values, 1.0), []);
    values.fill(1.0);
    // The root mean square is 33,159, and the geometric mean 2^0.02.
    values[0] = 1_048_576.0;
    let usual = 0.02_f64.exp2();
    assert_eq!(stages(&values, 1.0), [100.0 * usual, 3000.0 * usual]);
    let tiny = Vec::from_iter(values.iter().map(|value| value * 1e-6));
    assert_eq!((stages(&tiny, 1.0).len(), stages(&tiny, 0.0).len()), (0, 2));
}

#[test]
fn equal_values_are_pushed_as_they_are_one_by_one() {
    let mut features = Features::new();
    for (ids, value) in [(&[3, 1][..], 1.0), (&[], 2.0), (&[0, 2], 0.5), (&[4, 5], 1.0)] {
        features.push_all(ids, value);
    }
    features.end_row();
    let expected = [(3, 1.0), (1, 1.0), (0, 0.5), (2, 0.5), (4, 1.0), (5, 1.0)];
    assert_eq!(features, Features::<f32>::from_iter([expected]));
}
