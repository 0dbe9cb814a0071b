//! Features that always occur together, as one.
//!
//! A third of what templates find is such: a short word is its own suffix, and every feature that only one token has
//! goes with that token's others. Under an L2 penalty k such features get equal weights w. They act as one feature
//! with √k times the value and the weight √k·w, which costs the same penalty.

use std::cmp::Reverse;
use std::ops::Range;

use rayon::prelude::*;
use trellium_simd::paged_zeros;

use crate::{Features, Layout};

/// The distinct columns of some [`Features`], the most frequent first, so that those share cache lines and pages.
#[derive(Debug)]
pub struct Columns {
    /// Each feature's column, as its complement unless it is the first there.
    of_feature: Vec<i32>,
    /// For each column: √k, and how often it occurs.
    factors: Vec<f32>,
    counts: Vec<u32>,
    /// The weights of the features, and those of the columns.
    whole: Layout,
    layout: Layout,
}

impl Columns {
    /// Finds the features that have the same values in every row, and weights for the same labels. `counts` says how often each occurs.
    ///
    /// # Panics
    /// If the `layout` lacks one of the `features`.
    pub fn new(features: &Features, counts: &[u32], layout: &Layout) -> Self {
        let width = layout.features();
        let mut keys = fingerprints(features, width);
        keys.par_iter_mut().enumerate().with_min_len(1 << 14).for_each(|(id, key)| {
            *key = layout
                .pairs(id as u32)
                .fold(*key, |key, (label, _)| key.wrapping_mul(GOLDEN) ^ label as u64);
        });
        let mut sorted = Vec::from_iter(keys.into_iter().zip(0_u32..));
        sorted.par_sort_unstable();
        // Each feature's first equal, and how many equals that has.
        let (mut first, mut copies) = (vec![0; width], vec![0_u32; width]);
        for same in sorted.chunk_by(|a, b| a.0 == b.0) {
            same.iter().for_each(|&(_, id)| first[id as usize] = same[0].1);
            copies[same[0].1 as usize] = same.len() as u32;
        }
        drop(sorted);
        let leaders = (0..width).filter(|&id| copies[id] > 0);
        let mut order =
            Vec::from_iter(leaders.map(|id| (Reverse(*counts.get(id).unwrap_or(&0)), id as u32)));
        order.par_sort_unstable();
        let (counts, leaders): (Vec<_>, Vec<_>) =
            order.into_iter().map(|(count, id)| (count.0, id)).unzip();
        let mut of_feature = vec![0; width];
        (0..).zip(&leaders).for_each(|(column, &id)| of_feature[id as usize] = column);
        for (id, first) in first.into_iter().enumerate().filter(|&(id, first)| id != first as usize)
        {
            of_feature[id] = !of_feature[first as usize];
        }
        let factors = leaders.iter().map(|&id| (copies[id as usize] as f32).sqrt()).collect();
        Self {
            of_feature,
            factors,
            counts,
            whole: layout.clone(),
            layout: layout.listing(&leaders),
        }
    }

    /// Where the columns' weights lie.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Where the features' weights lie.
    pub fn whole(&self) -> &Layout {
        &self.whole
    }

    /// What each column's values are to be multiplied by.
    pub fn factors(&self) -> &[f32] {
        &self.factors
    }

    /// How often each column occurs.
    pub fn counts(&self) -> &[u32] {
        &self.counts
    }

    /// The column that a `feature` stands for, unless an earlier one does.
    #[inline(always)]
    pub fn of(&self, feature: u32) -> Option<u32> {
        self.of_feature[feature as usize].try_into().ok()
    }

    /// Replaces `out` by some `rows` of `features`, numbered by column and times their factors.
    pub fn rows(&self, features: &Features, rows: Range<usize>, out: &mut Features) {
        out.filter(features, rows, |id| self.of(id));
        out.values.resize(out.ids.len(), 1.0);
        out.values
            .iter_mut()
            .zip(&out.ids)
            .for_each(|(value, &id)| *value *= self.factors[id as usize]);
    }

    /// Each feature's places in [`Self::whole`] and in [`Self::layout`], and 1/√k.
    fn places(&self) -> impl Iterator<Item = (Range<usize>, Range<usize>, f32)> {
        (0..).zip(&self.of_feature).map(|(feature, &column)| {
            let column = column.max(!column) as u32;
            (
                self.whole.places(feature),
                self.layout.places(column),
                self.factors[column as usize].recip(),
            )
        })
    }

    /// The columns' weights that score as the features' `weights` do, and then whatever follows those.
    pub fn gather(&self, weights: &[f32]) -> Vec<f32> {
        let rest = &weights[self.whole.size()..];
        let mut merged = paged_zeros(self.layout.size() + rest.len());
        merged[self.layout.size()..].copy_from_slice(rest);
        for (from, to, share) in self.places() {
            merged[to]
                .iter_mut()
                .zip(&weights[from])
                .for_each(|(sum, weight)| *sum += share * weight);
        }
        merged
    }

    /// The reverse of [`Self::gather`].
    pub fn spread(&self, merged: &[f32]) -> Vec<f32> {
        let rest = &merged[self.layout.size()..];
        let mut weights = paged_zeros(self.whole.size() + rest.len());
        weights[self.whole.size()..].copy_from_slice(rest);
        for (to, from, share) in self.places() {
            weights[to]
                .iter_mut()
                .zip(&merged[from])
                .for_each(|(weight, sum)| *weight = share * sum);
        }
        weights
    }
}

const GOLDEN: u64 = 0x9E37_79B9_7F4A_7C15;

/// For each feature, the sum of a hash of each of its (row, value). Two distinct columns share one once in 2⁶⁴ times.
fn fingerprints(features: &Features, width: usize) -> Vec<u64> {
    let hash = |row: usize, value: f32| {
        let mix = |bits: u64| (bits ^ bits >> 31).wrapping_mul(GOLDEN);
        mix(mix(mix((row as u64) << 32 ^ u64::from(value.to_bits()) ^ GOLDEN)))
    };
    let fill = |sums: &mut [u64], rows: Range<usize>| {
        for row in rows {
            let plain = hash(row, 1.0);
            for (id, value) in features.row(row).iter() {
                let sum = &mut sums[id as usize];
                *sum = sum.wrapping_add(if value == 1.0 { plain } else { hash(row, value) });
            }
        }
    };
    features.tally(width, fill, u64::wrapping_add)
}
