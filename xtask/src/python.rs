//! `cargo xtask python`: builds the Python package in an environment of its own, and checks it.

use std::process::Command;

use anyhow::Result;

use crate::{root, succeed};

pub(crate) fn run() -> Result<()> {
    let (environment, package) = (root().join("target/python"), root().join("crates/python"));
    let python = environment.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" });
    if !python.exists() {
        succeed(Command::new("python3").args(["-m", "venv"]).arg(&environment))?;
    }
    let steps = [
        "pip install --quiet --disable-pip-version-check .[test]",
        "ruff format --check --no-cache . ../../xtask/peers",
        "ruff check --no-cache . ../../xtask/peers",
        "mypy --cache-dir ../../target/mypy",
        "pytest --quiet -p no:cacheprovider --doctest-modules --pyargs tests trellium",
    ];
    steps.iter().try_for_each(|step| {
        succeed(Command::new(&python).arg("-m").args(step.split(' ')).current_dir(&package))
    })
}
