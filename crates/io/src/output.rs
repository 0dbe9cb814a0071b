//! Writing files so that no fault loses anything.

use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::input::is_compressed;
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
        let refusal = || source.error("standard output is a terminal; redirect it, or name a file");
        return if io::stdout().is_terminal() { Err(refusal()) } else { Ok(()) };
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
/// A name that ends in `.gz` is compressed, and `-` is standard output.
pub fn write_atomically(
    path: impl AsRef<Path>,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Error> {
    let path = path.as_ref();
    let buffered = |file: &mut dyn Write| {
        let mut writer = BufWriter::with_capacity(1 << 16, file);
        write(&mut writer).and_then(|()| writer.flush())
    };
    let encoded = |file: &mut dyn Write| {
        if !is_compressed(path) {
            return buffered(file);
        }
        let mut encoder = GzEncoder::new(file, Compression::new(3));
        buffered(&mut encoder).and_then(|()| encoder.try_finish())
    };
    let written = if path == Path::new("-") {
        encoded(&mut io::stdout().lock())
    } else if is_device(path) {
        File::create(path).and_then(|mut device| encoded(&mut device))
    } else {
        stage(path).and_then(|mut file| encoded(&mut file).and_then(|()| file.commit()))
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

/// Starts the replacement of `path`, or of the file that it links to, which need not exist yet.
fn stage(path: &Path) -> io::Result<AtomicWriteFile> {
    const MOST_LINKS: usize = 40;
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    let mut chain = std::iter::successors(Some(path.to_owned()), follow).take(MOST_LINKS);
    let file = chain.find(|file| !file.is_symlink());
    AtomicWriteFile::open(file.ok_or_else(|| io::Error::other("the links form a loop"))?)
}
