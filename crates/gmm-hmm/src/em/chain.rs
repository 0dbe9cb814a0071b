//! The M step of the first state and the transitions.

use nalgebra::{DMatrix, DVector};

use super::statistics::NO_FRAMES;

/// The most rounds of the fixed-point iteration under [`FirstState::Stationary`].
const ROUNDS: usize = 8;

/// Where the probabilities of a sequence's first state come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "files", derive(serde::Serialize, serde::Deserialize))]
pub enum FirstState {
    /// The first frames of the sequences.
    #[default]
    Learnt,
    /// The transitions: they are the chain's stationary distribution.
    Stationary,
    /// Every state is equally likely.
    Uniform,
}

/// What a prior of so many frames adds to the count of each entry of a `row` that is not ruled out.
fn pseudo_count(row: &[f64], prior: f64) -> f64 {
    prior / row.iter().filter(|&&probability| probability > 0.0).count() as f64
}

/// The `counts` of some rows of `probabilities`, with those of the prior.
pub(super) fn with_prior(
    probabilities: &[f64],
    counts: &[f64],
    width: usize,
    prior: f64,
) -> Vec<f64> {
    let mut counts = counts.to_vec();
    for (row, counts) in
        probabilities.chunks(width).zip(counts.chunks_mut(width)).filter(|_| prior > 0.0)
    {
        let extra = pseudo_count(row, prior);
        counts
            .iter_mut()
            .zip(row)
            .filter(|&(_, &probability)| probability > 0.0)
            .for_each(|(count, _)| *count += extra);
    }
    counts
}

/// The log of that prior.
pub(super) fn log_prior(probabilities: &[f64], width: usize, prior: f64) -> f64 {
    let logs = |row: &[f64]| {
        row.iter()
            .filter(|&&probability| probability > 0.0)
            .map(|probability| probability.ln())
            .sum::<f64>()
    };
    probabilities
        .chunks(width)
        .filter(|_| prior > 0.0)
        .map(|row| pseudo_count(row, prior) * logs(row))
        .sum()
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

/// (I − A + U)⁻¹, where U holds ones. Its columns sum to the stationary distribution π, if there is only one.
fn fundamental(transitions: &[f64], states: usize) -> Option<DMatrix<f64>> {
    (DMatrix::identity(states, states) - DMatrix::from_row_slice(states, states, transitions))
        .add_scalar(1.0)
        .try_inverse()
}

/// The distribution π with π·A = π, if the `transitions` A are `states` × `states` and have just one.
pub fn stationary(transitions: &[f64], states: usize) -> Option<Vec<f64>> {
    if states.checked_pow(2) != Some(transitions.len()) {
        return None;
    }
    let shares = fundamental(transitions, states)?.row_sum();
    let total: f64 = shares.iter().map(|share| share.max(0.0)).sum();
    ((total - 1.0).abs() < 1e-6)
        .then(|| shares.iter().map(|share| share.max(0.0) / total).collect())
}

/// Raises Σ `counts`·ln A + Σ `firsts`·ln π(A). A change dA moves π by π·dA·Z, with Z the fundamental matrix, so at
/// the maximum Aᵢⱼ ∝ countsᵢⱼ + Aᵢⱼ·πᵢ·(Z·(firsts / π))ⱼ. Each round goes toward that, as far as it gains.
pub(super) fn maximise_stationary(
    transitions: &mut [f64],
    counts: &[f64],
    firsts: &[f64],
) -> Option<()> {
    let states = firsts.len();
    let objective = |transitions: &[f64]| {
        let start = stationary(transitions, states)?;
        let terms = counts
            .iter()
            .zip(transitions)
            .chain(firsts.iter().zip(&start))
            .filter(|&(&count, _)| count > 0.0);
        Some(terms.map(|(count, probability)| count * probability.ln()).sum::<f64>())
    };
    for _ in 0..ROUNDS {
        let (start, before) = (stationary(transitions, states)?, objective(transitions)?);
        let ratios = firsts.iter().zip(&start).map(|(first, share)| first / share.max(1e-300));
        let pulls = fundamental(transitions, states)? * DVector::from_iterator(states, ratios);
        // A constant in the pulls changes no maximum, and this one keeps them positive.
        let pull =
            |at: usize| transitions[at] * start[at / states] * (pulls[at % states] - pulls.min());
        let mut target = transitions.to_vec();
        normalise(
            &mut target,
            &Vec::from_iter((0..counts.len()).map(|at| counts[at] + pull(at))),
            states,
        );
        let toward = |share: f64| {
            Vec::from_iter(
                transitions.iter().zip(&target).map(|(from, to)| from + share * (to - from)),
            )
        };
        let next =
            [1.0, 0.5, 0.1].into_iter().map(toward).find(|next| objective(next) > Some(before))?;
        transitions.copy_from_slice(&next);
    }
    Some(())
}
