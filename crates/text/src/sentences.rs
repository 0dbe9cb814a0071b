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
    let closers = before.chars().rev().take(4).take_while(|mark| CLOSERS.contains(mark));
    let before = &before[..before.len() - closers.map(char::len_utf8).sum::<usize>()];
    if before.ends_with(WIDE_STOPS) {
        return !after.starts_with(WIDE_STOPS) && !after.starts_with(CLOSERS);
    }
    if !before.ends_with(STOPS) || !after.is_empty() && !after.starts_with(char::is_whitespace) {
        return false;
    }
    let goes_on =
        |mark: char| mark.is_lowercase() || ",;:)".contains(mark) || STOPS.contains(&mark);
    !after.trim_start().starts_with(goes_on)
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
            "Prof" | "Sra" | "Mme" | "Gen" | "Gov" | "Sen" | "Rev" | "Fig" | "vs" | "cf"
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

/// The sentences of a paragraph, by [`ends_sentence`]. Joined, they give `text` again.
///
/// ```
/// let found: Vec<_> = trellium_text::sentences("Dr. Ito left. Why?").collect();
/// assert_eq!(found, ["Dr. Ito left.", " Why?"]);
/// ```
pub fn sentences(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let is_mark = |mark: char| !mark.is_ascii_alphanumeric() && mark != ' ';
        let mut ends = text.match_indices(is_mark).map(|(at, mark)| at + mark.len());
        let end = ends.find(|&end| ends_sentence(&text[..end], &text[end..])).unwrap_or(text.len());
        let sentence;
        (sentence, text) = text.split_at(end);
        Some(sentence).filter(|sentence| !sentence.is_empty())
    })
}
