//! What can go wrong.

use std::path::PathBuf;

use crate::{MAX_DOCUMENT_WORDS, MAX_PHRASE, MAX_WINDOW, MIN_MEMORY};

/// Why counting or scoring failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    #[cfg(feature = "files")]
    #[error(transparent)]
    File(#[from] trellium_io::Error),
    /// No sample has these counts.
    #[error("no {total} observations have C(x) = {first}, C(y) = {second} and C(x,y) = {joint}")]
    Impossible {
        /// C(x, y).
        joint: u64,
        /// C(x).
        first: u64,
        /// C(y).
        second: u64,
        /// N.
        total: u64,
    },
    /// The window is 0 or past [`MAX_WINDOW`].
    #[error("the window is {0}, expected 1 to {MAX_WINDOW}")]
    Window(usize),
    /// The memory budget is below [`MIN_MEMORY`].
    #[error("the memory budget is {0} bytes, expected at least {MIN_MEMORY}")]
    Memory(usize),
    /// The smoothing exponent is out of range.
    #[error("the smoothing exponent is {0}, expected more than 0 and at most 1")]
    Smoothing(f64),
    /// A document is past [`MAX_DOCUMENT_WORDS`].
    #[error(
        "a document has {0} distinct words, over the limit of {MAX_DOCUMENT_WORDS}; \
         split it, or pair words within a window"
    )]
    LongDocument(usize),
    /// Two tables count different things.
    #[error("counts of {found} cannot be added to counts of {expected}")]
    Mismatch {
        /// What the added table counts.
        found: String,
        /// What the first one counts.
        expected: String,
    },
    /// The order of the words is gone.
    #[error(
        "phrases and keywords need running text that fits the memory budget, at 13 bytes a word; saved counts lack it"
    )]
    NoRunningWords,
    /// A phrase's length or measure is out of range.
    #[error(
        "phrases have 2 to {MAX_PHRASE} words, and are ranked by PMI, positive or normalised PMI, t or count"
    )]
    Phrase,
    /// There is too little to make vectors from.
    #[error("only {0} words occur often enough and in pairs, which is too few for vectors")]
    FewWords(usize),
    /// A sum of counts does not fit in 64 bits, or the words in 32.
    #[error("the counts are too large to add")]
    Overflow,
    /// The temporary file failed.
    #[error("counts past the memory budget could not be kept in {}: {cause}", folder.display())]
    Spill {
        /// Where the file was.
        folder: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
}
