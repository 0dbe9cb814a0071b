//! Opening an input by its path.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;

use crate::{Error, Source};

/// The bytes of a file, of a `.gz` file once it is decompressed, or of standard input for `-`.
pub(crate) struct Input {
    pub(crate) source: Source,
    pub(crate) reader: Box<dyn Read + Send>,
    /// The size of a regular file, before it is decompressed.
    pub(crate) size: Option<u64>,
}

pub(crate) fn is_compressed(path: &Path) -> bool {
    path.extension().is_some_and(|name| name.eq_ignore_ascii_case("gz"))
}

impl Input {
    pub(crate) fn open(path: &Path) -> Result<Self, Error> {
        if path == Path::new("-") {
            let (source, reader) = ("standard input".into(), Box::new(io::stdin()));
            return Ok(Self { source, reader, size: None });
        }
        let source = Source::from(path);
        if path.is_dir() {
            return Err(source.error("this is a folder; name a file"));
        }
        let file = File::open(path).map_err(|cause| source.io_error(cause))?;
        let size = file.metadata().ok().filter(|facts| facts.is_file()).map(|facts| facts.len());
        let reader: Box<dyn Read + Send> =
            if is_compressed(path) { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
        Ok(Self { source, reader, size })
    }
}

/// All the bytes of a file, of a `.gz` file once it is decompressed, or of standard input for `-`.
pub fn read_bytes(path: impl AsRef<Path>) -> Result<Vec<u8>, Error> {
    let Input { source, mut reader, size } = Input::open(path.as_ref())?;
    let mut bytes = Vec::with_capacity(size.unwrap_or(0) as usize);
    reader.read_to_end(&mut bytes).map_err(|cause| source.io_error(cause))?;
    Ok(bytes)
}
