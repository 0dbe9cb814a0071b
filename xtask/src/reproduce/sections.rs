//! The sections of the report, in order.

mod features;
mod hmm;
mod loglinear;
mod pmi;
mod ssvm;
mod tagging;

use anyhow::Result;

use super::{Inputs, Section};

#[derive(Clone, Copy)]
pub(super) struct Entry {
    /// What the command line calls it.
    pub(super) name: &'static str,
    pub(super) title: &'static str,
    pub(super) write: fn(&Inputs, &mut Section) -> Result<()>,
}

pub(super) const SECTIONS: [Entry; 6] = [
    Entry { name: "pmi", title: pmi::TITLE, write: pmi::write },
    Entry { name: "loglinear", title: loglinear::TITLE, write: loglinear::write },
    Entry { name: "hmm", title: hmm::TITLE, write: hmm::write },
    Entry { name: "tagging", title: tagging::TITLE, write: tagging::write },
    Entry { name: "ssvm", title: ssvm::TITLE, write: ssvm::write },
    Entry { name: "features", title: features::TITLE, write: features::write },
];
