//! Posterior-weighted counts, sums and products: all that the M step needs of the frames.
//!
//! With u = (1, y − centre), these are the entries of Σ γ·u·uᵀ. While all components share a
//! centre, each product uᵢ·uⱼ is formed once, and the sums are one matrix product.

use fearless_simd::{Simd, SimdBase, SimdFloat, f64x4, f64x8};
use trellium_simd::{dispatch, lanes, load, store};

use super::gaps::{Conditional, Group};
use super::layout::{spread, to_groups, to_rows};
use super::{BLOCK, Emissions, GROUP, HALF, Lanes, Row, Scratch};
use crate::Shape;

/// The list of products is padded to a multiple of this, the tallest tile.
const TILE: usize = 6;

/// The points that moments are taken around.
#[derive(Clone, Debug)]
pub(crate) enum Centres {
    /// One frame for all components.
    Shared(Vec<f64>),
    /// A frame for each component: slower, but exact for one that is narrow and far away.
    Own(Vec<f64>),
}

/// Sums for each group and product.
#[derive(Clone, Debug)]
pub(crate) struct Moments(Vec<Lanes>);

impl Moments {
    pub(crate) fn add(&mut self, other: &Self) {
        for (sums, others) in self.0.iter_mut().zip(&other.0) {
            sums.0.iter_mut().zip(others.0).for_each(|(sum, other)| *sum += other);
        }
    }
}

/// Adds frames to [`Moments`], and reads them back.
#[derive(Debug)]
pub(crate) struct Accumulator {
    shape: Shape,
    centres: Centres,
    /// The centres by group and column.
    lanes: Vec<Lanes>,
    /// The (i, j) of each product, in the order of [`Accumulator::position`].
    products: Vec<(u16, u16)>,
}

impl Accumulator {
    pub(crate) fn new(shape: Shape, centres: Centres) -> Self {
        let size = shape.dimensions as u16;
        let mut products: Vec<_> = (0..=size).map(|i| (i, 0)).collect();
        for i in 1..=size {
            products.extend((if shape.has_matrices() { 1 } else { i }..=i).map(|j| (i, j)));
        }
        products.resize(products.len().next_multiple_of(TILE), (0, 0));
        let mut this = Self { shape, centres, lanes: Vec::new(), products };
        for group in 0..this.groups() {
            for column in 0..shape.dimensions {
                this.lanes
                    .push(Lanes::gather(group, shape.components(), |c| this.centre(c)[column]));
            }
        }
        this
    }

    fn groups(&self) -> usize {
        self.shape.components().div_ceil(GROUP)
    }

    /// Where the product of columns i ≥ j is.
    #[inline(always)]
    fn position(&self, i: usize, j: usize) -> usize {
        1 + self.shape.dimensions + if self.shape.has_matrices() { i * (i + 1) / 2 + j } else { i }
    }

    pub(crate) fn centre(&self, component: usize) -> &[f64] {
        match &self.centres {
            Centres::Shared(centre) => centre,
            Centres::Own(all) => &all[component * self.shape.dimensions..][..self.shape.dimensions],
        }
    }

    pub(crate) fn zeros(&self) -> Moments {
        Moments(vec![Lanes::default(); self.groups() * self.products.len()])
    }

    /// A component's Σ γ. Writes Σ γ·d to `sums` and Σ γ·d·dᵀ, laid out as a covariance, to
    /// `squares`, where d = y − centre.
    pub(crate) fn read(
        &self,
        moments: &Moments,
        component: usize,
        sums: &mut [f64],
        squares: &mut [f64],
    ) -> f64 {
        let group = &moments.0[component / GROUP * self.products.len()..];
        let entry = |position: usize| group[position].0[component % GROUP];
        sums.iter_mut().enumerate().for_each(|(i, sum)| *sum = entry(1 + i));
        let size = self.shape.dimensions;
        for (at, square) in squares.iter_mut().enumerate() {
            let (i, j) = if self.shape.has_matrices() { (at / size, at % size) } else { (at, at) };
            *square = entry(self.position(i.max(j), i.min(j)));
        }
        entry(0)
    }

