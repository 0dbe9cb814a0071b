//! Inference on one sequence at a time, in reusable buffers.

use trellium_simd::{Aligned, Real};

use crate::error::diagnose;
use crate::log_space::LogSpace;
use crate::marginals::Lattice;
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
}

/// A chain with scratch space. Once the buffers have grown, the calls that return a borrowed result
/// do not allocate. No call depends on those before it.
///
/// Every method takes `scores` as positions × labels.
#[derive(Debug)]
pub struct Worker<F: Real> {
    pub(crate) chain: Chain<F>,
    pub(crate) trellis: Trellis<F>,
    pub(crate) path: Path,
    pub(crate) lattice: Lattice<F>,
    log_space: Option<LogSpace>,
    augmented: Aligned<F>,
}

impl<F: Score> Worker<F> {
    pub(crate) fn new(chain: Chain<F>) -> Self {
        Self {
            chain,
            trellis: Trellis::default(),
            path: Path::default(),
            lattice: Lattice::default(),
            log_space: None,
            augmented: Aligned::default(),
        }
    }

    /// The chain.
    pub fn chain(&self) -> &Chain<F> {
        &self.chain
    }

    /// The chain, for a trainer to change or replace while the buffers stay.
    pub fn chain_mut(&mut self) -> &mut Chain<F> {
        self.log_space = None;
        &mut self.chain
    }

    /// The path with the highest score. Ties go to the lowest last label, then to the lowest
    /// predecessor at each step back.
    pub fn viterbi(&mut self, scores: &[F]) -> Result<&Path, Error> {
        self.path.labels.resize(self.chain.length(scores)?, 0);
        (F::kernels().viterbi)(self, scores).ok_or_else(|| diagnose(&self.chain, scores))?;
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
        self.posterior(scores, 0, 0).map(|posterior| posterior.log_partition)
    }

    /// log Z and the marginal of each label at each position. A long sequence uses rayon.
    pub fn forward_backward(&mut self, scores: &[F]) -> Result<Posterior<'_, F>, Error> {
        self.posterior(scores, scores.len(), 0)
    }

    /// As [`Self::forward_backward`], and also the expected count of each transition: all that an
    /// E step or a gradient needs.
    pub fn expectations(&mut self, scores: &[F]) -> Result<Posterior<'_, F>, Error> {
        self.posterior(scores, scores.len(), self.chain.labels().pow(2))
    }

    /// Makes room for so many `marginals` and `transitions`: all of them, or none.
    fn posterior(
        &mut self,
        scores: &[F],
        marginals: usize,
        transitions: usize,
    ) -> Result<Posterior<'_, F>, Error> {
        self.chain.length(scores)?;
        self.lattice.marginals.reuse(marginals);
        self.lattice.transitions.reuse(transitions).fill(F::ZERO);
        let log_partition = match (F::kernels().forward_backward)(self, scores) {
            Some(log_partition) => log_partition,
            None => {
                let mut lattice = std::mem::take(&mut self.lattice);
                lattice.marginals.reuse(scores.len());
                let outcome =
                    self.in_log_space(scores, |space| space.posterior(scores, &mut lattice));
                self.lattice = lattice;
                outcome?
            }
        };
        let Lattice { marginals, transitions, .. } = &self.lattice;
        Ok(Posterior { log_partition, marginals, transitions })
    }

    /// P(yₜ = from, yₜ₊₁ = to), as (positions − 1) × labels × labels.
    pub fn edge_marginals(&mut self, scores: &[F]) -> Result<Vec<F>, Error> {
        self.in_log_space(scores, |space| space.edge_marginals(scores))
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
