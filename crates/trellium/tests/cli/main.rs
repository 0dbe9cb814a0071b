//! The command, run as its users run it.

mod classifier;
mod corpora;
mod frame;
mod hmm;
mod outputs;
mod pmi;
mod raw_text;
mod remedies;
mod support;
mod tables;
mod tagger;
mod words;
