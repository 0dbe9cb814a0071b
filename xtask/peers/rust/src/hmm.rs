//! One EM iteration of hmmlearn-rs, in its scaled implementation.

use anyhow::Result;
use hmmlearn::core::algorithms::{
    backward_scaling, compute_posteriors_scaling, compute_scaling_xi_sum, forward_scaling,
};
use hmmlearn::core::{EmissionModel, Fitted, ParamSet};
use hmmlearn::covariance::{CovarStore, CovarianceType};
use hmmlearn::models::{GaussianHmm, GmmCovars, GmmHmm};
use hmmlearn::ndarray::{Array, Array1, Array2, Array3, Axis, s};
use serde_json::Value;

use crate::{Timed, timed};

fn flat(value: &Value) -> Vec<f64> {
    match value.as_array() {
        Some(parts) => parts.iter().flat_map(flat).collect(),
        None => value.as_f64().into_iter().collect(),
    }
}

pub fn em(path: &str) -> Timed {
    let model: Value = serde_json::from_slice(&std::fs::read(path)?)?;
    let lengths: Vec<usize> = serde_json::from_value(model["lengths"].clone())?;
    let bytes = std::fs::read(format!("{path}.f64"))?;
    let values: Vec<_> = bytes.as_chunks().0.iter().copied().map(f64::from_le_bytes).collect();
    let (count, start) = (lengths.iter().sum(), Array1::from(flat(&model["start"])));
    let (k, m, d) = (start.len(), flat(&model["weights"][0]).len(), values.len() / count);
    let frames = Array::from_shape_vec((count, d), values)?;
    let transitions = Array::from_shape_vec((k, k), flat(&model["transitions"]))?;
    let means = Array::from_shape_vec((k, m, d), flat(&model["means"]))?;
    let full = Array::from_shape_vec((k, m, d, d), flat(&model["covariances"]))?;
    let diagonal = Array3::from_shape_fn((k, m, d), |(k, m, d)| full[[k, m, d, d]]);
    let (form, covariances) = match model["covariance"].as_str() {
        Some("diag") => (CovarianceType::Diag, GmmCovars::Diag(diagonal.clone())),
        _ => (CovarianceType::Full, GmmCovars::Full(full.clone())),
    };
    if m == 1 {
        let covariances = match form {
            CovarianceType::Diag => CovarStore::Diag(diagonal.remove_axis(Axis(1))),
            _ => CovarStore::Full(full.remove_axis(Axis(1))),
        };
        let peer = GaussianHmm::new(k).covariance_type(form).covars(covariances);
        let peer = peer.start_prob(start).trans_mat(transitions).means(means.remove_axis(Axis(1)));
        let peer = peer.into_fitted()?;
        return timed(|| iteration(&peer, &frames, &lengths), Ok);
    }
    let weights = Array::from_shape_vec((k, m), flat(&model["weights"]))?;
    let peer = GmmHmm::new(k, m).covariance_type(form).covars(covariances).weights(weights);
    let peer = peer.start_prob(start).trans_mat(transitions).means(means).into_fitted()?;
    timed(|| iteration(&peer, &frames, &lengths), Ok)
}

/// The calls of one iteration of `fit`, which would first run k-means even from a given start.
fn iteration<E: EmissionModel>(
    peer: &Fitted<E>,
    frames: &Array2<f64>,
    lengths: &[usize],
) -> Result<f64> {
    let (start, transitions) = (peer.start_prob().view(), peer.trans_mat().view());
    let (mut emission, all) = (peer.emission().clone(), ParamSet::from_codes("stmcw"));
    let (mut statistics, mut counts) = (emission.init_stats(), Array2::zeros(transitions.dim()));
    let (mut at, mut total) = (0, 0.0);
    for length in lengths {
        let sequence = frames.slice(s![at..at + length, ..]);
        let scores = emission.fit_likelihood(sequence);
        let (likelihood, forward, scales) = forward_scaling(start, transitions, scores.view())?;
        let backward = backward_scaling(start, transitions, scores.view(), scales.view());
        let (forward, backward) = (forward.view(), backward.view());
        let posteriors = compute_posteriors_scaling(forward, backward);
        counts += &compute_scaling_xi_sum(forward, transitions, backward, scores.view());
        emission.accumulate(&mut statistics, sequence, posteriors.view(), all);
        (at, total) = (at + length, total + likelihood);
    }
    emission.mstep(&statistics, all)?;
    std::hint::black_box::<(E, Array2<f64>)>((emission, counts));
    Ok(total)
}
