//! Where sentences end, by rule.

/// Marks that may follow a sentence's full stop and still belong to it.
const CLOSERS: [char; 13] = ['"', '\'', ')', ']', '”', '’', '»', '」', '』', '）', '》', '】', '*'];
/// Full stops that need no space after them.
const WIDE_STOPS: [char; 4] = ['。', '！', '？', '｡'];
const STOPS: [char; 8] = ['.', '!', '?', '…', '।', '؟', '۔', '።'];

/// Whether a sentence ends between the text `before` and the text `after`: there is a full stop or the
/// like, it ends no abbreviation, and no small letter follows.
///
/// ```
/// use trellium_text::ends_sentence;
///
/// assert!(ends_sentence("Rain fell.", " Ships waited."));
/// assert!(!ends_sentence("The ferry to St.", " Ives left."));
/// ```
pub fn ends_sentence(before: &str, after: &str) -> bool {
    stops(before, after)
        && (before.ends_with(WIDE_STOPS) || !after.trim_start().starts_with(char::is_lowercase))
}

/// As [`ends_sentence`], whatever the case of the next letter.
fn stops(before: &str, after: &str) -> bool {
    let closers = before.chars().rev().take(4).take_while(|mark| CLOSERS.contains(mark));
    let before = &before[..before.len() - closers.map(char::len_utf8).sum::<usize>()];
    if before.ends_with(WIDE_STOPS) {
        return !after.starts_with(WIDE_STOPS) && !after.starts_with(CLOSERS);
    }
    before.ends_with(STOPS)
        && (after.is_empty() || after.starts_with(char::is_whitespace))
        && !after.trim_start().starts_with(|mark| ",;:)".contains(mark) || STOPS.contains(&mark))
        && !before.strip_suffix('.').is_some_and(is_abbreviated)
}

/// Whether `text` ends with an initial, a title such as `Dr`, or letters with stops between, as `e.g`.
fn is_abbreviated(text: &str) -> bool {
    let letters = text.chars().rev().take(5).take_while(|mark| mark.is_alphabetic());
    let (before, word) = text.split_at(text.len() - letters.map(char::len_utf8).sum::<usize>());
    let is_consonant = |letter: u8| letter.is_ascii_lowercase() && !b"aeiouy".contains(&letter);
    match word.chars().count() {
        _ if matches!(
            word,
            "Prof"
                | "Sra"
                | "Mme"
                | "Gen"
                | "Gov"
                | "Sen"
                | "Rev"
                | "Fig"
                | "vs"
                | "cf"
                | "mr"
                | "mrs"
                | "dr"
        ) =>
        {
            true
        }
        1 => before.ends_with('.') || word != "I" && word.starts_with(char::is_uppercase),
        2 | 3 => {
            word.starts_with(|first: char| first.is_ascii_uppercase() && !"AEIOU".contains(first))
                && word.bytes().skip(1).all(is_consonant)
        }
        _ => false,
    }
}

/// The sentences of a paragraph, as [`ends_sentence`] has them, except that one may start with a small
/// letter. Joined, they give `text` again.
///
/// ```
/// let found: Vec<_> = trellium_text::sentences("Dr. Ito left. Why?").collect();
/// assert_eq!(found, ["Dr. Ito left.", " Why?"]);
/// ```
pub fn sentences(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        // Only these bytes start a stop or a closer.
        let may_start = |byte: u8| matches!(byte, b'!'..=b'*' | b'.' | b'?' | b']' | 0xC2 | 0xD8 | 0xDB | 0xE0..=0xE3 | 0xEF);
        let marks = text.bytes().enumerate().filter(|&(_, byte)| may_start(byte));
        let mut ends = marks.map(|(at, _)| text.ceil_char_boundary(at + 1));
        let end = ends.find(|&end| stops(&text[..end], &text[end..])).unwrap_or(text.len());
        let sentence;
        (sentence, text) = text.split_at(end);
        Some(sentence).filter(|sentence| !sentence.is_empty())
    })
}
