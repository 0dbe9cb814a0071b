//! Featuresᵀ × residuals.
//!
//! Frequent features have few enough rows of sums to stay in cache, so a fixed number of shards each
//! scatter into their own copy. Each rare feature gathers the few residual rows that it needs. No
//! sum depends on the number of threads.

use rayon::prelude::*;
use trellium_simd::{
    Aligned, Real, Simd, SimdFloat, axpy, dispatch, lanes, load, load_or, padded, splat, store,
};

use super::score::{prefetch_row, sum_rows};
use super::{Features, Layout};

/// The rare features' entries in one thread's task.
const TASK: usize = 1 << 14;

/// [`Features`] arranged for computing gradients.
#[derive(Debug)]
pub struct Transpose<'a, F> {
    layout: &'a Layout,
    /// The frequent features of each row, numbered by their slot in a shard.
    frequent: Features<F>,
    /// The feature in each slot.
    slots: Vec<u32>,
    /// A row for each feature, which lists where a rare one occurs.
    rare: Features<F>,
    /// The first feature of each task, then the number of features.
    tasks: Vec<usize>,
    shards: Vec<Aligned<F>>,
}

impl<'a, F: Real> Transpose<'a, F> {
    /// Arranges `features`, which have fewer than 2³² rows, for weights in `layout`.
    pub fn new(features: &Features<F>, layout: &'a Layout) -> Self {
        let shards = (features.len() / 8192).clamp(1, 8).next_power_of_two();
        let counts = features.counts(layout.features());
        let is_frequent = |id: usize| counts[id] as usize >= 8 * shards;
        let slots: Vec<u32> =
            (0..counts.len()).filter(|&id| is_frequent(id)).map(|id| id as u32).collect();

        let mut rare = Features::new();
        let (mut tasks, mut entries) = (vec![0], 0);
        for (id, &count) in counts.iter().enumerate() {
            entries += if is_frequent(id) { 0 } else { count as usize };
            rare.starts.push(entries);
            if entries + id >= tasks.len() * TASK || id + 1 == counts.len() {
                tasks.push(id + 1);
            }
        }
        rare.ids = vec![0; entries];
        rare.values = vec![F::ZERO; if features.is_binary() { 0 } else { entries }];
        // Where each feature's next entry goes: a rare one's index, or the complement of a slot.
        let mut next: Vec<isize> =
            rare.starts[..counts.len()].iter().map(|&at| at as isize).collect();
        (0..).zip(&slots).for_each(|(slot, &id): (isize, _)| next[id as usize] = !slot);
        let mut frequent = Features::new();
        frequent.ids.reserve(features.ids.len() - entries);
        for (row, entries) in (0..).zip(features.rows()) {
            for (id, value) in entries.iter() {
                match next.get_mut(id as usize) {
                    Some(slot) if *slot < 0 => frequent.push(!*slot as u32, value),
                    Some(at) => {
                        rare.ids[*at as usize] = row;
                        rare.values.get_mut(*at as usize).into_iter().for_each(|to| *to = value);
                        *at += 1;
                    }
                    None => {}
                }
            }
            frequent.end_row();
        }
        let shards = (0..shards)
            .map(|_| Aligned::zeros(slots.len() * padded::<F>(layout.labels())))
            .collect();
        Self { layout, frequent, slots, rare, tasks, shards }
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

    fn product(&mut self, square: bool, residuals: &[F], out: &mut [F]) {
        let Self { layout, frequent, slots, rare, tasks, shards } = self;
        let (labels, power) =
            (layout.labels(), move |value: F| if square { value * value } else { value });
        let share = frequent.len().div_ceil(shards.len());
        shards.par_iter_mut().enumerate().for_each(|(shard, sums)| {
            sums.fill(F::ZERO);
            dispatch!(simd => for row in shard * share..frequent.len().min((shard + 1) * share) {
                let terms = frequent.row(row).iter().map(|(slot, value)| (slot as usize * padded::<F>(labels), power(value)));
                scatter_row(simd, &residuals[row * labels..], labels, terms, sums);
            });
        });

        let mut rest = out;
        let pieces = tasks.windows(2).map(|task| {
            let places = layout.places(task[0] as u32).start..layout.places(task[1] as u32 - 1).end;
            (task[0]..task[1], places.start, rest.split_off_mut(..places.len()).unwrap_or_default())
        });
        pieces.collect::<Vec<_>>().into_par_iter().for_each(|(features, offset, out)| {
            let mut row = vec![F::ZERO; padded::<F>(labels)];
            let mut slot = slots.partition_point(|&id| (id as usize) < features.start);
            dispatch!(simd => for feature in features {
                let places = layout.places(feature as u32);
                let out = &mut out[places.start - offset..];
                let sums = if layout.starts.is_empty() { &mut *out } else { &mut row[..] };
                if slots.get(slot) == Some(&(feature as u32)) {
                    sums[..labels].fill(F::ZERO);
                    shards.iter().for_each(|shard| axpy(F::ONE, &shard[slot * padded::<F>(labels)..][..labels], sums));
                    slot += 1;
                } else {
                    let upcoming = rare.ids.get(rare.starts[feature] + 24..).unwrap_or_default();
                    let terms = rare.row(feature).iter().enumerate().map(#[inline(always)] |(i, (row, value))| {
                        prefetch_row(residuals, *upcoming.get(i).unwrap_or(&0) as usize * labels, labels);
                        (row as usize * labels, power(value))
                    });
                    sum_rows(simd, residuals, labels, terms, sums);
                }
                if !layout.starts.is_empty() {
                    layout.scatter(places, &row[..labels], out);
                }
            });
        });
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
