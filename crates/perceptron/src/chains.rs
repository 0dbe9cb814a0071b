//! The perceptron on linear chains.

use trellium_linear_chain::{Decoder, Parameters, Watch};

use crate::{Error, Examples, Fit, Model, Perceptron, Structure, Trainer, Update};

struct Chains<'a> {
    parameters: &'a Parameters<'a>,
    decoder: Decoder<'a>,
    /// The places of the transitions that the last prediction's update may change.
    changed: Vec<usize>,
}

impl Structure for Chains<'_> {
    type Error = Error;

    fn examples(&self) -> usize {
        self.parameters.examples().sequences()
    }

    fn size(&self) -> usize {
        self.parameters.transitions().end
    }

    fn initial_weights(&self) -> Vec<f32> {
        self.parameters.initial_weights()
    }

    fn gold(&self, example: usize) -> &[u32] {
        self.parameters.examples().gold_of(example)
    }

    fn expect(&mut self, example: usize) {
        self.parameters.prefetch(example);
    }

    fn predict(
        &mut self,
        example: usize,
        weights: &[f32],
        labels: &mut Vec<u32>,
    ) -> Result<(), Error> {
        let (examples, first) = (self.parameters.examples(), self.parameters.transitions().start);
        self.decoder.follow(weights, &self.changed)?;
        self.decoder.score(weights, example, examples.tokens(example), [false; 2]);
        labels.clone_from(&self.decoder.decode(0.0)?.labels);
        let pairs = labels
            .array_windows()
            .zip(examples.gold_of(example).array_windows())
            .filter(|(a, b)| a != b);
        let place =
            |&[from, to]: &[u32; 2]| first + from as usize * examples.labels() + to as usize;
        self.changed.splice(.., pairs.flat_map(|(a, b)| [place(a), place(b)]));
        Ok(())
    }

    fn difference(&self, example: usize, predicted: &[u32], mut visit: impl FnMut(usize, f32)) {
        let first = self.parameters.examples().tokens(example).start;
        let weight = self.parameters.examples().weight(example);
        let weighted = |place, value: f32| visit(place, weight * value);
        self.parameters.difference(example, first, self.gold(example), predicted, weighted);
    }
}

impl Trainer for Perceptron {
    fn fit_watching(
        &self,
        examples: &Examples,
        start: Option<&Model>,
        watch: Watch<'_>,
    ) -> Result<Fit, Error> {
        examples.check_complete()?;
        self.update.check()?;
        let (examples, pairs) = (&*examples.scaled()?, (self.pairs, Parameters::ONLINE_CAPACITY));
        // The other rules keep their margins near 1.
        let is_plain = self.update == Update::Perceptron;
        let inverse_temperature = if is_plain { 3.5 / examples.mean_square() } else { 1.0 } as f32;
        let parameters = &Parameters::new(examples, pairs, start, inverse_temperature)?.indexed();
        let decoder = Decoder::new(parameters, &parameters.initial_weights())?;
        let mut chains = Chains { parameters, decoder, changed: Vec::new() };
        let (average, report) = self.learn(&mut chains, |now, weights| {
            watch(now, &|| parameters.model(weights.clone().into_average()))
        })?;
        Ok(Fit {
            model: parameters.model(average)?,
            report,
            parameters: parameters.count(),
            duality_gap: None,
            settings: vec![
                ("algorithm", "perceptron".to_owned()),
                ("weights", self.pairs.to_string()),
                ("shuffle", self.shuffle.to_string()),
                ("seed", self.seed.to_string()),
            ],
        })
    }
}
