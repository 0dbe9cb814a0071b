//! How a column was recorded: on what grid, and with which values that repeat.

use crate::Sequences;

/// About how many frames decide.
const SAMPLE: usize = 8192;
/// With fewer values, they show no grid.
const FEW: usize = 20;
/// A point mass has at least this share of the values, and this many times as many as any value near it.
const MASS: (f64, usize) = (0.01, 8);

/// What a sample of one column shows.
#[derive(Debug, Default)]
pub(super) struct Recording {
    /// The number of distinct values, or 0 if there are too few values to go by.
    pub(super) distinct: usize,
    /// The values that repeat far more than their neighbours, such as zero or a sensor's ceiling.
    pub(super) masses: Vec<f64>,
    /// The usual distance from one of the other values to the next, and the commonest of them.
    pub(super) step: f64,
    pub(super) origin: f64,
    /// The chance that two of the other values are equal. On a grid it is about 0.28 × step / spread.
    pub(super) ties: f64,
    /// The distance between distinct values where they lie densest.
    pub(super) spacing: Option<f64>,
}

impl Recording {
    pub(super) fn new(data: &Sequences, column: usize) -> Self {
        let most = SAMPLE.min((1 << 18) / data.dimensions()).max(256);
        let mut values = Vec::from_iter(
            data.column(column).step_by((data.frames() / most) | 1).filter(|value| !value.is_nan()),
        );
        if values.len() < FEW {
            return Self::default();
        }
        values.sort_unstable_by(f64::total_cmp);
        let all = Vec::from_iter(values.chunk_by(|a, b| a == b).map(|run| (run[0], run.len())));
        let is_mass = |&at: &usize| {
            let near = (at.saturating_sub(2)..all.len().min(at + 3)).filter(|&other| other != at);
            let count = all[at].1;
            count as f64 >= MASS.0 * values.len() as f64
                && near.map(|other| all[other].1).max().is_some_and(|most| count >= MASS.1 * most)
        };
        let masses = Vec::from_iter((0..all.len()).filter(is_mass).map(|at| all[at].0));
        let rest = Vec::from_iter(all.iter().copied().filter(|(value, _)| !masses.contains(value)));

        let count: usize = rest.iter().map(|&(_, count)| count).sum();
        let pairs = |count: usize| (count * count.saturating_sub(1)) as f64;
        Self {
            distinct: all.len(),
            step: step(if rest.len() < 4 { &all } else { &rest }),
            origin: rest.iter().max_by_key(|&&(_, count)| count).map_or(0.0, |&(value, _)| value),
            ties: rest.iter().map(|&(_, count)| pairs(count)).sum::<f64>() / pairs(count).max(1.0),
            spacing: rest
                .array_windows::<10>()
                .map(|run| (run[9].0 - run[0].0) / 9.0)
                .reduce(f64::min),
            masses,
        }
    }

    /// Whether the grid is coarse beside the spread: within about 11 steps for whole numbers, and otherwise 6.
    pub(super) fn is_coarse(&self) -> bool {
        self.step > 0.0 && self.ties > if self.step == 1.0 { 0.025 } else { 0.05 }
    }
}

/// The distance from a value to its nearest neighbour: the lower quartile among values that repeat, if many do, so
/// that a few strays off the grid do not count; otherwise the least.
fn step(runs: &[(f64, usize)]) -> f64 {
    let gap = |at: usize| {
        runs.get(at.wrapping_sub(1))
            .zip(runs.get(at))
            .map_or(f64::INFINITY, |(low, high)| high.0 - low.0)
    };
    let mut gaps = Vec::from_iter((0..runs.len()).map(|at| (gap(at).min(gap(at + 1)), runs[at].1)));
    let total = |gaps: &[(f64, usize)]| gaps.iter().map(|&(_, count)| count).sum::<usize>();
    let (all, least) =
        (total(&gaps), gaps.iter().map(|&(gap, _)| gap).fold(f64::INFINITY, f64::min));
    gaps.retain(|&(_, count)| count > 1);
    gaps.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (repeated, mut seen) = (total(&gaps), 0);
    let quartile = gaps.iter().find(|&&(_, count)| {
        seen += count;
        4 * seen >= repeated
    });
    let step = quartile.filter(|_| 2 * repeated > all).map_or(least, |&(gap, _)| gap);
    // Subtraction leaves 0.1 as 0.09999999999999964.
    format!("{step:.8e}")
        .parse()
        .ok()
        .filter(|step: &f64| (1e-100..1e101).contains(step))
        .unwrap_or(0.0)
}
