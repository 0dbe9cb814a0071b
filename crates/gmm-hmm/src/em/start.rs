//! Starting models. Each labels a sample of frames with states, and takes one M step from that.
//!
//! Clustering the values finds states that differ in level. States that differ only in spread or
//! in their order of turns need other views of the data, so successive starts take turns at those.

use std::sync::{Arc, OnceLock};

use nalgebra::{DMatrix, DVector};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use trellium_emissions::{Family, Term};

use super::expectation::Expectations;
use super::k_means::cluster;
use super::maximisation::maximise;
use super::merging::merge;
use super::{Em, Run, Statistics, Topology};
use crate::design::Arranged;
use crate::kernel::Scratch;
use crate::parts::Parts;
use crate::{Error, Hmm, Parameters, Shape};

/// The fewest pairs of neighbouring frames in a sample.
const PAIRS: usize = 1500;
/// The steps that fit a family to a start's states.
const TERM_STEPS: usize = 4;
/// Standardised values stop here, well inside single precision.
const WILDEST: f64 = 1e6;

/// The number of ways to look at a frame: see [`Starts::view`].
pub(super) const VIEWS: usize = 5;

/// A sampled frame, and the bounds of its sequence.
pub(super) struct Place {
    pub(super) frame: usize,
    first: usize,
    end: usize,
}

pub(super) struct Starts<'a> {
    pub(super) run: &'a Run<'a>,
    pub(super) sample: Vec<Place>,
    arranged: Arranged<'static>,
    /// The features of the sample under each view, once they are needed.
    views: [OnceLock<Vec<Vec<f32>>>; VIEWS],
}

impl<'a> Starts<'a> {
    pub(super) fn new(run: &'a Run) -> Self {
        let Run { em, shape, data, plan, .. } = *run;
        let (frames, random) = (data.frames(), &mut Xoshiro256PlusPlus::seed_from_u64(em.seed));
        let pairs = PAIRS.max(shape.components() * (8 + 2 * shape.dimensions.min(64)));
        let chosen: Vec<usize> = if frames <= 3 * pairs {
            (0..frames).collect()
        } else {
            let stretch = |pair: usize| pair * frames / pairs..(pair + 1) * frames / pairs - 1;
            (0..pairs)
                .map(|pair| random.random_range(stretch(pair)))
                .flat_map(|at| [at, at + 1])
                .collect()
        };
        let place = |frame| {
            let span = data.span_around(frame);
            Place { frame, first: span.start, end: span.end }
        };
        let sample = Vec::from_iter(chosen.into_iter().map(place));
        let arranged = plan
            .design
            .arrange_each(sample.iter().map(|place| data.slice(place.first..place.frame + 1)));
        Self { run, sample, arranged, views: Default::default() }
    }

    pub(super) fn random(&self, number: usize) -> Xoshiro256PlusPlus {
        Xoshiro256PlusPlus::seed_from_u64(self.run.em.seed ^ (number as u64 + 1).rotate_right(16))
    }

    /// Features of the sample: its values, their local means and spreads over a short or a long stretch,
    /// each frame with its neighbours, or the ranks of its values.
    pub(super) fn view(&self, view: usize) -> &[Vec<f32>] {
        self.views[view].get_or_init(|| match view {
            0 => self.shifted(0),
            1 => self.surroundings(4),
            2 => [-1, 0, 1].map(|lag| self.shifted(lag)).concat(),
            3 => self.surroundings(12),
            _ => self.view(0).iter().map(|values| ranks(values)).collect(),
        })
    }

