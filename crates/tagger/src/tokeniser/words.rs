//! The places in a text where a word may end, and their features.

use std::ops::Range;

use trellium_text::{compose, tokens};
use unicode_segmentation::UnicodeSegmentation;

use super::clues::{Hash, clues, folded};
use super::corrections::Site;
use crate::features::class;
use crate::spacing::is_unspaced;

/// The most characters that a feature reads to one side.
const REACH: usize = 12;
/// The longest known word that is looked for where there are no spaces.
const LONGEST: usize = 4;
const SPACE: u64 = b' ' as u64;

/// What has followed a boundary between two letters or digits, as `n't` has. Elsewhere within a run of
/// letters no word ends, so most of a text needs no model.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(super) struct Openings {
    bits: Vec<u64>,
    /// Whether there was any script without spaces. If not, the rule splits those.
    has_unspaced: bool,
}

impl Openings {
    const BITS: u32 = 15;

    /// The bit for the three characters that come next, where all marks and the end are alike.
    #[inline(always)]
    fn bit(next: [u64; 3]) -> usize {
        ((next[0] << 42 ^ next[1] << 21 ^ next[2]).wrapping_mul(0x9E37_79B9_7F4A_7C15)
            >> (64 - Self::BITS)) as usize
    }

    #[inline(always)]
    fn has(&self, bit: usize) -> bool {
        self.bits.get(bit / 64).is_some_and(|word| word >> (bit % 64) & 1 == 1)
    }

    /// Learns from the place where `word` meets the `rest` of its text.
    pub(super) fn add(&mut self, word: &str, rest: &str, chunk: &mut Chunk) {
        self.has_unspaced |= word.starts_with(is_unspaced);
        if word.ends_with(char::is_alphanumeric)
            && rest.starts_with(|first: char| first.is_alphanumeric() && !is_unspaced(first))
        {
            let rest = &rest[..rest.floor_char_boundary(4 * REACH)];
            chunk.read(rest.split_whitespace().next().unwrap_or_default());
            let bit = chunk.opening(0);
            self.bits.resize(1 << (Self::BITS - 6), 0);
            self.bits[bit / 64] |= 1 << (bit % 64);
        }
    }

    /// Whether `chunk` is a plain word that is never split.
    #[inline]
    fn spares(&self, chunk: &[u8]) -> bool {
        let letter = |at: usize| chunk.get(at).map_or(0, |byte| u64::from(byte | 0x20));
        chunk.iter().all(u8::is_ascii_alphabetic)
            && !(1..chunk.len())
                .any(|at| self.has(Self::bit([letter(at), letter(at + 1), letter(at + 2)])))
    }
}

/// A character with its accents.
#[derive(Clone, Copy)]
struct Unit {
    start: usize,
    folded: u64,
    class: char,
}

impl Unit {
    fn is_alphanumeric(&self) -> bool {
        matches!(self.class, 'X' | 'x' | '9' | 'a' | 'w')
    }

    /// What the characters of a plain word, or of a number, share.
    fn family(&self) -> Option<char> {
        matches!(self.class, 'X' | 'x' | '9' | 'a').then_some(self.class.to_ascii_lowercase())
    }
}

/// The characters between two spaces.
#[derive(Default)]
pub(super) struct Chunk {
    units: Vec<Unit>,
}

impl Chunk {
    fn read(&mut self, text: &str) {
        let unit = |start, mark: char| {
            let class = match class(if mark == '’' { '\'' } else { mark }) {
                'a' if is_unspaced(mark) => 'w',
                class => class,
            };
            Unit { start, folded: folded(mark), class }
        };
        self.units.clear();
        if text.is_ascii() {
            self.units.extend(text.char_indices().map(|(start, mark)| unit(start, mark)));
        } else {
            let base = |(start, cluster)| Some(unit(start, compose(cluster).chars().next()?));
            self.units.extend(text.grapheme_indices(true).filter_map(base));
        }
    }

    fn opening(&self, at: usize) -> usize {
        let letter = |at| self.units.get(at).filter(|unit: &&Unit| unit.is_alphanumeric());
        Openings::bit([at, at + 1, at + 2].map(|at| letter(at).map_or(0, |unit| unit.folded)))
    }

