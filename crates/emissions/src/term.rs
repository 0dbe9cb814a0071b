//! One column of a model: a family, with its parameters and its regression in each state.

use std::ops::Range;
use std::sync::Arc;

use nalgebra::{DMatrix, DVector};
use trellium_simd::{dispatch, dot};

use crate::special::zipped;
use crate::{Family, Frames, Link, Observed};

/// No value is less likely than this, so that every frame has a finite score under every state.
const LEAST_SCORE: f64 = -1e200;

/// What a state's mean is linear in.
#[derive(Clone, Copy, Debug, Default)]
pub struct Regressors<'a> {
    /// Frames × regressors.
    pub values: &'a [f64],
    /// The greatest size of each regressor in training.
    pub reach: &'a [f64],
}

impl Regressors<'_> {
    fn rows(&self, frames: Range<usize>) -> impl Iterator<Item = &[f64]> {
        let width = self.reach.len();
        self.values[frames.start * width..frames.end * width].chunks(width.max(1))
    }
}

/// One column's distribution in each state. Scores and posteriors are frames × states.
#[derive(Clone, Debug)]
pub struct Term {
    /// The column, from 0.
    pub column: usize,
    /// The family.
    pub family: Arc<dyn Family>,
    /// Each state's parameters, with every regressor at 0.
    pub parameters: Vec<Vec<f64>>,
    /// Each state's slope for each regressor. They are empty without a regression, or a link.
    pub slopes: Vec<Vec<f64>>,
}

impl Term {
    /// A term whose states have about these means and variances, and `regressors` slopes of 0.
    pub fn with_moments(
        column: usize,
        family: Arc<dyn Family>,
        moments: &[(f64, f64)],
        regressors: usize,
    ) -> Self {
        let parameters =
            moments.iter().map(|&(mean, variance)| family.with_moments(mean, variance)).collect();
        let slopes =
            vec![vec![0.0; if family.link().is_some() { regressors } else { 0 }]; moments.len()];
        Self { column, family, parameters, slopes }
    }

    /// Whether this describes so many `states` and `regressors`.
    pub fn is_valid(&self, states: usize, regressors: usize) -> bool {
        let fits = |rows: &[Vec<f64>], count| {
            rows.len() == states
                && rows
                    .iter()
                    .all(|row| row.len() == count && row.iter().all(|number| number.abs() < 1e120))
        };
        fits(&self.parameters, self.family.parameter_names().len())
            && fits(&self.slopes, if self.family.link().is_some() { regressors } else { 0 })
            && self.parameters.iter().all(|own| self.family.is_valid(own))
    }

    /// The number of parameters that can vary freely.
    pub fn free_parameters(&self) -> usize {
        self.slopes.iter().map(|slopes| slopes.len() + self.family.free_parameters()).sum()
    }

    /// The parameters of a `state` at one frame's `regressors`.
    pub fn parameters_at(&self, state: usize, regressors: &[f64]) -> Vec<f64> {
        let mut parameters = self.parameters[state].clone();
        if let Some(link) = self.family.link()
            && !regressors.is_empty()
        {
            parameters[0] = link.shifted(parameters[0], dot(&self.slopes[state], regressors));
        }
        parameters
    }

    /// The log of the prior, over all states.
    pub fn log_prior(&self, prior: f64) -> f64 {
        self.parameters.iter().map(|own| self.family.log_prior(own, prior)).sum()
    }

    /// The scores of the distinct values of a column, where it has few, for [`add_scores`](Self::add_scores).
    pub fn table(&self, observed: &Observed) -> Vec<f64> {
        let count = if observed.codes.is_some() { observed.values.len() } else { 0 };
        let mut table = vec![0.0; count * self.parameters.len()];
        self.add_own_scores(observed, 0..count, Regressors::default(), &mut table);
        table
    }

    /// Adds the log density of some `frames` to their `scores`.
    pub fn add_scores(
        &self,
        (observed, table): (&Observed, &[f64]),
        frames: Range<usize>,
        regressors: Regressors,
        scores: &mut [f64],
    ) {
        let Some(codes) = &observed.codes else {
            return self.add_own_scores(observed, frames, regressors, scores);
        };
        let states = self.parameters.len();
        dispatch!(_simd => for (row, &code) in scores.chunks_exact_mut(states).zip(&codes[frames]) {
            row.iter_mut().zip(&table[usize::from(code) * states..]).for_each(|(score, own)| *score += own);
        });
    }

    fn add_own_scores(
        &self,
        observed: &Observed,
        range: Range<usize>,
        regressors: Regressors,
        scores: &mut [f64],
    ) {
        for (state, parameters) in self.parameters.iter().enumerate().filter(|_| !range.is_empty())
        {
            let shifts = self.shifts(state, range.clone(), regressors);
            let mut own = self.family.log_densities(
                parameters,
                Frames { values: &observed.values[range.clone()], shifts: &shifts },
            );
            observed.mask(range.start, &mut own);
            scores[state..]
                .iter_mut()
                .step_by(self.parameters.len())
                .zip(own)
                .for_each(|(score, own)| *score += own.max(LEAST_SCORE));
        }
    }

    fn shifts(&self, state: usize, frames: Range<usize>, regressors: Regressors) -> Vec<f64> {
        let (slopes, most) = (
            &self.slopes[state],
            if self.family.link() == Some(Link::Log) { 200.0 } else { 1e150 },
        );
        let mut shifts = vec![0.0; frames.len()];
        for (shift, row) in shifts.iter_mut().zip(regressors.rows(frames)) {
            *shift =
                slopes.iter().zip(row).map(|(slope, x)| slope * x).sum::<f64>().clamp(-most, most);
        }
        shifts
    }

