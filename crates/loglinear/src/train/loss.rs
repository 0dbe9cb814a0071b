//! The log loss, its gradient and its curvature.

use std::ops::Range;

use rayon::prelude::*;
use trellium_optim::Loss;
use trellium_simd::{Real, exp_in_place, paged_zeros};

use super::design::{Design, Transposed};
use super::scales::Scales;
use crate::{Examples, Layout};

/// The examples that one thread scores at a time.
const BLOCK: usize = 512;

/// Examples in the form that is trained on. A point is the weights in `layout`, then any biases.
pub(super) struct Problem<'a, F> {
    pub(super) examples: &'a Examples<'a>,
    pub(super) design: Design<F>,
    pub(super) layout: Layout,
    /// How much each example counts in this fit.
    pub(super) weights: Vec<f64>,
    pub(super) scales: Scales,
}

impl<F: Real> Problem<'_, F> {
    /// Writes the probabilities at `point`, and gives `visit` each example, its probabilities and
    /// its loss. Returns the sum of what `visit` returns, added in a fixed order.
    pub(super) fn sum(
        &self,
        point: &[F],
        probabilities: &mut [F],
        visit: impl Fn(usize, &mut [F], f64) -> f64 + Sync,
    ) -> f64 {
        let mut rest = probabilities;
        let blocks = self.blocks().map(|(block, size)| (block, rest.split_off_mut(..size)));
        let sum = |(block, scores): (_, Option<_>)| {
            self.sum_block(point, block, scores.unwrap_or_default(), &visit)
        };
        let sums: Vec<f64> = blocks.collect::<Vec<_>>().into_par_iter().map(sum).collect();
        sums.iter().sum()
    }

    /// As [`Self::sum`], without keeping the probabilities.
    pub(super) fn total(
        &self,
        point: &[F],
        visit: impl Fn(usize, &mut [F], f64) -> f64 + Sync,
    ) -> f64 {
        let sum = |(block, size)| self.sum_block(point, block, &mut vec![F::ZERO; size], &visit);
        let sums: Vec<f64> = self.blocks().collect::<Vec<_>>().into_par_iter().map(sum).collect();
        sums.iter().sum()
    }

    /// Runs of examples, with the number of scores in each.
    fn blocks(&self) -> impl Iterator<Item = (Range<usize>, usize)> {
        let examples = self.examples;
        (0..examples.len()).step_by(BLOCK).map(|first| {
            let block = first..examples.len().min(first + BLOCK);
            (block.clone(), examples.rows(block).len() * examples.classes)
        })
    }

    fn sum_block(
        &self,
        point: &[F],
        block: Range<usize>,
        mut scores: &mut [F],
        visit: &impl Fn(usize, &mut [F], f64) -> f64,
    ) -> f64 {
        let (mut margins, mut sum) = ([0.0; BLOCK], 0.0);
        self.exponentiate(point, block.clone(), scores, &mut margins);
        for (example, margin) in block.zip(margins) {
            let own =
                scores.split_off_mut(..self.examples.scores(example).len()).unwrap_or_default();
            let total: f64 = own.iter().map(|value| value.widen()).sum();
            let scale = F::of(total.recip());
            own.iter_mut().for_each(|value| *value *= scale);
            sum += visit(example, own, total.max(1.0).ln() + margin);
        }
        sum
    }

    /// Writes exp(score − the example's highest), and how far the answers lie below the highest.
    fn exponentiate(
        &self,
        point: &[F],
        block: Range<usize>,
        scores: &mut [F],
        margins: &mut [f64],
    ) {
        let (examples, bias) = (self.examples, &point[self.layout.size()..]);
        self.design.score(&self.layout, point, examples.rows(block.clone()), scores);
        let mut rest = &mut *scores;
        for (example, margin) in block.zip(margins) {
            let own = rest.split_off_mut(..examples.scores(example).len()).unwrap_or_default();
            own.iter_mut().zip(bias).for_each(|(score, &bias)| *score += bias);
            let top = own.iter().fold(F::NEG_INFINITY, |top, &x| if x > top { x } else { top });
            own.iter_mut().for_each(|score| *score -= top);
            let answers = examples.answers(example);
            let below: f64 = answers.iter().map(|&answer| -own[answer as usize].widen()).sum();
            *margin = below / answers.len().max(1) as f64;
        }
        exp_in_place(scores);
    }

    /// Room for a number for each row and class.
    pub(super) fn score_buffer(&self) -> Vec<F> {
        paged_zeros(self.examples.features.len() * self.examples.classes)
    }
}

/// Variances at one point, averaged over the classes.
pub(super) struct Spread {
    /// Each row's.
    pub(super) rows: Vec<f64>,
    /// For each feature and then the bias: Σ variance × value², its curvature.
    pub(super) columns: Vec<f64>,
}

