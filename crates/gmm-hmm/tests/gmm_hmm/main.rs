//! The GMM-HMM against a textbook twin, enumeration, and data that is hard to fit.

mod defaults;
mod degenerate;
mod em;
mod families;
#[cfg(feature = "files")]
mod files;
mod inference;
mod recovery;
mod support;
mod textbook;
