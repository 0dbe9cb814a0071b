//! What every `train` prints.

use std::fmt::Display;
use std::io::Write;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};
use trellium::io::Schema;

use super::Context;
use super::output::Output;

/// The facts that all fits have.
pub(super) struct Trained<'a> {
    pub(super) schema: &'a Schema,
    pub(super) model: &'a Path,
    pub(super) iterations: usize,
    pub(super) stopped: &'a dyn Display,
    pub(super) parameters: usize,
    /// How many of them the model holds: the others are 0.
    pub(super) kept: usize,
}

impl Context {
    /// Says how the data was read, before a fit that may be long. With `--json` it is in the result.
    pub(super) fn print_schema(&self, schema: &Schema) -> Result<()> {
        if self.json { Ok(()) } else { super::output::print(|out| Ok(writeln!(out, "{schema}")?)) }
    }

    /// Prints a fit. The keys of the object `extra` follow the common ones in JSON; what `text`
    /// writes comes before the common lines.
    pub(super) fn print_trained(
        &self,
        Trained { schema, model, iterations, stopped, parameters, kept }: Trained,
        extra: Value,
        text: impl FnOnce(&mut Output) -> Result<()>,
    ) -> Result<()> {
        let seconds = self.started.elapsed().as_secs_f64();
        let mut keys = json!({
            "iterations": iterations,
            "stopped": stopped.to_string(),
            "parameters": parameters,
            "seconds": seconds,
        });
        if let (Value::Object(keys), Value::Object(extra)) = (&mut keys, extra) {
            keys.extend(extra);
        }
        keys["schema"] = json!(schema);
        self.print(&keys, |out| {
            text(out)?;
            writeln!(out, "stopped after {iterations} iterations, {seconds:.2} s: {stopped}")?;
            let rest = if kept < parameters {
                format!("; the other {} are 0", parameters - kept)
            } else {
                String::new()
            };
            Ok(writeln!(out, "saved {kept} parameters to {}{rest}", model.display())?)
        })
    }
}
