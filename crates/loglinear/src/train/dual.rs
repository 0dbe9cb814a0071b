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
use trellium_simd::{dot, paged_zeros};

use super::design::Design;
use super::kernels::divergence;
use super::loss::LogLoss;
use super::pass::{Pass, Split, Table};
use super::proximal::Proximal;
use crate::{Progress, Report, Stopped};

/// The largest mean of cᵢ·‖xᵢ‖² / `l2` at which passes are quicker than L-BFGS.
const MAX_CURVATURE: f64 = 20_000.0;
/// L-BFGS takes over if this many passes do not halve the gap.
const PATIENCE: usize = 60;
/// The gap is a loose bound: the objective is several times closer than it says.
const GAP_ALLOWANCE: f64 = 10.0;
/// The most visits to one row in a pass.
const MAX_VISITS: usize = 16;

pub(super) struct Dual {
    l1: f64,
    /// The penalty that the point was last made for.
    l2: f64,
    /// qᵢ, row after row.
    beliefs: Vec<f32>,
    /// cᵢ·‖xᵢ‖².
    norms: Vec<f32>,
    mean_weight: f64,
    proximal: Proximal,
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
        loss: &LogLoss<f32>,
        dense: &[(u32, f64)],
        l1: f64,
        seed: u64,
    ) -> Option<Self> {
        let LogLoss { examples, design: Design::Sparse(features), layout, weights, scales, .. } =
            loss
        else {
            return None;
        };
        let mut beliefs = paged_zeros(examples.len() * examples.classes);
        for row in 0..examples.len() {
            beliefs[row * examples.classes + examples.class(row)] = 1.0;
        }
        let proximal = Proximal::new(scales, dense, examples.classes);
        let squares = features.rows().map(|row| {
            let square = |(index, (_, x)): (usize, (u32, f32))| {
                x * x * proximal.share(index, row.ids().len())
            };
            row.iter().enumerate().map(square).sum::<f32>()
        });
        Some(Self {
            l1,
            l2: 1.0,
            beliefs,
            norms: squares.zip(weights).map(|(sum, &weight)| weight as f32 * sum).collect(),
            mean_weight: weights.iter().sum::<f64>() / weights.len() as f64,
            unshrunk: vec![0.0; if l1 > 0.0 { layout.size() } else { 0 }],
            imbalance: vec![0.0; examples.classes],
            random: Xoshiro256PlusPlus::seed_from_u64(seed),
            proximal,
            split: Split::new(features, layout.features()),
        })
    }

    pub(super) fn suits(&self, l2: f64) -> bool {
        let total: f64 = self.norms.iter().map(|&norm| f64::from(norm)).sum();
        total < MAX_CURVATURE * l2 * self.norms.len() as f64
    }

    /// Moves `point`, which only this solver may have changed, towards the optimum. Ends as
    /// [`Stopped::Stalled`] if it is getting there too slowly.
    pub(super) fn solve(
        &mut self,
        loss: &LogLoss<f32>,
        point: &mut [f32],
        (l2, iterations, tolerance): (f64, usize, f64),
        progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
    ) -> Report {
        let size = loss.layout.size();
        let rescale = (std::mem::replace(&mut self.l2, l2) / l2) as f32;
        for weights in
            [&mut point[..size], &mut self.unshrunk].into_iter().filter(|_| rescale != 1.0)
        {
            weights.par_iter_mut().with_min_len(1 << 16).for_each(|weight| *weight *= rescale);
        }
        self.proximal.rescale(rescale);
        let (mut history, mut gaps) = (Vec::new(), Vec::new());
        let stopped = loop {
            let (objective, row_gaps) = self.measure(loss, point);
            let gap = row_gaps.iter().map(|&gap| f64::from(gap)).sum::<f64>()
                + dot(&self.imbalance, &self.imbalance) / self.bias_penalty()
                + self.proximal.gap(point, l2);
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
            } else if iteration == iterations {
                break Stopped::IterationLimit;
            }
            for (bias, imbalance) in point[size..].iter_mut().zip(&self.imbalance) {
                *bias += (imbalance / self.bias_penalty()) as f32;
            }
            self.proximal.advance(point, &mut self.unshrunk, (self.l1 / l2) as f32);
            let visits = self.choose_rows(&row_gaps);
            // Inside the pool, each half of a batch mostly stays on the thread that has its weights.
            rayon::scope(|_| self.pass(loss, point, &visits));
        };
        Report { iterations: history.len() - 1, stopped, history }
    }

    /// Weak enough that the bias moves freely however strong `l2` is.
    fn bias_penalty(&self) -> f64 {
        self.l2.min(self.mean_weight)
    }

    /// The objective, and each row's share of the gap.
    fn measure(&self, loss: &LogLoss<f32>, point: &[f32]) -> (f64, Vec<f32>) {
        let gaps: Vec<_> = self.norms.iter().map(|_| AtomicU32::new(0)).collect();
        let total = loss.total(point, None, |row, probabilities, own| {
            let (weight, classes) = (loss.weights[row], probabilities.len());
            let gap = divergence(&self.beliefs[row * classes..][..classes], probabilities);
            gaps[row].store((weight as f32 * gap).to_bits(), Relaxed);
            weight * own
        });
        let Self { l1, l2, .. } = *self;
        let penalty = |weights: &[f32]| {
            let sizes = weights.iter().take_while(|_| l1 > 0.0).map(|w| f64::from(w.abs()));
            l2 / 2.0 * dot(weights, weights) + l1 * sizes.sum::<f64>()
        };
        let parts: Vec<_> = point[..loss.layout.size()].par_chunks(1 << 16).map(penalty).collect();
        let gaps = gaps.into_iter().map(|gap| f32::from_bits(gap.into_inner())).collect();
        (total + parts.iter().sum::<f64>(), gaps)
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

    fn pass(&mut self, loss: &LogLoss<f32>, point: &mut [f32], visits: &[u32]) {
        let (l1, l2, penalty) = (self.l1, self.l2, self.bias_penalty());
        let pass = Pass {
            layout: &loss.layout,
            split: &self.split,
            proximal: &self.proximal,
            row_weights: &loss.weights,
            norms: &self.norms,
            per_l2: l2.recip() as f32,
            per_bias: penalty.recip() as f32,
            threshold: (l1 / l2) as f32,
        };
        let (weights, bias) = point.split_at_mut(loss.layout.size());
        let before = bias.to_vec();
        let table = Table { stride: bias.len(), weights, unshrunk: &mut self.unshrunk };
        pass.run(visits, table, bias, &mut self.beliefs);
        for ((imbalance, now), then) in self.imbalance.iter_mut().zip(bias).zip(before) {
            *imbalance += penalty * f64::from(*now - then);
        }
    }
}
