//! Standard output.

use std::io::{self, BufWriter, Write};
use std::ops::Range;

use anyhow::Result;
use serde::Serialize;
use trellium::io::map_in_order;

use super::screen::Screen;

pub(super) type Output = BufWriter<Screen>;

/// Runs `write` on buffered standard output, and flushes it.
pub(super) fn print(write: impl FnOnce(&mut Output) -> Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, Screen::results());
    write(&mut out)?;
    Ok(out.flush()?)
}

/// Writes `value` as one line of JSON.
pub(super) fn write_json(out: &mut impl Write, value: &impl Serialize) -> Result<()> {
    serde_json::to_writer(&mut *out, value).map_err(io::Error::from)?;
    Ok(writeln!(out)?)
}

/// Writes `count` items in order, while all threads `format` runs of them.
pub(super) fn write_in_parallel(
    out: &mut (impl Write + Send),
    count: usize,
    format: impl Fn(Range<usize>, &mut Vec<u8>) -> Result<()> + Sync,
) -> Result<()> {
    const RUN: usize = 512;
    let run = |first: usize| {
        let mut bytes = Vec::new();
        format(first..count.min(first + RUN), &mut bytes).map(|()| bytes)
    };
    map_in_order((0..count).step_by(RUN), run, |bytes| Ok(out.write_all(&bytes?)?))
}

/// Writes a JSON array of `count` items, one to a line.
pub(super) fn write_json_array<T: Serialize>(
    out: &mut (impl Write + Send),
    count: usize,
    item: impl Fn(usize) -> Result<T> + Sync,
) -> Result<()> {
    write_in_parallel(out, count, |mut run, bytes| {
        run.try_for_each(|index| JsonArray::after(index).push(bytes, &item(index)?))
    })?;
    JsonArray::after(count).finish(out)
}

/// A JSON array written an item to a line, so that a long result need not be held.
#[derive(Default)]
pub(super) struct JsonArray {
    is_open: bool,
}

impl JsonArray {
    /// An array of which `count` items are already written.
    pub(super) fn after(count: usize) -> Self {
        Self { is_open: count > 0 }
    }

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
