//! The estimate of the inverse Hessian that the recent steps then correct.

use trellium_simd::{Real, dispatch};

use crate::blocks::pass;
use crate::penalty::Penalty;
use crate::{Block, Cholesky};

/// Beside a [`Block`], whose overlaps are undone, the other coordinates take this share of their
/// own Newton steps.
const SHARE: f64 = 0.2;

pub(crate) struct Scaling<F> {
    /// The reciprocal of the curvature along each coordinate, but 0 for those of the block.
    pub(crate) inverse: Vec<F>,
    pub(crate) coordinates: Vec<usize>,
    pub(crate) factor: Cholesky<F>,
}

impl<F: Real> Scaling<F> {
    pub(crate) fn identity(size: usize) -> Self {
        let (coordinates, factor) = (Vec::new(), Cholesky::new(&[]));
        Self { inverse: vec![F::ONE; size], coordinates, factor }
    }

    /// Takes in a new estimate of the loss's Hessian, whose diagonal has been written to `inverse`.
    pub(crate) fn renew(&mut self, block: Option<Block<F>>, penalty: Penalty) {
        let share = F::of(if block.is_some() { SHARE } else { 1.0 });
        pass([&mut self.inverse], |range, [diagonal], _| {
            let count = penalty.count(&range);
            diagonal[..count].iter_mut().for_each(|value| *value += F::of(penalty.l2));
            dispatch!(_simd => for value in diagonal {
                *value = if *value > F::of(1e-30) { share / *value } else { share };
            });
        });
        let (coordinates, mut rows) = block.map(|b| (b.coordinates, b.rows)).unwrap_or_default();
        for (index, (&coordinate, row)) in coordinates.iter().zip(&mut rows).enumerate() {
            self.inverse[coordinate] = F::ZERO;
            row[index] += F::of(if coordinate < penalty.end { penalty.l2 } else { 0.0 });
        }
        (self.coordinates, self.factor) = (coordinates, Cholesky::new(&rows));
    }

    /// The block's coordinates of a vector.
    pub(crate) fn gather(&self, vector: &[F]) -> Vec<F> {
        self.coordinates.iter().map(|&coordinate| vector[coordinate]).collect()
    }
}
