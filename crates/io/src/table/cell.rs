//! What one cell says: a number, a date, or nothing.

/// The mark between a number's whole part and its fraction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Decimal {
    /// `1.5`
    Point,
    /// `1,5`
    Comma,
}

/// A finite number, written with a decimal point.
#[inline]
pub fn parse_number(text: impl AsRef<[u8]>) -> Option<f64> {
    fast_float2::parse(text).ok().filter(|number: &f64| number.is_finite())
}

/// Whether `cell` is empty or a usual spelling of a missing value, such as `NA`, `null` or `?`.
pub fn is_missing(cell: &str) -> bool {
    const SPELLINGS: [&str; 13] =
        ["", "na", "n/a", "nan", "-nan", "null", "none", "?", "-", ".", "#n/a", "<na>", "\\n"];
    cell.len() <= 4 && SPELLINGS.iter().any(|spelling| cell.eq_ignore_ascii_case(spelling))
}

/// The number in `cell`. With no known mark, a comma is taken for one only where it cannot
/// separate thousands.
#[inline(always)]
pub(super) fn number(cell: &str, decimal: Option<Decimal>) -> Option<f64> {
    if decimal != Some(Decimal::Comma)
        && let Some(number) = parse_number(cell)
    {
        return Some(number);
    }
    local_number(cell, decimal)
}

/// A number with a decimal comma or a typographic minus.
fn local_number(cell: &str, decimal: Option<Decimal>) -> Option<f64> {
    let (sign, digits) = cell.strip_prefix('−').map_or((1.0, cell), |digits| (-1.0, digits));
    let comma = decimal.or_else(|| decimal_shown(digits)) == Some(Decimal::Comma);
    let mut buffer = [0; 64];
    let buffer = buffer.get_mut(..digits.len())?;
    for (slot, byte) in buffer.iter_mut().zip(digits.bytes()) {
        *slot = match byte {
            b',' if comma => b'.',
            b'.' if comma => return None,
            _ => byte,
        };
    }
    parse_number(buffer).map(|number| sign * number)
}

/// The decimal mark that `cell` proves: `1,5` and `0,125` do, `1,250` does not.
pub(super) fn decimal_shown(cell: &str) -> Option<Decimal> {
    let digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = cell.trim_start_matches(['-', '+', '−']);
    let (whole, fraction) = unsigned.split_once(['.', ','])?;
    let may_be_thousands = (1..=3).contains(&whole.len())
        && !whole.starts_with('0')
        && fraction.len() == 3
        && digits(fraction);
    let is_fraction = fraction.starts_with(|first: char| first.is_ascii_digit())
        && !fraction.contains('.')
        && parse_number(fraction).is_some();
    let mark =
        if unsigned[whole.len()..].starts_with(',') { Decimal::Comma } else { Decimal::Point };
    (digits(whole) && is_fraction && !may_be_thousands).then_some(mark)
}

/// Whether a person would take `cell` for a number, as with `$1,200`, `(3.5)` or `12 kg`.
pub(super) fn looks_numeric(cell: &str) -> bool {
    let bare = cell.trim_start_matches(['-', '+', '−', '(', '$', '€', '£', '¥', ' ']);
    let bare = match bare.rsplit_once([' ', '\u{a0}']) {
        Some((amount, unit)) if unit.len() <= 3 && unit.chars().all(char::is_alphabetic) => amount,
        _ => bare.trim_end_matches(['-', ')', '%', '$', '€', '£', ' ', '\u{a0}']),
    };
    let in_number = |mark: char| mark.is_numeric() || ".,．'\u{a0}\u{202f}".contains(mark);
    number(cell, None).is_some()
        || (bare.starts_with(char::is_numeric) && bare.chars().all(in_number) && !is_date(cell))
}

/// Whether `cell` is a date, a time of day or both, in any common order.
pub(super) fn is_date(cell: &str) -> bool {
    const WORDS: [&str; 28] = [
        "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec", "mon",
        "tue", "wed", "thu", "fri", "sat", "sun", "t", "z", "q", "w", "m", "am", "pm", "utc",
        "gmt",
    ];
    if cell.len() > 40 || !cell.is_ascii() || parse_number(cell).is_some() {
        return false;
    }
    let runs = |test: fn(&char) -> bool| cell.split(move |c| !test(&c)).filter(|r| !r.is_empty());
    let numbers: Vec<usize> = runs(char::is_ascii_digit).map(str::len).collect();
    let is_known = |word: &str| WORDS.contains(&&*word[..word.len().min(3)].to_ascii_lowercase());
    let is_year = |run: &str| run.len() == 4 && matches!(&run[..2], "17" | "18" | "19" | "20");
    let has_year = runs(char::is_ascii_digit).any(is_year);
    let has_month = runs(char::is_ascii_alphabetic).any(|word| word.len() >= 3);
    let has_shape = match numbers[..] {
        [] => false,
        [_] => has_year && has_month,
        [1 | 2, 2] if cell.contains(':') => true,
        [first, second] => has_month || (has_year && first.min(second) <= 2 && !cell.contains(',')),
        [1 | 2, 1 | 2, 2, ..] => true,
        [1 | 2 | 4, 1 | 2 | 4, 1 | 2 | 4, ..] => has_year,
        _ => false,
    };
    has_shape
        && runs(char::is_ascii_alphabetic).all(is_known)
        && cell.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-/.:,+ ".contains(&byte))
}
