//! The dual problem, and the steps that raise it.
//!
//! With αᵢ a distribution over the labellings of sequence i,
//! w = Σᵢ E[f(xᵢ, yᵢ) − f(xᵢ, y)] / `l2`, and the dual is Σᵢ E[Δ(yᵢ, y)] − (`l2`/2)·‖w‖².
//!
//! Threads find the directions for a batch of windows, all under the same weights. One then takes the steps in
//! order, each with an exact line search under the weights as they are by then. A step costs far less than its
//! direction did, so each direction is used several times.

use rayon::prelude::*;
use trellium_linear_chain::Parameters;
use trellium_simd::{paged_zeros, prefetch};

use crate::Error;
use crate::direction::{Direction, Finder, sum_over};
use crate::flow::WHOLE;
use crate::window::Window;

/// The most windows in a batch, and the fewest batches in a pass.
const BATCH: (usize, usize) = (256, 64);

pub(crate) struct Dual<'a> {
    parameters: &'a Parameters<'a>,
    l2: f64,
    pub(crate) weights: Vec<f32>,
    /// Σᵢ E[Δ(yᵢ, y)].
    pub(crate) expected_loss: f64,
    finders: Vec<Finder<'a>>,
    /// The places of the transitions that the finders have yet to follow, and a mark for each.
    changed: Vec<usize>,
    is_changed: Vec<bool>,
}

impl<'a> Dual<'a> {
    /// All the flow on the gold paths, where w = 0.
    pub(crate) fn new(parameters: &'a Parameters<'a>, l2: f64) -> Result<Self, Error> {
        let weights = paged_zeros(parameters.transitions().end);
        let finders = (0..rayon::current_num_threads().min(BATCH.0 / 8))
            .map(|_| Finder::new(parameters, &weights));
        let (finders, is_changed) =
            (finders.collect::<Result<_, Error>>()?, vec![false; parameters.transitions().len()]);
        Ok(Self {
            parameters,
            l2,
            weights,
            expected_loss: 0.0,
            finders,
            changed: Vec::new(),
            is_changed,
        })
    }

    /// Finds new directions for each of the `windows`, takes them, and sets its gain.
    pub(crate) fn pass(&mut self, windows: &mut [Window]) -> Result<(), Error> {
        let size = (windows.len() / BATCH.1).clamp(1, BATCH.0);
        for batch in windows.chunks_mut(size) {
            let Self { parameters, weights, finders, changed, is_changed, .. } = self;
            let share = batch.len().div_ceil(finders.len()).max(8);
            finders.iter_mut().try_for_each(|finder| finder.decoder.follow(weights, changed))?;
            changed
                .drain(..)
                .for_each(|place| is_changed[place - parameters.transitions().start] = false);
            let shares = finders.par_iter_mut().zip(batch.par_chunks_mut(share));
            shares.try_for_each(|(finder, windows)| finder.find(parameters, weights, windows))?;
            self.sweep(batch);
        }
        Ok(())
    }

    /// Takes the directions that the `windows` have, and sets their gains.
    pub(crate) fn sweep(&mut self, windows: &mut [Window]) {
        for at in 0..windows.len() {
            prefetch(windows, at + 12);
            if let Some(later) = windows.get(at + 4) {
                later.directions.prefetch();
                later.flow.prefetch();
            }
            if let Some(next) = windows.get(at + 1) {
                let (weights, terms) = (&self.weights[..], &next.directions.terms);
                for four in terms.as_chunks::<4>().0.iter().take(64) {
                    four.iter().for_each(|&(place, _)| prefetch(weights, place as usize));
                }
            }
            self.step(&mut windows[at]);
        }
    }

    /// Moves the best amount of flow in each of a `window`'s directions.
    fn step(&mut self, Window { sequence, flow, directions, gain, .. }: &mut Window) {
        let Self { parameters, l2, weights, expected_loss, changed, is_changed, .. } = self;
        let (first_transition, weights) = (parameters.transitions().start, &mut weights[..]);
        *gain = 0.0;
        for Direction { loss, square, terms, transitions, edges } in &directions.each {
            // Moving a share γ adds γ·slope − γ²·curvature/2 to the dual. A sequence that counts twice is one with
            // half the penalty, and twice the gain.
            let (terms, weight) = (
                &directions.terms[terms.clone()],
                f64::from(parameters.examples().weight(*sequence)),
            );
            let slope = loss - sum_over(terms, |place, value| value * weights[place]);
            let curvature = weight * square / *l2;
            let wanted = (slope.abs() / curvature * f64::from(WHOLE)) as u32;
            let mass =
                flow.divert(&directions.edges[edges.clone()], usize::from(slope < 0.0), wanted);
            if mass == 0 {
                continue;
            }
            let share = (f64::from(mass) / f64::from(WHOLE)).copysign(slope);
            let scale = (weight * share / *l2) as f32;
            terms.iter().for_each(|&(place, value)| weights[place as usize] += scale * value);
            for &(place, _) in &terms[terms.len() - transitions..] {
                if !std::mem::replace(&mut is_changed[place as usize - first_transition], true) {
                    changed.push(place as usize);
                }
            }
            *expected_loss += weight * share * loss;
            *gain += weight * share * (slope - share * curvature / 2.0);
        }
    }
}
