//! Featuresᵀ × residuals, and features × weights from the same arrangement.
//!
//! A fixed number of shards each take their rows in order. Frequent features have few enough rows
//! of sums to stay in cache, so a shard adds into its own copy. For rare features it deals the terms
//! into buckets by where their weights lie, and each bucket then adds up its own part of the
//! gradient. No sum depends on the number of threads.

use std::ops::Range;

use rayon::prelude::*;
use trellium_simd::{
    Aligned, Real, SimdFloat, axpy, dispatch, lanes, load, load_or, padded, store_clipped,
};

use crate::rows::{add_rows, prefetch_all, prefetch_row, scatter_row};
use crate::{Features, Layout};

/// The places in one bucket, give or take a row.
const BUCKET: usize = 1 << 15;
/// The residuals that stay in cache while terms are dealt from them.
const RUN: usize = 1 << 16;
/// How many entries ahead the residuals are fetched.
const AHEAD: usize = 16;

/// Terms of the gradient: a place among the weights, and where to read the residuals.
#[derive(Clone, Debug, Default)]
struct Terms<F> {
    places: Vec<u32>,
    cells: Vec<u32>,
    /// Empty if all are 1.
    values: Vec<F>,
}

impl<F: Real> Terms<F> {
    fn append(&mut self, other: &mut Self) {
        self.places.append(&mut other.places);
        self.cells.append(&mut other.cells);
        self.values.append(&mut other.values);
    }
}

#[derive(Debug, Default)]
struct Bucket {
    places: Range<usize>,
    /// Its frequent features.
    slots: Range<usize>,
}

/// Consecutive rows.
#[derive(Clone, Debug, Default)]
struct Run<F> {
    first: usize,
    /// The frequent features of each row, numbered by their slot.
    frequent: Features<F>,
    /// The rare features that have full rows.
    rows: Terms<F>,
    /// Single weights of the other rare features, and their terms for the present residuals.
    singles: Terms<F>,
    dealt: Vec<F>,
    /// Where each bucket's `rows` and `singles` start, then where the last ones end.
    starts: Vec<[usize; 2]>,
}

#[derive(Debug)]
struct Shard<F> {
    runs: Vec<Run<F>>,
    /// A padded row for each slot.
    sums: Aligned<F>,
}

/// [`Features`] arranged for computing gradients.
#[derive(Debug)]
pub struct Transpose<F> {
    layout: Layout,
    /// The frequent feature in each slot.
    slots: Vec<u32>,
    /// Their weights in padded rows, once there has been a call of [`Self::score`].
    weights: Aligned<F>,
    /// The labels that those rows, and the rows of sums, hold: see [`Self::for_softmax`].
    width: usize,
    shards: Vec<Shard<F>>,
    buckets: Vec<Bucket>,
}

impl<F: Real> Transpose<F> {
    /// Arranges `features` for weights in `layout`.
    ///
    /// # Panics
    /// If there are 2³² residuals or more.
    pub fn new(features: &Features<F>, layout: &Layout) -> Self {
        let labels = layout.labels();
        assert!(u32::try_from(features.len() * labels).is_ok(), "too many residuals");
        let shards = (features.len() / 8192).clamp(1, 8).next_power_of_two();
        let (mut slots, mut buckets) = (Vec::new(), Vec::<Bucket>::new());
        // With a vast layout, more buckets would each be left with a term or none.
        let bucket_size = BUCKET.max(layout.size() / 256);
        // Each feature's bucket or, if it is frequent, the complement of its slot.
        let mut homes: Vec<i32> = Vec::with_capacity(layout.features());
        for (id, count) in (0..).zip(features.counts(layout.features())) {
            let places = layout.places(id);
            if buckets.last().is_none_or(|bucket| bucket.places.len() >= bucket_size) {
                buckets.push(Bucket { places: places.clone(), slots: slots.len()..slots.len() });
            }
            let (bucket, is_frequent) = (buckets.len() - 1, count as usize >= 8 * shards);
            homes.push(if is_frequent { !(slots.len() as i32) } else { bucket as i32 });
            if is_frequent {
                slots.push(id);
            }
            (buckets[bucket].places.end, buckets[bucket].slots.end) = (places.end, slots.len());
        }

        let (share, length) = (features.len().div_ceil(shards), (RUN / labels).max(256));
        let shard = |shard: usize| {
            let end = features.len().min((shard + 1) * share);
            let run = |first| {
                Run::new(features, first..end.min(first + length), layout, &homes, &buckets)
            };
            let runs = (shard * share..end).step_by(length).map(run).collect();
            Shard { runs, sums: Aligned::default() }
        };
        let shards = (0..shards).into_par_iter().map(shard).collect();
        Self {
            layout: layout.clone(),
            weights: Aligned::default(),
            width: labels,
            shards,
            slots,
            buckets,
        }
    }

