//! Featuresᵀ × residuals.
//!
//! Frequent features have few enough rows of sums to stay in cache, so a fixed number of shards each
//! add into their own copy. The entries of rare features are dealt into buckets by where their
//! weights lie, and each bucket adds up its own part of the gradient. No sum depends on the number
//! of threads.

use std::ops::Range;

use rayon::prelude::*;
use trellium_simd::{
    Aligned, Real, Simd, SimdFloat, axpy, dispatch, lanes, load, load_or, padded, prefetch, splat,
    store, store_clipped,
};

use super::score::prefetch_row;
use super::{Features, Layout};

/// The places in one bucket, give or take a row.
const BUCKET: usize = 1 << 14;
/// How many entries ahead the residuals are fetched.
const AHEAD: usize = 16;

/// Terms of the gradient: a place in a bucket, and where to read the residuals.
#[derive(Debug, Default)]
struct Terms<F> {
    sources: Vec<[u32; 2]>,
    /// Empty if all are 1.
    values: Vec<F>,
}

#[derive(Debug, Default)]
struct Bucket<F> {
    places: Range<usize>,
    /// Its frequent features.
    slots: Range<usize>,
    /// Rare features with full rows, and the rows where they occur.
    rows: Terms<F>,
    /// Single weights of the other rare features, and their cells in the residuals.
    cells: Terms<F>,
}

/// [`Features`] arranged for computing gradients.
#[derive(Debug)]
pub struct Transpose<'a, F> {
    layout: &'a Layout,
    /// The frequent features of each row, numbered by their slot in a shard.
    frequent: Features<F>,
    /// The feature in each slot.
    slots: Vec<u32>,
    shards: Vec<Aligned<F>>,
    buckets: Vec<Bucket<F>>,
}

impl<'a, F: Real> Transpose<'a, F> {
    /// Arranges `features` for weights in `layout`.
    ///
    /// # Panics
    /// If there are 2³² residuals or more.
    pub fn new(features: &Features<F>, layout: &'a Layout) -> Self {
        let labels = layout.labels();
        assert!(u32::try_from(features.len() * labels).is_ok(), "too many residuals");
        let shards = (features.len() / 8192).clamp(1, 8).next_power_of_two();
        let (mut slots, mut buckets, mut entries) = (Vec::new(), Vec::<Bucket<F>>::new(), 0);
        // Each feature's bucket or, if it is frequent, the complement of its slot.
        let mut homes: Vec<i32> = Vec::with_capacity(layout.features());
        for (id, count) in (0..).zip(features.counts(layout.features())) {
            let places = layout.places(id);
            if buckets.last().is_none_or(|bucket| bucket.places.len() >= BUCKET) {
                buckets.push(Bucket {
                    places: places.clone(),
                    slots: slots.len()..slots.len(),
                    ..Bucket::default()
                });
            }
            let (bucket, is_frequent) = (buckets.len() - 1, count as usize >= 8 * shards);
            homes.push(if is_frequent { !(slots.len() as i32) } else { bucket as i32 });
            if is_frequent {
                slots.push(id);
                entries += count as usize;
            }
            (buckets[bucket].places.end, buckets[bucket].slots.end) = (places.end, slots.len());
        }

        let mut frequent = Features::new();
        frequent.ids.reserve(entries);
        for (first_cell, row) in (0..).step_by(labels).zip(features.rows()) {
            for (id, value) in row.iter() {
                let bucket = match homes.get(id as usize) {
                    Some(&bucket) if bucket >= 0 => &mut buckets[bucket as usize],
                    slot => {
                        slot.into_iter().for_each(|slot| frequent.push(!slot as u32, value));
                        continue;
                    }
                };
                let (places, offset) = (layout.places(id), bucket.places.start);
                let push = |terms: &mut Terms<F>, place: usize, cell: usize| {
                    terms.sources.push([(place - offset) as u32, cell as u32]);
                    terms.values.extend((!features.is_binary()).then_some(value));
                };
                match places.len() == labels {
                    true => push(&mut bucket.rows, places.start, first_cell),
                    false => layout.pairs(id).for_each(|(label, place)| {
                        push(&mut bucket.cells, place, first_cell + label)
                    }),
                }
            }
            frequent.end_row();
        }
        let shards =
            (0..shards).map(|_| Aligned::zeros(slots.len() * padded::<F>(labels))).collect();
        Self { layout, frequent, slots, shards, buckets }
    }

    /// Writes Σ value × residual over the rows to each weight's place in `gradient`. The
    /// `residuals` are rows × labels, and finite.
    ///
    /// # Panics
    /// If `residuals` or `gradient` is too short.
    pub fn multiply(&mut self, residuals: &[F], gradient: &mut [F]) {
        self.product(false, residuals, gradient);
    }

    /// As [`Self::multiply`] with each value squared: variances give a Hessian's diagonal.
    pub fn multiply_squares(&mut self, variances: &[F], diagonal: &mut [F]) {
        self.product(true, variances, diagonal);
    }

