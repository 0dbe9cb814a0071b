//! The workspace's own tasks. `cargo xtask --help` lists them.

mod compare;
mod datasets;
mod python;
mod reproduce;

use std::path::Path;

use anyhow::{Context, Result};
use clap::Parser;

#[derive(Parser)]
#[command(name = "cargo xtask", bin_name = "cargo xtask")]
enum Task {
    /// Answer both course sheets, and write the report with its tables
    Reproduce(reproduce::Options),
    /// Time every job beside its peers, and write docs/performance.md
    Compare(compare::Options),
    /// Build the Python package under target/, and run its tests, ruff and mypy
    Python,
    /// Time one library routine in this process, for `compare`
    #[command(hide = true)]
    Library(compare::library::Options),
    /// Rebuild datasets/ from the unpacked packages that it is derived from
    Datasets(datasets::Options),
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Reproduce(options) => reproduce::run(options),
        Task::Compare(options) => compare::run(&options),
        Task::Python => python::run(),
        Task::Library(options) => compare::library::run(&options),
        Task::Datasets(options) => datasets::run(&options),
    }
}

/// The root of the checkout.
fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies inside the workspace")
}

fn read(path: &Path) -> Result<String> {
    std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Writes a file, and creates its folder if need be.
fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    path.parent()
        .map_or(Ok(()), std::fs::create_dir_all)
        .and_then(|()| std::fs::write(path, contents))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// Rows as CSV text.
fn to_csv<R: IntoIterator<Item: AsRef<[u8]>>>(rows: impl IntoIterator<Item = R>) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    rows.into_iter().try_for_each(|row| writer.write_record(row))?;
    Ok(String::from_utf8(writer.into_inner()?)?)
}

/// Runs a process, in the repository's root unless it has a folder of its own.
fn succeed(command: &mut std::process::Command) -> Result<()> {
    if command.get_current_dir().is_none() {
        command.current_dir(root());
    }
    let status = command.status().with_context(|| format!("cannot run {command:?}"))?;
    anyhow::ensure!(status.success(), "{command:?} failed");
    Ok(())
}
