//! ln p(y | state) for every frame and state.

use std::sync::OnceLock;

use fearless_simd::{Simd, SimdBase};
use trellium_simd::{dispatch, exp, lanes, ln, load, splat, store};

use super::gaps::Group;
use super::gaussian::Gaussian;
use super::layout::{to_frames, to_rows};
use super::{BLOCK, GROUP, Row, Scratch};
use crate::{Error, Parameters, Shape};

/// The parameters of a model, with its components factorised for scoring.
#[derive(Clone, Debug)]
pub(crate) struct Emissions {
    pub(crate) parameters: Parameters,
    gaussians: Vec<Gaussian>,
    /// Built when the first missing value, or the first lone frame, is met.
    groups: OnceLock<Vec<Group>>,
}

impl Emissions {
    pub(crate) fn new(parameters: Parameters) -> Result<Self, Error> {
        let gaussian = |index| {
            Gaussian::new(&parameters, index).ok_or_else(|| Error::Parameter {
                group: "covariances",
                index,
                problem: "is not positive definite".into(),
            })
        };
        let gaussians =
            (0..parameters.shape.components()).map(gaussian).collect::<Result<_, _>>()?;
        Ok(Self { parameters, gaussians, groups: OnceLock::new() })
    }

    pub(super) fn groups(&self) -> &[Group] {
        self.groups.get_or_init(|| {
            let groups = 0..self.gaussians.len().div_ceil(GROUP);
            groups.map(|group| Group::new(&self.parameters, &self.gaussians, group)).collect()
        })
    }

    /// Writes a score for each frame and state. If there are `shares`, a row for each block and
    /// component, they receive p(component | state, y) in a model with mixtures.
    pub(crate) fn score(
        &self,
        frames: &[f64],
        scores: &mut [f64],
        shares: &mut [Row],
        scratch: &mut Scratch,
    ) {
        let Shape { states, dimensions, .. } = self.parameters.shape;
        let components = self.gaussians.len();
        scratch.columns.resize(dimensions, Row::default());
        scratch.centred.resize(dimensions, Row::default());
        scratch.states.resize(states, Row::default());
        let mut spare = std::mem::take(&mut scratch.densities);
        spare.resize(components, Row::default());
        let mut shares = shares.chunks_exact_mut(components);
        let blocks = frames.chunks(BLOCK * dimensions).zip(scores.chunks_mut(BLOCK * states));
        dispatch!(simd => for (block, scores) in blocks {
            let densities = shares.next().unwrap_or(&mut spare);
            self.component_densities(simd, block, densities, scratch);
            if components == states {
                to_frames(simd, densities, scores);
            } else {
                mix(simd, densities, scores.len() / states, &mut scratch.states);
                to_frames(simd, &scratch.states, scores);
            }
        });
        scratch.densities = spare;
    }

    /// ln b·N(y) for each component and each frame of a block.
    #[inline(always)]
    fn component_densities<S: Simd>(
        &self,
        simd: S,
        block: &[f64],
        densities: &mut [Row],
        scratch: &mut Scratch,
    ) {
        let dimensions = self.parameters.shape.dimensions;
        scratch.find_gaps(block, dimensions);
        // A lone frame, as a filter brings them, is better off with a component in each lane.
        if block.len() == dimensions && scratch.incomplete.is_empty() {
            scratch.incomplete.push(0);
        }
        if scratch.incomplete.len() * dimensions < block.len() {
            to_rows(simd, block, &mut scratch.columns);
            for (gaussian, out) in self.gaussians.iter().zip(&mut *densities) {
                gaussian.score(simd, &scratch.columns, &mut scratch.centred, out);
            }
        }
        if !scratch.incomplete.is_empty() {
            for (group, densities) in self.groups().iter().zip(densities.chunks_mut(GROUP)) {
                group.score(block, &scratch.incomplete, densities, &mut scratch.conditional);
            }
        }
    }
}

/// Sums each state's components into its row of `totals`, and leaves their shares of that sum.
#[inline(always)]
fn mix<S: Simd>(simd: S, densities: &mut [Row], frames: usize, totals: &mut [Row]) {
    let (mixtures, width) = (densities.len() / totals.len(), lanes::<f64, S>(simd));
    for (rows, totals) in densities.chunks_exact_mut(mixtures).zip(totals) {
        for at in (0..BLOCK).step_by(width).take_while(|&at| at < frames) {
            let mut top = splat(simd, f64::MIN);
            for row in &*rows {
                top = top.max(load(simd, &row.0, at));
            }
            let mut total = splat(simd, 0.0);
            for row in &mut *rows {
                let term = exp::<f64, S>(simd, load(simd, &row.0, at) - top);
                store(term, &mut row.0, at);
                total += term;
            }
            let scale = splat(simd, 1.0) / total;
            for row in &mut *rows {
                store(load(simd, &row.0, at) * scale, &mut row.0, at);
            }
            store(top + ln::<f64, S>(simd, total), &mut totals.0, at);
        }
    }
}
