//! MPLP against a list of all labellings, on every instruction set.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use trellium_mplp::{Error, Graph, Mplp};
use trellium_simd::on_every_instruction_set;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    Chain,
    Tree,
    Loopy,
}

struct Model {
    nodes: Vec<Vec<f64>>,
    edges: Vec<(usize, usize, Vec<f64>)>,
}

impl Model {
    /// Small integer scores, so that ties are common.
    fn random(seed: u64, shape: Shape, forbidden: f64) -> Self {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let sizes: Vec<usize> = (0..rng.random_range(1..7))
            .map(|node| rng.random_range(1..if node == 1 { 20 } else { 4 }))
            .collect();
        let mut pairs: Vec<_> = (1..sizes.len())
            .map(|node| {
                (if shape == Shape::Chain { node - 1 } else { rng.random_range(0..node) }, node)
            })
            .collect();
        if shape == Shape::Loopy {
            pairs.extend(
                (1..sizes.len()).flat_map(|a| (0..a).map(move |b| (a, b))).filter(|_| rng.random()),
            );
        }
        let mut draw = |count: usize| -> Vec<f64> {
            (0..count)
                .map(|_| {
                    if rng.random_bool(forbidden) {
                        f64::NEG_INFINITY
                    } else {
                        rng.random_range(-3..=3).into()
                    }
                })
                .collect()
        };
        let nodes = sizes.iter().map(|&size| draw(size)).collect();
        Self {
            nodes,
            edges: pairs.into_iter().map(|(a, b)| (a, b, draw(sizes[a] * sizes[b]))).collect(),
        }
    }

    fn graph(&self) -> Graph {
        let mut graph = Graph::new();
        self.nodes.iter().for_each(|scores| _ = graph.add_node(scores).unwrap());
        for (a, b, scores) in &self.edges {
            let table =
                graph.add_table(self.nodes[*a].len(), self.nodes[*b].len(), scores).unwrap();
            graph.add_edge(*a, *b, table).unwrap();
        }
        graph
    }

    fn score(&self, y: &[u32]) -> f64 {
        let edges = self
            .edges
            .iter()
            .map(|(a, b, scores)| scores[y[*a] as usize * self.nodes[*b].len() + y[*b] as usize]);
        self.nodes.iter().zip(y).map(|(scores, &y)| scores[y as usize]).chain(edges).sum()
    }

    fn optimum(&self, start: &[u32]) -> f64 {
        let Some(next) = self.nodes.get(start.len()) else { return self.score(start) };
        (0..next.len() as u32)
            .map(|label| self.optimum(&[start, &[label]].concat()))
            .fold(f64::NEG_INFINITY, f64::max)
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(5), ..Default::default() })]

    #[test]
    fn the_bound_falls_stays_valid_and_is_tight_on_trees(
        seed: u64,
        shape in prop::sample::select(vec![Shape::Chain, Shape::Tree, Shape::Loopy]),
        forbidden in prop::sample::select(vec![0.0, 0.15]),
    ) {
        let model = Model::random(seed, shape, forbidden);
        let optimum = model.optimum(&[]);
        on_every_instruction_set(|| match Mplp::new().solve(&model.graph()) {
            Err(error) => assert_eq!((error, optimum), (Error::Impossible, f64::NEG_INFINITY)),
            Ok(solution) => {
                assert!(solution.history.windows(2).all(|pair| pair[1] <= pair[0] + 1e-9));
                assert!(solution.history.iter().all(|&bound| bound >= optimum - 1e-9));
                assert_eq!(solution.score, model.score(&solution.labels));
                assert!(!solution.optimal || solution.score == optimum);
                assert!(shape == Shape::Loopy || solution.optimal && (solution.bound - optimum).abs() < 1e-9);
            }
        });
    }
}

fn ring(length: usize, table: [f64; 4]) -> Model {
    Model {
        nodes: vec![vec![0.0; 2]; length],
        edges: (0..length).map(|a| (a, (a + 1) % length, table.to_vec())).collect(),
    }
}

#[test]
fn a_frustrated_cycle_is_not_proved() {
    let differ = [0.0, 1.0, 1.0, 0.0];
    let odd = Mplp::new().solve(&ring(3, differ).graph()).unwrap();
    assert_eq!((odd.score, odd.bound, odd.optimal), (2.0, 3.0, false));
    let even = Mplp::new().solve(&ring(4, differ).graph()).unwrap();
    assert_eq!((even.score, even.bound, even.optimal), (4.0, 4.0, true));
}

#[test]
fn a_long_chain_is_proved_at_once() {
    let mut model = ring(50_000, [1.0, 0.0, 0.0, 1.0]);
    model.edges.pop();
    (model.nodes[0][0], model.nodes[49_999][1]) = (0.25, 0.5);
    let solution = Mplp::new().solve(&model.graph()).unwrap();
    assert_eq!((solution.score, solution.optimal, solution.history.len()), (49_999.5, true, 1));
}

#[test]
fn bad_graphs_are_refused() {
    let mut graph = ring(3, [0.0; 4]).graph();
    assert!(matches!(graph.add_node(&[]), Err(Error::Size { found: 0, .. })));
    assert!(matches!(graph.add_node(&[0.0, f64::NAN]), Err(Error::Score { index: 1, .. })));
    let wide = graph.add_table(2, 3, &[0.0; 6]).unwrap();
    for (from, to, fault) in [(0, 1, "shape"), (0, 0, "itself"), (0, 7, "does not exist")] {
        assert!(graph.add_edge(from, to, wide).unwrap_err().to_string().contains(fault));
    }
    assert!(Mplp::new().solve(&Graph::new()).unwrap().optimal);
}
