//! Choosing and ordering pairs.

use std::cmp::Ordering;

use rayon::prelude::*;

use crate::cells::{Cell, Chunk};
use crate::{Contingency, Counts, Error, Measure};

/// Which pairs to list, and by what. No filter changes N, C(x) or C(y).
#[derive(Debug, Clone, PartialEq)]
pub struct Ranking {
    pub(crate) measure: Measure,
    pub(crate) min_count: u64,
    limit: usize,
    lowest_first: bool,
    pub(crate) with: Option<String>,
    pub(crate) stop_words: Vec<String>,
    smoothing: f64,
}

/// A pair of words, with its score and the counts that give it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Association<'a> {
    /// The word x.
    pub first: &'a str,
    /// The word y.
    pub second: &'a str,
    /// C(x, y), C(x), C(y) and N.
    pub counts: Contingency,
    /// What stands for C(y) under [smoothing](Ranking::smoothing).
    pub smoothed_second: Option<f64>,
    /// The value of the measure.
    pub score: f64,
}

impl Ranking {
    /// The 20 highest pairs by `measure` among those that occur at least 5 times.
    pub fn new(measure: Measure) -> Self {
        let (with, stop_words) = Default::default();
        Self {
            measure,
            min_count: 5,
            limit: 20,
            lowest_first: false,
            with,
            stop_words,
            smoothing: 1.0,
        }
    }

    /// Leaves out pairs that occur less often than this.
    pub fn min_count(self, min_count: u64) -> Self {
        Self { min_count, ..self }
    }

    /// Lists this many of the highest pairs; `usize::MAX` lists all.
    pub fn top(self, limit: usize) -> Self {
        Self { limit, lowest_first: false, ..self }
    }

    /// Lists this many of the lowest pairs, the lowest first.
    pub fn bottom(self, limit: usize) -> Self {
        Self { limit, lowest_first: true, ..self }
    }

    /// Keeps only the pairs that hold `word`. In a symmetric table it is then put first.
    pub fn with(self, word: impl Into<String>) -> Self {
        Self { with: Some(word.into()), ..self }
    }

    /// Leaves out the pairs that hold any of `words`. They keep their place in the text, so the
    /// words around them do not become neighbours.
    pub fn stop_words(self, words: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { stop_words: words.into_iter().map(Into::into).collect(), ..self }
    }

    /// Context smoothing of PMI and positive PMI: each C(y) is raised to the power `exponent`
    /// and all are scaled back to their sum. An exponent of 0.75 tempers the scores of rare words.
    pub fn smoothing(self, exponent: f64) -> Self {
        Self { smoothing: exponent, ..self }
    }
}

impl Ranking {
    /// Puts `items`, which are in the order of their words, in the order asked for, and keeps as many.
    pub(crate) fn select<T>(&self, mut items: Vec<T>, merit: impl Fn(&T) -> (f64, u64)) -> Vec<T> {
        let sign = if self.lowest_first { -1.0 } else { 1.0 };
        items.sort_by(|a, b| {
            (sign * merit(b).0).total_cmp(&(sign * merit(a).0)).then(merit(b).1.cmp(&merit(a).1))
        });
        items.truncate(self.limit);
        items
    }
}

/// A [`Ranking`] made ready for one table.
pub(crate) struct Scorer<'a> {
    counts: &'a Counts,
    measure: Measure,
    min_count: u64,
    /// The id of the wanted word, which is `u32::MAX` if it never occurs.
    with: Option<u32>,
    is_stopped: Vec<bool>,
    smoothed: Option<Vec<f64>>,
}

impl<'a> Scorer<'a> {
    pub(crate) fn new(
        counts: &'a Counts,
        ranking: &Ranking,
        measure: Measure,
    ) -> Result<Self, Error> {
        let exponent = ranking.smoothing;
        if !(exponent > 0.0 && exponent <= 1.0) {
            return Err(Error::Smoothing(exponent));
        }
        let is_smoothed = exponent < 1.0 && matches!(measure, Measure::Pmi | Measure::PositivePmi);
        let smoothed = is_smoothed.then(|| {
            let plain = || counts.margins.iter().map(|word| word.second as f64);
            let powers: Vec<f64> = plain().map(|count| count.powf(exponent)).collect();
            let scale = plain().sum::<f64>() / powers.iter().sum::<f64>();
            powers.into_iter().map(|power| scale * power).collect()
        });
        let mut is_stopped = vec![false; counts.words.len()];
        let stop_words = ranking.stop_words.iter().filter(|&w| Some(w) != ranking.with.as_ref());
        stop_words.filter_map(|w| counts.words.id(w)).for_each(|id| is_stopped[id as usize] = true);
        let with = ranking.with.as_ref().map(|word| counts.words.id(word).unwrap_or(u32::MAX));
        Ok(Self { counts, measure, min_count: ranking.min_count, with, is_stopped, smoothed })
    }

