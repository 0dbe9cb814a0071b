//! The log loss, its gradient and its curvature.

use std::ops::Range;

use rayon::prelude::*;
use trellium_optim::Loss;
use trellium_simd::{Real, exp_in_place, paged_zeros};
use trellium_sparse::{Layout, Scales, Transpose};

use super::design::Design;
use crate::{Error, Examples};

/// The examples that one thread scores at a time.
const BLOCK: usize = 512;

/// Σ weight × −ln P(answer) over some examples, as a [`Loss`] of the weights, feature after feature,
/// and then the biases. For data in shards, add up the [`LossSum`](crate::LossSum) of each.
pub struct LogLoss<'a, F = f64> {
    pub(super) examples: &'a Examples<'a>,
    pub(super) design: Design<F>,
    pub(super) layout: Layout,
    /// How much each example counts in this fit.
    pub(super) weights: Vec<f64>,
    pub(super) scales: Scales,
    /// The sum of the two penalties' weights.
    pub(super) penalty: f64,
    /// Sparse rows arranged for gradients, and a number for each row and class, once they are needed.
    transpose: Option<Transpose<F>>,
    buffer: Vec<F>,
}

impl<'a> LogLoss<'a> {
    /// The loss of `examples`, which may be an [`Examples::shard`].
    pub fn new(examples: &'a Examples) -> Result<Self, Error> {
        Self::of_design(
            examples,
            Layout::all(examples.width, examples.classes)?,
            Design::Sparse(examples.features.clone()),
            examples.weights.clone(),
        )
    }
}

impl<'a, F: Real> LogLoss<'a, F> {
    pub(super) fn of_design(
        examples: &'a Examples,
        layout: Layout,
        design: Design<F>,
        weights: Vec<f64>,
    ) -> Result<Self, Error> {
        let scales = design.scales(examples.width);
        let (transpose, buffer) = Default::default();
        Ok(Self { examples, design, layout, weights, scales, penalty: 1.0, transpose, buffer })
    }

    pub(super) fn replace_design(&mut self, design: Design<F>) -> Design<F> {
        (self.scales, self.transpose) = (design.scales(self.examples.width), None);
        std::mem::replace(&mut self.design, design)
    }

