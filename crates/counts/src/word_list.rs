//! Words in byte order.
//!
//! Every table numbers its words in this order. Its cells are then in the same order as any
//! other table's, whatever text it saw first, and two tables merge in one pass.

use std::cmp::Ordering;

use trellium_text::Vocabulary;

use crate::Error;

#[derive(Debug, Clone, Default)]
pub(crate) struct WordList {
    text: String,
    ends: Vec<usize>,
}

impl WordList {
    /// The words of `vocabulary`, and the id there of each.
    pub(crate) fn sort(vocabulary: &Vocabulary) -> (Self, Vec<u32>) {
        // Sorting by the first 12 bytes as a number settles nearly all, without reading the text.
        let key = |(id, word): (u32, &str)| {
            let mut bytes = [0; 16];
            let length = word.len().min(12);
            bytes[..length].copy_from_slice(&word.as_bytes()[..length]);
            u128::from_be_bytes(bytes) | u128::from(id)
        };
        let mut keys: Vec<_> = (0..).zip(vocabulary.iter()).map(key).collect();
        keys.sort_unstable();
        for alike in keys.chunk_by_mut(|a, b| a >> 32 == b >> 32) {
            alike.sort_unstable_by_key(|&key| &vocabulary[key as u32]);
        }
        let ids: Vec<u32> = keys.into_iter().map(|key| key as u32).collect();
        let mut list = Self::default();
        ids.iter().for_each(|&id| list.push(&vocabulary[id]));
        (list, ids)
    }

    /// The words of both lists, and the place there of each word of each.
    pub(crate) fn union(&self, other: &Self) -> Result<(Self, [Vec<u32>; 2]), Error> {
        let mut union = Self::default();
        let mut places = [Vec::with_capacity(self.len()), Vec::with_capacity(other.len())];
        let (mut ours, mut theirs) = (self.iter().peekable(), other.iter().peekable());
        loop {
            let (word, order) = match (ours.peek(), theirs.peek()) {
                (Some(&a), Some(&b)) => match a.cmp(b) {
                    Ordering::Greater => (b, Ordering::Greater),
                    order => (a, order),
                },
                (Some(&a), None) => (a, Ordering::Less),
                (None, Some(&b)) => (b, Ordering::Greater),
                (None, None) => return Ok((union, places)),
            };
            let place = u32::try_from(union.len() + 1).map_err(|_| Error::Overflow)? - 1;
            union.push(word);
            if order.is_le() {
                ours.next();
                places[0].push(place);
            }
            if order.is_ge() {
                theirs.next();
                places[1].push(place);
            }
        }
    }

    /// Appends a word, which must sort after the last.
    pub(crate) fn push(&mut self, word: &str) {
        self.text.push_str(word);
        self.ends.push(self.text.len());
    }

    pub(crate) fn len(&self) -> usize {
        self.ends.len()
    }

    pub(crate) fn memory(&self) -> usize {
        self.text.len() + size_of_val(&*self.ends)
    }

    #[inline]
    pub(crate) fn get(&self, id: u32) -> &str {
        let start = id.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.text[start..self.ends[id as usize]]
    }

    pub(crate) fn id(&self, word: &str) -> Option<u32> {
        let (mut low, mut high) = (0, self.len() as u32);
        while low < high {
            let middle = low.midpoint(high);
            match self.get(middle).cmp(word) {
                Ordering::Less => low = middle + 1,
                Ordering::Equal => return Some(middle),
                Ordering::Greater => high = middle,
            }
        }
        None
    }

    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.len() as u32).map(|id| self.get(id))
    }
}
