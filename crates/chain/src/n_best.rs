//! The n best paths.
//!
//! Every other path leaves a better one somewhere: it shares that parent's labels after some
//! position, has another label there, and is the Viterbi path before. The trellis gives the exact
//! cost of each such detour, so paths come off a queue in order, at O(positions × labels) each.

use std::collections::BTreeSet;

use crate::chain::BACKWARD;
use crate::{Error, Path, Score, Worker};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Detour {
    /// The bits of the score lost against the best path: numbers ≥ 0 sort as their bits do.
    loss: u64,
    parent: usize,
    position: usize,
    label: usize,
}

impl<F: Score> Worker<F> {
    /// The `n` paths with the highest scores, best first; fewer if fewer are possible.
    pub fn n_best(&mut self, scores: &[F], n: usize) -> Result<Vec<Path>, Error> {
        let mut paths = vec![self.viterbi(scores)?.clone()];
        let mut queue = BTreeSet::<Detour>::new();
        let (mut loss, mut free) = (0.0, paths[0].labels.len());
        while paths.len() < n {
            let (parent, wanted) = (paths.len() - 1, n - paths.len());
            let labels = &paths[parent].labels;
            let mut worst = u64::MAX;
            for position in (0..free).rev() {
                let (own, totals) = (labels[position] as usize, self.totals(labels, position));
                let taken = totals.clone().nth(own).unwrap_or_default();
                for (label, total) in totals.enumerate() {
                    let loss = (loss + (taken - total).max(0.0)).to_bits();
                    if loss < worst && label != own && total > f64::NEG_INFINITY {
                        queue.insert(Detour { loss, parent, position, label });
                        if queue.len() > wanted {
                            worst = queue.pop_last().map_or(worst, |dropped| dropped.loss);
                        }
                    }
                }
            }
            let Some(detour) = queue.pop_first() else { break };
            let labels = self.follow(&paths[detour.parent].labels, &detour);
            paths.push(Path {
                score: self.chain.total(scores, &labels) + self.edge_total(&labels),
                labels,
            });
            (loss, free) = (f64::from_bits(detour.loss), detour.position);
        }
        // The losses come from the rounded trellis, and the scores from exact sums.
        paths[1..].sort_by(|a, b| b.score.total_cmp(&a.score));
        paths.truncate(n);
        Ok(paths)
    }

    /// For each label at `position`, the best score up to it and on to what follows in `labels`.
    fn totals(
        &self,
        labels: &[u32],
        position: usize,
    ) -> impl Iterator<Item = f64> + Clone + use<'_, F> {
        let onward = match labels.get(position + 1) {
            Some(&next) => self.chain.directions[BACKWARD].next.row(next as usize),
            None => self.chain.end(),
        };
        let best = &self.trellis.best[position * onward.len()..];
        let (count, next) =
            (onward.len(), labels.get(position + 1).map_or(0, |&next| next as usize));
        let edges = self.edges.get((position + 1) * count * count + next..).unwrap_or_default();
        let edge = move |label: usize| edges.get(label * count).map_or(0.0, |edge| edge.widen());
        best.iter()
            .zip(onward)
            .enumerate()
            .map(move |(label, (best, step))| best.widen() + step.widen() + edge(label))
    }

    /// The label at `position` on the best path to what follows in `labels`.
    pub(crate) fn best_before(&self, labels: &[u32], position: usize) -> u32 {
        let candidates = (0..).zip(self.totals(labels, position));
        candidates.fold((0, f64::NEG_INFINITY), |a, b| if b.1 > a.1 { b } else { a }).0
    }

    fn follow(&self, parent: &[u32], detour: &Detour) -> Vec<u32> {
        let mut labels = parent.to_vec();
        labels[detour.position] = detour.label as u32;
        for position in (0..detour.position).rev() {
            let best = self.best_before(&labels, position);
            // From where it meets its parent, the path is the same Viterbi path.
            if std::mem::replace(&mut labels[position], best) == best {
                break;
            }
        }
        labels
    }
}
