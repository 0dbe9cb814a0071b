//! A trainer that is chosen at run time, as by a user's options.

use std::fmt;
use std::str::FromStr;

use crate::{Crf, Error, Pairs, Perceptron, Ssvm, Training};

/// Which trainer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Algorithm {
    /// [`Ssvm`].
    #[default]
    Ssvm,
    /// [`Crf`].
    Crf,
    /// [`Perceptron`].
    Perceptron,
}

impl fmt::Display for Algorithm {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(["ssvm", "crf", "perceptron"][*self as usize])
    }
}

impl FromStr for Algorithm {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = [Self::Ssvm, Self::Crf, Self::Perceptron]
            .into_iter()
            .find(|own| own.to_string() == name);
        found.ok_or_else(|| {
            Error::Data(format!("algorithm is {name:?}, expected ssvm, crf or perceptron"))
        })
    }
}

/// The settings of any trainer. Those that are `None` keep the trainer's own default.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TrainerSettings {
    /// Which trainer.
    pub algorithm: Algorithm,
    /// [`Crf::l1`].
    pub l1: Option<f64>,
    /// [`Crf::l2`] or [`Ssvm::l2`].
    pub l2: Option<f64>,
    /// [`Crf::tolerance`] or [`Ssvm::tolerance`].
    pub tolerance: Option<f64>,
    /// The most iterations, or the perceptron's epochs.
    pub iterations: Option<usize>,
    /// Which pairs get a weight.
    pub pairs: Option<Pairs>,
    /// [`Perceptron::shuffle`].
    pub shuffle: Option<bool>,
    /// The seed of the order of sentences.
    pub seed: u64,
}

/// Applies a setter if there is a value for it.
fn given<T, V>(settings: T, value: Option<V>, set: fn(T, V) -> T) -> T {
    value.into_iter().fold(settings, set)
}

impl TrainerSettings {
    /// The first setting that the algorithm has no use for, and the algorithms that have, in words.
    pub fn misplaced(&self) -> Option<(&'static str, &'static str)> {
        match self.algorithm {
            Algorithm::Ssvm | Algorithm::Crf if self.shuffle.is_some() => {
                Some(("shuffle", "perceptron"))
            }
            Algorithm::Ssvm | Algorithm::Perceptron if self.l1.is_some() => Some(("l1", "crf")),
            Algorithm::Perceptron if self.l2.is_some() => Some(("l2", "crf or ssvm")),
            Algorithm::Perceptron if self.tolerance.is_some() => Some(("tolerance", "crf or ssvm")),
            _ => None,
        }
    }

    /// A CRF with these settings, whatever the algorithm.
    pub fn crf(&self) -> Crf {
        let crf = given(given(Crf::new(), self.l1, Crf::l1), self.l2, Crf::l2);
        let crf = given(crf, self.tolerance, Crf::tolerance);
        given(given(crf, self.iterations, Crf::iterations), self.pairs, Crf::pairs)
    }

    /// [`Training::new`] with this trainer.
    pub fn training<'a>(&self) -> Training<'a> {
        match self.algorithm {
            Algorithm::Crf => Training::new().trainer(self.crf()),
            Algorithm::Ssvm => {
                let ssvm = given(Ssvm::new().seed(self.seed), self.l2, Ssvm::l2);
                let ssvm =
                    given(given(ssvm, self.tolerance, Ssvm::tolerance), self.pairs, Ssvm::pairs);
                Training::new().trainer(given(ssvm, self.iterations, Ssvm::iterations))
            }
            Algorithm::Perceptron => {
                let perceptron =
                    given(Perceptron::new().seed(self.seed), self.shuffle, Perceptron::shuffle);
                let perceptron = given(perceptron, self.pairs, Perceptron::pairs);
                Training::new().trainer(given(perceptron, self.iterations, Perceptron::epochs))
            }
        }
    }
}
