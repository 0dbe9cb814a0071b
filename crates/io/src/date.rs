//! Dates and times of day, and which way they run.

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime;

use crate::parse_number;

/// The spellings of a day, once every mark between its parts is a space.
const DAYS: [&str; 14] = [
    "%Y %m %d",
    "%d %m %Y",
    "%m %d %Y",
    "%d %b %Y",
    "%b %d %Y",
    "%Y %b %d",
    "%d%b%Y",
    "%d %m %y",
    "%m %d %y",
    "%d %b %y",
    "%b %d %y",
    "%G W%V %u",
    "%d%b%y",
    "%y %m %d",
];
/// The spellings of a month or a week, followed by its first day.
const PERIODS: [&str; 8] = [
    "%Y %m %d",
    "%m %Y %d",
    "%b %Y %d",
    "%Y %b %d",
    "%YM%m %d",
    "%b %y %d",
    "%G W%V %u",
    "%GW%V %u",
];
const TIMES: [&str; 6] =
    ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p", "%I:%M:%S%p", "%I:%M%p"];
const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
const YEARS: std::ops::RangeInclusive<i16> = 1600..=2200;

/// A date, a time of day or both. `01/02/2024` may be in either month, so it keeps both readings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moment {
    /// Seconds from some origin, read day first and read month first.
    readings: [f64; 2],
    /// Whether it says which century it is in.
    has_century: bool,
}

impl Moment {
    /// The moment in a cell such as `2024-01-31`, `31/01/2024 10:30`, `Jan 31, 2024` or `2024Q1`.
    /// A plain number is none. A time zone is ignored.
    pub fn parse(cell: &str) -> Option<Self> {
        let has_digit = || cell.contains(|mark: char| mark.is_ascii_digit());
        if cell.len() > 48 || !has_digit() || parse_number(cell).is_some() {
            return None;
        }
        let (day, time) = match cell.find(':') {
            Some(colon) => {
                let before = cell[..colon].trim_end_matches(|mark: char| mark.is_ascii_digit());
                let (time, after) = time_of_day(&cell[before.len()..])?;
                (spaced(&[before.trim_end_matches('T'), after].join(" ")), time)
            }
            None => (spaced(cell), Time::MIN),
        };
        let has_century = day.split(|mark: char| !mark.is_ascii_digit()).any(|run| run.len() >= 4);
        let is_time_alone = day.is_empty() && cell.contains(':');
        let mut days = readings(&day).chain(is_time_alone.then_some(Date::ZERO));
        let first = days.next()?;
        // With the year first there is one reading.
        let is_settled = day.split(' ').next().is_some_and(|year| year.len() == 4);
        let second = if is_settled { first } else { days.next().unwrap_or(first) };
        let seconds =
            |day: Date| day.to_datetime(time).duration_since(DateTime::ZERO).as_secs_f64();
        Some(Self { readings: [first, second].map(seconds), has_century })
    }

    /// As [`parse`](Self::parse), for a cell of a column that is known to hold times. A number from
    /// 1600 up is then a year, a serial date or a timestamp.
    pub fn in_column(cell: &str) -> Option<Self> {
        match parse_number(cell) {
            Some(number) if number >= f64::from(*YEARS.start()) => {
                Some(Self { readings: [number * 86_400.0; 2], has_century: true })
            }
            _ => Self::parse(cell),
        }
    }

    /// Whether this is an earlier day than `other`, however the two are read. Years of two digits
    /// prove nothing, since 00 follows 99.
    pub fn is_surely_before(self, other: Self) -> bool {
        let day = |seconds: f64| seconds.div_euclid(86_400.0);
        self.has_century && (0..2).all(|at| day(self.readings[at]) < day(other.readings[at]))
    }

    /// Whether the `moments` fall throughout on some reading, and rise on none.
    pub fn run_backwards(moments: impl DoubleEndedIterator<Item = Self> + Clone) -> bool {
        let read = |reading: usize| moments.clone().map(move |moment| moment.readings[reading]);
        let falls = |at| read(at).next() > read(at).next_back() && read(at).rev().is_sorted();
        (0..2).any(falls) && !(0..2).any(|at| read(at).is_sorted())
    }
}

/// Whether `cell` is a day written as `20240131`.
pub(crate) fn is_compact_date(cell: &str) -> bool {
    cell.len() == 8 && day_in("%Y%m%d", cell).is_some()
}

fn day_in(format: &str, text: &str) -> Option<Date> {
    strtime::parse(format, text).ok()?.to_date().ok().filter(|day| YEARS.contains(&day.year()))
}

/// The days that `text` may mean.
fn readings(text: &str) -> impl Iterator<Item = Date> {
    let parts = Vec::from_iter(text.split(' '));
    let ends_in_year = text.bytes().rev().take_while(u8::is_ascii_digit).count() == 2;
    let fits = move |format: &&&str| ends_in_year || !format.contains("%y");
    // Parts that run together would also parse, with `2024 11` as 1 January.
    let has = move |format: &str, count: usize| format.split(' ').count() == count;
    let count = parts.len();
    let days = DAYS.iter().filter(fits).filter(move |format| has(format, count));
    let periods = PERIODS.iter().filter(fits).filter(move |format| has(format, count + 1));
    let is_year_first = parts[0].len() == 2 && parts[0] > "31";
    days.filter(move |format| is_year_first || !format.starts_with("%y"))
        .filter_map(|format| day_in(format, text))
        .chain(periods.filter_map(move |format| day_in(format, &format!("{text} 1"))))
}

/// The time at the start of `text`, and what follows it and its zone.
fn time_of_day(text: &str) -> Option<(Time, &str)> {
    let parse = |format| {
        let (time, length) = strtime::BrokenDownTime::parse_prefix(format, text).ok()?;
        Some((time.to_time().ok()?, text.get(length..)?))
    };
    let (time, rest) = TIMES.into_iter().filter_map(parse).min_by_key(|(_, rest)| rest.len())?;
    let rest = rest.trim_start().trim_start_matches(|mark: char| mark.is_ascii_uppercase());
    let offset = rest.trim_start().strip_prefix(['+', '-']);
    let is_in_offset = |mark: char| mark.is_ascii_digit() || mark == ':';
    Some((time, offset.map_or(rest, |offset| offset.trim_start_matches(is_in_offset))))
}

/// The parts of a date with one space between them: no weekday or `th`, months in three letters, and a
/// quarter as its first month.
fn spaced(date: &str) -> String {
    let mut date = date.to_owned();
    if date.contains('Q') {
        date = date.replace("Q0", "Q");
        for (quarter, month) in [("Q1", " jan "), ("Q2", " apr "), ("Q3", " jul "), ("Q4", " oct ")]
        {
            date = date.replace(quarter, month);
        }
    }
    fn short(part: &str) -> &str {
        if part.bytes().all(|byte| byte.is_ascii_alphabetic()) {
            let is_month = part.eq_ignore_ascii_case("sept") || strtime::parse("%B", part).is_ok();
            return if is_month { &part[..3] } else { part };
        }
        ["st", "nd", "rd", "th"].iter().find_map(|ending| part.strip_suffix(ending)).unwrap_or(part)
    }
    let is_weekday = |part: &str| {
        part.get(..3)
            .is_some_and(|start| WEEKDAYS.iter().any(|day| start.eq_ignore_ascii_case(day)))
    };
    let parts = date.split(['-', '/', '.', ',', ' ', '年', '月', '日']);
    Vec::from_iter(parts.filter(|part| !part.is_empty() && !is_weekday(part)).map(short)).join(" ")
}
