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
//! dealt with once.

mod block;
mod csv_writer;
mod error;
mod file_format;
mod in_order;
mod input;
mod output;
mod payload;
mod svmlight;
mod table;
mod text;

pub use block::Block;
pub use csv_writer::CsvWriter;
pub use error::{Error, FileFault, MAX_MODEL_BYTES, Remedy, Setting, Source, quoted};
pub use file_format::FileFormat;
pub use in_order::map_in_order;
pub use output::{check_output, write_atomically};
pub use payload::{Payload, PayloadWriter};
pub use svmlight::SvmlightLine;
pub use table::{
    ColumnKind, Decimal, Header, MAX_COLUMNS, Row, Table, TableOptions, TableReader, is_missing,
    parse_number,
};
pub use text::{Encoding, MAX_LINE_BYTES, Text, extension};
pub use trellium_text::tokens;
