//! The vector kernels: emission scores and weighted moments, a block of frames at a time.
//!
//! Complete frames are scored with a frame in each lane. Moments, and everything about frames
//! with missing values, have a component in each lane: all components see the same gaps.

mod emissions;
mod gaps;
mod gaussian;
mod layout;
mod moments;

use fearless_simd::{Simd, SimdBase, SimdFloat, f64x8};

pub(crate) use emissions::Emissions;
pub(crate) use moments::{Accumulator, Centres, Moments};

/// The frames in a block. Their rows stay in the first-level cache.
pub(crate) const BLOCK: usize = 32;
/// The components in a group.
const GROUP: usize = 8;
/// With no more components than this, vectors are half as wide.
const HALF: usize = GROUP / 2;
/// Squared distances stop here, so that every frame has a finite score under every state.
const FARTHEST: f64 = 1e200;

/// One value for each frame of a block.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub(crate) struct Row([f64; BLOCK]);

/// One value for each component of a group.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
struct Lanes([f64; GROUP]);

impl Lanes {
    /// `value` of each component of a group. Spare lanes repeat the last of all `components`.
    fn gather(group: usize, components: usize, value: impl Fn(usize) -> f64) -> Self {
        Self(std::array::from_fn(|lane| value((group * GROUP + lane).min(components - 1))))
    }

    #[inline(always)]
    fn get<S: Simd>(&self, simd: S) -> f64x8<S> {
        f64x8::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    fn set<S: Simd>(&mut self, vector: f64x8<S>) {
        vector.store_array(&mut self.0);
    }

    /// Adds a `vector` to as many lanes as it has.
    #[inline(always)]
    fn add<S: Simd, V: SimdFloat<S, Element = f64>>(&mut self, simd: S, vector: V) {
        let own = &mut self.0[..V::LEN];
        (V::from_slice(simd, own) + vector).store_slice(own);
    }
}

/// The buffers of one thread's kernels.
#[derive(Debug, Default)]
pub(crate) struct Scratch {
    /// The block, with a row for each column of the data.
    columns: Vec<Row>,
    /// The same, less one component's mean.
    centred: Vec<Row>,
    /// A row for each state.
    states: Vec<Row>,
    /// A row for each component, where the caller does not keep them.
    densities: Vec<Row>,
    /// For each group and frame, the posteriors of the group's components.
    posteriors: Vec<[Lanes; BLOCK]>,
    /// The block's frames that have missing values.
    incomplete: Vec<usize>,
    conditional: gaps::Conditional,
}

impl Scratch {
    /// Lists the incomplete frames of a block.
    #[inline(always)]
    fn find_gaps(&mut self, block: &[f64], dimensions: usize) {
        self.incomplete.clear();
        if block.iter().fold(false, |any, value| any | value.is_nan()) {
            let frames = block.chunks_exact(dimensions).enumerate();
            let gapped = frames.filter(|(_, frame)| frame.iter().any(|value| value.is_nan()));
            self.incomplete.extend(gapped.map(|(at, _)| at));
        }
    }
}
