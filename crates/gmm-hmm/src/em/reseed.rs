//! Putting states and components that have lost all their frames back to work.

use super::{Columns, Em, Group, Note, Topology};
use crate::{Covariance, Parameters, Shape};

/// A state or component with fewer expected frames is empty.
pub(super) const EMPTY: f64 = 0.05;

/// How many frames give a component a covariance that is not singular.
pub(super) fn frames_needed(shape: Shape) -> f64 {
    match shape.covariance {
        Covariance::Full => shape.dimensions as f64 + 1.0,
        Covariance::Diag | Covariance::Spherical => 2.0,
        Covariance::Tied => 1.0,
    }
}

/// Splits the busiest state or component for the sake of each empty one. Each gets one such
/// chance: if it empties again, the data has no use for it.
pub(super) struct Reseeder<'a> {
    pub(super) em: &'a Em,
    pub(super) columns: &'a Columns,
    pub(super) notes: Vec<Note>,
}

impl Reseeder<'_> {
    /// Returns whether anything changed. `counts` are the components' expected frames.
    pub(super) fn reseed(
        &mut self,
        parameters: &mut Parameters,
        counts: &[f64],
        iteration: usize,
    ) -> bool {
        let emissions = [Group::Weights, Group::Means, Group::Covariances];
        if self.em.start.is_some() || !emissions.into_iter().all(|group| self.em.updates(group)) {
            return false;
        }
        let Shape { states, mixtures, .. } = parameters.shape;
        let chain_is_free = self.em.topology == Topology::Ergodic
            && self.em.updates(Group::Start)
            && self.em.updates(Group::Transitions);
        let (enough, before) = (2.0 * frames_needed(parameters.shape), self.notes.len());
        let mut counts = counts.to_vec();
        let mut totals: Vec<f64> =
            counts.chunks(mixtures).map(|counts| counts.iter().sum()).collect();
        for state in 0..states {
            if totals[state] < EMPTY {
                if chain_is_free
                    && let Some(donor) = donor(&totals, enough * mixtures as f64)
                    && self.claim(iteration, state, None)
                {
                    self.split_state(parameters, donor, state);
                    totals[donor] /= 2.0;
                }
                continue;
            }
            let first = state * mixtures;
            for component in 0..mixtures {
                if counts[first + component] < EMPTY
                    && let Some(donor) = donor(&counts[first..][..mixtures], enough)
                    && self.claim(iteration, state, Some(component))
                {
                    let (from, to) = (first + donor, first + component);
                    let half = parameters.weights[from].midpoint(parameters.weights[to]);
                    (parameters.weights[from], parameters.weights[to]) = (half, half);
                    self.split_component(parameters, from, to);
                    counts[from] /= 2.0;
                }
            }
        }
        self.notes.len() > before
    }

    /// Notes a reseeding, unless this place has had its chance.
    fn claim(&mut self, iteration: usize, state: usize, component: Option<usize>) -> bool {
        let same = |note: &Note| matches!(note, Note::Reseeded { state: s, component: c, .. } if (*s, *c) == (state, component));
        let is_new = !self.notes.iter().any(same);
        self.notes.extend(is_new.then_some(Note::Reseeded { iteration, state, component }));
        is_new
    }

    /// Makes two copies of a component, half a deviation to each side along its widest column.
    fn split_component(&self, parameters: &mut Parameters, from: usize, to: usize) {
        parameters.copy_component(from, to);
        let size = parameters.shape.dimensions;
        let variances: Vec<f64> = parameters.variances(from).collect();
        let width = |&column: &usize| variances[column].sqrt() / self.columns.spreads[column];
        let varying = (0..size).filter(|&column| self.columns.varies[column]);
        if let Some(widest) = varying.max_by(|a, b| width(a).total_cmp(&width(b))) {
            for column in 0..size {
                let covariance = match parameters.shape.has_matrices() {
                    true => parameters.covariance(from)[widest * size + column],
                    false => {
                        if column == widest {
                            variances[widest]
                        } else {
                            0.0
                        }
                    }
                };
                let step = 0.5 * covariance / variances[widest].sqrt();
                parameters.means[from * size + column] -= step;
                parameters.means[to * size + column] += step;
            }
        }
    }

    /// Makes two copies of a state, which leave as it did and share what entered it.
    fn split_state(&self, parameters: &mut Parameters, from: usize, to: usize) {
        let Shape { states, mixtures, .. } = parameters.shape;
        for component in 0..mixtures {
            self.split_component(
                parameters,
                from * mixtures + component,
                to * mixtures + component,
            );
        }
        parameters.weights.copy_within(from * mixtures..(from + 1) * mixtures, to * mixtures);
        parameters.transitions.copy_within(from * states..(from + 1) * states, to * states);
        for row in parameters.transitions.chunks_mut(states).chain([&mut parameters.start[..]]) {
            let half = row[from].midpoint(row[to]);
            (row[from], row[to]) = (half, half);
        }
    }
}

/// The place with the most frames, if it has `enough` for two.
fn donor(counts: &[f64], enough: f64) -> Option<usize> {
    let able = (0..counts.len()).filter(|&at| counts[at] >= enough);
    able.max_by(|&a, &b| counts[a].total_cmp(&counts[b]))
}
