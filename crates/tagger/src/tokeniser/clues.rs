//! Features as hashes. Saved tokenisers depend on everything here.

/// A hash that grows by one number at a time.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Hash(pub(super) u64);

impl Hash {
    #[inline(always)]
    pub(super) fn and(self, value: u64) -> Self {
        let product =
            (self.0.rotate_left(23) ^ value ^ 0x243F_6A88).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        Self(product ^ product >> 32)
    }

    #[inline(always)]
    pub(super) fn of(values: impl IntoIterator<Item = u64>) -> Self {
        values.into_iter().fold(Self::default(), Self::and)
    }
}

/// The hash of each of a site's features. The rule's decision there is part of them all.
#[inline(always)]
pub(super) fn clues<const N: usize>(by_rule: bool, features: [&[u64]; N]) -> [u64; N] {
    std::array::from_fn(|at| {
        features[at]
            .iter()
            .copied()
            .fold(Hash(2 * at as u64 + u64::from(by_rule)).and(0), Hash::and)
            .0
    })
}

/// A character in lower case, with one spelling for the apostrophe and one for all digits.
#[inline]
pub(super) fn folded(mark: char) -> u64 {
    u64::from(match mark {
        '0'..='9' => '0',
        _ if mark.is_ascii() => mark.to_ascii_lowercase(),
        '’' => '\'',
        _ => mark.to_lowercase().next().unwrap_or(mark),
    })
}
