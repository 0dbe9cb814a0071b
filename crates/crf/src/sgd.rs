//! Stochastic gradient descent on the CRF's objective.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use trellium_chain::Chain;
use trellium_linear_chain::{BadSetting, Parameters, Watch};
use trellium_simd::dot;

use crate::residuals::Residuals;
use crate::{Error, Examples, Fit, Model, Pairs, Progress, Report, Stopped, Trainer};

/// The search for the first learning rate, by one pass over a sample at each rate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Calibration {
    /// The rate that is tried first.
    pub rate: f64,
    /// The factor from each rate to the next.
    pub factor: f64,
    /// The sequences in the sample.
    pub samples: usize,
    /// The most rates that lower the objective to try in each direction.
    pub candidates: usize,
    /// The most rates to try in all.
    pub trials: usize,
}

/// The settings of CRF training by SGD, with a rate that falls as 1/t (Bottou, 2012).
/// [`Crf`](crate::Crf) reaches the same minimum sooner.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sgd {
    /// The weight of ½‖w‖².
    pub l2: f64,
    /// The number of passes over the data.
    pub epochs: usize,
    /// How the first rate is found.
    pub calibration: Calibration,
    /// The seed of the order of sequences.
    pub seed: u64,
}

impl Default for Sgd {
    fn default() -> Self {
        let calibration =
            Calibration { rate: 0.1, factor: 2.0, samples: 1000, candidates: 10, trials: 20 };
        Self { l2: 1.0, epochs: 100, calibration, seed: 0 }
    }
}

struct Descent<'a> {
    parameters: &'a Parameters<'a>,
    /// Each sequence's share of the L2 penalty.
    lambda: f64,
    first_rate: f64,
    steps: usize,
    weights: Vec<f32>,
}

impl Descent<'_> {
    /// Visits the sequences in `order`, with a step after each if `learns`. Returns the sum of their losses and
    /// their share of the penalty, unless the weights have overflowed.
    fn pass(&mut self, order: &[usize], learns: bool) -> Option<f64> {
        let Self { parameters, lambda, first_rate, steps, weights } = self;
        let (examples, layout, pairs) =
            (parameters.examples(), parameters.layout(), parameters.transitions());
        let labels = layout.labels();
        let (mut scores, mut transitions) = (Vec::new(), vec![0.0; pairs.len()]);
        let mut worker = Chain::new(labels, &transitions).ok()?.worker();
        // The true weights are `decay` times those held, so that the penalty's step touches none of them.
        let (mut decay, mut loss) = (1.0_f64, 0.0);
        for &sequence in order {
            let (gold, weight) = (examples.gold_of(sequence), examples.weight(sequence));
            scores.resize(gold.len() * labels, 0.0);
            parameters.score(weights, sequence, &mut scores);
            transitions.copy_from_slice(&weights[pairs.clone()]);
            scores.iter_mut().chain(&mut transitions).for_each(|score| *score *= decay as f32);
            *worker.chain_mut() = Chain::new(labels, &transitions).ok()?;
            transitions.fill(0.0);
            let residuals = Residuals {
                weight,
                scores: &mut scores,
                edges: &mut [],
                transitions: &mut transitions,
            };
            loss += f64::from(weight) * residuals.of_gold(&mut worker, gold, &[gold.len()])?;
            if !learns {
                continue;
            }

            let rate = *first_rate / (1.0 + *lambda * *first_rate * *steps as f64);
            (*steps, decay) = (*steps + 1, decay / (1.0 + rate * *lambda));
            let gain = (rate / (1.0 + rate * *lambda) / decay) as f32;
            for (token, residuals) in examples.tokens(sequence).zip(scores.chunks(labels)) {
                for (feature, value) in examples.features().row(token).iter() {
                    for (label, place) in layout.pairs(feature) {
                        weights[place] -= gain * value * residuals[label];
                    }
                }
            }
            let slopes = transitions.iter().zip(parameters.weighted_transitions());
            for (weight, (slope, &has_weight)) in weights[pairs.clone()].iter_mut().zip(slopes) {
                *weight -= gain * slope * f32::from(has_weight);
            }
        }
        weights.iter_mut().for_each(|weight| *weight *= decay as f32);
        let penalty = *lambda * order.len() as f64 / 2.0 * dot(weights, weights);
        Some(loss + penalty).filter(|objective| objective.is_finite())
    }
}

impl Calibration {
    /// The rate whose `objective` is lowest. The rate 0 changes nothing.
    fn best_rate(&self, objective: impl Fn(f64) -> f64) -> f64 {
        let (start, mut tried) = (objective(0.0), Vec::new());
        for (mut rate, factor) in
            [(self.rate, self.factor), (self.rate / self.factor, self.factor.recip())]
        {
            let mut gainful = 0;
            while gainful < self.candidates && tried.len() < self.trials {
                let value = objective(rate);
                tried.push((value, rate));
                gainful += usize::from(value < start);
                if value >= start && factor > 1.0 {
                    break;
                }
                rate *= factor;
            }
        }
        tried.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).map_or(self.rate, |(_, rate)| rate)
    }
}

impl Trainer for Sgd {
    fn fit_watching(
        &self,
        examples: &Examples,
        start: Option<&Model>,
        watch: Watch<'_>,
    ) -> Result<Fit, Error> {
        examples.check_complete()?;
        examples.check_values(crate::likelihood::MAX_VALUE)?;
        if let Some(edges) = examples.edges() {
            return Err(Error::Mismatch {
                what: "for SGD, the number of rows of edges",
                found: edges.len(),
                expected: 0,
            });
        }
        BadSetting::unless_non_negative("l2", self.l2)?;
        BadSetting::unless_positive("the first rate", self.calibration.rate)?;
        BadSetting::unless_positive("the factor between rates", self.calibration.factor)?;
        let parameters =
            &Parameters::new(examples, (Pairs::Auto, Parameters::ONLINE_CAPACITY), start, 1.0)?
                .indexed();
        let lambda = self.l2 / examples.sequences() as f64;
        let descent = |first_rate| Descent {
            parameters,
            lambda,
            first_rate,
            steps: 0,
            weights: parameters.initial_weights(),
        };
        let (mut order, mut rng) =
            (Vec::from_iter(0..examples.sequences()), Xoshiro256PlusPlus::seed_from_u64(self.seed));
        order.shuffle(&mut rng);
        let sample = &order[..self.calibration.samples.min(order.len())];
        let rate = self.calibration.best_rate(|rate| {
            let mut trial = descent(rate);
            trial
                .pass(sample, true)
                .and_then(|_| trial.pass(sample, false))
                .unwrap_or(f64::INFINITY)
        });

        let (mut descent, mut report) = (descent(rate), Report::empty());
        while report.iterations < self.epochs && report.stopped != Stopped::Interrupted {
            order.shuffle(&mut rng);
            let expected = "a lower one, at which the weights stay finite; or rescale the features";
            let objective = descent.pass(&order, true).ok_or(BadSetting {
                name: "the learning rate",
                value: rate,
                expected,
            })?;
            report.iterations += 1;
            report.history.push(objective);
            let now = Progress { iteration: report.iterations, objective };
            if watch(now, &|| parameters.model(descent.weights.clone())).is_break() {
                report.stopped = Stopped::Interrupted;
            }
        }
        Ok(Fit {
            model: parameters.model(descent.weights)?,
            report,
            parameters: parameters.count(),
            duality_gap: None,
            settings: vec![
                ("algorithm", "sgd".to_owned()),
                ("l2", self.l2.to_string()),
                ("rate", rate.to_string()),
            ],
        })
    }
}
