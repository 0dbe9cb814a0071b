//! Standard output.

use std::io::{self, BufWriter, Stdout, Write};

use anyhow::Result;
use serde::Serialize;

pub(super) type Output = BufWriter<Stdout>;

/// Runs `write` on buffered standard output, and flushes it.
pub(super) fn print(write: impl FnOnce(&mut Output) -> Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout());
    write(&mut out)?;
    Ok(out.flush()?)
}

/// Writes `value` as one line of JSON.
pub(super) fn write_json(out: &mut impl Write, value: &impl Serialize) -> Result<()> {
    serde_json::to_writer(&mut *out, value).map_err(io::Error::from)?;
    Ok(writeln!(out)?)
}

/// A JSON array written an item to a line, so that a long result need not be held.
#[derive(Default)]
pub(super) struct JsonArray {
    is_open: bool,
}

impl JsonArray {
    pub(super) fn push(&mut self, out: &mut impl Write, item: &impl Serialize) -> Result<()> {
        out.write_all(if std::mem::replace(&mut self.is_open, true) { b",\n" } else { b"[\n" })?;
        Ok(serde_json::to_writer(out, item).map_err(io::Error::from)?)
    }

    pub(super) fn finish(self, out: &mut impl Write) -> Result<()> {
        Ok(out.write_all(if self.is_open { b"\n]\n" } else { b"[]\n" })?)
    }
}

/// A rate as a percentage with two decimals.
pub(super) fn percent(rate: f64) -> String {
    format!("{:.2}%", 100.0 * rate)
}