    #[inline]
    pub(crate) fn keeps(&self, cell: Cell) -> bool {
        let (first, second) = cell.words();
        cell.count >= self.min_count
            && self.with.is_none_or(|word| word == first || word == second)
            && !(self.is_stopped[first as usize] | self.is_stopped[second as usize])
    }

    #[inline]
    pub(crate) fn score(&self, cell: Cell) -> f64 {
        let counts = self.counts.contingency(cell);
        let Some(second) = self.smoothed_second(cell) else { return counts.score(self.measure) };
        let pmi =
            (counts.total as f64 * counts.joint as f64 / (counts.first as f64 * second)).log2();
        if self.measure == Measure::PositivePmi { pmi.max(0.0) } else { pmi }
    }

    fn smoothed_second(&self, cell: Cell) -> Option<f64> {
        self.smoothed.as_ref().map(|smoothed| smoothed[cell.words().1 as usize])
    }

    fn oriented(&self, cell: Cell) -> Cell {
        let (first, second) = cell.words();
        let turn = self.with == Some(second) && self.counts.pairing.is_symmetric();
        if turn { Cell::new(second, first, cell.count) } else { cell }
    }
}

/// The best of the pairs offered so far, and up to as many again.
struct Best {
    limit: usize,
    pairs: Vec<(f64, Cell)>,
    /// A merit below this cannot be among the best.
    floor: f64,
}

impl Best {
    fn order(a: &(f64, Cell), b: &(f64, Cell)) -> Ordering {
        b.0.total_cmp(&a.0).then_with(|| (b.1.count, a.1.key).cmp(&(a.1.count, b.1.key)))
    }

    #[inline]
    fn offer(&mut self, merit: f64, cell: Cell) {
        if merit >= self.floor {
            self.pairs.push((merit, cell));
            if self.pairs.len() / 2 > self.limit.max(128) {
                self.floor = self.pairs.select_nth_unstable_by(self.limit, Self::order).1.0;
                self.pairs.truncate(self.limit);
            }
        }
    }
}

impl Counts {
    /// The pairs that `ranking` asks for. Equal scores go by count, highest first, then by word.
    pub fn rank(&self, ranking: &Ranking) -> Result<Vec<Association<'_>>, Error> {
        let scorer = Scorer::new(self, ranking, ranking.measure)?;
        let sign = if ranking.lowest_first { -1.0 } else { 1.0 };
        let empty = || Best { limit: ranking.limit, pairs: Vec::new(), floor: f64::NEG_INFINITY };
        let scan = |mut best: Best, chunk: &Chunk| {
            let kept = self.cells.unpack(chunk)?.filter(|&cell| scorer.keeps(cell));
            for cell in kept.map(|cell| scorer.oriented(cell)) {
                best.offer(sign * scorer.score(cell), cell);
            }
            Ok::<_, Error>(best)
        };
        let join = |mut best: Best, other: Best| {
            other.pairs.into_iter().for_each(|(merit, cell)| best.offer(merit, cell));
            Ok(best)
        };
        let parts = self.cells.chunks.par_iter().try_fold(empty, scan);
        let mut pairs = parts.try_reduce_with(join).unwrap_or_else(|| Ok(empty()))?.pairs;
        pairs.par_sort_unstable_by(Best::order);
        pairs.truncate(ranking.limit);
        let describe = |(merit, cell): (f64, Cell)| Association {
            first: self.words.get(cell.words().0),
            second: self.words.get(cell.words().1),
            counts: self.contingency(cell),
            smoothed_second: scorer.smoothed_second(cell),
            score: sign * merit,
        };
        Ok(pairs.into_par_iter().map(describe).collect())
    }
}
