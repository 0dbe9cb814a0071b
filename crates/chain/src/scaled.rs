//! The forward and backward recursions on scaled probabilities.
//!
//! Underflow can drop a path that would matter later. So the forward pass, which underflows to 0,
//! is a lower bound, and the backward pass adds `floor` at each step, which makes it an upper
//! bound. Both are scaled to about 1, so the bounds differ by about `floor / mass` at a position,
//! where `mass` = Σ forward × backward. While that stays above `least_mass`, nothing that matters
//! was lost. Otherwise the caller starts again in log space.

use trellium_simd::{
    Real, Simd, SimdFloat, dispatch, exp_in_place, lanes, load, reciprocal_power_of_two, store,
    store_clipped,
};

use crate::Chain;
use crate::chain::{BACKWARD, Direction, FORWARD};
use crate::lattice::{Lattice, floor};
use crate::matrix::{SUM_PRODUCT, product, with_vectors};

/// Writes exp(score − the peak of its row), and returns the sum of the peaks.
pub(crate) fn exponentiate<F: Real>(chain: &Chain<F>, scores: &[F], out: &mut [F]) -> Option<f64> {
    centre(chain, scores, out).inspect(|_| exp_in_place(out))
}

fn centre<F: Real>(chain: &Chain<F>, scores: &[F], out: &mut [F]) -> Option<f64> {
    let rows = chain.rows(scores);
    dispatch!(for chain.labels() * size_of::<F>(), simd => with_vectors!(simd, F, chain.labels(), vectors => {
        let (mut total, mut row) = (0.0, 0);
        while row < scores.len() {
            let peak = rows.peak(simd, row, vectors)?;
            for column in (0..vectors).map(|vector| vector * lanes::<F, _>(simd)) {
                store_clipped(rows.load(simd, row, column) - peak, out, row + column);
            }
            total += peak.widen();
            row += chain.labels();
        }
        Some(total)
    }))
}

/// One recursion. Forward and backward differ only in their matrices and their order.
struct Sweep<'a, F: Real> {
    matrices: &'a Direction<F>,
    floor: F,
    previous: &'a mut [F],
    current: &'a mut [F],
    /// The message into each position, before its own emission, in the order visited.
    messages: &'a mut [F],
}

impl<'a, F: Real> Sweep<'a, F> {
    #[inline(always)]
    fn new(
        matrices: &'a Direction<F>,
        floor: F,
        recent: &'a mut [F],
        messages: &'a mut [F],
    ) -> Self {
        recent.fill(F::ZERO);
        recent[0] = F::ONE;
        let (previous, current) = recent.split_at_mut(recent.len() / 2);
        Self { matrices, floor, previous, current, messages }
    }

    /// Writes the message at `out`, takes in the `emissions`, and returns the scale used.
    #[inline(always)]
    fn step<S: Simd>(&mut self, simd: S, vectors: usize, emissions: &[F], out: usize) -> F {
        let matrix = if out == 0 { &self.matrices.first } else { &self.matrices.next };
        let (span, mut used) = (vectors * lanes::<F, S>(simd), F::ONE);
        let (emissions, current) = (&emissions[..span], &mut self.current[..span]);
        let message = &mut self.messages[out..][..span];
        product::<SUM_PRODUCT, F, S>(
            simd,
            self.previous,
            matrix,
            vectors,
            #[inline(always)]
            |column, incoming, top| {
                let scale = reciprocal_power_of_two(simd, top);
                let emission = load(simd, emissions, column) * scale;
                store(incoming.mul_add(emission, self.floor), current, column);
                store(incoming * scale, message, column);
                used = scale[0];
            },
        );
        std::mem::swap(&mut self.previous, &mut self.current);
        used
    }
}

/// Runs both recursions over `lattice.emissions` in one loop, where each hides the other's latency.
pub(crate) fn sweep<F: Real>(chain: &Chain<F>, lattice: &mut Lattice<F>) {
    let (labels, scaled) = (chain.labels(), chain.scaled());
    let Lattice { emissions, forward, backward, scales, recent, .. } = lattice;
    let (emissions, forward, backward) = (&emissions[..], &mut forward[..], &mut backward[..]);
    let scales = &mut scales[..];
    let (ahead, behind) = recent.reuse(4 * chain.stride()).split_at_mut(2 * chain.stride());
    dispatch!(for labels * size_of::<F>(), simd => with_vectors!(simd, F, labels, vectors => {
        let mut forward = Sweep::new(&scaled[FORWARD].matrices, F::ZERO, ahead, forward);
        let mut backward = Sweep::new(&scaled[BACKWARD].matrices, floor(), behind, backward);
        let last = (scales.len() - 1) * labels;
        for (position, scale) in scales.iter_mut().enumerate() {
            let row = position * labels;
            *scale = forward.step(simd, vectors, &emissions[row..], row);
            backward.step(simd, vectors, &emissions[last - row..], row);
        }
    }));
}
