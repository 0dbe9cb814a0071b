//! Strings numbered in the order they are first seen.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::hint::select_unpredictable;
use std::ops::Index;
use std::slice::from_ref;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use trellium_simd::prefetch;

use crate::Block;

/// The look-ups whose waits for memory overlap.
const BATCH: usize = 128;

/// A set of strings with ids 0, 1, 2 … in order of arrival. `vocabulary[id]` gives the string.
///
/// It is saved as the strings joined together, and their lengths.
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

    /// An empty vocabulary with room for `count` strings.
    pub fn with_capacity(count: usize) -> Self {
        let slots = HashTable::with_capacity(count);
        Self { ends: Vec::with_capacity(count), slots, ..Self::default() }
    }

    /// An empty vocabulary with room for the feature names that a `block` of items usually has.
    pub fn for_block(block: &Block) -> Self {
        Self::with_capacity((block.text.len() / 20).min(14_000))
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
        string(&self.text, &self.ends, id)
    }
}

#[inline]
fn string<'a>(text: &'a str, ends: &[usize], id: u32) -> &'a str {
    &text[id.checked_sub(1).map_or(0, |before| ends[before as usize])..ends[id as usize]]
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

#[derive(Serialize, Deserialize)]
struct Saved<'a> {
    #[serde(borrow)]
    text: Cow<'a, str>,
    lengths: Vec<usize>,
}

impl Saved<'_> {
    fn restore(self) -> Option<Vocabulary> {
        let (text, mut ends, mut end) = (&*self.text, self.lengths, 0_usize);
        for length in &mut ends {
            end = end.checked_add(*length).filter(|&end| text.is_char_boundary(end))?;
            *length = end;
        }
        // Distinct strings take a byte each, but for the empty one.
        (end == text.len() && ends.len() <= end + 1).then_some(())?;
        let hasher = RandomState::default();
        let (slots, text) = rayon::join(|| index(text, &ends, &hasher), || text.to_owned());
        Some(Vocabulary { text, ends, slots: slots?, hasher })
    }
}

/// The slots of the strings in `text` that stop at the `ends`, unless one is repeated.
fn index(text: &str, ends: &[usize], hasher: &RandomState) -> Option<HashTable<Slot>> {
    let (mut slots, mut all_differ) = (HashTable::with_capacity(ends.len()), true);
    let strings = (0..ends.len()).map(|id| string(text, ends, id as u32));
    in_batches(strings, hasher, |words, keys, hashes| {
        // The table lays its slots out downwards, so any one of them tells where the others will go.
        let known = slots.iter_buckets().next().and_then(|at| Some((at, slots.get_bucket(at)?)));
        if let Some((at, slot)) = known {
            let home = |hash: u64| hash as usize & (slots.num_buckets() - 1);
            hashes.iter().for_each(|&hash| prefetch(from_ref(slot), at.wrapping_sub(home(hash))));
        }
        for ((&word, &key), &hash) in words.iter().zip(keys).zip(hashes) {
            let is_same = |slot: &Slot| slot.key == key && string(text, ends, slot.id) == word;
            all_differ = all_differ && slots.find(hash, is_same).is_none();
            if all_differ {
                let slot = Slot { key, id: slots.len() as u32 };
                slots.insert_unique(hash, slot, |slot| slot.key.hash(hasher));
            }
        }
    });
    all_differ.then_some(slots)
}

impl Serialize for Vocabulary {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let lengths = self.iter().map(str::len).collect();
        Saved { text: Cow::Borrowed(&self.text), lengths }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Vocabulary {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let fault = || serde::de::Error::custom("a vocabulary has wrong lengths or repeats");
        Saved::deserialize(deserializer)?.restore().ok_or_else(fault)
    }
}
