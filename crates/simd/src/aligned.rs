//! Buffers that suit cache lines and pages.

use std::ops::{Deref, DerefMut};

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

/// A slice that starts on a cache line, so that no vector in it straddles two.
#[derive(Debug, Default)]
pub struct Aligned<F> {
    storage: Vec<F>,
    start: usize,
    len: usize,
}

impl<F: Real> Aligned<F> {
    /// `len` zeros. The system supplies the pages as they are first touched.
    pub fn zeros(len: usize) -> Self {
        let spare = LINE / size_of::<F>();
        let storage = vec![F::ZERO; len + spare];
        let start = storage.as_ptr().align_offset(LINE).min(spare);
        Self { storage, start, len }
    }

    /// `len` copies of `value`.
    pub fn filled(len: usize, value: F) -> Self {
        let mut buffer = Self::zeros(len);
        buffer.fill(value);
        buffer
    }

    /// Sets the length for use as scratch space: the contents are then unspecified.
    #[inline]
    pub fn reuse(&mut self, len: usize) -> &mut [F] {
        if self.start + len > self.storage.len() {
            *self = Self::zeros(len.max(self.storage.len() * 3 / 2));
        }
        self.len = len;
        self
    }
}

impl<F: Real> From<&[F]> for Aligned<F> {
    fn from(values: &[F]) -> Self {
        let mut buffer = Self::zeros(values.len());
        buffer.copy_from_slice(values);
        buffer
    }
}

impl<F: Real> Clone for Aligned<F> {
    fn clone(&self) -> Self {
        Self::from(&**self)
    }
}

impl<F> Deref for Aligned<F> {
    type Target = [F];

    #[inline(always)]
    fn deref(&self) -> &[F] {
        &self.storage[self.start..self.start + self.len]
    }
}

impl<F> DerefMut for Aligned<F> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [F] {
        &mut self.storage[self.start..self.start + self.len]
    }
}
