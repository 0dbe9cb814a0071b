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
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use bytes::Bytes;
use crc32fast::Hasher;
use trellium_simd::{HUGE_PAGE, paged_zeros};

use crate::input::{Input, is_compressed};
use crate::payload::ALIGNMENT;
use crate::{Error, FileFault, MAX_MODEL_BYTES, Payload, PayloadWriter, Source, write_atomically};

pub(crate) const MAGIC: &[u8] = b"TRELLIUM";
const KIND: usize = 12;
const HEADER: usize = MAGIC.len() + KIND + 4;
const TRAILER: usize = 12;
/// The bytes that are read and then summed at a time, while they are in cache.
const RUN: usize = 256 << 10;

/// What [`FileFormat::load_or`] found.
#[derive(Debug)]
pub enum Loaded<T> {
    /// A file of ours, read.
    Own(T),
    /// The bytes of the other program's file, and its name.
    Foreign(Vec<u8>, Source),
}

/// A kind of saved file, and the newest version of its format. Older versions are read too.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FileFormat {
    kind: &'static str,
    version: u32,
    limit: u64,
}

impl FileFormat {
    /// A format for `kind`, a word of at most 12 bytes that messages use, such as `tagger`.
    pub const fn new(kind: &'static str, version: u32) -> Self {
        assert!(kind.len() <= KIND);
        Self { kind, version, limit: MAX_MODEL_BYTES }
    }

    /// The same format for files of any size, which [`stream`](Self::stream) reads.
    pub const fn unlimited(self) -> Self {
        Self { limit: u64::MAX, ..self }
    }

