//! Tables that the libraries read as they read files.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use trellium::io::{Error, TableOptions, Text};

/// A file, or a data frame that Python has written out.
#[derive(FromPyObject)]
pub(crate) enum File {
    Csv(PyBackedBytes),
    Path(PathBuf),
}

impl File {
    pub(crate) fn open(&self) -> Result<Text, Error> {
        match self {
            Self::Csv(bytes) => Ok(Text::new("X", &**bytes)),
            Self::Path(path) => Text::from_path(path, None),
        }
    }

    /// What is known about how it is written.
    pub(crate) fn options(&self) -> TableOptions {
        match self {
            Self::Csv(_) => TableOptions::new().separator(b',').header(true).quotes(true).skip(0),
            Self::Path(_) => TableOptions::new(),
        }
    }
}
