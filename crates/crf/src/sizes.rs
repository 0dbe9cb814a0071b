//! How large each feature's values are.

use crate::{Error, Examples};

/// For each feature, the mean square of its values other than 0.
pub(crate) fn mean_squares(examples: &Examples) -> Vec<f32> {
    means(examples, |x| x * x)
}

/// For each feature, the geometric mean of those squares, which an outlier does not sway.
pub(crate) fn usual_squares(examples: &Examples) -> Vec<f32> {
    means(examples, |x| (x * x).max(1e-6).ln()).into_iter().map(f32::exp).collect()
}

/// The value that most exceeds its feature's usual size, if any does so `least` times: that ratio, and
/// an error that names it. Small features count as of size 1, since the penalty keeps their weights
/// from making up for it.
pub(crate) fn worst_outlier(examples: &Examples, least: f32) -> Option<(f32, Error)> {
    if examples.features().is_within(least) {
        return None;
    }
    let (squares, mut worst) = (usual_squares(examples), None);
    for (token, row) in examples.features().rows().enumerate() {
        for (feature, value) in row.iter() {
            let usual = squares[feature as usize].sqrt();
            let ratio = value.abs() / usual.max(1.0);
            if ratio > worst.as_ref().map_or(least, |&(most, _)| most) {
                worst = Some((ratio, Error::Outlier { feature, token, value, usual }));
            }
        }
    }
    worst
}

fn means(examples: &Examples, function: impl Fn(f32) -> f32) -> Vec<f32> {
    let (features, one) = (examples.features(), function(1.0));
    if features.is_binary() {
        return vec![one; examples.width()];
    }
    let mut sums = vec![(0.0, 0.0); examples.width()];
    for (feature, value) in features.rows().flat_map(|row| row.iter()).filter(|&(_, x)| x != 0.0) {
        let (sum, count) = &mut sums[feature as usize];
        *sum += f64::from(if value == 1.0 { one } else { function(value) });
        *count += 1.0;
    }
    sums.into_iter().map(|(sum, count)| (sum / f64::max(count, 1.0)) as f32).collect()
}
