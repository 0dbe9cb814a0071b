//! Word vectors as a few small numbers each, which a linear model takes as features.

use nalgebra::{DMatrix, DMatrixView};
use rayon::prelude::*;
use trellium_simd::{Array, axpy, dot};

use crate::vectors::in_any_case;
use crate::{Dictionary, TooLarge, Vectors};

/// The clusters in each clustering, from coarse to fine.
const SIZES: [usize; 8] = [16, 48, 96, 160, 256, 400, 640, 1000];
const ITERATIONS: usize = 6;
/// The vectors to learn each centre from.
const SAMPLE: usize = 12;
/// The vectors that one thread takes at a time.
const BLOCK: usize = 512;

/// Each word's cluster in several k-means clusterings of its vector. Words that are alike share many.
#[derive(Clone, Debug, PartialEq)]
pub struct Clusters {
    words: Dictionary,
    rows: Array<u32>,
    /// For each distinct vector, its cluster in each clustering, numbered through them all.
    codes: Array<u16>,
}

impl Clusters {
    /// The number of clusterings.
    pub const CODES: usize = SIZES.len();
    /// Every code is below this.
    pub const LIMIT: usize = 2616;

    /// Clusters `vectors` by their direction, in parallel.
    pub fn new(vectors: Vectors) -> Result<Self, TooLarge> {
        let (width, count) = (vectors.dimensions(), vectors.distinct());
        let Vectors { words, rows, mut values, .. } = vectors;
        values.par_chunks_mut(width).for_each(|vector| {
            let scale = dot(vector, vector).sqrt().max(1e-30).recip() as f32;
            vector.iter_mut().for_each(|value| *value *= scale);
        });
        let (mut codes, mut first) = (vec![0; count * Self::CODES], 0);
        for (index, clusters) in SIZES.into_iter().enumerate().take_while(|_| count > 0) {
            let centres = k_means(&values, width, clusters, index);
            for (codes, nearest) in codes.chunks_mut(Self::CODES).zip(nearest(&values, &centres)) {
                codes[index] = (first + nearest) as u16;
            }
            first += clusters;
        }
        Ok(Self { words: Dictionary::new(words.iter())?, rows: rows.into(), codes: codes.into() })
    }

    /// The clusters with these [`parts`](Self::parts), unless they disagree.
    pub fn from_parts(words: Dictionary, rows: Array<u32>, codes: Array<u16>) -> Option<Self> {
        let fits =
            rows.len() == words.len() && codes.iter().all(|&code| usize::from(code) < Self::LIMIT);
        fits.then_some(Self { words, rows, codes })
    }

    /// For saving: the words, the row of each, and the codes of each row.
    pub fn parts(&self) -> (&Dictionary, &[u32], &[u16]) {
        (&self.words, &self.rows, &self.codes)
    }

    /// The codes of `word`, or else of its lower case.
    pub fn codes(&self, word: &str) -> Option<&[u16; Self::CODES]> {
        let row = self.rows[in_any_case(word, |word| self.words.id(word))? as usize];
        self.codes.as_chunks().0.get(row as usize)
    }

    /// The first few words with this `code`, to name it by.
    pub fn describe(&self, code: u16) -> String {
        let has_code = |row: u32| {
            self.codes
                .as_chunks::<{ Self::CODES }>()
                .0
                .get(row as usize)
                .is_some_and(|own| own.contains(&code))
        };
        let words = self.words.iter().zip(self.rows.iter()).filter(|&(_, &row)| has_code(row));
        Vec::from_iter(words.take(3).map(|(word, _)| word)).join("/")
    }
}

/// A column for each centre, from a sample of the rows of `values`.
fn k_means(values: &[f32], size: usize, clusters: usize, seed: usize) -> DMatrix<f32> {
    /// Steps by this prime visit every row once, in a scattered order.
    const STEP: u64 = 2_654_435_761;
    let rows = values.len() / size;
    let (count, clusters) = (rows.min(4000.max(SAMPLE * clusters)), clusters.min(rows.div_ceil(2)));
    let row = |at: usize| ((at + seed * count) as u64 * STEP % rows as u64) as usize;
    let sample =
        Vec::from_iter((0..count).flat_map(|at| &values[row(at) * size..][..size]).copied());
    let mut centres = DMatrix::from_column_slice(size, clusters, &sample[..size * clusters]);
    for _ in 0..ITERATIONS {
        let (mut sums, mut counts) = (vec![0.0; size * clusters], vec![0.0; clusters]);
        for (vector, own) in sample.chunks(size).zip(nearest(&sample, &centres)) {
            axpy(1.0, vector, &mut sums[own * size..][..size]);
            counts[own] += 1.0;
        }
        for ((centre, sum), count) in
            centres.as_mut_slice().chunks_mut(size).zip(sums.chunks(size)).zip(counts)
        {
            centre
                .iter_mut()
                .zip(sum)
                .filter(|_| count > 0.0)
                .for_each(|(centre, sum)| *centre = sum / count);
        }
    }
    centres
}

/// The nearest of the `centres` to each vector in `values`.
fn nearest(values: &[f32], centres: &DMatrix<f32>) -> Vec<usize> {
    let halves = Vec::from_iter(centres.column_iter().map(|centre| centre.norm_squared() / 2.0));
    let across = centres.transpose();
    let size = centres.nrows();
    let block = |values: &[f32]| {
        let vectors = DMatrixView::from_slice(values, size, values.len() / size);
        let best = |products: &[f32]| {
            let merits = products.iter().zip(&halves).map(|(product, half)| product - half);
            merits
                .enumerate()
                .fold((0, f32::NEG_INFINITY), |best, own| if own.1 > best.1 { own } else { best })
                .0
        };
        Vec::from_iter((&across * vectors).as_slice().chunks(halves.len()).map(best))
    };
    values.par_chunks(BLOCK * size).flat_map_iter(block).collect()
}
