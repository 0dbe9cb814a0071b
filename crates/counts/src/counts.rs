//! A finished table of counts.

use rayon::prelude::*;

use crate::cells::{Cell, Cells};
use crate::word_list::WordList;
use crate::{Contingency, Error, Pairing, Splitting};

/// How often each pair of words occurs. A table that is past its memory budget is partly in a
/// temporary file, which is why reading it can fail.
#[derive(Debug)]
pub struct Counts {
    pub(crate) pairing: Pairing,
    pub(crate) splitting: Splitting,
    pub(crate) words: WordList,
    pub(crate) margins: Vec<Margins>,
    pub(crate) total: u64,
    pub(crate) cells: Cells,
}

/// C(x) and C(y) of one word.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Margins {
    pub(crate) first: u64,
    pub(crate) second: u64,
}

impl Counts {
    /// Which words make a pair.
    pub fn pairing(&self) -> Pairing {
        self.pairing
    }

    /// How the text became words.
    pub fn splitting(&self) -> Splitting {
        self.splitting
    }

    /// N: the number of pairs, or of documents.
    pub fn total(&self) -> u64 {
        self.total
    }

    /// The distinct words, in byte order.
    pub fn words(&self) -> impl ExactSizeIterator<Item = &str> {
        self.words.iter()
    }

    /// Whether `word` occurs.
    pub fn contains(&self, word: &str) -> bool {
        self.words.id(word).is_some()
    }

    /// The number of distinct pairs. In a symmetric table, (x, y) and (y, x) are one.
    pub fn distinct_pairs(&self) -> usize {
        self.cells.len()
    }

    /// The counts of one pair, or `None` if either word never occurs or there are no pairs.
    /// Within documents, a word is together with itself wherever it occurs.
    pub fn get(&self, first: &str, second: &str) -> Result<Option<Contingency>, Error> {
        let ids = self.words.id(first).zip(self.words.id(second));
        let Some((first, second)) = ids.filter(|_| self.total > 0) else { return Ok(None) };
        let key = match self.pairing.is_symmetric() {
            true => Cell::new(first.min(second), first.max(second), 0).key,
            false => Cell::new(first, second, 0).key,
        };
        let chunks = &self.cells.chunks;
        let count = match chunks[..chunks.partition_point(|chunk| chunk.first.key <= key)].last() {
            _ if self.pairing == Pairing::Document && first == second => {
                Some(self.margins[first as usize].first)
            }
            Some(chunk) => self.cells.unpack(chunk)?.find(|c| c.key == key).map(|cell| cell.count),
            None => None,
        };
        Ok(Some(self.contingency(Cell::new(first, second, count.unwrap_or(0)))))
    }

    /// The mutual information, in bits, between the first word of a pair and the second: the mean
    /// PMI of all pairs. `None` within documents, whose pairs form no single distribution.
    pub fn mutual_information(&self) -> Result<Option<f64>, Error> {
        if self.pairing == Pairing::Document {
            return Ok(None);
        }
        // Integers add up to the same in any order, however the cells were cut into chunks.
        const UNIT: f64 = (1_u64 << 52) as f64;
        let term = |cell: Cell| {
            let (first, second) = cell.words();
            let orders = 1 + i128::from(self.pairing.is_symmetric() && first != second);
            orders
                * i128::from(cell.count)
                * i128::from((self.contingency(cell).pmi() * UNIT) as i64)
        };
        let sums = self.cells.chunks.par_iter();
        let sums = sums.map(|chunk| Ok(self.cells.unpack(chunk)?.map(term).sum::<i128>()));
        let sum = sums.sum::<Result<i128, Error>>()?;
        Ok(Some(sum.max(0) as f64 / UNIT / self.total.max(1) as f64))
    }

    #[inline]
    pub(crate) fn contingency(&self, cell: Cell) -> Contingency {
        let (first, second) = cell.words();
        Contingency {
            joint: cell.count,
            first: self.margins[first as usize].first,
            second: self.margins[second as usize].second,
            total: self.total,
        }
    }

    pub(crate) fn check_kind(&self, pairing: Pairing, splitting: Splitting) -> Result<(), Error> {
        if (self.pairing, self.splitting) == (pairing, splitting) {
            return Ok(());
        }
        let found = format!("{} ({})", self.pairing, self.splitting);
        Err(Error::Mismatch { found, expected: format!("{pairing} ({splitting})") })
    }
}
