//! Changes to a fitted model that no step of EM can make.
//!
//! The commonest bad maximum has two states on one cluster and one state on two. Merging the first two and
//! splitting the third mends that. A column may also turn out to suit another family.

use std::sync::Arc;

use rand::RngExt;
use trellium_emissions::{Family, Term};

use super::Run;
use super::k_means::cluster;
use super::start::{Starts, VIEWS};
use crate::design::Arranged;
use crate::{Error, Hmm};

/// The steps that fit a family to known posteriors, before it is compared with others.
const STEPS: usize = 25;

/// The ways to merge two states of a model, and split one.
pub(super) struct Moves<'a> {
    starts: &'a Starts<'a>,
    model: &'a Hmm,
    /// The posteriors of the sample's frames.
    posteriors: Vec<f64>,
    /// Pairs of states, those that lose least by merging first.
    pairs: Vec<(usize, usize)>,
    /// States, those that have most to gain by splitting first.
    splits: Vec<usize>,
}

impl<'a> Moves<'a> {
    /// States are judged by their columns' variances alone. Each has one component.
    pub(super) fn new(starts: &'a Starts, model: &'a Hmm) -> Result<Self, Error> {
        let (run, parameters, states) = (starts.run, model.parameters(), model.shape().states);
        let all = model.posteriors_all(run.data)?;
        let posteriors = Vec::from_iter(
            starts.sample.iter().flat_map(|place| &all[place.frame * states..][..states]).copied(),
        );
        let counts = Vec::from_iter(
            (0..states).map(|state| posteriors[state..].iter().step_by(states).sum::<f64>() + 1e-9),
        );
        let columns = &run.plan.columns;
        // The log of the volume of two states taken as one, or of one state if i = j.
        let width = |i: usize, j: usize| -> f64 {
            let (left, right) =
                (counts[i] / (counts[i] + counts[j]), counts[j] / (counts[i] + counts[j]));
            let pooled = |column: usize| {
                let gap = parameters.mean(i)[column] - parameters.mean(j)[column];
                left * parameters.entry(i, column, column)
                    + right * parameters.entry(j, column, column)
                    + left * right * gap * gap
            };
            let varying = (0..run.shape.dimensions).filter(|&column| columns.varies[column]);
            varying
                .map(|column| (pooled(column) / columns.spreads[column].powi(2) + 1e-30).ln())
                .sum()
        };
        let widths = Vec::from_iter((0..states).map(|state| width(state, state)));
        let loss = |i: usize, j: usize| {
            (counts[i] + counts[j]) * width(i, j) - counts[i] * widths[i] - counts[j] * widths[j]
        };
        let mut pairs = Vec::from_iter(
            (0..states).flat_map(|i| (0..i).map(move |j| (loss(i, j) as f32, i, j))),
        );
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let promise = |state: usize| {
            (counts[state].ln() + widths[state] / run.shape.dimensions as f64 / 2.0) as f32
        };
        let mut splits = Vec::from_iter(0..states);
        splits.sort_by(|&a, &b| promise(b).total_cmp(&promise(a)));
        Ok(Self {
            starts,
            model,
            posteriors,
            pairs: pairs.into_iter().map(|(_, i, j)| (i, j)).collect(),
            splits,
        })
    }

