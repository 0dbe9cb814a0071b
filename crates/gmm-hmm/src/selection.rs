//! Choosing the numbers of states and components.

use std::ops::{ControlFlow, RangeInclusive};

use crate::shape::check_count;
use crate::{
    ClassifierFit, Em, Error, Expect, Fit, Hmm, MAX_CANDIDATES, Progress, Report, Sample,
    Sequences, Stopped,
};

/// An information criterion: lower is better.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Criterion {
    /// 2·parameters − 2·log-likelihood.
    Aic,
    /// ln(frames)·parameters − 2·log-likelihood.
    #[default]
    Bic,
}

/// One row of the table of sizes. With classes, its figures are summed over them.
#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    /// The number of states.
    pub states: usize,
    /// The number of components in each.
    pub mixtures: usize,
    /// The log-likelihood of the fitted model.
    pub log_likelihood: f64,
    /// [`Report::unearned`]: the choice, unlike the table, leaves it out.
    pub unearned: f64,
    /// The number of free parameters.
    pub parameters: usize,
    /// Akaike's criterion.
    pub aic: f64,
    /// The Bayesian information criterion.
    pub bic: f64,
}

impl Candidate {
    fn new(em: &Em, report: &Report, frames: usize) -> Self {
        let Report { log_likelihood, unearned, parameters, .. } = *report;
        let penalised = |cost: f64| cost * parameters as f64 - 2.0 * log_likelihood;
        Self {
            states: em.states,
            mixtures: em.mixtures,
            log_likelihood,
            unearned,
            parameters,
            aic: penalised(2.0),
            bic: penalised((frames as f64).ln()),
        }
    }
}

/// The best fit of a [`Selection`], and the table that it won.
#[derive(Clone, Debug)]
pub struct Selected<T> {
    /// The best fit.
    pub fit: T,
    /// Its row in `candidates`.
    pub best: usize,
    /// Every size that was fitted, by states and then by components.
    pub candidates: Vec<Candidate>,
    /// Whether the callback ended the selection. The fit is then the best so far.
    pub interrupted: bool,
}

/// Fits every size in two ranges, and keeps the best.
///
/// ```
/// use trellium_gmm_hmm::{Em, Selection, Sequences};
///
/// let wobble = |t: u32| f64::from(t * t % 17) / 17.0 + f64::from(t * 7 % 11) / 11.0;
/// let values: Vec<f64> = (0..200).map(|t| f64::from(t / 25 % 2) * 9.0 + wobble(t)).collect();
/// let selected = Selection::new(Em::new(1)).states(1..=2).fit(&Sequences::single(values, 1)?)?;
/// assert_eq!(selected.fit.model.shape().states, 2);
/// # Ok::<(), trellium_gmm_hmm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Selection {
    em: Em,
    states: RangeInclusive<usize>,
    mixtures: RangeInclusive<usize>,
    criterion: Criterion,
}

impl Selection {
    /// A selection with the settings of `em`, whose sizes are so far the only candidate.
    pub fn new(em: Em) -> Self {
        let (states, mixtures) = (em.states..=em.states, em.mixtures..=em.mixtures);
        Self { em, states, mixtures, criterion: Criterion::default() }
    }

    /// The numbers of states to try.
    pub fn states(self, states: RangeInclusive<usize>) -> Self {
        Self { states, ..self }
    }

    /// The numbers of components to try.
    pub fn mixtures(self, mixtures: RangeInclusive<usize>) -> Self {
        Self { mixtures, ..self }
    }

    /// What decides.
    pub fn criterion(self, criterion: Criterion) -> Self {
        Self { criterion, ..self }
    }

    /// The settings of each candidate. This checks all that does not depend on the data.
    ///
    /// # Errors
    /// If there are too many candidates, or a setting is out of range.
    pub fn sizes(&self) -> Result<Vec<Em>, Error> {
        let count = self.states.size_hint().0.saturating_mul(self.mixtures.size_hint().0);
        check_count("sizes to try", count, MAX_CANDIDATES)?;
        let mut sizes = Vec::new();
        for states in self.states.clone() {
            for mixtures in self.mixtures.clone() {
                let mut em = self.em.clone();
                (em.states, em.mixtures) = (states, mixtures);
                // All candidates must model the columns alike.
                em.has_mixtures = *self.mixtures.end() > 1;
                em.check_settings()?;
                sizes.push(em);
            }
        }
        Ok(sizes)
    }

    /// Selects among models of all the data.
    ///
    /// # Errors
    /// As [`Em::fit`], for any of the sizes and before the first is fitted.
    pub fn fit(&self, data: &Sequences) -> Result<Selected<Fit>, Error> {
        self.fit_with(data, |_| ControlFlow::Continue(()))
    }

    /// As [`Selection::fit`], and tells `progress` of each fit as [`Em::fit_with`] does.
    pub fn fit_with(
        &self,
        data: &Sequences,
        mut progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Selected<Fit>, Error> {
        self.select(
            (data, data.frames()),
            |em| em.fit_with(data, &mut progress),
            |fit| fit.report.clone(),
        )
    }

    /// As [`Selection::fit_with`], with each size fitted by [`Em::fit_shards`].
    pub fn fit_shards(
        &self,
        sample: &Sample,
        reached: Option<&Hmm>,
        expect: Expect<'_>,
        mut progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Selected<Fit>, Error> {
        let fit = |em: &Em| em.fit_shards(sample, reached, expect, &mut progress);
        self.select((&sample.sequences()?, sample.total()), fit, |fit| fit.report.clone())
    }

    /// Selects one size for the models of all classes.
    ///
    /// # Errors
    /// As [`Em::fit_classes`].
    pub fn fit_classes(
        &self,
        data: &Sequences,
        labels: &[impl AsRef<str>],
    ) -> Result<Selected<ClassifierFit>, Error> {
        self.fit_classes_with(data, labels, |_| ControlFlow::Continue(()))
    }

    /// As [`Selection::fit_classes`], and tells `progress` of each fit.
    pub fn fit_classes_with(
        &self,
        data: &Sequences,
        labels: &[impl AsRef<str>],
        mut progress: impl FnMut(Progress) -> ControlFlow<()> + Send,
    ) -> Result<Selected<ClassifierFit>, Error> {
        self.select(
            (data, data.frames()),
            |em| em.fit_classes_with(data, labels, &mut progress),
            ClassifierFit::report,
        )
    }

    fn select<T>(
        &self,
        (data, frames): (&Sequences, usize),
        mut fit: impl FnMut(&Em) -> Result<T, Error>,
        report: impl Fn(&T) -> Report,
    ) -> Result<Selected<T>, Error> {
        let sizes = self.sizes()?;
        sizes.iter().try_for_each(|em| em.check(data).map(drop))?;
        let (mut candidates, mut winner, mut interrupted) = (Vec::new(), None, false);
        for (row, em) in sizes.iter().enumerate() {
            let fit = fit(em)?;
            let report = report(&fit);
            let candidate = Candidate::new(em, &report, frames);
            let score =
                if self.criterion == Criterion::Aic { candidate.aic } else { candidate.bic };
            let score = score + 2.0 * candidate.unearned;
            if winner.as_ref().is_none_or(|&(best, _, _)| score < best) {
                winner = Some((score, row, fit));
            }
            candidates.push(candidate);
            interrupted = report.stopped == Stopped::Interrupted;
            if interrupted {
                break;
            }
        }
        let (_, best, fit) = winner.ok_or(Error::NoData)?;
        Ok(Selected { fit, best, candidates, interrupted })
    }
}