    /// The start with this number.
    pub(super) fn get(&self, number: usize) -> Result<Hmm, Error> {
        let (Run { em, shape, data, plan, .. }, random) = (self.run, &mut self.random(number));
        let has_short_ones = data.len() >= 4
            && (shape.states * data.len()..200 * data.len()).contains(&data.frames());
        let mut states = if em.topology == Topology::LeftToRight {
            self.slices(number > 0, random)
        } else if has_short_ones && number % 8 == 3 {
            self.slices(false, random)
        } else {
            // Later starts stress some features at random, so that they differ.
            let stress = |values: &Vec<f32>| {
                let weight =
                    if number < VIEWS { 1.0 } else { random.random::<f32>().powi(2) + 0.02 };
                Vec::from_iter(values.iter().map(|value| weight * value))
            };
            cluster(
                &Vec::from_iter(self.view(number % VIEWS).iter().map(stress)),
                shape.states,
                random,
            )
        };
        self.keep_to_known(&mut states);
        let mut weights = vec![0.0; states.len() * shape.components()];
        for state in 0..shape.states {
            let members =
                Vec::from_iter((0..states.len()).filter(|&at| states[at] as usize == state));
            let features = Vec::from_iter(
                self.view(0).iter().map(|values| members.iter().map(|&at| values[at]).collect()),
            );
            for (&at, label) in members.iter().zip(cluster(&features, shape.mixtures, random)) {
                weights[at * shape.components() + state * shape.mixtures + label as usize] = 1.0;
            }
        }
        let families = plan
            .candidates
            .iter()
            .map(|own| own.families[(number + number / VIEWS) % own.openers].clone());
        self.estimate(&weights, families)
    }

    /// Gives frames their known states. Each cluster of the others takes the state that most of its known frames have.
    fn keep_to_known(&self, states: &mut [u32]) {
        let (known, count) = (self.run.data.known(), self.run.shape.states);
        if known.is_empty() {
            return;
        }
        let mut votes = vec![0; count * count];
        for (place, &cluster) in self.sample.iter().zip(&*states) {
            known[place.frame]
                .inspect(|&state| votes[cluster as usize * count + state as usize] += 1);
        }
        // The clusters and states that agree most are paired first.
        let (mut pairs, mut partners) = (Vec::from_iter(0..votes.len()), vec![None; count]);
        pairs.sort_by_key(|&pair| std::cmp::Reverse(votes[pair]));
        for (cluster, state) in
            pairs.into_iter().map(|pair| (pair / count, Some((pair % count) as u32)))
        {
            if partners[cluster].is_none() && !partners.contains(&state) {
                partners[cluster] = state;
            }
        }
        for (place, state) in self.sample.iter().zip(states) {
            *state = known[place.frame].or(partners[*state as usize]).unwrap_or(0);
        }
    }

    /// A value in units of its column's spread, or NaN.
    fn standardised(&self, frame: usize, column: usize) -> f32 {
        let value = self.run.data.values()[frame * self.run.data.dimensions() + column];
        ((value - self.run.plan.columns.centres[column]) / self.run.plan.columns.spreads[column])
            .clamp(-WILDEST, WILDEST) as f32
    }

    /// The values `lag` frames after each sampled one, within its sequence.
    fn shifted(&self, lag: isize) -> Vec<Vec<f32>> {
        let value = |place: &Place, column| {
            let frame = place.frame.saturating_add_signed(lag).clamp(place.first, place.end - 1);
            Some(self.standardised(frame, column)).filter(|value| !value.is_nan()).unwrap_or(0.0)
        };
        let of_column = |column| self.sample.iter().map(|place| value(place, column)).collect();
        (0..self.run.shape.dimensions).map(of_column).collect()
    }

    /// The mean and the log variance of each column, up to `reach` frames to either side.
    fn surroundings(&self, reach: usize) -> Vec<Vec<f32>> {
        let size = self.run.shape.dimensions;
        let mut features = vec![Vec::new(); 2 * size];
        for place in &self.sample {
            let window = place.frame.saturating_sub(reach).max(place.first)
                ..place.end.min(place.frame + reach + 1);
            for column in 0..size {
                let (mut count, mut sum, mut squares) = (f32::MIN_POSITIVE, 0.0, 0.0);
                for value in window.clone().map(|frame| self.standardised(frame, column)) {
                    if !value.is_nan() {
                        (count, sum, squares) = (count + 1.0, sum + value, squares + value * value);
                    }
                }
                let mean = sum / count;
                features[column].push(mean);
                features[size + column].push((squares / count - mean * mean).max(0.0) + 0.01);
            }
        }
        features[size..].iter_mut().for_each(|variances| trellium_simd::ln_in_place(variances));
        features
    }

