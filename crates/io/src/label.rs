//! When two labels are the same, and how a label marks a span.

use std::borrow::Cow;

use trellium_text::{Vocabulary, compose};

use crate::quoted;

/// A whole number without the `+` or the `.000` that some programs give it. Other text is unchanged.
#[inline]
pub fn plain_integer(text: &str) -> &str {
    let unsigned = text.strip_prefix('+').unwrap_or(text);
    let whole = unsigned.trim_end_matches('0').strip_suffix('.').unwrap_or(unsigned);
    if whole.len() < text.len() && whole.parse::<i64>().is_ok() { whole } else { text }
}

/// What equal labels share. `1`, `+1` and `1.0` are equal, as are `true` and `TRUE`, and both spellings
/// of an accent.
pub fn label_key(label: &str) -> Cow<'_, str> {
    match ["true", "false"].into_iter().find(|truth| label.eq_ignore_ascii_case(truth)) {
        Some(truth) => truth.into(),
        None => compose(plain_integer(label)),
    }
}

/// Labels, each in the first spelling that was seen, and found in any equal one.
#[derive(Debug, Clone, Default)]
pub struct Labels {
    spellings: Vocabulary,
    keys: Vocabulary,
    /// The label of each key.
    ids: Vec<u32>,
}

impl Labels {
    /// A model's `labels`, which keep their numbers.
    pub fn of(labels: &Vocabulary) -> Self {
        let mut all = Self { spellings: labels.clone(), ..Self::default() };
        for (id, label) in (0..).zip(labels.iter()) {
            if all.keys.intern(&label_key(label)) as usize == all.ids.len() {
                all.ids.push(id);
            }
        }
        all
    }

    /// The number of the label that equals `label`.
    pub fn id(&self, label: &str) -> Option<u32> {
        self.spellings
            .id(label)
            .or_else(|| Some(self.ids[self.keys.id(&label_key(label))? as usize]))
    }

    /// As [`id`](Self::id), and adds a label that is new.
    pub fn intern(&mut self, label: &str) -> u32 {
        self.id(label).unwrap_or_else(|| {
            self.keys.intern(&label_key(label));
            *self.ids.push_mut(self.spellings.intern(label))
        })
    }

    /// The spelling here of the label that equals `label`, or else `label`.
    pub fn spelling<'a>(&'a self, label: &'a str) -> &'a str {
        self.id(label).map_or(label, |id| &self.spellings[id])
    }

    /// The labels, in order of their numbers.
    pub fn spellings(&self) -> &Vocabulary {
        &self.spellings
    }
}

/// A note on two `values` in `place` that differ only in letter case, width or a final full stop.
pub fn near_twins(values: &Vocabulary, place: &str) -> Option<String> {
    let narrow = |letter: char| match letter {
        '！'..='～' => char::from((u32::from(letter) - 0xFEE0) as u8),
        _ => letter,
    };
    let mut plain = Vocabulary::new();
    let plain_id = |value: &str| {
        plain.intern(
            &String::from_iter(value.trim_end_matches('.').chars().map(narrow)).to_lowercase(),
        )
    };
    let (second, first) = (0..).zip(values.iter().map(plain_id)).find(|(id, plain)| id != plain)?;
    let (first, second) = (quoted(&values[first]), quoted(&values[second]));
    Some(format!("{first} and {second} in {place} count as different values"))
}

/// The mark, as a capital, and the type of a label such as `B-PER`, `PER_B` or `O`, which some write `-`.
pub fn span_mark(label: &str) -> Option<(char, &str)> {
    let mark = |text: &str, kind| match text.as_bytes() {
        [letter] if b"BIELMSU".contains(&letter.to_ascii_uppercase()) => {
            Some((char::from(letter.to_ascii_uppercase()), kind))
        }
        _ => None,
    };
    if label.eq_ignore_ascii_case("O") || label == "-" {
        return Some(('O', ""));
    }
    let (first, rest) = label.split_once(['-', '_']).unwrap_or((label, ""));
    mark(first, rest)
        .or_else(|| label.rsplit_once(['-', '_']).and_then(|(kind, last)| mark(last, kind)))
}
