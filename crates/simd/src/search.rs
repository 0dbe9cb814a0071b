//! Searching text.

use fearless_simd::{Simd, SimdBase, SimdMask};

use crate::dispatch;

/// The offset of every one of the `wanted` bytes. It suits bytes as dense as the separators of a
/// table, where a search that restarts at each would be slow.
pub fn find_bytes<const N: usize>(bytes: &[u8], wanted: [u8; N]) -> Vec<usize> {
    dispatch!(simd => find(simd, bytes, wanted))
}

#[inline(always)]
fn find<S: Simd, const N: usize>(simd: S, bytes: &[u8], wanted: [u8; N]) -> Vec<usize> {
    // How many there are in a chunk is unpredictable. So they are written in runs of a fixed
    // length, and the next chunk overwrites the surplus.
    const RUN: usize = 12;
    let (chunks, rest) = bytes.as_chunks::<64>();
    let mut offsets = Vec::with_capacity(bytes.len() / 6);
    for (first, chunk) in (0..).step_by(64).zip(chunks) {
        let mut bits = 0;
        for start in (0..64).step_by(S::u8s::LEN) {
            let part = S::u8s::from_slice(simd, &chunk[start..][..S::u8s::LEN]);
            for byte in wanted {
                bits |= part.simd_eq(byte).to_bitmask() << start;
            }
        }
        let end = offsets.len() + bits.count_ones() as usize;
        while offsets.len() < end {
            let mut run = [first; RUN];
            for offset in &mut run {
                *offset += bits.trailing_zeros() as usize;
                bits &= bits.wrapping_sub(1);
            }
            offsets.extend_from_slice(&run);
        }
        offsets.truncate(end);
    }
    let last = bytes.len() - rest.len()..bytes.len();
    offsets.extend(last.filter(|&at| wanted.contains(&bytes[at])));
    offsets
}
