//! Buffers that suit cache lines and pages.

use std::ops::{Deref, DerefMut};

use aligned_vec::{AVec, ConstAlign};

use crate::Real;

const LINE: usize = 64;
/// The bytes in a huge page, each of which starts at a multiple of this.
pub const HUGE_PAGE: usize = 2 << 20;

/// `count` rounded up to whole cache lines of `F`, and so to whole vectors of any width.
#[inline(always)]
pub fn padded<F>(count: usize) -> usize {
    count.next_multiple_of(LINE / size_of::<F>())
}

/// `len` zeros, on [huge pages](reserve_paged).
pub fn paged_zeros<T: bytemuck::Zeroable>(len: usize) -> Vec<T> {
    let zeros = bytemuck::zeroed_vec(len);
    ask_for_huge_pages(&zeros);
    zeros
}

/// Makes room for `more` values, on huge pages where the system has them. Those save most of the page faults, and of
/// the misses in translating addresses when a table is read at random.
#[inline]
pub fn reserve_paged<T>(values: &mut Vec<T>, more: usize) {
    if more > values.capacity() - values.len() {
        values.reserve(more);
        ask_for_huge_pages(values);
    }
}

#[cfg_attr(target_os = "linux", expect(unsafe_code))]
fn ask_for_huge_pages<T>(_values: &Vec<T>) {
    #[cfg(target_os = "linux")]
    if let bytes @ HUGE_PAGE.. = _values.capacity() * size_of::<T>() {
        let start = _values.as_ptr().cast::<u8>().cast_mut();
        // SAFETY: the range is the pages that the vector's allocation lies on, and this advice changes no contents.
        unsafe {
            let before = start.addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            libc::madvise(start.wrapping_sub(before).cast(), before + bytes, libc::MADV_HUGEPAGE);
        }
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
