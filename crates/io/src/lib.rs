//! Text, tables and model files, read as people really save them.
//!
//! ```
//! use trellium_io::{TableOptions, Text};
//!
//! let file = "Prices\r\n\r\nFruit;Price\r\napple;1,5\r\npear;n/a\r\nplum;cheap\r\n";
//! let text = Text::from_reader("fruit.csv", file.as_bytes(), None);
//! let table = TableOptions::new().read(text)?;
//! let price = table.header().find("price")?;
//! assert_eq!(table.row(0).number(price)?, Some(1.5));
//! assert_eq!(table.row(1).number(price)?, None);
//! assert!(table.row(2).number(price).unwrap_err().to_string().starts_with("fruit.csv:6: "));
//! # Ok::<(), trellium_io::Error>(())
//! ```
//!
//! Every reader starts from a [`Text`], so compression, encodings, line ends and accents are
//! dealt with once. [`Text::syntax`] tells the format, [`TableOptions`] the dialect and the header, and
//! [`Table::kind`] what each column holds. A tool then gives the columns their roles, in a [`Schema`].

mod block;
mod csv_writer;
mod date;
mod encoding;
mod error;
mod file_format;
mod in_order;
mod input;
mod json_lines;
mod label;
mod name;
mod output;
mod payload;
mod schema;
mod svmlight;
mod syntax;
mod table;
mod text;
mod vectors;

pub use block::Block;
pub use csv_writer::{CsvWriter, csv_cell};
pub use date::Moment;
pub use encoding::Encoding;
pub use error::{Error, FileFault, MAX_MODEL_BYTES, Remedy, Setting, Source, quoted};
pub use file_format::{FileFormat, Loaded};
pub use in_order::map_in_order;
pub use input::{files_below, read_bytes};
pub use json_lines::json_object;
pub use label::{Labels, label_key, near_twins, plain_integer, span_mark};
pub use name::Name;
pub use output::{check_output, write_atomically};
pub use payload::{Payload, PayloadWriter};
pub use schema::{ColumnRole, Schema};
pub use svmlight::SvmlightLine;
pub use syntax::Syntax;
pub use table::{
    ColumnKind, Decimal, Header, MAX_COLUMNS, Record, Row, Splitter, Table, TableOptions,
    TableReader, is_clock, is_missing, parse_number,
};
pub use text::{MAX_LINE_BYTES, Text, extension};
pub use trellium_text::tokens;
pub use vectors::{MAX_DIMENSIONS, read_vectors, read_vectors_for, write_vectors};
