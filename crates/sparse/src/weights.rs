//! Trained weights.

use std::ops::Range;

use rayon::prelude::*;
use trellium_simd::{Array, Real, dispatch};

use crate::layout::Builder;
use crate::{Features, Layout, ShapeError};

/// A finite weight for each place of a [`Layout`]. Clones share their memory.
#[derive(Clone, Debug, PartialEq)]
pub struct Weights<F: Real = f32> {
    layout: Layout,
    values: Array<F>,
}

impl<F: Real> Weights<F> {
    /// Joins a layout and its weights.
    pub fn new(layout: Layout, values: impl Into<Array<F>>) -> Result<Self, ShapeError> {
        let values = values.into();
        if values.len() != layout.size() {
            return Err(ShapeError::Malformed("their number does not match the layout"));
        }
        let are_finite = |run: &[F]| dispatch!(_simd => run.iter().fold(true, |all, &x| all & (x > F::NEG_INFINITY) & (x < F::INFINITY)));
        if !values.par_chunks(1 << 20).all(are_finite) {
            return Err(ShapeError::Malformed("one is not finite"));
        }
        Ok(Self { layout, values })
    }

    /// Where each weight lies.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The weights, in the layout's order.
    pub fn values(&self) -> &[F] {
        &self.values
    }

    /// The number of weights other than 0.
    pub fn count(&self) -> usize {
        self.values.iter().filter(|&&weight| weight != F::ZERO).count()
    }

    /// The weight of one pair: 0 if it has none.
    pub fn get(&self, feature: u32, label: u32) -> F {
        self.layout.place(feature, label).map_or(F::ZERO, |place| self.values[place])
    }

    /// A feature's labels with a weight other than 0, and those weights.
    #[inline]
    pub fn of(&self, feature: u32) -> impl Iterator<Item = (usize, F)> {
        let pairs = self.layout.pairs(feature).map(|(label, place)| (label, self.values[place]));
        pairs.filter(|&(_, weight)| weight != F::ZERO)
    }

    /// Every weight other than 0, with its feature and its label.
    pub fn entries(&self) -> impl Iterator<Item = (u32, u32, F)> {
        let of = |feature| self.of(feature).map(move |(label, x)| (feature, label as u32, x));
        (0..self.layout.features() as u32).flat_map(of)
    }

    /// [`Layout::score`] with these weights.
    pub fn score(&self, features: &Features<F>, rows: Range<usize>, scores: &mut [F]) {
        self.layout.score(&self.values, features, rows, scores);
    }

    /// The same weights under new numbers, in a table of so many `features` and `labels`. Each old
    /// number is an index into its map, and the new ones are distinct.
    ///
    /// # Panics
    /// If a map is too short, or gives a feature that the new table lacks.
    pub fn renumbered(
        &self,
        (feature_map, features): (&[u32], usize),
        (label_map, labels): (&[u32], usize),
    ) -> Result<Self, ShapeError> {
        let moved = |(id, label, x): (u32, u32, F)| {
            (feature_map[id as usize], label_map[label as usize], x)
        };
        Self::of_entries(&Vec::from_iter(self.entries().map(moved)), features, labels)
    }

    /// Just these `entries` (feature, label, weight), in a table of so many `features` and `labels`.
    ///
    /// # Panics
    /// If an entry has a feature that the table lacks.
    pub fn of_entries(
        entries: &[(u32, u32, F)],
        features: usize,
        labels: usize,
    ) -> Result<Self, ShapeError> {
        let pairs = entries.iter().map(|&(feature, label, _)| (feature, label));
        let layout = Layout::of_pairs(pairs, &vec![0; features], labels, u32::MAX)?;
        let mut values = vec![F::ZERO; layout.size()];
        for &(feature, label, weight) in entries {
            if let Some(place) = layout.place(feature, label) {
                values[place] = weight;
            }
        }
        Ok(Self { layout, values: values.into() })
    }

    /// The features that have a weight other than 0, and those weights alone, with the features
    /// numbered from 0 again. By their `frequencies` in training, the few that most tokens use are
    /// padded to full rows.
    pub fn pruned(&self, frequencies: &[u32]) -> Result<(Vec<u32>, Self), ShapeError> {
        /// A zero of padding must save this many additions from lists over the training data.
        const SAVED: usize = 64;
        let (width, all) = (self.layout.labels(), &*self.values);
        let every_label = Vec::from_iter(0..width as u16);
        let (mut builder, mut values, mut kept) = (Builder::new(width), Vec::new(), Vec::new());
        let (mut labels, mut weights) = (vec![0; width + 1], vec![F::ZERO; width + 1]);
        for feature in 0..self.layout.features() as u32 {
            let own = &all[self.layout.places(feature)];
            if !own.iter().fold(false, |any, &weight| any | (weight != F::ZERO)) {
                continue;
            }
            // Every weight is written, and the next one overwrites it if it is not kept.
            let mut count = 0;
            for (label, place) in self.layout.pairs(feature) {
                (labels[count], weights[count]) = (label as u16, all[place]);
                count += usize::from(all[place] != F::ZERO);
            }
            let uses = count * *frequencies.get(feature as usize).unwrap_or(&0) as usize;
            if 32 * count >= width && uses >= SAVED * (width - count) {
                let start = values.len();
                values.resize(start + width, F::ZERO);
                for (&label, &weight) in labels[..count].iter().zip(&weights) {
                    values[start + usize::from(label)] = weight;
                }
                builder.push(&every_label, false)?;
            } else {
                weights[..count].iter().for_each(|&weight| values.push(weight));
                builder.push(&labels[..count], false)?;
            }
            kept.push(feature);
        }
        Ok((kept, Self { layout: builder.finish(), values: values.into() }))
    }
}
