//! A hidden Markov model with mixture emissions.

use anyhow::Result;

use crate::reproduce::{Inputs, Section};

pub(super) const TITLE: &str = "A hidden Markov model with mixture emissions";

pub(super) fn write(_: &Inputs, _: &mut Section) -> Result<()> {
    Ok(())
}
