//! New features, and features that break the chain.

use anyhow::Result;

use crate::reproduce::{Inputs, Section};

pub(super) const TITLE: &str = "New features, and features that break the chain";

pub(super) fn write(_: &Inputs, _: &mut Section) -> Result<()> {
    Ok(())
}
