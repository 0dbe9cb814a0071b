//! How large each feature's values are, and whether a few of them dwarf the rest.

use rayon::prelude::*;
use trellium_simd::{Real, dispatch};

use super::design::Design;

/// The most that a root mean square can be of the usual size before outliers are said to make it.
const MAX_RATIO: f64 = 100.0;

/// For each feature, means over its values other than 0.
pub(super) struct Scales {
    pub(super) squares: Vec<f64>,
    /// The geometric mean of the sizes, within a factor of 2. Outliers do not sway it.
    pub(super) usual: Vec<f64>,
}

/// Σ x², Σ ⌊log₂ |x|⌋ and the count.
type Sums = [f64; 3];

#[inline(always)]
fn terms(x: f64) -> Sums {
    let exponent = f64::from((x.abs().to_bits() >> 52) as i32 - 1023);
    if x == 0.0 { [0.0; 3] } else { [x * x, exponent, 1.0] }
}

#[inline(always)]
fn add(sums: &mut Sums, terms: Sums) {
    *sums = std::array::from_fn(|at| sums[at] + terms[at]);
}

impl Scales {
    pub(super) fn of<F: Real>(design: &Design<F>, width: usize) -> Self {
        let mut sums = vec![[0.0; 3]; width];
        match design {
            Design::Sparse(rows) if rows.is_binary() => {
                return Self { squares: vec![1.0; width], usual: Vec::new() };
            }
            Design::Sparse(rows) => {
                let entries = rows.rows().flat_map(|row| row.iter());
                entries.for_each(|(id, x)| add(&mut sums[id as usize], terms(x.widen())));
            }
            Design::Dense { values, .. } => {
                let part = |rows: &[F]| {
                    let mut sums = vec![[0.0; 3]; width];
                    dispatch!(_simd => for row in rows.chunks(width) {
                        sums.iter_mut().zip(row).for_each(|(sums, x)| add(sums, terms(x.widen())));
                    });
                    sums
                };
                for part in values.par_chunks(4096 * width).map(part).collect::<Vec<_>>() {
                    sums.iter_mut().zip(part).for_each(|(sums, part)| add(sums, part));
                }
            }
        }
        let means = |[squares, logs, count]: Sums| match squares > 0.0 {
            true => (squares / count, (logs / count + 0.5).exp2()),
            false => (1.0, 1.0),
        };
        let (squares, usual) = sums.into_iter().map(means).unzip();
        Self { squares, usual }
    }

    /// Whether some feature owes its mean square to outliers, such as 999999 for a missing value.
    pub(super) fn has_outliers(&self) -> bool {
        let mut features = self.squares.iter().zip(&self.usual);
        features.any(|(square, usual)| square.sqrt() > MAX_RATIO * usual)
    }
}
