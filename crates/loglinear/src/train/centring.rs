//! Moving features to a mean near 0, which changes no optimum and makes it far easier to reach.
//!
//! A column such as a year or a timestamp is nearly a multiple of the bias. The bias, which has no
//! penalty, absorbs its mean; within a list, any common offset cancels.

use std::ops::Range;

use rayon::prelude::*;
use trellium_simd::{Real, paged_zeros};

use super::design::Design;
use crate::{Examples, Features};

/// The most rows that a mean is taken from.
const SAMPLE: usize = 512;
/// The examples that one thread centres at a time.
const BLOCK: usize = 1024;

/// The features to train on, and each centred feature with what was taken from it.
/// In sparse rows the centred features come last, in that order. Each is then times its factor, if there are any.
pub(super) fn centre<F: Real>(
    examples: &Examples,
    factors: &[f64],
) -> (Design<F>, Vec<(u32, f64)>) {
    let (features, width) = (examples.features, examples.width);
    let scaled = |id: u32, value: f64| F::of(value * factors.get(id as usize).unwrap_or(&1.0));
    let is_dense = width > 0 && 3 * features.entries() >= width * features.len();
    // A feature that most rows have stays about as sparse as it was. Binary ones are left alone,
    // as rows without values are cheaper.
    let counts = if is_dense || features.is_binary() { Vec::new() } else { features.counts(width) };
    let is_centred = |&id: &u32| {
        is_dense
            || !examples.is_term(id as usize)
                && counts.get(id as usize).is_some_and(|&n| 2 * n as usize > features.len())
    };
    let ids: Vec<u32> = (0..width as u32).filter(is_centred).collect();
    let mut slots = vec![usize::MAX; ids.last().map_or(0, |&last| last as usize + 1)];
    ids.iter().enumerate().for_each(|(slot, &id)| slots[id as usize] = slot);
    let centring = Centring { examples, slots, count: ids.len() };
    let means = if examples.has_bias() { centring.means(0..features.len()) } else { Vec::new() };

    let design = if is_dense {
        let mut values = paged_zeros(features.len() * width);
        let mut rest = &mut values[..];
        let blocks = (0..examples.len()).step_by(BLOCK).map(|first| {
            let block = first..examples.len().min(first + BLOCK);
            (rest.split_off_mut(..examples.rows(block.clone()).len() * width), block)
        });
        blocks.collect::<Vec<_>>().into_par_iter().for_each(|(out, block)| {
            let mut rows = out.unwrap_or_default().chunks_mut(width);
            centring.each_row(block, &means, |_, centred| {
                let out = rows.next().unwrap_or_default();
                (0..)
                    .zip(out)
                    .zip(centred)
                    .for_each(|((id, out), &value)| *out = scaled(id, value));
            });
        });
        Design::Dense { values, width }
    } else if features.is_binary() && factors.is_empty() {
        Design::Sparse(features.pattern())
    } else if ids.is_empty() {
        Design::Sparse(features.with_values(scaled))
    } else {
        let mut rows = Features::with_capacity(features.entries());
        centring.each_row(0..examples.len(), &means, |row, centred| {
            let others = features.row(row).iter().filter(|&(id, _)| centring.slot(id).is_none());
            let centred = ids.iter().copied().zip(centred.iter().copied());
            rows.push_row(others.chain(centred).map(|(id, value)| (id, scaled(id, value))));
        });
        Design::Sparse(rows)
    };
    (design, ids.into_iter().zip(means).collect())
}

struct Centring<'a> {
    examples: &'a Examples<'a>,
    /// The place of each feature among the `count` that are centred.
    slots: Vec<usize>,
    count: usize,
}

impl Centring<'_> {
    #[inline]
    fn slot(&self, id: u32) -> Option<usize> {
        self.slots.get(id as usize).copied().filter(|&slot| slot != usize::MAX)
    }

    /// Writes a row's values of the centred features, less `origin`.
    #[inline]
    fn read(&self, row: usize, origin: &[f64], values: &mut [f64]) {
        values.iter_mut().zip(origin).for_each(|(value, origin)| *value = -origin);
        for (id, value) in self.examples.features.row(row).iter() {
            self.slot(id).into_iter().for_each(|slot| values[slot] += value);
        }
    }

    /// Means of the middle half of a sample, as outliers would move every other row far from 0.
    fn means(&self, rows: Range<usize>) -> Vec<f64> {
        let sample = rows.clone().step_by(rows.len().div_ceil(SAMPLE).max(1));
        let (origin, mut values) = (vec![0.0; self.count], vec![0.0; sample.len() * self.count]);
        sample
            .zip(values.chunks_mut(self.count.max(1)))
            .for_each(|(row, out)| self.read(row, &origin, out));
        let mut column = Vec::new();
        let mean = |slot: usize| {
            column.splice(.., values.iter().copied().skip(slot).step_by(self.count));
            middle_mean(&mut column)
        };
        (0..self.count).map(mean).collect()
    }

    /// Gives `visit` each row of some examples, and its centred values. Each list has its own means.
    fn each_row(&self, block: Range<usize>, means: &[f64], mut visit: impl FnMut(usize, &[f64])) {
        let mut values = vec![0.0; self.count];
        for rows in block.map(|example| self.examples.rows(example..example + 1)) {
            let means = if self.examples.has_bias() { means } else { &self.means(rows.clone()) };
            for row in rows {
                self.read(row, means, &mut values);
                visit(row, &values);
            }
        }
    }
}

/// The interquartile mean. It is taken around the median, so that a constant becomes exactly 0.
fn middle_mean(values: &mut [f64]) -> f64 {
    values.sort_unstable_by(f64::total_cmp);
    let middle = &values[values.len() / 4..values.len() - values.len() / 4];
    let Some(median) = middle.get(middle.len() / 2) else { return 0.0 };
    median + middle.iter().map(|value| value - median).sum::<f64>() / middle.len() as f64
}
