//! EM as the textbook has it: one frame and one component at a time, with no care for speed.
//! Missing values go through the partitioned covariance, where the crate uses its inverse.

use std::f64::consts::TAU;

use nalgebra::{DMatrix, DVector};
use trellium_gmm_hmm::{Covariance, Group, Hmm, Parameters, Sequences, Shape};

/// What one component makes of one frame.
struct View {
    /// b·N(observed values).
    density: f64,
    /// E[y | observed values].
    mean: DVector<f64>,
    /// Cov[y | observed values].
    covariance: DMatrix<f64>,
}

fn view(model: &Hmm, component: usize, frame: &[f64]) -> View {
    let size = frame.len();
    let mean = DVector::from_column_slice(&model.parameters().means[component * size..][..size]);
    let (sigma, weight) =
        (model.covariance_matrix(component), model.parameters().weights[component]);
    let seen: Vec<usize> = (0..size).filter(|&column| !frame[column].is_nan()).collect();
    if seen.is_empty() {
        return View { density: weight, mean, covariance: sigma };
    }
    let across = sigma.select_columns(&seen);
    let within = across.select_rows(&seen);
    let inverse = within.clone().cholesky().unwrap().inverse();
    let offset = DVector::from_iterator(seen.len(), seen.iter().map(|&c| frame[c] - mean[c]));
    let exponent = -0.5 * offset.dot(&(&inverse * &offset));
    View {
        density: weight * exponent.exp() / (within * TAU).determinant().sqrt(),
        mean: mean + &across * &inverse * offset,
        covariance: &sigma - &across * inverse * across.transpose(),
    }
}

/// p(frame | state) for each state.
pub(crate) fn emission(model: &Hmm, frame: &[f64]) -> DVector<f64> {
    let Shape { states, mixtures, .. } = model.shape();
    let density = |state: usize| {
        (0..mixtures).map(|m| view(model, state * mixtures + m, frame).density).sum()
    };
    DVector::from_fn(states, |state, _| density(state))
}

/// The log-likelihood of `model`, and the parameters after one step.
pub(crate) fn step(model: &Hmm, data: &Sequences, fixed: &[Group]) -> (f64, Parameters) {
    let (old, shape) = (model.parameters(), model.shape());
    let Shape { states, mixtures, dimensions, .. } = shape;
    let a = DMatrix::from_row_slice(states, states, &old.transitions);
    let (mut log_likelihood, mut first, mut moves) =
        (0.0, DVector::zeros(states), DMatrix::zeros(states, states));
    let mut samples: Vec<Vec<(f64, View)>> = (0..shape.components()).map(|_| Vec::new()).collect();
    for sequence in (0..data.len()).map(|sequence| data.get(sequence)) {
        let frames: Vec<_> = sequence.chunks(dimensions).collect();
        let b: Vec<_> = frames.iter().map(|frame| emission(model, frame)).collect();
        let (mut alpha, mut scales) = (Vec::<DVector<f64>>::new(), Vec::new());
        for b in &b {
            let prior = alpha
                .last()
                .map_or(DVector::from_vec(old.start.clone()), |last| a.transpose() * last);
            scales.push(prior.dot(b));
            alpha.push(prior.component_mul(b) / prior.dot(b));
        }
        log_likelihood += scales.iter().map(|scale| scale.ln()).sum::<f64>();
        let mut beta = DVector::repeat(states, 1.0);
        for t in (0..frames.len()).rev() {
            let gamma = alpha[t].component_mul(&beta);
            for (component, sample) in samples.iter_mut().enumerate() {
                let (view, state) = (view(model, component, frames[t]), component / mixtures);
                sample.push((gamma[state] * view.density / b[t][state], view));
            }
            let future = b[t].component_mul(&beta) / scales[t];
            match t {
                0 => first += gamma,
                _ => moves += (&alpha[t - 1] * future.transpose()).component_mul(&a),
            }
            beta = &a * future;
        }
    }

    let shares = |counts: &[f64], width: usize| -> Vec<f64> {
        counts
            .chunks(width)
            .flat_map(|row| row.iter().map(|n| n / row.iter().sum::<f64>()))
            .collect()
    };
    let unless_fixed =
        |group, old: &[f64], new| if fixed.contains(&group) { old.to_vec() } else { new };
    let counts: Vec<f64> =
        samples.iter().map(|sample| sample.iter().map(|(gamma, _)| gamma).sum()).collect();
    let mean = |c: usize| -> DVector<f64> {
        samples[c].iter().map(|(gamma, view)| &view.mean * (gamma / counts[c])).sum()
    };
    let means = (0..counts.len()).flat_map(|c| Vec::from(mean(c).data)).collect();
    let means = unless_fixed(Group::Means, &old.means, means);
    let scatter = |c: usize| -> DMatrix<f64> {
        let mean = DVector::from_column_slice(&means[c * dimensions..][..dimensions]);
        let term = |(gamma, view): &(f64, View)| {
            ((&view.mean - &mean) * (&view.mean - &mean).transpose() + &view.covariance) * *gamma
        };
        samples[c].iter().map(term).sum()
    };
    let mut covariances = Vec::new();
    for c in 0..counts.len() {
        let own = scatter(c) / counts[c];
        match shape.covariance {
            Covariance::Full => covariances.extend(&own),
            Covariance::Diag => covariances.extend(&own.diagonal()),
            Covariance::Spherical => covariances.extend(vec![own.diagonal().mean(); dimensions]),
            Covariance::Tied => {
                let tied = (0..counts.len())
                    .filter(|other| mixtures == 1 || other / mixtures == c / mixtures);
                let total: f64 = tied.clone().map(|other| counts[other]).sum();
                covariances.extend(&(tied.map(scatter).sum::<DMatrix<f64>>() / total));
            }
        }
    }
    let parameters = Parameters {
        shape,
        start: unless_fixed(Group::Start, &old.start, shares(first.as_slice(), states)),
        transitions: unless_fixed(
            Group::Transitions,
            &old.transitions,
            shares(moves.transpose().as_slice(), states),
        ),
        weights: unless_fixed(Group::Weights, &old.weights, shares(&counts, mixtures)),
        covariances: unless_fixed(Group::Covariances, &old.covariances, covariances),
        means,
    };
    (log_likelihood, parameters)
}
