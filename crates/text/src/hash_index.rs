//! A hash table that is one flat array, so that a saved model can hold it as it is used.

use trellium_simd::{Array, prefetch};

/// The slots that are compared at once: half a cache line.
const BUCKET: usize = 8;
/// The mean number of ids in a bucket.
const LOAD: usize = 5;
const EMPTY: u32 = u32::MAX;

/// Finds the ids 0, 1, 2 … of items that are kept elsewhere, by their hashes.
///
/// A slot holds an id in its low bits, and a tag from the hash in those that are left. An id whose
/// bucket is full goes to the next. The hashes and this layout are part of the saved formats.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HashIndex {
    slots: Array<[u32; BUCKET]>,
    len: u32,
    /// The bits of a slot that hold the tag.
    tag_mask: u32,
}

impl HashIndex {
    /// An index of distinct items with these `hashes`, of which there are fewer than 2³².
    pub fn new(hashes: &[u64]) -> Self {
        let buckets = hashes.len() / LOAD + 1;
        let (mut slots, tag_mask) = (vec![[EMPTY; BUCKET]; buckets], tag_mask(hashes.len() as u32));
        let mut filled = vec![0_u8; buckets];
        for (id, &hash) in hashes.iter().enumerate() {
            prefetch(&slots, home(*hashes.get(id + 16).unwrap_or(&0), buckets));
            let mut bucket = home(hash, buckets);
            while usize::from(filled[bucket]) == BUCKET {
                bucket = (bucket + 1) % buckets;
            }
            slots[bucket][usize::from(filled[bucket])] = hash as u32 & tag_mask | id as u32;
            filled[bucket] += 1;
        }
        Self { slots: slots.into(), len: hashes.len() as u32, tag_mask }
    }

    /// The index of `len` items with these [`slots`](Self::slots), unless their number is wrong.
    /// Whatever they hold, a look-up ends, and gives only ids below `len`.
    pub fn from_slots(slots: Array<[u32; BUCKET]>, len: usize) -> Option<Self> {
        if slots.len() != len / LOAD + 1 {
            return None;
        }
        let len = u32::try_from(len).ok()?;
        Some(Self { slots, len, tag_mask: tag_mask(len) })
    }

    /// The table, for saving.
    pub fn slots(&self) -> &[[u32; BUCKET]] {
        &self.slots
    }

    /// The first of three steps of a look-up, each of which should run on many items before the next
    /// begins: it asks for the memory that [`guess`](Self::guess) reads.
    #[inline(always)]
    pub fn prefetch(&self, hash: u64) {
        prefetch(&self.slots, home(hash, self.slots.len()));
    }

    /// The id that most likely has this `hash`, found without a branch. It is the number of items or
    /// more if the hash's own bucket has none.
    #[inline(always)]
    pub fn guess(&self, hash: u64) -> u32 {
        let (bucket, tag) =
            (&self.slots[home(hash, self.slots.len())], hash as u32 & self.tag_mask);
        bucket.iter().fold(u32::MAX, |least, slot| least.min(slot ^ tag))
    }

    /// The id with this `hash` for which `is_item` holds, given the hash's [`guess`](Self::guess).
    #[inline(always)]
    pub fn confirm(&self, hash: u64, guess: u32, is_item: impl Fn(u32) -> bool) -> Option<u32> {
        if guess < self.len {
            if is_item(guess) {
                return Some(guess);
            }
        } else if self.slots[home(hash, self.slots.len())][BUCKET - 1] == EMPTY {
            return None;
        }
        self.find(hash, is_item)
    }

    /// The id with this `hash` for which `is_item` holds.
    #[inline(never)]
    pub fn find(&self, hash: u64, is_item: impl Fn(u32) -> bool) -> Option<u32> {
        let (before, after) = self.slots.split_at(home(hash, self.slots.len()));
        let slots = after.as_flattened().iter().chain(before.as_flattened());
        let ids = slots.take_while(|&&slot| slot != EMPTY);
        ids.map(|slot| slot ^ hash as u32 & self.tag_mask).find(|&id| id < self.len && is_item(id))
    }
}

/// No id has all of the other bits set, so no slot in use equals [`EMPTY`].
fn tag_mask(len: u32) -> u32 {
    !u32::MAX.unbounded_shr(len.leading_zeros())
}

#[inline(always)]
fn home(hash: u64, buckets: usize) -> usize {
    (((hash >> 32) * buckets as u64) >> 32) as usize
}
