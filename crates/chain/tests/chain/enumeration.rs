//! Every routine against a list of all paths, on every instruction set.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use trellium_chain::{Chain, Error, Score};
use trellium_simd::on_every_instruction_set;

/// Scores are small integers times `unit`, so sums are exact and ties are common.
#[derive(Debug)]
struct Case {
    labels: usize,
    transitions: Vec<f64>,
    start: Vec<f64>,
    end: Vec<f64>,
    sequences: Vec<Vec<f64>>,
}

impl Case {
    fn new(seed: u64, labels: usize, unit: f64, forbidden: f64, sequences: usize) -> Self {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let longest = (5000_f64.ln() / (labels as f64).ln()).min(7.0) as usize;
        let lengths: Vec<usize> = (0..sequences).map(|_| rng.random_range(0..=longest)).collect();
        let mut draw = |count: usize| -> Vec<f64> {
            let score = |_| match rng.random_bool(forbidden) {
                true => f64::NEG_INFINITY,
                false => unit * f64::from(rng.random_range(-8..=8)),
            };
            (0..count).map(score).collect()
        };
        let (transitions, start, end) = (draw(labels * labels), draw(labels), draw(labels));
        let sequences = lengths.iter().map(|length| draw(length * labels)).collect();
        Self { labels, transitions, start, end, sequences }
    }

    fn chain<F: Score>(&self) -> Chain<F> {
        let chain = Chain::new(self.labels, &cast(&self.transitions)).unwrap();
        chain.with_start(&cast(&self.start)).unwrap().with_end(&cast(&self.end)).unwrap()
    }

    /// The possible paths, best first, with ties in the documented order.
    fn paths(&self, scores: &[f64]) -> Vec<(Vec<u32>, f64)> {
        let (k, length) = (self.labels, scores.len() / self.labels);
        let path = |code: usize| {
            let y: Vec<usize> = (0..length).map(|t| code / k.pow(t as u32) % k).collect();
            let ends = y.first().map_or(0.0, |&first| self.start[first] + self.end[y[length - 1]]);
            let nodes: f64 = y.iter().enumerate().map(|(t, y)| scores[t * k + y]).sum();
            let edges: f64 = y.windows(2).map(|y| self.transitions[y[0] * k + y[1]]).sum();
            (y.iter().map(|&y| y as u32).collect(), ends + nodes + edges + 0.0)
        };
        let mut paths: Vec<_> =
            (0..k.pow(length as u32)).map(path).filter(|p| p.1.is_finite()).collect();
        paths.sort_by(|a, b| b.1.total_cmp(&a.1));
        paths
    }
}

fn cast<F: Score>(values: &[f64]) -> Vec<F> {
    values.iter().map(|&value| F::of(value)).collect()
}

/// log Z, node marginals and edge marginals.
fn posterior(paths: &[(Vec<u32>, f64)], k: usize) -> (f64, Vec<f64>, Vec<f64>) {
    let (length, top) = (paths[0].0.len(), paths[0].1);
    let sum: f64 = paths.iter().map(|(_, score)| (score - top).exp()).sum();
    let (mut nodes, mut edges) =
        (vec![0.0; length * k], vec![0.0; length.saturating_sub(1) * k * k]);
    for (y, score) in paths {
        for t in 0..length {
            nodes[t * k + y[t] as usize] += (score - top).exp() / sum;
            if t > 0 {
                edges[((t - 1) * k + y[t - 1] as usize) * k + y[t] as usize] +=
                    (score - top).exp() / sum;
            }
        }
    }
    (top + sum.ln(), nodes, edges)
}

#[track_caller]
fn close<F: Score, G: Score>(ours: &[G], expected: &[f64]) {
    let tolerance = if F::SINGLE { 2e-5 } else { 1e-9 };
    assert_eq!(ours.len(), expected.len());
    for (ours, expected) in ours.iter().zip(expected) {
        assert!(
            (ours.widen() - expected).abs() <= tolerance * expected.abs().max(1.0),
            "{ours} for {expected}"
        );
    }
}

