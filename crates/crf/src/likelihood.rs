//! The negative log-likelihood, its gradient and its curvature.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use trellium_chain::{Chain, Worker};
use trellium_linear_chain::{Error, Features, Layout, Parameters, Scales};
use trellium_optim::{Block, Lbfgs, Loss};
use trellium_simd::{axpy, paged_zeros};
use trellium_sparse::Transpose;

use crate::hessian::Sample;
use crate::residuals::{Clamped, Residuals};

/// The largest feature value: the sum of its squares must fit an `f32`.
pub(crate) const MAX_VALUE: f32 = 1e14;

/// The iterations at which the Hessian is measured. Before the first, the model is too poor for it
/// to tell about the minimum.
const MEASUREMENTS: [usize; 5] = [12, 24, 72, 216, 648];

/// The least curvature that is assumed along a weight whose feature has the value 1.
const LEAST: f32 = 0.05;

/// The tokens whose scores stay in cache together.
const BATCH: usize = 4096;

/// Consecutive sequences for one thread. The data alone decides them.
#[derive(Debug)]
struct Task {
    sequences: Range<usize>,
    tokens: Range<usize>,
    /// Expected less observed transitions.
    transitions: Vec<f32>,
}

/// Σ (log Z(x) − w·f(x, y)) over the examples, as a [`Loss`] of the weights w. Its gradient is the
/// expected less the observed features.
#[derive(Debug)]
pub struct Likelihood<'a> {
    parameters: &'a Parameters<'a>,
    transpose: Transpose<f32>,
    scales: Scales,
    /// Where features are merged, `transpose` lacks their factors. These are the factor at each place, and room for the
    /// weights times it.
    factors: Vec<f32>,
    scaled: Vec<f32>,
    tasks: Vec<Task>,
    /// For each token and label: its score, and then its marginal, less 1 for the gold label, times its sequence's weight.
    residuals: Vec<f32>,
    /// The same two for the features of transitions, and room for their gradient.
    edges: Option<(Transpose<f32>, Vec<f32>)>,
    edge_residuals: Vec<f32>,
}

impl<'a> Likelihood<'a> {
    /// The loss of the examples of `parameters`.
    pub fn new(parameters: &'a Parameters<'a>) -> Result<Self, Error> {
        let examples = parameters.examples();
        let (tokens, labels) = (examples.gold().len(), examples.labels());
        u32::try_from(tokens * labels).map_err(|_| Error::Marginals { tokens, labels })?;
        examples.check_values(MAX_VALUE)?;
        let (total, pairs) = (examples.gold().len(), parameters.transitions().len());
        let size = (total / 64).max(256).max(pairs / 64);
        let mut tasks: Vec<Task> = Vec::new();
        for sequence in 0..examples.sequences() {
            let tokens = examples.tokens(sequence);
            match tasks.last_mut().filter(|task| task.tokens.len() < size) {
                Some(task) => (task.sequences.end, task.tokens.end) = (sequence + 1, tokens.end),
                None => tasks.push(Task {
                    sequences: sequence..sequence + 1,
                    tokens,
                    transitions: vec![0.0; pairs],
                }),
            }
        }
        let (layout, mut merged, mut factors) = (parameters.layout(), Features::new(), Vec::new());
        if let Some(columns) = parameters.columns() {
            merged = examples.features().filtered(|id| columns.of(id));
            factors = paged_zeros(layout.size());
            (0..)
                .zip(columns.factors())
                .for_each(|(id, &factor)| factors[layout.places(id)].fill(factor));
        }
        let features = if merged.is_empty() { examples.features() } else { &merged };
        let (transpose, scales) = (
            Transpose::new(features, layout).for_softmax(),
            Scales::of(features, layout.features().max(features.width())),
        );
        let (residuals, scaled) = (paged_zeros(total * labels), paged_zeros(factors.len()));
        let edges = examples.edges().map(|edges| {
            (Transpose::new(edges, parameters.layout()), vec![0.0; parameters.layout().size()])
        });
        let edge_residuals = vec![0.0; examples.edges().map_or(0, |edges| edges.len() * labels)];
        Ok(Self {
            parameters,
            transpose,
            scales,
            factors,
            scaled,
            tasks,
            residuals,
            edges,
            edge_residuals,
        })
    }

