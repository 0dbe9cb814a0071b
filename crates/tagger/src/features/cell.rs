//! The macros of a template: CRF++'s `%x[row,column]` with our functions, and Wapiti's `%t` and `%m`.

use trellium_io::quoted;

use super::function::{Function, Search};

/// The furthest that a template looks from its token.
const MAX_REACH: usize = 32;
pub(super) const MAX_CELLS: usize = 16;

pub(super) struct Cell<'a> {
    /// The whole macro.
    pub(super) text: &'a str,
    pub(super) row: isize,
    /// `None` for `*`.
    pub(super) column: Option<usize>,
    pub(super) functions: Vec<Function>,
}

/// A line's text before, between and after its cells, and the cells.
pub(super) fn split(mut line: &str) -> Result<(Vec<String>, Vec<Cell<'_>>), String> {
    let (mut pattern, mut cells) = (Vec::new(), Vec::new());
    let is_macro =
        |bytes: &[u8; 3]| bytes[0] == b'%' && b"xXtTmM".contains(&bytes[1]) && bytes[2] == b'[';
    while let Some(start) = line.as_bytes().array_windows().position(is_macro) {
        pattern.push(line[..start].to_owned());
        let closer =
            if line.as_bytes()[start + 1].eq_ignore_ascii_case(&b'x') { "]" } else { "\"]" };
        let length = line[start..]
            .find(closer)
            .ok_or_else(|| format!("a {} has no closing {closer}", &line[start..start + 3]))?;
        cells.push(parse(&line[start..start + length + closer.len()])?);
        line = &line[start + length + closer.len()..];
    }
    pattern.push(line.to_owned());
    // `U01:x[0,0]` would otherwise be a constant feature. A name such as `Uw[-1]:` is no typo.
    let name_end = pattern[0].find(':').map_or(0, |colon| colon + 1);
    let mut plain = pattern
        .iter()
        .enumerate()
        .map(|(index, text)| if index == 0 { &text[name_end..] } else { text });
    let stray = plain.find(|text| text.contains(['%', '[', ']']));
    if let Some(text) = stray.or(pattern[0].contains('%').then_some(&pattern[0])) {
        return Err(format!(
            "found {}, expected %x[row,column], or %t or %m with a pattern",
            quoted(text)
        ));
    }
    if cells.len() > MAX_CELLS {
        return Err(format!(
            "the template has {} cells, above the limit of {MAX_CELLS}",
            cells.len()
        ));
    }
    Ok((pattern, cells))
}

fn parse(text: &str) -> Result<Cell<'_>, String> {
    let fault = || {
        format!("found {text}, expected %x[row,column] with a row from -{MAX_REACH} to {MAX_REACH}")
    };
    let (letter, mut parts) =
        (text.as_bytes()[1], text[3..text.len() - 1].splitn(3, ',').map(str::trim));
    let row = parts
        .next()
        .and_then(|row| row.parse::<isize>().ok())
        .filter(|row| row.unsigned_abs() <= MAX_REACH)
        .ok_or_else(fault)?;
    let column = match parts.next().ok_or_else(fault)? {
        "*" => None,
        column => Some(column.parse::<u16>().map_err(|_| fault())?.into()),
    };
    let mut functions: Vec<Function> = match letter.to_ascii_lowercase() {
        b'x' => parts
            .flat_map(|rest| rest.split(','))
            .map(|name| name.trim().parse())
            .collect::<Result<_, _>>()?,
        letter => {
            let pattern = parts.next().and_then(|rest| rest.strip_prefix('"')?.strip_suffix('"'));
            let search = Search::new(pattern.ok_or_else(|| {
                format!("found {text}, expected a pattern in quotes after the column")
            })?)?;
            vec![if letter == b't' { Function::Test(search) } else { Function::Match(search) }]
        }
    };
    functions.extend(letter.is_ascii_uppercase().then_some(Function::Lower));
    if functions.iter().rev().skip(1).any(|function| matches!(function, Function::Top(_))) {
        return Err("top(N) must be the last function of its cell".to_owned());
    }
    Ok(Cell { text, row, column, functions })
}