    /// Gives `visit` each example, its probabilities at `point` and its loss, and adds up what it
    /// returns in a fixed order. What it leaves of the probabilities is written to `kept`.
    pub(super) fn total(
        &self,
        point: &[F],
        mut kept: Option<&mut [F]>,
        visit: impl Fn(usize, &mut [F], f64) -> f64 + Sync,
    ) -> f64 {
        let examples = self.examples;
        let blocks = (0..examples.len()).step_by(BLOCK).map(|first| {
            let block = first..examples.len().min(first + BLOCK);
            let size = examples.rows(block.clone()).len() * examples.classes;
            (block, size, kept.as_mut().and_then(|rest| rest.split_off_mut(..size)))
        });
        let sum = |(block, size, kept): (Range<usize>, usize, Option<&mut [F]>)| {
            let mut spare = vec![F::ZERO; if kept.is_some() { 0 } else { size }];
            let (mut scores, mut margins, mut sum) =
                (kept.unwrap_or(&mut spare), [0.0; BLOCK], 0.0);
            self.exponentiate(point, block.clone(), scores, &mut margins);
            for (example, margin) in block.zip(margins) {
                let own =
                    scores.split_off_mut(..examples.scores(example).len()).unwrap_or_default();
                let total: f64 = own.iter().map(|value| value.widen()).sum();
                let scale = F::of(total.recip());
                own.iter_mut().for_each(|value| *value *= scale);
                sum += visit(example, own, total.max(1.0).ln() + margin);
            }
            sum
        };
        blocks.collect::<Vec<_>>().into_par_iter().map(sum).collect::<Vec<_>>().iter().sum()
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

    /// Writes the product of the features, or with `square` of their squares, and of the bias's ones
    /// with what `visit` makes of the probabilities. Returns the [`total`](Self::total).
    fn product(
        &mut self,
        (point, square): (&[F], bool),
        out: &mut [F],
        visit: impl Fn(&Self, usize, &mut [F], f64) -> f64 + Sync,
    ) -> f64 {
        let (mut buffer, classes) = (std::mem::take(&mut self.buffer), self.examples.classes);
        if buffer.is_empty() {
            buffer = paged_zeros(self.examples.features.len() * classes);
        }
        let total =
            self.total(point, Some(&mut buffer), |at, row, loss| visit(self, at, row, loss));
        let (of_weights, of_bias) = out.split_at_mut(self.layout.size());
        self.design.multiply_transposed(
            (&mut self.transpose, &self.layout),
            square,
            &buffer,
            of_weights,
        );
        let part = |rows: &[F]| {
            let mut part = vec![0.0; classes];
            for row in rows.chunks(classes) {
                part.iter_mut().zip(row).for_each(|(sum, value)| *sum += value.widen());
            }
            part
        };
        let parts: Vec<_> = buffer.par_chunks(4096 * classes).map(part).collect();
        for (class, sum) in of_bias.iter_mut().enumerate() {
            *sum = F::of(parts.iter().map(|part| part[class]).sum());
        }
        self.buffer = buffer;
        total
    }

    /// Writes the Hessian's diagonal, and leaves the variances in the buffer.
    fn diagonal(&mut self, point: &[F], diagonal: &mut [F]) {
        self.product((point, true), diagonal, |this, example, variances, _| {
            // The floor keeps steps finite where every prediction is certain. Times the square of an
            // outlier, it must still count for nothing.
            let variance = |p: F| F::of(this.weights[example]) * (p * (F::ONE - p) + F::of(1e-24));
            variances.iter_mut().for_each(|p| *p = variance(*p));
            0.0
        });
    }

    /// The Hessian at `point`, in outline.
    pub(super) fn spread(&mut self, point: &[F]) -> Spread {
        let (classes, mut diagonal) = (self.examples.classes, vec![F::ZERO; point.len()]);
        self.diagonal(point, &mut diagonal);
        let means = |all: &[F]| all.par_chunks(classes).with_min_len(4096).map(mean).collect();
        let (weights, bias) = diagonal.split_at(self.layout.size());
        let features = (0..self.layout.features() as u32).into_par_iter().with_min_len(4096);
        let columns = features
            .map(|feature| mean(&weights[self.layout.places(feature)]))
            .chain((!bias.is_empty()).then(|| mean(bias)));
        Spread { rows: means(&self.buffer), columns: columns.collect() }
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
        let mut pairs = self.columns.iter().zip(&before.columns);
        pairs.all(|(now, then)| then + penalty <= 8.0 * (now + penalty))
    }
}

impl<F: Real> Loss<F> for LogLoss<'_, F> {
    fn evaluate(&mut self, point: &[F], gradient: &mut [F]) -> f64 {
        self.product((point, false), gradient, |this, example, residuals, loss| {
            let (answers, weight) = (this.examples.answers(example), this.weights[example]);
            let share = F::of((answers.len() as f64).recip());
            answers.iter().for_each(|&answer| residuals[answer as usize] -= share);
            residuals.iter_mut().for_each(|residual| *residual *= F::of(weight));
            weight * loss
        })
    }

    fn curvature(&mut self, iteration: usize, point: &[F], diagonal: &mut [F]) -> bool {
        // Probabilities change fast at first, and then hardly at all.
        if iteration != 0 && !iteration.is_power_of_two() {
            return false;
        }
        self.diagonal(point, diagonal);
        // All classes of a feature share one curvature, so that steps keep its weights summing to 0
        // and never stray along that flat direction. Frequent features overlap, which leaves more
        // flat directions; so their frequency is only partly made up for, and their scale in full.
        let mut rest = diagonal;
        let own =
            |feature| rest.split_off_mut(..self.layout.places(feature).len()).unwrap_or_default();
        let mut features = Vec::from_iter((0..self.layout.features() as u32).map(own));
        features.push(rest);
        let features = features.into_par_iter().enumerate();
        features.with_min_len(4096).for_each(|(feature, curvatures)| {
            // The bias comes last, and has the value 1.
            let (mean, scale) = (mean(curvatures), self.scales.mean_square(feature));
            curvatures.fill(F::of(mean / (1.0 + mean / scale / self.penalty.max(1e-3)).powf(0.7)));
        });
        true
    }
}

fn mean<F: Real>(values: &[F]) -> f64 {
    values.iter().map(|value| value.widen()).sum::<f64>() / values.len().max(1) as f64
}
