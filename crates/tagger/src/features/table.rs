//! The features of one template, keyed by the numbers of its cells' values.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// Tuples of one length, numbered in order of arrival.
#[derive(Clone, Debug)]
pub(super) struct Table {
    arity: usize,
    pub(super) tuples: Vec<u32>,
    /// A tuple's first two values, which for most is all of it, and its number.
    slots: HashTable<([u32; 2], u32)>,
    hasher: RandomState,
}

impl Table {
    /// A table of the `tuples`, joined. `arity` is at least 1.
    pub(super) fn new(arity: usize, tuples: &[u32]) -> Self {
        let slots = HashTable::with_capacity(tuples.len() / arity);
        let mut table = Self {
            arity,
            tuples: Vec::with_capacity(tuples.len()),
            slots,
            hasher: RandomState::default(),
        };
        tuples.chunks_exact(arity).for_each(|tuple| table.insert(tuple));
        table
    }

    pub(super) fn len(&self) -> usize {
        self.slots.len()
    }

    pub(super) fn tuple(&self, id: usize) -> &[u32] {
        &self.tuples[id * self.arity..][..self.arity]
    }

    #[inline(always)]
    pub(super) fn find(&self, tuple: &[u32]) -> Option<u32> {
        let matches = |&(head, id): &([u32; 2], u32)| {
            head == head_of(tuple) && (tuple.len() <= 2 || self.tuple(id as usize).iter().eq(tuple))
        };
        self.slots.find(hash(&self.hasher, tuple), matches).map(|slot| slot.1)
    }

    #[inline(always)]
    pub(super) fn insert(&mut self, tuple: &[u32]) {
        if self.find(tuple).is_none() {
            let Self { arity, tuples, slots, hasher } = self;
            tuple.iter().for_each(|&value| tuples.push(value));
            let rehash =
                |slot: &(_, u32)| hash(hasher, &tuples[slot.1 as usize * *arity..][..*arity]);
            slots.insert_unique(hash(hasher, tuple), (head_of(tuple), slots.len() as u32), rehash);
        }
    }
}

#[inline(always)]
fn head_of(tuple: &[u32]) -> [u32; 2] {
    [tuple[0], tuple.get(1).copied().unwrap_or(0)]
}

#[inline(always)]
fn hash(hasher: &RandomState, tuple: &[u32]) -> u64 {
    hasher.hash_one(tuple.iter().fold(0_u64, |key, &value| key.rotate_left(21) ^ u64::from(value)))
}
