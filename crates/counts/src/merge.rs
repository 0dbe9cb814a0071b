//! Adding two tables.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use crate::cells::{Budget, Cell, Cells, Chunk};
use crate::counts::Margins;
use crate::{Counts, Error};

/// How many chunks, of both tables together, one thread merges at a time.
const JOB_CHUNKS: usize = 16;
/// A cell after every real one.
const END: Cell = Cell { key: u64::MAX, count: 0 };

impl Counts {
    /// The table that counting both texts at once would give.
    pub fn merge(&self, other: &Self) -> Result<Self, Error> {
        other.check_kind(self.pairing, self.splitting)?;
        self.merged(other, &self.cells.budget)
    }

    pub(crate) fn merged(&self, other: &Self, budget: &Arc<Budget>) -> Result<Self, Error> {
        // No margin or cell exceeds N, so none can overflow if N does not.
        let total = self.total.checked_add(other.total).ok_or(Error::Overflow)?;
        let (words, [our_ids, their_ids]) = self.words.union(&other.words)?;
        let sides = [Side { counts: self, ids: our_ids }, Side { counts: other, ids: their_ids }];
        let mut margins = vec![Margins::default(); words.len()];
        let mut cuts = Vec::new();
        for side in &sides {
            for (&id, word) in side.ids.iter().zip(&side.counts.margins) {
                margins[id as usize].first += word.first;
                margins[id as usize].second += word.second;
            }
            cuts.extend(
                side.counts.cells.chunks.iter().map(|chunk| side.renumber(chunk.first).key),
            );
        }
        cuts.sort_unstable();
        let cuts: Vec<u64> = cuts.into_iter().step_by(JOB_CHUNKS).chain([END.key]).collect();

        let mut cells = Cells::new(budget);
        let jobs = cuts.par_windows(2).map(|cut| merge_range(&sides, cut[0]..cut[1], &cells));
        let chunks: Vec<_> = jobs.collect::<Result<_, _>>()?;
        cells.chunks = chunks.into_iter().flatten().collect();
        Ok(Self { pairing: self.pairing, splitting: self.splitting, words, margins, total, cells })
    }
}

/// A table, with the merged table's id of each of its words.
struct Side<'a> {
    counts: &'a Counts,
    ids: Vec<u32>,
}

impl Side<'_> {
    #[inline]
    fn renumber(&self, cell: Cell) -> Cell {
        let (first, second) = cell.words();
        Cell::new(self.ids[first as usize], self.ids[second as usize], cell.count)
    }

    /// The renumbered cells with keys in `keys`, and then [`END`].
    fn cells(&self, keys: Range<u64>) -> Result<Vec<Cell>, Error> {
        let cells = &self.counts.cells;
        let before = |key| cells.chunks.partition_point(|c| self.renumber(c.first).key < key);
        let mut found = Vec::new();
        for chunk in &cells.chunks[before(keys.start).saturating_sub(1)..before(keys.end)] {
            let renumbered = cells.unpack(chunk)?.map(|cell| self.renumber(cell));
            found.extend(renumbered.filter(|cell| keys.contains(&cell.key)));
        }
        found.push(END);
        Ok(found)
    }
}

fn merge_range(sides: &[Side; 2], keys: Range<u64>, into: &Cells) -> Result<Vec<Chunk>, Error> {
    let (ours, theirs) = (sides[0].cells(keys.clone())?, sides[1].cells(keys)?);
    let mut packer = into.packer();
    let (mut i, mut j) = (0, 0);
    loop {
        let key = ours[i].key.min(theirs[j].key);
        if key == END.key {
            return packer.finish();
        }
        let (in_ours, in_theirs) = (ours[i].key == key, theirs[j].key == key);
        let count = ours[i].count * u64::from(in_ours) + theirs[j].count * u64::from(in_theirs);
        packer.push(Cell { key, count })?;
        (i, j) = (i + usize::from(in_ours), j + usize::from(in_theirs));
    }
}
