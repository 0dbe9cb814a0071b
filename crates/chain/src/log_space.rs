//! The recursions in log space and `f64`, where nothing underflows.

use trellium_simd::{Aligned, Real, dispatch, exp_in_place, ln_in_place, softmax, store};

use crate::Chain;
use crate::chain::{BACKWARD, FORWARD};
use crate::lattice::Lattice;
use crate::matrix::{SUM_PRODUCT, product};

/// A recursion in one direction, a position at a time.
#[derive(Clone, Debug)]
pub(crate) struct Recursion {
    direction: usize,
    pub(crate) steps: usize,
    /// The logarithm of the belief in each label after the last step, with a maximum of 0.
    pub(crate) log_belief: Vec<f64>,
    /// Its exponential, padded with zeros.
    pub(crate) belief: Aligned<f64>,
    /// What has been subtracted from `log_belief`.
    pub(crate) log_scale: f64,
    /// The logarithm of the message into the last position, before its own scores.
    pub(crate) message: Aligned<f64>,
}

impl Recursion {
    pub(crate) fn new(chain: &Chain<f64>, direction: usize) -> Self {
        let zeros = || Aligned::zeros(chain.stride());
        let log_belief = vec![0.0; chain.labels()];
        Self { direction, steps: 0, log_belief, belief: zeros(), log_scale: 0.0, message: zeros() }
    }

    pub(crate) fn restart(&mut self) {
        (self.steps, self.log_scale) = (0, 0.0);
    }

    /// Takes in one position. On `None`, something was not finite and the belief is unchanged.
    pub(crate) fn step<F: Real>(&mut self, chain: &Chain<f64>, row: &[F]) -> Option<()> {
        let offset = self.predict(chain);
        let scores = row.iter().map(|score| score.widen());
        let peak = scores.clone().fold(f64::NEG_INFINITY, f64::max);
        let joint = scores.zip(&self.message[..]).map(|(score, message)| (score - peak) + message);
        let top = joint
            .clone()
            .try_fold(f64::NEG_INFINITY, |top, x| (!x.is_nan()).then_some(top.max(x)))?;
        self.log_scale =
            Some(self.log_scale + offset + peak + top).filter(|sum| sum.is_finite())?;
        self.log_belief.iter_mut().zip(joint).for_each(|(belief, joint)| *belief = joint - top);
        self.belief.fill(f64::NEG_INFINITY);
        self.belief[..row.len()].copy_from_slice(&self.log_belief);
        exp_in_place(&mut self.belief);
        self.steps += 1;
        Some(())
    }

    /// Sets `message`, less the returned offset. One product of probabilities serves every label
    /// but those so unlikely that underflow may have touched them.
    fn predict(&mut self, chain: &Chain<f64>) -> f64 {
        const TRUSTED: f64 = -600.0;
        let labels = chain.labels();
        if self.steps == 0 {
            self.message[..labels].copy_from_slice(chain.directions[self.direction].first.row(0));
            return 0.0;
        }
        let scaled = &chain.scaled()[self.direction];
        let (belief, message) = (&self.belief[..], &mut self.message[..]);
        dispatch!(simd => {
            let vectors = labels.div_ceil(trellium_simd::lanes::<f64, _>(simd));
            product::<SUM_PRODUCT, f64, _>(simd, belief, &scaled.matrices.next, vectors, #[inline(always)] |at, sum, _| store(sum, message, at));
        });
        ln_in_place(message);
        let into = &chain.directions[1 - self.direction].next;
        for (label, message) in
            message[..labels].iter_mut().enumerate().filter(|(_, x)| **x < TRUSTED)
        {
            let terms = self.log_belief.iter().zip(into.row(label)).map(|(from, step)| from + step);
            *message = log_sum_exp(terms) - scaled.next_offset;
        }
        scaled.next_offset
    }
}

fn log_sum_exp(terms: impl Iterator<Item = f64> + Clone) -> f64 {
    let top = terms.clone().fold(f64::NEG_INFINITY, f64::max);
    let significant = terms.filter(|&term| term - top > -40.0);
    top + significant.map(|term| (term - top).exp()).sum::<f64>().ln()
}

/// Forward-backward for the sequences that scaled probabilities cannot hold.
#[derive(Debug)]
pub(crate) struct LogSpace {
    pub(crate) chain: Chain<f64>,
    recursions: [Recursion; 2],
    /// The forward log beliefs, as positions × labels.
    pub(crate) beliefs: Vec<f64>,
    scratch: Vec<f64>,
}

impl LogSpace {
    pub(crate) fn new(chain: Chain<f64>) -> Self {
        let recursions = [FORWARD, BACKWARD].map(|direction| Recursion::new(&chain, direction));
        Self { chain, recursions, beliefs: Vec::new(), scratch: Vec::new() }
    }