    /// A start that differs from the model by one random move. The likelier moves are drawn more often.
    pub(super) fn get(&self, number: usize) -> Result<Hmm, Error> {
        let (random, states) = (&mut self.starts.random(!number >> 1), self.splits.len());
        let mut rank = |count: usize| (count as f64 * random.random::<f64>().powi(2)) as usize;
        let (kept, freed) = self.pairs[rank(self.pairs.len().min(states + 2))];
        let split = Some(self.splits[rank(states)]).filter(|&split| split != freed).unwrap_or(kept);
        let mut weights = self.posteriors.clone();
        weights.chunks_mut(states).for_each(|row| row[kept] += std::mem::take(&mut row[freed]));

        let members = Vec::from_iter(
            (0..self.starts.sample.len()).filter(|at| weights[at * states + split] > 0.3),
        );
        let own = |values: &Vec<f32>| members.iter().map(|&at| values[at]).collect();
        let features =
            Vec::from_iter(self.starts.view(random.random_range(0..VIEWS)).iter().map(own));
        for (at, _) in
            members.iter().zip(cluster(&features, 2, random)).filter(|&(_, side)| side == 1)
        {
            weights.swap(at * states + split, at * states + freed);
        }
        self.starts.estimate(&weights, self.model.terms().iter().map(|term| term.family.clone()))
    }
}

impl Run<'_> {
    /// The term number `index` with a `family`, after so many `steps` on frames with these `weights` on the states.
    /// `values` is its column of `data`.
    pub(super) fn fit_term(
        &self,
        data: &Arranged,
        (index, family): (usize, Arc<dyn Family>),
        values: &[f64],
        weights: &[f64],
        steps: usize,
    ) -> Term {
        let (design, states) = (&self.plan.design, self.shape.states);
        let moments = |state: usize| {
            let frames = values
                .iter()
                .zip(weights[state..].iter().step_by(states))
                .filter(|(value, _)| !value.is_nan());
            let total = frames.clone().map(|(_, weight)| weight).sum::<f64>() + f64::MIN_POSITIVE;
            let mean = frames.clone().map(|(value, weight)| weight / total * value).sum::<f64>();
            (mean, frames.map(|(value, weight)| weight / total * (value - mean).powi(2)).sum())
        };
        let mut term = Term::with_moments(
            design.others[index],
            family,
            &Vec::from_iter((0..states).map(moments)),
            design.regressors(),
        );
        term.fit(
            &data.observed[index],
            data.regressors(design),
            weights,
            (steps, self.em.prior_weight().max(0.01)),
        );
        term
    }

    /// What BIC charges for the parameters of some `terms`, in log-likelihood.
    pub(super) fn charge(&self, terms: &[Term]) -> f64 {
        0.5 * (self.data.frames() as f64).ln()
            * terms.iter().map(Term::free_parameters).sum::<usize>() as f64
    }

    /// `model` with the family for each column that BIC prefers, given the posteriors of its states; `None` if that changes none.
    pub(super) fn with_best_families(&self, model: &Hmm) -> Result<Option<Hmm>, Error> {
        if self.plan.candidates.iter().all(|own| own.families.len() == 1) {
            return Ok(None);
        }
        let (posteriors, data) = (model.posteriors_all(self.data)?, &self.expectation.data);
        let (mut parts, mut has_changed) = ((*model.parts).clone(), false);
        for (index, (term, candidates)) in parts
            .terms
            .iter_mut()
            .zip(&self.plan.candidates)
            .enumerate()
            .filter(|(_, (_, own))| own.families.len() > 1)
        {
            let (observed, values) =
                (&data.observed[index], Vec::from_iter(self.data.column(term.column)));
            let judged = candidates.families.iter().map(|family| {
                let fitted =
                    self.fit_term(data, (index, family.clone()), &values, &posteriors, STEPS);
                let mut scores = vec![0.0; posteriors.len()];
                fitted.add_scores(
                    (observed, &fitted.table(observed)),
                    0..data.frames,
                    data.regressors(&self.plan.design),
                    &mut scores,
                );
                (
                    trellium_simd::dot(&scores, &posteriors)
                        - self.charge(std::slice::from_ref(&fitted)),
                    fitted,
                )
            });
            if let Some((_, best)) = judged
                .max_by(|a, b| a.0.total_cmp(&b.0))
                .filter(|(_, best)| !Arc::ptr_eq(&best.family, &term.family))
            {
                (*term, has_changed) = (best, true);
            }
        }
        has_changed.then(|| Hmm::from_parts(parts)).transpose()
    }
}
