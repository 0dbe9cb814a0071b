//! Trained weights, and their saved form.

use std::ops::Range;

use trellium_simd::Real;

use super::{Features, Layout, ShapeError};

/// A finite weight for each place of a [`Layout`].
#[derive(Clone, Debug, PartialEq)]
pub struct Weights<F = f32> {
    layout: Layout,
    values: Vec<F>,
}

/// [`Weights`] as flat arrays, for saving: a list of labels and their weights for each feature.
/// The labels of each list ascend.
#[derive(Clone, Debug, PartialEq)]
pub struct Lists<F = f32> {
    /// The length of each feature's list.
    pub lengths: Vec<u16>,
    /// The labels, list after list.
    pub labels: Vec<u16>,
    /// The weight for each of those.
    pub weights: Vec<F>,
}

impl<F: Real> Weights<F> {
    /// Joins a layout and its weights.
    pub fn new(layout: Layout, values: Vec<F>) -> Result<Self, ShapeError> {
        if values.len() != layout.size() {
            return Err(ShapeError::Malformed("their number does not match the layout"));
        }
        if !values.iter().fold(true, |finite, value| finite & value.widen().is_finite()) {
            return Err(ShapeError::Malformed("one is not finite"));
        }
        Ok(Self { layout, values })
    }

    /// The weights in `lists`, for so many `labels`.
    pub fn from_lists(labels: usize, lists: Lists<F>) -> Result<Self, ShapeError> {
        Self::new(Layout::of_lists(labels, &lists.lengths, lists.labels)?, lists.weights)
    }

    /// These weights as lists, with the zeros that pad full rows.
    pub fn lists(&self) -> Lists<F> {
        let (layout, mut labels) = (&self.layout, Vec::with_capacity(self.values.len()));
        let lengths = (0..layout.features() as u32).map(|feature| {
            let places = layout.places(feature);
            match places.len() == layout.labels() {
                true => labels.extend(0..places.len() as u16),
                false => labels.extend(&layout.place_labels[places.clone()]),
            }
            places.len() as u16
        });
        Lists { lengths: lengths.collect(), labels, weights: self.values.clone() }
    }

    /// Where each weight lies.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The weights, in the layout's order.
    pub fn values(&self) -> &[F] {
        &self.values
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

    /// [`Layout::score`] with these weights.
    pub fn score(&self, features: &Features<F>, rows: Range<usize>, scores: &mut [F]) {
        self.layout.score(&self.values, features, rows, scores);
    }

    /// The features that have a weight other than 0, and those weights alone, with the features
    /// numbered from 0 again. By their `frequencies` in training, common ones get full rows.
    pub fn pruned(&self, frequencies: &[u32]) -> Result<(Vec<u32>, Self), ShapeError> {
        let width = self.layout.labels();
        let (mut layout, mut values, mut kept) = (Layout::empty(width)?, Vec::new(), Vec::new());
        let (mut labels, mut weights) = (vec![0; width + 1], vec![F::ZERO; width + 1]);
        let counts = |weight: F| weight != F::ZERO;
        for feature in 0..self.layout.features() as u32 {
            if !self.values[self.layout.places(feature)]
                .iter()
                .fold(false, |any, &w| any | counts(w))
            {
                continue;
            }
            // Every weight is written, and the next one overwrites it if it is not kept.
            let mut count = 0;
            for (label, place) in self.layout.pairs(feature) {
                (labels[count], weights[count]) = (label as u16, self.values[place]);
                count += usize::from(counts(self.values[place]));
            }
            // Padding costs memory once, and a list costs time at each use.
            let uses =
                count.saturating_mul(*frequencies.get(feature as usize).unwrap_or(&0) as usize);
            let is_full = 32 * count >= width && uses >= 8 * (width - count);
            let start = values.len();
            layout.push(&labels[..count], is_full)?;
            values.resize(layout.size(), F::ZERO);
            for (index, (&label, &weight)) in labels[..count].iter().zip(&weights).enumerate() {
                values[start + if is_full { label.into() } else { index }] = weight;
            }
            kept.push(feature);
        }
        Ok((kept, Self { layout, values }))
    }
}