    /// Fills `beliefs` and returns log Z.
    pub(crate) fn forward<F: Real>(&mut self, scores: &[F]) -> Option<f64> {
        let forward = &mut self.recursions[FORWARD];
        forward.restart();
        self.beliefs.clear();
        for row in scores.chunks(self.chain.labels()) {
            forward.step(&self.chain, row)?;
            self.beliefs.extend_from_slice(&forward.log_belief);
        }
        let ends =
            forward.log_belief.iter().zip(self.chain.end()).map(|(belief, end)| belief + end);
        let total = if scores.is_empty() { 0.0 } else { forward.log_scale + log_sum_exp(ends) };
        total.is_finite().then_some(total)
    }

    /// Goes from the last position to the first, and gives `visit` each one's marginals and, if
    /// `pairs`, those of the label pairs that lead into it. Returns log Z.
    fn smooth<F: Real>(
        &mut self,
        scores: &[F],
        pairs: bool,
        mut visit: impl FnMut(usize, &[f64], &[f64]),
    ) -> Option<f64> {
        let log_partition = self.forward(scores)?;
        let Self { chain, recursions: [_, backward], beliefs, scratch } = self;
        let labels = chain.labels();
        backward.restart();
        for (position, row) in scores.chunks(labels).enumerate().rev() {
            backward.step(chain, row)?;
            scratch.clear();
            let own = &beliefs[position * labels..][..labels];
            scratch
                .extend(own.iter().zip(&backward.message[..]).map(|(past, future)| past + future));
            softmax(scratch).is_finite().then_some(())?;
            if pairs && position > 0 {
                for (from, past) in beliefs[(position - 1) * labels..][..labels].iter().enumerate()
                {
                    let steps = chain.directions[FORWARD].next.row(from).iter();
                    scratch.extend(
                        steps.zip(&backward.log_belief).map(|(step, future)| past + step + future),
                    );
                }
                softmax(&mut scratch[labels..]).is_finite().then_some(())?;
            }
            visit(position, &scratch[..labels], &scratch[labels..]);
        }
        Some(log_partition)
    }

    /// Fills the lattice's marginals and transitions, whose lengths are set, and returns log Z.
    pub(crate) fn posterior<F: Real>(&mut self, scores: &[F], out: &mut Lattice<F>) -> Option<f64> {
        let mut counts = vec![0.0; out.transitions.len()];
        let log_partition = self.smooth(scores, !counts.is_empty(), |position, nodes, pairs| {
            narrow(nodes, &mut out.marginals[position * nodes.len()..]);
            counts.iter_mut().zip(pairs).for_each(|(count, pair)| *count += pair);
        })?;
        narrow(&counts, &mut out.transitions);
        Some(log_partition)
    }

    pub(crate) fn edge_marginals<F: Real>(&mut self, scores: &[F]) -> Option<Vec<F>> {
        let labels = self.chain.labels();
        let mut edges = vec![F::ZERO; scores.len().saturating_sub(labels) * labels];
        self.smooth(scores, true, |position, _, pairs| {
            narrow(pairs, &mut edges[position.saturating_sub(1) * pairs.len()..]);
        })?;
        Some(edges)
    }
}

fn narrow<F: Real>(from: &[f64], to: &mut [F]) {
    to.iter_mut().zip(from).for_each(|(to, &from)| *to = F::of(from));
}
