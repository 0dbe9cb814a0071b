//! A change of variables that removes the correlation between features, for tall tables.
//!
//! Let L·Lᵀ = Xᵀ·V·X + `l2`·I, where V holds each row's mean variance and X has a column of ones
//! for the bias. That is about the Hessian of each class, so in the variables v = Lᵀ·w the
//! objective is about round, and L-BFGS needs few iterations.

use rayon::prelude::*;
use trellium_optim::{Cholesky, Loss};
use trellium_simd::{Real, axpy, dot};

use super::loss::{LogLoss, Spread};

/// The loss and the L2 penalty, as a function of the step v from where it was made.
pub(super) struct Whitened<'a, 'b, F> {
    loss: &'a mut LogLoss<'b, F>,
    l2: f64,
    /// L, a row for each feature and the bias.
    factor: Cholesky<f64>,
    origin: Vec<F>,
}

impl<'a, 'b, F: Real> Whitened<'a, 'b, F> {
    pub(super) fn new(
        loss: &'a mut LogLoss<'b, F>,
        l2: f64,
        origin: &[F],
        spread: &Spread,
    ) -> Self {
        let mut rows = gram(loss, spread);
        (0..loss.layout.features()).for_each(|feature| rows[feature][feature] += l2);
        Self { loss, l2, factor: Cholesky::new(&rows), origin: origin.to_vec() }
    }

    /// The origin + L⁻ᵀ·`step`.
    pub(super) fn point(&self, step: &[F]) -> Vec<F> {
        let mut point = self.origin.clone();
        self.by_class(step, &mut point, |values, out| {
            self.factor.solve_transposed(values);
            values.iter_mut().zip(out).for_each(|(value, origin)| *value += origin);
        });
        point
    }

    /// Gives `solve` one class's column of `input` and of `output`, and writes the first to `output`.
    fn by_class(&self, input: &[F], output: &mut [F], solve: impl Fn(&mut [f64], &[f64])) {
        let classes = self.loss.examples.classes;
        for class in 0..classes {
            let column = |matrix: &[F]| -> Vec<f64> {
                matrix[class..].iter().step_by(classes).map(|value| value.widen()).collect()
            };
            let mut values = column(input);
            solve(&mut values, &column(output));
            let places = output[class..].iter_mut().step_by(classes);
            places.zip(values).for_each(|(place, value)| *place = F::of(value));
        }
    }
}

impl<F: Real> Loss<F> for Whitened<'_, '_, F> {
    fn evaluate(&mut self, step: &[F], gradient: &mut [F]) -> f64 {
        let point = self.point(step);
        let (weights, mut slopes) = (&point[..self.loss.layout.size()], vec![F::ZERO; point.len()]);
        let value = self.loss.evaluate(&point, &mut slopes) + self.l2 / 2.0 * dot(weights, weights);
        axpy(F::of(self.l2), weights, &mut slopes);
        self.by_class(&slopes, gradient, |values, _| self.factor.solve(values));
        value
    }
}

/// Rows to stand for all, each with the factor on its values. A row's chance follows its share of the
/// features' curvatures, so a rare feature or a huge value is neither missed nor magnified.
fn sample<F: Real>(loss: &LogLoss<F>, spread: &Spread) -> Vec<(usize, f64)> {
    if spread.rows.len() <= 2000 {
        return spread.rows.iter().map(|variance| variance.sqrt()).enumerate().collect();
    }
    let (size, width) = (spread.columns.len(), loss.layout.features());
    let reciprocals = spread.columns.iter().map(|&sum| if sum > 0.0 { sum.recip() } else { 0.0 });
    let (reciprocals, rate) = (Vec::from_iter(reciprocals), 10.0 + 2000.0 / size as f64);
    let chance = |(row, variance): (usize, &f64)| {
        let mut share = *reciprocals.get(width).unwrap_or(&0.0);
        loss.design.visit_row(row, |id, value| share += value.widen().powi(2) * reciprocals[id]);
        (rate * variance * share).min(1.0)
    };
    let chances: Vec<f64> =
        spread.rows.par_iter().enumerate().with_min_len(4096).map(chance).collect();
    let mut credit = 0.5;
    let chosen = chances.into_iter().enumerate().filter(|(_, chance)| {
        credit += chance;
        let is_chosen = credit >= 1.0;
        credit -= f64::from(is_chosen);
        is_chosen
    });
    chosen.map(|(row, chance)| (row, (spread.rows[row] / chance).sqrt())).collect()
}

/// The lower triangle of Xᵀ·V·X, from a sample of the rows.
fn gram<F: Real>(loss: &LogLoss<F>, spread: &Spread) -> Vec<Vec<f64>> {
    const BLOCK: usize = 64;
    let (design, width, size) = (&loss.design, loss.layout.features(), spread.columns.len());
    let mut triangle: Vec<Vec<f64>> = (1..=size).map(|length| vec![0.0; length]).collect();
    let mut columns = vec![0.0; size * BLOCK];
    for rows in sample(loss, spread).chunks(BLOCK) {
        columns.fill(0.0);
        for (place, &(row, root)) in rows.iter().enumerate() {
            let mut add = |id, value: F| columns[id * BLOCK + place] += root * value.widen();
            design.visit_row(row, &mut add);
            (width..size).for_each(|bias| add(bias, F::ONE));
        }
        let pairs = triangle.par_iter_mut().zip(columns.par_chunks(BLOCK)).with_min_len(64);
        pairs.filter(|(_, own)| own.iter().any(|&value| value != 0.0)).for_each(|(sums, own)| {
            sums.iter_mut()
                .zip(columns.chunks(BLOCK))
                .for_each(|(sum, other)| *sum += dot(own, other));
        });
    }
    triangle
}