fn check_each<F: Score>(case: &Case) {
    let (k, mut worker) = (case.labels, case.chain::<F>().worker());
    for exact in &case.sequences {
        let (paths, scores) = (case.paths(exact), cast::<F>(exact));
        if paths.is_empty() {
            assert!(matches!(worker.viterbi(&scores), Err(Error::Impossible { .. })));
            assert!(matches!(worker.forward_backward(&scores), Err(Error::Impossible { .. })));
            continue;
        }
        let best = worker.viterbi(&scores).unwrap();
        assert_eq!((best.labels.clone(), best.score), paths[0]);

        let mut listed = worker.n_best(&scores, 12).unwrap();
        assert!(listed.iter().map(|path| path.score).eq(paths.iter().take(12).map(|path| path.1)));
        assert!(listed.iter().all(|path| paths.contains(&(path.labels.clone(), path.score))));
        listed.sort_by(|a, b| a.labels.cmp(&b.labels));
        assert!(listed.windows(2).all(|pair| pair[0] != pair[1]));

        let gold = &paths[paths.len() / 2].0;
        let loss = |y: &[u32]| 2.0 * y.iter().zip(gold).filter(|(a, b)| a != b).count() as f64;
        let worst = paths.iter().map(|(y, score)| score + loss(y)).fold(f64::MIN, f64::max);
        assert_eq!(worker.loss_augmented(&scores, gold, F::of(2.0)).unwrap().score, worst);

        let (log_partition, nodes, edges) = posterior(&paths, k);
        let summed: Vec<f64> =
            (0..k * k).map(|at| edges.iter().skip(at).step_by(k * k).sum()).collect();
        let ours = worker.expectations(&scores).unwrap();
        close::<F, _>(&[ours.log_partition], &[log_partition]);
        close::<F, _>(ours.marginals, &nodes);
        close::<F, _>(ours.transitions, &summed);
        close::<F, _>(&[worker.log_partition(&scores).unwrap()], &[log_partition]);
        close::<F, _>(&worker.edge_marginals(&scores).unwrap(), &edges);
    }
}

fn check_batch<F: Score>(case: &Case) {
    let solved = case.sequences.iter().map(|scores| (scores, case.paths(scores)));
    let (sequences, paths): (Vec<_>, Vec<_>) =
        solved.filter(|(_, paths)| !paths.is_empty()).unzip();
    let lengths: Vec<usize> = sequences.iter().map(|scores| scores.len() / case.labels).collect();
    let scores: Vec<F> = sequences.iter().flat_map(|scores| cast(scores)).collect();

    let best = case.chain().viterbi_batch(&scores, &lengths).unwrap();
    assert_eq!(best.labels, paths.iter().flat_map(|paths| paths[0].0.clone()).collect::<Vec<_>>());
    assert_eq!(best.scores, paths.iter().map(|paths| paths[0].1).collect::<Vec<_>>());

    let ours = case.chain().forward_backward_batch(&scores, &lengths).unwrap();
    let expected: Vec<_> = paths.iter().map(|paths| posterior(paths, case.labels)).collect();
    close::<F, _>(&ours.log_partitions, &expected.iter().map(|each| each.0).collect::<Vec<_>>());
    let marginals = Vec::from_iter(expected.iter().flat_map(|each| each.1.clone()));
    close::<F, _>(&ours.marginals, &marginals);

    let (mut worker, mut counts) = (case.chain().worker(), vec![0.0; case.labels.pow(2)]);
    for edges in expected.iter().flat_map(|each| each.2.chunks(case.labels.pow(2))) {
        counts.iter_mut().zip(edges).for_each(|(count, edge)| *count += edge);
    }
    let summed = worker.expectations_batch(&scores, &lengths).unwrap();
    close::<F, _>(summed.marginals, &marginals);
    close::<F, _>(summed.transitions, &counts);
}

