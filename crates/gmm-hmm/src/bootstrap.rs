//! Standard errors, by a parametric bootstrap.

use rayon::prelude::*;

use crate::shape::check_count;
use crate::{Em, Error, Hmm, Sequences};

/// The most data sets that a bootstrap draws.
pub const MAX_REPLICATES: usize = 100_000;

/// A model's numbers in groups, or the standard error of each.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Estimates {
    /// K probabilities of the first state.
    pub start: Vec<f64>,
    /// K × K transition probabilities.
    pub transitions: Vec<f64>,
    /// K × D means, over each state's components.
    pub means: Vec<f64>,
    /// K × D standard deviations, likewise.
    pub deviations: Vec<f64>,
    /// For each term and state, its parameters.
    pub families: Vec<f64>,
    /// For each column and component, its [`Hmm::coefficients`].
    pub coefficients: Vec<f64>,
}

impl Estimates {
    fn numbers(&mut self) -> impl Iterator<Item = &mut f64> {
        let Self { start, transitions, means, deviations, families, coefficients } = self;
        [start, transitions, means, deviations, families, coefficients].into_iter().flatten()
    }
}

impl Hmm {
    /// The numbers that [`Em::standard_errors`] gives the errors of.
    pub fn estimates(&self) -> Estimates {
        let (parameters, shape) = (self.parameters(), self.shape());
        let (means, deviations) =
            (0..shape.states).flat_map(|state| self.state_summary(state)).unzip();
        let of_column = |column| {
            (0..shape.components()).flat_map(move |component| self.coefficients(component, column))
        };
        Estimates {
            start: parameters.start.clone(),
            transitions: parameters.transitions.clone(),
            means,
            deviations,
            families: self.terms().iter().flat_map(|term| term.parameters.concat()).collect(),
            coefficients: (0..shape.dimensions).flat_map(of_column).collect(),
        }
    }

    /// This model with its states in the order of the most alike states of `other`, by their means and spreads.
    fn matched_to(&self, other: &Self) -> Result<Self, Error> {
        let (states, mixtures) = (self.shape().states, self.shape().mixtures);
        let [own, theirs] = [self, other]
            .map(|model| Vec::from_iter((0..states).map(|state| model.state_summary(state))));
        let apart = |(a, b): (&(f64, f64), &(f64, f64))| {
            ((a.0 - b.0).powi(2) + (a.1 - b.1).powi(2))
                / (a.1 * a.1 + b.1 * b.1 + f64::MIN_POSITIVE)
        };
        let distance =
            |from: usize, to: usize| own[from].iter().zip(&theirs[to]).map(apart).sum::<f64>();
        // Each fit starts from `other`, so its states mostly stay in place: swap those that gain by it.
        let mut order = Vec::from_iter(0..states);
        for (a, b) in (0..states).flat_map(|a| (0..states).map(move |b| (a, b))) {
            if distance(order[b], a) + distance(order[a], b)
                < 0.5 * (distance(order[a], a) + distance(order[b], b))
            {
                order.swap(a, b);
            }
        }
        let components = order.iter().flat_map(|state| state * mixtures..(state + 1) * mixtures);
        Self::from_parts(self.parts.reordered(&Vec::from_iter(components)))
    }
}

impl Em {
    /// The standard errors of a `model` that these settings fitted to sequences of these `lengths`: the spread of
    /// the fits to so many `replicates` drawn from it. They run in parallel, each from the model itself.
    ///
    /// # Errors
    /// If there are under 2 replicates or over [`MAX_REPLICATES`], and as [`Em::fit`].
    pub fn standard_errors(
        &self,
        model: &Hmm,
        lengths: &[usize],
        replicates: usize,
    ) -> Result<Estimates, Error> {
        check_count(
            "replicates after the first",
            replicates.saturating_sub(1),
            MAX_REPLICATES - 1,
        )?;
        lengths.iter().try_for_each(|&length| model.shape().check_frames(length))?;
        let em = self.continuing(model.clone());
        let replicate = |number: usize| {
            let (mut sampler, mut values) =
                (model.sampler(em.seed ^ (number as u64 + 1).rotate_right(24)), Vec::new());
            for &length in lengths {
                sampler.restart();
                (0..length).for_each(|_| values.extend_from_slice(sampler.draw().1));
            }
            let fit = em.fit(&Sequences::new(values, model.width(), lengths)?)?;
            Ok(fit.model.matched_to(model)?.estimates())
        };
        let mut fits =
            (0..replicates).into_par_iter().map(replicate).collect::<Result<Vec<_>, Error>>()?;
        let fits = Vec::from_iter(
            fits.iter_mut().map(|fit| Vec::from_iter(fit.numbers().map(|number| *number))),
        );
        let mut errors = model.estimates();
        for (at, error) in errors.numbers().enumerate() {
            let mean = fits.iter().map(|fit| fit[at]).sum::<f64>() / replicates as f64;
            *error = (fits.iter().map(|fit| (fit[at] - mean).powi(2)).sum::<f64>()
                / (replicates - 1) as f64)
                .sqrt();
        }
        Ok(errors)
    }
}
