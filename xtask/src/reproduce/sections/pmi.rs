//! Pointwise mutual information.

use anyhow::Result;

use crate::reproduce::{Inputs, Section};

pub(super) const TITLE: &str = "Pointwise mutual information";

pub(super) fn write(_: &Inputs, _: &mut Section) -> Result<()> {
    Ok(())
}
