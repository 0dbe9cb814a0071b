//! A loss that other processes add up, and so may fail.

use std::cell::RefCell;
use std::ops::ControlFlow;

use trellium_simd::Real;

use crate::{Error, Lbfgs, Loss, LossSum, Progress, Report};

/// The shards of some data, wherever they are.
pub trait Shards<F> {
    /// Why they could not be reached or summed.
    type Error: From<Error>;

    /// The total of their losses at `weights`.
    fn sum(&mut self, weights: &[F]) -> Result<LossSum<F>, Self::Error>;

    /// Hears of each iteration, and of the `point` from which a later fit could go on. An error ends this one.
    fn reached(&mut self, now: Progress, point: &[F]) -> Result<(), Self::Error>;
}

struct Remote<'a, F, Sum> {
    sum: Sum,
    curvature: &'a [F],
}

impl<F: Real, Sum: FnMut(&[F]) -> Option<LossSum<F>>> Loss<F> for Remote<'_, F, Sum> {
    fn evaluate(&mut self, x: &[F], gradient: &mut [F]) -> f64 {
        let Some(sum) = (self.sum)(x).filter(|sum| sum.gradient.len() == x.len()) else {
            return f64::NAN;
        };
        gradient.copy_from_slice(&sum.gradient);
        sum.loss
    }

    fn curvature(&mut self, iteration: usize, _: &[F], diagonal: &mut [F]) -> bool {
        if iteration == 0 {
            diagonal.iter_mut().zip(self.curvature).for_each(|(out, &own)| *out = own);
        }
        iteration == 0
    }
}

impl Lbfgs {
    /// As [`Self::minimise`], for the loss of some `shards`. `curvature` is a rough diagonal of its Hessian.
    pub fn minimise_shards<F: Real, S: Shards<F>>(
        &self,
        shards: &mut S,
        curvature: &[F],
        x: &mut [F],
    ) -> Result<Report, S::Error> {
        // After a failure the shards are left alone, and the line search runs out on NaN.
        let state = RefCell::new((shards, None));
        let sum = |x: &[F]| {
            let (shards, failure @ None) = &mut *state.borrow_mut() else { return None };
            shards.sum(x).map_err(|error| *failure = Some(error)).ok()
        };
        let report = self.minimise_with(&mut Remote { sum, curvature }, x, &mut |now, x| {
            let (shards, failure) = &mut *state.borrow_mut();
            *failure = shards.reached(now, x).err();
            if failure.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        state.into_inner().1.map_or_else(|| Ok(report?), Err)
    }
}
