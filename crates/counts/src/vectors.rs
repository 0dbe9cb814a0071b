//! Word vectors: the positive PMI of words and contexts, factorised by a randomised SVD.

use nalgebra::DMatrix;
use rayon::prelude::*;
use trellium_sparse::{Features, Layout};
use trellium_text::Vectors;

use crate::{Counts, Error, Pairing};

/// The directions that are found beyond those asked for, which makes those more exact.
const SPARE: usize = 12;
const ROUNDS: usize = 3;
/// The rows that one thread takes at a time.
const BLOCK: usize = 512;

/// The settings of word vectors.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Embedding {
    dimensions: usize,
    min_count: u64,
    seed: u64,
}

impl Default for Embedding {
    fn default() -> Self {
        Self { dimensions: 100, min_count: 3, seed: 0 }
    }
}

impl Embedding {
    /// The most words that get a vector, and the most that are contexts: the commonest.
    pub const MAX_WORDS: (usize, usize) = (300_000, 20_000);

    /// 100 dimensions, for the words that occur three times.
    pub fn new() -> Self {
        Self::default()
    }

    /// The length of a vector. A small vocabulary gives shorter ones.
    pub fn dimensions(self, dimensions: usize) -> Self {
        Self { dimensions: dimensions.max(1), ..self }
    }

    /// Leaves out the words that occur less often than this.
    pub fn min_count(self, min_count: u64) -> Self {
        Self { min_count, ..self }
    }

    /// The seed of the SVD's random start.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }
}

impl Counts {
    /// A vector of length 1 for each common word, the commonest first. In ordered pairs, a context to the left differs
    /// from the same word to the right, which suits tagging. Wide symmetric windows give topics.
    pub fn vectors(&self, settings: Embedding) -> Result<Vectors, Error> {
        let each = match self.pairing {
            Pairing::Window(width) | Pairing::SymmetricWindow(width) => width as u64,
            Pairing::Document => 1,
        };
        let count =
            |&id: &u32| self.margins[id as usize].first.max(self.margins[id as usize].second);
        let least = settings.min_count.saturating_mul(each).max(1);
        let mut words =
            Vec::from_iter((0..self.words.len() as u32).filter(|id| count(id) >= least));
        words.sort_by_key(|id| std::cmp::Reverse(count(id)));
        words.truncate(Embedding::MAX_WORDS.0);
        let [by_word, by_context] = self.positive_pmi(&words)?;
        if by_word.entries() < 2 {
            return Err(Error::FewWords(words.len()));
        }
        let size =
            settings.dimensions.saturating_add(SPARE).min(by_word.len()).min(by_context.len());
        let sign = |row: usize, column: usize| {
            let mixed = ((row + column * size) as u64 ^ settings.seed.rotate_left(40))
                .wrapping_mul(0x9E37_79B9_7F4A_7C15);
            ((mixed ^ mixed >> 31).wrapping_mul(0xD134_2543_DE82_EF95) >> 40) as f32
                / (1 << 23) as f32
                - 1.0
        };
        // Each round turns the basis of the contexts towards the leading singular vectors.
        let mut basis = DMatrix::from_fn(size, by_context.len(), sign);
        for _ in 0..ROUNDS {
            basis = turned(&multiply(&by_context, &multiply(&by_word, &basis)), size, -1.0);
        }
        let dimensions = settings.dimensions.min(size);
        let (columns, mut vectors) =
            (turned(&multiply(&by_word, &basis), dimensions, -0.5), Vectors::new(dimensions));
        for (&id, column) in words.iter().zip(columns.column_iter()) {
            if let Some(unit) = column.try_normalize(0.0) {
                vectors.push(self.words.get(id), unit.as_slice());
            }
        }
        Ok(vectors)
    }

