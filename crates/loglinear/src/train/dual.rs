//! Dual coordinate ascent, for many rows of sparse features.
//!
//! Each row i keeps a distribution qᵢ over the classes, and w is Σ cᵢ·xᵢ·(yᵢ − qᵢ)ᵀ / `l2`, moved
//! towards 0 by `l1` / `l2`; cᵢ is the row's weight. At the optimum qᵢ is the model's prediction
//! pᵢ, and Σ cᵢ·KL(qᵢ ‖ pᵢ) bounds how far the objective is above it. A visit moves one qᵢ towards
//! pᵢ and touches only that row's weights, where an iteration of L-BFGS reads every weight dozens
//! of times.
//!
//! The bias is a feature whose penalty is centred on where the last pass left it (the method of
//! multipliers), so that at the fixed point it has none.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;
use trellium_simd::dot;

use super::Softmax;
use super::anchors::Anchors;
use super::kernels::divergence;
use super::loss::Problem;
use super::pass::{Pass, Split, Table};
use crate::{Features, Progress, Report, Stopped};

/// The largest mean of cᵢ·‖xᵢ‖² / `l2` at which passes are quicker than L-BFGS.
const MAX_STIFFNESS: f64 = 20_000.0;
/// L-BFGS takes over if this many passes do not halve the gap.
const PATIENCE: usize = 60;
/// The gap is a loose bound: the objective is several times closer than it says.
const GAP_ALLOWANCE: f64 = 10.0;
/// The most visits to one row in a pass.
const MAX_VISITS: usize = 16;

pub(super) struct Dual {
    /// The settings, with the `l2` that the point was last made for.
    settings: Softmax,
    /// qᵢ, row after row.
    beliefs: Vec<f32>,
    /// cᵢ·‖xᵢ‖².
    norms: Vec<f32>,
    mean_weight: f64,
    anchors: Anchors,
    split: Split,
    /// With an L1 penalty, the weights before they are moved towards 0.
    unshrunk: Vec<f32>,
    /// Σ cᵢ·(yᵢ − qᵢ), which is 0 at the optimum.
    imbalance: Vec<f64>,
    random: Xoshiro256PlusPlus,
}

impl Dual {
    /// Starts from qᵢ = yᵢ, where every weight is 0. The `dense` features end every row.
    pub(super) fn new(
        problem: &Problem<f32>,
        features: &Features,
        dense: &[(u32, f64)],
        settings: &Softmax,
    ) -> Self {
        let Problem { examples, layout, weights, .. } = problem;
        let mut beliefs = problem.score_buffer();
        for row in 0..examples.len() {
            beliefs[row * examples.classes + examples.class(row)] = 1.0;
        }
        let anchors = Anchors::new(features, dense, examples.classes);
        let squares = features.rows().map(|row| {
            let square = |(index, (_, x)): (usize, (u32, f32))| {
                x * x * anchors.share(index, row.ids().len())
            };
            row.iter().enumerate().map(square).sum::<f32>()
        });
        Self {
            settings: *settings,
            beliefs,
            norms: squares.zip(weights).map(|(sum, &weight)| weight as f32 * sum).collect(),
            mean_weight: weights.iter().sum::<f64>() / weights.len() as f64,
            unshrunk: vec![0.0; if settings.l1 > 0.0 { layout.size() } else { 0 }],
            imbalance: vec![0.0; examples.classes],
            random: Xoshiro256PlusPlus::seed_from_u64(settings.seed),
            anchors,
            split: Split::new(features, layout.features()),
        }
    }

    pub(super) fn suits(&self, l2: f64) -> bool {
        let total: f64 = self.norms.iter().map(|&norm| f64::from(norm)).sum();
        total < MAX_STIFFNESS * l2 * self.norms.len() as f64
    }

