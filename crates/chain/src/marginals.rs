//! From the scaled messages to marginals and expected transitions.

use std::f64::consts::LN_2;

use trellium_simd::{
    Aligned, Real, Select, Simd, SimdBase, SimdFloat, dispatch, lanes, load, splat, store,
    store_clipped,
};

use crate::chain::FORWARD;
use crate::lattice::{Messages, floor, least_mass};
use crate::matrix::{Matrix, UNROLL, with_vectors};

/// Positions whose pair counts are added together, while they are in the first-level cache.
const BLOCK: usize = 64;

impl<F: Real> Messages<'_, F> {
    /// Writes the marginals of the positions from `first` on and, unless `counts` is empty, the
    /// expected transitions into them. Returns their share of the scaled chain's log Z.
    pub(crate) fn combine(
        &self,
        first: usize,
        marginals: &mut [F],
        counts: &mut [F],
        scratch: &mut Aligned<F>,
    ) -> Option<f64> {
        let end = first + marginals.len() / self.chain.labels();
        let mass = self.fill(first, marginals, counts, scratch)?;
        let doublings = self.scales[first..end]
            .iter()
            .map(|scale| (scale.widen().to_bits() >> 52) as i64 - 1023);
        let last = if end == self.scales.len() { mass.widen().ln() } else { 0.0 };
        Some(last - doublings.sum::<i64>() as f64 * LN_2)
    }

    /// Returns the mass of the last position.
    fn fill(
        &self,
        first: usize,
        marginals: &mut [F],
        counts: &mut [F],
        scratch: &mut Aligned<F>,
    ) -> Option<F> {
        let (labels, stride) = (self.chain.labels(), self.chain.stride());
        let transitions = &self.chain.scaled()[FORWARD].matrices.next;
        let sums = if counts.is_empty() { 0 } else { transitions.values.len() };
        let (sums, scratch) = scratch.reuse(sums + 2 * BLOCK * stride).split_at_mut(sums);
        let (before, after) = scratch.split_at_mut(BLOCK * stride);
        sums.fill(F::ZERO);
        let end = first + marginals.len() / labels;
        dispatch!(for labels * size_of::<F>(), simd => with_vectors!(simd, F, labels, vectors => {
            // A copy lives in registers, where `self` would be read again after every store.
            let (rows, mut mass) = (*self, F::ONE);
            for block in (first..end).step_by(BLOCK) {
                let size = BLOCK.min(end - block);
                for (slot, position) in (block..block + size).enumerate() {
                    let out = &mut marginals[(position - first) * labels..];
                    let pair = [&mut before[slot * stride..], &mut after[slot * stride..]];
                    mass = rows.position(simd, vectors, position, out, pair, !counts.is_empty())?;
                }
                if !counts.is_empty() {
                    let skip = if block == 0 { stride } else { 0 };
                    let pairs = [&before[skip..size * stride], &after[skip..size * stride]];
                    add_pairs(simd, vectors, pairs, transitions, sums);
                }
            }
            for (from, sums) in sums.chunks(stride).take(labels).enumerate() {
                for column in (0..vectors).map(|vector| vector * lanes::<F, _>(simd)) {
                    store_clipped(load(simd, sums, column), counts, from * labels + column);
                }
            }
            Some(mass)
        }))
    }

    /// Writes one position's marginals and, with `wants_pairs`, the two factors that make
    /// P(yₜ₋₁ = i, yₜ = j) = before[i] · transition[i][j] · after[j]. Returns its mass.
    #[inline(always)]
    fn position<S: Simd>(
        &self,
        simd: S,
        vectors: usize,
        position: usize,
        marginals: &mut [F],
        [before, after]: [&mut [F]; 2],
        wants_pairs: bool,
    ) -> Option<F> {
        let (labels, zero) = (self.chain.labels(), splat(simd, F::ZERO));
        let (width, span) = (lanes::<F, S>(simd), vectors * lanes::<F, S>(simd));
        let columns = (0..vectors).map(|vector| vector * width);
        let forward = &self.forward[position * labels..][..span];
        let emissions = &self.emissions[position * labels..][..span];
        let backward = &self.backward[(self.scales.len() - 1 - position) * labels..][..span];
        let (padding, after) = (&self.chain.rows(&[]).padding[..span], &mut after[..span]);
        // A backward message that holds nothing but the floor marks a dead end.
        let dead_end = floor::<F>() * F::of(2.0 * labels as f64);
        let mut mass = zero;
        for column in columns.clone() {
            let backward = load(simd, backward, column);
            let live = (backward + load(simd, padding, column)).simd_gt(dead_end);
            let future = live.select(backward * load(simd, emissions, column), zero);
            mass = load(simd, forward, column).mul_add(future, mass);
            store(future, after, column);
        }
        let mass = mass.reduce_sum();
        if !(mass >= least_mass() && mass < F::INFINITY) {
            return None;
        }
        let normaliser = F::ONE / mass;
        for column in columns.clone() {
            let future = load(simd, after, column) * normaliser;
            store_clipped(load(simd, forward, column) * future, marginals, column);
        }
        if wants_pairs {
            let previous = position.saturating_sub(1) * labels;
            let (forward, emissions) =
                (&self.forward[previous..][..span], &self.emissions[previous..][..span]);
            let (before, scale) = (&mut before[..span], normaliser * self.scales[position]);
            for column in columns {
                store(load(simd, forward, column) * load(simd, emissions, column), before, column);
                store(load(simd, after, column) * scale, after, column);
            }
        }
        Some(mass)
    }
}

/// sums += (beforeᵀ × after) ∘ transitions.
#[inline(always)]
fn add_pairs<F: Real, S: Simd>(
    simd: S,
    vectors: usize,
    pairs: [&[F]; 2],
    transitions: &Matrix<F>,
    sums: &mut [F],
) {
    let stride = trellium_simd::padded::<F>(vectors * lanes::<F, S>(simd));
    for from in (0..transitions.rows).step_by(UNROLL) {
        for vector in (0..vectors).step_by(2) {
            let column = vector * lanes::<F, S>(simd);
            if vector + 1 < vectors {
                add_tile::<2, F, S>(simd, from, column, pairs, stride, transitions, sums);
            } else {
                add_tile::<1, F, S>(simd, from, column, pairs, stride, transitions, sums);
            }
        }
    }
}

#[inline(always)]
fn add_tile<const WIDTH: usize, F: Real, S: Simd>(
    simd: S,
    from: usize,
    column: usize,
    [before, after]: [&[F]; 2],
    stride: usize,
    transitions: &Matrix<F>,
    sums: &mut [F],
) {
    let width = lanes::<F, S>(simd);
    let mut tile = [[splat(simd, F::ZERO); WIDTH]; UNROLL];
    for (before, after) in before.chunks_exact(stride).zip(after.chunks_exact(stride)) {
        let after = &after[column..][..WIDTH * width];
        for (sums, &before) in tile.iter_mut().zip(&before[from..][..UNROLL]) {
            for (j, sum) in sums.iter_mut().enumerate() {
                *sum = load(simd, after, j * width).mul_add(before, *sum);
            }
        }
    }
    for (i, row) in tile.iter().enumerate() {
        for (j, sum) in row.iter().enumerate() {
            let at = (from + i) * stride + column + j * width;
            store(sum.mul_add(load(simd, &transitions.values, at), load(simd, sums, at)), sums, at);
        }
    }
}
