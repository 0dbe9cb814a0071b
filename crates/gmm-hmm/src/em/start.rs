//! Starting models. Each labels a sample of frames with states, and takes one M step from that.
//!
//! Clustering the values finds states that differ in level. States that differ only in spread or
//! in their order of turns need other views of the data, so successive starts take turns at those.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::expectation::Expectations;
use super::floor::Floor;
use super::k_means::cluster;
use super::maximisation::maximise;
use super::{Columns, Em, Statistics, Topology};
use crate::kernel::{BLOCK, Scratch};
use crate::{Error, Hmm, Parameters, Sequences, Shape};

/// The fewest pairs of neighbouring frames in a sample.
const PAIRS: usize = 1500;
/// Standardised values stop here, well inside single precision.
const WILDEST: f64 = 1e6;

/// A sampled frame, and the bounds of its sequence.
struct Place {
    frame: usize,
    first: usize,
    end: usize,
}

pub(super) struct Starts<'a> {
    em: &'a Em,
    shape: Shape,
    data: &'a Sequences<'a>,
    columns: &'a Columns,
    floor: &'a Floor,
    sample: Vec<Place>,
}

impl<'a> Starts<'a> {
    pub(super) fn new(
        em: &'a Em,
        shape: Shape,
        data: &'a Sequences,
        columns: &'a Columns,
        floor: &'a Floor,
    ) -> Self {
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
        Self { em, shape, data, columns, floor, sample: chosen.into_iter().map(place).collect() }
    }

    /// The start with this number.
    pub(super) fn get(&self, number: usize) -> Result<Hmm, Error> {
        let seed = self.em.seed ^ (number as u64 + 1).rotate_right(16);
        let random = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
        let (count, values) = (self.shape.states, self.shifted(0));
        let has_many = self.data.len() >= 4 && self.data.frames() >= count * self.data.len();
        let states = match (self.em.topology, number % 4) {
            (Topology::LeftToRight, _) => self.slices(number > 0, random),
            (_, 0) => cluster(&values, count, random),
            (_, 1) => cluster(&self.surroundings(4), count, random),
            (_, 2) => cluster(
                &[self.shifted(-1), values.clone(), self.shifted(1)].concat(),
                count,
                random,
            ),
            (_, _) if has_many && number % 8 == 3 && self.data.frames() < 200 * self.data.len() => {
                self.slices(false, random)
            }
            (_, _) => cluster(&self.surroundings(12), count, random),
        };
        let mut components = vec![0; states.len()];
        for state in 0..count {
            let members: Vec<usize> =
                (0..states.len()).filter(|&at| states[at] as usize == state).collect();
            let own = |values: &Vec<f32>| members.iter().map(|&at| values[at]).collect();
            let features: Vec<Vec<f32>> = values.iter().map(own).collect();
            for (&at, label) in members.iter().zip(cluster(&features, self.shape.mixtures, random))
            {
                components[at] = state * self.shape.mixtures + label as usize;
            }
        }
        self.estimate(&components)
    }

    /// A value in units of its column's spread, or NaN.
    fn standardised(&self, frame: usize, column: usize) -> f32 {
        let value = self.data.values()[frame * self.shape.dimensions + column];
        ((value - self.columns.centres[column]) / self.columns.spreads[column])
            .clamp(-WILDEST, WILDEST) as f32
    }

    /// The values `lag` frames after each sampled one, within its sequence.
    fn shifted(&self, lag: isize) -> Vec<Vec<f32>> {
        let value = |place: &Place, column| {
            let frame = place.frame.saturating_add_signed(lag).clamp(place.first, place.end - 1);
            Some(self.standardised(frame, column)).filter(|value| !value.is_nan()).unwrap_or(0.0)
        };
        let of_column = |column| self.sample.iter().map(|place| value(place, column)).collect();
        (0..self.shape.dimensions).map(of_column).collect()
    }

