//! `trellium._native`: the libraries, for the Python package to call. It holds no mathematics.
#![cfg(feature = "extension")]

mod chain;
mod classifier;
mod counts;
mod error;
mod hmm;
mod tagger;
mod threads;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use super::chain::{marginals, viterbi};
    #[pymodule_export]
    use super::{classifier::Classifier, counts::Counts, hmm::Hmm, tagger::Corpus, tagger::Tagger};
}