    /// Says that a row's scores matter only up to a constant, and that its residuals sum to 0. The last label then
    /// follows from the others, which saves a vector and often a cache line: 9 and 17 labels are common.
    pub fn for_softmax(self) -> Self {
        let labels = self.layout.labels();
        let saves = labels > 1 && ((labels - 1) * size_of::<F>()).is_multiple_of(32);
        Self { width: labels - usize::from(saves), ..self }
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

    /// As [`Layout::score`], for all the rows.
    ///
    /// # Panics
    /// If `weights` or `scores` is too short.
    pub fn score(&mut self, weights: &[F], mut scores: &mut [F]) {
        let (layout, labels, width) = (&self.layout, self.layout.labels(), self.width);
        let stride = padded::<F>(width);
        let rows = self.weights.reuse(self.slots.len() * stride).par_chunks_mut(stride);
        rows.zip(&self.slots).with_min_len(1024).for_each(|(row, &feature)| {
            let last = layout.place(feature, width as u32).map_or(F::ZERO, |place| weights[place]);
            row[..width].fill(-last);
            match layout.places(feature) {
                places if places.len() == labels => row[..width]
                    .iter_mut()
                    .zip(&weights[places])
                    .for_each(|(own, &weight)| *own += weight),
                _ => layout
                    .pairs(feature)
                    .filter(|pair| pair.0 < width)
                    .for_each(|(label, place)| row[label] += weights[place]),
            }
        });
        let runs = self.shards.iter().flat_map(|shard| &shard.runs);
        let own = |run: &Run<F>| {
            scores.split_off_mut(..run.frequent.len() * labels).expect("a score for each label")
        };
        let (outputs, mask) = (Vec::from_iter(runs.clone().map(own)), mask(labels));
        Vec::from_iter(runs).into_par_iter().zip(outputs).with_max_len(1).for_each(|(run, out)| {
            let Features { starts, ids, values } = &run.frequent;
            add_rows(
                &self.weights,
                [width, labels],
                (ids, values),
                starts,
                move |slot, value| (slot * stride, value),
                out,
            );
            if width < labels {
                out.chunks_exact_mut(labels).for_each(|row| row[width] = F::ZERO);
            }
            let (Run { rows, singles, .. }, first) = (run, run.first * labels);
            let values = rows.values.iter().copied();
            add_between((weights, &rows.places), values, &mask, labels, (out, &rows.cells, first));
            for (term, (&place, &cell)) in singles.places.iter().zip(&singles.cells).enumerate() {
                let weight = weights[place as usize];
                out[cell as usize - first] +=
                    singles.values.get(term).map_or(weight, |&value| value * weight);
            }
        });
    }

    fn product(&mut self, square: bool, residuals: &[F], mut out: &mut [F]) {
        let width = if square { self.layout.labels() } else { self.width };
        let Self { layout, slots, shards, buckets, .. } = self;
        let (labels, stride) = (layout.labels(), padded::<F>(width));
        let power = move |value: F| if square { value * value } else { value };
        shards.par_iter_mut().with_max_len(1).for_each(|Shard { runs, sums }| {
            let sums = sums.reuse(slots.len() * stride);
            sums.fill(F::ZERO);
            runs.iter_mut().for_each(|run| run.take(residuals, [labels, width], power, sums));
        });

        let pieces: Vec<_> = buckets
            .iter()
            .map(|bucket| {
                out.split_off_mut(..bucket.places.len()).expect("a place for each weight")
            })
            .collect();
        let mask = mask(labels);
        buckets.par_iter().zip(pieces).enumerate().with_max_len(1).for_each(
            |(index, (bucket, out))| {
                out.fill(F::ZERO);
                for run in shards.iter().flat_map(|shard| &shard.runs) {
                    run.add_rare(
                        (index, bucket.places.start),
                        residuals,
                        &mask,
                        labels,
                        power,
                        out,
                    );
                }
                let mut sums = vec![F::ZERO; bucket.slots.len() * stride];
                shards.iter().for_each(|shard| {
                    axpy(F::ONE, &shard.sums[bucket.slots.start * stride..], &mut sums)
                });
                let mut row = vec![F::ZERO; labels];
                for (&feature, sums) in slots[bucket.slots.clone()].iter().zip(sums.chunks(stride))
                {
                    row[..width].copy_from_slice(&sums[..width]);
                    if width < labels {
                        row[width] = -sums[..width].iter().copied().sum::<F>();
                    }
                    let (places, offset) = (layout.places(feature), bucket.places.start);
                    if places.len() == labels {
                        out[places.start - offset..][..labels].copy_from_slice(&row);
                    } else {
                        layout
                            .pairs(feature)
                            .for_each(|(label, place)| out[place - offset] = row[label]);
                    }
                }
                layout.clear_unused(bucket.places.clone(), out);
            },
        );
    }
}

impl<F: Real> Run<F> {
    /// `homes` has each feature's bucket or, if it is frequent, the complement of its slot.
    fn new(
        features: &Features<F>,
        rows: Range<usize>,
        layout: &Layout,
        homes: &[i32],
        buckets: &[Bucket],
    ) -> Self {
        let (labels, mut run) = (layout.labels(), Self { first: rows.start, ..Self::default() });
        let mut terms = vec![<[Terms<F>; 2]>::default(); buckets.len()];
        for row in rows {
            for (id, value) in features.row(row).iter() {
                let bucket = match homes.get(id as usize) {
                    Some(&bucket) if bucket >= 0 => bucket as usize,
                    slot => {
                        slot.into_iter().for_each(|slot| run.frequent.push(!slot as u32, value));
                        continue;
                    }
                };
                let (places, [rows, singles]) = (layout.places(id), &mut terms[bucket]);
                let push = |terms: &mut Terms<F>, place: usize, label: usize| {
                    terms.places.push(place as u32);
                    terms.cells.push((row * labels + label) as u32);
                    terms.values.extend((!features.is_binary()).then_some(value));
                };
                match places.len() == labels {
                    true => push(rows, places.start, 0),
                    false => {
                        layout.pairs(id).for_each(|(label, place)| push(singles, place, label))
                    }
                }
            }
            run.frequent.end_row();
        }
        run.starts.push([0, 0]);
        for [rows, singles] in &mut terms {
            run.rows.append(rows);
            run.singles.append(singles);
            run.starts.push([run.rows.places.len(), run.singles.places.len()]);
        }
        // A copy has no spare capacity.
        Self { dealt: vec![F::ZERO; run.singles.places.len()], ..run.clone() }
    }

