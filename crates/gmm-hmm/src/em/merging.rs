//! Merging groups of frames into fewer, by what that costs in likelihood.
//!
//! Each group is taken for a Gaussian state of a chain. The cost of a merger is then known from counts and
//! moments alone, with no pass over the data.

use nalgebra::{DMatrix, DVector};

/// With more columns than this, only their variances count.
const MOST_CORRELATED: usize = 24;

/// The weighted moments of a group.
#[derive(Clone)]
struct Moments {
    count: f64,
    mean: DVector<f64>,
    /// Σ weight·(y − mean)(y − mean)ᵀ, or its diagonal.
    scatter: DMatrix<f64>,
}

impl Moments {
    /// `frames` has a column for each frame.
    fn new(frames: &DMatrix<f64>, weights: impl Iterator<Item = f64>, is_correlated: bool) -> Self {
        let (members, weights): (Vec<usize>, Vec<f64>) =
            weights.enumerate().filter(|&(_, weight)| weight > 0.01).unzip();
        let (mut own, count) =
            (frames.select_columns(&members), weights.iter().sum::<f64>() + 1e-9);
        let mean = &own * DVector::from_column_slice(&weights) / count;
        for (mut frame, weight) in own.column_iter_mut().zip(weights) {
            frame.axpy(-weight.sqrt(), &mean, weight.sqrt());
        }
        let squares = || DMatrix::from_fn(own.nrows(), 1, |row, _| own.row(row).norm_squared());
        Self {
            count,
            mean,
            scatter: if is_correlated { &own * own.transpose() } else { squares() },
        }
    }

    fn merged(&self, other: &Self) -> Self {
        let (count, gap) = (self.count + other.count, &other.mean - &self.mean);
        let (mut scatter, weight) =
            (&self.scatter + &other.scatter, self.count * other.count / count);
        if scatter.is_square() {
            scatter.ger(weight, &gap, &gap, 1.0);
        } else {
            scatter += gap.map(|gap| weight * gap * gap);
        }
        Self { count, mean: &self.mean + gap * (other.count / count), scatter }
    }

    fn variances(&self) -> DVector<f64> {
        (if self.scatter.is_square() {
            self.scatter.diagonal()
        } else {
            self.scatter.column(0).into()
        }) / self.count
    }

    /// The log-likelihood of the frames under their own Gaussian, up to a constant. A frame or two with the `usual`
    /// variances keep a small group from looking certain.
    fn fit(&self, usual: &DVector<f64>) -> f64 {
        let count = self.count + 2.0;
        let diagonal = (self.variances() * self.count + usual * 2.0) / count;
        let correlated = self.scatter.is_square().then(|| {
            let mut covariance = &self.scatter / count;
            covariance.set_diagonal(&diagonal);
            covariance.cholesky()
        });
        -0.5 * self.count
            * correlated
                .flatten()
                .map_or_else(|| diagonal.map(f64::ln).sum(), |factor| factor.ln_determinant())
    }
}

/// x·ln x
fn information(count: f64) -> f64 {
    if count > 0.0 { count * count.ln() } else { 0.0 }
}

/// What the log-likelihood of a chain with these transition `counts` loses if states `a` and `b` become one.
fn chain_loss(counts: &DMatrix<f64>, a: usize, b: usize) -> f64 {
    let pooling = |x: f64, y: f64| information(x) + information(y) - information(x + y);
    let others = (0..counts.nrows()).filter(|&other| other != a && other != b);
    let crossing: f64 = others
        .map(|other| {
            pooling(counts[(a, other)], counts[(b, other)])
                + pooling(counts[(other, a)], counts[(other, b)])
        })
        .sum();
    let within = [(a, a), (a, b), (b, a), (b, b)].map(|entry| counts[entry]);
    crossing + within.map(information).iter().sum::<f64>()
        - information(within.iter().sum())
        - pooling(counts.row(a).sum(), counts.row(b).sum())
}

/// Merges groups two at a time until `target` are left, and returns the frames' weights on those. `weights` is frames ×
/// groups, `transitions` counts the steps between groups, and no column's variance is below its `floor`.
pub(super) fn merge(
    frames: &DMatrix<f64>,
    floors: &DVector<f64>,
    weights: &[f64],
    transitions: &[f64],
    (target, is_correlated): (usize, bool),
) -> Vec<f64> {
    let (count, is_correlated) =
        (weights.len() / frames.ncols(), is_correlated && frames.nrows() <= MOST_CORRELATED);
    let mut groups = Vec::from_iter((0..count).map(|group| {
        Moments::new(frames, weights[group..].iter().step_by(count).copied(), is_correlated)
    }));
    let logs = groups.iter().map(|group| (group.variances() + floors).map(f64::ln) * group.count);
    let usual = (logs.fold(floors * 0.0, |sum, own| sum + own)
        / groups.iter().map(|group| group.count).sum::<f64>())
    .map(f64::exp);
    for group in &mut groups {
        for (row, floor) in floors.iter().enumerate() {
            let column = if group.scatter.is_square() { row } else { 0 };
            group.scatter[(row, column)] += group.count * floor;
        }
    }
    let mut transitions = DMatrix::from_row_slice(count, count, transitions);
    let mut fits = Vec::from_iter(groups.iter().map(|group| group.fit(&usual)));
    let (mut owners, mut left) = (Vec::from_iter(0..count), Vec::from_iter(0..count));
    let mut losses = DMatrix::from_element(count, count, None::<f64>);
    while left.len() > target {
        let pairs =
            left.iter().enumerate().flat_map(|(at, &a)| left[..at].iter().map(move |&b| (a, b)));
        let mut loss = |(a, b): (usize, usize)| {
            let own = || {
                fits[a] + fits[b] - groups[a].merged(&groups[b]).fit(&usual)
                    + chain_loss(&transitions, a, b)
            };
            // Single precision hides the rounding of a change of units.
            (*losses[(a, b)].get_or_insert_with(own) as f32, a, b)
        };
        let Some((_, gone, kept)) = pairs.map(&mut loss).min_by(|x, y| x.0.total_cmp(&y.0)) else {
            break;
        };
        groups[kept] = groups[kept].merged(&groups[gone]);
        fits[kept] = groups[kept].fit(&usual);
        for other in 0..count {
            transitions[(kept, other)] += std::mem::take(&mut transitions[(gone, other)]);
        }
        for other in 0..count {
            transitions[(other, kept)] += std::mem::take(&mut transitions[(other, gone)]);
            (losses[(kept, other)], losses[(other, kept)]) = (None, None);
        }
        owners.iter_mut().filter(|owner| **owner == gone).for_each(|owner| *owner = kept);
        left.retain(|&group| group != gone);
    }
    let places =
        Vec::from_iter(owners.iter().map(|owner| left.partition_point(|group| group < owner)));
    let mut merged = vec![0.0; frames.ncols() * left.len()];
    for (row, weights) in merged.chunks_mut(left.len()).zip(weights.chunks(count)) {
        places.iter().zip(weights).for_each(|(&place, weight)| row[place] += weight);
    }
    merged
}
