//! Errors that name their place.

use std::fmt::{self, Display};
use std::io;
use std::path::Path;
use std::sync::Arc;

/// The largest model file that is written or loaded: 4 GiB.
pub const MAX_MODEL_BYTES: u64 = 4 << 30;

/// The name of an input or output, as messages give it. Cheap to clone.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Source(Arc<str>);

impl Source {
    /// An error about the whole file.
    pub fn error(&self, message: impl Display) -> Error {
        Error::Data {
            file: self.clone(),
            line: None,
            message: message.to_string(),
            remedies: Vec::new(),
        }
    }

    /// An error about one line, counted from 1.
    pub fn error_at(&self, line: usize, message: impl Display) -> Error {
        Error::Data {
            file: self.clone(),
            line: Some(line),
            message: message.to_string(),
            remedies: Vec::new(),
        }
    }

    /// A failure of the system to read or write this file.
    pub fn io_error(&self, cause: io::Error) -> Error {
        Error::Io { file: self.clone(), cause }
    }
}

impl From<&str> for Source {
    fn from(name: &str) -> Self {
        Self(name.into())
    }
}

impl From<&Path> for Source {
    fn from(path: &Path) -> Self {
        Self(path.to_string_lossy().into())
    }
}

impl Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// Why a file could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The system refused.
    #[error("{file}: {cause}")]
    Io {
        /// The file.
        file: Source,
        /// What the system said.
        cause: io::Error,
    },
    /// The contents are not what the reader expects.
    #[error("{file}{}: {message}", line.map_or(String::new(), |line| format!(":{line}")))]
    Data {
        /// The file.
        file: Source,
        /// The line, counted from 1, if the fault lies in one.
        line: Option<usize>,
        /// What was found, and what was expected.
        message: String,
        /// The settings that may help.
        remedies: Vec<Remedy>,
    },
    /// A saved model or count table cannot be used.
    #[error("{file}: {fault}")]
    Saved {
        /// The file.
        file: Source,
        /// What is wrong with it.
        fault: FileFault,
    },
    /// No encoding has this name.
    #[error("no encoding is called {0:?}; try windows-1252, latin1, utf-16le, shift_jis or gbk")]
    Encoding(String),
}

impl Error {
    /// Adds a [`Remedy`] to an error about a file's contents. `value` may be empty.
    pub fn remedy(mut self, advice: &'static str, setting: Setting, value: impl Display) -> Self {
        if let Self::Data { remedies, .. } = &mut self {
            remedies.push(Remedy { advice, setting, value: value.to_string() });
        }
        self
    }

    /// The settings that may help. The message leaves them out, as only the caller knows their names.
    pub fn remedies(&self) -> &[Remedy] {
        match self {
            Self::Data { remedies, .. } => remedies,
            _ => &[],
        }
    }
}

/// A way past an [`Error`]. It reads as `advice`, then the caller's name for `setting`, then `value`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Remedy {
    /// Such as "name the file's encoding, as in".
    pub advice: &'static str,
    /// What to set.
    pub setting: Setting,
    /// What to set it to, or nothing if only the user can tell.
    pub value: String,
}

/// A decision about how to read a file, which the user can overrule.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Setting {
    /// The character encoding.
    Encoding,
    /// The format.
    Format,
    /// Whether some labels are unknown.
    Partial,
    /// What separates cells.
    Separator,
    /// Whether the first row names the columns.
    Header,
    /// The lines to skip at the top.
    Skip,
    /// Whether quotes enclose cells.
    Quotes,
    /// The mark between thousands.
    Thousands,
    /// The column of words.
    Word,
    /// The column that names sequences.
    Sequence,
    /// The columns of categories.
    Categorical,
    /// The distribution of a column.
    Family,
    /// The columns to leave out.
    Ignore,
    /// The decimal mark.
    Decimal,
    /// The column of labels.
    Label,
    /// The column of text.
    Text,
    /// The columns to use.
    Columns,
}

/// What is wrong with a saved file.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FileFault {
    /// It has no bytes.
    #[error("the file is empty, expected a saved {0} file")]
    Empty(&'static str),
    /// Trellium did not write it.
    #[error("this is not a {0} file saved by Trellium; check the order of the arguments")]
    Foreign(&'static str),
    /// Its length or checksum is wrong.
    #[error("the file is cut off or damaged; copy it again, or make it anew")]
    Damaged,
    /// It holds something else.
    #[error("this is a saved {found} file, expected a saved {expected} file")]
    Kind {
        /// The kind that the file declares.
        found: String,
        /// The kind that was asked for.
        expected: &'static str,
    },
    /// It is in a format that this build does not read.
    #[error(
        "the file has format version {found} and this Trellium reads 1 to {expected}; upgrade it"
    )]
    Version {
        /// The version that the file declares.
        found: u32,
        /// The newest version that this build reads.
        expected: u32,
    },
    /// It is past [`MAX_MODEL_BYTES`].
    #[error("the model takes {0} bytes, over the limit of {limit}", limit = MAX_MODEL_BYTES)]
    TooLarge(u64),
    /// Its checksum is right, but its contents make no sense.
    #[error("the file's contents are invalid: {0}")]
    Invalid(String),
}

/// A value from a user's file as a message shows it: in quotes, escaped, and cut short if long.
pub fn quoted(value: &str) -> String {
    const SHOWN: usize = 60;
    match value.char_indices().nth(SHOWN) {
        Some((end, _)) => format!("{:?}…", &value[..end]),
        None => format!("{value:?}"),
    }
}