    /// Cuts each sequence into a stretch of time for each state: equal ones, or `uneven` ones.
    fn slices(&self, uneven: bool, random: &mut Xoshiro256PlusPlus) -> Vec<u32> {
        let count = self.run.shape.states as f64;
        let mut jitter = || if uneven { random.random_range(-0.45..0.45) } else { 0.0 };
        let cuts: Vec<f64> =
            (1..self.run.shape.states).map(|cut| (cut as f64 + jitter()) / count).collect();
        let state = |place: &Place| {
            let time = place.frame - place.first;
            let share = (time as f64 + 0.5) / (place.end - place.first) as f64;
            cuts.partition_point(|&cut| cut <= share).min(time) as u32
        };
        self.sample.iter().map(state).collect()
    }

    /// The model of the sample, given each frame's `weights` on the components. Every count gets a little extra, so
    /// that nothing starts out impossible or singular.
    pub(super) fn estimate(
        &self,
        weights: &[f64],
        families: impl Iterator<Item = Arc<dyn Family>>,
    ) -> Result<Hmm, Error> {
        let (Run { plan, floor, .. }, mixtures) = (self.run, &self.run.shape.mixtures);
        let states = &(weights.len() / self.sample.len() / mixtures);
        let by_state = Vec::from_iter(weights.chunks(*mixtures).map(|own| own.iter().sum::<f64>()));
        let smoothed =
            Vec::from_iter(by_state.iter().map(|weight| weight + 1.0 / self.sample.len() as f64));
        let column = |at: usize| {
            Vec::from_iter(
                self.sample
                    .iter()
                    .map(|place| self.run.data.slice(place.frame..place.frame + 1)[at]),
            )
        };
        let term = |(index, family)| {
            self.run.fit_term(
                &self.arranged,
                (index, family),
                &column(plan.design.others[index]),
                &smoothed,
                TERM_STEPS,
            )
        };
        let mut parts = self.blank(*states, families.enumerate().map(term).collect());
        let blank = Hmm::from_parts(parts.clone())?;

        let accumulator = plan.gaussians.accumulator(blank.joint().shape);
        let mut moments = accumulator.zeros();
        if let Some(kernel) = &blank.kernel {
            accumulator.add(
                kernel,
                &self.arranged.joint,
                (weights, &[]),
                &mut moments,
                &mut Scratch::default(),
            );
        }
        let counted = parts.gaussians.transitions.iter().zip(self.transitions(&by_state));
        let transitions =
            counted.map(|(&extra, count)| if extra > 0.0 { count + extra } else { 0.0 }).collect();
        let expected = Expectations {
            log_likelihood: 0.0,
            start: parts.gaussians.start.clone(),
            transitions,
            moments,
            terms: Vec::new(),
        };
        let (mut statistics, _) = Statistics::new(&accumulator, expected, &blank, floor);
        let covariances = statistics.covariances.chunks_mut(statistics.shape.covariance_len());
        for (covariance, count) in covariances.zip(&mut statistics.counts) {
            for (entry, broad) in covariance.iter_mut().zip(blank.joint().covariance(0)) {
                *entry = (*count * *entry + broad) / (*count + 1.0);
            }
            *count += 0.5;
        }
        maximise(&Em::new(*states).prior(0.0), &mut parts, &statistics, floor);
        Hmm::from_parts(parts)
    }

    /// How often each state follows each in the sample, given each frame's `weights` on them.
    fn transitions(&self, weights: &[f64]) -> Vec<f64> {
        let states = weights.len() / self.sample.len();
        let mut counts = vec![0.0; states * states];
        for (pair, weights) in
            self.sample.windows(2).zip(weights.windows(2 * states).step_by(states))
        {
            let (before, after) = weights.split_at(states);
            let follows = pair[1].frame == pair[0].frame + 1 && pair[1].frame < pair[0].end;
            for (row, weight) in counts
                .chunks_mut(states)
                .zip(before)
                .filter(|&(_, &weight)| follows && weight > 0.01)
            {
                row.iter_mut().zip(after).for_each(|(count, next)| *count += weight * next);
            }
        }
        counts
    }

