//! Keeping dense, large-valued features from slowing dual coordinate ascent.
//!
//! A visit's step shrinks with ‖x‖² / `l2`, so one column of incomes beside a text would stop all
//! progress. Such a feature gets the penalty s·`l2`, of which all but `l2` is a proximal term.
//! Its centre moves to the weights after each pass, so at the fixed point that part vanishes.

use trellium_sparse::Scales;

pub(super) struct Proximal {
    /// The dense features, in the order in which they end every row.
    features: Vec<u32>,
    /// 1 / s for each, chosen so that together they add at most about 1 to ‖x‖².
    shares: Vec<f32>,
    /// A weight for each of them and each class.
    centres: Vec<f32>,
    classes: usize,
}

impl Proximal {
    pub(super) fn new(scales: &Scales, dense: &[(u32, f64)], classes: usize) -> Self {
        let share = |id: u32| (dense.len() as f64 * scales.mean_square(id as usize)).recip();
        Self {
            features: dense.iter().map(|&(id, _)| id).collect(),
            shares: dense.iter().map(|&(id, _)| share(id).min(1.0) as f32).collect(),
            centres: vec![0.0; dense.len() * classes],
            classes,
        }
    }

    /// 1 / s for the feature at `index` in a row of `length` features.
    #[inline(always)]
    pub(super) fn share(&self, index: usize, length: usize) -> f32 {
        *self.shares.get((index + self.shares.len()).wrapping_sub(length)).unwrap_or(&1.0)
    }

    pub(super) fn rescale(&mut self, factor: f32) {
        self.centres.iter_mut().for_each(|centre| *centre *= factor);
    }

    /// What the pull of the centres adds to the gap.
    pub(super) fn gap(&self, weights: &[f32], l2: f64) -> f64 {
        let term = |((place, share), &centre): ((usize, f32), &f32)| {
            l2 * f64::from((1.0 - share) * (weights[place] - centre)).powi(2) / f64::from(share)
        };
        places(&self.features, &self.shares, self.classes).zip(&self.centres).map(term).sum()
    }

    /// Moves the centres to `weights`, which follow. `unshrunk` is empty unless there is an L1
    /// penalty, which is `threshold` times `l2`.
    pub(super) fn advance(&mut self, weights: &mut [f32], unshrunk: &mut [f32], threshold: f32) {
        let places = places(&self.features, &self.shares, self.classes);
        for ((place, share), centre) in places.zip(&mut self.centres) {
            let shift =
                (1.0 - share) * (weights[place] - std::mem::replace(centre, weights[place]));
            let sum = unshrunk.get_mut(place).unwrap_or(&mut weights[place]);
            *sum += shift;
            weights[place] = *sum - sum.min(share * threshold).max(-share * threshold);
        }
    }
}

/// The place of each weight of `features`, with its feature's share.
fn places(features: &[u32], shares: &[f32], classes: usize) -> impl Iterator<Item = (usize, f32)> {
    let weights = move |(&id, &share): (&u32, &f32)| {
        (0..classes).map(move |at| (id as usize * classes + at, share))
    };
    features.iter().zip(shares).flat_map(weights)
}
