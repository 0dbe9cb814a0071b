//! The inside of a saved file, checked as it passes.

use std::fs::File;
use std::io::{self, BufRead, Read, Write};

use crate::{Error, FileFault, Source};

pub(crate) const TRAILER: usize = 12;
const BUFFER: usize = 64 << 10;

/// The length and checksum of some bytes.
#[derive(Debug, Default)]
pub(crate) struct Tally {
    pub(crate) length: u64,
    checksum: crc32fast::Hasher,
}

impl Tally {
    pub(crate) fn add(&mut self, bytes: &[u8]) {
        self.checksum.update(bytes);
        self.length += bytes.len() as u64;
    }

    pub(crate) fn trailer(&self) -> Vec<u8> {
        [&self.length.to_le_bytes()[..], &self.checksum.clone().finalize().to_le_bytes()].concat()
    }
}

/// A reader of what lies between a saved file's header and its trailer.
#[derive(Debug)]
pub struct Payload {
    file: File,
    source: Source,
    /// The most bytes that are read.
    limit: u64,
    /// The size of the file, or 0 for a pipe.
    size: u64,
    /// Bytes from `start` on are unread. The last of them may be the trailer, and are held back.
    buffer: Vec<u8>,
    start: usize,
    tally: Tally,
}

impl Payload {
    /// The rest of `file`, after `header`.
    pub(crate) fn new(file: File, source: Source, [size, limit]: [u64; 2], header: &[u8]) -> Self {
        let mut tally = Tally::default();
        tally.add(header);
        Self { file, source, limit, size, buffer: Vec::with_capacity(BUFFER), start: 0, tally }
    }

    /// Reads what [`write_array`] wrote, straight into its final place.
    pub fn array<T, const N: usize>(
        &mut self,
        item: impl Fn([u8; N]) -> T,
    ) -> Result<Vec<T>, Error> {
        self.items(item).map_err(|cause| self.error(cause))
    }

    /// The error for a failure to read this payload.
    fn error(&self, cause: io::Error) -> Error {
        let fault = match cause.kind() {
            io::ErrorKind::UnexpectedEof => FileFault::Invalid("an array is cut off".to_owned()),
            io::ErrorKind::FileTooLarge => FileFault::TooLarge(self.size.max(self.tally.length)),
            _ => return self.source.io_error(cause),
        };
        Error::Saved { file: self.source.clone(), fault }
    }

    fn items<T, const N: usize>(&mut self, item: impl Fn([u8; N]) -> T) -> io::Result<Vec<T>> {
        let mut count = [0; 8];
        self.read_exact(&mut count)?;
        let (count, mut items) = (u64::from_le_bytes(count), Vec::new());
        items.try_reserve_exact(count.min(self.size / N as u64) as usize)?;
        while let wanted @ 1.. = (count - items.len() as u64).min(BUFFER as u64) as usize {
            let chunks = self.fill(N)?.as_chunks().0;
            let chunks = &chunks[..wanted.min(chunks.len())];
            items.extend(chunks.iter().map(|&bytes| item(bytes)));
            match chunks.len() {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                taken => self.consume(taken * N),
            }
        }
        Ok(items)
    }

    /// Reads on to the trailer and checks it. Returns the number of bytes that were left.
    pub(crate) fn verify(&mut self) -> Result<u64, Error> {
        let before = self.tally.length;
        while let count @ 1.. = self.fill(1).map(<[u8]>::len).map_err(|cause| self.error(cause))? {
            self.consume(count);
        }
        match self.buffer[self.start..] == self.tally.trailer() {
            true => Ok(self.tally.length - before),
            false => Err(Error::Saved { file: self.source.clone(), fault: FileFault::Damaged }),
        }
    }

    /// All the bytes that are left.
    pub(crate) fn rest(&mut self) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        let room = bytes.try_reserve_exact(self.size.min(self.limit) as usize).map_err(Into::into);
        room.and_then(|()| self.read_to_end(&mut bytes)).map_err(|cause| self.error(cause))?;
        Ok(bytes)
    }

    pub(crate) fn into_file(self) -> File {
        self.file
    }

    /// The unread bytes: at least `least` of them, unless fewer are left.
    fn fill(&mut self, least: usize) -> io::Result<&[u8]> {
        if self.size.max(self.tally.length) > self.limit {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        if self.buffer.len() < self.start + least + TRAILER {
            self.buffer.drain(..std::mem::take(&mut self.start));
            (&mut self.file)
                .take((BUFFER - self.buffer.len()) as u64)
                .read_to_end(&mut self.buffer)?;
        }
        Ok(&self.buffer[self.start..self.buffer.len().saturating_sub(TRAILER)])
    }
}

impl BufRead for Payload {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.fill(1)
    }

    fn consume(&mut self, count: usize) {
        self.tally.add(&self.buffer[self.start..][..count]);
        self.start += count;
    }
}

impl Read for Payload {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(out)?;
        self.consume(count);
        Ok(count)
    }
}

/// Writes the number of `items` as eight little-endian bytes, and then each as `bytes` spells it.
pub fn write_array<T: Copy, const N: usize>(
    writer: &mut dyn Write,
    items: &[T],
    bytes: impl Fn(T) -> [u8; N],
) -> io::Result<()> {
    writer.write_all(&(items.len() as u64).to_le_bytes())?;
    items.chunks(BUFFER / N).try_for_each(|items| {
        writer.write_all(Vec::from_iter(items.iter().map(|&item| bytes(item))).as_flattened())
    })
}
