//! A count in progress.

use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;
use trellium_text::compose;

use crate::cells::Budget;
use crate::shard::Shard;
use crate::{Counting, Counts, Error, Pairing, RunningWords, batch};

/// Takes text, and gives its [`Counts`]. Start one with [`Counting::start`].
///
/// Text is held as word ids until the memory budget is reached, and is then counted. The
/// resulting tables are merged when they are of like size, so only a few exist at once.
#[derive(Debug)]
pub struct Counter {
    pub(crate) settings: Counting,
    pub(crate) budget: Arc<Budget>,
    shards: Vec<Shard>,
    /// Each is more than twice as large as the next.
    tables: Vec<Counts>,
}

impl Counter {
    pub(crate) fn new(settings: &Counting) -> Result<Self, Error> {
        let budget = Budget::new(settings);
        if settings.spill_folder.is_some() {
            budget.spill_file()?;
        }
        // Each thread has a vocabulary of its own, which a small budget cannot afford many of.
        let threads = rayon::current_num_threads().min(2 + (settings.memory >> 26));
        let shards = (0..threads).map(|_| Shard::new(settings.pairing, settings.splitting));
        Ok(Self {
            settings: settings.clone(),
            budget,
            shards: shards.collect(),
            tables: Vec::new(),
        })
    }

    /// Adds one document, or line, of words that are already split.
    pub fn add_words(&mut self, words: impl IntoIterator<Item: AsRef<str>>) -> Result<(), Error> {
        self.shards[0].add_words(words)?;
        if self.shards.iter().map(Shard::memory).sum::<usize>() > self.capacity() {
            self.count_shards()?;
        }
        Ok(())
    }

    /// Splits documents into words and adds them, in parallel. A window stops at a line break.
    pub fn add_documents(&mut self, documents: &[impl AsRef<str> + Sync]) -> Result<(), Error> {
        let mut rest = documents;
        let groups = std::iter::from_fn(move || {
            let mut bytes = 0;
            let fits = |text: &&_| {
                let fits = bytes < 32 << 10;
                bytes += AsRef::<str>::as_ref(*text).len();
                fits
            };
            let count = rest.iter().take_while(fits).count();
            rest.split_off(..count).filter(|group| !group.is_empty()).map(Ok)
        });
        self.add_in_parallel(groups, |group, shard| {
            group.iter().try_for_each(|text| shard.add_document(&compose(text.as_ref())))
        })
    }

    /// Adds a table that was counted with the same pairing and splitting.
    pub fn add_counts(&mut self, mut counts: Counts) -> Result<(), Error> {
        counts.check_kind(self.settings.pairing, self.settings.splitting)?;
        let size = |table: &Counts| table.cells.len() + table.words.len();
        while let Some(last) = self.tables.pop_if(|last| size(last) <= 2 * size(&counts)) {
            counts = last.merged(&counts, &self.budget)?;
        }
        self.tables.push(counts);
        Ok(())
    }

    /// The counts of all that was added.
    pub fn finish(mut self) -> Result<Counts, Error> {
        if self.tables.is_empty() || !self.shards.iter().all(Shard::is_empty) {
            self.count_shards()?;
        }
        let last = self.tables.remove(self.tables.len() - 1);
        self.tables.into_iter().rev().try_fold(last, |sum, table| table.merged(&sum, &self.budget))
    }

    /// The words of all that was added, in order, in place of their pairs. They must have fitted in memory.
    pub fn into_words(self) -> Result<RunningWords, Error> {
        if !self.tables.is_empty() || self.settings.pairing == Pairing::Document {
            return Err(Error::NoRunningWords);
        }
        RunningWords::new(self.shards)
    }

    /// Lets every thread take pieces and `add` them to its own shard. The error is that of the
    /// earliest faulty piece.
    pub(crate) fn add_in_parallel<T>(
        &mut self,
        pieces: impl Iterator<Item = Result<T, Error>> + Send,
        add: impl Fn(T, &mut Shard) -> Result<(), Error> + Sync,
    ) -> Result<(), Error> {
        let pieces = Mutex::new(Some(pieces.enumerate().fuse()));
        let pieces = || pieces.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            // Places in a shard are 32-bit numbers.
            let capacity = (self.capacity() / self.shards.len()).min(u32::MAX as usize);
            let fill = |shard: &mut Shard| {
                while shard.is_empty() || shard.memory() < capacity {
                    let Some((index, piece)) = pieces().as_mut().and_then(Iterator::next) else {
                        return Ok(false);
                    };
                    if let Err(error) = piece.and_then(|piece| add(piece, shard)) {
                        *pieces() = None;
                        return Err((index, error));
                    }
                }
                Ok(true)
            };
            let ends: Vec<_> = self.shards.par_iter_mut().with_max_len(1).map(fill).collect();
            let are_full = ends.iter().all(|end| matches!(end, Ok(true)));
            match ends.into_iter().filter_map(Result::err).min_by_key(|fault| fault.0) {
                Some((_, error)) => return Err(error),
                None if are_full => self.count_shards()?,
                None => return Ok(()),
            }
        }
    }

    /// How many bytes the shards may take. The rest is for cells, words and merging.
    fn capacity(&self) -> usize {
        let words = self.tables.iter().map(|table| table.words.memory() + 16 * table.words.len());
        let memory = self.settings.memory;
        (memory / 8 * 5).saturating_sub(words.sum()).max(memory / 4)
    }

    fn count_shards(&mut self) -> Result<(), Error> {
        let Counting { pairing, splitting, .. } = self.settings;
        let full = self.shards.iter_mut().filter(|shard| !shard.is_empty());
        let full = full.map(|shard| std::mem::replace(shard, Shard::new(pairing, splitting)));
        let counts = batch::count(full.collect(), pairing, splitting, &self.budget)?;
        self.add_counts(counts)
    }
}
