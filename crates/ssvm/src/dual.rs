//! The dual problem, and the steps that raise it.
//!
//! With αᵢ a distribution over the labellings of sequence i,
//! w = Σᵢ E[f(xᵢ, yᵢ) − f(xᵢ, y)] / `l2`, and the dual is Σᵢ E[Δ(yᵢ, y)] − (`l2`/2)·‖w‖².

use std::ops::Range;

use trellium_linear_chain::{Decoder, Parameters, SparseSum, stretches};
use trellium_simd::paged_zeros;

use crate::Error;
use crate::flow::{Flow, Trail, WHOLE};

pub(crate) struct Dual<'a> {
    parameters: &'a Parameters<'a>,
    l2: f64,
    pub(crate) weights: Vec<f32>,
    /// Σᵢ E[Δ(yᵢ, y)].
    pub(crate) expected_loss: f64,
    flows: Vec<Flow>,
    decoder: Decoder<'a>,
    /// The most violating path.
    toward: Vec<u32>,
    /// The least violating path that has flow, and its edges.
    away: Vec<u32>,
    away_edges: Vec<usize>,
    /// Where the two differ.
    differing: Vec<Range<usize>>,
    trail: Trail,
    direction: SparseSum,
}

impl<'a> Dual<'a> {
    /// All the flow on the gold paths, where w = 0.
    pub(crate) fn new(parameters: &'a Parameters<'a>, l2: f64) -> Result<Self, Error> {
        let examples = parameters.examples();
        let gold = |sequence| Flow::along(examples.gold_of(sequence));
        Ok(Self {
            parameters,
            l2,
            weights: paged_zeros(parameters.transitions().end),
            expected_loss: 0.0,
            flows: (0..examples.sequences()).map(gold).collect(),
            decoder: Decoder::new(parameters)?,
            toward: Vec::new(),
            away: Vec::new(),
            away_edges: Vec::new(),
            differing: Vec::new(),
            trail: Trail::new(),
            direction: SparseSum::default(),
        })
    }

    /// Improves one sequence's distribution, and returns the gain in the dual.
    pub(crate) fn improve(&mut self, sequence: usize) -> Result<f64, Error> {
        let gold = self.parameters.examples().gold_of(sequence);
        self.toward.clone_from(&self.decoder.decode(&self.weights, sequence, 1.0)?.labels);
        self.flows[sequence].lowest_path(
            self.decoder.last(),
            gold,
            &mut self.trail,
            &mut self.away,
            &mut self.away_edges,
        );

        let mut differing = std::mem::take(&mut self.differing);
        differing.extend(stretches(&self.toward, &self.away));
        let gain = differing.drain(..).map(|stretch| self.step(sequence, stretch)).sum();
        self.differing = differing;
        if gain > 0.0 {
            self.flows[sequence].tidy();
        }
        Ok(gain)
    }

    /// Moves the best amount of flow over one `stretch` where the two paths differ.
    fn step(&mut self, sequence: usize, stretch: Range<usize>) -> f64 {
        let examples = self.parameters.examples();
        let (tokens, terms) = (examples.tokens(sequence), &mut self.direction.terms);
        let gold = examples.gold_of(sequence);
        let around = stretch.start.saturating_sub(1)..tokens.len().min(stretch.end + 1);
        let (away, toward) = (&self.away[around.clone()], &self.toward[around.clone()]);
        terms.clear();
        self.parameters.difference(tokens.start + around.start, away, toward, |place, value| {
            terms.push((place as u32, value))
        });

        // Moving a share γ adds γ·slope − γ²·curvature/2 to the dual.
        let wrong =
            |path: &[u32]| stretch.clone().filter(|&at| path[at] != gold[at]).count() as f64;
        let loss = wrong(&self.toward) - wrong(&self.away);
        let term = |&(place, value): &(u32, f32)| f64::from(value * self.weights[place as usize]);
        let slope = loss - terms.iter().map(term).sum::<f64>();
        if slope <= 0.0 {
            return 0.0;
        }
        self.direction.merge();
        let terms = &self.direction.terms;
        // A sequence that counts twice is one with half the penalty, and twice the gain.
        let (weight, square) = (f64::from(examples.weight(sequence)), |x: f32| f64::from(x * x));
        // The sum of no terms is −0.
        let curvature = weight * terms.iter().map(|&(_, x)| square(x)).sum::<f64>().abs() / self.l2;

        let (flow, edges) =
            (&mut self.flows[sequence], &self.away_edges[stretch.start..around.end]);
        let mass = flow.capacity(edges).min((slope / curvature * f64::from(WHOLE)) as u32);
        if mass == 0 {
            return 0.0;
        }
        flow.divert(stretch.start, edges, &self.toward, mass);
        let share = f64::from(mass) / f64::from(WHOLE);
        let scale = (weight * share / self.l2) as f32;
        terms.iter().for_each(|&(place, value)| self.weights[place as usize] += scale * value);
        self.expected_loss += weight * share * loss;
        weight * share * (slope - share * curvature / 2.0)
    }
}
