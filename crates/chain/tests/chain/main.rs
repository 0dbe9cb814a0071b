//! The chain kernels against enumeration and against hand-worked cases.

mod enumeration;
mod extremes;
