//! How large each feature's values are. Every trainer takes its units from here.

use rayon::prelude::*;
use trellium_simd::{Real, dispatch};

use crate::Features;

/// A feature has outliers if its root mean square is this many times its usual size.
const OUTLYING: f64 = 100.0;
/// The factor from each limit of clipping to the next.
const GROWTH: f64 = 30.0;

/// The size of each feature, over its values other than 0. One that is always 0 or 1 has size 1.
///
/// ```
/// use trellium_sparse::{Features, Scales};
///
/// let rows: Features = [[(0, 1.0), (1, 100.0)], [(0, 1.0), (1, -700.0)]].into_iter().collect();
/// let scales = Scales::of(&rows, 2);
/// assert_eq!((scales.root_mean_square(0), scales.root_mean_square(1)), (1.0, 500.0));
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scales {
    /// Empty if every value is 1.
    sizes: Vec<Size>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Size {
    mean_square: f64,
    usual: f64,
}

/// Σ x², Σ ⌊log₂ |x|⌋ and the count.
type Sums = [f64; 3];

#[inline(always)]
fn terms(x: f64) -> Sums {
    let exponent = f64::from((x.abs().to_bits() >> 52) as i32 - 1023);
    if x == 0.0 { [0.0; 3] } else { [x * x, exponent, 1.0] }
}

#[inline(always)]
pub(crate) fn add(sums: &mut Sums, terms: Sums) {
    *sums = std::array::from_fn(|at| sums[at] + terms[at]);
}

impl Scales {
    /// Measures sparse rows of finite values.
    ///
    /// # Panics
    /// If they have a feature numbered `width` or more.
    pub fn of<F: Real>(features: &Features<F>, width: usize) -> Self {
        let mut sums = vec![[0.0; 3]; if features.is_binary() { 0 } else { width }];
        for (&id, value) in features.ids.iter().zip(&features.values) {
            add(&mut sums[id as usize], terms(value.widen()));
        }
        Self::from_sums(sums)
    }

    /// Measures a matrix of finite `values`, whose rows have `width` features each.
    pub fn of_dense<F: Real>(values: &[F], width: usize) -> Self {
        let part = |rows: &[F]| {
            let mut sums = vec![[0.0; 3]; width];
            dispatch!(_simd => for row in rows.chunks(width.max(1)) {
                sums.iter_mut().zip(row).for_each(|(sums, x)| add(sums, terms(x.widen())));
            });
            sums
        };
        let mut sums = vec![[0.0; 3]; width];
        for part in values.par_chunks(4096 * width.max(1)).map(part).collect::<Vec<_>>() {
            sums.iter_mut().zip(part).for_each(|(sums, part)| add(sums, part));
        }
        Self::from_sums(sums)
    }

    fn from_sums(sums: Vec<Sums>) -> Self {
        let size = |[squares, logs, count]: Sums| {
            if squares > 0.0 {
                Size { mean_square: squares / count, usual: (logs / count).exp2() }
            } else {
                Size { mean_square: 1.0, usual: 1.0 }
            }
        };
        Self { sizes: sums.into_iter().map(size).collect() }
    }

    /// The mean of a feature's squares.
    #[inline]
    pub fn mean_square(&self, feature: usize) -> f64 {
        self.sizes.get(feature).map_or(1.0, |size| size.mean_square)
    }

    /// The root of [`mean_square`](Self::mean_square).
    #[inline]
    pub fn root_mean_square(&self, feature: usize) -> f64 {
        self.mean_square(feature).sqrt()
    }

    /// The geometric mean of a feature's sizes, within a factor of 2. Outliers do not sway it.
    #[inline]
    pub fn usual(&self, feature: usize) -> f64 {
        self.sizes.get(feature).map_or(1.0, |size| size.usual)
    }

    /// The stages by which a gradient method should take in outliers, such as 999999 for a missing
    /// value: for each, the limit on each feature's values. Without outliers there are none.
    ///
    /// An outlier puts a steep wall in the objective, and steps along a wall gain so little that they
    /// look like convergence. So the fit goes first with the outliers clipped, then at ever higher
    /// limits, each time from the last minimum, and last on the data as it is. The penalty `l2` keeps
    /// the weights of small features from making up for their size, so these count as of size √`l2`.
    pub fn clipping_limits(&self, l2: f64) -> impl Iterator<Item = Vec<f64>> + use<> {
        let (sizes, least) = (self.sizes.clone(), l2.sqrt().min(1.0));
        let ratios = std::iter::successors(Some(OUTLYING), |ratio| Some(ratio * GROWTH));
        ratios.map_while(move |ratio| {
            let limit = |size: &Size| ratio * size.usual.max(least);
            let is_outlying = |size: &Size| size.mean_square.sqrt() > limit(size);
            sizes.iter().any(is_outlying).then(|| sizes.iter().map(limit).collect())
        })
    }
}
