//! What needs the words in their order or one by one: longer collocations, and keywords.

use rayon::prelude::*;

use crate::batch::sorted_words;
use crate::shard::{BOUNDARY, Shard};
use crate::word_list::WordList;
use crate::{Contingency, Error, Measure, Ranking};

/// The most words in a phrase.
pub const MAX_PHRASE: usize = 5;

/// A text as numbered words, from [`Counter::into_words`](crate::Counter::into_words).
#[derive(Debug)]
pub struct RunningWords {
    words: WordList,
    tokens: Vec<u32>,
    counts: Vec<u64>,
}

/// A run of words, with its score.
#[derive(Debug, Clone, PartialEq)]
pub struct Phrase<'a> {
    /// The words.
    pub words: Vec<&'a str>,
    /// How often they occur in this order.
    pub count: u64,
    /// The count that independent words would give: the number of runs of this length, times each word's share.
    pub expected: f64,
    /// The value of the measure.
    pub score: f64,
}

/// A word of one text, against its use in another.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Keyword<'a> {
    /// The word.
    pub word: &'a str,
    /// Its count here and in the reference.
    pub counts: [u64; 2],
    /// The measure of its association with this text. G², χ² and mutual information are negative where it
    /// is commoner in the reference.
    pub score: f64,
}

impl RunningWords {
    pub(crate) fn new(shards: Vec<Shard>) -> Result<Self, Error> {
        let ((words, ids), mut tokens) = (sorted_words(&shards)?, Vec::new());
        for (shard, ids) in shards.into_iter().zip(ids) {
            tokens.extend(
                shard.tokens.iter().map(|&token| *ids.get(token as usize).unwrap_or(&BOUNDARY)),
            );
        }
        let mut counts = vec![0; words.len()];
        tokens
            .iter()
            .filter(|&&token| token != BOUNDARY)
            .for_each(|&token| counts[token as usize] += 1);
        Ok(Self { words, tokens, counts })
    }

    /// The number of words, repeats included.
    pub fn total(&self) -> u64 {
        self.counts.iter().sum()
    }

    fn count(&self, word: &str) -> u64 {
        self.words.id(word).map_or(0, |id| self.counts[id as usize])
    }

    /// The runs of `length` words that `ranking` asks for. PMI is log₂(count / expected). A stop word may
    /// stand within a phrase, but at neither end.
    pub fn phrases(&self, length: usize, ranking: &Ranking) -> Result<Vec<Phrase<'_>>, Error> {
        use Measure::{Count, NormalisedPmi, Pmi, PositivePmi, T};
        if !(2..=MAX_PHRASE).contains(&length)
            || !matches!(ranking.measure, Pmi | PositivePmi | NormalisedPmi | T | Count)
        {
            return Err(Error::Phrase);
        }
        let runs = self.tokens.par_windows(length).filter(|run| !run.contains(&BOUNDARY));
        let (total, words) = (runs.clone().count() as f64, self.total() as f64);
        let with = ranking.with.as_ref().map(|word| self.words.id(word).unwrap_or(BOUNDARY));
        let mut is_stopped = vec![false; self.words.len()];
        ranking
            .stop_words
            .iter()
            .filter_map(|word| self.words.id(word))
            .for_each(|id| is_stopped[id as usize] = true);
        let may_pass = |run: &&[u32]| {
            run.iter().all(|&id| self.counts[id as usize] >= ranking.min_count)
                && with.is_none_or(|word| run.contains(&word))
                && !(is_stopped[run[0] as usize] || is_stopped[run[length - 1] as usize])
        };
        let padded = |run: &[u32]| std::array::from_fn(|at| *run.get(at).unwrap_or(&0));
        let mut keys: Vec<[u32; MAX_PHRASE]> = runs.filter(may_pass).map(padded).collect();
        keys.par_sort_unstable();
        let describe = |same: &[[u32; MAX_PHRASE]]| {
            let (ids, count) = (&same[0][..length], same.len() as f64);
            let expected = total
                * ids.iter().map(|&id| self.counts[id as usize] as f64 / words).product::<f64>();
            let pmi = (count / expected).log2();
            let score = match ranking.measure {
                PositivePmi => pmi.max(0.0),
                NormalisedPmi if count == total => 1.0,
                NormalisedPmi => pmi / ((length - 1) as f64 * (total / count).log2()),
                T => (count - expected) / count.sqrt(),
                Count => count,
                _ => pmi,
            };
            Phrase {
                words: ids.iter().map(|&id| self.words.get(id)).collect(),
                count: same.len() as u64,
                expected,
                score,
            }
        };
        let all = keys
            .chunk_by(|a, b| a == b)
            .filter(|same| same.len() as u64 >= ranking.min_count)
            .map(describe);
        Ok(ranking.select(all.collect(), |phrase| (phrase.score, phrase.count)))
    }

    /// The words that set this text apart from a `reference`. The least count is over both.
    pub fn keywords<'a>(
        &'a self,
        reference: &'a Self,
        ranking: &Ranking,
    ) -> Result<Vec<Keyword<'a>>, Error> {
        let (own, total, mut all) = (self.total(), self.total() + reference.total(), Vec::new());
        for word in self
            .words
            .iter()
            .chain(reference.words.iter().filter(|word| self.words.id(word).is_none()))
        {
            let counts = [self.count(word), reference.count(word)];
            let is_asked = ranking.with.as_deref().is_none_or(|with| with == word);
            if counts[0] + counts[1] < ranking.min_count
                || !is_asked
                || ranking.stop_words.iter().any(|stop| stop == word)
            {
                continue;
            }
            let table = Contingency::new(counts[0], counts[0] + counts[1], own, total)?;
            let lacks_sign = matches!(
                ranking.measure,
                Measure::LogLikelihood | Measure::ChiSquared | Measure::MutualInformation
            );
            let sign = if lacks_sign && (counts[0] as f64) < table.expected() { -1.0 } else { 1.0 };
            all.push(Keyword { word, counts, score: sign * table.score(ranking.measure) });
        }
        Ok(ranking.select(all, |keyword| (keyword.score, keyword.counts[0])))
    }
}
