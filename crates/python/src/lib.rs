//! `trellium._native`: the libraries, for the Python package to call. It holds no mathematics.
#![cfg(feature = "extension")]

mod chain;
mod classifier;
mod cluster;
mod counts;
mod crfsuite;
mod error;
mod file;
mod hmm;
mod items;
mod parameters;
mod saved;
mod tagger;
mod threads;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use super::chain::{Impossible, marginals, viterbi};
    #[pymodule_export]
    use super::cluster::{ClassifierShard, HmmShard, TaggerShard, merge};
    #[pymodule_export]
    use super::crfsuite::{CrfsuiteData, crfsuite_contents};
    #[pymodule_export]
    use super::parameters::{
        dirichlet_mode, discrete_hmm, gaussian_hmm, gaussian_mode, stationary,
    };
    #[pymodule_export]
    use super::{classifier::Classifier, counts::Counts, hmm::Hmm, tagger::Corpus, tagger::Tagger};
    #[pymodule_export]
    use super::{file::to_csv, items::ItemSequence, threads::keep_to_one_core};
}
