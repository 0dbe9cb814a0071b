//! The places in a paragraph where a sentence may end, and their features.

use std::ops::Range;

use trellium_text::{compose, ends_sentence};

use super::clues::{Hash, clues, folded};
use super::corrections::Site;
use crate::features::class;

/// Gives `visit` each of the `words` of `text` that may start a sentence, but for the first.
pub(super) fn sites(
    text: &str,
    words: &[Range<usize>],
    is_known: &impl Fn(&str) -> bool,
    mut visit: impl FnMut(&Site<'_>),
) {
    let word = |at: usize| words.get(at).map_or("", |bytes| &text[bytes.clone()]);
    let is_spaced = |at: usize| at > 0 && at < words.len() && words[at - 1].end < words[at].start;
    for at in 1..words.len() {
        let follows_mark =
            word(at - 1).ends_with(|last: char| !last.is_alphanumeric() && last != ',');
        let may_start = is_spaced(at) && !word(at).starts_with(char::is_lowercase);
        if !follows_mark && !may_start {
            continue;
        }
        let (before, after) = text.split_at(words[at - 1].end);
        let by_rule = ends_sentence(before, after);
        let around = [-3, -2, -1, 0, 1].map(|step| at.wrapping_add_signed(step));
        let texts = around.map(|at| compose(word(at)));
        let spelt = texts.each_ref().map(|word| Hash::of(word.chars().take(16).map(folded)).0);
        let shapes: [u64; 5] = std::array::from_fn(|index| {
            let ends = [texts[index].chars().next(), texts[index].chars().next_back()];
            Hash::of(ends.into_iter().flatten().map(|mark| class(mark).into()))
                .and(is_spaced(around[index]).into())
                .0
        });
        // A capital on a word that is known without one is a sign of a new sentence.
        let is_common = |word: &str| {
            u64::from(word.starts_with(char::is_uppercase) && is_known(&word.to_lowercase()))
        };
        let (common, near) = (is_common(&texts[3]), Hash::of([shapes[2], shapes[3]]).0);
        let [done, left] = [at, words.len() - at].map(|count| u64::from(count.min(16).ilog2()));
        let length = texts[1].chars().take(5).count() as u64;
        let clues = clues(
            by_rule,
            [
                &spelt[2..3],
                &spelt[3..4],
                &spelt[1..3],
                &spelt[2..4],
                &spelt[3..5],
                &shapes[2..4],
                &shapes[1..4],
                &shapes[2..5],
                &shapes[..3],
                &[spelt[2], shapes[3]],
                &[shapes[2], spelt[3], shapes[3]],
                &[spelt[3], shapes[3]],
                &[spelt[1], near],
                &[spelt[4], near],
                &[spelt[2], shapes[3], common],
                &[near, common, shapes[4]],
                &[done, near],
                &[left, near],
                &[length, shapes[1], near],
            ],
        );
        visit(&Site { at, by_rule, clues: &clues });
    }
}
