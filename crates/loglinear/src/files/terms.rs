//! The terms of a text: its words and marks, their runs, and the pieces of each word.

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
        for &end in starts.iter().skip(index + LENGTHS.0).take(LENGTHS.1 + 1 - LENGTHS.0) {
            name.truncate(base);
            name.push_str(&padded[start..end]);
            visit(&name);
        }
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
    /// For each of the `words`: the features that it has, and how many it would have if all were known.
    features: Vec<(Vec<u32>, usize)>,
    name: String,
    /// For each feature, the number of the last text that had it.
    seen: Vec<u32>,
    texts: u32,
}

impl Terms {
    /// Writes each distinct feature of `text` to `ids`, and returns their value, which makes the length of a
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
        let (words, Self { words: known, features, name, seen, texts }) =
            (Vec::from_iter(tokens(&text)), self);
        *texts += 1;
        let mut add = |id: u32| {
            if id as usize >= seen.len() {
                seen.resize(2 * id as usize + 1, 0);
            }
            // A branch on whether the text has had it would be mispredicted.
            let is_repeat = std::mem::replace(&mut seen[id as usize], *texts) == *texts;
            ids.push(id);
            ids.truncate(ids.len() - usize::from(is_repeat));
        };
        for (index, &word) in words.iter().enumerate() {
            name.clear();
            name.extend([column, ":", word]);
            let id = known.intern(word) as usize;
            if id == features.len() {
                let (mut own, mut all) = (Vec::from_iter(id_of(name)), 1);
                pieces(column, word, clusters, |piece| {
                    own.extend(id_of(piece));
                    all += 1;
                });
                features.push((own, all));
            }
            features[id].0.iter().for_each(|&id| add(id));
            count += features[id].1;
            for next in words[index + 1..].iter().take(ngrams - 1) {
                name.extend([" ", next]);
                id_of(name).into_iter().for_each(&mut add);
            }
        }
        // The first words of a text often say what kind it is.
        name.clear();
        name.extend([column, ":", "(start)"]);
        for word in words.iter().take(ngrams) {
            name.extend([" ", word]);
            id_of(name).into_iter().for_each(&mut add);
        }
        (count.max(1) as f64).powf(-0.5)
    }
}
