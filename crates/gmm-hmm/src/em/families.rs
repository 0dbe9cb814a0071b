//! Fitting a family to known posteriors, and choosing among families by BIC.

use std::sync::Arc;

use trellium_emissions::{Family, Term};

use super::run::Run;
use crate::design::Arranged;
use crate::{Error, Hmm};

/// The steps that fit a family to known posteriors, before it is compared with others.
const STEPS: usize = 25;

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
        let (design, states) = (&self.plan.design, weights.len() / values.len());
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
    /// The families that it has start with a `handicap`.
    pub(super) fn with_best_families(
        &self,
        model: &Hmm,
        handicap: f64,
    ) -> Result<Option<Hmm>, Error> {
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
                        - self.charge(std::slice::from_ref(&fitted))
                        - handicap * f64::from(Arc::ptr_eq(family, &term.family)),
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
