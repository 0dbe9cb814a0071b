//! The functions that a template can apply to a cell.

use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

fn class(mark: char) -> char {
    match mark {
        _ if mark.is_uppercase() => 'X',
        _ if mark.is_lowercase() => 'x',
        _ if mark.is_numeric() => '9',
        _ if mark.is_alphabetic() => 'a',
        _ => mark,
    }
}

impl Function {
    /// Changes `text` in place.
    pub(super) fn apply(self, text: &mut String, scratch: &mut String) {
        let flag = |flag: bool| if flag { "1" } else { "0" };
        match self {
            Self::Lower if text.is_ascii() => text.make_ascii_lowercase(),
            Self::Lower => *text = text.to_lowercase(),
            Self::Prefix(count) => {
                text.truncate(text.char_indices().nth(count).map_or(text.len(), |(at, _)| at))
            }
            Self::Suffix(count) => {
                _ = text.drain(..text.char_indices().nth_back(count - 1).map_or(0, |(at, _)| at))
            }
            Self::Shape | Self::Pattern => {
                scratch.clear();
                for class in text.chars().map(class) {
                    if self == Self::Pattern || !scratch.ends_with(class) {
                        scratch.push(class);
                    }
                }
                std::mem::swap(text, scratch);
            }
            Self::Capital => text.replace_range(.., flag(text.starts_with(char::is_uppercase))),
            Self::Capitals => text.replace_range(.., flag(text.chars().all(char::is_uppercase))),
            Self::Length => *text = text.chars().count().to_string(),
            Self::Top(_) => {}
        }
    }
}