/// The textbook's recursions in log space: log Z, the marginals and the expected transitions.
fn by_recursion(case: &Case, scores: &[f64]) -> (f64, Vec<f64>, Vec<f64>) {
    let sum = |terms: Vec<f64>| {
        let top = terms.iter().copied().fold(f64::MIN, f64::max);
        top + terms.iter().map(|term| (term - top).exp()).sum::<f64>().ln()
    };
    let (k, rows) = (case.labels, Vec::from_iter(scores.chunks(case.labels)));
    let step = |t: usize, i: usize, j: usize| case.transitions[i * k + j] + rows[t][j];
    let mut forward = vec![Vec::from_iter((0..k).map(|j| case.start[j] + rows[0][j]))];
    let mut backward = vec![case.end.clone(); rows.len()];
    for (t, back) in (1..rows.len()).zip((1..rows.len()).rev()) {
        let into = |j| sum((0..k).map(|i| forward[t - 1][i] + step(t, i, j)).collect());
        forward.push((0..k).map(into).collect());
        let out_of = |i| sum((0..k).map(|j| step(back, i, j) + backward[back][j]).collect());
        backward[back - 1] = (0..k).map(out_of).collect();
    }
    let log_z = sum((0..k).map(|j| forward[0][j] + backward[0][j]).collect());
    let node = |at: usize| (forward[at / k][at % k] + backward[at / k][at % k] - log_z).exp();
    let pair = |at: usize| {
        let (i, j) = (at / k, at % k);
        (1..rows.len())
            .map(|t| (forward[t - 1][i] + step(t, i, j) + backward[t][j] - log_z).exp())
            .sum()
    };
    (log_z, (0..scores.len()).map(node).collect(), (0..k * k).map(pair).collect())
}

fn check_long<F: Score>(
    case: &Case,
    scores: &[f64],
    (log_z, nodes, pairs): &(f64, Vec<f64>, Vec<f64>),
) {
    let (mut worker, tolerance) = (case.chain::<F>().worker(), if F::SINGLE { 1e-4 } else { 1e-7 });
    let agree = |ours: &[F], expected: &[f64]| {
        ours.len() == expected.len()
            && ours
                .iter()
                .zip(expected)
                .all(|(a, b)| (a.widen() - b).abs() < tolerance * b.max(1.0))
    };
    let ours = worker.expectations(&cast(scores)).unwrap();
    assert!(agree(ours.marginals, nodes) && agree(ours.transitions, pairs));
    for ours in [ours.log_partition, worker.log_partition(&cast(scores)).unwrap()] {
        assert!((ours - log_z).abs() < tolerance / 100.0 * scores.len() as f64, "{ours} {log_z}");
    }
}

fn units() -> impl Strategy<Value = f64> {
    prop::sample::select(vec![0.25, 1.0, 4.0, 16.0, 128.0, 4096.0])
}

