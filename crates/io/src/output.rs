//! Writing files so that no fault loses anything.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use atomic_write_file::AtomicWriteFile;

use crate::{Error, FileFormat, Source};

/// Checks, before any work is done, that `path` can be written and is none of the `inputs`.
/// An input folder stands for the files in it, other than saved ones.
pub fn check_output<P: AsRef<Path>>(
    path: impl AsRef<Path>,
    inputs: impl IntoIterator<Item = P>,
) -> Result<(), Error> {
    let path = path.as_ref();
    let source = Source::from(path);
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    if path == Path::new("-") {
        return Err(source.error("this output cannot go to standard output; name a file"));
    }
    if path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator) {
        return Err(source.error("the output is a folder; name a file"));
    }
    if let Some(folder) = folder.filter(|folder| !folder.is_dir()) {
        return Err(source.error(format!("the folder {} does not exist", folder.display())));
    }
    if is_device(path) {
        return Ok(());
    }
    if let Ok(output) = same_file::Handle::from_path(path) {
        let is_output = |input: &Path| match input.to_str() {
            Some("-") => same_file::Handle::stdin().is_ok_and(|input| input == output),
            _ if input.is_dir() => !FileFormat::is_saved_file(path) && is_within(path, input),
            _ => input.is_file() && same_file::is_same_file(input, path).unwrap_or(false),
        };
        if inputs.into_iter().any(|input| is_output(input.as_ref())) {
            return Err(source.error("the output would overwrite an input; choose another name"));
        }
    }
    stage(path).and_then(AtomicWriteFile::discard).map_err(|cause| source.io_error(cause))
}

/// Replaces the file at `path` with what `write` writes, or leaves it whole if anything fails.
pub fn write_atomically(
    path: impl AsRef<Path>,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Error> {
    let path = path.as_ref();
    let buffered = |file: &mut dyn Write| {
        let mut writer = BufWriter::with_capacity(1 << 16, file);
        write(&mut writer).and_then(|()| writer.flush())
    };
    let written = if is_device(path) {
        File::create(path).and_then(|mut device| buffered(&mut device))
    } else {
        stage(path).and_then(|mut file| buffered(&mut file).and_then(|()| file.commit()))
    };
    written.map_err(|cause| Source::from(path).io_error(cause))
}

/// Whether the file at `path` is directly in `folder`.
fn is_within(path: &Path, folder: &Path) -> bool {
    let is_folder = |parent: &Path| same_file::is_same_file(parent, folder).unwrap_or(false);
    fs::canonicalize(path).is_ok_and(|path| path.parent().is_some_and(is_folder))
}

/// Whether `path` is a thing such as `/dev/null`, which is written to and must not be replaced.
fn is_device(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

/// Starts the replacement of `path`, or of the file that it links to.
fn stage(path: &Path) -> io::Result<AtomicWriteFile> {
    AtomicWriteFile::open(fs::canonicalize(path).as_deref().unwrap_or(path))
}
