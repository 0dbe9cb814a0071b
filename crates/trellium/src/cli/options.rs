//! Options and value parsers that several commands share.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use trellium::io::{Decimal, TableOptions, parse_number};

#[derive(clap::Args)]
#[command(next_help_heading = "Tables (detected unless given)")]
#[command(about = None, long_about = None)]
pub(super) struct TableArguments {
    /// What separates cells: one character, `tab` or `space`
    #[arg(long, value_name = "CHARACTER", value_parser = separator)]
    separator: Option<u8>,
    /// Whether the first row names the columns; if not, they are called 1, 2, 3 …
    #[arg(long, value_name = "yes|no", hide_possible_values = true, value_parser = yes_or_no())]
    header: Option<bool>,
    /// The number of lines above the table
    #[arg(long, value_name = "N")]
    skip: Option<usize>,
    /// Whether quotes enclose cells; if not, they are text
    #[arg(long, value_name = "yes|no", hide_possible_values = true, value_parser = yes_or_no())]
    quotes: Option<bool>,
    /// The mark between thousands: one character, `space` or `none`
    #[arg(long, value_name = "CHARACTER", value_parser = thousands)]
    thousands: Option<char>,
    /// The decimal mark
    #[arg(long, value_name = "point|comma", hide_possible_values = true)]
    #[arg(value_parser = ["point", "comma"])]
    decimal: Option<String>,
}

impl TableArguments {
    pub(super) fn options(&self) -> TableOptions {
        let mark = |name: &str| if name == "comma" { Decimal::Comma } else { Decimal::Point };
        let options = TableOptions::new();
        let options = self.separator.into_iter().fold(options, TableOptions::separator);
        let options = self.header.into_iter().fold(options, TableOptions::header);
        let options = self.skip.into_iter().fold(options, TableOptions::skip);
        let options = self.quotes.into_iter().fold(options, TableOptions::quotes);
        let options =
            self.decimal.as_deref().map(mark).into_iter().fold(options, TableOptions::decimal);
        self.thousands.into_iter().fold(options, TableOptions::thousands)
    }
}

fn yes_or_no() -> impl TypedValueParser<Value = bool> {
    PossibleValuesParser::new(["yes", "no"]).map(|word| word == "yes")
}

fn thousands(text: &str) -> Result<char, &'static str> {
    match text {
        "space" => Ok(' '),
        "none" => Ok('\0'),
        _ => text
            .parse()
            .ok()
            .filter(|mark: &char| !mark.is_alphanumeric())
            .ok_or("expected one mark, `space` or `none`"),
    }
}

fn separator(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        b"space" => Ok(b' '),
        &[mark] if mark != b'"' && mark != b'\n' => Ok(mark),
        _ => Err("expected one ASCII character, `tab` or `space`"),
    }
}

/// Parses a penalty or tolerance.
pub(super) fn non_negative(text: &str) -> Result<f64, &'static str> {
    parse_number(text).filter(|&number| number >= 0.0).ok_or("expected a number, 0 or more")
}

/// Parses a count that cannot be 0.
pub(super) fn positive(text: &str) -> Result<usize, &'static str> {
    text.parse().ok().filter(|&count| count > 0).ok_or("expected a whole number, 1 or more")
}
