//! One pass of dual coordinate ascent, on two threads.
//!
//! Each visit depends on the one before through the frequent features, which stay in cache. Rare
//! features cost most of the waiting for memory, and nearby visits seldom share one. So a second
//! thread scores them a batch ahead and updates them a batch behind. The batches depend on the data
//! alone, and so does the result.

use std::iter::once;
use std::ops::Range;

use trellium_simd::{Aligned, Simd, dispatch, padded};
use trellium_sparse::kernels::{prefetch_row, scatter_row, sum_rows};
use trellium_sparse::{Features, Layout};

use super::kernels::{belief_step, shrink};
use super::proximal::Proximal;

/// Steps fade out over this share of a pass, since frequent features follow the last few visits.
const FADE: f32 = 0.1;
/// How many visits ahead their memory is fetched.
const AHEAD: usize = 8;

/// The rows, with their frequent and their rare features apart.
pub(super) struct Split {
    /// The frequent feature in each slot.
    slots: Vec<u32>,
    /// Numbered by slot.
    frequent: Features,
    rare: Features,
    batch: usize,
}

impl Split {
    pub(super) fn new(features: &Features, width: usize) -> Self {
        let batch = (features.len() / 128).clamp(1, 512);
        // A rare feature then lacks a recent update in less than a third of its visits.
        let most = (features.len() / (5 * batch)) as u32;
        let (mut slots, mut homes) = (Vec::new(), vec![u32::MAX; width]);
        for (id, _) in (0..).zip(features.counts(width)).filter(|&(_, count)| count > most) {
            homes[id as usize] = slots.len() as u32;
            slots.push(id);
        }
        let slot = |id: u32| Some(homes[id as usize]).filter(|&slot| slot != u32::MAX);
        let (frequent, rare) = rayon::join(
            || features.filtered(slot),
            || features.filtered(|id| slot(id).is_none().then_some(id)),
        );
        Self { slots, frequent, rare, batch }
    }

    fn places(&self, classes: usize) -> impl Iterator<Item = Range<usize>> {
        self.slots.iter().map(move |&id| id as usize * classes..(id as usize + 1) * classes)
    }
}

/// A row of weights for each feature.
pub(super) struct Table<'a> {
    pub(super) stride: usize,
    pub(super) weights: &'a mut [f32],
    /// With an L1 penalty, the weights before they are moved towards 0. Otherwise empty.
    pub(super) unshrunk: &'a mut [f32],
}

/// What stays the same through a pass.
pub(super) struct Pass<'a> {
    pub(super) layout: &'a Layout,
    pub(super) split: &'a Split,
    pub(super) proximal: &'a Proximal,
    /// Each row's cᵢ, and its cᵢ·‖xᵢ‖².
    pub(super) row_weights: &'a [f64],
    pub(super) norms: &'a [f32],
    /// The reciprocals of `l2` and of the bias's penalty.
    pub(super) per_l2: f32,
    pub(super) per_bias: f32,
    /// `l1` / `l2`.
    pub(super) threshold: f32,
}

struct Visit {
    row: usize,
    weight: f32,
    norm: f32,
    /// The share of the step that is taken.
    fade: f32,
}

/// Consecutive visits, with their rows copied out in order.
#[derive(Default)]
struct Batch {
    visits: Vec<Visit>,
    frequent: Features,
    rare: Features,
    /// The scores of the rare features.
    scores: Vec<f32>,
    /// The change in each visit's belief, in padded rows.
    steps: Aligned<f32>,
}

