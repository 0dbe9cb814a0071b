//! `trellium pmi`.
