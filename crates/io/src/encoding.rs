//! The names of character encodings.

use std::str::FromStr;

use crate::Error;

/// Python's names, without their marks, that are no WHATWG label.
const ALIASES: [(&str, &str); 16] = [
    ("utf8sig", "utf-8"),
    ("utf16le", "utf-16le"),
    ("utf16be", "utf-16be"),
    // WHATWG would read any byte, as windows-1252.
    ("ascii", "utf-8"),
    ("usascii", "utf-8"),
    ("cp932", "shift_jis"),
    ("shiftjis", "shift_jis"),
    ("cp936", "gbk"),
    ("cp949", "euc-kr"),
    ("cp950", "big5"),
    ("cp874", "windows-874"),
    ("macroman", "macintosh"),
    ("maccyrillic", "x-mac-cyrillic"),
    ("latin9", "iso-8859-15"),
    ("iso2022jp", "iso-2022-jp"),
    ("big5hkscs", "big5"),
];

/// A character encoding, parsed from its WHATWG label or its name in Python, such as `latin-1`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Encoding(pub(crate) &'static encoding_rs::Encoding);

impl FromStr for Encoding {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let (bare, dashed) = (name.to_lowercase().replace(['-', '_'], ""), name.replace('_', "-"));
        let alias = ALIASES.iter().find(|(python, _)| *python == bare).map(|&(_, label)| label);
        let find = |label: &str| encoding_rs::Encoding::for_label_no_replacement(label.as_bytes());
        let found = alias.into_iter().chain([name, &dashed, &bare]).find_map(find);
        found.map(Self).ok_or_else(|| Error::Encoding(name.to_owned()))
    }
}