impl Spread {
    /// Whether no feature's curvature, with the `penalty`, has fallen much since `before`. While a row
    /// with a huge value is being fitted it falls fast, and the objective hardly at all.
    pub(super) fn has_settled(&self, before: &Self, penalty: f64) -> bool {
        self.columns
            .iter()
            .zip(&before.columns)
            .all(|(now, then)| then + penalty <= 8.0 * (now + penalty))
    }
}

/// A [`Problem`] with what L-BFGS needs of it.
pub(super) struct LogLoss<'a, F> {
    problem: &'a Problem<'a, F>,
    transpose: Transposed<'a, F>,
    buffer: Vec<F>,
    penalty: f64,
}

impl<'a, F: Real> LogLoss<'a, F> {
    /// `penalty` is the sum of the two penalties' weights.
    pub(super) fn new(problem: &'a Problem<'a, F>, penalty: f64) -> Self {
        let transpose = Transposed::new(&problem.design, &problem.layout);
        Self { problem, transpose, buffer: problem.score_buffer(), penalty: penalty.max(1e-3) }
    }

    /// The Hessian at `point`, in outline.
    pub(super) fn spread(&mut self, point: &[F]) -> Spread {
        self.buffer_variances(point);
        let (classes, mut diagonal) = (self.problem.examples.classes, vec![F::ZERO; point.len()]);
        self.buffer_diagonal(&mut diagonal);
        let means =
            |values: &[F]| values.par_chunks(classes).with_min_len(4096).map(mean).collect();
        Spread { rows: means(&self.buffer), columns: means(&diagonal) }
    }

    /// The Hessian's diagonal, from the variances in the buffer.
    fn buffer_diagonal(&mut self, diagonal: &mut [F]) {
        let (of_weights, of_bias) = diagonal.split_at_mut(self.problem.layout.size());
        self.transpose.multiply(true, &self.buffer, of_weights);
        self.sum_by_class(of_bias);
    }

    fn buffer_variances(&mut self, point: &[F]) {
        let weights = &self.problem.weights;
        self.problem.sum(point, &mut self.buffer, |example, variances, _| {
            // The floor keeps steps finite where every prediction is certain. Times the square of an
            // outlier, it must still count for nothing.
            let variance = |p: F| F::of(weights[example]) * (p * (F::ONE - p) + F::of(1e-24));
            variances.iter_mut().for_each(|p| *p = variance(*p));
            0.0
        });
    }

    /// Writes the buffer's sum for each class: its product with the bias feature.
    fn sum_by_class(&self, sums: &mut [F]) {
        let classes = self.problem.examples.classes;
        let part = |rows: &[F]| {
            let mut part = vec![0.0; sums.len()];
            for row in rows.chunks(classes).take_while(|_| !sums.is_empty()) {
                part.iter_mut().zip(row).for_each(|(sum, value)| *sum += value.widen());
            }
            part
        };
        let parts: Vec<_> = self.buffer.par_chunks(4096 * classes).map(part).collect();
        for (class, sum) in sums.iter_mut().enumerate() {
            *sum = F::of(parts.iter().map(|part| part[class]).sum());
        }
    }
}

impl<F: Real> Loss<F> for LogLoss<'_, F> {
    fn evaluate(&mut self, point: &[F], gradient: &mut [F]) -> f64 {
        let Problem { examples, weights, layout, .. } = self.problem;
        let value = self.problem.sum(point, &mut self.buffer, |example, residuals, loss| {
            let (answers, weight) = (examples.answers(example), weights[example]);
            let share = F::of((answers.len() as f64).recip());
            answers.iter().for_each(|&answer| residuals[answer as usize] -= share);
            residuals.iter_mut().for_each(|residual| *residual *= F::of(weight));
            weight * loss
        });
        if value.is_finite() {
            let (of_weights, of_bias) = gradient.split_at_mut(layout.size());
            self.transpose.multiply(false, &self.buffer, of_weights);
            self.sum_by_class(of_bias);
        }
        value
    }

    fn curvature(&mut self, iteration: usize, point: &[F], diagonal: &mut [F]) -> bool {
        // Probabilities change fast at first, and then hardly at all.
        if iteration != 0 && !iteration.is_power_of_two() {
            return false;
        }
        let Problem { examples, scales, .. } = self.problem;
        self.buffer_variances(point);
        self.buffer_diagonal(diagonal);
        // All classes of a feature share one curvature, so that steps keep its weights summing to 0
        // and never stray along that flat direction. Frequent features overlap, which leaves more
        // flat directions; so their frequency is only partly made up for, and their scale in full.
        let features = diagonal.par_chunks_mut(examples.classes).enumerate();
        features.with_min_len(4096).for_each(|(feature, curvatures)| {
            // The bias comes last, and has the value 1.
            let (mean, scale) = (mean(curvatures), *scales.squares.get(feature).unwrap_or(&1.0));
            curvatures.fill(F::of(mean / (1.0 + mean / scale / self.penalty).powf(0.7)));
        });
        true
    }
}

fn mean<F: Real>(values: &[F]) -> f64 {
    values.iter().map(|value| value.widen()).sum::<f64>() / values.len() as f64
}
