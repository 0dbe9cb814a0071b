//! `f32` and `f64` under one name, and moving them in and out of vectors.

use fearless_simd::{Simd, SimdBase, SimdFloatElement};

/// `f32` or `f64`.
pub trait Real: SimdFloatElement + bytemuck::Pod + Send + Sync + 'static {
    /// 0.
    const ZERO: Self;
    /// 1.
    const ONE: Self;
    /// +∞.
    const INFINITY: Self;
    /// −∞.
    const NEG_INFINITY: Self;
    /// Whether this is `f32`.
    const SINGLE: bool;

    /// The nearest value to `value`.
    fn of(value: f64) -> Self;
    /// This value, exactly.
    fn widen(self) -> f64;
}

macro_rules! real {
    ($type:ty) => {
        impl Real for $type {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const INFINITY: Self = <$type>::INFINITY;
            const NEG_INFINITY: Self = <$type>::NEG_INFINITY;
            const SINGLE: bool = size_of::<$type>() == 4;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as $type
            }

            #[inline(always)]
            fn widen(self) -> f64 {
                self.into()
            }
        }
    };
}
real!(f32);
real!(f64);

/// The widest vector of `F` in the instruction set `S`.
pub type Vector<F, S> = <F as SimdFloatElement>::Native<S>;

/// The number of values in a [`Vector`].
#[inline(always)]
pub fn lanes<F: Real, S: Simd>(_: S) -> usize {
    Vector::<F, S>::LEN
}

/// A vector with `value` in every lane.
#[inline(always)]
pub fn splat<F: Real, S: Simd>(simd: S, value: F) -> Vector<F, S> {
    Vector::<F, S>::splat(simd, value)
}

/// The vector that starts at `values[at]`, and must end within `values`.
#[inline(always)]
pub fn load<F: Real, S: Simd>(simd: S, values: &[F], at: usize) -> Vector<F, S> {
    Vector::<F, S>::from_slice(simd, &values[at..at + Vector::<F, S>::LEN])
}

/// The vector that starts at `values[at]`, with `fill` in the lanes past the end of `values`.
#[inline(always)]
pub fn load_or<F: Real, S: Simd>(simd: S, values: &[F], at: usize, fill: F) -> Vector<F, S> {
    match values.get(at..at + Vector::<F, S>::LEN) {
        Some(whole) => Vector::<F, S>::from_slice(simd, whole),
        None => Vector::<F, S>::from_fn(simd, |lane| *values.get(at + lane).unwrap_or(&fill)),
    }
}

/// Writes a vector at `values[at]`. It must end within `values`.
#[inline(always)]
pub fn store<S: Simd, V: SimdBase<S>>(vector: V, values: &mut [V::Element], at: usize) {
    vector.store_slice(&mut values[at..at + V::LEN]);
}

/// Writes a vector at `values[at]`, less the lanes past the end of `values`.
#[inline(always)]
pub fn store_clipped<S: Simd, V: SimdBase<S>>(vector: V, values: &mut [V::Element], at: usize) {
    if at + V::LEN <= values.len() {
        store(vector, values, at);
    } else {
        let lanes = vector.to_array();
        values[at..].iter_mut().zip(lanes).for_each(|(value, lane)| *value = lane);
    }
}

/// Transposes the square that the first `V::LEN` vectors make.
#[inline(always)]
pub fn transpose<S: Simd, V: SimdBase<S>, const N: usize>(square: &mut [V; N]) {
    for _ in 0..V::LEN.ilog2() {
        let before = *square;
        for i in 0..V::LEN / 2 {
            (square[2 * i], square[2 * i + 1]) = before[i].interleave(before[i + V::LEN / 2]);
        }
    }
}

/// Asks the CPU to start loading the cache line of `values[at]`. Any `at` is harmless.
#[inline(always)]
#[cfg_attr(target_arch = "x86_64", expect(unsafe_code))]
pub fn prefetch<T>(values: &[T], at: usize) {
    let _address = values.as_ptr().wrapping_add(at);
    // SAFETY: a prefetch never faults and reads nothing that the program sees, and every x86-64 CPU
    // has SSE.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}
