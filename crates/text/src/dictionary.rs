//! The strings of a trained model.

use trellium_simd::{Array, dispatch, prefetch};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::hash_index::HashIndex;

/// The look-ups whose waits for memory overlap.
const BATCH: usize = 128;

/// Strings that take more than [`Dictionary::MAX_BYTES`] together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a model's words and feature names take {0} bytes, over the limit of {max}", max = Dictionary::MAX_BYTES)]
pub struct TooLarge(pub usize);

/// A fixed set of strings with ids 0, 1, 2 …, in flat arrays that are saved and loaded as they are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dictionary {
    /// The strings, joined.
    text: Array<u8>,
    /// Where each starts, then where the last one ends.
    starts: Array<u32>,
    /// It comes from the text, so that no one can choose strings that collide.
    seed: u64,
    index: HashIndex,
}

impl Dictionary {
    /// The most bytes in all the strings together.
    pub const MAX_BYTES: usize = i32::MAX as usize;

    /// Numbers these distinct `words` in order.
    pub fn new<'a>(words: impl IntoIterator<Item = &'a str>) -> Result<Self, TooLarge> {
        let (mut text, mut starts) = (Vec::new(), vec![0]);
        for word in words {
            text.extend_from_slice(word.as_bytes());
            starts.push(text.len() as u32);
        }
        if text.len() > Self::MAX_BYTES {
            return Err(TooLarge(text.len()));
        }
        let seed = xxh3_64(&text);
        let hash =
            |&[start, end]: &[u32; 2]| xxh3_64_with_seed(&text[start as usize..end as usize], seed);
        let index = HashIndex::new(&Vec::from_iter(starts.array_windows().map(hash)));
        Ok(Self { text: text.into(), starts: starts.into(), seed, index })
    }

    /// The dictionary with these [`parts`](Self::parts), unless their lengths disagree. Whatever else
    /// is wrong with them, no call panics.
    pub fn from_parts(
        seed: u64,
        text: Array<u8>,
        starts: Array<u32>,
        slots: Array<[u32; 8]>,
    ) -> Option<Self> {
        if *starts.last()? as usize != text.len() {
            return None;
        }
        Some(Self { index: HashIndex::from_slots(slots, starts.len() - 1)?, text, starts, seed })
    }

    /// For saving: the seed of the hashes, the text, where each string starts, and the hash table.
    pub fn parts(&self) -> (u64, &[u8], &[u32], &[[u32; 8]]) {
        (self.seed, &self.text, &self.starts, self.index.slots())
    }

    /// The number of strings.
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// Whether there are no strings.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The id of `word`, if it is here.
    #[inline]
    pub fn id(&self, word: &str) -> Option<u32> {
        let hash = xxh3_64_with_seed(word.as_bytes(), self.seed);
        self.index.confirm(hash, self.index.guess(hash), |id| self.bytes(id) == word.as_bytes())
    }

    /// Gives `each` the [`id`](Self::id) of each of the `words`. In a dictionary too large for the
    /// cache, this is several times as fast as asking for them one by one.
    pub fn ids<'a>(
        &self,
        words: impl IntoIterator<Item = &'a str>,
        mut each: impl FnMut(Option<u32>),
    ) {
        let (mut batch, mut hashes, mut guesses) = ([""; BATCH], [0; BATCH], [0; BATCH]);
        let (mut words, mut count) = (words.into_iter(), BATCH);
        let (text, starts) = (&*self.text, &*self.starts);
        // Each loop asks for the memory that the next one reads.
        while count == BATCH {
            count = 0;
            for (at, word) in (0..BATCH).zip(&mut words) {
                (batch[at], hashes[at]) = (word, xxh3_64_with_seed(word.as_bytes(), self.seed));
                self.index.prefetch(hashes[at]);
                count += 1;
            }
            dispatch!(for 32, _simd => for (guess, &hash) in guesses.iter_mut().zip(&hashes[..count]) {
                *guess = self.index.guess(hash);
                prefetch(starts, (*guess as usize).min(starts.len()));
            });
            for &guess in &guesses[..count] {
                prefetch(text, starts[(guess as usize).min(starts.len() - 1)] as usize);
            }
            for ((word, &hash), &guess) in batch[..count].iter().zip(&hashes).zip(&guesses) {
                each(self.index.confirm(hash, guess, |id| self.bytes(id) == word.as_bytes()));
            }
        }
    }

    /// The strings, in order of id.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        (0..self.len() as u32).map(|id| &self[id])
    }

    #[inline(always)]
    fn bytes(&self, id: u32) -> &[u8] {
        let (start, end) = (self.starts[id as usize], self.starts[id as usize + 1]);
        self.text.get(start as usize..end as usize).unwrap_or_default()
    }
}

impl std::ops::Index<u32> for Dictionary {
    type Output = str;

    fn index(&self, id: u32) -> &str {
        str::from_utf8(self.bytes(id)).unwrap_or("\u{FFFD}")
    }
}
