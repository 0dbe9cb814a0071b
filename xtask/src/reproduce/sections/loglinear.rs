//! Log-linear models of word senses.

use anyhow::Result;

use crate::reproduce::{Inputs, Section};

pub(super) const TITLE: &str = "Log-linear models of word senses";

pub(super) fn write(_: &Inputs, _: &mut Section) -> Result<()> {
    Ok(())
}