    /// The bytes of a file with the payload that `write` writes.
    pub fn to_bytes(
        self,
        write: impl FnOnce(&mut PayloadWriter) -> io::Result<()>,
    ) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        self.write(&mut bytes, write).map_err(|cause| self.in_memory().io_error(cause))?;
        Ok(bytes)
    }

    /// Saves those same bytes atomically, without holding them in memory.
    pub fn save(
        self,
        path: impl AsRef<Path>,
        write: impl FnOnce(&mut PayloadWriter) -> io::Result<()>,
    ) -> Result<(), Error> {
        write_atomically(path, |file| self.write(file, write))
    }

    /// What `read` makes of the payload of a file's `bytes`. It must take all of it.
    pub fn from_bytes<T>(
        self,
        bytes: &[u8],
        read: impl FnOnce(&mut Payload) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.read(bytes, bytes.len() as u64, self.in_memory(), read)
    }

    /// As [`from_bytes`](Self::from_bytes), for the file at `path`.
    pub fn load<T>(
        self,
        path: impl AsRef<Path>,
        read: impl FnOnce(&mut Payload) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let Input { source, reader, size } = Input::open(path.as_ref())?;
        self.load_from(reader, size.filter(|_| !is_compressed(path.as_ref())), source, read)
    }

    /// As [`load`](Self::load), but a file that starts with another program's `magic` is given whole.
    pub fn load_or<T>(
        self,
        path: impl AsRef<Path>,
        read: impl FnOnce(&mut Payload) -> Result<T, Error>,
        magic: &[u8],
    ) -> Result<Loaded<T>, Error> {
        let (Input { source, mut reader, size }, mut bytes) =
            (Input::open(path.as_ref())?, Vec::new());
        let failed = |cause| source.io_error(cause);
        (&mut reader).take(magic.len() as u64).read_to_end(&mut bytes).map_err(failed)?;
        if bytes == magic {
            reader.take(self.limit).read_to_end(&mut bytes).map_err(failed)?;
            return Ok(Loaded::Foreign(bytes, source));
        }
        let size = size.filter(|_| !is_compressed(path.as_ref()));
        self.load_from(bytes.chain(reader), size, source, read).map(Loaded::Own)
    }

    fn load_from<T>(
        self,
        mut reader: impl Read,
        size: Option<u64>,
        source: Source,
        read: impl FnOnce(&mut Payload) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if let Some(size) = size {
            return self.read(reader, size, source, read);
        }
        let mut bytes = self.header(&mut reader, &source)?.to_vec();
        reader.take(self.limit).read_to_end(&mut bytes).map_err(|cause| source.io_error(cause))?;
        self.read(&bytes[..], bytes.len() as u64, source, read)
    }

    /// Checks a file in bounded memory, and returns a reader of its payload.
    pub fn stream(self, path: &Path) -> Result<impl BufRead + use<>, Error> {
        let Input { source, mut reader, .. } = Input::open(path)?;
        let header = self.header(&mut reader, &source)?;
        let (mut checksum, mut length, mut held) = (Hasher::new(), 0, header.to_vec());
        let failed = |cause| source.io_error(cause);
        while (&mut reader).take(RUN as u64).read_to_end(&mut held).map_err(failed)? > 0 {
            let before_trailer = held.len() - TRAILER;
            checksum.update(held.drain(..before_trailer).as_slice());
            length += before_trailer as u64;
        }
        if length < HEADER as u64 || held != trailer(length, checksum) {
            return Err(fault(&source, FileFault::Damaged));
        }
        self.version_in(&header, &source)?;
        let mut reader = Input::open(path)?.reader;
        self.header(&mut reader, &source)?;
        Ok(BufReader::with_capacity(1 << 16, reader.take(length - HEADER as u64)))
    }

    /// Whether `path` is a regular file that starts as every saved file does, of whatever kind. One
    /// that is cut off within those first bytes counts too.
    pub fn is_saved_file(path: impl AsRef<Path>) -> bool {
        let (path, mut start) = (path.as_ref(), Vec::new());
        if !path.is_file() {
            return false;
        }
        let read = |input: Input| input.reader.take(HEADER as u64).read_to_end(&mut start).ok();
        match Input::open(path).ok().and_then(read) {
            None | Some(0) => false,
            Some(HEADER) => start.starts_with(MAGIC) && start.ends_with(&[0]),
            // A short text that starts with the same letters has a line end.
            Some(_) => starts_right(&start) && !start.contains(&b'\n'),
        }
    }

    /// The error for a file whose checksum is right and whose contents are not.
    pub fn invalid(source: &Source, reason: impl Display) -> Error {
        fault(source, FileFault::Invalid(reason.to_string()))
    }

    fn in_memory(self) -> Source {
        Source::from(&*format!("{} bytes", self.kind))
    }

    fn write(
        self,
        out: &mut dyn Write,
        write: impl FnOnce(&mut PayloadWriter) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut writer = PayloadWriter { out, length: 0, checksum: Hasher::new() };
        writer.write_all(MAGIC)?;
        write!(writer, "{:KIND$}", self.kind)?;
        writer.write_all(&self.version.to_le_bytes())?;
        write(&mut writer)?;
        let PayloadWriter { out, length, checksum } = writer;
        match length + TRAILER as u64 {
            size if size > self.limit => Err(io::Error::other(FileFault::TooLarge(size))),
            _ => out.write_all(&trailer(length, checksum)),
        }
    }

    /// Reads a file of `size` bytes into memory of its own, which its arrays then share. Mapping the
    /// file itself would crash the program if another one cut it short.
    fn read<T>(
        self,
        mut reader: impl Read,
        size: u64,
        source: Source,
        read: impl FnOnce(&mut Payload) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let header = self.header(&mut reader, &source)?;
        if size > self.limit {
            return Err(fault(&source, FileFault::TooLarge(size)));
        }
        let failed = |cause: io::Error| match cause.kind() {
            io::ErrorKind::UnexpectedEof => fault(&source, FileFault::Damaged),
            _ => source.io_error(cause),
        };
        let length = (size as usize).saturating_sub(TRAILER).max(HEADER);
        // With small pages, the faults take longer than the reading.
        let unit = if length > HUGE_PAGE / 2 { HUGE_PAGE } else { ALIGNMENT };
        let (mut memory, mut checksum) =
            (paged_zeros::<u8>(length.next_multiple_of(unit) + unit), Hasher::new());
        let start = memory.as_ptr().addr().wrapping_neg() % unit;
        let mut reader = header.chain(reader);
        for run in memory[start..start + length].chunks_mut(RUN) {
            reader.read_exact(run).map_err(failed)?;
            checksum.update(run);
        }
        let mut found = [0; TRAILER];
        reader.read_exact(&mut found).map_err(failed)?;
        if found != *trailer(length as u64, checksum) {
            return Err(fault(&source, FileFault::Damaged));
        }
        let version = self.version_in(&header, &source)?;
        let bytes = Bytes::from_owner(memory).slice(start..start + length);
        let mut payload = Payload { source, version, bytes, position: HEADER };
        let value = read(&mut payload)?;
        if payload.position < length {
            return Err(payload.invalid("bytes follow the end"));
        }
        Ok(value)
    }

    /// Reads the header, so that a foreign file is refused at once.
    fn header(self, reader: &mut impl Read, source: &Source) -> Result<[u8; HEADER], Error> {
        let mut start = Vec::new();
        reader
            .take(HEADER as u64)
            .read_to_end(&mut start)
            .map_err(|cause| source.io_error(cause))?;
        if start.is_empty() {
            return Err(fault(source, FileFault::Empty(self.kind)));
        }
        if !starts_right(&start) {
            return Err(fault(source, FileFault::Foreign(self.kind)));
        }
        start.try_into().map_err(|_| fault(source, FileFault::Damaged))
    }

    /// The version of an undamaged file, if it is of this kind and not too new.
    fn version_in(self, header: &[u8; HEADER], source: &Source) -> Result<u32, Error> {
        let (kind, version) = header[MAGIC.len()..].split_at(KIND);
        let kind = String::from_utf8_lossy(kind.trim_ascii_end());
        let version = u32::from_le(bytemuck::pod_read_unaligned(version));
        if kind != self.kind {
            Err(fault(source, FileFault::Kind { found: kind.into(), expected: self.kind }))
        } else if !(1..=self.version).contains(&version) {
            Err(fault(source, FileFault::Version { found: version, expected: self.version }))
        } else {
            Ok(version)
        }
    }
}

fn starts_right(start: &[u8]) -> bool {
    MAGIC.iter().zip(start).all(|(expected, found)| expected == found)
}

fn trailer(length: u64, checksum: Hasher) -> Vec<u8> {
    [&length.to_le_bytes()[..], &checksum.finalize().to_le_bytes()].concat()
}

fn fault(source: &Source, fault: FileFault) -> Error {
    Error::Saved { file: source.clone(), fault }
}
