//! The settings, and the iteration.

use crate::messages::Messages;
use crate::{Error, Graph};

/// A labelling, and how far from the best it can be.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Solution {
    /// The label of each node: the best labelling that any iteration suggested.
    pub labels: Vec<u32>,
    /// Its score. It is −∞ if no possible labelling was found.
    pub score: f64,
    /// No labelling scores more than this.
    pub bound: f64,
    /// Whether the score reaches the bound, within the tolerance, which proves it the best.
    pub optimal: bool,
    /// The bound after each iteration.
    pub history: Vec<f64>,
}

/// The settings of MPLP.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mplp {
    iterations: usize,
    tolerance: f64,
}

impl Default for Mplp {
    fn default() -> Self {
        Self { iterations: 1000, tolerance: 1e-9 }
    }
}

impl Mplp {
    /// At most 1,000 iterations, and a tolerance of 10⁻⁹.
    pub fn new() -> Self {
        Self::default()
    }

    /// The most passes over the edges. There is always one.
    pub fn iterations(self, iterations: usize) -> Self {
        Self { iterations, ..self }
    }

    /// A gap below this share of the bound (or of 1, if that is more) counts as closed. The search
    /// also ends when ten iterations lower the bound by less.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Solves one graph.
    pub fn solve(&self, graph: &Graph) -> Result<Solution, Error> {
        self.worker().solve(graph).cloned()
    }

    /// A worker, which keeps its buffers between graphs.
    pub fn worker(&self) -> Worker {
        Worker {
            settings: *self,
            messages: Messages::default(),
            candidate: Vec::new(),
            solution: Solution::default(),
        }
    }
}

/// MPLP with scratch space.
#[derive(Debug)]
pub struct Worker {
    settings: Mplp,
    messages: Messages,
    candidate: Vec<u32>,
    solution: Solution,
}

impl Worker {
    /// Solves one graph.
    pub fn solve(&mut self, graph: &Graph) -> Result<&Solution, Error> {
        let Self { settings: Mplp { iterations, tolerance }, messages, candidate, solution } = self;
        if !(tolerance.is_finite() && *tolerance >= 0.0) {
            return Err(Error::Tolerance(*tolerance));
        }
        messages.reset(graph);
        candidate.resize(graph.nodes.len(), 0);
        solution.history.clear();
        // In a forest, passing all of each pool inward is dynamic programming: exact in one sweep.
        let inner_share = if messages.is_forest(graph) { 1.0 } else { 0.5 };
        for iteration in 0..(*iterations).max(1) {
            solution.bound = messages.sweep(graph, iteration % 2 == 0, inner_share);
            if solution.bound == f64::NEG_INFINITY {
                return Err(Error::Impossible);
            }
            solution.history.push(solution.bound);
            messages.decode(graph, candidate);
            let score = graph.score(candidate);
            if iteration == 0 || score > solution.score {
                solution.labels.clone_from(candidate);
                solution.score = score;
            }
            let slack = *tolerance * solution.bound.abs().max(1.0);
            solution.optimal = solution.bound - solution.score <= slack;
            if solution.optimal
                || solution
                    .history
                    .iter()
                    .nth_back(10)
                    .is_some_and(|before| before - solution.bound <= slack)
            {
                break;
            }
        }
        // Rounding may leave the bound a hair below a score that it has met.
        solution.bound = solution.bound.max(solution.score);
        Ok(solution)
    }
}
