//! Strings numbered in the order they are first seen.

use std::hash::BuildHasher;
use std::hint::select_unpredictable;
use std::ops::Index;
use std::slice::from_ref;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use trellium_simd::prefetch;

/// The look-ups whose waits for memory overlap.
const BATCH: usize = 128;

/// A set of strings with ids 0, 1, 2 … in order of arrival. `vocabulary[id]` gives the string.
#[derive(Clone, Default)]
pub struct Vocabulary {
    text: String,
    ends: Vec<usize>,
    slots: HashTable<Slot>,
    hasher: RandomState,
}

/// A string of up to 11 bytes in full, so that finding it reads no other memory, or the hash
/// of a longer one.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C, packed(4))]
struct Key {
    ends: u64,
    middle_and_length: u32,
}

#[derive(Clone, Copy)]
struct Slot {
    key: Key,
    id: u32,
}

impl Key {
    const INLINE: usize = 11;

    #[inline(always)]
    fn new(bytes: &[u8], hasher: &RandomState) -> Self {
        let length = bytes.len();
        if length == 0 || length > Self::INLINE {
            return Self { ends: hasher.hash_one(bytes), middle_and_length: u32::MAX };
        }
        // Four bytes from each end and three from the middle cover the string. Word lengths are
        // unpredictable, so nothing here branches on them.
        let long = select_unpredictable(length >= 4, bytes, &[0; 4]);
        let word = |four: Option<&[u8; 4]>| four.map_or(0, |&four| u32::from_le_bytes(four));
        let ends = u64::from(word(long.first_chunk())) << 32 | u64::from(word(long.last_chunk()));
        let at = |index: usize| bytes[index.min(length - 1)];
        let middle = length / 2;
        let rest = [at(middle.saturating_sub(1)), at(middle), at(middle + 1), length as u8];
        Self { ends, middle_and_length: u32::from_le_bytes(rest) }
    }

    #[inline(always)]
    fn hash(self, hasher: &RandomState) -> u64 {
        hasher.hash_one((self.ends, self.middle_and_length))
    }
}

impl Vocabulary {
    /// An empty vocabulary.
    pub fn new() -> Self {
        Self::default()
    }

    /// An empty vocabulary with capacity for `count` strings.
    pub fn with_capacity(count: usize) -> Self {
        let slots = HashTable::with_capacity(count);
        Self { ends: Vec::with_capacity(count), slots, ..Self::default() }
    }

    /// The number of strings.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there are no strings.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// About how much memory this takes, in bytes.
    pub fn memory(&self) -> usize {
        self.text.len() + size_of_val(&*self.ends) + self.slots.allocation_size()
    }

    /// The id of `word`, if it is here.
    #[inline(always)]
    pub fn id(&self, word: &str) -> Option<u32> {
        self.find(Key::new(word.as_bytes(), &self.hasher), word)
    }

