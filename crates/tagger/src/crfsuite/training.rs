//! Training with CRFsuite's choice of weights, its five algorithms and its stopping rules.

use std::ops::{ControlFlow, Range};

use foldhash::HashMap;
use trellium_crf::{Calibration, Crf, Sgd};
use trellium_io::quoted;
use trellium_linear_chain::{Examples, Features, Layout, Model, Trainer};
use trellium_perceptron::{Perceptron, Update};
use trellium_text::Vocabulary;

use super::ModelFile;
use crate::{Error, Items};

type ChainError = trellium_linear_chain::Error;

/// A trainer, in CRFsuite's terms: the penalty is `c1`·‖w‖₁ + `c2`·‖w‖².
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "the fields have the names of CRFsuite's parameters")]
pub enum Algorithm {
    /// `lbfgs`.
    Lbfgs { c1: f64, c2: f64 },
    /// `l2sgd`.
    Sgd { c2: f64, calibration: Calibration },
    /// `ap`, `pa` or `arow`.
    Online { update: Update, averaging: bool },
}

/// The settings of a fit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    /// The trainer.
    pub algorithm: Algorithm,
    /// A pair gets a weight if it is seen, and the sizes of its values add up to this much.
    pub min_frequency: f64,
    /// Whether every (attribute, label) pair counts as seen.
    pub all_states: bool,
    /// Whether every transition does.
    pub all_transitions: bool,
    /// The most iterations.
    pub iterations: usize,
    /// A CRF stops once so many iterations together gain less than `tolerance` of the objective.
    pub period: usize,
    /// That share. An online trainer stops once its mean loss is below it.
    pub tolerance: f64,
    /// The group that is scored, and not trained on.
    pub held_out: Option<i64>,
}

impl Settings {
    /// Weights for the pairs that are seen, and at most 1,000 iterations.
    pub fn new(algorithm: Algorithm) -> Self {
        Self {
            algorithm,
            min_frequency: 0.0,
            all_states: false,
            all_transitions: false,
            iterations: 1000,
            period: 10,
            tolerance: 1e-5,
            held_out: None,
        }
    }

    fn trainer(&self) -> Box<dyn Trainer> {
        let epochs = self.iterations;
        match self.algorithm {
            Algorithm::Lbfgs { c1, c2 } => {
                Box::new(Crf::new().l1(c1).l2(2.0 * c2).iterations(epochs).tolerance(0.0))
            }
            Algorithm::Sgd { c2, calibration } => {
                Box::new(Sgd { l2: 2.0 * c2, epochs, calibration, seed: 0 })
            }
            Algorithm::Online { update, averaging } => {
                Box::new(Perceptron::new().epochs(epochs).update(update).average(averaging))
            }
        }
    }

    fn is_done(&self, history: &[f64], examples: &Examples) -> bool {
        let now = history[history.len() - 1];
        match self.algorithm {
            Algorithm::Online { update: Update::Perceptron, .. } => {
                now < self.tolerance * examples.gold().len() as f64
            }
            Algorithm::Online { .. } => now < self.tolerance * examples.sequences() as f64,
            _ => history
                .iter()
                .nth_back(self.period)
                .is_some_and(|earlier| self.period > 0 && earlier - now < self.tolerance * now),
        }
    }
}

/// The state of a fit after an iteration.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Iteration {
    /// The objective.
    pub loss: f64,
    /// ‖w‖.
    pub norm: f64,
    /// The number of weights other than 0.
    pub active: usize,
    /// For each label, in the held-out group: its right predictions, all its predictions and its true cases.
    pub labels: Vec<[u64; 3]>,
    /// The held-out sequences with no wrong label, and all of them.
    pub sequences: [u64; 2],
}

/// Labelled sequences, each in a numbered group. Labels and attributes are taken exactly as they are spelt.
#[derive(Clone, Debug, Default)]
pub struct Data {
    attributes: Vocabulary,
    labels: Vocabulary,
    /// The attributes of each token whose value is not 0, and the others. Those make a pair seen, and no more.
    rows: [Features; 2],
    gold: Vec<u32>,
    sequences: Vec<(Range<usize>, i64)>,
}

impl Data {
    /// No sequences.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds all the tokens of `items` as one sequence.
    pub fn push(
        &mut self,
        items: &Items,
        labels: &[impl AsRef<str>],
        group: i64,
    ) -> Result<(), Error> {
        if items.tokens() != labels.len() {
            return Err(Error::Data(format!(
                "the sequence has {} items and {} labels",
                items.tokens(),
                labels.len()
            )));
        }
        items.check_values()?;
        for (token, label) in labels.iter().enumerate() {
            for (name, value) in items.token(token) {
                let (id, is_zero) = (self.attributes.intern(name), value == 0.0);
                self.rows[usize::from(is_zero)].push(id, if is_zero { 1.0 } else { value });
            }
            self.rows.iter_mut().for_each(Features::end_row);
            self.gold.push(self.labels.intern(label.as_ref()));
        }
        if !labels.is_empty() {
            self.sequences.push((self.gold.len() - labels.len()..self.gold.len(), group));
        }
        Ok(())
    }

    /// The labels, in order of first use.
    pub fn labels(&self) -> &Vocabulary {
        &self.labels
    }

