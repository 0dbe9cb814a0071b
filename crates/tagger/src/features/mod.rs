//! From tokens to numbered features.

mod cell;
mod edges;
mod encoder;
mod extras;
mod function;
mod gazetteer;
mod grid;
mod lexicon;
mod table;
mod templates;

pub use encoder::Encoder;
pub(crate) use extras::Extras;
pub(crate) use function::class;
pub use gazetteer::Gazetteer;
pub use templates::Templates;