fn forbidden() -> impl Strategy<Value = f64> {
    prop::sample::select(vec![0.0, 0.1, 0.4])
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(2), ..Default::default() })]

    #[test]
    fn one_sequence(seed: u64, labels in prop_oneof![1..6_usize, 6..71_usize], unit in units(), forbidden in forbidden()) {
        let case = Case::new(seed, labels, unit, forbidden, 4);
        on_every_instruction_set(|| {
            check_each::<f32>(&case);
            check_each::<f64>(&case);
        });
    }

    #[test]
    fn pruning_among_many_labels_loses_no_path(seed: u64, labels in 96..140_usize, forbidden in forbidden()) {
        let case = Case::new(seed, labels, 1.0, forbidden, 24);
        // The more the scores outweigh the transitions, the more labels are skipped.
        let scores = Vec::from_iter(case.sequences.concat().iter().map(|score| score * (1 + seed % 5) as f64));
        let mut best = case.start.clone();
        for (position, row) in scores.chunks(labels).enumerate() {
            let step = |to: usize| (0..labels).map(|from| best[from] + case.transitions[from * labels + to]).fold(f64::NEG_INFINITY, f64::max);
            best = (0..labels).map(|to| row[to] + if position == 0 { best[to] } else { step(to) }).collect();
        }
        let expected = best.iter().zip(&case.end).map(|(a, b)| a + b).fold(f64::NEG_INFINITY, f64::max);
        on_every_instruction_set(|| {
            assert_eq!(case.chain::<f32>().worker().viterbi(&cast(&scores)).unwrap().score, expected);
            assert_eq!(case.chain::<f64>().worker().viterbi(&scores).unwrap().score, expected);
        });
    }

    /// The more a chain likes to stay, and the weaker the scores, the longer it remembers.
    #[test]
    fn segments_and_pieces(
        seed: u64,
        (labels, length) in prop_oneof![(1..28_usize, 60..700_usize), (1..6_usize, 8190..8500_usize)],
        stay in prop::sample::select(vec![0.0, 4.0, 12.0]),
        strength in prop::sample::select(vec![0.0, 0.125, 2.0]),
        is_one_way in prop::bool::weighted(0.2),
    ) {
        let mut case = Case::new(seed, labels, 0.125, 0.0, 0);
        for (at, step) in case.transitions.iter_mut().enumerate() {
            let (from, to) = (at / labels, at % labels);
            *step += if from == to { stay } else if is_one_way && to < from { f64::NEG_INFINITY } else { 0.0 };
        }
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let scores = Vec::from_iter((0..length * labels).map(|_| strength * f64::from(rng.random_range(-4..=4))));
        let expected = by_recursion(&case, &scores);
        on_every_instruction_set(|| {
            check_long::<f32>(&case, &scores, &expected);
            check_long::<f64>(&case, &scores, &expected);
        });
    }

    #[test]
    fn a_batch(seed: u64, labels in prop_oneof![1..14_usize, 14..70_usize], unit in units(), forbidden in forbidden()) {
        let case = Case::new(seed, labels, unit, forbidden, 40);
        on_every_instruction_set(|| {
            check_batch::<f32>(&case);
            check_batch::<f64>(&case);
        });
    }

    #[test]
    fn the_filter_sees_only_the_past(seed: u64, labels in 1..12_usize, unit in units(), forbidden in forbidden()) {
        let case = Case { end: vec![0.0; labels], ..Case::new(seed, labels, unit, forbidden, 1) };
        on_every_instruction_set(|| {
            let mut filter = case.chain::<f64>().filter();
            for (position, row) in case.sequences[0].chunks(labels).enumerate() {
                let paths = case.paths(&case.sequences[0][..(position + 1) * labels]);
                if paths.is_empty() {
                    assert_eq!(filter.push(row), Err(Error::Impossible { position }));
                    break;
                }
                let (log_partition, nodes, _) = posterior(&paths, labels);
                close::<f64, _>(filter.push(row).unwrap(), &nodes[position * labels..]);
                close::<f64, _>(&[filter.log_partition()], &[log_partition]);
            }
        });
    }
}

#[test]
fn samples_come_with_their_probabilities() {
    let case = Case::new(5, 3, 0.125, 0.1, 0);
    let scores = [0.5, 0.0, -0.5, 0.0, f64::NEG_INFINITY, 1.0, 0.25, 0.0, 0.5];
    let paths = case.paths(&scores);
    let (log_partition, ..) = posterior(&paths, 3);
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(6);
    let drawn = case.chain::<f64>().worker().sample(&scores, 40_000, &mut rng).unwrap();
    let mut seen = 0;
    for (labels, score) in &paths {
        let count =
            drawn.iter().filter(|path| (&path.labels, path.score) == (labels, *score)).count();
        assert!((count as f64 / 40_000.0 - (score - log_partition).exp()).abs() < 0.01);
        seen += count;
    }
    assert_eq!(seen, 40_000);
}
