//! Trained weights, and their saved form.

use std::ops::Range;

use trellium_simd::Real;

use super::{Features, Layout, ShapeError};

/// A finite weight for each place of a [`Layout`].
///
/// With the `serde` feature it is saved as each feature's list of non-zero (label, weight) pairs,
/// whatever the layout.
#[derive(Clone, Debug, PartialEq)]
pub struct Weights<F = f32> {
    layout: Layout,
    values: Vec<F>,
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

    /// The features that have a weight above `negligible` in size, and those weights alone, with the
    /// features numbered from 0 again.
    pub fn pruned(&self, negligible: F) -> Result<(Vec<u32>, Self), ShapeError> {
        let mut lists = self.lists(negligible);
        let kept =
            (0..).zip(&lists.counts).filter(|(_, count)| **count > 0).map(|(id, _)| id).collect();
        lists.counts.retain(|&count| count > 0);
        Ok((kept, lists.try_into()?))
    }

    fn lists(&self, negligible: F) -> Lists<F> {
        let (mut labels, mut weights, mut size) = (Vec::new(), Vec::new(), 0);
        let count = |feature| {
            let (places, start) = (self.layout.places(feature), size);
            if labels.len() < size + places.len() {
                labels.resize(size + places.len() + 4096, 0);
                weights.resize(labels.len(), F::ZERO);
            }
            // Every weight is written, and the next one overwrites it if it is not kept.
            for (label, place) in self.layout.pairs(feature) {
                let weight = self.values[place];
                (labels[size], weights[size]) = (label as u16, weight);
                size += usize::from((weight > negligible) | (weight < -negligible));
            }
            (size - start) as u16
        };
        let counts = (0..self.layout.features() as u32).map(count).collect();
        labels.truncate(size);
        weights.truncate(size);
        Lists { label_count: self.layout.labels(), counts, labels, weights }
    }
}

/// Each feature's non-zero weights, in ascending order of label.
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Lists<F> {
    label_count: usize,
    counts: Vec<u16>,
    labels: Vec<u16>,
    weights: Vec<F>,
}

impl<F: Real> TryFrom<Lists<F>> for Weights<F> {
    type Error = ShapeError;

    fn try_from(lists: Lists<F>) -> Result<Self, ShapeError> {
        let total: usize = lists.counts.iter().map(|&count| usize::from(count)).sum();
        if total != lists.labels.len() || total != lists.weights.len() {
            return Err(ShapeError::Malformed("their lists differ in length"));
        }
        let (mut layout, mut values, mut done) = (Layout::empty(lists.label_count)?, Vec::new(), 0);
        // A feature with several labels is probably frequent, and worth a full row.
        let width = lists.label_count;
        let is_full =
            |count: u16| usize::from(count) >= 2 + width / 10 + width.saturating_sub(24) / 5;
        let sizes =
            lists.counts.iter().map(|&count| if is_full(count) { width } else { count.into() });
        let size = sizes.sum::<usize>().min(Layout::MAX_WEIGHTS);
        values.reserve(size);
        layout.place_labels.reserve(size);
        layout.starts.reserve(lists.counts.len());
        for &count in &lists.counts {
            let entries = done..done + usize::from(count);
            let (labels, weights) =
                (&lists.labels[entries.clone()], &lists.weights[entries.clone()]);
            if !labels.is_sorted_by(|a, b| a < b)
                || labels.last().is_some_and(|&label| usize::from(label) >= lists.label_count)
            {
                return Err(ShapeError::Malformed("a feature's labels are out of order or range"));
            }
            layout.push(labels, is_full(count))?;
            if is_full(count) {
                let start = values.len();
                values.resize(layout.size(), F::ZERO);
                labels
                    .iter()
                    .zip(weights)
                    .for_each(|(&label, &weight)| values[start + usize::from(label)] = weight);
            } else {
                weights.iter().for_each(|&weight| values.push(weight));
            }
            done = entries.end;
        }
        Self::new(layout, values)
    }
}

#[cfg(feature = "serde")]
impl<F: Real + serde::Serialize> serde::Serialize for Weights<F> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.lists(F::ZERO).serialize(serializer)
    }
}

#[cfg(feature = "serde")]
impl<'de, F: Real + serde::Deserialize<'de>> serde::Deserialize<'de> for Weights<F> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Lists::deserialize(deserializer)?.try_into().map_err(serde::de::Error::custom)
    }
}
