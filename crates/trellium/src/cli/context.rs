//! The options of every command.

use std::fmt::Display;
use std::io::Write;
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use serde::Serialize;
use trellium::io::{Encoding, Text};

use super::output::{self, Output};
use super::screen::Screen;

const MAX_THREADS: i64 = 1024;

#[derive(clap::Args)]
#[command(next_help_heading = "Options of every command", about = None, long_about = None)]
pub(super) struct Context {
    /// Threads to use; results do not depend on it [default: every core]
    #[arg(long, global = true, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=MAX_THREADS))]
    threads: Option<u16>,
    /// Seed of all random choices
    #[arg(long, global = true, value_name = "N", default_value_t = 0)]
    pub(super) seed: u64,
    /// Encoding of input that is not UTF-8, such as windows-1252
    #[arg(long, global = true, value_name = "NAME")]
    pub(super) encoding: Option<Encoding>,
    /// Print no progress and no notes
    #[arg(long, short, global = true)]
    pub(super) quiet: bool,
    /// Print the result as one JSON value
    #[arg(long, global = true)]
    pub(super) json: bool,
    #[arg(skip = Instant::now())]
    pub(super) started: Instant,
}

impl Context {
    pub(super) fn start_threads(&self) -> Result<()> {
        if let Some(threads) = self.threads {
            rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build_global()?;
        }
        Ok(())
    }

    /// Opens an input in the chosen encoding.
    pub(super) fn open(&self, path: &Path) -> Result<Text, trellium::io::Error> {
        Text::from_path(path, self.encoding)
    }

    /// Tells the user something beside the result, on standard error.
    pub(super) fn note(&self, message: impl Display) {
        if !self.quiet {
            _ = writeln!(Screen::notes(), "{message}");
        }
    }

    /// Prints a result: `json` with `--json`, and otherwise what `text` writes.
    pub(super) fn print(
        &self,
        json: &impl Serialize,
        text: impl FnOnce(&mut Output) -> Result<()>,
    ) -> Result<()> {
        output::print(|out| if self.json { output::write_json(out, json) } else { text(out) })
    }
}
