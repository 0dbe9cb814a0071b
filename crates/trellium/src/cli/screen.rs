//! Keeping users' text from steering a terminal.

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Whether a saved file goes to standard output, so that results go to standard error.
static IS_TAKEN: AtomicBool = AtomicBool::new(false);

/// A standard stream. On a terminal, control characters other than tabs and line ends are spelt
/// out as JSON spells them. A file or a pipe gets every byte as it is.
pub(super) struct Screen {
    stream: Box<dyn Write + Send>,
    is_terminal: bool,
    /// Whether the last byte was one that starts U+0080 to U+00BF.
    is_pending: bool,
}

impl Screen {
    fn new(stream: impl Write + IsTerminal + Send + 'static) -> Self {
        Self { is_terminal: stream.is_terminal(), stream: Box::new(stream), is_pending: false }
    }

    pub(super) fn results() -> Self {
        if IS_TAKEN.load(Relaxed) { Self::notes() } else { Self::new(io::stdout()) }
    }

    pub(super) fn notes() -> Self {
        Self::new(io::stderr())
    }
}

/// Checks an output before the work starts. `-` takes standard output for itself.
pub(super) fn claim_output<P: AsRef<Path>>(
    path: &Path,
    inputs: impl IntoIterator<Item = P>,
) -> anyhow::Result<()> {
    if path == Path::new("-") && IS_TAKEN.swap(true, Relaxed) {
        return Err(super::usage("only one output can go to standard output"));
    }
    Ok(trellium::io::check_output(path, inputs)?)
}

impl Write for Screen {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.is_terminal {
            return self.stream.write(bytes);
        }
        let mut shown = Vec::with_capacity(bytes.len());
        for &byte in bytes {
            match (std::mem::replace(&mut self.is_pending, byte == 0xC2), byte) {
                (true, 0x80..0xA0) | (_, ..b'\t' | 0x0B..b' ' | 0x7F) => {
                    write!(shown, "\\u{byte:04x}")?
                }
                (true, _) => shown.extend([0xC2, byte]),
                (_, 0xC2) => {}
                _ => shown.push(byte),
            }
        }
        self.stream.write_all(&shown).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}