    /// Writes every token's scores in place of the residuals.
    fn score(&mut self, weights: &[f32]) {
        if self.factors.is_empty() {
            return self.transpose.score(weights, &mut self.residuals);
        }
        combine(&mut self.scaled, [weights, &self.factors], |_, weight, factor| weight * factor);
        self.transpose.score(&self.scaled, &mut self.residuals);
    }

    /// The square of a feature's factor.
    fn copies(&self, feature: usize) -> f64 {
        self.parameters
            .columns()
            .map_or(1.0, |columns| f64::from(columns.factors()[feature]).powi(2))
    }
}

/// Replaces each of the `values` by what `make` makes of it and its two `others`, as far as those go.
fn combine(values: &mut [f32], [a, b]: [&[f32]; 2], make: impl Fn(f32, f32, f32) -> f32 + Sync) {
    const RUN: usize = 1 << 16;
    values.par_chunks_mut(RUN).zip(a.par_chunks(RUN).zip(b.par_chunks(RUN))).for_each(
        |(values, (a, b))| {
            values
                .iter_mut()
                .zip(a.iter().zip(b))
                .for_each(|(value, (&a, &b))| *value = make(*value, a, b));
        },
    );
}

impl Task {
    /// Turns the scores into residuals, fills the transitions, and returns the loss.
    fn run(
        &mut self,
        parameters: &Parameters<'_>,
        weights: &[f32],
        worker: &mut Worker<f32>,
        (mut residuals, mut edges): (&mut [f32], &mut [f32]),
    ) -> Option<f64> {
        let (examples, labels) = (parameters.examples(), parameters.layout().labels());
        let mut loss = 0.0;
        self.transitions.fill(0.0);
        let mut clamped = match examples.choices() {
            Some(choices) => {
                Some(Clamped::new(choices, &weights[parameters.transitions()], labels)?)
            }
            None => None,
        };
        // Sequences that count alike share the vector lanes, unless each has scores or choices of its own.
        let most = if examples.edges().is_none() && clamped.is_none() { BATCH } else { 0 };
        let (mut sequences, mut lengths) = (self.sequences.clone().peekable(), Vec::new());
        while let Some(first) = sequences.next() {
            let (weight, mut tokens) = (examples.weight(first), examples.tokens(first));
            lengths.splice(.., [tokens.len()]);
            while let Some(next) =
                sequences.next_if(|&next| tokens.len() < most && examples.weight(next) == weight)
            {
                lengths.push(examples.tokens(next).len());
                tokens.end = examples.tokens(next).end;
            }
            let scores = residuals.split_off_mut(..tokens.len() * labels)?;
            parameters.score_edges(weights, tokens.clone(), worker);
            let edges = edges.split_off_mut(..worker.edges_mut().len())?;
            let own = Residuals { weight, scores, edges, transitions: &mut self.transitions };
            loss += f64::from(weight)
                * match &mut clamped {
                    Some(clamped) => own.of_choices(worker, clamped, tokens)?,
                    None => own.of_gold(worker, &examples.gold()[tokens], &lengths)?,
                };
        }
        Some(loss)
    }
}

