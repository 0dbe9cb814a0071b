//! The container of every saved file.
//!
//! | Bytes | Contents |
//! |---|---|
//! | 8 | `TRELLIUM` |
//! | 12 | the kind, padded with spaces |
//! | 4 | the format version, little-endian |
//! | any | the payload |
//! | 8 | the number of bytes before this field |
//! | 4 | the CRC-32 of those bytes |

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Take, Write};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::payload::{TRAILER, Tally};
use crate::{Error, FileFault, Payload, Source, write_atomically};

/// The largest model file that is written or loaded: 4 GiB.
pub const MAX_MODEL_BYTES: u64 = 4 << 30;

pub(crate) const MAGIC: &[u8] = b"TRELLIUM";
const KIND: usize = 12;
const HEADER: usize = MAGIC.len() + KIND + 4;

/// A kind of saved file, at one version of its format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FileFormat {
    kind: &'static str,
    version: u32,
}

impl FileFormat {
    /// A format for `kind`, a word of at most 12 bytes that messages use, such as `tagger`.
    pub const fn new(kind: &'static str, version: u32) -> Self {
        assert!(kind.len() <= KIND);
        Self { kind, version }
    }

    /// Saves `value` atomically, encoded by postcard.
    pub fn save(self, path: impl AsRef<Path>, value: &impl Serialize) -> Result<(), Error> {
        let payload = self.encode(value, &path.as_ref().into())?;
        self.save_model_with(path, |writer| writer.write_all(&payload))
    }

    /// The payload that [`save`](Self::save) would write for `value` to the file `source`.
    pub fn encode(self, value: &impl Serialize, source: &Source) -> Result<Vec<u8>, Error> {
        postcard::to_stdvec(value).map_err(|error| self.invalid(source, error))
    }

