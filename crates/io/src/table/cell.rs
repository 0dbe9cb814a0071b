//! What one cell says: a number, a date, or nothing.

use crate::Moment;

/// The mark between a number's whole part and its fraction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Decimal {
    /// `1.5`
    Point,
    /// `1,5`
    Comma,
}

const CURRENCIES: [char; 8] = ['$', '€', '£', '¥', '₹', '₩', '₽', '₺'];
const THOUSANDS: [char; 7] = [',', '.', ' ', '\u{a0}', '\u{202f}', '\'', '’'];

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

/// How a table writes its numbers, as far as that is known.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Notation {
    pub(super) decimal: Option<Decimal>,
    pub(super) thousands: Option<char>,
}

impl Notation {
    /// The number in `cell`, which may have the column's `unit`. With no known decimal mark, a comma
    /// must prove by itself what it is: that in `1,250` does not.
    pub(super) fn number(self, cell: &str, unit: Option<&Unit>) -> Option<f64> {
        let Amount { sign, before, digits, after } = Amount::of(cell)?;
        let factor = match unit {
            _ if before.is_empty() && after.is_empty() => 1.0,
            Some(Unit::Affixes(own_before, own_after))
                if own_before == before && own_after == after =>
            {
                1.0
            }
            Some(Unit::Multiples) if before.is_empty() => multiple(after)?,
            _ => return None,
        };
        let decimal = self.decimal.or_else(|| decimal_shown(digits));
        let mark = if decimal == Some(Decimal::Comma) { ',' } else { '.' };
        let (whole, fraction) =
            digits.split_at(digits.find([mark, 'e', 'E']).unwrap_or(digits.len()));
        if let Some(between) = whole.chars().find(|digit| !digit.is_ascii_digit()) {
            let is_clear = THOUSANDS.contains(&between) && (decimal.is_some() || between != ',');
            let is_allowed = self.thousands.map_or(is_clear, |given| given == between);
            if !is_allowed || !is_grouped(whole, between) {
                return None;
            }
        }
        let rest = fraction.bytes().map(|byte| if byte == mark as u8 { b'.' } else { byte });
        let (mut buffer, mut length) = ([0; 128], 0);
        for byte in whole.bytes().filter(u8::is_ascii_digit).chain(rest) {
            *buffer.get_mut(length)? = byte;
            length += 1;
        }
        parse_number(&buffer[..length]).map(|number| sign * number * factor)
    }
}

/// What stands around the numbers of a column.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Unit {
    /// The same before and after each, such as `$` or `kg`.
    Affixes(String, String),
    /// Thousands, millions and billions, as in `73.4K` and `1.2M`.
    Multiples,
}

fn multiple(suffix: &str) -> Option<f64> {
    [("", 1.0), ("K", 1e3), ("M", 1e6), ("B", 1e9)]
        .into_iter()
        .find(|&(own, _)| own == suffix)
        .map(|(_, factor)| factor)
}

impl Unit {
    /// The unit of the `cells` that are not missing, if they have one.
    pub(super) fn shared<'a>(cells: impl Iterator<Item = &'a str> + Clone) -> Option<Self> {
        let mut cells = cells.filter(|&cell| !is_missing(cell) && cell != "0");
        let all = |test: &dyn Fn(Amount) -> bool| {
            cells
                .clone()
                .all(|cell| Amount::of(cell).is_some_and(|own| test(own) && own.is_figure()))
        };
        let first = Amount::of(cells.clone().find(|cell| parse_number(cell).is_none())?)
            .filter(Amount::has_unit)?;
        let (is_shared, are_multiples) = (
            all(&|own| (own.before, own.after) == (first.before, first.after)),
            all(&|own| own.before.is_empty() && multiple(own.after).is_some()),
        );
        // Seats have no fractions, and kelvins stand apart.
        if are_multiples && cells.any(|cell| cell.contains(['.', ',']) && !cell.contains(' ')) {
            return Some(Self::Multiples);
        }
        is_shared.then(|| Self::Affixes(first.before.to_owned(), first.after.to_owned()))
    }
}

/// A cell, cut around its digits.
#[derive(Clone, Copy)]
struct Amount<'a> {
    sign: f64,
    before: &'a str,
    digits: &'a str,
    after: &'a str,
}

