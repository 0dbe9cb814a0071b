//! Count tables as files. The same text gives the same bytes, however it was counted.
//!
//! The payload is a run of LEB128 numbers: the pairing (0 window, 1 symmetric window,
//! 2 document), the window's width, the splitting (0 words, 1 tokens, and from version 2, 2 sentences), N, and the number of
//! words. Each word follows in byte order, as its length, its bytes, C(x) and C(y). Then come the
//! number of cells and each cell in order, as the step in 2³²·first + second, and its count.

use std::io::{self, BufRead, Read, Write};
use std::path::Path;
use std::sync::Arc;

use trellium_io::{FileFormat, PayloadWriter, Source};

use crate::cells::{Budget, Cell, Cells, pack_number, unpack_number};
use crate::counts::Margins;
use crate::word_list::WordList;
use crate::{Contingency, Counter, Counting, Counts, Error, Pairing, Splitting};

const FORMAT: FileFormat = FileFormat::new("counts", 2).unlimited();

impl Counts {
    /// The bytes of the table's file.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        Ok(FORMAT.to_bytes(|file| self.write(file))?)
    }

    /// The table in these `bytes`, under the default memory budget.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let payload = FORMAT.from_bytes(bytes, |payload| Ok(payload.rest()))?;
        read(&payload[..], &"counts bytes".into(), &Budget::new(&Counting::new(Pairing::ADJACENT)))
    }

    /// Saves the table atomically.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        Ok(FORMAT.save(path, |file| self.write(file))?)
    }

    fn write(&self, file: &mut PayloadWriter) -> io::Result<()> {
        let (pairing, width) = match self.pairing {
            Pairing::Window(width) => (0, width as u64),
            Pairing::SymmetricWindow(width) => (1, width as u64),
            Pairing::Document => (2, 0),
        };
        let splitting = self.splitting as u64;
        let mut bytes = Vec::new();
        for number in [pairing, width, splitting, self.total, self.words.len() as u64] {
            pack_number(number, &mut bytes);
        }
        for (word, margins) in self.words.iter().zip(&self.margins) {
            pack_number(word.len() as u64, &mut bytes);
            bytes.extend_from_slice(word.as_bytes());
            pack_number(margins.first, &mut bytes);
            pack_number(margins.second, &mut bytes);
        }
        pack_number(self.cells.len() as u64, &mut bytes);
        let mut last_key = 0;
        self.cells.each(|cell| {
            cell.pack(std::mem::replace(&mut last_key, cell.key), &mut bytes);
            if bytes.len() >= 1 << 16 {
                file.write_all(&bytes)?;
                bytes.clear();
            }
            Ok(())
        })?;
        file.write_all(&bytes)
    }

    /// Loads a saved table, under the default memory budget.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        load(path.as_ref(), &Budget::new(&Counting::new(Pairing::ADJACENT)))
    }

    /// What a saved table counts.
    pub fn saved_kind(path: impl AsRef<Path>) -> Result<(Pairing, Splitting), Error> {
        let kind = read_kind(&mut bytes(FORMAT.stream(path.as_ref())?));
        Ok(kind.ok_or_else(|| FileFormat::invalid(&path.as_ref().into(), "unknown settings"))?)
    }
}

impl Counter {
    /// Adds a saved table, within this count's memory budget.
    pub fn add_saved(&mut self, path: impl AsRef<Path>) -> Result<(), Error> {
        let counts = load(path.as_ref(), &self.budget)?;
        let kind = counts.check_kind(self.settings.pairing, self.settings.splitting);
        kind.map_err(|error| Source::from(path.as_ref()).error(error))?;
        self.add_counts(counts)
    }
}

/// The payload has just been read whole to check it, so a failure now counts as an early end.
fn bytes(reader: impl BufRead) -> impl Iterator<Item = u8> {
    Read::bytes(reader).map_while(Result::ok)
}

fn read_kind(bytes: &mut impl Iterator<Item = u8>) -> Option<(Pairing, Splitting)> {
    let pairing = match (unpack_number(bytes)?, unpack_number(bytes)?.try_into().ok()?) {
        (0, width) => Pairing::Window(width),
        (1, width) => Pairing::SymmetricWindow(width),
        (2, 0) => Pairing::Document,
        _ => return None,
    };
    pairing.check().ok()?;
    let splitting = [Splitting::Words, Splitting::Tokens, Splitting::Sentences]
        .get(unpack_number(bytes)? as usize)?;
    Some((pairing, *splitting))
}