    /// Adds frames with the posteriors of their states, and the `shares` that
    /// [`Emissions::score`] left. Without shares, `posteriors` has a value for each component.
    /// `emissions` supplies the expectations of missing values.
    pub(crate) fn add(
        &self,
        emissions: &Emissions,
        frames: &[f64],
        (posteriors, shares): (&[f64], &[Row]),
        moments: &mut Moments,
        scratch: &mut Scratch,
    ) {
        let Shape { states, dimensions, .. } = self.shape;
        let components = self.shape.components();
        let width = if shares.is_empty() { components } else { states };
        scratch.columns.resize(1 + dimensions, Row::default());
        scratch.states.resize(states, Row::default());
        scratch.posteriors.resize(self.groups(), [Lanes::default(); BLOCK]);
        let mut shares = shares.chunks_exact(components);
        dispatch!(simd => for (index, block) in frames.chunks(BLOCK * dimensions).enumerate() {
            let posteriors = &posteriors[index * BLOCK * width..];
            match shares.next() {
                Some(shares) => {
                    to_rows(simd, posteriors, &mut scratch.states);
                    spread(simd, &scratch.states, shares, &mut scratch.posteriors);
                }
                None => to_groups(simd, posteriors, width, &mut scratch.posteriors),
            }
            scratch.find_gaps(block, dimensions);
            match &self.centres {
                Centres::Shared(centre) => self.add_complete(simd, block, centre, moments, scratch),
                Centres::Own(_) => {
                    scratch.incomplete.clear();
                    scratch.incomplete.extend(0..block.len() / dimensions);
                }
            }
            if !scratch.incomplete.is_empty() {
                self.add_one_by_one(emissions.groups(), block, moments, scratch);
            }
        });
    }

    /// Adds the complete frames of a block, around a shared centre.
    #[inline(always)]
    fn add_complete<S: Simd>(
        &self,
        simd: S,
        block: &[f64],
        centre: &[f64],
        moments: &mut Moments,
        scratch: &mut Scratch,
    ) {
        let Scratch { columns, posteriors, incomplete, .. } = scratch;
        let frames = block.len() / centre.len();
        if incomplete.len() == frames {
            return;
        }
        columns[0] = Row([1.0; BLOCK]);
        to_rows(simd, block, &mut columns[1..]);
        let (len, width) = (self.products.len(), lanes::<f64, S>(simd));
        for (column, &centre) in columns[1..].iter_mut().zip(centre) {
            for at in (0..BLOCK).step_by(width) {
                store(load(simd, &column.0, at) - centre, &mut column.0, at);
            }
        }
        for at in incomplete.iter().copied().chain(frames..BLOCK) {
            columns.iter_mut().for_each(|column| column.0[at] = 0.0);
        }
        let are_few = self.shape.components() <= HALF;
        if are_few && self.shape.has_matrices() && columns.len() >= TILE {
            return self.add_few(simd, columns, &posteriors[0], &mut moments.0);
        }
        let mut rows = [Row::default(); TILE];
        for (first, pairs) in (0..).step_by(TILE).zip(self.products.as_chunks::<TILE>().0) {
            for (row, &(i, j)) in rows.iter_mut().zip(pairs) {
                let (left, right) = (&columns[usize::from(i)].0, &columns[usize::from(j)].0);
                for at in (0..BLOCK).step_by(width) {
                    store(load(simd, left, at) * load(simd, right, at), &mut row.0, at);
                }
            }
            // Each tile is as large as the registers of its instruction set allow.
            let mut group = 0;
            while group < posteriors.len() {
                let (sums, rest) = (&mut moments.0[group * len + first..], &posteriors[group..]);
                if are_few {
                    tile::<S, f64x4<S>, 1, TILE>(simd, &rows, rest, sums, len);
                } else if width == 8 && rest.len() >= 2 {
                    tile::<S, f64x8<S>, 2, TILE>(simd, &rows, rest, sums, len);
                    group += 1;
                } else if width >= 4 {
                    tile::<S, f64x8<S>, 1, TILE>(simd, &rows, rest, sums, len);
                } else {
                    for third in [0, 2, 4] {
                        tile::<S, f64x8<S>, 1, 2>(
                            simd,
                            &rows[third..],
                            rest,
                            &mut sums[third..],
                            len,
                        );
                    }
                }
                group += 1;
            }
        }
    }

