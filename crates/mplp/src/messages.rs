//! The dual variables, their update, and the labelling that they suggest.

use trellium_simd::{Aligned, Select, Simd, SimdBase, dispatch, lanes, load, splat, store};

use crate::Graph;

const NEVER: f64 = f64::NEG_INFINITY;
/// The vectors of a message that are made together.
const TILE: usize = 4;

#[derive(Debug, Default)]
pub(crate) struct Messages {
    /// Each node's own scores plus the messages into it, laid out as the graph's node scores.
    beliefs: Aligned<f64>,
    /// The score that each edge has moved to each of its nodes. It stays finite: a label that an
    /// edge rules out gets a belief of −∞, and a message of 0.
    messages: Aligned<f64>,
    /// Where each edge's two messages start.
    starts: Vec<[usize; 2]>,
    /// The edges of each node, as (edge, side), node after node.
    incident: Vec<(usize, usize)>,
    incident_ends: Vec<usize>,
    /// The nodes breadth first, so that in a tree each but the root follows exactly one neighbour.
    order: Vec<usize>,
    /// Each node's place in `order`.
    rank: Vec<usize>,
    scratch: Aligned<f64>,
}

impl Messages {
    /// Sets every message to 0.
    pub(crate) fn reset(&mut self, graph: &Graph) {
        self.beliefs.reuse(graph.node_scores.len()).copy_from_slice(&graph.node_scores);
        let mut size = 0;
        let mut reserve = |node| {
            size += graph.place(node).len();
            size - graph.place(node).len()
        };
        self.starts.clear();
        self.starts.extend(graph.edges.iter().map(|edge| edge.nodes.map(&mut reserve)));
        self.messages.reuse(size).fill(0.0);
        let nodes = graph.nodes.len();
        self.scratch.reuse(2 * (0..nodes).map(|node| graph.place(node).len()).max().unwrap_or(0));

        let node_of = |&(edge, side): &(usize, usize)| graph.edges[edge].nodes[side];
        self.incident.clear();
        self.incident.extend((0..graph.edges.len()).flat_map(|edge| [(edge, 0), (edge, 1)]));
        self.incident.sort_unstable_by_key(|entry| (node_of(entry), entry.0));
        self.incident_ends.clear();
        self.incident_ends.extend(
            (0..=nodes).map(|node| self.incident.partition_point(|entry| node_of(entry) < node)),
        );

        self.order.clear();
        self.rank.clear();
        self.rank.resize(nodes, usize::MAX);
        let mut roots = 0..nodes;
        for next in 0..nodes {
            if next == self.order.len() {
                self.order.extend(roots.find(|&root| self.rank[root] == usize::MAX));
                self.rank[self.order[next]] = next;
            }
            let node = self.order[next];
            for &(edge, side) in
                &self.incident[self.incident_ends[node]..self.incident_ends[node + 1]]
            {
                let neighbour = graph.edges[edge].nodes[1 - side];
                if self.rank[neighbour] == usize::MAX {
                    self.rank[neighbour] = self.order.len();
                    self.order.push(neighbour);
                }
            }
        }
    }

    /// Whether the graph has no cycle: no node follows more than one edge in the order.
    pub(crate) fn is_forest(&self, graph: &Graph) -> bool {
        self.incident_ends.windows(2).enumerate().all(|(node, ends)| {
            let earlier = |&&(edge, side): &&(usize, usize)| {
                self.rank[graph.edges[edge].nodes[1 - side]] < self.rank[node]
            };
            self.incident[ends[0]..ends[1]].iter().filter(earlier).count() <= 1
        })
    }