    /// Moves `point`, which only this solver may have changed, towards the optimum. Ends as
    /// [`Stopped::Stalled`] if it is getting there too slowly.
    pub(super) fn solve(
        &mut self,
        problem: &Problem<f32>,
        point: &mut [f32],
        l2: f64,
        tolerance: f64,
        progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
    ) -> Report {
        let size = problem.layout.size();
        let rescale = (std::mem::replace(&mut self.settings.l2, l2) / l2) as f32;
        for weights in
            [&mut point[..size], &mut self.unshrunk].into_iter().filter(|_| rescale != 1.0)
        {
            weights.par_iter_mut().with_min_len(1 << 16).for_each(|weight| *weight *= rescale);
        }
        self.anchors.rescale(rescale);
        let (mut history, mut gaps) = (Vec::new(), Vec::new());
        let stopped = loop {
            let (objective, row_gaps) = self.measure(problem, point);
            let gap = row_gaps.iter().map(|&gap| f64::from(gap)).sum::<f64>()
                + dot(&self.imbalance, &self.imbalance) / self.bias_penalty()
                + self.anchors.gap(point, l2);
            let iteration = history.len();
            history.push(objective);
            gaps.push(gap);
            let is_slow = gaps.iter().nth_back(PATIENCE).is_some_and(|&old| gap > old / 2.0);
            if iteration > 0 && progress(Progress { iteration, objective }).is_break() {
                break Stopped::Interrupted;
            } else if is_slow || !(gap + objective).is_finite() {
                break Stopped::Stalled;
            } else if gap <= GAP_ALLOWANCE * tolerance * objective {
                break Stopped::Converged;
            } else if iteration == self.settings.iterations {
                break Stopped::IterationLimit;
            }
            for (bias, imbalance) in point[size..].iter_mut().zip(&self.imbalance) {
                *bias += (imbalance / self.bias_penalty()) as f32;
            }
            self.anchors.advance(point, &mut self.unshrunk, (self.settings.l1 / l2) as f32);
            let visits = self.choose_rows(&row_gaps);
            // Inside the pool, each half of a batch mostly stays on the thread that has its weights.
            rayon::scope(|_| self.pass(problem, point, &visits));
        };
        Report { iterations: history.len() - 1, stopped, history }
    }

    /// Weak enough that the bias moves freely however strong `l2` is.
    fn bias_penalty(&self) -> f64 {
        self.settings.l2.min(self.mean_weight)
    }

    /// The objective, and each row's share of the gap.
    fn measure(&self, problem: &Problem<f32>, point: &[f32]) -> (f64, Vec<f32>) {
        let gaps: Vec<_> = self.norms.iter().map(|_| AtomicU32::new(0)).collect();
        let loss = problem.total(point, |row, probabilities, loss| {
            let (weight, classes) = (problem.weights[row], probabilities.len());
            let gap = divergence(&self.beliefs[row * classes..][..classes], probabilities);
            gaps[row].store((weight as f32 * gap).to_bits(), Relaxed);
            weight * loss
        });
        let Softmax { l1, l2, .. } = self.settings;
        let penalty = |weights: &[f32]| {
            let sizes = weights.iter().take_while(|_| l1 > 0.0).map(|w| f64::from(w.abs()));
            l2 / 2.0 * dot(weights, weights) + l1 * sizes.sum::<f64>()
        };
        let parts: Vec<_> =
            point[..problem.layout.size()].par_chunks(1 << 16).map(penalty).collect();
        let gaps = gaps.into_iter().map(|gap| f32::from_bits(gap.into_inner())).collect();
        (loss + parts.iter().sum::<f64>(), gaps)
    }

    /// Rows in random order, each about as often as the root of its gap: most need no visit.
    fn choose_rows(&mut self, gaps: &[f32]) -> Vec<u32> {
        let needs = gaps.iter().map(|gap| gap.max(0.0).sqrt());
        let scale = gaps.len() as f64 / needs.clone().map(f64::from).sum::<f64>();
        let mut visits = Vec::with_capacity(gaps.len());
        for (row, need) in (0..).zip(needs).filter(|&(_, need)| need > 0.0) {
            let count = (need * scale as f32).min(MAX_VISITS as f32) + self.random.random::<f32>();
            // A copy of fixed length is quicker than a loop of unpredictable length.
            let length = visits.len() + count as usize;
            visits.extend_from_slice(&[row; MAX_VISITS]);
            visits.truncate(length);
        }
        visits.shuffle(&mut self.random);
        visits
    }

    fn pass(&mut self, problem: &Problem<f32>, point: &mut [f32], visits: &[u32]) {
        let (Softmax { l1, l2, .. }, penalty) = (self.settings, self.bias_penalty());
        let pass = Pass {
            layout: &problem.layout,
            split: &self.split,
            anchors: &self.anchors,
            row_weights: &problem.weights,
            norms: &self.norms,
            per_l2: l2.recip() as f32,
            per_bias: penalty.recip() as f32,
            threshold: (l1 / l2) as f32,
        };
        let (weights, bias) = point.split_at_mut(problem.layout.size());
        let before = bias.to_vec();
        pass.run(
            visits,
            Table { stride: bias.len(), weights, unshrunk: &mut self.unshrunk },
            bias,
            &mut self.beliefs,
        );
        for ((imbalance, now), then) in self.imbalance.iter_mut().zip(bias).zip(before) {
            *imbalance += penalty * f64::from(*now - then);
        }
    }
}
