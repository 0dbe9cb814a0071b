//! Opening an input by its path.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use walkdir::WalkDir;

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

/// The files at `paths`. A folder stands for all the files below it whose names do not start with a dot.
pub fn files_below(paths: impl IntoIterator<Item: AsRef<Path>>) -> Result<Vec<PathBuf>, Error> {
    let mut files = Vec::new();
    for path in paths {
        let path = path.as_ref();
        if !path.is_dir() {
            files.push(path.to_owned());
            continue;
        }
        let before = files.len();
        let walk = WalkDir::new(path).follow_links(true).min_depth(1).sort_by_file_name();
        let is_hidden = |name: &std::ffi::OsStr| name.as_encoded_bytes().starts_with(b".");
        for entry in walk.into_iter().filter_entry(|entry| !is_hidden(entry.file_name())) {
            let entry = entry.map_err(|error| Source::from(path).io_error(error.into()))?;
            files.extend(entry.file_type().is_file().then(|| entry.into_path()));
        }
        if files.len() == before {
            return Err(Source::from(path).error("the folder holds no files"));
        }
    }
    Ok(files)
}