    /// A start with so many `states`, made from `model`: its states are merged, and if `splits` is given, each is first
    /// cut in two under a view drawn from that number.
    pub(super) fn regrouped(
        &self,
        model: &Hmm,
        states: usize,
        splits: Option<usize>,
    ) -> Result<Hmm, Error> {
        let (all, count, columns) =
            (model.posteriors_all(self.run.data)?, model.shape().states, &self.run.plan.columns);
        let mut weights = Vec::new();
        for place in &self.sample {
            weights.extend_from_slice(&all[place.frame * count..][..count]);
            weights.resize(weights.len() + if splits.is_some() { count } else { 0 }, 0.0);
        }
        if let Some(number) = splits {
            let random = &mut self.random(!number >> 1);
            (0..count).for_each(|state| self.split(&mut weights, (state, count), random));
        }
        let values = self.view(0);
        let frames = DMatrix::from_fn(values.len(), self.sample.len(), |column, at| {
            f64::from(values[column][at])
        });
        let floors = DVector::from_fn(values.len(), |column, _| {
            (columns.floors[column] / columns.spreads[column]).powi(2) + 1e-14
        });
        let is_correlated = self.run.shape.has_matrices();
        let weights =
            merge(&frames, &floors, &weights, &self.transitions(&weights), (states, is_correlated));
        self.estimate(&weights, model.terms().iter().map(|term| term.family.clone()))
    }

    /// Moves about half of the frames of one `state` out of `count` to its twin, `count` places further.
    fn split(
        &self,
        weights: &mut [f64],
        (state, count): (usize, usize),
        random: &mut Xoshiro256PlusPlus,
    ) {
        let members = Vec::from_iter(
            (0..self.sample.len()).filter(|at| weights[2 * count * at + state] > 0.2),
        );
        let own = |values: &Vec<f32>| members.iter().map(|&at| values[at]).collect();
        let features = Vec::from_iter(self.view(random.random_range(0..VIEWS - 1)).iter().map(own));
        for (at, _) in
            members.iter().zip(cluster(&features, 2, random)).filter(|&(_, side)| side == 1)
        {
            weights.swap(2 * count * at + state, 2 * count * at + count + state);
        }
    }

    /// A model with these `terms` that allows what the topology allows, with every component as wide as the data.
    fn blank(&self, states: usize, terms: Vec<Term>) -> Parts {
        let (design, columns) = (self.run.plan.design.clone(), &self.run.plan.gaussians);
        let shape @ Shape { mixtures, dimensions, .. } =
            design.gaussian_shape(Shape { states, ..self.run.shape });
        let uniform = |reach: std::ops::Range<usize>| {
            (0..states)
                .map(move |to| if reach.contains(&to) { 1.0 / reach.len() as f64 } else { 0.0 })
        };
        let is_ergodic = self.run.em.topology == Topology::Ergodic;
        let successors =
            |from: usize| if is_ergodic { 0..states } else { from..states.min(from + 2) };
        let mut covariance = vec![0.0; shape.covariance_len()];
        for column in (0..dimensions).filter(|&column| columns.varies[column]) {
            covariance[column * shape.diagonal_step()] = columns.spreads[column].powi(2);
        }
        crate::covariance::constrain(
            Shape { states: 1, mixtures: 1, ..shape },
            &mut covariance,
            &[1.0],
        );
        self.run.floor.apply(&mut covariance);
        let gaussians = Parameters {
            shape,
            start: uniform(0..if is_ergodic { states } else { 1 }).collect(),
            transitions: (0..states).flat_map(|from| uniform(successors(from))).collect(),
            weights: vec![1.0 / mixtures as f64; shape.components()],
            means: columns.centres.repeat(shape.components()),
            covariances: covariance.repeat(shape.components()),
        };
        Parts {
            slopes: vec![0.0; shape.components() * design.gaussian.len() * design.regressors()],
            design,
            gaussians,
            terms,
        }
    }
}

/// The share of the `values` below each, which tells quiet states apart beside loud ones.
fn ranks(values: &[f32]) -> Vec<f32> {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f32::total_cmp);
    values
        .iter()
        .map(|value| sorted.partition_point(|other| other < value) as f32 / values.len() as f32)
        .collect()
}
