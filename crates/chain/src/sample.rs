//! Drawing paths: filter forward, sample backward.

use rand::{Rng, RngExt};
use trellium_simd::softmax;

use crate::chain::BACKWARD;
use crate::lattice::Lattice;
use crate::{Error, Path, Score, Worker};

impl<F: Score> Worker<F> {
    /// `count` independent paths, each drawn with its probability. There must be no [edges](Self::edges_mut).
    pub fn sample(
        &mut self,
        scores: &[F],
        count: usize,
        rng: &mut impl Rng,
    ) -> Result<Vec<Path>, Error> {
        let (labels, length) = (self.chain.labels(), self.chain.length(scores)?);
        crate::error::check_length("edges", self.edges.len(), 0)?;
        self.lattice.transitions.reuse(0);
        // The scaled messages serve where they can be trusted.
        let scaled = (F::kernels().whole)(&self.chain, scores, &mut self.lattice);
        let quick = scaled.and_then(|_| {
            let Lattice { forward, emissions, .. } = &self.lattice;
            let into = &self.chain.scaled()[BACKWARD].matrices;
            draw(length, labels, count, rng, |position, next, weights: &mut [F]| {
                let onward = next.map_or(into.first.row(0), |next| into.next.row(next));
                let past = forward[position * labels..].iter().zip(&emissions[position * labels..]);
                for ((weight, &step), (&message, &own)) in weights.iter_mut().zip(onward).zip(past)
                {
                    *weight = message * own * step;
                }
            })
        });
        let paths = match quick {
            Some(paths) => paths,
            None => self.in_log_space(scores, |space| {
                space.forward(scores)?;
                let into = &space.chain.directions[BACKWARD];
                draw(length, labels, count, rng, |position, next, weights: &mut [f64]| {
                    let onward = next.map_or(into.first.row(0), |next| into.next.row(next));
                    let terms = onward.iter().zip(&space.beliefs[position * labels..]);
                    weights.iter_mut().zip(terms).for_each(|(weight, (a, b))| *weight = a + b);
                    softmax(weights);
                })
            })?,
        };
        let scored = |labels: Vec<u32>| Path { score: self.chain.total(scores, &labels), labels };
        Ok(paths.into_iter().map(scored).collect())
    }
}

/// `count` paths, each from its end. `weigh` writes how likely each label is at a position, up to
/// a factor, given the label after it.
fn draw<F: Score>(
    length: usize,
    labels: usize,
    count: usize,
    rng: &mut impl Rng,
    weigh: impl Fn(usize, Option<usize>, &mut [F]),
) -> Option<Vec<Vec<u32>>> {
    let (mut weights, mut paths) = (vec![F::ZERO; labels], vec![vec![0; length]; count]);
    for position in (0..length).rev() {
        // Paths that agree on the next label share their weights, and most do.
        let (mut weighed, mut total) = (None, 0.0);
        for path in &mut paths {
            let next = path.get(position + 1).map(|&label| label as usize);
            if weighed.replace(next) != Some(next) {
                weigh(position, next, &mut weights);
                total = weights.iter().map(|weight| weight.widen()).sum();
            }
            path[position] = pick(&weights, total * rng.random::<f64>())? as u32;
        }
    }
    Some(paths)
}

/// The outcome at which the running sum passes `level`. Rounding never selects one of weight 0.
fn pick<F: Score>(weights: &[F], mut level: f64) -> Option<usize> {
    let reached = weights.iter().position(|weight| {
        level -= weight.widen();
        level < 0.0
    });
    reached.or_else(|| weights.iter().rposition(|&weight| weight > F::ZERO))
}
