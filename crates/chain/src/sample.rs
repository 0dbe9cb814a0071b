//! Drawing paths: filter forward, sample backward.

use rand::{Rng, RngExt};
use trellium_simd::softmax;

use crate::chain::BACKWARD;
use crate::{Error, Path, Score, Worker};

impl<F: Score> Worker<F> {
    /// `count` independent paths, each drawn with its probability.
    pub fn sample(
        &mut self,
        scores: &[F],
        count: usize,
        rng: &mut impl Rng,
    ) -> Result<Vec<Path>, Error> {
        let paths: Vec<Vec<u32>> = self.in_log_space(scores, |space| {
            space.forward(scores)?;
            let (chain, mut weights) = (&space.chain, Vec::new());
            let draw = |_| {
                let mut onward = chain.end();
                let mut labels = vec![0; scores.len() / chain.labels()];
                for (label, belief) in
                    labels.iter_mut().zip(space.beliefs.chunks(chain.labels())).rev()
                {
                    weights.clear();
                    weights.extend(belief.iter().zip(onward).map(|(belief, step)| belief + step));
                    softmax(&mut weights);
                    *label = pick(&weights, rng.random())? as u32;
                    onward = chain.directions[BACKWARD].next.row(*label as usize);
                }
                Some(labels)
            };
            (0..count).map(draw).collect()
        })?;
        let scored = |labels: Vec<u32>| Path { score: self.chain.total(scores, &labels), labels };
        Ok(paths.into_iter().map(scored).collect())
    }
}

/// The outcome at `quantile` in [0, 1). Rounding never selects one of probability 0.
fn pick(probabilities: &[f64], mut quantile: f64) -> Option<usize> {
    let reached = probabilities.iter().position(|probability| {
        quantile -= probability;
        quantile < 0.0
    });
    reached.or_else(|| probabilities.iter().rposition(|&probability| probability > 0.0))
}
