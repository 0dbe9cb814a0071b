//! The positive PMI matrix, for other programs.

use std::io::{self, Write};
use std::path::Path;

use rayon::prelude::*;
use trellium_io::write_atomically;

use crate::cells::{Cell, Chunk};
use crate::ranking::Scorer;
use crate::{Counts, Error, Measure, Ranking};

impl Counts {
    /// Saves the positive PMI of the pairs that pass the filters and smoothing of `ranking`, as a
    /// square Matrix Market file with first words as rows. Line n of the file at `vocabulary` is
    /// the word of row and column n. Returns the number of entries.
    pub fn save_matrix(
        &self,
        matrix: impl AsRef<Path>,
        vocabulary: impl AsRef<Path>,
        ranking: &Ranking,
    ) -> Result<usize, Error> {
        let scorer = &Scorer::new(self, ranking, Measure::PositivePmi)?;
        let entries = |chunk| {
            let orders = |cell: Cell| {
                let (first, second) = cell.words();
                let is_mirrored = self.pairing.is_symmetric() && first != second;
                [cell].into_iter().chain(is_mirrored.then(|| Cell::new(second, first, cell.count)))
            };
            let cells = self.cells.unpack(chunk)?.filter(|&cell| scorer.keeps(cell));
            let scored = cells.flat_map(orders).map(|cell| (cell.words(), scorer.score(cell)));
            Ok::<_, Error>(scored.filter(|&(_, score)| score > 0.0))
        };
        let counts = self.cells.chunks.par_iter().map(|chunk| entries(chunk).map(Iterator::count));
        let count = counts.sum::<Result<usize, Error>>()?;
        let lines = |chunk| {
            let mut text = Vec::new();
            for ((row, column), score) in entries(chunk).map_err(io::Error::other)? {
                writeln!(text, "{} {} {}", row + 1, column + 1, score as f32)?;
            }
            io::Result::Ok(text)
        };
        write_atomically(matrix, |file| {
            writeln!(file, "%%MatrixMarket matrix coordinate real general")?;
            writeln!(file, "{size} {size} {count}", size = self.words.len())?;
            self.cells.chunks.chunks(8 * rayon::current_num_threads()).try_for_each(
                |group: &[Chunk]| {
                    let texts: Vec<_> = group.par_iter().map(lines).collect();
                    texts.into_iter().try_for_each(|text| file.write_all(&text?))
                },
            )
        })?;
        write_atomically(vocabulary, |file| self.words().try_for_each(|w| writeln!(file, "{w}")))?;
        Ok(count)
    }
}
