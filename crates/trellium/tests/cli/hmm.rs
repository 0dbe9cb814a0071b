//! `trellium hmm`.