    fn product(&mut self, square: bool, residuals: &[F], mut out: &mut [F]) {
        let Self { layout, frequent, slots, shards, buckets } = self;
        let (labels, stride) = (layout.labels(), padded::<F>(layout.labels()));
        let power = move |value: F| if square { value * value } else { value };
        let share = frequent.len().div_ceil(shards.len());
        shards.par_iter_mut().enumerate().for_each(|(shard, sums)| {
            let sums = &mut sums[..];
            sums.fill(F::ZERO);
            dispatch!(for labels * size_of::<F>(), simd => for row in shard * share..frequent.len().min((shard + 1) * share) {
                let (entries, residuals) = (frequent.row(row), &residuals[row * labels..]);
                match frequent.is_binary() {
                    true => scatter_row(simd, residuals, labels, entries.ids().iter().map(|&slot| (slot as usize * stride, F::ONE)), sums),
                    false => scatter_row(simd, residuals, labels, entries.iter().map(|(slot, value)| (slot as usize * stride, power(value))), sums),
                }
            });
        });

        let pieces: Vec<_> = buckets
            .iter()
            .map(|bucket| {
                out.split_off_mut(..bucket.places.len()).expect("a place for each weight")
            })
            .collect();
        let mut mask = vec![F::ZERO; stride];
        mask[..labels].fill(F::ONE);
        buckets.par_iter().zip(pieces).with_max_len(1).for_each(|(bucket, out)| {
            out.fill(F::ZERO);
            bucket.add_rare(residuals, &mask, labels, power, out);
            let mut sums = vec![F::ZERO; bucket.slots.len() * stride];
            shards
                .iter()
                .for_each(|shard| axpy(F::ONE, &shard[bucket.slots.start * stride..], &mut sums));
            for (&feature, sums) in slots[bucket.slots.clone()].iter().zip(sums.chunks(stride)) {
                layout
                    .pairs(feature)
                    .for_each(|(label, place)| out[place - bucket.places.start] = sums[label]);
            }
            layout.clear_unused(bucket.places.clone(), out);
        });
    }
}

impl<F: Real> Bucket<F> {
    /// `mask` is 1 for each label, then 0 for the lanes that run into the next row.
    fn add_rare(
        &self,
        residuals: &[F],
        mask: &[F],
        labels: usize,
        power: impl Fn(F) -> F,
        out: &mut [F],
    ) {
        let value = |terms: &Terms<F>, index: usize| {
            terms.values.get(index).map_or(F::ONE, |&value| power(value))
        };
        let ahead = |terms: &Terms<F>, index: usize| {
            terms.sources.get(index + AHEAD).map_or(0, |source| source[1] as usize)
        };
        dispatch!(simd => for (index, &[place, cell]) in self.rows.sources.iter().enumerate() {
            prefetch_row(residuals, ahead(&self.rows, index), labels);
            let mut column = 0;
            while column < labels {
                let (place, cell) = (place as usize + column, cell as usize + column);
                let term = load_or(simd, residuals, cell, F::ZERO) * load(simd, mask, column);
                store_clipped(term.mul_add(value(&self.rows, index), load_or(simd, out, place, F::ZERO)), out, place);
                column += lanes::<F, _>(simd);
            }
        });
        for (index, &[place, cell]) in self.cells.sources.iter().enumerate() {
            prefetch(residuals, ahead(&self.cells, index + AHEAD));
            out[place as usize] += value(&self.cells, index) * residuals[cell as usize];
        }
    }
}

/// Adds value × `row[..length]` to the padded row of `sums` at each of the `terms` (start, value).
#[inline(always)]
fn scatter_row<F: Real, S: Simd>(
    simd: S,
    row: &[F],
    length: usize,
    terms: impl Iterator<Item = (usize, F)> + Clone,
    sums: &mut [F],
) {
    let mut column = 0;
    while column < length {
        column += match (length - column).div_ceil(lanes::<F, S>(simd)) {
            1 => scatter_tile::<1, F, S>(simd, row, column, terms.clone(), sums),
            2 | 4 => scatter_tile::<2, F, S>(simd, row, column, terms.clone(), sums),
            _ => scatter_tile::<3, F, S>(simd, row, column, terms.clone(), sums),
        };
    }
}

#[inline(always)]
fn scatter_tile<const VECTORS: usize, F: Real, S: Simd>(
    simd: S,
    row: &[F],
    column: usize,
    terms: impl Iterator<Item = (usize, F)>,
    sums: &mut [F],
) -> usize {
    let width = lanes::<F, S>(simd);
    let mut tile = [splat(simd, F::ZERO); VECTORS];
    for (i, vector) in tile.iter_mut().enumerate() {
        *vector = load_or(simd, row, column + i * width, F::ZERO);
    }
    for (start, value) in terms {
        let sums = &mut sums[start + column..][..VECTORS * width];
        for (i, vector) in tile.iter().enumerate() {
            store(vector.mul_add(value, load(simd, sums, i * width)), sums, i * width);
        }
    }
    VECTORS * width
}
