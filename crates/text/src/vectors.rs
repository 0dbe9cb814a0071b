//! A table of word vectors.

use trellium_simd::dot;

use crate::{Vocabulary, compose};

/// A vector for each word. Words may share one.
///
/// ```
/// let mut vectors = trellium_text::Vectors::new(2);
/// for (word, vector) in [("ship", [1.0, 0.1]), ("boat", [2.0, 0.0]), ("tea", [0.0, 1.0])] {
///     vectors.push(word, &vector);
/// }
/// assert_eq!(vectors.neighbours("Ship", 1).unwrap()[0].0, "boat");
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Vectors {
    pub(crate) words: Vocabulary,
    /// Each word's row of `values`.
    pub(crate) rows: Vec<u32>,
    pub(crate) values: Vec<f32>,
    dimensions: usize,
}

/// What `find` gives for `word` as it is, or else in lower case.
pub(crate) fn in_any_case(word: &str, find: impl Fn(&str) -> Option<u32>) -> Option<u32> {
    let word = compose(word);
    find(&word).or_else(|| find(&word.to_lowercase().replace('’', "'")))
}

impl Vectors {
    /// No words yet. There is at least one dimension.
    pub fn new(dimensions: usize) -> Self {
        let (words, rows, values) = Default::default();
        Self { words, rows, values, dimensions: dimensions.max(1) }
    }

    /// The length of a vector.
    pub fn dimensions(&self) -> usize {
        self.dimensions
    }

    /// The words, in the order in which they were added.
    pub fn words(&self) -> &Vocabulary {
        &self.words
    }

    /// The number of vectors, which is less than that of the words if some share one.
    pub fn distinct(&self) -> usize {
        self.values.len() / self.dimensions
    }

    /// Adds a vector, cut or padded to the right length, and returns its row. A word keeps its first.
    pub fn push(&mut self, word: &str, vector: &[f32]) -> u32 {
        let row = self.distinct() as u32;
        self.values.extend_from_slice(vector);
        self.values.resize((row as usize + 1) * self.dimensions, 0.0);
        self.share(word, row);
        row
    }

    /// Gives a new word the vector in a `row` from [`Self::push`].
    pub fn share(&mut self, word: &str, row: u32) {
        if (row as usize) < self.distinct()
            && self.words.intern(&compose(word)) as usize == self.rows.len()
        {
            self.rows.push(row);
        }
    }

    fn row(&self, row: u32) -> &[f32] {
        &self.values[row as usize * self.dimensions..][..self.dimensions]
    }

    /// Each word and its vector.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &[f32])> {
        self.words.iter().zip(self.rows.iter().map(|&row| self.row(row)))
    }

    /// The vector of `word`, or else of its lower case.
    pub fn get(&self, word: &str) -> Option<&[f32]> {
        Some(self.row(self.rows[in_any_case(word, |word| self.words.id(word))? as usize]))
    }

    /// The `count` other words nearest to `word`, with their cosines, unless it has no vector.
    pub fn neighbours(&self, word: &str, count: usize) -> Option<Vec<(&str, f64)>> {
        let (own, spelling) =
            (self.get(word)?, &self.words[in_any_case(word, |word| self.words.id(word))?]);
        let size = dot(own, own);
        let cosine = |other: &[f32]| {
            dot(own, other) / (size * dot(other, other)).sqrt().max(f64::MIN_POSITIVE)
        };
        let mut all = Vec::from_iter(
            self.iter()
                .filter(|(other, _)| *other != spelling)
                .map(|(word, other)| (word, cosine(other))),
        );
        all.sort_by(|a, b| b.1.total_cmp(&a.1));
        all.truncate(count);
        Some(all)
    }
}
