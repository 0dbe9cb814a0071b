//! Splitting text at Unicode word boundaries (UAX #29), with fast paths for common scripts.

use unicode_segmentation::UnicodeSegmentation;

/// Splits text into lower-cased words, without punctuation. It owns its scratch space.
///
/// ```
/// let mut words = Vec::new();
/// trellium_text::Words::new().split("Don’t pay $3.50, Zoë!", |word| words.push(word.to_owned()));
/// assert_eq!(words, ["don't", "pay", "3.50", "zoë"]);
/// ```
#[derive(Debug, Default)]
pub struct Words {
    lowered: String,
    word: String,
}

/// Spaces after the text, so that the scan can always look 16 bytes ahead.
const PADDING: &str = "                  ";

impl Words {
    /// A splitter.
    pub fn new() -> Self {
        Self::default()
    }

    /// Calls `emit` with each word of `text`. A typographic apostrophe becomes `'`.
    #[inline]
    pub fn split(&mut self, mut text: &str, mut emit: impl FnMut(&str)) {
        // A long text is taken in pieces, so that its lower-cased copy stays small.
        const PIECE: usize = 16 << 10;
        while !text.is_empty() {
            let after = text.as_bytes().get(PIECE..).unwrap_or_default();
            let end =
                after.iter().position(u8::is_ascii_whitespace).map_or(text.len(), |at| PIECE + at);
            self.split_piece(&text[..end], &mut emit);
            text = &text[end..];
        }
    }

    #[inline]
    fn split_piece(&mut self, text: &str, mut emit: impl FnMut(&str)) {
        self.lowered.clear();
        self.lowered.push_str(text);
        self.lowered.push_str(PADDING);
        self.lowered.make_ascii_lowercase();
        let (lowered, bytes) = (&self.lowered, self.lowered.as_bytes());
        let mut start = 0;
        while start < text.len() {
            let end = start + alphanumeric_run(&bytes[start..]);
            let end =
                if bytes[end] == b' ' { Some(end) } else { ascii_word_end(bytes, start, end) };
            let Some(end) = end else {
                let length = bytes[start..].iter().position(u8::is_ascii_whitespace).unwrap_or(0);
                split_unicode(&lowered[start..start + length], &mut self.word, &mut emit);
                start += length + 1;
                continue;
            };
            if end > start {
                emit(&lowered[start..end]);
            }
            start = end + 1;
        }
    }
}

/// The length of the run of `a-z0-9` that starts `bytes`, eight bytes to an operation.
#[inline(always)]
fn alphanumeric_run(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let others = |eight: u64| {
        let low = eight & (0x7F * ONES);
        let at_least = |byte: u8| low + u64::from(0x80 - byte) * ONES;
        let within = |first, last: u8| at_least(first) & !at_least(last + 1);
        (eight | !(within(b'a', b'z') | within(b'0', b'9'))) & (0x80 * ONES)
    };
    let mut length = 0;
    while let Some(&sixteen) = bytes[length..].first_chunk() {
        let both = u128::from_le_bytes(sixteen);
        let ends = u128::from(others((both >> 64) as u64)) << 64 | u128::from(others(both as u64));
        length += ends.trailing_zeros() as usize / 8;
        if ends != 0 {
            break;
        }
    }
    length
}

/// Where the word from `start` ends, given that a run of letters and digits ends at `end`.
/// `None` if that takes the full rules.
fn ascii_word_end(bytes: &[u8], start: usize, mut end: usize) -> Option<usize> {
    loop {
        let (mark, next) = (bytes[end], bytes[end + 1]);
        let may_join = end > start && matches!(mark, b'.' | b'\'' | b':' | b',' | b';');
        if !mark.is_ascii() || mark == b'_' || (may_join && !next.is_ascii()) {
            return None;
        }
        let both = |test: fn(&u8) -> bool| test(&bytes[end - 1]) && test(&next);
        let joins = may_join
            && ((mark != b':' && both(u8::is_ascii_digit))
                || (mark != b',' && mark != b';' && both(u8::is_ascii_lowercase)));
        if !joins {
            return Some(end);
        }
        end += 1 + alphanumeric_run(&bytes[end + 1..]);
    }
}

#[inline(never)]
fn split_unicode(chunk: &str, scratch: &mut String, emit: &mut dyn FnMut(&str)) {
    let bare = chunk.trim_end_matches(['.', ',', '!', '?', ':', ';']);
    if bare.chars().all(is_small_letter) {
        return emit(bare);
    }
    for word in chunk.unicode_words() {
        scratch.clear();
        if word.contains('Σ') {
            // Its lower case depends on its place in the word.
            scratch.push_str(&word.to_lowercase().replace('’', "'"));
        } else {
            let straight = word.chars().map(|letter| if letter == '’' { '\'' } else { letter });
            scratch.extend(straight.flat_map(char::to_lowercase));
        }
        emit(scratch);
    }
}

/// Letters that never end a word and have no other lower case: the bulk of Latin, Greek,
/// Cyrillic, Arabic and Hangul text.
fn is_small_letter(letter: char) -> bool {
    matches!(letter, 'a'..='z' | 'ß'..='ö' | 'ø'..='ÿ' | 'ά'..='ώ' | 'а'..='џ' | 'ء'..='ي' | '가'..='힣')
        || (matches!(letter, 'Ā'..='ž') && letter.is_lowercase())
}

/// The words and punctuation marks of `text`, as they are spelt. A run of one mark, such as
/// `...`, is one token.
///
/// ```
/// let tokens: Vec<_> = trellium_text::tokens("Zoë won't pay $3.50...").collect();
/// assert_eq!(tokens, ["Zoë", "won't", "pay", "$", "3.50", "..."]);
/// ```
pub fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let mut chunks = text.split_whitespace();
    let mut rest = "";
    std::iter::from_fn(move || {
        if rest.is_empty() {
            rest = chunks.next()?;
        }
        let token;
        (token, rest) = rest.split_at(token_length(rest));
        Some(token)
    })
}

fn token_length(chunk: &str) -> usize {
    if chunk.chars().all(|letter| letter.is_ascii_alphanumeric() || is_small_letter(letter)) {
        return chunk.len();
    }
    let mut pieces = chunk.split_word_bounds();
    let first = pieces.next().unwrap_or(chunk);
    let is_mark = first.len() == 1 && first.as_bytes()[0].is_ascii_punctuation();
    first.len() + if is_mark { pieces.take_while(|&piece| piece == first).count() } else { 0 }
}
