//! How large each feature's values are, and whether a few of them dwarf the rest.

use rayon::prelude::*;
use trellium_simd::{Real, axpy, dispatch};

use super::design::Design;

/// The rows from which the usual values are taken.
const SAMPLE: usize = 512;
/// The fewest sampled values that tell what is usual for a feature.
const LEAST_SEEN: usize = 8;
/// The most that a root mean square can be of the usual value before outliers are said to make it.
const MAX_RATIO: f64 = 100.0;

/// The mean square of each of `width` features where it is present.
pub(super) fn mean_squares<F: Real>(design: &Design<F>, width: usize) -> Vec<f64> {
    let (mut sums, mut counts) = (vec![0.0; width], vec![0.0; width]);
    match design {
        Design::Sparse(rows) if rows.is_binary() => return vec![1.0; width],
        Design::Sparse(rows) => rows.rows().flat_map(|row| row.iter()).for_each(|(id, x)| {
            sums[id as usize] += x.widen().powi(2);
            counts[id as usize] += 1.0;
        }),
        Design::Dense { values, .. } => {
            let part = |rows: &[F]| {
                let mut sums = vec![0.0; width];
                dispatch!(_simd => for row in rows.chunks(width) {
                    sums.iter_mut().zip(row).for_each(|(sum, x)| *sum += x.widen() * x.widen());
                });
                sums
            };
            let parts: Vec<_> = values.par_chunks(4096 * width).map(part).collect();
            parts.iter().for_each(|part| axpy(1.0, part, &mut sums));
            counts.fill((values.len() / width) as f64);
        }
    }
    sums.iter_mut().zip(counts).for_each(|(sum, n)| *sum = if *sum > 0.0 { *sum / n } else { 1.0 });
    sums
}

/// Whether some feature owes its mean square to outliers, such as 999999 for a missing value.
///
/// Its usual size is the median of its *distinct* sizes, which a column that is mostly 0 does not pull
/// down.
pub(super) fn has_outliers<F: Real>(design: &Design<F>, rows: usize, squares: &[f64]) -> bool {
    let mut sample = Vec::new();
    for row in (0..rows).step_by(rows.div_ceil(SAMPLE).max(1)) {
        design.visit_row(row, |id, x| sample.push((id, x.widen().abs().to_bits())));
    }
    sample.par_sort_unstable();
    let mut features = sample.chunk_by(|a, b| a.0 == b.0).filter(|seen| seen.len() >= LEAST_SEEN);
    features.any(|seen| {
        let mut sizes = Vec::from_iter(seen.iter().map(|&(_, bits)| f64::from_bits(bits)));
        sizes.dedup();
        let usual = sizes[sizes.len() / 2];
        usual > 0.0 && squares[seen[0].0] > (MAX_RATIO * usual).powi(2)
    })
}
