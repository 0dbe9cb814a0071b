//! Which way dates run. 01/02/2024 may be in either month, so both readings are tried.

use trellium_io::parse_number;

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
/// A bare number from here up is a year, a serial date or a timestamp, and not a day or an hour.
const EARLIEST: f64 = 1700.0;

/// A date's numbers from the largest unit down: read day first, and read month first.
#[derive(Clone, Copy, Debug)]
pub(super) struct Time([[u64; 6]; 2]);

impl Time {
    pub(super) fn parse(cell: &str) -> Option<Self> {
        let key = |numbers: &[u64]| std::array::from_fn(|at| numbers.get(at).copied().unwrap_or(0));
        let certain = |numbers: &[u64]| Some(Self([key(numbers); 2]));
        if let Some(number) = parse_number(cell) {
            return certain(&[number as u64]).filter(|_| number >= EARLIEST);
        }
        let numbers = |text: &str| -> Vec<u64> {
            text.split(|c: char| !c.is_ascii_digit()).flat_map(str::parse).collect()
        };
        // What stands before the first colon, less the hour.
        let mut date = numbers(cell.split(':').next()?);
        date.truncate(date.len().saturating_sub(cell.contains(':').into()));
        let words = cell.split(|c: char| !c.is_ascii_alphabetic()).filter_map(|word| word.get(..3));
        let month =
            words.filter_map(|w| MONTHS.iter().position(|m| m.eq_ignore_ascii_case(w))).next();
        match (&date[..], month.map(|month| month as u64 + 1)) {
            (&[year @ 1000..=9999], Some(month)) => certain(&[year, month]),
            (&[year @ 1000..=9999, day] | &[day, year], Some(month)) => {
                certain(&[year, month, day])
            }
            (&[1000..=9999, ..], None) => certain(&numbers(cell)),
            (&[part, year @ 1000..=9999], None) => certain(&[year, part]),
            (&[a, b, year], None) => Some(Self([key(&[year, b, a]), key(&[year, a, b])])),
            _ => None,
        }
    }

    /// Whether this is an earlier day than `other`, however the two are read. Years of two digits
    /// prove nothing, since 00 follows 99.
    pub(super) fn is_surely_before(self, other: Self) -> bool {
        self.0.iter().zip(other.0).all(|(this, other)| this[0] >= 1000 && this[..3] < other[..3])
    }
}

/// Whether the times fall throughout on some reading, and rise on none.
pub(super) fn run_backwards(times: impl DoubleEndedIterator<Item = Time> + Clone) -> bool {
    let read = |reading: usize| times.clone().map(move |time| time.0[reading]);
    let falls = |reading| {
        read(reading).next() > read(reading).next_back() && read(reading).rev().is_sorted()
    };
    (0..2).any(falls) && !(0..2).any(|reading| read(reading).is_sorted())
}
