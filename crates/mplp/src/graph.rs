//! A pairwise model.

use std::ops::Range;

use trellium_simd::padded;

/// The largest size of a finite score. No sum of such scores overflows.
const MAX_SCORE: f64 = 1e100;

/// Why a graph could not be built or solved. Nodes count from 0.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A node or table with no labels, or a table with the wrong number of scores.
    #[error(
        "found {found} scores for {rows} × {columns} labels, expected that many and at least one"
    )]
    Size {
        /// The number of scores.
        found: usize,
        /// The rows declared.
        rows: usize,
        /// The columns declared.
        columns: usize,
    },
    /// A score that is NaN, +∞ or huge.
    #[error("score {index} is {value}, expected -inf or a number within ±1e100")]
    Score {
        /// Its place among the scores given.
        index: usize,
        /// The score.
        value: f64,
    },
    /// An edge that does not fit the graph.
    #[error("the edge from node {from} to node {to} {fault}")]
    Edge {
        /// Its first node.
        from: usize,
        /// Its second node.
        to: usize,
        /// What is wrong.
        fault: &'static str,
    },
    /// The bound proves that every labelling has a score of −∞.
    #[error("no labelling is possible: each has a score of -inf")]
    Impossible,
    /// A tolerance that is negative or not finite.
    #[error("tolerance is {0}, expected a finite number, 0 or more")]
    Tolerance(f64),
}

/// A table of scores in a [`Graph`]. Any number of edges can share it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Table(usize);

/// A matrix in [`Graph::pair_scores`], with rows padded by −∞ to whole vectors.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Matrix {
    start: usize,
    rows: usize,
    columns: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Edge {
    pub(crate) nodes: [usize; 2],
    table: usize,
}

/// Nodes with a score for each of their labels, and edges with a score for each pair. A labelling's
/// score is the sum of them all. −∞ forbids a label or a pair.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// Each node's place in `node_scores`, where it is padded by −∞ to whole vectors.
    pub(crate) nodes: Vec<Range<usize>>,
    pub(crate) node_scores: Vec<f64>,
    pub(crate) edges: Vec<Edge>,
    /// Each table, and its transpose.
    tables: Vec<[Matrix; 2]>,
    pair_scores: Vec<f64>,
}

fn check(rows: usize, columns: usize, scores: &[f64]) -> Result<(), Error> {
    if scores.is_empty() || rows.checked_mul(columns) != Some(scores.len()) {
        return Err(Error::Size { found: scores.len(), rows, columns });
    }
    let valid = |score: &f64| score.abs() <= MAX_SCORE || *score == f64::NEG_INFINITY;
    scores
        .iter()
        .position(|score| !valid(score))
        .map_or(Ok(()), |index| Err(Error::Score { index, value: scores[index] }))
}

fn push_padded(to: &mut Vec<f64>, row: impl Iterator<Item = f64>) {
    to.extend(row);
    to.resize(padded::<f64>(to.len()), f64::NEG_INFINITY);
}

impl Graph {
    /// No nodes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a node with a score for each of its labels, and returns its number.
    pub fn add_node(&mut self, scores: &[f64]) -> Result<usize, Error> {
        check(1, scores.len(), scores)?;
        self.nodes.push(self.node_scores.len()..self.node_scores.len() + scores.len());
        push_padded(&mut self.node_scores, scores.iter().copied());
        Ok(self.nodes.len() - 1)
    }

    /// Adds a table of `scores[row * columns + column]`, for edges to use.
    pub fn add_table(
        &mut self,
        rows: usize,
        columns: usize,
        scores: &[f64],
    ) -> Result<Table, Error> {
        check(rows, columns, scores)?;
        let table = Matrix { start: self.pair_scores.len(), rows, columns };
        scores
            .chunks(columns)
            .for_each(|row| push_padded(&mut self.pair_scores, row.iter().copied()));
        let transpose = Matrix { start: self.pair_scores.len(), rows: columns, columns: rows };
        (0..columns).for_each(|column| {
            push_padded(&mut self.pair_scores, scores[column..].iter().step_by(columns).copied())
        });
        self.tables.push([table, transpose]);
        Ok(Table(self.tables.len() - 1))
    }

    /// Joins two nodes. The table has a row for each label of `from` and a column for each of `to`.
    pub fn add_edge(&mut self, from: usize, to: usize, Table(table): Table) -> Result<(), Error> {
        let labels = |node: usize| self.nodes.get(node).map(Range::len);
        let fault = match (labels(from).zip(labels(to)), self.tables.get(table)) {
            (None, _) => "names a node that does not exist",
            _ if from == to => "joins a node to itself",
            (Some(shape), Some([matrix, _])) if shape == (matrix.rows, matrix.columns) => {
                self.edges.push(Edge { nodes: [from, to], table });
                return Ok(());
            }
            _ => "has a table whose shape does not match their labels",
        };
        Err(Error::Edge { from, to, fault })
    }

    /// Removes every node, table and edge, and keeps the memory.
    pub fn clear(&mut self) {
        self.nodes.clear();
        self.node_scores.clear();
        self.edges.clear();
        self.tables.clear();
        self.pair_scores.clear();
    }

    /// An edge's scores, in a padded row for each label of its node on `side` 0 or 1.
    #[inline(always)]
    pub(crate) fn rows(&self, edge: Edge, side: usize) -> &[f64] {
        let Matrix { start, rows, columns } = self.tables[edge.table][side];
        &self.pair_scores[start..][..rows * padded::<f64>(columns)]
    }

    /// A node's padded place in `node_scores`.
    #[inline(always)]
    pub(crate) fn place(&self, node: usize) -> Range<usize> {
        self.nodes[node].start..padded::<f64>(self.nodes[node].end)
    }

    pub(crate) fn score(&self, labels: &[u32]) -> f64 {
        let nodes = self
            .nodes
            .iter()
            .zip(labels)
            .map(|(node, &label)| self.node_scores[node.start + label as usize]);
        let edges = self.edges.iter().map(|&edge| {
            let [from, to] = edge.nodes;
            self.rows(edge, 0)[labels[from] as usize * self.place(to).len() + labels[to] as usize]
        });
        nodes.chain(edges).sum()
    }
}
