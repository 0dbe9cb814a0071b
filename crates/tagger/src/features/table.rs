//! The features of one template, keyed by the numbers of its cells' values.

use std::hash::BuildHasher;
use std::hint::select_unpredictable;
use std::slice::from_ref;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use trellium_simd::prefetch;

/// A value or feature that training did not see.
pub(super) const UNSEEN: u32 = u32::MAX;

/// Tuples of one length, numbered in order of arrival.
#[derive(Clone, Debug)]
pub(super) struct Table {
    arity: usize,
    pub(super) tuples: Vec<u32>,
    numbers: HashTable<u32>,
    hasher: RandomState,
}

impl Table {
    /// An empty table. `arity` is at least 1.
    pub(super) fn new(arity: usize) -> Self {
        Self { arity, tuples: Vec::new(), numbers: HashTable::new(), hasher: Default::default() }
    }

    /// A table of the `tuples`, joined, unless one is cut off or repeats.
    pub(super) fn of(arity: usize, tuples: Vec<u32>) -> Option<Self> {
        let count = tuples.len() / arity;
        let mut table =
            Self { tuples, numbers: HashTable::with_capacity(count), ..Self::new(arity) };
        for id in 0..count as u32 {
            let (hash, tuple) = (table.hash(table.tuple(id)), table.tuple(id));
            table.find(hash, tuple).is_none().then(|| table.number_next(hash))?;
        }
        (table.tuples.len() == count * arity).then_some(table)
    }

    pub(super) fn len(&self) -> usize {
        self.numbers.len()
    }

    #[inline(always)]
    pub(super) fn tuple(&self, id: u32) -> &[u32] {
        &self.tuples[id as usize * self.arity..][..self.arity]
    }

    /// The first of three steps of a look-up: the bucket that most likely holds `tuple`, and
    /// [`UNSEEN`] only if none does. Each step asks for the memory that the next one reads, and so
    /// runs on many tuples before the next begins.
    #[inline(always)]
    pub(super) fn bucket(&self, tuple: &[u32]) -> u32 {
        let bucket = self.numbers.find_bucket_index(self.hash(tuple), |_| true);
        let number = bucket.and_then(|bucket| self.numbers.get_bucket(bucket));
        number.into_iter().for_each(|number| prefetch(from_ref(number), 0));
        bucket.map_or(UNSEEN, |bucket| bucket as u32)
    }

    /// The number in a [`bucket`](Self::bucket).
    #[inline(always)]
    pub(super) fn guess(&self, bucket: u32) -> u32 {
        let guess = *self.numbers.get_bucket(bucket as usize).unwrap_or(&UNSEEN);
        prefetch(
            &self.tuples,
            select_unpredictable(guess == UNSEEN, 0, guess) as usize * self.arity,
        );
        guess
    }

    /// The number of `tuple`, given its [`guess`](Self::guess).
    #[inline(always)]
    pub(super) fn confirm(&self, guess: u32, tuple: &[u32]) -> Option<u32> {
        match guess {
            UNSEEN => None,
            _ if self.holds(guess, tuple) => Some(guess),
            _ => self.find(self.hash(tuple), tuple),
        }
    }

    #[inline(always)]
    pub(super) fn insert(&mut self, tuple: &[u32]) {
        let hash = self.hash(tuple);
        if self.find(hash, tuple).is_none() {
            tuple.iter().for_each(|&value| self.tuples.push(value));
            self.number_next(hash);
        }
    }

    #[inline(always)]
    fn number_next(&mut self, next: u64) {
        let Self { arity, tuples, numbers, hasher } = self;
        let rehash = |&id: &u32| hash(hasher, &tuples[id as usize * *arity..][..*arity]);
        numbers.insert_unique(next, numbers.len() as u32, rehash);
    }

    #[inline(always)]
    fn find(&self, hash: u64, tuple: &[u32]) -> Option<u32> {
        self.numbers
            .find(
                hash,
                #[inline(always)]
                |&id| self.holds(id, tuple),
            )
            .copied()
    }

    #[inline(always)]
    fn holds(&self, id: u32, tuple: &[u32]) -> bool {
        let own = &self.tuples[id as usize * tuple.len()..][..tuple.len()];
        own.iter().zip(tuple).all(|(own, value)| own == value)
    }

    #[inline(always)]
    fn hash(&self, tuple: &[u32]) -> u64 {
        hash(&self.hasher, tuple)
    }
}

#[inline(always)]
fn hash(hasher: &RandomState, tuple: &[u32]) -> u64 {
    hasher.hash_one(tuple.iter().fold(0_u64, |key, &value| key.rotate_left(21) ^ u64::from(value)))
}
