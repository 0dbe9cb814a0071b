//! The Hessian among the weights of greatest curvature, from sampled labellings.
//!
//! The Hessian is the covariance of f(x, y), which is half the mean of d·dᵀ for the difference d
//! between two labellings drawn from the model. Two such labellings differ only over a few short
//! stretches, and the stretches are independent. So each adds a small outer product.

use std::ops::Range;
use std::sync::Arc;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rayon::prelude::*;
use trellium_chain::{Chain, Worker};
use trellium_linear_chain::{Parameters, stretches};
use trellium_optim::Block;

/// The labellings drawn for each sequence. Each is set against the next.
const DRAWS: usize = 3;
/// Fewer stretches than this tell less than the optimiser's own history.
const MIN_STRETCHES: usize = 400;
/// The most weights in the block.
const MAX_SIZE: usize = 1600;
/// The share of the diagonal that is added, so that chance leaves no direction flat.
const SHRINKAGE: f32 = 0.02;
/// The rows of the block that one thread adds up at a time.
const BAND: usize = 192;
/// The sequences that one thread takes at a time.
const TASK: usize = 64;

/// Two labellings of the tokens from `first` on, which agree only at the token on either side.
struct Stretch {
    sequence: usize,
    first: usize,
    labels: [Vec<u32>; 2],
    /// How much their sequence counts.
    weight: f32,
}

/// The stretches over which labellings drawn from a model differ.
pub(crate) struct Sample<'a> {
    parameters: &'a Parameters<'a>,
    stretches: Vec<Stretch>,
}

impl<'a> Sample<'a> {
    /// Draws under these `weights`, which give these `scores`. `None` if the model is so sure that they hardly differ.
    pub(crate) fn draw(
        parameters: &'a Parameters<'a>,
        weights: &[f32],
        scores: &[f32],
    ) -> Option<Self> {
        let (examples, labels) = (parameters.examples(), parameters.layout().labels());
        let chain = Arc::new(Chain::new(labels, &weights[parameters.transitions()]).ok()?);
        let task = |first: usize| {
            let (mut worker, mut found) = (Worker::new(chain.clone()), Vec::new());
            let mut rng = Xoshiro256PlusPlus::seed_from_u64(first as u64);
            for sequence in first..examples.sequences().min(first + TASK) {
                let tokens = examples.tokens(sequence);
                let scores = &scores[tokens.start * labels..tokens.end * labels];
                let paths = worker.sample(scores, DRAWS, &mut rng).ok()?;
                for (a, b) in paths.iter().zip(paths.iter().cycle().skip(1)) {
                    found.extend(stretches(&a.labels, &b.labels).map(|Range { start, end }| {
                        let around = start.saturating_sub(1)..tokens.len().min(end + 1);
                        let labels = [a, b].map(|path| path.labels[around.clone()].to_vec());
                        Stretch {
                            sequence,
                            first: tokens.start + around.start,
                            labels,
                            weight: examples.weight(sequence),
                        }
                    }));
                }
            }
            Some(found)
        };
        let tasks = (0..examples.sequences()).into_par_iter().step_by(TASK).map(task);
        let stretches: Vec<_> = tasks.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect();
        (stretches.len() >= MIN_STRETCHES).then_some(Self { parameters, stretches })
    }

    /// The block of those weights. `diagonal` has the curvature along each feature's weights, and
    /// gains that along the transitions.
    pub(crate) fn block(&self, diagonal: &mut [f32]) -> Block<f32> {
        let Self { parameters, stretches: drawn } = self;
        let (labels, share) = (parameters.layout().labels(), 0.5 / DRAWS as f32);
        for Stretch { labels: [a, b], weight, .. } in drawn {
            for pair in a.windows(2).chain(b.windows(2)) {
                let pair = pair[0] as usize * labels + pair[1] as usize;
                if parameters.weighted_transitions()[pair] {
                    diagonal[parameters.transitions().start + pair] += share * weight;
                }
            }
        }
        let coordinates = greatest(diagonal, size(parameters).min(drawn.len() / 4));
        let mut slots = vec![u16::MAX; diagonal.len()];
        (0..).zip(&coordinates).for_each(|(slot, &place)| slots[place] = slot);

        let difference = |Stretch { sequence, first, labels: [a, b], weight }: &Stretch| {
            let mut terms = Vec::with_capacity(128);
            parameters.difference(*sequence, *first, a, b, |place, value| {
                terms.extend((slots[place] != u16::MAX).then_some((slots[place], value)));
            });
            terms.sort_unstable_by_key(|&(slot, _)| slot);
            let sum = |same: &[(u16, f32)]| {
                (same[0].0, weight.sqrt() * same.iter().map(|term| term.1).sum::<f32>())
            };
            terms.chunk_by(|a, b| a.0 == b.0).map(sum).collect()
        };
        let differences: Vec<Vec<(u16, f32)>> = drawn.par_iter().map(difference).collect();
        let start = |(slot, &place): (usize, &usize)| {
            let mut row = vec![0.0; slot + 1];
            row[slot] = SHRINKAGE * diagonal[place];
            row
        };
        let mut rows: Vec<_> = coordinates.iter().enumerate().map(start).collect();
        // A band of rows stays in cache while every difference passes.
        rows.par_chunks_mut(BAND).enumerate().with_max_len(1).for_each(|(band, rows)| {
            for terms in &differences {
                let start = terms.partition_point(|term| usize::from(term.0) < band * BAND);
                for (at, &(slot, own)) in terms.iter().enumerate().skip(start) {
                    let Some(row) = rows.get_mut(usize::from(slot) - band * BAND) else { break };
                    terms[..=at]
                        .iter()
                        .for_each(|&(other, x)| row[usize::from(other)] += share * own * x);
                }
            }
        });
        // A weight whose curvature lies in a few large values may have escaped the sample.
        for (slot, (row, &place)) in rows.iter_mut().zip(&coordinates).enumerate() {
            row[slot] = row[slot].max(0.6 * diagonal[place]);
        }
        Block { coordinates, rows }
    }
}

/// As many weights as can be factorised in less time than the sample takes to draw.
fn size(parameters: &Parameters<'_>) -> usize {
    let (features, labels) = (parameters.examples().features(), parameters.layout().labels());
    let work = (features.entries() + features.len() * labels) * labels.max(16);
    ((30.0 * work as f64).cbrt() as usize).min(MAX_SIZE)
}

/// The places of the `count` greatest of the positive `values`, greatest first.
fn greatest(values: &[f32], count: usize) -> Vec<usize> {
    let order = |&a: &usize, &b: &usize| values[b].total_cmp(&values[a]).then(a.cmp(&b));
    let (mut places, mut least) = (Vec::new(), 0.0);
    for (place, &value) in values.iter().enumerate() {
        places.extend((value > least).then_some(place));
        if places.len() > 2 * count {
            least = values[*places.select_nth_unstable_by(count, order).1];
            places.truncate(count);
        }
    }
    places.sort_unstable_by(order);
    places.truncate(count);
    places
}
