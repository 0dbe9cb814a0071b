//! Buffers that suit cache lines and pages.

use std::ops::{Deref, DerefMut};

use aligned_vec::{AVec, ConstAlign};
use rayon::prelude::*;

use crate::Real;

const LINE: usize = 64;

/// `count` rounded up to whole cache lines of `F`, and so to whole vectors of any width.
#[inline(always)]
pub fn padded<F>(count: usize) -> usize {
    count.next_multiple_of(LINE / size_of::<F>())
}

/// `len` zeros, for a loop on one thread that reads them before it writes. It would wait for the
/// system twice at each page, so all threads write them first. A vast table is left to the system,
/// since most of it may never be written.
pub fn paged_zeros<F: Real>(len: usize) -> Vec<F> {
    match len * size_of::<F>() <= 64 << 20 {
        true => (0..len).into_par_iter().with_min_len(1 << 16).map(|_| F::ZERO).collect(),
        false => vec![F::ZERO; len],
    }
}

/// Scratch space that starts on a cache line, so that no vector in it straddles two.
#[derive(Clone, Debug)]
pub struct Aligned<F> {
    storage: AVec<F, ConstAlign<LINE>>,
    len: usize,
}

impl<F: Real> Aligned<F> {
    /// `len` zeros.
    pub fn zeros(len: usize) -> Self {
        Self::filled(len, F::ZERO)
    }

    /// `len` copies of `value`.
    pub fn filled(len: usize, value: F) -> Self {
        let mut storage = AVec::with_capacity(LINE, len);
        storage.resize(len, value);
        Self { storage, len }
    }

    /// Sets the length without clearing anything: the contents are then unspecified.
    #[inline]
    pub fn reuse(&mut self, len: usize) -> &mut [F] {
        if len > self.storage.len() {
            *self = Self::zeros(len.max(self.storage.len() * 9 / 8));
        }
        self.len = len;
        self
    }
}

impl<F> Default for Aligned<F> {
    fn default() -> Self {
        Self { storage: AVec::new(LINE), len: 0 }
    }
}

impl<F> Deref for Aligned<F> {
    type Target = [F];

    #[inline(always)]
    fn deref(&self) -> &[F] {
        &self.storage[..self.len]
    }
}

impl<F> DerefMut for Aligned<F> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [F] {
        &mut self.storage[..self.len]
    }
}
