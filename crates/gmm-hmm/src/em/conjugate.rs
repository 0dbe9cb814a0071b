//! M steps under conjugate priors that are given entry by entry: each finds the mode of a posterior.

use super::chain::normalise;
use super::floor::Floor;
use super::statistics::{NO_FRAMES, add_outer};
use super::{Group, Statistics};
use crate::covariance::constrain;
use crate::error::check_length;
use crate::{Error, Parameters};

/// No variance falls below this share of its column's, in any direction.
const FLOOR: f64 = 1e-10;

/// Sets each row of `width` `probabilities` to the mode under a Dirichlet `prior`, given its `counts`.
/// A row with nothing to go by stays as it is.
///
/// # Errors
/// If the three arrays are not of the same whole rows.
pub fn dirichlet_mode(
    probabilities: &mut [f64],
    counts: &[f64],
    prior: &[f64],
    width: usize,
) -> Result<(), Error> {
    let whole = probabilities.len().next_multiple_of(width.max(1));
    for (what, length) in [
        ("the probabilities", probabilities.len()),
        ("the counts", counts.len()),
        ("the prior", prior.len()),
    ] {
        check_length(what, length, whole)?;
    }
    let counts = counts.iter().zip(prior).map(|(count, prior)| (count + (prior - 1.0)).max(0.0));
    normalise(probabilities, &Vec::from_iter(counts), width.max(1));
    Ok(())
}

/// A normal-inverse-Wishart prior, as imagined frames. Each array is laid out as its part of [`Parameters`].
#[derive(Clone, Copy, Debug)]
pub struct GaussianPrior<'a> {
    /// Where each mean is drawn to, m.
    pub means: &'a [f64],
    /// The frames that are imagined there, λ.
    pub mean_frames: &'a [f64],
    /// What is added to each covariance's sum of squares, Ψ.
    pub scatter: &'a [f64],
    /// What is added to its number of frames, ν: one for each variance.
    pub frames: &'a [f64],
    /// Whether Ψ was chosen without regard to the data's units. It then shrinks wherever a sum of squares is below 1.
    pub is_scaled: bool,
}

impl GaussianPrior<'_> {
    /// Updates those of the means and the covariances that are among the `groups`. With each component's
    /// count n, mean ȳ and covariance S in the `statistics`,
    /// μ = (λ·m + n·ȳ) / (λ + n) and Σ = (Ψ + λ·(μ − m)² + n·S + n·(ȳ − μ)²) / (ν + n).
    ///
    /// # Errors
    /// If an array does not fit the shape of the `parameters`.
    pub fn maximise(
        &self,
        parameters: &mut Parameters,
        statistics: &Statistics,
        groups: &[Group],
    ) -> Result<(), Error> {
        parameters.check_sizes()?;
        statistics.check(parameters.shape)?;
        let Parameters { shape, means, covariances, .. } = parameters;
        let (shape, size, len) = (*shape, shape.dimensions, shape.covariance_len());
        for prior in [self.means, self.mean_frames, self.frames] {
            check_length("the prior of the means", prior.len(), means.len())?;
        }
        check_length("the prior of the covariances", self.scatter.len(), covariances.len())?;
        for (at, mean) in means.iter_mut().enumerate().filter(|_| groups.contains(&Group::Means)) {
            let (seen, total) =
                (statistics.means[at], self.mean_frames[at] + statistics.counts[at / size]);
            if total > NO_FRAMES {
                *mean = seen + self.mean_frames[at] / total * (self.means[at] - seen);
            }
        }
        if !groups.contains(&Group::Covariances) {
            return Ok(());
        }

        let (columns, mut totals) = (statistics.columns(0, FLOOR), Vec::new());
        for (component, covariance) in covariances.chunks_mut(len).enumerate() {
            let (count, own) =
                (statistics.counts[component], component * size..(component + 1) * size);
            let mut squares = Vec::from_iter(
                statistics.covariances[component * len..][..len].iter().map(|entry| count * entry),
            );
            add_outer(
                shape,
                &mut squares,
                count,
                &Vec::from_iter(own.clone().map(|at| statistics.means[at] - means[at])),
            );
            let share = |column: usize| match self.is_scaled && columns.varies[column] {
                true => squares[column * shape.diagonal_step()]
                    .max(1e-3 * columns.spreads[column].powi(2))
                    .min(1.0)
                    .sqrt(),
                false => 1.0,
            };
            let shares = Vec::from_iter((0..size).map(share));
            let pull =
                own.clone().map(|at| self.mean_frames[at].sqrt() * (means[at] - self.means[at]));
            add_outer(shape, &mut squares, 1.0, &Vec::from_iter(pull));
            for (at, entry) in covariance.iter_mut().enumerate() {
                let (i, j) = if shape.has_matrices() { (at / size, at % size) } else { (at, at) };
                let total = self.frames[own.start + i] + count;
                if total > NO_FRAMES {
                    *entry = (squares[at]
                        + shares[i] * shares[j] * self.scatter[component * len + at])
                        / total;
                }
            }
            totals.push((self.frames[own.start] + count).max(0.0));
        }
        constrain(shape, covariances, &totals);
        let floor = Floor::new(shape, &columns);
        covariances.chunks_mut(len).for_each(|covariance| drop(floor.apply(covariance)));
        Ok(())
    }
}