    /// With half a group of components, a product is not worth keeping: the posteriors go into one factor instead.
    #[inline(always)]
    fn add_few<S: Simd>(
        &self,
        simd: S,
        columns: &[Row],
        posteriors: &[Lanes; BLOCK],
        sums: &mut [Lanes],
    ) {
        const ROWS: usize = 2;
        let (last, zero) = (columns.len() - 1, f64x4::splat(simd, 0.0));
        let mut weighted = [[zero; ROWS]; BLOCK];
        for top in (0..=last).step_by(ROWS) {
            for (frame, weighted) in weighted.iter_mut().enumerate() {
                let posterior = f64x4::from_slice(simd, &posteriors[frame].0[..HALF]);
                for (i, weighted) in (top..).zip(weighted) {
                    *weighted = posterior * columns[i.min(last)].0[frame];
                }
            }
            for left in (0..=last.min(top + ROWS - 1)).step_by(TILE) {
                // The last tile of a row overlaps the one before.
                let first = left.min(columns.len() - TILE);
                let (others, mut totals) = (&columns[first..][..TILE], [[zero; TILE]; ROWS]);
                for (frame, weighted) in weighted.iter().enumerate() {
                    for (j, other) in others.iter().enumerate() {
                        for (totals, weighted) in totals.iter_mut().zip(weighted) {
                            totals[j] = weighted.mul_add(other.0[frame], totals[j]);
                        }
                    }
                }
                for (i, totals) in totals.iter().enumerate() {
                    let row = top + i;
                    for (j, &total) in totals.iter().enumerate() {
                        let column = first + j;
                        if left <= column && column <= row && row <= last {
                            let at =
                                if column == 0 { row } else { last + row * (row - 1) / 2 + column };
                            sums[at].add(simd, total);
                        }
                    }
                }
            }
        }
    }

    /// Adds the frames listed in `scratch.incomplete`, each as every component expects it.
    fn add_one_by_one(
        &self,
        groups: &[Group],
        block: &[f64],
        moments: &mut Moments,
        scratch: &mut Scratch,
    ) {
        let size = self.shape.dimensions;
        let Scratch { posteriors, incomplete, conditional, .. } = scratch;
        let sums = moments.0.chunks_exact_mut(self.products.len());
        let parts = groups.iter().zip(sums).zip(self.lanes.chunks_exact(size).zip(posteriors));
        dispatch!(simd => for ((group, sums), (centre, posteriors)) in parts {
            conditional.forget();
            for &at in &*incomplete {
                let frame = &block[at * size..][..size];
                group.complete(simd, frame, conditional);
                let columns = frame.iter().zip(group.mean.iter().zip(centre));
                for (deviation, (&value, (mean, centre))) in conditional.deviation.iter_mut().zip(columns) {
                    // Observed values skip the round trip through the mean, which may be far away.
                    deviation.set(match value.is_nan() {
                        true => deviation.get(simd) + (mean.get(simd) - centre.get(simd)),
                        false => f64x8::splat(simd, value) - centre.get(simd),
                    });
                }
                self.add_expected(simd, posteriors[at].get(simd), conditional, sums);
            }
        });
    }

    /// Adds γ·E[u·uᵀ]: the products of the completed frame, plus the covariance of its gaps.
    #[inline(always)]
    fn add_expected<S: Simd>(
        &self,
        simd: S,
        weight: f64x8<S>,
        frame: &Conditional,
        sums: &mut [Lanes],
    ) {
        let Conditional { deviation, missing, covariance, .. } = frame;
        let matrices = self.shape.has_matrices();
        sums[0].set(sums[0].get(simd) + weight);
        for (i, value) in deviation.iter().enumerate() {
            let weighted = weight * value.get(simd);
            sums[1 + i].set(sums[1 + i].get(simd) + weighted);
            let others = &deviation[if matrices { 0 } else { i }..=i];
            for (sum, other) in sums[self.position(i, 0)..].iter_mut().zip(others) {
                sum.set(weighted.mul_add(other.get(simd), sum.get(simd)));
            }
        }
        for (row, &i) in missing.iter().enumerate() {
            let (first, offset) = if matrices { (0, row * missing.len()) } else { (row, 0) };
            for column in first..=row {
                let sum = &mut sums[self.position(i, missing[column])];
                sum.set(weight.mul_add(covariance[offset + column].get(simd), sum.get(simd)));
            }
        }
    }
}

/// sums[group][product] += Σ over frames of posterior × product, for G groups and P products.
#[inline(always)]
fn tile<S: Simd, V: SimdFloat<S, Element = f64>, const G: usize, const P: usize>(
    simd: S,
    products: &[Row],
    posteriors: &[[Lanes; BLOCK]],
    sums: &mut [Lanes],
    stride: usize,
) {
    let (products, posteriors) = (&products[..P], &posteriors[..G]);
    let mut totals = [[V::splat(simd, 0.0); P]; G];
    for frame in 0..BLOCK {
        for (totals, posteriors) in totals.iter_mut().zip(posteriors) {
            let weight = V::from_slice(simd, &posteriors[frame].0[..V::LEN]);
            for (total, product) in totals.iter_mut().zip(products) {
                *total = weight.mul_add(V::splat(simd, product.0[frame]), *total);
            }
        }
    }
    for (group, totals) in totals.into_iter().enumerate() {
        for (sum, total) in sums[group * stride..][..P].iter_mut().zip(totals) {
            sum.add(simd, total);
        }
    }
}
