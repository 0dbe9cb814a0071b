//! The crate against plain implementations.

mod sparse;