    /// Gives `each` the [`id`](Self::id) of each of the `words`. In a vocabulary too large for the
    /// cache, this is several times as fast as asking for them one by one.
    pub fn ids<'a>(
        &self,
        words: impl IntoIterator<Item = &'a str>,
        mut each: impl FnMut(Option<u32>),
    ) {
        // Each loop asks for the memory that the next one reads.
        let (mut slots, mut long) = ([None::<&Slot>; BATCH], [(0, 0); BATCH]);
        in_batches(words, &self.hasher, |words, keys, hashes| {
            for (slot, &hash) in slots.iter_mut().zip(hashes) {
                *slot =
                    self.slots.find(hash, |_| true).inspect(|slot| prefetch(from_ref(*slot), 0));
            }
            let (mut ids, mut count) = ([None; BATCH], 0);
            for (index, (slot, word)) in slots.iter().zip(words).enumerate() {
                let Some(&Slot { key, id }) = *slot else { continue };
                if key != keys[index] {
                    ids[index] = self.id(word);
                    continue;
                }
                (ids[index], long[count % BATCH]) = (Some(id), (index, id));
                count += usize::from(word.len() > Key::INLINE);
            }
            let long = &long[..count];
            long.iter().for_each(|&(_, id)| prefetch(&self.ends, id as usize));
            long.iter().for_each(|&(_, id)| {
                prefetch(self.text.as_bytes(), self.ends[id as usize].wrapping_sub(1))
            });
            for &(index, _) in long.iter().filter(|&&(index, id)| &self[id] != words[index]) {
                ids[index] = self.id(words[index]);
            }
            ids[..words.len()].iter().for_each(|&id| each(id));
        });
    }

    /// The id of `word`, which is added if it is new.
    ///
    /// # Panics
    /// Past 2³² strings, which would take over 100 GB.
    #[inline(always)]
    pub fn intern(&mut self, word: &str) -> u32 {
        let key = Key::new(word.as_bytes(), &self.hasher);
        self.find(key, word).unwrap_or_else(|| self.push(key, word))
    }

    /// Adds the strings of `other`, and returns the id here of each.
    pub fn merge(&mut self, other: &Self) -> Vec<u32> {
        let mut known = Vec::with_capacity(other.len());
        self.ids(other.iter(), |id| known.push(id));
        let new = known.iter().filter(|id| id.is_none()).count();
        self.slots.reserve(new, |slot| slot.key.hash(&self.hasher));
        (0..).zip(known).map(|(at, id)| id.unwrap_or_else(|| self.intern(&other[at]))).collect()
    }

    /// The strings, in order of id.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> + DoubleEndedIterator + Clone {
        (0..self.len()).map(|id| &self[id as u32])
    }

    /// Forgets every string, and keeps the memory.
    pub fn clear(&mut self) {
        self.text.clear();
        self.ends.clear();
        self.slots.clear();
    }

    #[inline(always)]
    fn find(&self, key: Key, word: &str) -> Option<u32> {
        let hash = key.hash(&self.hasher);
        if word.len() > Key::INLINE {
            return self.find_long(hash, key, word);
        }
        self.slots.find(hash, |slot| slot.key == key).map(|slot| slot.id)
    }

    #[inline(never)]
    fn find_long(&self, hash: u64, key: Key, word: &str) -> Option<u32> {
        self.slots.find(hash, |slot| slot.key == key && &self[slot.id] == word).map(|slot| slot.id)
    }

    #[inline(never)]
    fn push(&mut self, key: Key, word: &str) -> u32 {
        let id = u32::try_from(self.len()).expect("fewer than 2^32 strings");
        self.text.push_str(word);
        self.ends.push(self.text.len());
        let hash = |slot: &Slot| slot.key.hash(&self.hasher);
        self.slots.insert_unique(key.hash(&self.hasher), Slot { key, id }, hash);
        id
    }
}

/// Gives `work` the `words` a batch at a time, with their keys and the keys' hashes.
#[inline(always)]
fn in_batches<'a>(
    words: impl IntoIterator<Item = &'a str>,
    hasher: &RandomState,
    mut work: impl FnMut(&[&'a str], &[Key], &[u64]),
) {
    let (mut batch, mut keys, mut hashes) = ([""; BATCH], [Key::default(); BATCH], [0; BATCH]);
    let (mut words, mut count) = (words.into_iter(), BATCH);
    while count == BATCH {
        count = 0;
        for (index, word) in (0..BATCH).zip(&mut words) {
            let key = Key::new(word.as_bytes(), hasher);
            (batch[index], keys[index], hashes[index]) = (word, key, key.hash(hasher));
            count += 1;
        }
        work(&batch[..count], &keys[..count], &hashes[..count]);
    }
}

impl Index<u32> for Vocabulary {
    type Output = str;

    #[inline]
    fn index(&self, id: u32) -> &str {
        let start = id.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.text[start..self.ends[id as usize]]
    }
}

impl<S: AsRef<str>> FromIterator<S> for Vocabulary {
    fn from_iter<I: IntoIterator<Item = S>>(words: I) -> Self {
        let words = words.into_iter();
        let mut vocabulary = Self::with_capacity(words.size_hint().0);
        words.for_each(|word| _ = vocabulary.intern(word.as_ref()));
        vocabulary
    }
}

impl PartialEq for Vocabulary {
    fn eq(&self, other: &Self) -> bool {
        self.ends == other.ends && self.text == other.text
    }
}

impl Eq for Vocabulary {}

impl std::fmt::Debug for Vocabulary {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_list().entries(self.iter()).finish()
    }
}

/// The strings joined together, and their lengths.
#[cfg(feature = "serde")]
impl serde::Serialize for Vocabulary {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.text, Vec::from_iter(self.iter().map(str::len))).serialize(serializer)
    }
}

#[cfg(feature = "serde")]
impl<'de> serde::Deserialize<'de> for Vocabulary {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (text, lengths) = <(String, Vec<usize>)>::deserialize(deserializer)?;
        let fault = || serde::de::Error::custom("a vocabulary has wrong lengths or repeats");
        let (mut vocabulary, mut rest) = (Self::with_capacity(lengths.len()), text.as_str());
        for (id, length) in (0..).zip(lengths) {
            let word;
            (word, rest) = rest.split_at_checked(length).ok_or_else(fault)?;
            if vocabulary.intern(word) != id {
                return Err(fault());
            }
        }
        if rest.is_empty() { Ok(vocabulary) } else { Err(fault()) }
    }
}
