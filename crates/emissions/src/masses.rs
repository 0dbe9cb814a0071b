//! Values that repeat among the others, such as zero or a sensor's ceiling.

use std::sync::Arc;

use rand::{Rng, RngExt};

use crate::categorical::{is_distribution, log_dirichlet, set_shares};
use crate::special::zipped;
use crate::{Categorical, Family, Frames, Link, pick};

/// What a name ends in, if its family has masses.
pub(crate) const SUFFIX: &str = " with masses";

/// A family, and a point mass at each of some values. The parameters are the family's, then the
/// probability of each mass, then that of the family.
#[derive(Clone, Debug)]
pub struct WithMasses {
    rest: Arc<dyn Family>,
    masses: Categorical,
    /// The number of the family's own parameters.
    split: usize,
}

impl WithMasses {
    /// The family `rest` with a mass at each of the `values`.
    pub fn new(rest: Arc<dyn Family>, values: impl IntoIterator<Item = f64>) -> Self {
        Self { split: rest.parameter_names().len(), rest, masses: Categorical::new(values) }
    }

    /// The family's parameters, those of the masses, and the family's probability.
    fn parts<'a>(&self, parameters: &'a [f64]) -> (&'a [f64], &'a [f64], f64) {
        let last = parameters.len() - 1;
        (&parameters[..self.split], &parameters[self.split..last], parameters[last])
    }

    /// Each frame's log density, and the probability that it came from the family. A discrete one can
    /// give a mass's value too.
    fn posteriors(&self, parameters: &[f64], frames: Frames) -> (Vec<f64>, Vec<f64>) {
        let (own, masses, share) = self.parts(parameters);
        let (mut densities, mut posteriors) =
            (self.rest.log_densities(own, frames), vec![1.0; frames.values.len()]);
        let ln_share = share.ln();
        for ((density, posterior), &value) in
            densities.iter_mut().zip(&mut posteriors).zip(frames.values)
        {
            *density += ln_share;
            if let Some(place) = self.masses.place(value) {
                let from_rest = if self.rest.is_discrete() { density.exp() } else { 0.0 };
                let total = masses[place] + from_rest;
                (*density, *posterior) = (total.ln(), from_rest / total.max(f64::MIN_POSITIVE));
            }
        }
        (densities, posteriors)
    }
}

impl Family for WithMasses {
    fn name(&self) -> String {
        self.rest.name() + SUFFIX
    }

    /// The number of masses, their values, and the family's settings.
    fn settings(&self) -> Vec<f64> {
        [&[self.masses.values().len() as f64], self.masses.values(), &self.rest.settings()].concat()
    }

    fn parameter_names(&self) -> Vec<String> {
        [self.rest.parameter_names(), self.masses.parameter_names(), vec!["p(other)".into()]]
            .concat()
    }

    fn free_parameters(&self) -> usize {
        self.rest.free_parameters() + self.masses.values().len()
    }

    fn with_moments(&self, mean: f64, variance: f64) -> Vec<f64> {
        let count = self.masses.values().len() + 1;
        [self.rest.with_moments(mean, variance), vec![(count as f64).recip(); count]].concat()
    }

    fn is_valid(&self, parameters: &[f64]) -> bool {
        self.rest.is_valid(&parameters[..self.split]) && is_distribution(&parameters[self.split..])
    }

    fn objection(&self, value: f64) -> Option<&'static str> {
        self.rest.objection(value).filter(|_| self.masses.place(value).is_none())
    }

    fn is_discrete(&self) -> bool {
        self.rest.is_discrete()
    }

    fn log_densities(&self, parameters: &[f64], frames: Frames) -> Vec<f64> {
        self.posteriors(parameters, frames).0
    }

    /// The total weight, that of each mass, and the family's sums.
    fn statistics(&self, parameters: &[f64], frames: Frames, weights: &[f64]) -> Vec<f64> {
        let from_rest =
            zipped(weights, &self.posteriors(parameters, frames).1, |weight, posterior| {
                weight * posterior
            });
        let mut sums = self.masses.statistics(
            &[],
            frames,
            &zipped(weights, &from_rest, |all, rest| all - rest),
        );
        sums[0] = weights.iter().sum();
        sums.extend(self.rest.statistics(&parameters[..self.split], frames, &from_rest));
        sums
    }

    fn maximise(&self, parameters: &mut [f64], sums: &[f64], prior: f64) {
        let (own, shares) = parameters.split_at_mut(self.split);
        set_shares(shares, &sums[1..][..shares.len()], prior);
        if sums[shares.len()] > 1e-100 {
            self.rest.maximise(own, &sums[shares.len()..], prior);
        }
    }

    fn log_prior(&self, parameters: &[f64], prior: f64) -> f64 {
        self.rest.log_prior(&parameters[..self.split], prior)
            + log_dirichlet(&parameters[self.split..], prior)
    }

    fn moments(&self, parameters: &[f64]) -> (f64, f64) {
        let (own, masses, share) = self.parts(parameters);
        let (rest_mean, rest_variance) = self.rest.moments(own);
        let points = || self.masses.values().iter().zip(masses).chain([(&rest_mean, &share)]);
        let mean: f64 = points().map(|(value, probability)| value * probability).sum();
        (
            mean,
            share * rest_variance
                + points()
                    .map(|(value, probability)| probability * (value - mean).powi(2))
                    .sum::<f64>(),
        )
    }

    fn cdf(&self, parameters: &[f64], value: f64) -> f64 {
        let (own, masses, share) = self.parts(parameters);
        self.masses.cdf(masses, value) + share * self.rest.cdf(own, value)
    }

    fn mid_cdf(&self, parameters: &[f64], value: f64) -> f64 {
        let (own, masses, share) = self.parts(parameters);
        self.masses.mid_cdf(masses, value) + share * self.rest.mid_cdf(own, value)
    }

    fn sample(&self, parameters: &[f64], random: &mut dyn Rng) -> f64 {
        let mass = self
            .masses
            .values()
            .get(pick(parameters[self.split..].iter().copied(), random.random()));
        mass.copied().unwrap_or_else(|| self.rest.sample(&parameters[..self.split], random))
    }

    fn link(&self) -> Option<Link> {
        self.rest.link()
    }

    fn derivatives(&self, parameters: &[f64], frames: Frames) -> [Vec<f64>; 2] {
        let posteriors = self.posteriors(parameters, frames).1;
        let own = self.rest.derivatives(&parameters[..self.split], frames);
        own.map(|terms| zipped(&terms, &posteriors, |term, posterior| term * posterior))
    }
}
