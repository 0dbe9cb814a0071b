//! The terms of a text: its words and marks, their runs, and the pieces of each word.

use std::ops::Range;

use trellium_text::{Clusters, Vocabulary, compose, tokens};

/// What comes between a column and a piece of a word, in a feature's name. No word holds a tab.
pub(super) const PIECE: &str = ":\t";
/// The fewest and the most characters in a piece, with a space on each side of the word.
const LENGTHS: (usize, usize) = (2, 5);
/// Of a longer word, only the start has pieces.
const LONGEST: usize = 32;

/// `text` as its terms are spelt.
pub(super) fn folded(text: &str) -> String {
    let lower = compose(text).to_lowercase();
    if lower.contains('’') { lower.replace('’', "'") } else { lower }
}

/// Gives `visit` the name of each piece of `word`: its runs of characters, and the clusters of its vector.
pub(super) fn pieces(
    column: &str,
    word: &str,
    clusters: Option<&Clusters>,
    mut visit: impl FnMut(&str),
) {
    let (padded, mut name) = ([" ", word, " "].concat(), [column, PIECE].concat());
    let starts = padded.char_indices().map(|(at, _)| at).chain([padded.len()]);
    let (starts, base) = (Vec::from_iter(starts.take(LONGEST + 1)), name.len());
    for (index, &start) in starts.iter().enumerate() {
        let ends = starts.get(index + LENGTHS.0..starts.len().min(index + LENGTHS.1 + 1));
        let Some(ends @ [.., last]) = ends else { break };
        name.truncate(base);
        name.push_str(&padded[start..*last]);
        ends.iter().for_each(|end| visit(&name[..base + end - start]));
    }
    for code in clusters.and_then(|clusters| clusters.codes(word)).into_iter().flatten() {
        name.replace_range(base.., &format!("\t{code}"));
        visit(&name);
    }
}

/// Finds the terms of one column's texts. The pieces of each distinct word are looked up once.
#[derive(Default)]
pub(super) struct Terms {
    words: Vocabulary,
    /// For each of the `words`: where its features lie in `features`, and how many it would have if all were known.
    spans: Vec<(Range<usize>, usize)>,
    features: Vec<u32>,
    name: String,
    /// For each feature, the number of the last text that had it.
    seen: Vec<u32>,
    texts: u32,
}

impl Terms {
    /// Replaces `ids` by the distinct features of `text`, and returns their value, which makes the length of a
    /// text count for little. `id_of` numbers a feature, if it is known.
    pub(super) fn find(
        &mut self,
        (column, ngrams): (&str, usize),
        text: &str,
        clusters: Option<&Clusters>,
        mut id_of: impl FnMut(&str) -> Option<u32>,
        ids: &mut Vec<u32>,
    ) -> f64 {
        let (text, mut count) = (folded(text), 0);
        let words = Vec::from_iter(tokens(&text));
        let Self { words: known, spans, features, name, .. } = self;
        ids.clear();
        for (index, &word) in words.iter().enumerate() {
            name.clear();
            name.extend([column, ":", word]);
            let id = known.intern(word) as usize;
            if id == spans.len() {
                let (first, mut all) = (features.len(), 1);
                features.extend(id_of(name));
                pieces(column, word, clusters, |piece| {
                    features.extend(id_of(piece));
                    all += 1;
                });
                spans.push((first..features.len(), all));
            }
            ids.extend_from_slice(&features[spans[id].0.clone()]);
            count += spans[id].1;
            for next in words[index + 1..].iter().take(ngrams - 1) {
                name.extend([" ", next]);
                ids.extend(id_of(name));
            }
        }
        // The first words of a text often say what kind it is.
        name.clear();
        name.extend([column, ":", "(start)"]);
        for word in words.iter().take(ngrams) {
            name.extend([" ", word]);
            ids.extend(id_of(name));
        }
        self.drop_repeats(ids);
        (count.max(1) as f64).powf(-0.5)
    }

    fn drop_repeats(&mut self, ids: &mut Vec<u32>) {
        let width = ids.iter().fold(0, |highest, &id| id.max(highest)) as usize + 1;
        self.seen.resize(self.seen.len().max(width), 0);
        self.texts += 1;
        let (seen, all, mut kept) = (&mut self.seen[..], &mut ids[..], 0);
        // A branch on whether the text has had a feature would be mispredicted.
        for at in 0..all.len() {
            all[kept] = all[at];
            let last = std::mem::replace(&mut seen[all[at] as usize], self.texts);
            kept += usize::from(last != self.texts);
        }
        ids.truncate(kept);
    }
}
