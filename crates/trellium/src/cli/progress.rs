//! Progress on a terminal.

use std::fmt::Display;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::Context;

/// A line on standard error that goes when it is dropped. Off a terminal, or with `--quiet`,
/// it shows nothing.
pub(super) struct Bar(ProgressBar);

impl Context {
    /// A bar that counts `unit`s (`iteration`, `epoch`), up to `total` if that is known.
    pub(super) fn bar(&self, unit: &'static str, total: Option<usize>) -> Bar {
        let (bar, template) = match total {
            _ if self.quiet => return Bar(ProgressBar::hidden()),
            Some(total) => (ProgressBar::new(total as u64), "{bar:30} {prefix} {pos}/{len}"),
            None => (ProgressBar::no_length(), "{spinner} {prefix} {pos}"),
        };
        let style = ProgressStyle::with_template(&format!("{template}  {{elapsed}}  {{wide_msg}}"));
        let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
        Bar(bar.with_style(style).with_prefix(unit).with_finish(ProgressFinish::AndClear))
    }
}

impl Bar {
    /// Moves to `position`. `message` is formatted only if the bar can be seen.
    pub(super) fn show(&self, position: usize, message: impl Display) {
        if !self.0.is_hidden() {
            self.0.set_position(position as u64);
            self.0.set_message(message.to_string());
        }
    }
}
