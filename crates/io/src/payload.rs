//! The inside of a saved file: values, encoded by postcard, and arrays of numbers.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, Write};

use bytemuck::Pod;
use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;
use trellium_simd::Array;
use trellium_text::Dictionary;

use crate::{Error, FileFault, Source};

/// The items of an array start at a multiple of this many bytes from the start of the file.
pub(crate) const ALIGNMENT: usize = 64;

/// Arrays are little-endian in a file. This converts numbers of `size` bytes in either direction.
fn little_endian(bytes: &[u8], size: usize) -> Cow<'_, [u8]> {
    if cfg!(target_endian = "little") {
        return bytes.into();
    }
    bytes.chunks(size).flat_map(|number| number.iter().rev().copied()).collect()
}

/// Reads the parts of a saved file in order. Its checksum has been found right.
#[derive(Debug)]
pub struct Payload {
    pub(crate) source: Source,
    pub(crate) version: u32,
    /// The file without its trailer.
    pub(crate) bytes: Bytes,
    pub(crate) position: usize,
}

impl Payload {
    /// The file's format version.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// The error for contents that make no sense.
    pub fn invalid(&self, reason: impl Display) -> Error {
        Error::Saved { file: self.source.clone(), fault: FileFault::Invalid(reason.to_string()) }
    }

    /// Reads what [`PayloadWriter::value`] wrote.
    pub fn value<T: DeserializeOwned>(&mut self) -> Result<T, Error> {
        let decoded = postcard::take_from_bytes(&self.bytes[self.position..]);
        let (value, rest) = decoded.map_err(|error| self.invalid(error))?;
        self.position = self.bytes.len() - rest.len();
        Ok(value)
    }

    /// A value that follows its length in eight bytes, as in version 1 of the models.
    pub fn value_after_length<T: DeserializeOwned>(&mut self) -> Result<T, Error> {
        let end = self.count()?.saturating_add(self.position);
        let value = self.value()?;
        if self.position == end {
            Ok(value)
        } else {
            Err(self.invalid("a part has a wrong length"))
        }
    }

    /// Reads what [`PayloadWriter::array`] wrote, with no copy. In version 1 of any format, an array has
    /// no padding.
    pub fn array<T: Pod + Send>(&mut self) -> Result<Array<T>, Error> {
        let count = self.count()?;
        if self.version > 1 {
            self.take(self.position.next_multiple_of(ALIGNMENT) - self.position)?;
        }
        let bytes = self.take(count.saturating_mul(size_of::<T>()))?;
        Ok(Array::from_bytes(match little_endian(&bytes, align_of::<T>()) {
            Cow::Borrowed(_) => bytes,
            Cow::Owned(swapped) => swapped.into(),
        }))
    }

    /// Reads what [`PayloadWriter::dictionary`] wrote, with no copy.
    pub fn dictionary(&mut self) -> Result<Dictionary, Error> {
        Dictionary::from_parts(self.value()?, self.array()?, self.array()?, self.array()?)
            .ok_or_else(|| self.invalid("the parts of a dictionary disagree"))
    }

    /// All the bytes that are left.
    pub fn rest(&mut self) -> Bytes {
        self.bytes.slice(std::mem::replace(&mut self.position, self.bytes.len())..)
    }

    fn count(&mut self) -> Result<usize, Error> {
        let count = u64::from_le(bytemuck::pod_read_unaligned(&self.take(8)?));
        Ok(count.try_into().unwrap_or(usize::MAX))
    }

    fn take(&mut self, length: usize) -> Result<Bytes, Error> {
        if length > self.bytes.len() - self.position {
            return Err(self.invalid("an array is cut off"));
        }
        self.position += length;
        Ok(self.bytes.slice(self.position - length..self.position))
    }
}

/// Writes the parts of a saved file, and keeps their length and checksum.
pub struct PayloadWriter<'a> {
    pub(crate) out: &'a mut dyn Write,
    pub(crate) length: u64,
    pub(crate) checksum: crc32fast::Hasher,
}

impl PayloadWriter<'_> {
    /// Writes a small value.
    pub fn value(&mut self, value: &impl Serialize) -> io::Result<()> {
        self.write_all(&postcard::to_stdvec(value).map_err(io::Error::other)?)
    }

    /// Writes the number of `items` in eight bytes, zeros up to a multiple of 64, and the items.
    pub fn array<T: Pod>(&mut self, items: &[T]) -> io::Result<()> {
        self.start_array(items.len())?;
        self.write_all(&little_endian(bytemuck::cast_slice(items), align_of::<T>()))
    }

    /// As [`array`](Self::array), for items that are made as they are written.
    pub fn array_of<T: Pod>(
        &mut self,
        mut items: impl ExactSizeIterator<Item = T>,
    ) -> io::Result<()> {
        self.start_array(items.len())?;
        while items.len() > 0 {
            let run = Vec::from_iter(items.by_ref().take(1 << 14));
            self.write_all(&little_endian(bytemuck::cast_slice(&run), align_of::<T>()))?;
        }
        Ok(())
    }

    fn start_array(&mut self, count: usize) -> io::Result<()> {
        self.write_all(&(count as u64).to_le_bytes())?;
        let padding = self.length.next_multiple_of(ALIGNMENT as u64) - self.length;
        self.write_all(&[0; ALIGNMENT][..padding as usize])
    }

    /// Writes a dictionary with its hash table.
    pub fn dictionary(&mut self, dictionary: &Dictionary) -> io::Result<()> {
        let (seed, text, starts, slots) = dictionary.parts();
        self.value(&seed)?;
        self.array(text)?;
        self.array(starts)?;
        self.array(slots)
    }
}

impl Write for PayloadWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.out.write(bytes)?;
        self.checksum.update(&bytes[..count]);
        self.length += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
