//! Ctrl-C during a fit.

use std::fmt::{self, Display};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::Result;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// While this lives, the first signal stops a fit after its iteration, or lets a file be written to its end.
/// A second one ends the command at once.
pub(super) struct Interrupt(Arc<AtomicBool>);

/// Ends the command with status 130.
#[derive(Debug)]
pub(super) struct Interrupted(String);

impl Display for Interrupted {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Interrupted {}

impl Interrupt {
    pub(super) fn watch() -> Result<Self> {
        let is_raised = Arc::default();
        for signal in [SIGINT, SIGTERM] {
            flag::register_conditional_default(signal, Arc::clone(&is_raised))?;
            flag::register(signal, Arc::clone(&is_raised))?;
        }
        Ok(Self(is_raised))
    }

    /// What a fit's callback answers.
    pub(super) fn flow(&self) -> ControlFlow<()> {
        if self.0.load(Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    /// Saves a model to `output`. After a signal it goes beside it instead, and the error gives `advice`
    /// for the option that goes on from there.
    pub(super) fn save<E: Into<anyhow::Error>>(
        self,
        output: &Path,
        advice: impl FnOnce(&str) -> String,
        save: impl FnOnce(&Path) -> Result<(), E>,
    ) -> Result<()> {
        if self.flow().is_continue() {
            return save(output).map_err(Into::into);
        }
        let is_stream = output == Path::new("-") || output.exists() && !output.is_file();
        let partial = if is_stream { PathBuf::from("model") } else { output.to_owned() }
            .with_added_extension("partial");
        save(&partial).map_err(Into::into)?;
        let name = super::failure::shell_word(&partial.to_string_lossy());
        Err(Interrupted(format!("interrupted; the model so far is in {name}; {}", advice(&name)))
            .into())
    }
}

impl Drop for Interrupt {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

/// The usual advice for [`Interrupt::save`].
pub(super) fn go_on(partial: &str) -> String {
    format!("to go on from it, add --start {partial}")
}
