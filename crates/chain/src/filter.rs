//! Filtering: beliefs that see only the past.

use trellium_simd::Real;

use crate::chain::FORWARD;
use crate::error::{check_length, check_scores};
use crate::log_space::Recursion;
use crate::{Chain, Error};

/// P(yₜ | positions up to t), a position at a time, in constant memory. End scores play no part.
#[derive(Clone, Debug)]
pub struct Filter {
    chain: Chain<f64>,
    recursion: Recursion,
    probabilities: Vec<f64>,
}

impl<F: Real> Chain<F> {
    /// A filter at the start of a sequence.
    pub fn filter(&self) -> Filter {
        let chain = self.widen();
        Filter { recursion: Recursion::new(&chain, FORWARD), chain, probabilities: Vec::new() }
    }
}

impl Filter {
    /// Takes in the scores of the next position, and returns the probability of each label there.
    /// After an error, the filter is as it was.
    pub fn push<F: Real>(&mut self, row: &[F]) -> Result<&[f64], Error> {
        let (labels, position) = (self.chain.labels(), self.recursion.steps);
        check_length("the row", row.len(), labels)?;
        if self.recursion.step(&self.chain, row).is_none() {
            check_scores("scores", row, labels, position)?;
            let mut entries = row.iter().zip(&self.recursion.message[..]);
            let possible =
                entries.any(|(score, message)| score.widen().is_finite() && message.is_finite());
            return Err(if possible { Error::Overflow } else { Error::Impossible { position } });
        }
        let belief = &self.recursion.belief[..labels];
        let scale = belief.iter().sum::<f64>().recip();
        self.probabilities.clear();
        self.probabilities.extend(belief.iter().map(|belief| belief * scale));
        Ok(&self.probabilities)
    }

    /// log Z of the positions so far: for an HMM, their log-likelihood.
    pub fn log_partition(&self) -> f64 {
        match self.recursion.steps {
            0 => 0.0,
            _ => self.recursion.log_scale + self.recursion.belief.iter().sum::<f64>().ln(),
        }
    }

    /// Goes back to the start of a sequence.
    pub fn restart(&mut self) {
        self.recursion.restart();
    }
}