    /// Updates each edge once, from the leaves inward or the other way, and returns the bound. The
    /// node nearer the root gets `inner_share` of each edge's pool.
    pub(crate) fn sweep(&mut self, graph: &Graph, inward: bool, inner_share: f64) -> f64 {
        dispatch!(simd => for step in 0..self.order.len() {
            let node = self.order[if inward { self.order.len() - 1 - step } else { step }];
            for entry in self.incident_ends[node]..self.incident_ends[node + 1] {
                let (edge, side) = self.incident[entry];
                if self.rank[graph.edges[edge].nodes[1 - side]] < self.rank[node] {
                    let mut shares = [1.0 - inner_share; 2];
                    shares[1 - side] = inner_share;
                    self.update(simd, graph, edge, shares);
                }
            }
        });
        // After its update an edge's own maximum is 0, so the nodes hold the whole bound.
        graph
            .nodes
            .iter()
            .map(|node| self.beliefs[node.clone()].iter().copied().fold(NEVER, f64::max))
            .sum()
    }

    /// Pools the scores of an edge and its two nodes, and gives each node a share of its max-marginal.
    /// Any two shares that sum to 1 lower the bound as far as this edge can.
    #[inline(always)]
    fn update<S: Simd>(&mut self, simd: S, graph: &Graph, index: usize, shares: [f64; 2]) {
        let (edge, width) = (graph.edges[index], lanes::<f64, S>(simd));
        let half = self.scratch.len() / 2;
        let (beliefs, messages, rest) =
            (&mut self.beliefs[..], &mut self.messages[..], &mut self.scratch[..]);
        // What each node has from everything but this edge.
        for side in 0..2 {
            let (place, start) = (graph.place(edge.nodes[side]), self.starts[index][side]);
            for at in (0..place.len()).step_by(width) {
                store(
                    load(simd, beliefs, place.start + at) - load(simd, messages, start + at),
                    rest,
                    side * half + at,
                );
            }
        }
        for (side, share) in shares.into_iter().enumerate() {
            let (place, start) = (graph.place(edge.nodes[side]), self.starts[index][side]);
            let (rows, others) = (
                graph.rows(edge, 1 - side),
                &rest[(1 - side) * half..][..graph.nodes[edge.nodes[1 - side]].len()],
            );
            let stride = place.len();
            for first in (0..stride).step_by(TILE * width) {
                // Several maxima at once hide one another's latency. A short tile repeats its last vector.
                let places: [usize; TILE] =
                    std::array::from_fn(|i| (first + i * width).min(stride - width));
                let (mut best, mut row) = ([splat(simd, NEVER); TILE], 0);
                for &other in others {
                    for (best, &at) in best.iter_mut().zip(&places) {
                        *best = best.max(load(simd, &rows[row..row + stride], at) + other);
                    }
                    row += stride;
                }
                for (best, at) in best.into_iter().zip(places) {
                    let own = load(simd, rest, side * half + at);
                    let (pooled, zero) = (own + best, splat(simd, 0.0));
                    let (possible, belief) = (pooled.simd_gt(NEVER), pooled * share);
                    store(possible.select(belief, pooled), beliefs, place.start + at);
                    store(possible.select(belief - own, zero), messages, start + at);
                }
            }
        }
    }

    /// Labels the nodes in order. Each sees the true scores of its edges to labelled neighbours, and
    /// the messages from the rest. That settles ties consistently.
    pub(crate) fn decode(&mut self, graph: &Graph, labels: &mut [u32]) {
        dispatch!(_simd => for &node in &self.order {
            let (place, size) = (graph.place(node), graph.nodes[node].len());
            let scores = &mut self.scratch[..place.len()];
            scores.copy_from_slice(&self.beliefs[place]);
            for &(index, side) in &self.incident[self.incident_ends[node]..self.incident_ends[node + 1]] {
                let (edge, neighbour) = (graph.edges[index], graph.edges[index].nodes[1 - side]);
                if self.rank[neighbour] < self.rank[node] {
                    let row = &graph.rows(edge, 1 - side)[labels[neighbour] as usize * scores.len()..];
                    let terms = row.iter().zip(&self.messages[self.starts[index][side]..]);
                    scores.iter_mut().zip(terms).for_each(|(score, (pair, message))| *score += pair - message);
                }
            }
            labels[node] = (0..).zip(&scores[..size]).fold((0, NEVER), |best, (label, &score)| if score > best.1 { (label, score) } else { best }).0;
        });
    }
}
