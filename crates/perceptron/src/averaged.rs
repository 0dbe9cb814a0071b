//! Averaging that costs nothing for the weights that a step leaves alone.

use trellium_simd::paged_zeros;

/// A weight vector, and its average over all steps so far.
///
/// A change δ made after s of S steps is present in the last S − s of them. So the average is
/// w − (Σ s·δ)/S, and only that sum needs keeping.
#[derive(Clone, Debug)]
pub struct Averaged {
    current: Vec<f32>,
    /// Σ s·δ for each weight.
    lateness: Vec<f32>,
    steps: u64,
    /// If not, the steps are not counted, and the average is the last vector.
    is_averaged: bool,
}

impl Averaged {
    pub(crate) fn new(current: Vec<f32>, is_averaged: bool) -> Self {
        Self { lateness: paged_zeros(current.len()), current, steps: 0, is_averaged }
    }

    /// The weights after the last step.
    pub fn current(&self) -> &[f32] {
        &self.current
    }

    #[inline]
    pub(crate) fn add(&mut self, place: usize, change: f32) {
        self.current[place] += change;
        self.lateness[place] += self.steps as f32 * change;
    }

    pub(crate) fn end_step(&mut self) {
        self.steps += u64::from(self.is_averaged);
    }

    /// The mean of the weights after each step.
    pub fn into_average(mut self) -> Vec<f32> {
        let steps = self.steps.max(1) as f32;
        self.current
            .iter_mut()
            .zip(self.lateness)
            .for_each(|(weight, late)| *weight -= late / steps);
        self.current
    }
}
