//! The features of one template, keyed by the numbers of its cells' values.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use trellium_simd::{Array, prefetch};
use trellium_text::HashIndex;

/// A value or feature that training did not see.
pub(super) const UNSEEN: u32 = u32::MAX;

/// Distinct tuples of one length, as they are collected.
pub(super) struct Collector {
    arity: usize,
    tuples: Vec<u32>,
    numbers: HashTable<u32>,
    hasher: RandomState,
}

impl Collector {
    /// `arity` is at least 1.
    pub(super) fn new(arity: usize) -> Self {
        Self { arity, tuples: Vec::new(), numbers: HashTable::new(), hasher: Default::default() }
    }

    /// The number of `tuple`, which is added if it is new.
    #[inline(always)]
    pub(super) fn insert(&mut self, tuple: &[u32]) -> u32 {
        let Self { arity, tuples, numbers, hasher } = self;
        let own = hasher.hash_one(key(tuple));
        if let Some(&id) = numbers.find(
            own,
            #[inline(always)]
            |&id| holds(tuples, id, tuple),
        ) {
            return id;
        }
        tuple.iter().for_each(|&value| tuples.push(value));
        let rehash = |&id: &u32| hasher.hash_one(key(&tuples[id as usize * *arity..][..*arity]));
        *numbers.insert_unique(own, numbers.len() as u32, rehash).get()
    }

    pub(super) fn finish(self) -> Table {
        Table::new(self.arity, self.tuples)
    }
}

/// Distinct tuples of one length, numbered from 0, as a model keeps them.
#[derive(Clone, Debug)]
pub(super) struct Table {
    arity: usize,
    pub(super) tuples: Array<u32>,
    pub(super) index: HashIndex,
}

impl Table {
    /// A table of the `tuples`, joined.
    pub(super) fn new(arity: usize, tuples: Vec<u32>) -> Self {
        let index = HashIndex::new(&Vec::from_iter(tuples.chunks_exact(arity).map(hash)));
        Self { arity, tuples: tuples.into(), index }
    }

    /// A saved table, unless its arrays disagree in length.
    pub(super) fn from_parts(
        arity: usize,
        tuples: Array<u32>,
        slots: Array<[u32; 8]>,
    ) -> Option<Self> {
        Some(Self { arity, index: HashIndex::from_slots(slots, tuples.len() / arity)?, tuples })
    }

    pub(super) fn len(&self) -> usize {
        self.tuples.len() / self.arity
    }

    #[inline(always)]
    pub(super) fn tuple(&self, id: u32) -> &[u32] {
        &self.tuples[id as usize * self.arity..][..self.arity]
    }

    /// The first of three steps of a look-up. Each asks for the memory that the next one reads, and so
    /// runs on many tuples before the next begins.
    #[inline(always)]
    pub(super) fn hash(&self, tuple: &[u32]) -> u64 {
        let hash = hash(tuple);
        self.index.prefetch(hash);
        hash
    }

    /// The number that most likely has this [`hash`](Self::hash).
    #[inline(always)]
    pub(super) fn guess(&self, hash: u64) -> u32 {
        let guess = self.index.guess(hash);
        prefetch(&self.tuples, (guess as usize * self.arity).min(self.tuples.len()));
        guess
    }

    /// The number of `tuple`, given its hash and its [`guess`](Self::guess).
    #[inline(always)]
    pub(super) fn confirm(&self, hash: u64, guess: u32, tuple: &[u32]) -> Option<u32> {
        self.index.confirm(
            hash,
            guess,
            #[inline(always)]
            |id| holds(&self.tuples, id, tuple),
        )
    }
}

#[inline(always)]
fn holds(tuples: &[u32], id: u32, tuple: &[u32]) -> bool {
    let own = &tuples[id as usize * tuple.len()..][..tuple.len()];
    own.iter().zip(tuple).all(|(own, value)| own == value)
}

#[inline(always)]
fn key(tuple: &[u32]) -> u64 {
    tuple.iter().fold(0, |key, &value| key.rotate_left(21) ^ u64::from(value))
}

/// Saved tables depend on this function.
#[inline(always)]
fn hash(tuple: &[u32]) -> u64 {
    let product = u128::from(key(tuple) ^ 0x243F_6A88_85A3_08D3) * 0x9E37_79B9_7F4A_7C15;
    ((product >> 64) as u64 ^ product as u64).wrapping_mul(0xD134_2543_DE82_EF95)
}
