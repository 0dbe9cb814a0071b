//! Moving values between their three layouts: by frame, in a [`Row`] for each column, and in
//! [`Lanes`] for each frame. They go through transpositions in registers.

use fearless_simd::{Select, Simd, SimdBase, f64x4, f64x8};
use trellium_simd::{store, store_clipped, transpose};

use super::{BLOCK, GROUP, HALF, Lanes, Row};

/// Smaller posteriors count as 0, which keeps subnormal numbers out of the products.
const NEGLIGIBLE: f64 = 1e-150;

type Square<S> = [f64x8<S>; GROUP];

#[inline(always)]
fn transposed<S: Simd>(mut square: Square<S>) -> Square<S> {
    transpose(&mut square);
    square
}

/// Eight values from `at` on, with zeros past the end.
#[inline(always)]
fn eight<S: Simd>(simd: S, values: &[f64], at: usize) -> f64x8<S> {
    match values.get(at..at + GROUP) {
        Some(whole) => f64x8::from_slice(simd, whole),
        None => clipped(values.get(at..).unwrap_or_default()).get(simd),
    }
}

#[inline(never)]
fn clipped(rest: &[f64]) -> Lanes {
    Lanes(std::array::from_fn(|lane| rest.get(lane).copied().unwrap_or(0.0)))
}

#[inline(always)]
fn flush<S: Simd, V: SimdBase<S, Element = f64>>(simd: S, posteriors: V) -> V {
    posteriors.simd_ge(V::splat(simd, NEGLIGIBLE)).select(posteriors, V::splat(simd, 0.0))
}

/// Writes a block of frames with a row for each column. Lanes past its end are 0.
#[inline(always)]
pub(super) fn to_rows<S: Simd>(simd: S, block: &[f64], rows: &mut [Row]) {
    let width = rows.len();
    for frame in (0..BLOCK).step_by(GROUP) {
        if let [only] = rows {
            store(eight(simd, block, frame), &mut only.0, frame);
            continue;
        }
        for (chunk, rows) in rows.chunks_mut(GROUP).enumerate() {
            let mut square = [f64x8::splat(simd, 0.0); GROUP];
            for (i, line) in square.iter_mut().enumerate() {
                *line = eight(simd, block, (frame + i) * width + chunk * GROUP);
            }
            let square = transposed(square);
            for (i, line) in square.iter().enumerate() {
                if let Some(row) = rows.get_mut(i) {
                    store(*line, &mut row.0, frame);
                }
            }
        }
    }
}

/// The reverse of [`to_rows`], for as many frames as `block` holds.
#[inline(always)]
pub(super) fn to_frames<S: Simd>(simd: S, rows: &[Row], block: &mut [f64]) {
    let width = rows.len();
    // A short chunk spills into the next frame, which the later stores then overwrite.
    if width <= HALF && block.len() == BLOCK * width {
        for frame in (0..BLOCK).step_by(HALF) {
            let mut square = [f64x4::splat(simd, 0.0); HALF];
            for (i, line) in square.iter_mut().enumerate() {
                *line = f64x4::from_slice(simd, &rows[i.min(width - 1)].0[frame..][..HALF]);
            }
            transpose(&mut square);
            for (i, &line) in square.iter().enumerate() {
                store_clipped(line, block, (frame + i) * width);
            }
        }
        return;
    }
    for (chunk, rows) in rows.chunks(GROUP).enumerate().rev() {
        for frame in (0..BLOCK).step_by(GROUP) {
            for (i, line) in square_of(simd, rows, frame).iter().enumerate() {
                let at = (frame + i) * width + chunk * GROUP;
                if at >= block.len() {
                    break;
                }
                store_clipped(*line, block, at);
            }
        }
    }
}

/// Eight frames of up to eight rows, frame by frame.
#[inline(always)]
fn square_of<S: Simd>(simd: S, rows: &[Row], frame: usize) -> Square<S> {
    let mut square = [f64x8::splat(simd, 0.0); GROUP];
    for (i, line) in square.iter_mut().enumerate() {
        if let Some(row) = rows.get(i) {
            *line = eight(simd, &row.0, frame);
        }
    }
    transposed(square)
}

/// Copies frames of `width` posteriors into groups. Spare lanes, and frames past the block, get values that count for nothing.
#[inline(always)]
pub(super) fn to_groups<S: Simd>(
    simd: S,
    posteriors: &[f64],
    width: usize,
    groups: &mut [[Lanes; BLOCK]],
) {
    if width <= HALF && posteriors.len() >= (BLOCK - 1) * width + HALF {
        for (frame, out) in groups[0].iter_mut().enumerate() {
            store(
                flush(simd, f64x4::from_slice(simd, &posteriors[frame * width..][..HALF])),
                &mut out.0,
                0,
            );
        }
        return;
    }
    for (group, frames) in groups.iter_mut().enumerate() {
        for (frame, out) in frames.iter_mut().enumerate() {
            out.set(flush(simd, eight(simd, posteriors, frame * width + group * GROUP)));
        }
    }
}

/// γ(component) = γ(state) · p(component | state, y), in groups, from a row for each.
#[inline(always)]
pub(super) fn spread<S: Simd>(
    simd: S,
    states: &[Row],
    shares: &[Row],
    groups: &mut [[Lanes; BLOCK]],
) {
    let mixtures = shares.len() / states.len();
    let mut rows = [Row::default(); GROUP];
    let mut owners = states.iter().flat_map(|state| std::iter::repeat_n(state, mixtures));
    for (frames, shares) in groups.iter_mut().zip(shares.chunks(GROUP)) {
        for ((row, share), state) in rows.iter_mut().zip(shares).zip(&mut owners) {
            for at in (0..BLOCK).step_by(GROUP) {
                store(
                    flush(simd, eight(simd, &share.0, at) * eight(simd, &state.0, at)),
                    &mut row.0,
                    at,
                );
            }
        }
        for (octet, frames) in frames.as_chunks_mut::<GROUP>().0.iter_mut().enumerate() {
            for (out, line) in frames.iter_mut().zip(&square_of(simd, &rows, octet * GROUP)) {
                out.set(*line);
            }
        }
    }
}
