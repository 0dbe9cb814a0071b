//! The messages of forward-backward, and the bounds that [`crate::scaled`] explains.

use trellium_simd::{Aligned, Real};

use crate::Chain;

#[inline(always)]
pub(crate) fn floor<F: Real>() -> F {
    F::of(if F::SINGLE { 1e-30 } else { 1e-200 })
}

#[inline(always)]
pub(crate) fn least_mass<F: Real>() -> F {
    F::of(if F::SINGLE { 1e-18 } else { 1e-150 })
}

/// Whether two messages differ by a factor and no more than `slack` times rounding, in every label.
pub(crate) fn proportional<F: Real>(
    a: impl Iterator<Item = f64> + Clone,
    b: impl Iterator<Item = f64> + Clone,
    slack: f64,
) -> bool {
    let rounding =
        if F::SINGLE { 1e-6 } else { 1e-14 } * (1.0 + (a.clone().count() as f64).sqrt() / 4.0);
    let ratio = a.clone().sum::<f64>() / b.clone().sum::<f64>();
    a.zip(b).all(|(a, b)| (a - ratio * b).abs() <= slack * rounding * a)
}

#[derive(Debug, Default)]
pub(crate) struct Lattice<F> {
    /// This and both messages end in a spare row, so that every row can be read in whole vectors.
    pub(crate) emissions: Aligned<F>,
    pub(crate) forward: Aligned<F>,
    /// The last position first.
    pub(crate) backward: Aligned<F>,
    /// The power of two that scaled the forward message into each position.
    pub(crate) scales: Aligned<F>,
    pub(crate) recent: Aligned<F>,
    pub(crate) marginals: Aligned<F>,
    pub(crate) transitions: Aligned<F>,
    pub(crate) scratch: Aligned<F>,
}

impl<F: Real> Lattice<F> {
    /// Sizes the buffers for `size` emissions and their messages, and returns the emissions.
    pub(crate) fn resize(&mut self, chain: &Chain<F>, size: usize) -> &mut [F] {
        self.scales.reuse(size / chain.labels());
        self.forward.reuse(size + chain.stride());
        self.backward.reuse(size + chain.stride());
        let (emissions, spare) = self.emissions.reuse(size + chain.stride()).split_at_mut(size);
        spare.fill(F::ZERO);
        emissions
    }

    pub(crate) fn set_transitions(&mut self, counts: &[f64]) {
        let transitions = self.transitions.reuse(counts.len());
        transitions.iter_mut().zip(counts).for_each(|(out, &count)| *out = F::of(count));
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Messages<'a, F: Real> {
    pub(crate) chain: &'a Chain<F>,
    pub(crate) emissions: &'a [F],
    pub(crate) forward: &'a [F],
    pub(crate) backward: &'a [F],
    pub(crate) scales: &'a [F],
}
