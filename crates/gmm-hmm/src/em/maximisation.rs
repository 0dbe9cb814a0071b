//! The M step: the parameters that make the expected complete log-likelihood largest.

use std::borrow::Cow;

use nalgebra::{DMatrix, DVector};

use super::chain::{FirstState, log_prior, maximise_stationary, normalise, stationary, with_prior};
use super::floor::{Clipped, Floor};
use super::statistics::{Statistics, add_outer};
use super::{Em, Group};
use crate::Parameters;
use crate::covariance::{constrain, stored};
use crate::parts::Parts;

/// Updates the groups that are not fixed, and returns what the floor did to each component.
pub(super) fn maximise(
    em: &Em,
    parts: &mut Parts,
    statistics: &Statistics,
    floor: &Floor,
) -> Vec<Clipped> {
    maximise_chain(em, &mut parts.gaussians, statistics);
    for (term, sums) in
        parts.terms.iter_mut().zip(&statistics.terms).filter(|_| em.updates(Group::Means))
    {
        term.maximise(sums, em.prior_weight(), &parts.design.regression.reach);
    }
    if parts.design.gaussian.is_empty() {
        return Vec::new();
    }
    let statistics = if parts.slopes.is_empty() {
        Cow::Borrowed(statistics)
    } else {
        Cow::Owned(regress(em, parts, statistics))
    };
    maximise_gaussians(em, &mut parts.gaussians, &statistics, floor)
}

/// What the prior adds to the log-likelihood that EM raises.
pub(super) fn penalty(em: &Em, parts: &Parts) -> f64 {
    let (Parameters { shape, start, transitions, .. }, prior) =
        (&parts.gaussians, em.prior_weight());
    let first = if em.first_state == FirstState::Learnt {
        log_prior(start, shape.states, prior)
    } else {
        0.0
    };
    first
        + log_prior(transitions, shape.states, prior)
        + parts.terms.iter().map(|term| term.log_prior(prior)).sum::<f64>()
}

fn maximise_chain(em: &Em, parameters: &mut Parameters, statistics: &Statistics) {
    let (states, prior) = (parameters.shape.states, em.prior_weight());
    if em.updates(Group::Start) && em.first_state == FirstState::Learnt {
        let counts = with_prior(&parameters.start, &statistics.start, states, prior);
        normalise(&mut parameters.start, &counts, states);
    }
    if em.updates(Group::Transitions) {
        let counts = with_prior(&parameters.transitions, &statistics.transitions, states, prior);
        if em.first_state == FirstState::Stationary {
            maximise_stationary(&mut parameters.transitions, &counts, &statistics.start);
        } else {
            normalise(&mut parameters.transitions, &counts, states);
        }
    }
    set_first_state(em, parameters);
}

/// Gives the first state its probabilities, where they are not learnt.
pub(super) fn set_first_state(em: &Em, parameters: &mut Parameters) {
    let states = parameters.shape.states;
    match em.first_state {
        FirstState::Uniform => parameters.start.fill(1.0 / states as f64),
        FirstState::Stationary if let Some(start) = stationary(&parameters.transitions, states) => {
            parameters.start = start
        }
        _ => {}
    }
}

/// Weighted least squares, from the joint moments of the regressors z and the Gaussian columns y: B = S_yz·S_zz⁻¹.
/// Returns the statistics of y − B·z.
fn regress(em: &Em, parts: &mut Parts, joint: &Statistics) -> Statistics {
    let (shape, count) = (parts.gaussians.shape, parts.design.regressors());
    let (size, all) = (shape.dimensions, shape.dimensions + count);
    let mut residuals = Statistics { means: Vec::new(), covariances: Vec::new(), ..joint.clone() };
    let moments = joint.means.chunks(all).zip(joint.covariances.chunks(all * all));
    for (slopes, (mean, covariance)) in parts.slopes.chunks_mut(size * count).zip(moments) {
        let covariance = DMatrix::from_row_slice(all, all, covariance);
        let among =
            covariance.view((0, 0), (count, count)) + DMatrix::identity(count, count) * 1e-10;
        if em.updates(Group::Means)
            && let Some(factor) = among.cholesky()
        {
            slopes.copy_from_slice(
                factor.solve(&covariance.view((0, count), (count, size))).as_slice(),
            );
        }
        let mut map = DMatrix::zeros(size, all);
        map.columns_mut(0, count).copy_from(&-DMatrix::from_row_slice(size, count, slopes));
        map.columns_mut(count, size).fill_with_identity();
        let spread = &map * covariance * map.transpose();
        residuals.means.extend(&(map * DVector::from_column_slice(mean)));
        residuals.covariances.extend(stored(shape, |i, j| spread[(i, j)].midpoint(spread[(j, i)])));
    }
    residuals
}

fn maximise_gaussians(
    em: &Em,
    parameters: &mut Parameters,
    statistics: &Statistics,
    floor: &Floor,
) -> Vec<Clipped> {
    let shape = parameters.shape;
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
