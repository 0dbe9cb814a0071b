//! The loss of some sequences, and what is expected of them less what is observed.

use std::ops::Range;

use trellium_chain::{Chain, Posterior, Worker};
use trellium_linear_chain::Choices;
use trellium_simd::axpy;

/// Where the residuals of some sequences go, each times the `weight` that they share.
pub(crate) struct Residuals<'a> {
    pub(crate) weight: f32,
    /// Their scores, which the residuals of their labels replace.
    pub(crate) scores: &'a mut [f32],
    /// Empty unless the worker has edges.
    pub(crate) edges: &'a mut [f32],
    /// A sum over sequences.
    pub(crate) transitions: &'a mut [f32],
}

/// Forward-backward over the labellings that a partly labelled sequence allows.
pub(crate) struct Clamped<'a> {
    choices: &'a Choices,
    worker: Worker<f32>,
    scores: Vec<f32>,
}

impl<'a> Clamped<'a> {
    pub(crate) fn new(choices: &'a Choices, transitions: &[f32], labels: usize) -> Option<Self> {
        /// Ill-formed steps stay possible, since the known labels may force one.
        const ILL_FORMED: f32 = 30.0;
        let steps = transitions
            .iter()
            .zip(&choices.ill_formed)
            .map(|(&weight, &ill)| weight - ILL_FORMED * f32::from(ill));
        let worker = Chain::new(labels, &Vec::from_iter(steps)).ok()?.worker();
        Some(Self { choices, worker, scores: Vec::new() })
    }
}

impl Residuals<'_> {
    /// Writes what the model expects, and returns log Z.
    fn expect(&mut self, worker: &mut Worker<f32>, lengths: &[usize]) -> Option<f64> {
        let Posterior { log_partition, marginals, transitions, edges } =
            worker.expectations_batch(self.scores, lengths).ok()?;
        self.scores.copy_from_slice(marginals);
        self.edges.copy_from_slice(edges);
        if self.weight != 1.0 {
            self.scores
                .iter_mut()
                .chain(&mut *self.edges)
                .for_each(|residual| *residual *= self.weight);
        }
        axpy(self.weight, transitions, self.transitions);
        Some(log_partition)
    }

    /// Writes the residuals against the `gold` labels, and returns the loss.
    pub(crate) fn of_gold(
        mut self,
        worker: &mut Worker<f32>,
        mut gold: &[u32],
        lengths: &[usize],
    ) -> Option<f64> {
        let (labels, mut gold_score) = (worker.chain().labels(), 0.0);
        for (row, &label) in self.scores.chunks_exact(labels).zip(gold) {
            gold_score += f64::from(row[label as usize]);
        }
        let log_partition = self.expect(worker, lengths)?;
        self.scores
            .chunks_exact_mut(labels)
            .zip(gold)
            .for_each(|(row, &label)| row[label as usize] -= self.weight);
        let sequences = lengths.iter().filter_map(|&length| gold.split_off(..length));
        for (position, &[from, to]) in sequences.flat_map(|own| (1..).zip(own.array_windows())) {
            let (from, to) = (from as usize, to as usize);
            self.transitions[from * labels + to] -= self.weight;
            if let Some(edge) = self.edges.get_mut((position * labels + from) * labels + to) {
                *edge -= self.weight;
            }
            gold_score += f64::from(worker.step(position, from, to));
        }
        Some(log_partition - gold_score)
    }

    /// As [`Self::of_gold`] for one sequence, against what is expected among the labellings that the `tokens` allow.
    pub(crate) fn of_choices(
        mut self,
        free: &mut Worker<f32>,
        clamped: &mut Clamped<'_>,
        tokens: Range<usize>,
    ) -> Option<f64> {
        let (labels, Clamped { choices, worker, scores }) = (free.chain().labels(), clamped);
        scores.clear();
        scores.resize(self.scores.len(), f32::NEG_INFINITY);
        for (position, token) in tokens.enumerate() {
            for at in choices
                .labels
                .row(token)
                .ids()
                .iter()
                .map(|&label| position * labels + label as usize)
            {
                scores[at] = self.scores[at];
            }
        }
        worker.edges_mut().clone_from(free.edges_mut());
        let (log_partition, allowed) =
            (self.expect(free, &[scores.len() / labels])?, worker.expectations(scores).ok()?);
        axpy(-self.weight, allowed.marginals, self.scores);
        axpy(-self.weight, allowed.edges, self.edges);
        axpy(-self.weight, allowed.transitions, self.transitions);
        Some(log_partition - allowed.log_partition)
    }
}
