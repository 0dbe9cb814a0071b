//! Part-of-speech tagging with the averaged perceptron.

use anyhow::Result;

use crate::reproduce::{Inputs, Section};

pub(super) const TITLE: &str = "Part-of-speech tagging with the averaged perceptron";

pub(super) fn write(_: &Inputs, _: &mut Section) -> Result<()> {
    Ok(())
}
