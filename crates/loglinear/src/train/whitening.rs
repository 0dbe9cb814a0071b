//! A change of variables that removes the correlation between features, for tall tables.
//!
//! Let L·Lᵀ = Xᵀ·V·X + `l2`·I, where V holds each row's mean variance and X has a column of ones
//! for the bias. That is about the Hessian of each class, so in the variables v = Lᵀ·w the
//! objective is about round, and L-BFGS needs few iterations.

use rayon::prelude::*;
use trellium_optim::{Cholesky, Loss};
use trellium_simd::{Real, axpy, dot};

use super::loss::{LogLoss, Problem};

/// The most features that are whitened.
const MAX_FEATURES: usize = 1024;

/// The loss and the L2 penalty, as a function of the step v from where it was made.
pub(super) struct Whitened<'a, 'b, F> {
    loss: &'a mut LogLoss<'b, F>,
    l2: f64,
    classes: usize,
    /// How many coordinates are penalised.
    weights: usize,
    /// L, a row for each feature and the bias.
    factor: Cholesky<f64>,
    origin: Vec<F>,
}

pub(super) fn suits<F: Real>(problem: &Problem<F>) -> bool {
    problem.layout.features() <= MAX_FEATURES.min(problem.examples.features.len())
}

impl<'a, 'b, F: Real> Whitened<'a, 'b, F> {
    pub(super) fn new(
        loss: &'a mut LogLoss<'b, F>,
        problem: &Problem<F>,
        l2: f64,
        origin: &[F],
    ) -> Self {
        let (classes, features) = (problem.examples.classes, problem.layout.features());
        let mut rows = gram(problem, &loss.row_variances(origin), origin.len() / classes);
        (0..features).for_each(|feature| rows[feature][feature] += l2);
        let factor = Cholesky::new(rows);
        Self { loss, l2, classes, weights: features * classes, factor, origin: origin.to_vec() }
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
        for class in 0..self.classes {
            let column = |matrix: &[F]| -> Vec<f64> {
                matrix[class..].iter().step_by(self.classes).map(|value| value.widen()).collect()
            };
            let mut values = column(input);
            solve(&mut values, &column(output));
            let places = output[class..].iter_mut().step_by(self.classes);
            places.zip(values).for_each(|(place, value)| *place = F::of(value));
        }
    }
}

impl<F: Real> Loss<F> for Whitened<'_, '_, F> {
    fn evaluate(&mut self, step: &[F], gradient: &mut [F]) -> f64 {
        let point = self.point(step);
        let (weights, mut slopes) = (&point[..self.weights], vec![F::ZERO; point.len()]);
        let value = self.loss.evaluate(&point, &mut slopes) + self.l2 / 2.0 * dot(weights, weights);
        axpy(F::of(self.l2), weights, &mut slopes);
        self.by_class(&slopes, gradient, |values, _| self.factor.solve(values));
        value
    }
}

/// The lower triangle of Xᵀ·V·X, of side `size`, from a sample of the rows.
fn gram<F: Real>(problem: &Problem<F>, variances: &[f64], size: usize) -> Vec<Vec<f64>> {
    const BLOCK: usize = 64;
    let (design, width) = (&problem.design, problem.layout.features());
    let stride = variances.len().div_ceil(2000 + 10 * size);
    let sample: Vec<usize> = (0..variances.len()).step_by(stride).collect();
    let mut triangle: Vec<Vec<f64>> = (1..=size).map(|length| vec![0.0; length]).collect();
    let mut columns = vec![0.0; size * BLOCK];
    for rows in sample.chunks(BLOCK) {
        columns.fill(0.0);
        for (place, &row) in rows.iter().enumerate() {
            let root = (variances[row] * stride as f64).sqrt();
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
    // The sample may miss a rare feature, or a rare huge value.
    let part = |(first, variances): (usize, &[f64])| {
        let mut squares = vec![0.0; size];
        for (row, variance) in (first * 4096..).zip(variances).take_while(|_| stride > 1) {
            design.visit_row(row, |id, value| squares[id] += variance * value.widen().powi(2));
        }
        squares
    };
    let mut squares = vec![0.0; size];
    let parts: Vec<_> = variances.par_chunks(4096).enumerate().map(part).collect();
    parts.iter().for_each(|part| axpy(1.0, part, &mut squares));
    for (index, (row, square)) in triangle.iter_mut().zip(squares).enumerate() {
        row[index] = if 2.0 * row[index] < square { square } else { row[index] };
    }
    triangle
}
