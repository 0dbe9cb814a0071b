//! Inference on one sequence at a time, in reusable buffers.

use std::sync::Arc;

use trellium_simd::{Aligned, Real};

use crate::chain::diagnose;
use crate::lattice::Lattice;
use crate::log_space::LogSpace;
use crate::viterbi::Trellis;
use crate::{Chain, Error, Path, Score};

/// The result of forward-backward on one sequence.
#[derive(Clone, Copy, Debug)]
pub struct Posterior<'a, F> {
    /// log Z: the logarithm of the sum, over all paths, of the exponential of the path's score.
    pub log_partition: f64,
    /// P(yₜ = label), as positions × labels.
    pub marginals: &'a [F],
    /// Σₜ P(yₜ₋₁ = from, yₜ = to), as labels × labels. Only [`Worker::expectations`] fills it.
    pub transitions: &'a [F],
    /// P(yₜ₋₁ = from, yₜ = to), laid out as the [edges](Worker::edges_mut), and empty without them.
    pub edges: &'a [F],
}

/// A chain with scratch space. Once the buffers have grown, the calls that return a borrowed result
/// do not allocate. No inference depends on that before it.
///
/// Every method takes `scores` as positions × labels.
#[derive(Debug)]
pub struct Worker<F: Real> {
    pub(crate) chain: Arc<Chain<F>>,
    pub(crate) trellis: Trellis<F>,
    pub(crate) path: Path,
    pub(crate) lattice: Lattice<F>,
    log_space: Option<LogSpace>,
    augmented: Aligned<F>,
    /// The marginals of a batch.
    pub(crate) batch: Aligned<F>,
    pub(crate) edges: Vec<F>,
    /// The marginals of the `edges`.
    pub(crate) pairs: Vec<F>,
}

impl<F: Score> Chain<F> {
    /// A worker with its own copy of this chain, and buffers that it keeps between calls.
    pub fn worker(&self) -> Worker<F> {
        Worker::new(Arc::new(self.clone()))
    }
}

impl<F: Score> Worker<F> {
    /// A worker that shares `chain`, which with many labels takes longer to copy than to decode a sentence.
    pub fn new(chain: Arc<Chain<F>>) -> Self {
        let (trellis, path, lattice, log_space, augmented, batch, edges, pairs) =
            Default::default();
        Self { chain, trellis, path, lattice, log_space, augmented, batch, edges, pairs }
    }

    /// The chain.
    pub fn chain(&self) -> &Chain<F> {
        &self.chain
    }

    /// Goes on with another `chain`, and keeps the buffers.
    pub fn share(&mut self, chain: &Arc<Chain<F>>) {
        if !Arc::ptr_eq(&self.chain, chain) {
            (self.chain, self.log_space) = (chain.clone(), None);
        }
    }

    /// The chain, for a trainer to change or replace while the buffers stay. A shared one is copied first.
    pub fn chain_mut(&mut self) -> &mut Chain<F> {
        self.log_space = None;
        Arc::make_mut(&mut self.chain)
    }

    /// The path with the highest score. Ties go to the lowest last label, then to the lowest
    /// predecessor at each step back.
    pub fn viterbi(&mut self, scores: &[F]) -> Result<&Path, Error> {
        self.check_edges(scores)?;
        let Self { chain, trellis, path, edges, .. } = self;
        path.labels.resize(chain.length(scores)?, 0);
        let score = match scores {
            [] => Some(0.0),
            _ if edges.is_empty() => {
                (F::kernels().viterbi)(chain, scores, trellis, &mut path.labels)
            }
            _ => Some(self.varying_viterbi(scores)),
        };
        self.path.score =
            score.filter(|x| x.is_finite()).ok_or_else(|| diagnose(&self.chain, scores))?;
        Ok(&self.path)
    }

    /// The path that maximises its score plus `cost` for each position where it differs from
    /// `gold`. The returned score includes that Hamming loss.
    pub fn loss_augmented(&mut self, scores: &[F], gold: &[u32], cost: F) -> Result<&Path, Error> {
        self.chain.check_path(scores, gold)?;
        let mut augmented = std::mem::take(&mut self.augmented);
        augmented.reuse(scores.len()).iter_mut().zip(scores).for_each(|(to, &s)| *to = s + cost);
        for (position, &label) in gold.iter().enumerate() {
            let at = position * self.chain.labels() + label as usize;
            augmented[at] = scores[at];
        }
        let outcome = self.viterbi(&augmented).map(drop);
        self.augmented = augmented;
        outcome.map(|()| &self.path)
    }

    /// log Z alone. On a long sequence it mostly needs less memory than the marginals.
    pub fn log_partition(&mut self, scores: &[F]) -> Result<f64, Error> {
        self.posterior(scores, [0, 0]).map(|posterior| posterior.log_partition)
    }

    /// log Z and the marginal of each label at each position. A long sequence uses rayon.
    pub fn forward_backward(&mut self, scores: &[F]) -> Result<Posterior<'_, F>, Error> {
        self.posterior(scores, [scores.len(), 0])
    }

    /// As [`Self::forward_backward`], and also the expected count of each transition: all that an
    /// E step or a gradient needs.
    pub fn expectations(&mut self, scores: &[F]) -> Result<Posterior<'_, F>, Error> {
        self.posterior(scores, [scores.len(), self.chain.labels().pow(2)])
    }

    /// `sizes` are those of the marginals and the transitions: all of them, or none.
    fn posterior(&mut self, scores: &[F], sizes: [usize; 2]) -> Result<Posterior<'_, F>, Error> {
        self.check_edges(scores)?;
        let Self { chain, lattice, log_space, edges, pairs, .. } = self;
        pairs.clear();
        chain.length(scores)?;
        lattice.marginals.reuse(sizes[0]);
        lattice.transitions.reuse(sizes[1]).fill(F::ZERO);
        let log_partition = if !edges.is_empty() {
            self.varying_posterior(scores)
        } else {
            (F::kernels().forward_backward)(chain, scores, lattice).or_else(|| {
                lattice.marginals.reuse(scores.len());
                log_space
                    .get_or_insert_with(|| LogSpace::new(chain.widen()))
                    .posterior(scores, lattice)
            })
        };
        let log_partition = log_partition.ok_or_else(|| diagnose(&self.chain, scores))?;
        let Lattice { marginals, transitions, .. } = &self.lattice;
        Ok(Posterior { log_partition, marginals, transitions, edges: &self.pairs })
    }

    /// P(yₜ = from, yₜ₊₁ = to), as (positions − 1) × labels × labels.
    pub fn edge_marginals(&mut self, scores: &[F]) -> Result<Vec<F>, Error> {
        if self.edges.is_empty() {
            return self.in_log_space(scores, |space| space.edge_marginals(scores));
        }
        let first = self.chain.labels().pow(2);
        Ok(self.forward_backward(scores)?.edges[first..].to_vec())
    }

    pub(crate) fn in_log_space<T>(
        &mut self,
        scores: &[F],
        work: impl FnOnce(&mut LogSpace) -> Option<T>,
    ) -> Result<T, Error> {
        self.chain.length(scores)?;
        let space = self.log_space.get_or_insert_with(|| LogSpace::new(self.chain.widen()));
        work(space).ok_or_else(|| diagnose(&self.chain, scores))
    }
}