    /// Gives `visit` each place in `text` where a word may end without a space. `is_known` tells the
    /// words of the training data.
    pub(super) fn sites(
        &mut self,
        text: &str,
        openings: &Openings,
        is_known: &impl Fn(&str) -> bool,
        mut visit: impl FnMut(&Site<'_>),
    ) {
        for chunk in text.split_whitespace().filter(|chunk| !openings.spares(chunk.as_bytes())) {
            let Range { start, end } = range_in(text, chunk);
            self.read(chunk);
            let next = text[end..].trim_start().chars().next().map_or('X', class);
            let is_link = chunk.contains("://") || chunk.starts_with("www.");
            let sort =
                u64::from(is_link) + 2 * u64::from(chunk.bytes().skip(1).any(|byte| byte == b'@'));
            let mut rule = tokens(chunk).map(|token| range_in(chunk, token).start).peekable();
            for (at, [before, unit]) in (1..).zip(self.units.array_windows()) {
                while rule.next_if(|&byte| byte < unit.start).is_some() {}
                let by_rule = rule.peek() == Some(&unit.start);
                let is_plain = unit.family().is_some() && unit.family() == before.family();
                if by_rule || !is_plain || openings.has(self.opening(at)) {
                    let clues = self.clues(chunk, at, by_rule, [sort, next.into()], is_known);
                    let is_new =
                        !openings.has_unspaced && [before.class, unit.class].contains(&'w');
                    visit(&Site {
                        at: start + unit.start,
                        by_rule,
                        clues: if is_new { &[] } else { &clues },
                    });
                }
            }
        }
    }

    fn clues(
        &self,
        text: &str,
        at: usize,
        by_rule: bool,
        [sort, next]: [u64; 2],
        is_known: &impl Fn(&str) -> bool,
    ) -> [u64; 27] {
        let units = &self.units;
        let around = [-3, -2, -1, 0, 1, 2].map(|step| units.get(at.wrapping_add_signed(step)));
        let letters = around.map(|unit| unit.map_or(SPACE, |unit| unit.folded));
        let classes = around.map(|unit| unit.map_or(SPACE, |unit| unit.class.into()));
        let (left, right) =
            (&units[at.saturating_sub(REACH)..at], &units[at..units.len().min(at + REACH)]);
        let spelling = |units: &[Unit]| Hash::of(units.iter().map(|unit| unit.folded)).0;
        let shape = |units: &[Unit]| {
            Hash::of(units.chunk_by(|a, b| a.class == b.class).map(|run| run[0].class.into())).0
        };
        // The nearest character on each side, with the word beyond it.
        let back = 1 + left.iter().rev().skip(1).take_while(|unit| unit.family().is_some()).count();
        let ahead = 1 + right.iter().skip(1).take_while(|unit| unit.family().is_some()).count();
        let (before, after) = (spelling(&units[at - back..at]), spelling(&right[..ahead]));

        let byte = |at: usize| units.get(at).map_or(text.len(), |unit| unit.start);
        let known = |from: usize, to: usize| {
            u64::from(to <= units.len() && is_known(&text[byte(from)..byte(to)]))
        };
        let [ending, starting, across] = if units[at].class == 'w' {
            let longest = |fits: &dyn Fn(usize) -> bool| {
                (2..=LONGEST).rfind(|&length| fits(length)).unwrap_or(0) as u64
            };
            [
                longest(&|length| length <= at && known(at - length, at) == 1),
                longest(&|length| known(at, at + length) == 1),
                longest(&|length| {
                    (1..length.min(at + 1)).any(|back| known(at - back, at - back + length) == 1)
                }),
            ]
        } else {
            [known(at - back, at), known(at, at + ahead), known(at - back, at + ahead)]
                .map(|known| 8 + known)
        };
        let (near, whole) =
            (Hash::of(classes[2..4].iter().copied()).0, [shape(left), shape(right)]);
        clues(
            by_rule,
            [
                &letters[1..2],
                &letters[2..3],
                &letters[3..4],
                &letters[4..5],
                &letters[1..3],
                &letters[2..4],
                &letters[3..5],
                &letters[1..4],
                &letters[2..5],
                &letters[3..6],
                &classes[2..4],
                &classes[1..5],
                &classes,
                &whole,
                &[whole[0], classes[3]],
                &[classes[2], whole[1]],
                &[before, letters[3]],
                &[letters[2], after],
                &[before, after],
                &[after, classes[2]],
                &[spelling(left), letters[3]],
                &[sort, units[0].class.into(), near],
                &[sort, whole[1], next],
                &[back as u64, units[at - back].class.into(), near, classes[4], next],
                &[ending, starting, across, near],
                &[across, near],
                &[sort, right.len().min(4) as u64],
            ],
        )
    }
}

/// Where `part`, a slice of `text`, lies in it.
#[inline]
pub(super) fn range_in(text: &str, part: &str) -> Range<usize> {
    text.substr_range(part).map_or(0..0, Into::into)
}