    /// What some `frames` add to the E step. Tallies of one column add up, and then give its [`sums`](Self::sums).
    pub fn tally(
        &self,
        observed: &Observed,
        frames: Range<usize>,
        regressors: Regressors,
        posteriors: &[f64],
    ) -> Vec<f64> {
        let Some(codes) = &observed.codes else {
            return self.own_sums(observed, frames, regressors, posteriors);
        };
        let states = self.parameters.len();
        let mut counts = vec![0.0; observed.values.len() * states];
        dispatch!(_simd => for (row, &code) in posteriors.chunks_exact(states).zip(&codes[frames]) {
            counts[usize::from(code) * states..].iter_mut().zip(row).for_each(|(count, posterior)| *count += posterior);
        });
        counts
    }

    /// The statistics of each state, one after the other. Those of any data under this term add up.
    pub fn sums(&self, observed: &Observed, tally: Vec<f64>) -> Vec<f64> {
        if observed.codes.is_none() {
            return tally;
        }
        self.own_sums(observed, 0..observed.values.len(), Regressors::default(), &tally)
    }

    /// Takes so many `steps` on a whole column with fixed `posteriors`.
    pub fn fit(
        &mut self,
        observed: &Observed,
        regressors: Regressors,
        posteriors: &[f64],
        (steps, prior): (usize, f64),
    ) {
        let (frames, mut tally) = (0..posteriors.len() / self.parameters.len(), None);
        for _ in 0..steps {
            // Counts of distinct values do not depend on the parameters.
            let own = tally
                .take()
                .filter(|_| observed.codes.is_some())
                .unwrap_or_else(|| self.tally(observed, frames.clone(), regressors, posteriors));
            self.maximise(&self.sums(observed, tally.insert(own).clone()), prior, regressors.reach);
        }
    }

    /// The length of the [`sums`](Self::sums).
    pub fn sums_len(&self) -> usize {
        self.own_sums(&Observed::new([].into_iter(), true), 0..0, Regressors::default(), &[]).len()
    }

    /// For each state: the family's statistics, and then the gradient and the curvature of its regression.
    fn own_sums(
        &self,
        observed: &Observed,
        range: Range<usize>,
        regressors: Regressors,
        posteriors: &[f64],
    ) -> Vec<f64> {
        let mut sums = Vec::new();
        for (state, parameters) in self.parameters.iter().enumerate() {
            let mut weights = Vec::from_iter(
                posteriors.iter().skip(state).step_by(self.parameters.len()).copied(),
            );
            observed.mask(range.start, &mut weights);
            let shifts = self.shifts(state, range.clone(), regressors);
            let frames = Frames { values: &observed.values[range.clone()], shifts: &shifts };
            sums.extend(self.family.statistics(parameters, frames, &weights));
            if let count @ 1.. = self.slopes[state].len() {
                let rows = regressors
                    .rows(range.clone())
                    .flat_map(|row| [1.0].into_iter().chain(row.iter().copied()));
                let design = DMatrix::from_iterator(1 + count, range.len(), rows);
                let [slopes, curvatures] = self
                    .family
                    .derivatives(parameters, frames)
                    .map(|terms| zipped(&terms, &weights, |term, weight| term * weight));
                let mut weighted = design.clone();
                weighted
                    .column_iter_mut()
                    .zip(curvatures)
                    .for_each(|(mut frame, curvature)| frame *= curvature);
                sums.extend(
                    (&design * DVector::from(slopes))
                        .iter()
                        .chain(&(weighted * design.transpose())),
                );
            }
        }
        sums
    }

    /// The M step. A state without frames stays as it is. `reach` is that of the [`Regressors`].
    pub fn maximise(&mut self, sums: &[f64], prior: f64, reach: &[f64]) {
        let each = sums.chunks((sums.len() / self.parameters.len()).max(1));
        for ((parameters, slopes), sums) in self
            .parameters
            .iter_mut()
            .zip(&mut self.slopes)
            .zip(each)
            .filter(|(_, sums)| sums[0] > 1e-100)
        {
            let size = if slopes.is_empty() { 0 } else { 1 + slopes.len() };
            let Some(split @ 1..) = sums.len().checked_sub(size + size * size) else { continue };
            let mut next = parameters.clone();
            self.family.maximise(&mut next, &sums[..split], prior);
            if let Some(link) = self.family.link()
                && let Some(step) = newton_step(&sums[split..], size, link, reach)
            {
                next[0] = link.shifted(parameters[0], step[0]);
                slopes.iter_mut().zip(&step[1..]).for_each(|(slope, step)| *slope += step);
            }
            if next.iter().all(|number| number.abs() < 1e120) && self.family.is_valid(&next) {
                *parameters = next;
            }
        }
    }
}

/// The step of the intercept and the slopes, from their gradient and curvature. Under a log link no frame's
/// mean changes by more than a factor of e, and within that bound a step never loses likelihood.
fn newton_step(sums: &[f64], size: usize, link: Link, reach: &[f64]) -> Option<Vec<f64>> {
    let mut curvature = DMatrix::from_column_slice(size, size, &sums[size..]);
    let ridge = 1e-10 * curvature.get(0)?;
    curvature.set_diagonal(&curvature.map_diagonal(|own| own + ridge));
    let step = curvature.cholesky()?.solve(&DVector::from_column_slice(&sums[..size]));
    let farthest: f64 =
        step.iter().zip([1.0].iter().chain(reach)).map(|(step, reach)| step.abs() * reach).sum();
    let share = if link == Link::Log { farthest.recip().min(1.0) } else { 1.0 };
    farthest.is_finite().then(|| step.iter().map(|step| share * step).collect())
}
