//! Columns of words that are modelled: symbols, and the names of known states.

use trellium_io::{Error, Labels, Table, parse_number, quoted};

use super::layout::symbol;
use super::order::Order;
use crate::{MAX_CATEGORIES, MAX_STATES};

/// The distinct words of a `column`: numbers in order of size, and then the others.
fn distinct(table: &Table, column: usize, most: usize) -> Result<Vec<String>, Error> {
    let mut words = Labels::default();
    if table.cells(column).filter_map(symbol).any(|word| words.intern(word) as usize >= most) {
        let name = quoted(&table.header().names()[column]);
        return Err(table.source().error(format!(
            "column {name} has over {most} different values; is it the right column?"
        )));
    }
    let mut words = Vec::from_iter(words.spellings().iter().map(str::to_owned));
    let number = |word: &str| parse_number(word).unwrap_or(f64::INFINITY);
    words.sort_by(|a, b| number(a).total_cmp(&number(b)).then(a.cmp(b)));
    Ok(words)
}

/// The symbols of a `column`, unless it holds only numbers.
pub(super) fn symbols(table: &Table, column: usize) -> Result<Option<Vec<String>>, Error> {
    let has_words = table.rows().any(|row| row.number(column).is_err());
    has_words.then(|| distinct(table, column, MAX_CATEGORIES)).transpose()
}

/// The known state of each frame. Unless `names` lists the states already, or the column numbers them from 0, it
/// gets the column's words in order.
pub(super) fn known_states(
    table: &Table,
    column: usize,
    order: &Order,
    names: &mut Vec<String>,
) -> Result<Vec<Option<u32>>, Error> {
    let number = |word: &str| trellium_io::plain_integer(word).parse::<u32>().ok();
    if names.is_empty() {
        let words = distinct(table, column, MAX_STATES)?;
        let are_numbers = words.iter().all(|word| number(word).is_some())
            && words.first().is_none_or(|first| number(first) == Some(0));
        *names = if are_numbers { Vec::new() } else { words };
    }
    let known = Labels::of(&names.iter().collect());
    let state = |frame: usize| {
        let row = table.row(order.row(frame));
        let find = |word| {
            if names.is_empty() { number(word) } else { known.id(word) }
                .ok_or_else(|| row.unexpected(column, "one of the model's states"))
        };
        symbol(row.cell(column)).map(find).transpose()
    };
    (0..order.frames()).map(state).collect()
}
