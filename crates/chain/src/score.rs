//! The two score types.

use trellium_simd::Real;

use crate::batch::{Group, posterior_lanes, viterbi_lanes};
use crate::{Chain, Worker, marginals, viterbi};

/// `f32` or `f64`. Totals are `f64` with either.
pub trait Score: Real {
    #[doc(hidden)]
    fn kernels() -> &'static Kernels<Self>;
}

/// The vector kernels of one score type. Calls through this table keep their machine code in this
/// crate, where it is compiled once and not again for each user.
pub struct Kernels<F: Real> {
    pub(crate) viterbi: fn(&mut Worker<F>, &[F]) -> Option<()>,
    pub(crate) forward_backward: fn(&mut Worker<F>, &[F]) -> Option<f64>,
    pub(crate) viterbi_lanes: LaneKernel<F, u32>,
    pub(crate) posterior_lanes: LaneKernel<F, F>,
}

pub(crate) type LaneKernel<F, Output> = fn(&Chain<F>, &mut Group<'_, '_, F, Output>);

macro_rules! score {
    ($type:ty) => {
        impl Score for $type {
            #[inline(never)]
            fn kernels() -> &'static Kernels<Self> {
                &Kernels {
                    viterbi: viterbi::decode,
                    forward_backward: marginals::forward_backward,
                    viterbi_lanes,
                    posterior_lanes,
                }
            }
        }
    };
}
score!(f32);
score!(f64);