    /// Adds the terms of frequent features to `sums`, and deals those of single weights.
    fn take(
        &mut self,
        residuals: &[F],
        [labels, width]: [usize; 2],
        power: impl Fn(F) -> F,
        sums: &mut [F],
    ) {
        let (Self { first, frequent, singles, dealt, .. }, stride) = (self, padded::<F>(width));
        dispatch!(for width * size_of::<F>(), simd => for (row, entries) in (*first..).zip(frequent.rows()) {
            prefetch_row(residuals, (row + AHEAD) * labels, labels);
            let residuals = &residuals[row * labels..];
            match frequent.is_binary() {
                true => scatter_row(simd, residuals, width, entries.ids().iter().map(|&slot| (slot as usize * stride, F::ONE)), sums),
                false => scatter_row(simd, residuals, width, entries.iter().map(|(slot, value)| (slot as usize * stride, power(value))), sums),
            }
        });
        dealt
            .iter_mut()
            .zip(&singles.cells)
            .for_each(|(term, &cell)| *term = residuals[cell as usize]);
        dealt.iter_mut().zip(&singles.values).for_each(|(term, &value)| *term *= power(value));
    }

    /// Adds the terms of one bucket's rare features to `out`, which starts at place `first`.
    fn add_rare(
        &self,
        (bucket, first): (usize, usize),
        residuals: &[F],
        mask: &[F],
        labels: usize,
        power: impl Fn(F) -> F,
        out: &mut [F],
    ) {
        let [rows, singles] =
            [0, 1].map(|kind| self.starts[bucket][kind]..self.starts[bucket + 1][kind]);
        let (places, dealt) = (&self.singles.places[singles.clone()], &self.dealt[singles]);
        prefetch_all(places);
        prefetch_all(dealt);
        places.iter().zip(dealt).for_each(|(&place, &term)| out[place as usize - first] += term);
        let Terms { places, cells, values } = &self.rows;
        let values = values.get(rows.clone()).unwrap_or_default().iter().map(|&value| power(value));
        add_between(
            (residuals, &cells[rows.clone()]),
            values,
            mask,
            labels,
            (out, &places[rows], first),
        );
    }
}

/// 1 for each of the `labels`, then 0 for the lanes that run into the next row.
fn mask<F: Real>(labels: usize) -> Vec<F> {
    (0..padded::<F>(labels)).map(|lane| if lane < labels { F::ONE } else { F::ZERO }).collect()
}

/// Adds rows of `from`, which lie far apart, to rows of `out`, whose places count from `first`. Each is times its
/// value, if there are any.
#[inline(always)]
fn add_between<F: Real>(
    (from, sources): (&[F], &[u32]),
    mut values: impl Iterator<Item = F>,
    mask: &[F],
    labels: usize,
    (out, targets, first): (&mut [F], &[u32], usize),
) {
    let fetch = |&source: &u32| prefetch_row(from, source as usize, labels);
    sources.iter().take(AHEAD).for_each(fetch);
    dispatch!(for labels * size_of::<F>(), simd => for (index, (&source, &target)) in sources.iter().zip(targets).enumerate() {
        sources.get(index + AHEAD).into_iter().for_each(fetch);
        let (value, mut column) = (values.next().unwrap_or(F::ONE), 0);
        while column < labels {
            let (source, target) = (source as usize + column, target as usize - first + column);
            let term = load_or(simd, from, source, F::ZERO) * load(simd, mask, column);
            store_clipped(term.mul_add(value, load_or(simd, out, target, F::ZERO)), out, target);
            column += lanes::<F, _>(simd);
        }
    });
}