impl Loss<f32> for Likelihood<'_> {
    fn evaluate(&mut self, weights: &[f32], gradient: &mut [f32]) -> f64 {
        let (parameters, labels) = (self.parameters, self.parameters.layout().labels());
        let Ok(chain) = Chain::new(labels, &weights[parameters.transitions()]).map(Arc::new) else {
            return f64::INFINITY;
        };
        self.score(weights);
        let (mut rest, mut edges) = (&mut self.residuals[..], &mut self.edge_residuals[..]);
        let pairs = if self.edges.is_some() { labels * labels } else { 0 };
        let pieces: Vec<_> = self
            .tasks
            .iter()
            .map(|task| {
                rest.split_off_mut(..task.tokens.len() * labels)
                    .zip(edges.split_off_mut(..task.tokens.len() * pairs))
            })
            .collect();
        let work = self.tasks.par_iter_mut().zip(pieces).map_init(
            || Worker::new(chain.clone()),
            |worker, (task, residuals)| task.run(parameters, weights, worker, residuals?),
        );
        let Some(losses) = work.collect::<Option<Vec<f64>>>() else { return f64::INFINITY };

        let (features, transitions) = gradient.split_at_mut(parameters.transitions().start);
        self.transpose.multiply(&self.residuals, features);
        combine(features, [&self.factors; 2], |slope, factor, _| slope * factor);
        if let Some((transpose, own)) = &mut self.edges {
            transpose.multiply(&self.edge_residuals, own);
            axpy(1.0, own, features);
        }
        transitions.fill(0.0);
        self.tasks.iter().for_each(|task| axpy(1.0, &task.transitions, transitions));
        let unweighted = transitions
            .iter_mut()
            .zip(parameters.weighted_transitions())
            .filter(|(_, weighted)| !**weighted);
        unweighted.for_each(|(slope, _)| *slope = 0.0);
        losses.iter().sum()
    }

    fn block(
        &mut self,
        iteration: usize,
        weights: &[f32],
        diagonal: &mut [f32],
    ) -> Option<Block<f32>> {
        if !MEASUREMENTS.contains(&iteration) || self.edges.is_some() {
            return None;
        }
        let (examples, layout) = (self.parameters.examples(), self.parameters.layout());
        let mut rest = &mut self.residuals[..];
        let own =
            |sequence| rest.split_off_mut(..examples.tokens(sequence).len() * examples.labels());
        let sequences: Vec<_> = (0..examples.sequences()).filter_map(own).collect();
        sequences.into_par_iter().enumerate().for_each(|(sequence, residuals)| {
            // The residual is the weight times p or p − 1, and the variance the weight times p·(1 − p).
            let share = examples.weight(sequence).max(f32::MIN_POSITIVE).recip();
            residuals.iter_mut().for_each(|r| *r = r.abs() * (1.0 - share * r.abs()).max(0.0));
        });
        let mut variances = paged_zeros(layout.size());
        self.transpose.multiply_squares(&self.residuals, &mut variances);
        self.score(weights);
        let sample = Sample::draw(self.parameters, weights, &self.residuals)?;
        diagonal[..layout.size()].copy_from_slice(&variances);
        combine(diagonal, [&self.factors; 2], |value, factor, _| value * factor * factor);
        drop(variances);
        // Where labels are certain the loss is flat, but not for long if a feature's values are
        // large.
        for feature in 0..layout.features() {
            let square = (self.scales.usual(feature).powi(2) * self.copies(feature)) as f32;
            let places = layout.pairs(feature as u32);
            places.for_each(|(_, place)| diagonal[place] += LEAST * square);
        }
        let transitions = diagonal[self.parameters.transitions()].iter_mut();
        for (value, &weighted) in transitions.zip(self.parameters.weighted_transitions()) {
            *value = if weighted { LEAST } else { 0.0 };
        }
        Some(sample.block(diagonal))
    }

    fn curvature(&mut self, iteration: usize, _: &[f32], diagonal: &mut [f32]) -> bool {
        if iteration > 0 {
            return false;
        }
        let (examples, layout) = (self.parameters.examples(), self.parameters.layout());
        let counts = self.parameters.columns().map_or_else(
            || examples.counts(layout.features()),
            |columns| columns.counts().to_vec(),
        );
        let square = |feature| self.scales.mean_square(feature) * self.copies(feature);
        let features =
            counts.into_iter().enumerate().map(|(feature, count)| (count.into(), square(feature)));
        let mut labels = vec![0.0; layout.labels()];
        examples.gold().iter().for_each(|&label| labels[label as usize] += 1.0);
        rough_curvature(layout, features, &labels, diagonal);
        true
    }
}

/// Writes a first `diagonal` of the Hessian, from each feature's count and mean square, and each label's count.
pub(crate) fn rough_curvature(
    layout: &Layout,
    features: impl Iterator<Item = (f64, f64)>,
    labels: &[f64],
    diagonal: &mut [f32],
) {
    for (feature, (count, square)) in (0..).zip(features) {
        diagonal[layout.places(feature)].fill(Lbfgs::rough_curvature(count, square) as f32);
    }
    let pairs = labels.iter().flat_map(|from| labels.iter().map(move |to| from + to));
    for (value, count) in diagonal[layout.size()..].iter_mut().zip(pairs) {
        *value = Lbfgs::rough_curvature(count, 1.0) as f32;
    }
}
