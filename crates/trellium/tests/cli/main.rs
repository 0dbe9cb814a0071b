//! The command, run as its users run it.

mod classifier;
mod frame;
mod hmm;
mod pmi;
mod support;
mod tagger;
