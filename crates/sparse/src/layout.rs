//! Where each (feature, label) weight lies in a flat vector.

use std::ops::Range;

use trellium_simd::{Array, Real, dispatch};

/// Marks a place in a full row that holds no parameter, and stays 0.
const UNUSED: u16 = u16::MAX;

/// Weights that cannot be laid out.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ShapeError {
    /// Too few or too many labels.
    #[error("there are {0} labels, expected 1 to {max}", max = Layout::MAX_LABELS)]
    Labels(usize),
    /// Too many weights.
    #[error("the model would have {0} weights, above the limit of {max}: use fewer features or labels", max = Layout::MAX_WEIGHTS)]
    TooLarge(usize),
    /// A label at or above the number of labels.
    #[error("label {label} does not exist among {labels} labels")]
    Label {
        /// The label.
        label: usize,
        /// How many there are.
        labels: usize,
    },
    /// Arrays that do not fit together.
    #[error("the weights are malformed: {0}")]
    Malformed(&'static str),
}

/// The places of the weights, feature after feature. A feature has either a full row, with a place
/// for every label, which vector instructions add at once, or a short list of labels.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    labels: usize,
    features: usize,
    /// Where each feature starts, then where the last one ends. Empty if every pair has a weight.
    pub(crate) starts: Array<u32>,
    /// The label of each place. Empty if every pair has a weight.
    pub(crate) place_labels: Array<u16>,
    /// How many of those are [`UNUSED`].
    unused: usize,
}

impl Layout {
    /// The most labels.
    pub const MAX_LABELS: usize = 50_000;
    /// The most weights.
    pub const MAX_WEIGHTS: usize = 1 << 30;

    /// A weight for every pair, at `feature * labels + label`.
    pub fn all(features: usize, labels: usize) -> Result<Self, ShapeError> {
        check(labels, features.saturating_mul(labels))?;
        let (starts, place_labels) = Default::default();
        Ok(Self { labels, features, starts, place_labels, unused: 0 })
    }

    /// A weight for each of the `pairs` (feature, label), and for every label with each feature that
    /// occurs at least `all_from` times. `counts` says how often each feature occurs.
    ///
    /// # Panics
    /// If a pair's feature has no count.
    pub fn of_pairs(
        pairs: impl Iterator<Item = (u32, u32)>,
        counts: &[u32],
        labels: usize,
        all_from: u32,
    ) -> Result<Self, ShapeError> {
        // Frequent features are worth a full row however few their labels.
        const FREQUENT: u32 = 50;
        let words = labels.div_ceil(32);
        check(labels, counts.len().saturating_mul(words))?;
        let (mut seen, mut highest) = (vec![0_u32; counts.len() * words], 0);
        pairs.for_each(|(feature, label)| {
            highest = highest.max(label as usize);
            let word = (label as usize / 32).min(words - 1);
            seen[feature as usize * words + word] |= 1 << (label % 32);
        });
        if highest >= labels {
            return Err(ShapeError::Label { label: highest, labels });
        }
        let (mut builder, mut list) = (Builder::new(labels), Vec::new());
        for (seen, &count) in seen.chunks(words).zip(counts) {
            list.clear();
            for (word, mut bits) in seen.iter().copied().enumerate() {
                while bits != 0 {
                    list.push((32 * word) as u16 + bits.trailing_zeros() as u16);
                    bits &= bits - 1;
                }
            }
            if count >= all_from {
                list.splice(.., 0..labels as u16);
            }
            builder
                .push(&list, count >= FREQUENT && labels <= 64 || list.len() >= 2 + labels / 4)?;
        }
        Ok(builder.finish())
    }

    /// The layout with these [`parts`](Self::parts).
    pub fn from_parts(
        labels: usize,
        starts: Array<u32>,
        place_labels: Array<u16>,
    ) -> Result<Self, ShapeError> {
        check(labels, place_labels.len())?;
        let (later, width) = (starts.get(1..).unwrap_or_default(), labels as u32);
        // A start that falls wraps round to a vast length.
        let (longest, highest) = dispatch!(_simd => (
            later.iter().zip(&*starts).fold(0, |most, (end, start)| most.max(end.wrapping_sub(*start))),
            place_labels.iter().fold(0, |most, &label| label.max(most)),
        ));
        let is_whole = starts.first() == Some(&0)
            && starts.last() == Some(&(place_labels.len() as u32))
            && dispatch!(_simd => starts.iter().fold(0, |most, &start| start.max(most))) as usize
                == place_labels.len();
        if !is_whole || longest > width {
            return Err(ShapeError::Malformed("their lists have wrong lengths"));
        }
        if usize::from(highest) >= labels {
            return Err(ShapeError::Label { label: highest.into(), labels });
        }
        Ok(Self { labels, features: starts.len() - 1, starts, place_labels, unused: 0 })
    }

    /// The layout of just these `features`, which exist, and the place here of each of its weights.
    pub fn select(&self, features: &[u32]) -> (Self, Vec<u32>) {
        let places = features.iter().flat_map(|&feature| self.places(feature));
        let all = || Self { features: features.len(), ..self.clone() };
        let own = if self.starts.is_empty() { all() } else { self.listing(features) };
        (own, places.map(|place| place as u32).collect())
    }