    /// The matrix of these `words` and their contexts, by rows and by columns. The contexts' counts are smoothed.
    fn positive_pmi(&self, words: &[u32]) -> Result<[Features; 2], Error> {
        let mut ranks = vec![u32::MAX; self.words.len()];
        (0..).zip(words).for_each(|(rank, &id)| ranks[id as usize] = rank);
        let (contexts, is_ordered) =
            (words.len().min(Embedding::MAX_WORDS.1) as u32, !self.pairing.is_symmetric());
        let width = contexts as usize * (1 + usize::from(is_ordered));
        let mut entries = Vec::new();
        for chunk in &self.cells.chunks {
            for cell in self.cells.unpack(chunk)? {
                let (first, second) =
                    (ranks[cell.words().0 as usize], ranks[cell.words().1 as usize]);
                let sides = [(first, second, 0), (second, first, contexts * u32::from(is_ordered))];
                let sides =
                    sides.into_iter().take(if is_ordered || first != second { 2 } else { 1 });
                let kept =
                    sides.filter(|&(word, context, _)| word != u32::MAX && context < contexts);
                kept.for_each(|(word, context, shift)| {
                    entries.push((word, shift + context, cell.count as f32))
                });
            }
        }
        let (mut rows, mut columns) = (vec![0.0; words.len()], vec![0.0; width]);
        for &(word, context, count) in &entries {
            rows[word as usize] += f64::from(count);
            columns[context as usize] += f64::from(count);
        }

        columns.iter_mut().for_each(|count| *count = count.powf(0.75));
        let total: f64 = columns.iter().sum();
        entries.par_iter_mut().for_each(|(word, context, value)| {
            *value = (f64::from(*value) * total
                / (rows[*word as usize] * columns[*context as usize]))
                .log2() as f32;
        });
        entries.retain(|entry| entry.2 > 0.0);
        let (by_word, by_context) = rayon::join(
            || gathered(entries.iter().copied(), words.len()),
            || {
                gathered(
                    entries.iter().map(|&(word, context, value)| (context, word, value)),
                    width,
                )
            },
        );
        Ok([by_word, by_context])
    }
}

/// So many `rows` of the `entries` (row, column, value).
fn gathered(entries: impl Iterator<Item = (u32, u32, f32)>, rows: usize) -> Features {
    let mut lists = vec![Vec::new(); rows];
    entries.for_each(|(row, column, value)| lists[row as usize].push((column, value)));
    lists.into_iter().collect()
}

/// For each sparse row, the sum of its `columns`, each times its value.
fn multiply(rows: &Features, columns: &DMatrix<f32>) -> DMatrix<f32> {
    let (size, mut product) = (columns.nrows(), DMatrix::zeros(columns.nrows(), rows.len()));
    if let Ok(layout) = Layout::all(columns.ncols(), size) {
        product.as_mut_slice().par_chunks_mut(BLOCK * size).enumerate().with_max_len(1).for_each(
            |(block, out)| {
                layout.score(
                    columns.as_slice(),
                    rows,
                    block * BLOCK..block * BLOCK + out.len() / size,
                    out,
                );
            },
        );
    }
    product
}

/// The `columns` along their `count` principal axes, each times its singular value to this `power`.
fn turned(columns: &DMatrix<f32>, count: usize, power: f64) -> DMatrix<f32> {
    let size = columns.nrows();
    let blocks = || {
        (0..columns.ncols())
            .into_par_iter()
            .step_by(8 * BLOCK)
            .map(|first| columns.columns(first, (8 * BLOCK).min(columns.ncols() - first)))
    };
    let parts: Vec<_> = blocks().map(|block| (block * block.transpose()).cast::<f64>()).collect();
    let eigen = parts
        .into_iter()
        .fold(DMatrix::zeros(size, size), |sum, part| sum + part)
        .symmetric_eigen();
    let mut order = Vec::from_iter(0..size);
    order.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
    // Smaller values are what rounding left of 0.
    let least = 1e-6 * eigen.eigenvalues[order[0]];
    let scale = |axis: usize| {
        Some(eigen.eigenvalues[axis])
            .filter(|&value| value > least)
            .map_or(0.0, |value| value.powf(power / 2.0))
    };
    let scales = Vec::from_iter(order.iter().map(|&axis| scale(axis)));
    let turn = DMatrix::from_fn(count, size, |row, column| {
        (eigen.eigenvectors[(column, order[row])] * scales[row]) as f32
    });
    let parts: Vec<_> = blocks().map(|block| &turn * block).collect();
    DMatrix::from_vec(
        count,
        columns.ncols(),
        Vec::from_iter(parts.iter().map(DMatrix::as_slice)).concat(),
    )
}
