//! The non-zero cells of a table: sorted, packed to about three bytes each, in memory or on disk.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use crate::{Counting, Error};

const CHUNK_BYTES: usize = 32 << 10;

/// The count of one pair.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Cell {
    /// The first word's id above the second's, so that keys sort as pairs do.
    pub(crate) key: u64,
    pub(crate) count: u64,
}

impl Cell {
    #[inline]
    pub(crate) fn new(first: u32, second: u32, count: u64) -> Self {
        Self { key: u64::from(first) << 32 | u64::from(second), count }
    }

    #[inline]
    pub(crate) fn words(self) -> (u32, u32) {
        ((self.key >> 32) as u32, self.key as u32)
    }

    /// Appends the step from `last_key`, and the count.
    #[inline]
    pub(crate) fn pack(self, last_key: u64, bytes: &mut Vec<u8>) {
        pack_number(self.key - last_key, bytes);
        pack_number(self.count, bytes);
    }

    #[inline]
    pub(crate) fn unpack(last_key: u64, bytes: &mut impl Iterator<Item = u8>) -> Option<Self> {
        let key = last_key.checked_add(unpack_number(bytes)?)?;
        Some(Self { key, count: unpack_number(bytes)? })
    }
}

/// Appends `number` as LEB128: seven bits a byte, the lowest first.
#[inline]
pub(crate) fn pack_number(mut number: u64, bytes: &mut Vec<u8>) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

#[inline]
pub(crate) fn unpack_number(bytes: &mut impl Iterator<Item = u8>) -> Option<u64> {
    let (mut number, mut shift) = (0, 0);
    loop {
        let byte = bytes.next()?;
        number |= u64::from(byte & 0x7F).checked_shl(shift)?;
        if byte < 0x80 {
            return Some(number);
        }
        shift += 7;
    }
}

/// The memory that all tables of one count may give to cells, and where the rest goes.
#[derive(Debug)]
pub(crate) struct Budget {
    limit: usize,
    used: AtomicUsize,
    folder: PathBuf,
}

impl Budget {
    pub(crate) fn new(settings: &Counting) -> Arc<Self> {
        let folder = settings.spill_folder.clone().unwrap_or_else(std::env::temp_dir);
        Arc::new(Self { limit: settings.memory / 8, used: AtomicUsize::new(0), folder })
    }

    pub(crate) fn spill_file(&self) -> Result<File, Error> {
        tempfile::tempfile_in(&self.folder).map_err(|cause| self.error(cause))
    }

    fn error(&self, cause: io::Error) -> Error {
        Error::Spill { folder: self.folder.clone(), cause }
    }
}

/// Cells that unpack on their own.
#[derive(Debug)]
pub(crate) struct Chunk {
    pub(crate) first: Cell,
    count: usize,
    bytes: Place,
}

#[derive(Debug)]
enum Place {
    Memory(Box<[u8]>),
    Disk { offset: u64, length: usize },
}

/// The chunks of one table, in order. Those on disk share one file.
#[derive(Debug)]
pub(crate) struct Cells {
    pub(crate) chunks: Vec<Chunk>,
    pub(crate) budget: Arc<Budget>,
    in_memory: AtomicUsize,
    file: Mutex<Option<File>>,
}

impl Cells {
    pub(crate) fn new(budget: &Arc<Budget>) -> Self {
        let (in_memory, file) = Default::default();
        Self { chunks: Vec::new(), budget: budget.clone(), in_memory, file }
    }

    pub(crate) fn len(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.count).sum()
    }

    /// A packer of chunks for these cells. Several may work at once.
    pub(crate) fn packer(&self) -> Packer<'_> {
        Packer { cells: self, chunks: Vec::new(), bytes: Vec::new(), last_key: 0, count: 0 }
    }

    pub(crate) fn unpack<'a>(
        &'a self,
        chunk: &'a Chunk,
    ) -> Result<impl Iterator<Item = Cell> + 'a, Error> {
        let bytes: Cow<[u8]> = match chunk.bytes {
            Place::Memory(ref bytes) => Cow::Borrowed(bytes),
            Place::Disk { offset, length } => self.with_file(|file| {
                let mut bytes = vec![0; length];
                file.seek(SeekFrom::Start(offset))?;
                file.read_exact(&mut bytes).map(|()| Cow::Owned(bytes))
            })?,
        };
        let (mut read, mut last_key) = (0, 0);
        Ok(std::iter::from_fn(move || {
            let mut rest = bytes[read..].iter().copied();
            let cell = Cell::unpack(last_key, &mut rest)?;
            (read, last_key) = (bytes.len() - rest.len(), cell.key);
            Some(cell)
        }))
    }

    /// Visits every cell in order.
    #[cfg(feature = "files")]
    pub(crate) fn each(&self, mut visit: impl FnMut(Cell) -> io::Result<()>) -> io::Result<()> {
        let mut chunks = self.chunks.iter().map(|chunk| self.unpack(chunk));
        chunks.try_for_each(|cells| cells.map_err(io::Error::other)?.try_for_each(&mut visit))
    }

    fn store(&self, bytes: &[u8]) -> Result<Place, Error> {
        let with_these = |used| Some(used + bytes.len()).filter(|&sum| sum <= self.budget.limit);
        if self.budget.used.try_update(Relaxed, Relaxed, with_these).is_ok() {
            self.in_memory.fetch_add(bytes.len(), Relaxed);
            return Ok(Place::Memory(bytes.into()));
        }
        self.with_file(|file| {
            let offset = file.seek(SeekFrom::End(0))?;
            file.write_all(bytes).map(|()| Place::Disk { offset, length: bytes.len() })
        })
    }

    fn with_file<T>(&self, work: impl FnOnce(&mut File) -> io::Result<T>) -> Result<T, Error> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let file = match &mut *file {
            Some(file) => file,
            none => none.insert(self.budget.spill_file()?),
        };
        work(file).map_err(|cause| self.budget.error(cause))
    }
}

impl Drop for Cells {
    fn drop(&mut self) {
        self.budget.used.fetch_sub(*self.in_memory.get_mut(), Relaxed);
    }
}

/// Packs cells, which must come in order of key, into chunks.
pub(crate) struct Packer<'a> {
    cells: &'a Cells,
    chunks: Vec<Chunk>,
    bytes: Vec<u8>,
    last_key: u64,
    count: usize,
}

impl Packer<'_> {
    #[inline]
    pub(crate) fn push(&mut self, cell: Cell) -> Result<(), Error> {
        cell.pack(self.last_key, &mut self.bytes);
        self.last_key = cell.key;
        self.count += 1;
        if self.bytes.len() >= CHUNK_BYTES { self.end_chunk() } else { Ok(()) }
    }

    pub(crate) fn finish(mut self) -> Result<Vec<Chunk>, Error> {
        self.end_chunk()?;
        Ok(self.chunks)
    }

    #[cold]
    fn end_chunk(&mut self) -> Result<(), Error> {
        if let Some(first) = Cell::unpack(0, &mut self.bytes.iter().copied()) {
            let bytes = self.cells.store(&self.bytes)?;
            self.chunks.push(Chunk { first, count: self.count, bytes });
            self.bytes.clear();
            (self.last_key, self.count) = (0, 0);
        }
        Ok(())
    }
}
