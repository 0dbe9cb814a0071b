//! The functions that a template can apply to a cell.

use std::str::FromStr;

use regex_lite::Regex;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Function {
    Lower,
    Prefix(usize),
    Suffix(usize),
    /// Each run of capitals, small letters, other letters or digits as `X`, `x`, `a` or `9`.
    Shape,
    /// As `Shape`, but character by character.
    Pattern,
    Capital,
    Capitals,
    Length,
    /// Keeps the commonest values in training and merges the rest. The lexicon applies it, last.
    Top(usize),
    /// Whether a pattern occurs.
    Test(Search),
    /// Its first match.
    Match(Search),
}

/// One of Wapiti's patterns.
#[derive(Clone, Debug)]
pub(super) struct Search(Regex);

impl PartialEq for Search {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

impl Search {
    /// Only `^`, `$`, `.`, `?`, `*` and the classes such as `\u` are special, and `*` takes as little as it can.
    pub(super) fn new(pattern: &str) -> Result<Self, String> {
        let classes = [
            ('a', "alpha"),
            ('d', "digit"),
            ('l', "lower"),
            ('p', "punct"),
            ('s', "space"),
            ('u', "upper"),
            ('w', "alnum"),
        ];
        let (mut regex, mut marks) = (String::new(), pattern.chars());
        while let Some(mark) = marks.next() {
            let escaped = if mark == '\\' { marks.next() } else { None };
            let class = classes
                .iter()
                .find(|(letter, _)| escaped.is_some_and(|own| own.eq_ignore_ascii_case(letter)));
            regex += &match (mark, class) {
                (_, Some((letter, name))) => {
                    format!("[[:{}{name}:]]", if escaped == Some(*letter) { "" } else { "^" })
                }
                ('*', _) => "*?".to_owned(),
                ('^' | '$' | '.' | '?', _) => mark.to_string(),
                _ => regex_lite::escape(&escaped.unwrap_or(mark).to_string()),
            };
        }
        Regex::new(&regex)
            .map(Self)
            .map_err(|error| format!("the pattern {}: {error}", trellium_io::quoted(pattern)))
    }
}

impl FromStr for Function {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let call = text.strip_suffix(')').and_then(|text| text.split_once('('));
        let count = call.and_then(|(name, count)| {
            Some((name.trim(), count.trim().parse().ok().filter(|&n| n > 0)?))
        });
        Ok(match (text, count) {
            ("lower", _) => Self::Lower,
            ("shape", _) => Self::Shape,
            ("pattern", _) => Self::Pattern,
            ("capital", _) => Self::Capital,
            ("capitals", _) => Self::Capitals,
            ("length", _) => Self::Length,
            (_, Some(("prefix", count))) => Self::Prefix(count),
            (_, Some(("suffix", count))) => Self::Suffix(count),
            (_, Some(("top", count))) => Self::Top(count),
            _ => {
                let known = "lower, prefix(N), suffix(N), shape, pattern, capital, capitals, length or top(N)";
                return Err(format!(
                    "found the function {}, expected {known}",
                    trellium_io::quoted(text)
                ));
            }
        })
    }
}

/// `X`, `x`, `9` or `a` for a capital, a small letter, a digit or another letter; otherwise `mark`.
#[inline]
pub(crate) fn class(mark: char) -> char {
    match mark {
        _ if mark.is_uppercase() => 'X',
        _ if mark.is_lowercase() => 'x',
        _ if mark.is_numeric() => '9',
        _ if mark.is_alphabetic() => 'a',
        _ => mark,
    }
}

impl Function {
    /// The result, if it needs no new string.
    #[inline]
    pub(super) fn part_of<'a>(&self, text: &'a str) -> Option<&'a str> {
        let flag = |flag: bool| if flag { "1" } else { "0" };
        let is_lower = |mark: char| {
            if mark.is_ascii() { !mark.is_ascii_uppercase() } else { mark.is_lowercase() }
        };
        Some(match *self {
            Self::Test(ref search) => flag(search.0.is_match(text)),
            Self::Match(ref search) => search.0.find(text).map_or("", |found| found.as_str()),
            Self::Prefix(count) if text.is_ascii() => &text[..count.min(text.len())],
            Self::Suffix(count) if text.is_ascii() => &text[text.len().saturating_sub(count)..],
            Self::Prefix(count) => {
                &text[..text.char_indices().nth(count).map_or(text.len(), |(at, _)| at)]
            }
            Self::Suffix(count) => {
                &text[text.char_indices().nth_back(count - 1).map_or(0, |(at, _)| at)..]
            }
            Self::Capital => flag(text.starts_with(char::is_uppercase)),
            Self::Capitals => flag(text.chars().all(char::is_uppercase)),
            Self::Top(_) => text,
            Self::Lower if text.chars().all(is_lower) => text,
            Self::Lower | Self::Shape | Self::Pattern | Self::Length => return None,
        })
    }

    /// Writes the result to the empty `out`.
    pub(super) fn write(&self, text: &str, out: &mut String) {
        match self {
            Self::Lower if text.is_ascii() => {
                out.push_str(text);
                out.make_ascii_lowercase();
            }
            Self::Lower => *out = text.to_lowercase(),
            Self::Shape | Self::Pattern => {
                for class in text.chars().map(class) {
                    if *self == Self::Pattern || !out.ends_with(class) {
                        out.push(class);
                    }
                }
            }
            Self::Length => *out = text.chars().count().to_string(),
            _ => out.extend(self.part_of(text)),
        }
    }
}
