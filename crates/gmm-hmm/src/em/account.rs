//! The account of a fit: its notes, its order of states and its number of parameters.

use super::floor::Clipped;
use super::reseed::{EMPTY, frames_needed};
use super::{FirstState, Fit, Group, Note, Run};
use crate::parts::Parts;
use crate::{Covariance, Error, Hmm, Shape};

impl Run<'_> {
    /// Notes what is empty, and what rests on the floor. Returns
    /// [`Report::unearned`](crate::Report::unearned).
    pub(super) fn examine(
        &self,
        counts: &[f64],
        clipped: &[Clipped],
        notes: &mut Vec<Note>,
    ) -> f64 {
        let mut unearned = 0.0;
        let mixtures = self.shape.mixtures;
        for (state, counts) in counts.chunks(mixtures).enumerate() {
            if counts.iter().sum::<f64>() < EMPTY {
                notes.push(Note::Empty { state, component: None });
                continue;
            }
            for (number, &frames) in counts.iter().enumerate() {
                let component = (mixtures > 1).then_some(number);
                if frames < EMPTY {
                    notes.push(Note::Empty { state, component });
                } else if let Some(Clipped { directions, columns }) =
                    clipped.get(state * mixtures + number)
                {
                    if frames
                        < frames_needed(self.plan.design.gaussian_shape(self.shape))
                            + self.plan.design.regressors() as f64
                    {
                        unearned += frames * *directions as f64 * self.floor.depth;
                    }
                    let columns: Vec<_> = columns
                        .iter()
                        .map(|&at| self.plan.design.gaussian[at])
                        .filter(|&column| !self.plan.gaussians.explains(column))
                        .collect();
                    if !columns.is_empty() {
                        notes.push(Note::Floored { state, component, columns, frames });
                    }
                }
            }
        }
        unearned
    }

    /// Orders each state's components, and an ergodic model's states, by their means: by the first
    /// column, then by the next.
    pub(super) fn sort(&self, fit: &mut Fit) -> Result<(), Error> {
        let (parameters, mixtures) = (fit.model.parameters(), self.shape.mixtures);
        // The mean of a category's codes says little.
        let mut columns = Vec::from_iter(
            (0..self.shape.dimensions).filter(|&column| self.plan.columns.varies[column]),
        );
        columns.sort_by_key(|&column| {
            fit.model.term(column).is_some_and(|term| term.family.name() == "categorical")
        });
        let key = |components: &[usize], weight: &dyn Fn(usize) -> f64| -> Vec<f64> {
            let offset = |c: usize, column: usize| {
                parameters.mean(c)[column] - self.plan.columns.centres[column]
            };
            columns
                .iter()
                .map(|&column| components.iter().map(|&c| weight(c) * offset(c, column)).sum())
                .collect()
        };
        let compare =
            |a: Vec<f64>, b: Vec<f64>| a.partial_cmp(&b).unwrap_or(std::cmp::Ordering::Equal);
        let mut states: Vec<Vec<usize>> = (0..self.shape.states)
            .map(|state| (state * mixtures..).take(mixtures).collect())
            .collect();
        for components in &mut states {
            components.sort_by(|&a, &b| compare(key(&[a], &|_| 1.0), key(&[b], &|_| 1.0)));
        }
        if self.has_free_states() {
            let weight = |component: usize| parameters.weights[component];
            states.sort_by(|a, b| compare(key(a, &weight), key(b, &weight)));
        }
        let order = states.concat();
        let mut place = vec![0; order.len()];
        order.iter().enumerate().for_each(|(new, &old)| place[old] = new);
        for note in &mut fit.report.notes {
            if let Note::Reseeded { state, component, .. }
            | Note::Empty { state, component }
            | Note::Floored { state, component, .. } = note
            {
                let new = place[*state * mixtures + component.unwrap_or(0)];
                (*state, *component) = (new / mixtures, component.map(|_| new % mixtures));
            }
        }
        fit.model = Hmm::from_parts(fit.model.parts.reordered(&order))?;
        Ok(())
    }

    /// The parameters that EM may change: not the fixed groups, nor what the start rules out.
    pub(super) fn free_parameters(&self, parts: &Parts) -> usize {
        let (start, shape @ Shape { states, .. }, dimensions) =
            (&parts.gaussians, parts.gaussians.shape, parts.design.gaussian.len());
        let allowed =
            |rows: &[f64], count: usize| rows.iter().filter(|&&p| p > 0.0).count() - count;
        let per_covariance = match shape.covariance {
            Covariance::Full | Covariance::Tied => dimensions * (dimensions + 1) / 2,
            Covariance::Diag => dimensions,
            Covariance::Spherical => dimensions.min(1),
        };
        let groups = [
            (
                Group::Start,
                if self.em.first_state == FirstState::Learnt {
                    allowed(&start.start, 1)
                } else {
                    0
                },
            ),
            (Group::Transitions, allowed(&start.transitions, states)),
            (Group::Weights, allowed(&start.weights, states) * dimensions.min(1)),
            (
                Group::Means,
                shape.components() * dimensions
                    + parts.slopes.len()
                    + parts.terms.iter().map(|term| term.free_parameters()).sum::<usize>(),
            ),
            (Group::Covariances, shape.components() / shape.sharing() * per_covariance),
        ];
        groups
            .into_iter()
            .filter(|&(group, _)| self.em.updates(group))
            .map(|(_, count)| count)
            .sum()
    }
}
