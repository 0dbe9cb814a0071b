//! The distribution of a frame, given its state and its regressors or given only the past.

use nalgebra::{DMatrix, DVector};
use trellium_emissions::{Family, normal_cdf};
use trellium_simd::dot;

use crate::Hmm;

/// One way that a frame may come about.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Scenario {
    pub(crate) probability: f64,
    pub(crate) state: usize,
    pub(crate) regressors: Vec<f64>,
}

/// One column's distribution: a mixture over scenarios and components.
pub(crate) struct Marginal<'a> {
    /// `None` for a Gaussian column, whose parameters are a mean and a standard deviation.
    family: Option<&'a dyn Family>,
    /// Each part's probability and parameters.
    parts: Vec<(f64, Vec<f64>)>,
}

impl Marginal<'_> {
    fn sum(&self, own: fn(&dyn Family, &[f64], f64) -> f64, value: f64) -> f64 {
        let below = |parameters: &[f64]| match self.family {
            Some(family) => own(family, parameters, value),
            None => normal_cdf((value - parameters[0]) / parameters[1]),
        };
        self.parts.iter().map(|(probability, parameters)| probability * below(parameters)).sum()
    }

    fn cdf(&self, value: f64) -> f64 {
        self.sum(|family, parameters, value| family.cdf(parameters, value), value)
    }

    pub(crate) fn mid_cdf(&self, value: f64) -> f64 {
        self.sum(|family, parameters, value| family.mid_cdf(parameters, value), value)
    }
}

/// The distribution of a future frame.
#[derive(Clone, Debug)]
pub struct Forecast {
    /// The probability of each state.
    pub states: Vec<f64>,
    /// The frame's mean.
    pub mean: DVector<f64>,
    /// The frame's covariance, the doubt about its state included.
    pub covariance: DMatrix<f64>,
    model: Hmm,
    scenarios: Vec<Scenario>,
}

impl PartialEq for Forecast {
    fn eq(&self, other: &Self) -> bool {
        (&self.states, &self.mean, &self.covariance)
            == (&other.states, &other.mean, &other.covariance)
    }
}

impl Forecast {
    pub(crate) fn new(model: &Hmm, states: Vec<f64>, scenarios: Vec<Scenario>) -> Self {
        let (parameters, shape) = (model.parameters(), model.shape());
        let (size, mut parts) = (shape.dimensions, Vec::new());
        let (mut covariance, mut shares) =
            (DMatrix::zeros(size, size), vec![0.0; shape.components()]);
        for Scenario { probability, state, regressors } in
            scenarios.iter().filter(|scenario| scenario.probability > 0.0)
        {
            for component in state * shape.mixtures..(state + 1) * shape.mixtures {
                let (weight, mut mean) =
                    (probability * parameters.weights[component], DVector::zeros(size));
                for (at, &column) in model.parts.design.gaussian.iter().enumerate() {
                    mean[column] = model.gaussian_mean(component, at, regressors);
                }
                for term in model.terms() {
                    let (own, variance) =
                        term.family.moments(&term.parameters_at(*state, regressors));
                    mean[term.column] = own;
                    covariance[(term.column, term.column)] += weight * variance;
                }
                shares[component] += weight;
                parts.push((weight, mean));
            }
        }
        let mean =
            parts.iter().fold(DVector::zeros(size), |sum, (weight, own)| sum + own * *weight);
        for (weight, own) in parts {
            let offset = own - &mean;
            covariance.ger(weight, &offset, &offset, 1.0);
        }
        let gaussian = &model.parts.design.gaussian;
        for (component, share) in shares.into_iter().enumerate().filter(|&(_, share)| share > 0.0) {
            for (&i, &j) in gaussian.iter().flat_map(|i| gaussian.iter().map(move |j| (i, j))) {
                covariance[(i, j)] += share * parameters.entry(component, i, j);
            }
        }
        Self { states, mean, covariance, model: model.clone(), scenarios }
    }

    /// The probability that `column` is `value` or less.
    ///
    /// # Panics
    /// If the model has no such column.
    pub fn cdf(&self, column: usize, value: f64) -> f64 {
        self.model.marginal(&self.scenarios, column).cdf(value)
    }

    /// The least value of `column` whose [`cdf`](Self::cdf) reaches `level`.
    ///
    /// # Panics
    /// If the model has no such column.
    pub fn quantile(&self, column: usize, level: f64) -> f64 {
        // Floats are ordered as their bits are, so bisection on those lands exactly on any jump.
        let number = |bits: i64| f64::from_bits(bits.unsigned_abs()).copysign(bits as f64);
        let marginal = self.model.marginal(&self.scenarios, column);
        let mut high = 1e150_f64.to_bits().cast_signed();
        let mut low = -high;
        while high.abs_diff(low) > 1 {
            let middle = low.midpoint(high);
            *(if marginal.cdf(number(middle)) < level { &mut low } else { &mut high }) = middle;
        }
        number(high)
    }
}

impl Hmm {
    /// The mean of the Gaussian column number `at`, in one component.
    pub(crate) fn gaussian_mean(&self, component: usize, at: usize, regressors: &[f64]) -> f64 {
        let mean = self.parts.gaussians.mean(component)[at];
        if regressors.is_empty() {
            mean
        } else {
            mean + dot(&self.parts.slopes_of(component)[at * regressors.len()..], regressors)
        }
    }

    pub(crate) fn marginal(&self, scenarios: &[Scenario], column: usize) -> Marginal<'_> {
        let (term, gaussians, mut parts) = (self.term(column), &self.parts.gaussians, Vec::new());
        let (at, mixtures) = (
            self.parts.design.gaussian.partition_point(|&own| own < column),
            gaussians.shape.mixtures,
        );
        for Scenario { probability, state, regressors } in
            scenarios.iter().filter(|scenario| scenario.probability > 0.0)
        {
            let component = |own: usize| {
                let parameters = vec![
                    self.gaussian_mean(own, at, regressors),
                    gaussians.entry(own, at, at).sqrt(),
                ];
                (probability * gaussians.weights[own], parameters)
            };
            match term {
                Some(term) => parts.push((*probability, term.parameters_at(*state, regressors))),
                None => parts.extend((state * mixtures..(state + 1) * mixtures).map(component)),
            }
        }
        Marginal { family: term.map(|term| &*term.family), parts }
    }

    /// The probability of each state, one frame after a `belief`; after none, at the start.
    pub(crate) fn next_states(&self, belief: &[f64]) -> Vec<f64> {
        let parameters = &self.parts.gaussians;
        if belief.is_empty() {
            return parameters.start.clone();
        }
        let mut states = vec![0.0; belief.len()];
        for (row, &probability) in parameters.transitions.chunks(belief.len()).zip(belief) {
            trellium_simd::axpy(probability, row, &mut states);
        }
        states
    }
}

/// A scenario for each state, with the same `regressors`.
pub(crate) fn each_state(states: &[f64], regressors: &[f64]) -> Vec<Scenario> {
    let scenario =
        |(state, &probability)| Scenario { probability, state, regressors: regressors.to_vec() };
    states.iter().enumerate().map(scenario).collect()
}