    /// The layout of just these `features`, which exist, with a list for each.
    pub(crate) fn listing(&self, features: &[u32]) -> Self {
        let mut own = Builder::new(self.labels);
        for &feature in features {
            match self.place_labels.get(self.places(feature)) {
                Some(labels) => own.place_labels.extend_from_slice(labels),
                None => own.place_labels.extend(0..self.labels as u16),
            }
            own.starts.push(own.place_labels.len() as u32);
        }
        own.unused = own.place_labels.iter().filter(|&&label| label == UNUSED).count();
        own.finish()
    }

    /// For saving: where each feature starts and the last one ends, and the label of each place.
    /// Both are empty for [`Self::all`]. Only the layouts of [`Weights::pruned`](crate::Weights::pruned)
    /// and of [`Self::from_parts`] can be restored from them.
    pub fn parts(&self) -> (&[u32], &[u16]) {
        (&self.starts, &self.place_labels)
    }

    /// The number of labels.
    pub fn labels(&self) -> usize {
        self.labels
    }

    /// The number of features.
    pub fn features(&self) -> usize {
        self.features
    }

    /// The length of a vector of weights.
    pub fn size(&self) -> usize {
        self.starts.last().map_or(self.features * self.labels, |&end| end as usize)
    }

    /// The number of pairs that have a weight.
    pub fn parameters(&self) -> usize {
        self.size() - self.unused
    }

    /// The places of one feature; none for a feature past the last.
    #[inline(always)]
    pub fn places(&self, feature: u32) -> Range<usize> {
        let feature = feature as usize;
        match self.starts.get(feature..feature + 2) {
            Some(&[start, end]) => start as usize..end as usize,
            _ if feature < self.features => feature * self.labels..(feature + 1) * self.labels,
            _ => 0..0,
        }
    }

    /// The label and place of each of a feature's weights.
    #[inline(always)]
    pub fn pairs(&self, feature: u32) -> impl Iterator<Item = (usize, usize)> {
        self.places(feature).enumerate().filter_map(|(index, place)| {
            match self.place_labels.get(place) {
                None => Some((index, place)),
                Some(&label) => (label != UNUSED).then_some((usize::from(label), place)),
            }
        })
    }

    /// Whether a place in a full row holds a parameter.
    #[inline(always)]
    pub(crate) fn is_used(&self, place: usize) -> bool {
        self.unused == 0 || self.place_labels[place] != UNUSED
    }

    /// The place of one pair's weight, if it has one.
    #[inline(always)]
    pub fn place(&self, feature: u32, label: u32) -> Option<usize> {
        let places = self.places(feature);
        if places.len() == self.labels {
            let place = places.start + label as usize;
            return (place < places.end && self.is_used(place)).then_some(place);
        }
        places.into_iter().find(|&place| u32::from(self.place_labels[place]) == label)
    }

    /// Sets to 0 those of the `places` that hold no parameter. `values` has an entry for each.
    pub(crate) fn clear_unused<F: Real>(&self, places: Range<usize>, values: &mut [F]) {
        let labels = self.place_labels.get(places).filter(|_| self.unused > 0).unwrap_or_default();
        dispatch!(_simd => for (value, &label) in values.iter_mut().zip(labels) {
            *value = if label == UNUSED { F::ZERO } else { *value };
        });
    }
}

/// A [`Layout`] of lists, feature by feature.
pub(crate) struct Builder {
    labels: usize,
    starts: Vec<u32>,
    place_labels: Vec<u16>,
    unused: usize,
}

impl Builder {
    pub(crate) fn new(labels: usize) -> Self {
        Self { labels, starts: vec![0], place_labels: Vec::new(), unused: 0 }
    }

    /// Adds a feature with the labels in `list`, which ascend, in a `full` row or as they are.
    #[inline]
    pub(crate) fn push(&mut self, list: &[u16], full: bool) -> Result<(), ShapeError> {
        let start = self.place_labels.len();
        if full {
            self.place_labels.resize(start + self.labels, UNUSED);
            self.unused += self.labels - list.len();
            list.iter().for_each(|&label| self.place_labels[start + usize::from(label)] = label);
        } else {
            list.iter().for_each(|&label| self.place_labels.push(label));
        }
        self.starts.push(self.place_labels.len() as u32);
        check(self.labels, self.place_labels.len())
    }

    pub(crate) fn finish(self) -> Layout {
        let Self { labels, starts, place_labels, unused } = self;
        let features = starts.len() - 1;
        Layout {
            labels,
            features,
            starts: starts.into(),
            place_labels: place_labels.into(),
            unused,
        }
    }
}

#[inline]
fn check(labels: usize, size: usize) -> Result<(), ShapeError> {
    if !(1..=Layout::MAX_LABELS).contains(&labels) {
        return Err(ShapeError::Labels(labels));
    }
    if size > Layout::MAX_WEIGHTS { Err(ShapeError::TooLarge(size)) } else { Ok(()) }
}
