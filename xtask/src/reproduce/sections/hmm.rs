//! Question 1 of the problem set: EM for an HMM with mixture emissions.

mod derivation;
mod diagram;
mod recovery;
mod speakers;

use anyhow::Result;

use crate::reproduce::{Inputs, Section};

pub(super) const TITLE: &str = "A hidden Markov model with mixture emissions";

pub(super) fn write(inputs: &Inputs, page: &mut Section) -> Result<()> {
    derivation::write(page);
    recovery::write(page)?;
    speakers::write(inputs, page)
}