    /// The mean and the log variance of each column, up to `reach` frames to either side.
    fn surroundings(&self, reach: usize) -> Vec<Vec<f32>> {
        let size = self.shape.dimensions;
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
        let count = self.shape.states as f64;
        let mut jitter = || if uneven { random.random_range(-0.45..0.45) } else { 0.0 };
        let cuts: Vec<f64> =
            (1..self.shape.states).map(|cut| (cut as f64 + jitter()) / count).collect();
        let state = |place: &Place| {
            let time = place.frame - place.first;
            let share = (time as f64 + 0.5) / (place.end - place.first) as f64;
            cuts.partition_point(|&cut| cut <= share).min(time) as u32
        };
        self.sample.iter().map(state).collect()
    }

    /// The model of the sample, given each frame's component. Every count gets a little extra, so
    /// that nothing starts out impossible or singular.
    fn estimate(&self, components: &[usize]) -> Result<Hmm, Error> {
        let shape @ Shape { states, mixtures, .. } = self.shape;
        let blank = Hmm::new(self.blank())?;
        let mut parameters = blank.parameters().clone();
        let accumulator = self.columns.accumulator(shape);
        let (mut moments, mut scratch) = (accumulator.zeros(), Scratch::default());
        for (places, components) in self.sample.chunks(BLOCK).zip(components.chunks(BLOCK)) {
            let frames =
                places.iter().flat_map(|place| self.data.slice(place.frame..place.frame + 1));
            let mut chosen = vec![0.0; places.len() * shape.components()];
            chosen
                .chunks_mut(shape.components())
                .zip(components)
                .for_each(|(row, &c)| row[c] = 1.0);
            let frames: Vec<f64> = frames.copied().collect();
            accumulator.add(&blank.emissions, &frames, (&chosen, &[]), &mut moments, &mut scratch);
        }
        let transitions = parameters.transitions.clone();
        let expected =
            Expectations { log_likelihood: 0.0, start: Vec::new(), transitions, moments };
        let (mut statistics, _) = Statistics::new(&accumulator, expected, &parameters, self.floor);
        let covariances = statistics.covariances.chunks_mut(shape.covariance_len());
        for (covariance, count) in covariances.zip(&mut statistics.counts) {
            for (entry, broad) in covariance.iter_mut().zip(parameters.covariance(0)) {
                *entry = (*count * *entry + broad) / (*count + 1.0);
            }
            *count += 0.5;
        }
        let transitions = &mut statistics.transitions;
        for (at, pair) in self.sample.windows(2).enumerate() {
            let entry = components[at] / mixtures * states + components[at + 1] / mixtures;
            if pair[1].frame == pair[0].frame + 1
                && pair[1].frame < pair[0].end
                && transitions[entry] > 0.0
            {
                transitions[entry] += 1.0;
            }
        }
        maximise(&Em::new(states), &mut parameters, &statistics, self.floor);
        Hmm::new(parameters)
    }

    /// A model that allows what the topology allows, with every component as wide as the data.
    fn blank(&self) -> Parameters {
        let shape @ Shape { states, mixtures, dimensions, .. } = self.shape;
        let uniform = |reach: std::ops::Range<usize>| {
            (0..states)
                .map(move |to| if reach.contains(&to) { 1.0 / reach.len() as f64 } else { 0.0 })
        };
        let is_ergodic = self.em.topology == Topology::Ergodic;
        let successors =
            |from: usize| if is_ergodic { 0..states } else { from..states.min(from + 2) };
        let mut covariance = vec![0.0; shape.covariance_len()];
        for column in (0..dimensions).filter(|&column| self.columns.varies[column]) {
            covariance[column * shape.diagonal_step()] = self.columns.spreads[column].powi(2);
        }
        crate::covariance::constrain(
            Shape { states: 1, mixtures: 1, ..shape },
            &mut covariance,
            &[1.0],
        );
        self.floor.apply(&mut covariance);
        Parameters {
            shape,
            start: uniform(0..if is_ergodic { states } else { 1 }).collect(),
            transitions: (0..states).flat_map(|from| uniform(successors(from))).collect(),
            weights: vec![1.0 / mixtures as f64; shape.components()],
            means: self.columns.centres.repeat(shape.components()),
            covariances: covariance.repeat(shape.components()),
        }
    }
}
