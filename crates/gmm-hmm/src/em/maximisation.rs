//! The M step: the parameters that make the expected complete log-likelihood largest.

use super::floor::{Clipped, Floor};
use super::{Em, Group};
use crate::covariance::constrain;
use crate::kernel::{Accumulator, Moments};
use crate::{Parameters, Shape};

/// A component with fewer expected frames keeps its mean and covariance.
const NO_FRAMES: f64 = 1e-100;
/// A mean whose squared distance from the centre is this many variances has cost the covariance
/// five of its sixteen digits.
const FAR: f64 = 1e5;

/// The weighted sample of each component.
#[derive(Debug)]
pub(super) struct Estimates {
    /// n = Σ γ.
    pub(super) counts: Vec<f64>,
    /// ȳ = Σ γ·y / n.
    pub(super) means: Vec<f64>,
    /// S = Σ γ·(y − ȳ)(y − ȳ)ᵀ / n.
    pub(super) covariances: Vec<f64>,
    /// Whether the moments should be taken again, around `means`.
    pub(super) is_imprecise: bool,
}

impl Estimates {
    /// A component without frames gets its values in `current`.
    pub(super) fn new(
        accumulator: &Accumulator,
        moments: &Moments,
        current: &Parameters,
        floor: &Floor,
    ) -> Self {
        let shape = current.shape;
        let (mut means, mut covariances) = (current.means.clone(), current.covariances.clone());
        let (mut shift, mut squares) =
            (vec![0.0; shape.dimensions], vec![0.0; shape.covariance_len()]);
        let (mut counts, mut is_imprecise) = (Vec::new(), false);
        let components = means.chunks_mut(shift.len()).zip(covariances.chunks_mut(squares.len()));
        for (component, (mean, covariance)) in components.enumerate() {
            let count = accumulator.read(moments, component, &mut shift, &mut squares);
            counts.push(count);
            shift.iter_mut().chain(&mut squares).for_each(|sum| *sum /= count);
            if count < NO_FRAMES || !squares.iter().all(|square| square.abs() < 1e210) {
                continue;
            }
            add_outer(shape, &mut squares, -1.0, &shift);
            covariance.copy_from_slice(&squares);
            for (column, centre) in accumulator.centre(component).iter().enumerate() {
                mean[column] = centre + shift[column];
                let variance = squares[column * shape.diagonal_step()].max(floor.variance(column));
                is_imprecise |= shift[column].powi(2) > FAR * variance && mean[column] != *centre;
            }
        }
        Self { counts, means, covariances, is_imprecise }
    }
}

/// matrix += scale · v·vᵀ, on the entries that a covariance stores.
fn add_outer(shape: Shape, matrix: &mut [f64], scale: f64, v: &[f64]) {
    if shape.has_matrices() {
        for (row, left) in matrix.chunks_mut(v.len()).zip(v) {
            row.iter_mut().zip(v).for_each(|(entry, right)| *entry += scale * (left * right));
        }
    } else {
        matrix.iter_mut().zip(v).for_each(|(entry, v)| *entry += scale * (v * v));
    }
}

/// Sets each row of probabilities to its counts' shares. A row without counts stays.
pub(super) fn normalise(probabilities: &mut [f64], counts: &[f64], width: usize) {
    for (row, counts) in probabilities.chunks_mut(width).zip(counts.chunks(width)) {
        let total: f64 = counts.iter().sum();
        if total > NO_FRAMES {
            row.iter_mut()
                .zip(counts)
                .for_each(|(probability, count)| *probability = count / total);
        }
    }
}

/// Updates the groups that are not fixed, and returns what the floor did to each component.
pub(super) fn maximise(
    em: &Em,
    parameters: &mut Parameters,
    (start, transitions): (&[f64], &[f64]),
    estimates: &Estimates,
    floor: &Floor,
) -> Vec<Clipped> {
    let shape = parameters.shape;
    if em.updates(Group::Start) {
        normalise(&mut parameters.start, start, shape.states);
    }
    if em.updates(Group::Transitions) {
        normalise(&mut parameters.transitions, transitions, shape.states);
    }
    if em.updates(Group::Weights) {
        normalise(&mut parameters.weights, &estimates.counts, shape.mixtures);
    }
    if em.updates(Group::Means) {
        parameters.means.copy_from_slice(&estimates.means);
    }
    if !em.updates(Group::Covariances) {
        return vec![Clipped::default(); shape.components()];
    }
    // Σ = S + (ȳ − μ)(ȳ − μ)ᵀ, where the second term is 0 unless the means are fixed.
    parameters.covariances.copy_from_slice(&estimates.covariances);
    if !em.updates(Group::Means) {
        let offsets: Vec<f64> =
            estimates.means.iter().zip(&parameters.means).map(|(y, m)| y - m).collect();
        let covariances = parameters.covariances.chunks_mut(shape.covariance_len());
        for (covariance, offset) in covariances.zip(offsets.chunks(shape.dimensions)) {
            add_outer(shape, covariance, 1.0, offset);
        }
    }
    constrain(shape, &mut parameters.covariances, &estimates.counts);
    let mut clipped = Vec::new();
    for shared in parameters.covariances.chunks_mut(shape.covariance_len() * shape.sharing()) {
        let (first, copies) = shared.split_at_mut(shape.covariance_len());
        clipped.extend(std::iter::repeat_n(floor.apply(first), shape.sharing()));
        copies.chunks_mut(first.len()).for_each(|copy| copy.copy_from_slice(first));
    }
    clipped
}