impl Pass<'_> {
    /// Visits the `rows` in order.
    pub(super) fn run(&self, rows: &[u32], mut all: Table, bias: &mut [f32], beliefs: &mut [f32]) {
        let (classes, size) = (bias.len(), self.split.batch);
        // In padded rows, no vector overlaps another row's, and so no load waits for a store to it.
        let stride = padded::<f32>(classes);
        let [mut weights, mut unshrunk] = [&*all.weights, &*all.unshrunk].map(|all| {
            let mut own =
                Aligned::zeros(if all.is_empty() { 0 } else { self.split.slots.len() * stride });
            let rows = self.split.places(classes).zip(own.chunks_mut(stride));
            rows.for_each(|(places, row)| row[..classes].copy_from_slice(&all[places]));
            own
        });
        let mut frequent = Table { stride, weights: &mut weights, unshrunk: &mut unshrunk };
        let mut padded_bias = Aligned::filled(stride, f32::NEG_INFINITY);
        padded_bias[..classes].copy_from_slice(bias);

        let (mut current, mut other) = (Batch::default(), Batch::default());
        for next in (0..rows.len() + 2 * size).step_by(size) {
            let around = || {
                self.update_rare(&other, &mut all);
                self.prepare(rows, next, all.weights, &mut other);
            };
            rayon::join(around, || {
                self.visit(&mut current, &mut frequent, &mut padded_bias, beliefs)
            });
            std::mem::swap(&mut current, &mut other);
        }

        bias.copy_from_slice(&padded_bias[..classes]);
        for (own, all) in [(weights, all.weights), (unshrunk, all.unshrunk)] {
            let rows = self.split.places(classes).zip(own.chunks(stride));
            rows.for_each(|(places, row)| all[places].copy_from_slice(&row[..classes]));
        }
    }

    /// Fills `batch` with the visits to `all[first..]`.
    fn prepare(&self, all: &[u32], first: usize, weights: &[f32], batch: &mut Batch) {
        let rows = all.get(first..all.len().min(first + self.split.batch)).unwrap_or_default();
        let visit = |(index, &row): (usize, &u32)| Visit {
            row: row as usize,
            weight: self.row_weights[row as usize] as f32,
            norm: self.norms[row as usize],
            fade: ((all.len() - index) as f32 / (FADE * all.len() as f32)).min(1.0),
        };
        batch.visits.splice(.., (first..).zip(rows).map(visit));
        batch.frequent.select(&self.split.frequent, rows);
        batch.rare.select(&self.split.rare, rows);
        batch.scores.resize(rows.len() * self.layout.labels() + padded::<f32>(1), 0.0);
        self.layout.score(weights, &batch.rare, 0..rows.len(), &mut batch.scores);
    }

    /// Takes the steps, and updates all but the rare features. `bias` is padded with −∞.
    fn visit(&self, batch: &mut Batch, table: &mut Table, bias: &mut [f32], beliefs: &mut [f32]) {
        let (Batch { visits, frequent, scores, steps, .. }, classes) =
            (batch, self.layout.labels());
        let (mut scratch, steps) =
            (Aligned::zeros(bias.len()), steps.reuse(visits.len() * bias.len()));
        dispatch!(for classes * size_of::<f32>(), simd => for (index, step) in steps.chunks_mut(bias.len()).enumerate() {
            let upcoming = visits.get(index + AHEAD).map_or(0, |visit| visit.row);
            prefetch_row(beliefs, upcoming * classes, classes);
            let Visit { row, weight, norm, fade } = visits[index];
            let entries = frequent.row(index);
            let terms = entries.iter().map(|(slot, value)| (slot as usize * table.stride, value));
            sum_rows(simd, table.weights, classes, terms, step);
            let curvature = norm * self.per_l2 + weight * self.per_bias;
            let others = [&scores[index * classes..], bias];
            belief_step(simd, &beliefs[row * classes..][..classes], curvature, others, step, &mut scratch);

            scatter_row(simd, step, classes, once((row * classes, fade)), beliefs);
            scatter_row(simd, step, classes, once((0, -fade * weight * self.per_bias)), bias);
            let share = |place| self.proximal.share(place, entries.ids().len());
            let terms = entries.iter().enumerate().map(|(place, (slot, value))| (slot, value, share(place)));
            self.update(simd, &visits[index], step, terms, table);
        });
    }

    fn update_rare(&self, batch: &Batch, table: &mut Table) {
        let classes = self.layout.labels();
        let steps = batch.steps.chunks(padded::<f32>(classes));
        dispatch!(for classes * size_of::<f32>(), simd => for (index, (visit, step)) in batch.visits.iter().zip(steps).enumerate() {
            for &id in batch.rare.row((index + AHEAD).min(batch.visits.len() - 1)).ids() {
                prefetch_row(table.weights, id as usize * classes, classes);
            }
            prefetch_row(step, AHEAD * step.len(), classes);
            let terms = batch.rare.row(index).iter().map(|(id, value)| (id, value, 1.0));
            self.update(simd, visit, step, terms, table);
        });
    }

    /// Moves the weights of the `terms` (feature, value, [`Proximal::share`]) with a visit's `step`.
    #[inline(always)]
    fn update<S: Simd>(
        &self,
        simd: S,
        visit: &Visit,
        step: &[f32],
        terms: impl Iterator<Item = (u32, f32, f32)> + Clone,
        Table { stride, weights, unshrunk }: &mut Table,
    ) {
        let (classes, rate) = (self.layout.labels(), -visit.fade * visit.weight * self.per_l2);
        let moves =
            terms.clone().map(|(id, value, share)| (id as usize * *stride, rate * share * value));
        if unshrunk.is_empty() {
            return scatter_row(simd, step, classes, moves, weights);
        }
        scatter_row(simd, step, classes, moves, unshrunk);
        for (start, share) in terms.map(|(id, _, share)| (id as usize * *stride, share)) {
            shrink(
                simd,
                &unshrunk[start..],
                classes,
                share * self.threshold,
                &mut weights[start..],
            );
        }
    }
}
