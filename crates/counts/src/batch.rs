//! Counting the pairs of the text that is in memory.
//!
//! No pair is ever hashed. The text is indexed by word; each word's partners are then tallied in
//! a dense array, which gives that word's row of the table. Memory follows the number of tokens,
//! however wide the window.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;

use crate::cells::{Budget, Cell, Cells, Packer};
use crate::counts::Margins;
use crate::shard::{BOUNDARY, Shard};
use crate::word_list::WordList;
use crate::{Counts, Error, Pairing, Splitting};

/// The table of all the text in `shards`.
pub(crate) fn count(
    shards: Vec<Shard>,
    pairing: Pairing,
    splitting: Splitting,
    budget: &Arc<Budget>,
) -> Result<Counts, Error> {
    let (words, ids) = sorted_words(&shards)?;
    let index = |(shard, ids): (Shard, _)| Index::new(shard.tokens, ids, words.len(), pairing);
    let indexes: Vec<Index> = shards.into_par_iter().zip(ids).map(index).collect();

    let mut margins = vec![Margins::default(); words.len()];
    for index in &indexes {
        for (&id, word) in index.ids.iter().zip(&index.words) {
            margins[id as usize].first += word.margins.first;
            margins[id as usize].second += word.margins.second;
        }
    }
    let total = indexes.iter().map(|index| index.total).sum();

    let mut cells = Cells::new(budget);
    let spare_rows = Mutex::new(Vec::new());
    let spare_rows = || spare_rows.lock().unwrap_or_else(PoisonError::into_inner);
    let count_rows = |firsts: Range<u32>| {
        let spare = spare_rows().pop();
        let mut row = spare.unwrap_or_else(|| Row::new(words.len()));
        let mut packer = cells.packer();
        for first in firsts {
            indexes.iter().for_each(|index| index.tally_partners(first, pairing, &mut row));
            row.drain(first, &mut packer)?;
        }
        spare_rows().push(row);
        packer.finish()
    };
    let jobs = jobs(&margins).into_par_iter().with_max_len(1);
    let chunks: Vec<_> = jobs.map(count_rows).collect::<Result<_, _>>()?;
    cells.chunks = chunks.into_iter().flatten().collect();
    Ok(Counts { pairing, splitting, words, margins, total, cells })
}

/// The words of all shards, and for each shard the place there of each of its ids.
pub(crate) fn sorted_words(shards: &[Shard]) -> Result<(WordList, Vec<Vec<u32>>), Error> {
    if let [shard] = shards {
        let (words, order) = WordList::sort(&shard.vocabulary);
        return Ok((words, vec![inverse(&order, order.len())]));
    }
    if shards.is_empty() {
        return Ok(Default::default());
    }
    let (left, right) = shards.split_at(shards.len() / 2);
    let (left, right) = rayon::join(|| sorted_words(left), || sorted_words(right));
    let ((left, mut ids), (right, mut right_ids)) = (left?, right?);
    let (words, places) = left.union(&right)?;
    for (ids, places) in [&mut ids, &mut right_ids].into_iter().zip(places) {
        ids.iter_mut().flatten().for_each(|id| *id = places[*id as usize]);
    }
    ids.append(&mut right_ids);
    Ok((words, ids))
}

/// Where each number below `length` stands in `ids`, or `u32::MAX`.
fn inverse(ids: &[u32], length: usize) -> Vec<u32> {
    let mut places = vec![u32::MAX; length];
    (0..).zip(ids).for_each(|(place, &id)| places[id as usize] = place);
    places
}

/// Ranges of first words with about equal work.
fn jobs(margins: &[Margins]) -> Vec<Range<u32>> {
    let total: u64 = margins.iter().map(|word| word.first).sum();
    let share = (total / (32 * rayon::current_num_threads() as u64)).max(2000);
    let (mut jobs, mut start, mut work) = (Vec::new(), 0, 0);
    for (end, word) in (1..).zip(margins) {
        work += word.first;
        if work >= share || end as usize == margins.len() {
            jobs.push(start..end);
            (start, work) = (end, 0);
        }
    }
    jobs
}

/// The occurrences of each word of one shard.
struct Index {
    /// The table's id of each of the shard's words, and the reverse.
    ids: Vec<u32>,
    own_ids: Vec<u32>,
    words: Vec<Word>,
    /// The tokens, as the table's ids.
    tokens: Vec<u32>,
    /// Word by word, the places in `tokens`; for adjacent pairs, the next word itself.
    occurrences: Vec<u32>,
    total: u64,
}

#[derive(Clone, Default)]
struct Word {
    margins: Margins,
    occurrences: Range<u32>,
}

