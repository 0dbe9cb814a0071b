//! What is minimised.

use trellium_simd::{Real, axpy};

/// A smooth convex function. Any `FnMut(&[F], &mut [F]) -> f64` is one.
pub trait Loss<F> {
    /// Writes the gradient at `x` and returns the value. A value that is not finite makes the line
    /// search step back.
    fn evaluate(&mut self, x: &[F], gradient: &mut [F]) -> f64;

    /// [`evaluate`](Self::evaluate), as a value that can be sent and added to other shards'.
    fn sum(&mut self, x: &[F]) -> LossSum<F>
    where
        F: Real,
    {
        let mut gradient = vec![F::ZERO; x.len()];
        LossSum { loss: self.evaluate(x, &mut gradient), gradient }
    }

    /// May write an estimate of the Hessian's diagonal at `x`, the point last evaluated, and return
    /// `true`. It then scales the steps until the next estimate. Called before each iteration;
    /// the first is 0.
    fn curvature(&mut self, _iteration: usize, _x: &[F], _diagonal: &mut [F]) -> bool {
        false
    }

    /// As [`curvature`](Self::curvature), but may also give the Hessian among some coordinates. It
    /// is asked first, and only without an L1 penalty.
    fn block(&mut self, _iteration: usize, _x: &[F], _diagonal: &mut [F]) -> Option<Block<F>> {
        None
    }
}

impl<F, T: FnMut(&[F], &mut [F]) -> f64> Loss<F> for T {
    fn evaluate(&mut self, x: &[F], gradient: &mut [F]) -> f64 {
        self(x, gradient)
    }
}

/// An estimate of the Hessian among a few coordinates: those that curve and overlap most.
#[derive(Clone, Debug, PartialEq)]
pub struct Block<F> {
    /// The coordinates, each once.
    pub coordinates: Vec<usize>,
    /// A row for each, up to its diagonal.
    pub rows: Vec<Vec<F>>,
}

/// The loss of some shards of data at one point, and its gradient. Neither includes the penalty.
#[derive(Clone, Debug, PartialEq)]
pub struct LossSum<F> {
    /// The loss.
    pub loss: f64,
    /// Its gradient.
    pub gradient: Vec<F>,
}

impl<F: Real> LossSum<F> {
    /// Adds another shard's sum at the same point. `None` if its gradient has another length.
    pub fn merge(mut self, other: &Self) -> Option<Self> {
        if self.gradient.len() != other.gradient.len() {
            return None;
        }
        axpy(F::ONE, &other.gradient, &mut self.gradient);
        Some(Self { loss: self.loss + other.loss, ..self })
    }

    /// The loss and then the gradient, in this machine's byte order: a message, not a file.
    pub fn to_bytes(&self) -> Vec<u8> {
        [&self.loss.to_ne_bytes()[..], bytemuck::cast_slice(&self.gradient)].concat()
    }

    /// What [`to_bytes`](Self::to_bytes) wrote. `None` if the bytes end within a number.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (&loss, gradient) = bytes.split_first_chunk()?;
        let sum = Self {
            loss: f64::from_ne_bytes(loss),
            gradient: bytemuck::pod_collect_to_vec(gradient),
        };
        gradient.len().is_multiple_of(size_of::<F>()).then_some(sum)
    }
}