    /// Trains. Without sequences, the model is empty.
    pub fn train(&self, settings: &Settings) -> Result<ModelFile, Error> {
        self.train_with(settings, |_| (), |_| ControlFlow::Continue(()))
    }

    /// Trains, tells `ready` the number of weights, and then `progress` of each iteration.
    pub fn train_with(
        &self,
        settings: &Settings,
        ready: impl FnOnce(usize),
        mut progress: impl FnMut(Iteration) -> ControlFlow<()>,
    ) -> Result<ModelFile, Error> {
        let group = |is_held: bool| {
            let own = self
                .sequences
                .iter()
                .filter(|(_, group)| (Some(*group) == settings.held_out) == is_held);
            Vec::from_iter(own.map(|(tokens, _)| tokens.clone()))
        };
        let (training, held_out) = (group(false), group(true));
        if training.is_empty() {
            ready(0);
            return Ok(ModelFile::default());
        }
        let (examples, weights) = self.examples(&training, settings)?;
        ready(weights);
        let (mut history, mut failure) = (Vec::new(), Ok(()));
        let fit = settings.trainer().fit_watching(&examples, None, &mut |now, snapshot| {
            history.push(now.objective);
            match snapshot().and_then(|model| self.examine(&model, &held_out)) {
                Ok(iteration) => progress(Iteration { loss: now.objective, ..iteration })?,
                Err(error) => failure = Err(error),
            }
            if failure.is_err() || settings.is_done(&history, &examples) {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        });
        let fit = failure.and(fit).map_err(|error| match error {
            ChainError::Value { feature, value, limit, .. } => Error::Data(format!(
                "the feature {} has the value {value:e}, above the limit of {limit:e}; rescale it",
                quoted(&self.attributes[feature])
            )),
            other => other.into(),
        })?;
        Ok(ModelFile::of(&fit.model, &self.labels, &self.attributes))
    }

    /// The `sequences` with the pairs that get a weight, and the number of those.
    fn examples(
        &self,
        sequences: &[Range<usize>],
        settings: &Settings,
    ) -> Result<(Examples, usize), ChainError> {
        let (width, labels, least) =
            (self.attributes.len(), self.labels.len(), settings.min_frequency);
        let (mut features, mut gold) =
            (Features::with_capacity(self.rows[0].entries()), Vec::new());
        for tokens in sequences {
            features.append_rows(&self.rows[0], tokens.clone(), |id| id);
            gold.extend_from_slice(&self.gold[tokens.clone()]);
        }
        let lengths = Vec::from_iter(sequences.iter().map(Range::len));
        let examples = Examples::new(features, gold, &lengths)?.declare(width, labels)?;

        let (tokens, counts) = (sequences.iter().cloned().flatten(), examples.counts(width));
        let layout = if least > 0.0 {
            let mut frequencies = HashMap::<_, f64>::default();
            for token in tokens {
                for (id, value) in self.rows[0].row(token).iter() {
                    *frequencies.entry((id, self.gold[token])).or_default() +=
                        f64::from(value.abs());
                }
            }
            let frequent = frequencies.into_iter().filter(|&(_, frequency)| frequency >= least);
            Layout::of_pairs(frequent.map(|(pair, _)| pair), &counts, labels, u32::MAX)?
        } else if settings.all_states {
            Layout::all(width, labels)?
        } else {
            let pairs = |token| {
                self.rows
                    .iter()
                    .flat_map(move |rows| rows.row(token).ids())
                    .map(move |&id| (id, self.gold[token]))
            };
            Layout::of_pairs(tokens.flat_map(pairs), &counts, labels, u32::MAX)?
        };
        let mut steps = vec![0_u64; labels * labels];
        for &[from, to] in
            sequences.iter().flat_map(|tokens| self.gold[tokens.clone()].array_windows())
        {
            steps[from as usize * labels + to as usize] += 1;
        }
        let transitions = Vec::from_iter(
            steps
                .into_iter()
                .map(|count| (count > 0 || settings.all_transitions) && count as f64 >= least),
        );
        let weights =
            layout.parameters() + transitions.iter().filter(|&&has_weight| has_weight).count();
        Ok((examples.with_pairs(layout, transitions)?, weights))
    }

    fn examine(&self, model: &Model, held_out: &[Range<usize>]) -> Result<Iteration, ChainError> {
        let (weights, transitions) = (model.weights(), model.transitions());
        let mut found = Iteration {
            norm: [weights.values(), &transitions]
                .map(|part| trellium_simd::dot(part, part))
                .iter()
                .sum::<f64>()
                .sqrt(),
            active: weights.count() + transitions.iter().filter(|&&weight| weight != 0.0).count(),
            labels: vec![[0; 3]; model.labels()],
            ..Iteration::default()
        };
        let mut worker = model.worker();
        for tokens in held_out {
            let (gold, predicted) = (
                &self.gold[tokens.clone()],
                &worker.predict(&self.rows[0], tokens.clone())?.labels,
            );
            for (&truth, &label) in gold.iter().zip(predicted) {
                found.labels[label as usize][0] += u64::from(truth == label);
                found.labels[label as usize][1] += 1;
                found.labels[truth as usize][2] += 1;
            }
            found.sequences =
                [found.sequences[0] + u64::from(gold == predicted), found.sequences[1] + 1];
        }
        Ok(found)
    }
}