impl<'a> Amount<'a> {
    fn of(cell: &'a str) -> Option<Self> {
        let is_digit = |mark: char| mark.is_ascii_digit();
        let (head, end) = (&cell[..cell.find(is_digit)?], cell.rfind(is_digit)? + 1);
        let head = head.strip_suffix(['.', ',']).unwrap_or(head);
        let signs = ['-', '−', '+'];
        let before = head.strip_prefix(signs).or(head.strip_suffix(signs)).unwrap_or(head).trim();
        let after = Some(cell[end..].trim_start()).filter(|&after| after != ".").unwrap_or("");
        let sign = if head.contains(['-', '−']) { -1.0 } else { 1.0 };
        Some(Self { sign, before, digits: &cell[head.len()..end], after })
    }

    fn has_unit(&self) -> bool {
        let is_currency = self.before.chars().count() <= 3 && self.before.ends_with(CURRENCIES);
        let is_symbol = |mark: char| "%‰°/²³".contains(mark) || CURRENCIES.contains(&mark);
        let is_measure = self.after.chars().all(|mark| mark.is_alphabetic() || is_symbol(mark))
            && (1..=if self.after.contains(is_symbol) { 8 } else { 3 })
                .contains(&self.after.chars().count());
        if self.before.is_empty() { is_measure } else { is_currency && self.after.is_empty() }
    }

    fn is_figure(&self) -> bool {
        parse_number(self.digits).is_some()
            || self
                .digits
                .chars()
                .all(|mark| mark.is_numeric() || mark == '．' || THOUSANDS.contains(&mark))
    }
}

/// Whether `between` cuts `whole` into thousands, or into lakhs as in India.
fn is_grouped(whole: &str, between: char) -> bool {
    let count = whole.split(between).count();
    let fits = |(at, group): (usize, &str)| {
        let least = if at == 0 {
            1
        } else if at + 1 < count {
            2
        } else {
            3
        };
        (least..=3).contains(&group.len()) && group.bytes().all(|byte| byte.is_ascii_digit())
    };
    !whole.starts_with('0') && whole.split(between).enumerate().all(fits)
}

/// The decimal mark that `cell` proves: `1,5`, `0,125` and `1.250.000` do, `1,250` does not.
pub(super) fn decimal_shown(cell: &str) -> Option<Decimal> {
    let amount = Amount::of(cell)?;
    let digits = amount.digits;
    let (whole, fraction) = digits.rsplit_once(['.', ','])?;
    let (mark, own, other) = match digits.as_bytes()[whole.len()] {
        b',' => (',', Decimal::Comma, Decimal::Point),
        _ => ('.', Decimal::Point, Decimal::Comma),
    };
    let is_whole = match whole.chars().find(|digit| !digit.is_ascii_digit()) {
        Some(between) => between != mark && is_grouped(whole, between),
        None => true,
    };
    if !(amount.has_unit() || amount.before.is_empty() && amount.after.is_empty()) {
        None
    } else if is_grouped(digits, mark) {
        whole.contains(mark).then_some(other)
    } else {
        (is_whole && parse_number(fraction).is_some()).then_some(own)
    }
}

/// Whether a person would take `cell` for a number, as with `$1,200`, `(3.5)` or `12 kg`.
pub(super) fn looks_numeric(cell: &str) -> bool {
    if parse_number(cell).is_some() || Notation::default().number(cell, None).is_some() {
        return true;
    }
    let bare = cell.trim_start_matches('(').trim_end_matches([')', '-']);
    let is_number = |amount: Amount| {
        // Letters that touch the digits may be a code or an ordinal.
        let touches = bare[..bare.len() - amount.after.len()].ends_with(char::is_numeric)
            && amount.after.starts_with(char::is_alphabetic);
        amount.is_figure()
            && (amount.has_unit() && !touches
                || amount.before.is_empty() && amount.after.is_empty())
    };
    let is_wide = !bare.is_ascii()
        && bare.starts_with(char::is_numeric)
        && bare.chars().all(|mark| mark.is_numeric() || mark == '．');
    (is_wide || Amount::of(bare).is_some_and(is_number)) && Moment::parse(cell).is_none()
}

/// Whether `cell` is a number or a date, and so no word.
pub(super) fn is_value(cell: &str) -> bool {
    looks_numeric(cell) || Moment::parse(cell).is_some()
}