impl Index {
    fn new(mut tokens: Vec<u32>, ids: Vec<u32>, word_count: usize, pairing: Pairing) -> Self {
        let (mut words, total) = tally_words(&tokens, ids.len(), pairing);
        let mut length = 0;
        for word in &mut words {
            length += std::mem::replace(&mut word.occurrences, length..length).end;
        }
        let mut occurrences = vec![0; length as usize];
        let mut ends: Vec<u32> = words.iter().map(|word| word.occurrences.start).collect();
        let mut record = |word: u32, occurrence: u32| {
            occurrences[ends[word as usize] as usize] = occurrence;
            ends[word as usize] += 1;
        };
        if pairing == Pairing::ADJACENT {
            for pair in tokens.windows(2).filter(|pair| !pair.contains(&BOUNDARY)) {
                record(pair[0], ids[pair[1] as usize]);
            }
            tokens = Vec::new();
        } else if pairing == Pairing::Document {
            // In the table's order, the words after each word are its partners in its own row.
            for document in tokens.split_mut(|&token| token == BOUNDARY) {
                document.sort_unstable_by_key(|&word| ids[word as usize]);
            }
        }
        for (place, token) in (0..).zip(&mut tokens).filter(|(_, token)| **token != BOUNDARY) {
            record(*token, place);
            *token = ids[*token as usize];
        }
        words.iter_mut().zip(ends).for_each(|(word, end)| word.occurrences.end = end);
        Self { own_ids: inverse(&ids, word_count), ids, words, tokens, occurrences, total }
    }

    /// A symmetric table keeps only the pairs whose first word does not sort after the second.
    fn tally_partners(&self, first: u32, pairing: Pairing, row: &mut Row) {
        let Some(word) = self.words.get(self.own_ids[first as usize] as usize) else { return };
        let Range { start, end } = word.occurrences;
        let occurrences = self.occurrences[start as usize..end as usize].iter().copied();
        let in_line = |token: &u32| *token != BOUNDARY;
        let after = |place: u32| self.tokens[place as usize + 1..].iter().copied();
        let before = |place: u32| self.tokens[..place as usize].iter().rev().copied();
        match pairing {
            Pairing::ADJACENT => row.add(occurrences, 0),
            Pairing::Window(width) => {
                occurrences.for_each(|at| row.add(after(at).take(width).take_while(in_line), 0));
            }
            Pairing::SymmetricWindow(width) => occurrences.for_each(|at| {
                row.add(after(at).take(width).take_while(in_line), first);
                row.add(before(at).take(width).take_while(in_line), first);
            }),
            Pairing::Document => {
                occurrences.for_each(|at| row.add(after(at).take_while(in_line), 0))
            }
        }
    }
}

/// Each word's margins, with its number of occurrences as a range from 0, and N.
fn tally_words(tokens: &[u32], word_count: usize, pairing: Pairing) -> (Vec<Word>, u64) {
    let mut words = vec![Word::default(); word_count];
    let mut documents = 0;
    for line in tokens.split(|&token| token == BOUNDARY).filter(|line| !line.is_empty()) {
        documents += 1;
        for (before, &token) in line.iter().enumerate() {
            let after = line.len() - 1 - before;
            let (first, second) = match pairing {
                Pairing::Window(width) => (after.min(width), before.min(width)),
                Pairing::SymmetricWindow(width) => [after.min(width) + before.min(width); 2].into(),
                Pairing::Document => (1, 1),
            };
            let word = &mut words[token as usize];
            word.margins.first += first as u64;
            word.margins.second += second as u64;
            word.occurrences.end += u32::from(pairing != Pairing::ADJACENT || after > 0);
        }
    }
    let pairs = words.iter().map(|word| word.margins.first).sum();
    (words, if pairing == Pairing::Document { documents } else { pairs })
}

/// One row of the table, dense, with a list of the columns that are not zero.
struct Row {
    counts: Vec<u64>,
    touched: Vec<u32>,
    length: usize,
    marks: Vec<u64>,
}

impl Row {
    fn new(words: usize) -> Self {
        let marks = vec![0; words.div_ceil(64)];
        Self { counts: vec![0; words], touched: vec![0; words + 1], length: 0, marks }
    }

    /// Tallies those of `seconds` that are at least `lowest`, without branching on either test.
    #[inline(always)]
    fn add(&mut self, seconds: impl Iterator<Item = u32>, lowest: u32) {
        let (counts, touched, mut length) = (&mut *self.counts, &mut *self.touched, self.length);
        for second in seconds {
            let (count, wanted) = (&mut counts[second as usize], second >= lowest);
            touched[length] = second;
            length += usize::from(wanted & (*count == 0));
            *count += u64::from(wanted);
        }
        self.length = length;
    }

    /// Packs the cells in order, and leaves the row zero.
    fn drain(&mut self, first: u32, packer: &mut Packer) -> Result<(), Error> {
        let seconds = &mut self.touched[..std::mem::take(&mut self.length)];
        if seconds.len() * 16 < self.marks.len() {
            seconds.sort_unstable();
        } else {
            // A long row is put in order by way of a bitmap.
            seconds.iter().for_each(|&id| self.marks[id as usize / 64] |= 1 << (id % 64));
            let mut sorted = 0;
            for (index, marks) in (0..).zip(&mut self.marks) {
                while *marks != 0 {
                    seconds[sorted] = 64 * index + marks.trailing_zeros();
                    *marks &= *marks - 1;
                    sorted += 1;
                }
            }
        }
        seconds.iter().try_for_each(|&second| {
            packer.push(Cell::new(first, second, std::mem::take(&mut self.counts[second as usize])))
        })
    }
}