fn read_words(
    bytes: &mut impl Iterator<Item = u8>,
    total: u64,
) -> Option<(WordList, Vec<Margins>)> {
    let (mut words, mut margins) = (WordList::default(), Vec::new());
    let mut spelling = Vec::new();
    for id in 0..u32::try_from(unpack_number(bytes)?).ok()? {
        let length = unpack_number(bytes)?.try_into().ok()?;
        spelling.clear();
        spelling.extend(bytes.take(length));
        let word = str::from_utf8(&spelling).ok()?;
        let (first, second) = (unpack_number(bytes)?, unpack_number(bytes)?);
        if (id > 0 && words.get(id - 1) >= word) || first.max(second) > total {
            return None;
        }
        words.push(word);
        margins.push(Margins { first, second });
    }
    Some((words, margins))
}

fn load(path: &Path, budget: &Arc<Budget>) -> Result<Counts, Error> {
    read(FORMAT.stream(path)?, &path.into(), budget)
}

fn read(payload: impl BufRead, source: &Source, budget: &Arc<Budget>) -> Result<Counts, Error> {
    let invalid = |reason| Error::File(FileFormat::invalid(source, reason));
    let bytes = &mut bytes(payload);
    let (pairing, splitting) = read_kind(bytes).ok_or_else(|| invalid("unknown settings"))?;
    let total = unpack_number(bytes).ok_or_else(|| invalid("no total"))?;
    let (words, margins) = read_words(bytes, total).ok_or_else(|| invalid("a faulty word"))?;
    let mut counts =
        Counts { pairing, splitting, words, margins, total, cells: Cells::new(budget) };

    let mut audit = Audit { counts: &counts, rest: counts.margins.clone(), last_key: None };
    let mut packer = counts.cells.packer();
    for _ in 0..unpack_number(bytes).ok_or_else(|| invalid("no cells"))? {
        let cell = Cell::unpack(audit.last_key.unwrap_or(0), bytes);
        packer.push(
            cell.and_then(|cell| audit.check(cell)).ok_or_else(|| invalid("a faulty cell"))?,
        )?;
    }
    if bytes.next().is_some() || !audit.balances() {
        return Err(invalid("the cells do not add up to the totals"));
    }
    counts.cells.chunks = packer.finish()?;
    Ok(counts)
}

/// Checks that cells could have been counted from a text.
struct Audit<'a> {
    counts: &'a Counts,
    /// The margins, less the cells so far.
    rest: Vec<Margins>,
    last_key: Option<u64>,
}

impl Audit<'_> {
    fn check(&mut self, cell: Cell) -> Option<Cell> {
        let Counts { pairing, margins, total, .. } = self.counts;
        let (x, y) = (cell.words().0 as usize, cell.words().1 as usize);
        Contingency::new(cell.count, margins.get(x)?.first, margins.get(y)?.second, *total).ok()?;
        let mut subtract = |x: usize, y: usize| {
            self.rest[x].first = self.rest[x].first.checked_sub(cell.count)?;
            self.rest[y].second = self.rest[y].second.checked_sub(cell.count)?;
            Some(())
        };
        match pairing {
            Pairing::Window(_) => subtract(x, y)?,
            Pairing::SymmetricWindow(_) if x == y => subtract(x, y)?,
            Pairing::SymmetricWindow(_) if x < y => subtract(x, y).and_then(|()| subtract(y, x))?,
            Pairing::Document if x < y => (),
            _ => return None,
        }
        (cell.count > 0 && self.last_key.replace(cell.key) < Some(cell.key)).then_some(cell)
    }

    fn balances(&self) -> bool {
        let Counts { pairing, margins, total, .. } = self.counts;
        if *pairing == Pairing::Document {
            return margins.iter().all(|word| word.first == word.second);
        }
        let pairs: u128 = margins.iter().map(|word| u128::from(word.first)).sum();
        pairs == u128::from(*total) && self.rest.iter().all(|rest| *rest == Margins::default())
    }
}
