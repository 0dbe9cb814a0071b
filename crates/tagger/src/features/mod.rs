//! From tokens to numbered features.

mod encoder;
mod function;
mod grid;
mod lexicon;
mod table;
mod templates;

pub use encoder::Encoder;
pub use templates::Templates;
