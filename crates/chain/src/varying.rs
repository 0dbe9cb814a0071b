//! Inference where the transitions vary with the position.

use trellium_simd::{SimdBase, dispatch, exp_in_place, lanes, ln_in_place, load_or, splat};

use crate::error::check_length;
use crate::{Error, Score, Worker};

impl<F: Score> Worker<F> {
    /// Scores that are added to the transitions into each position, as positions × labels × labels; those
    /// into the first are not read. They are empty at first, and hold for every call until they change.
    pub fn edges_mut(&mut self) -> &mut Vec<F> {
        &mut self.edges
    }

    /// The score of label `to` at `position` after label `from`.
    ///
    /// # Panics
    /// Like indexing, if either label does not exist.
    #[inline]
    pub fn step(&self, position: usize, from: usize, to: usize) -> F {
        let labels = self.chain.labels();
        let own = self.edges.get((position * labels + from) * labels + to);
        self.chain.transition(from, to) + own.copied().unwrap_or(F::ZERO)
    }

    /// [`Chain::score`](crate::Chain::score), with the [edges](Self::edges_mut).
    pub fn score(&self, scores: &[F], labels: &[u32]) -> Result<f64, Error> {
        self.check_edges(scores)?;
        Ok(self.chain.score(scores, labels)? + self.edge_total(labels))
    }

    pub(crate) fn check_edges(&self, scores: &[F]) -> Result<(), Error> {
        let expected = if self.edges.is_empty() { 0 } else { scores.len() * self.chain.labels() };
        check_length("edges", self.edges.len(), expected)
    }

    pub(crate) fn edge_total(&self, path: &[u32]) -> f64 {
        let labels = self.chain.labels();
        let tables = self.edges.chunks(labels * labels).skip(1);
        tables
            .zip(path.array_windows())
            .map(|(table, &[from, to])| table[from as usize * labels + to as usize].widen())
            .sum()
    }

    /// Fills the trellis and the path, for a sequence that is not empty, and returns the path's score.
    pub(crate) fn varying_viterbi(&mut self, scores: &[F]) -> f64 {
        let Self { chain, trellis, edges, .. } = self;
        let (labels, best) = (chain.labels(), trellis.best.reuse(scores.len()));
        best.fill(F::NEG_INFINITY);
        best[..labels].copy_from_slice(chain.start());
        dispatch!(_simd => for (position, own) in scores.chunks(labels).enumerate() {
            let (past, row) = best.split_at_mut(position * labels);
            let before = &past[past.len().saturating_sub(labels)..];
            let top = before.iter().fold(F::NEG_INFINITY, |top, &x| if x > top { x } else { top });
            for (from, (&reached, edges)) in before.iter().zip(edges[position * labels * labels..].chunks(labels)).enumerate() {
                for ((best, &fixed), &edge) in row.iter_mut().zip(chain.transitions_from(from)).zip(edges) {
                    let total = reached - top + fixed + edge;
                    *best = if total > *best { total } else { *best };
                }
            }
            row.iter_mut().zip(own).for_each(|(best, &own)| *best += own);
        });
        let mut path = std::mem::take(&mut self.path.labels);
        for position in (0..path.len()).rev() {
            path[position] = self.best_before(&path, position);
        }
        let score = self.chain.total(scores, &path) + self.edge_total(&path);
        self.path.labels = path;
        score
    }

    /// Fills the lattice's marginals, the marginals of the pairs into each position and, if there is room,
    /// their sums. Returns log Z.
    pub(crate) fn varying_posterior(&mut self, scores: &[F]) -> Option<f64> {
        let Self { chain, lattice, edges, pairs, .. } = self;
        let (labels, size) = (chain.labels(), chain.labels().pow(2));
        pairs.clear();
        pairs.resize(edges.len(), F::ZERO);
        let mut belief = Vec::from_iter(
            chain.start().iter().zip(scores).map(|(start, own)| start.widen() + own.widen()),
        );
        let (mut joint, mut shares, mut log_scale) = (vec![0.0; size], vec![0.0; labels], 0.0);
        // Forward, `pairs` gets the probability of each label before, given the past and the label here.
        let positions = scores.chunks(labels).zip(edges.chunks(size)).zip(pairs.chunks_mut(size));
        dispatch!(_simd => for ((own, edges), pairs) in positions.skip(1) {
            for (from, (joint, edges)) in joint.chunks_mut(labels).zip(edges.chunks(labels)).enumerate() {
                let (reached, steps) = (belief[from], chain.transitions_from(from).iter().zip(edges));
                for ((joint, (fixed, edge)), own) in joint.iter_mut().zip(steps).zip(own) {
                    *joint = reached + fixed.widen() + edge.widen() + own.widen();
                }
            }
            log_scale += exponentiate(&mut joint);
            belief.fill(0.0);
            for row in joint.chunks(labels) {
                belief.iter_mut().zip(row).for_each(|(sum, x)| *sum += x);
            }
            shares.iter_mut().zip(&belief).for_each(|(share, sum)| *share = sum.max(f64::MIN_POSITIVE).recip());
            for (pairs, row) in pairs.chunks_mut(labels).zip(joint.chunks(labels)) {
                for ((pair, x), share) in pairs.iter_mut().zip(row).zip(&shares) {
                    *pair = F::of(x * share);
                }
            }
            ln_in_place(&mut belief);
        });
        belief.iter_mut().zip(chain.end()).for_each(|(belief, end)| *belief += end.widen());
        let (top, total) = (exponentiate(&mut belief), belief.iter().sum::<f64>());
        let marginals = lattice.marginals.reuse(scores.len());
        marginals[scores.len() - labels..]
            .iter_mut()
            .zip(&belief)
            .for_each(|(out, x)| *out = F::of(x / total));
        dispatch!(_simd => for (position, pairs) in pairs.chunks_mut(size).enumerate().skip(1).rev() {
            let (before, here) = marginals[(position - 1) * labels..].split_at_mut(labels);
            for (before, row) in before.iter_mut().zip(pairs.chunks_mut(labels)) {
                let mut sums = [0.0; 4];
                row.iter_mut().zip(&*here).for_each(|(pair, &here)| *pair *= here);
                row.chunks(4).for_each(|four| sums.iter_mut().zip(four).for_each(|(sum, pair)| *sum += pair.widen()));
                *before = F::of(sums.iter().sum());
            }
            lattice.transitions.iter_mut().zip(&*pairs).for_each(|(sum, &pair)| *sum += pair);
        });
        Some(log_scale + top + total.ln()).filter(|log_partition| log_partition.is_finite())
    }
}

/// Replaces each value by the exponential of its excess over the greatest, and returns that greatest.
fn exponentiate(values: &mut [f64]) -> f64 {
    let top = dispatch!(simd => {
        let mut tops = splat(simd, f64::NEG_INFINITY);
        for at in (0..values.len()).step_by(lanes::<f64, _>(simd)) {
            tops = tops.max(load_or(simd, values, at, f64::NEG_INFINITY));
        }
        let top = tops.reduce_max();
        values.iter_mut().for_each(|value| *value -= top);
        top
    });
    exp_in_place(values);
    top
}
