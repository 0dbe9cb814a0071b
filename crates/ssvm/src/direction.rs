//! The ways to move a window's flow: where its most violating path differs from its least violating one.

use std::ops::Range;

use trellium_linear_chain::{Decoder, Parameters, SparseSum, stretches};
use trellium_simd::prefetch;

use crate::Error;
use crate::flow::Trail;
use crate::window::Window;

/// Two labellings of one stretch, "away" and "toward". Flow can move between them either way.
#[derive(Debug)]
pub(crate) struct Direction {
    /// What moving all the flow toward would add to the expected loss, and ‖f(x, away) − f(x, toward)‖².
    pub(crate) loss: f64,
    pub(crate) square: f64,
    /// Where its lists lie in those of [`Directions`].
    pub(crate) terms: Range<usize>,
    /// How many of the terms, at their end, are transitions.
    pub(crate) transitions: usize,
    pub(crate) edges: Range<usize>,
}

/// The directions that a window's last visit found.
#[derive(Debug, Default)]
pub(crate) struct Directions {
    pub(crate) each: Vec<Direction>,
    /// The (place, value) terms of f(x, away) − f(x, toward).
    pub(crate) terms: Vec<(u32, f32)>,
    /// At each position, the flow's edge on either path: away, then toward.
    pub(crate) edges: Vec<[usize; 2]>,
}

impl Directions {
    /// Asks for its memory.
    pub(crate) fn prefetch(&self) {
        prefetch(&self.each, 0);
        prefetch(&self.edges, 0);
        (0..self.terms.len().min(256)).step_by(8).for_each(|at| prefetch(&self.terms, at));
    }
}

/// Σ `each`(place, value), in several partial sums that hide one another's latency.
#[inline(always)]
pub(crate) fn sum_over(terms: &[(u32, f32)], each: impl Fn(usize, f32) -> f32) -> f64 {
    let mut total = 0.0;
    for run in terms.chunks(256) {
        let ((fours, rest), mut sums) = (run.as_chunks::<4>(), [0.0; 4]);
        for four in fours {
            sums.iter_mut()
                .zip(four)
                .for_each(|(sum, &(place, value))| *sum += each(place as usize, value));
        }
        rest.iter().for_each(|&(place, value)| sums[0] += each(place as usize, value));
        total += f64::from((sums[0] + sums[1]) + (sums[2] + sums[3]));
    }
    total
}

/// One thread's search for directions.
pub(crate) struct Finder<'a> {
    pub(crate) decoder: Decoder<'a>,
    toward: Vec<u32>,
    away: (Vec<u32>, Vec<usize>),
    trail: Trail,
    /// For the features, and for the transitions.
    sums: [SparseSum; 2],
}

impl<'a> Finder<'a> {
    pub(crate) fn new(parameters: &'a Parameters<'a>, weights: &[f32]) -> Result<Self, Error> {
        let (toward, away, trail, sums) = Default::default();
        Ok(Self { decoder: Decoder::new(parameters, weights)?, toward, away, trail, sums })
    }

    /// Gives each of the `windows` its directions under these `weights`.
    pub(crate) fn find(
        &mut self,
        parameters: &Parameters<'_>,
        weights: &[f32],
        windows: &mut [Window],
    ) -> Result<(), Error> {
        for group in windows.chunks_mut(8) {
            for Window { sequence, tokens, held, flow, directions, .. } in &*group {
                parameters.prefetch_part(
                    *sequence,
                    tokens.start + usize::from(held[0])..tokens.end - usize::from(held[1]),
                );
                flow.prefetch();
                directions.prefetch();
            }
            group.iter_mut().try_for_each(|window| self.visit(parameters, weights, window))?;
        }
        Ok(())
    }

    fn visit(
        &mut self,
        parameters: &Parameters<'_>,
        weights: &[f32],
        window: &mut Window,
    ) -> Result<(), Error> {
        let Self { decoder, toward, away: (away, away_edges), trail, sums } = self;
        let Window {
            sequence,
            tokens,
            held,
            flow,
            directions: Directions { each, terms, edges },
            ..
        } = window;
        if !each.is_empty() {
            flow.tidy();
        }
        each.clear();
        terms.clear();
        edges.clear();
        let gold = &parameters.examples().gold()[tokens.clone()];
        decoder.score(weights, *sequence, tokens.clone(), *held);
        toward.clone_from(&decoder.decode(1.0)?.labels);
        flow.lowest_path(decoder.last(), gold, trail, away, away_edges);
        let first_transition = parameters.transitions().start;
        for stretch in stretches(toward, away) {
            let around = stretch.start.saturating_sub(1)..tokens.len().min(stretch.end + 1);
            sums.iter_mut().for_each(|sum| sum.terms.clear());
            parameters.difference(
                *sequence,
                tokens.start + around.start,
                &away[around.clone()],
                &toward[around.clone()],
                #[inline(always)]
                |place, value| {
                    if place < first_transition {
                        sums[0].terms.push((place as u32, value))
                    } else {
                        sums[1].terms.push((place as u32, value))
                    }
                },
            );
            sums.iter_mut().for_each(SparseSum::merge);
            let wrong =
                |path: &[u32]| stretch.clone().filter(|&at| path[at] != gold[at]).count() as f64;
            let starts = (terms.len(), edges.len());
            terms.reserve_exact(sums[0].terms.len() + sums[1].terms.len());
            sums.iter().for_each(|sum| terms.extend_from_slice(&sum.terms));
            edges.extend(
                (stretch.start..around.end)
                    .map(|at| [away_edges[at], flow.open(toward, at, away_edges[at])]),
            );
            each.push(Direction {
                loss: wrong(toward) - wrong(away),
                square: sum_over(&terms[starts.0..], |_, value| value * value),
                terms: starts.0..terms.len(),
                transitions: sums[1].terms.len(),
                edges: starts.1..edges.len(),
            });
        }
        Ok(())
    }
}
