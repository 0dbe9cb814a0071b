//! Corpus files: telling their format, reading them, and writing them back with labels.

mod assignment;
mod choices;
mod columns;
mod contents;
mod detect;
mod dialect;
mod entities;
mod items;
mod limits;
mod objects;
mod reader;
mod roles;
mod running_text;
mod sample;
mod tagged;
mod texts;
mod treebank;

pub use reader::Reader;
pub use tagged::Tagged;
