//! How large each feature's values are.

use crate::{Error, Examples};

/// The most times that a value may exceed its feature's usual size. Beyond it, the steps that keep the
/// token's scores in balance are too fine for `f32`, and the fit stops far from the minimum.
const MAX_RATIO: f32 = 1e5;

/// For each feature, the mean square of its values other than 0.
pub(crate) fn mean_squares(examples: &Examples) -> Vec<f32> {
    means(examples, |x| x * x)
}

/// For each feature, the geometric mean of those squares, which an outlier does not sway.
pub(crate) fn usual_squares(examples: &Examples) -> Vec<f32> {
    means(examples, |x| (x * x).max(1e-6).ln()).into_iter().map(f32::exp).collect()
}

/// Refuses a value that dwarfs its feature's others. Small features count as of size 1, since the
/// penalty keeps their weights from making up for it.
pub(crate) fn check_outliers(examples: &Examples) -> Result<(), Error> {
    if examples.features().is_within(MAX_RATIO) {
        return Ok(());
    }
    let squares = usual_squares(examples);
    for (token, row) in examples.features().rows().enumerate() {
        for (feature, value) in row.iter() {
            let usual = squares[feature as usize].sqrt();
            if value.abs() > MAX_RATIO * usual.max(1.0) {
                return Err(Error::Outlier { feature, token, value, usual });
            }
        }
    }
    Ok(())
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