    /// Saves what `write` writes, atomically and without holding it in memory.
    pub fn save_with(
        self,
        path: impl AsRef<Path>,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Error> {
        write_atomically(path, |file| {
            let mut summed = Summed { writer: &mut *file, tally: Tally::default() };
            let mut buffered = BufWriter::new(&mut summed);
            buffered.write_all(MAGIC)?;
            write!(buffered, "{:KIND$}", self.kind)?;
            buffered.write_all(&self.version.to_le_bytes())?;
            write(&mut buffered)?;
            buffered.into_inner()?;
            let trailer = summed.tally.trailer();
            file.write_all(&trailer)
        })
    }

    /// As [`save_with`](Self::save_with), for a file of at most [`MAX_MODEL_BYTES`].
    pub fn save_model_with(
        self,
        path: impl AsRef<Path>,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Error> {
        let mut fits = Ok(());
        let saved = self.save_with(&path, |writer| {
            let mut summed = Summed { writer, tally: Tally::default() };
            write(&mut summed)?;
            let size = (HEADER + TRAILER) as u64 + summed.tally.length;
            fits = (size <= MAX_MODEL_BYTES).then_some(()).ok_or(FileFault::TooLarge(size));
            if fits.is_ok() { Ok(()) } else { Err(io::ErrorKind::FileTooLarge.into()) }
        });
        fits.map_err(|large| fault(&path.as_ref().into(), large)).and(saved)
    }

    /// Loads what [`save`](Self::save) saved. The caller still has to check that the value makes
    /// sense, and to report it with [`invalid`](Self::invalid) if not.
    pub fn load<T: DeserializeOwned>(self, path: impl AsRef<Path>) -> Result<T, Error> {
        self.decode(&self.load_payload(&path)?, &Source::from(path.as_ref()))
    }

    /// The checked payload of a file, for a value that borrows from it in [`decode`](Self::decode).
    pub fn load_payload(self, path: impl AsRef<Path>) -> Result<Vec<u8>, Error> {
        self.load_with(path, Payload::rest)
    }

    /// What `read` makes of a model's whole payload. It runs before the checksum is known, and a
    /// wrong checksum overrules its result.
    pub fn load_with<T>(
        self,
        path: impl AsRef<Path>,
        read: impl FnOnce(&mut Payload) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let source = Source::from(path.as_ref());
        let (mut payload, fits) = self.start(path.as_ref(), &source, MAX_MODEL_BYTES)?;
        let value = fits.and_then(|()| read(&mut payload));
        match payload.verify()? {
            0 => value,
            _ => value.and_then(|_| Err(self.invalid(&source, "bytes follow the end"))),
        }
    }

    /// Decodes a whole payload.
    pub fn decode<'a, T: Deserialize<'a>>(
        self,
        payload: &'a [u8],
        source: &Source,
    ) -> Result<T, Error> {
        match postcard::take_from_bytes(payload) {
            Ok((value, [])) => Ok(value),
            Ok(_) => Err(self.invalid(source, "bytes follow the end")),
            Err(error) => Err(self.invalid(source, error)),
        }
    }

    /// Checks a file of any size, and returns a reader of its payload.
    pub fn open(self, path: impl AsRef<Path>) -> Result<BufReader<Take<File>>, Error> {
        let source = Source::from(path.as_ref());
        let (mut payload, fits) = self.start(path.as_ref(), &source, u64::MAX)?;
        let length = payload.verify()?;
        let mut file = fits.map(|()| payload.into_file())?;
        file.seek(SeekFrom::Start(HEADER as u64)).map_err(|cause| source.io_error(cause))?;
        Ok(BufReader::with_capacity(1 << 16, file.take(length)))
    }

    /// Whether `path` is a regular file that starts as every saved file does, of whatever kind.
    pub fn is_saved_file(path: impl AsRef<Path>) -> bool {
        let mut start = [0; MAGIC.len() + KIND + 4];
        path.as_ref().is_file()
            && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && start.starts_with(MAGIC)
            && start.ends_with(&[0])
    }

    /// The error for a file whose checksum is right and whose contents are not.
    pub fn invalid(self, source: &Source, reason: impl Display) -> Error {
        fault(source, FileFault::Invalid(reason.to_string()))
    }

    /// Opens a file and reads its header, so that a foreign file is refused at once. A wrong kind
    /// or version comes beside the payload, since it counts only if the file is undamaged.
    fn start(
        self,
        path: &Path,
        source: &Source,
        limit: u64,
    ) -> Result<(Payload, Result<(), Error>), Error> {
        let failed = |cause| source.io_error(cause);
        let mut file = File::open(path).map_err(failed)?;
        let size = file.metadata().map_err(failed)?.len();
        let mut header = Vec::new();
        (&mut file).take(HEADER as u64).read_to_end(&mut header).map_err(failed)?;
        match header.len() {
            0 => Err(fault(source, FileFault::Empty(self.kind))),
            _ if !MAGIC.iter().zip(&header).all(|(expected, found)| expected == found) => {
                Err(fault(source, FileFault::Foreign(self.kind)))
            }
            HEADER => Ok((
                Payload::new(file, source.clone(), [size, limit], &header),
                self.check_header(&header, source),
            )),
            _ => Err(fault(source, FileFault::Damaged)),
        }
    }

    fn check_header(self, header: &[u8], source: &Source) -> Result<(), Error> {
        let (kind, version) = header[MAGIC.len()..].split_at(KIND);
        let kind = String::from_utf8_lossy(kind.trim_ascii_end());
        let version = version.first_chunk().map_or(0, |&bytes| u32::from_le_bytes(bytes));
        if kind != self.kind {
            Err(fault(source, FileFault::Kind { found: kind.into(), expected: self.kind }))
        } else if version != self.version {
            Err(fault(source, FileFault::Version { found: version, expected: self.version }))
        } else {
            Ok(())
        }
    }
}

fn fault(source: &Source, fault: FileFault) -> Error {
    Error::Saved { file: source.clone(), fault }
}

/// A writer that keeps the length and checksum of what passes through it.
struct Summed<W> {
    writer: W,
    tally: Tally,
}

impl<W: Write> Write for Summed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.writer.write(bytes)?;
        self.tally.add(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}
