//! One spelling for accents.

use std::borrow::Cow;

use unicode_normalization::{UnicodeNormalization, is_nfc};

/// `text` with accents composed (Unicode NFC), so that both spellings of `é` are one word.
pub fn compose(text: &str) -> Cow<'_, str> {
    // No character that starts with another byte (Latin, Cyrillic, most of CJK) can change.
    let may_change = |byte: u8| (byte >= 0xCC) & !matches!(byte, 0xD0 | 0xD1 | 0xE4..=0xE9);
    let suspect = |text: &str| text.bytes().fold(false, |any, byte| any | may_change(byte));
    let changes = |line: &str| suspect(line) && !is_nfc(line);
    if !suspect(text) || !text.split('\n').any(changes) {
        return Cow::Borrowed(text);
    }
    let mut composed = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        if changes(line) { composed.extend(line.nfc()) } else { composed.push_str(line) }
    }
    Cow::Owned(composed)
}
