//! The M step: the parameters that make the expected complete log-likelihood largest.

use super::floor::{Clipped, Floor};
use super::statistics::{NO_FRAMES, Statistics, add_outer};
use super::{Em, Group};
use crate::Parameters;
use crate::covariance::constrain;

/// Sets each row of probabilities to its counts' shares. A row without counts stays.
fn normalise(probabilities: &mut [f64], counts: &[f64], width: usize) {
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
    statistics: &Statistics,
    floor: &Floor,
) -> Vec<Clipped> {
    let shape = parameters.shape;
    if em.updates(Group::Start) {
        normalise(&mut parameters.start, &statistics.start, shape.states);
    }
    if em.updates(Group::Transitions) {
        normalise(&mut parameters.transitions, &statistics.transitions, shape.states);
    }
    if em.updates(Group::Weights) {
        normalise(&mut parameters.weights, &statistics.counts, shape.mixtures);
    }
    if em.updates(Group::Means) {
        parameters.means.copy_from_slice(&statistics.means);
    }
    if !em.updates(Group::Covariances) {
        return vec![Clipped::default(); shape.components()];
    }
    // Σ = S + (ȳ − μ)(ȳ − μ)ᵀ, where the second term is 0 unless the means are fixed.
    parameters.covariances.copy_from_slice(&statistics.covariances);
    if !em.updates(Group::Means) {
        let offsets: Vec<f64> =
            statistics.means.iter().zip(&parameters.means).map(|(y, m)| y - m).collect();
        let covariances = parameters.covariances.chunks_mut(shape.covariance_len());
        for (covariance, offset) in covariances.zip(offsets.chunks(shape.dimensions)) {
            add_outer(shape, covariance, 1.0, offset);
        }
    }
    constrain(shape, &mut parameters.covariances, &statistics.counts);
    let mut clipped = Vec::new();
    for shared in parameters.covariances.chunks_mut(shape.covariance_len() * shape.sharing()) {
        let (first, copies) = shared.split_at_mut(shape.covariance_len());
        clipped.extend(std::iter::repeat_n(floor.apply(first), shape.sharing()));
        copies.chunks_mut(first.len()).for_each(|copy| copy.copy_from_slice(first));
    }
    clipped
}
