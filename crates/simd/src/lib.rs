//! Vector instructions chosen at run time, and the arithmetic that every kernel needs.
//!
//! ```
//! let mut values = [0.0_f64, 1.0, f64::NEG_INFINITY];
//! trellium_simd::exp_in_place(&mut values);
//! assert_eq!((values[0], values[2]), (1.0, 0.0));
//! assert!((values[1] - std::f64::consts::E).abs() < 1e-15);
//!
//! trellium_simd::axpy(2.0, &[1.0, 0.0, 4.0], &mut values);
//! assert_eq!(trellium_simd::dot(&values, &[1.0, 0.0, 1.0]), 11.0);
//! ```
//!
//! A kernel is an `#[inline(always)]` function, generic over [`Simd`] and entered through
//! [`dispatch!`]. The environment variable `TRELLIUM_SIMD` (`portable`, `avx2` or `avx512`) caps
//! the instruction set.

mod aligned;
mod array;
mod instruction_set;
mod math;
mod real;
mod search;
mod slices;

pub use aligned::{Aligned, HUGE_PAGE, padded, paged_zeros, reserve_paged};
pub use array::Array;
pub use fearless_simd::{Select, Simd, SimdBase, SimdFloat, SimdInt, SimdMask};
pub use instruction_set::{InstructionSet, on_every_instruction_set};
pub use math::{exp, exponent, ln, reciprocal_power_of_two};
pub use real::{
    Real, Vector, lanes, load, load_or, prefetch, splat, store, store_clipped, transpose,
};
pub use search::find_bytes;
pub use slices::{axpy, dot, exp_in_place, ln_in_place, softmax};

#[doc(hidden)]
pub use fearless_simd::dispatch as dispatch_at_level;

/// Runs an expression with a [`Simd`] token for [`InstructionSet::current`]. With `for bytes,`
/// in front, it is the narrowest good set whose vectors hold that many bytes: half-empty vectors
/// only add latency.
#[macro_export]
macro_rules! dispatch {
    (for $bytes:expr, $simd:ident => $body:expr) => {
        $crate::dispatch_at_level!($crate::InstructionSet::current().level_for($bytes), $simd => $body)
    };
    ($simd:ident => $body:expr) => {
        $crate::dispatch_at_level!($crate::InstructionSet::current().level(), $simd => $body)
    };
}
