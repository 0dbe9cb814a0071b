//! Arguments and printing.

use super::Context;

#[derive(clap::Args)]
pub(super) struct Arguments {}

pub(super) fn run(_: Arguments, _: &Context) -> anyhow::Result<()> {
    Err(super::usage("this command is not built yet"))
}
