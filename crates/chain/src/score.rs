//! The two score types.

use trellium_simd::{Aligned, Real};

use crate::lanes::{self, Job};
use crate::lattice::Lattice;
use crate::viterbi::{Trellis, best_path};
use crate::{Chain, forward_backward};

/// `f32` or `f64`. Totals are `f64` with either.
pub trait Score: Real {
    #[doc(hidden)]
    fn kernels() -> &'static Kernels<Self>;
}

/// The vector kernels of one score type. Calls through this table keep their machine code in this
/// crate, where it is compiled once and not again for each user.
pub struct Kernels<F: Real> {
    pub(crate) viterbi: ViterbiKernel<F>,
    pub(crate) forward_backward: PosteriorKernel<F>,
    pub(crate) viterbi_lanes: LaneKernel<F, u32>,
    pub(crate) posterior_lanes: LaneKernel<F, F>,
}

type ViterbiKernel<F> = fn(&Chain<F>, &[F], &mut Trellis<F>, &mut [u32]) -> Option<f64>;
type PosteriorKernel<F> = fn(&Chain<F>, &[F], &mut Lattice<F>) -> Option<f64>;
pub(crate) type LaneKernel<F, Output> =
    fn(&Chain<F>, &mut [Job<F, Output>], &mut [f64], &mut Aligned<F>);

macro_rules! score {
    ($type:ty) => {
        impl Score for $type {
            #[inline(never)]
            fn kernels() -> &'static Kernels<Self> {
                &Kernels {
                    viterbi: best_path,
                    forward_backward: forward_backward::forward_backward,
                    viterbi_lanes: lanes::viterbi,
                    posterior_lanes: lanes::forward_backward,
                }
            }
        }
    };
}
score!(f32);
score!(f64);
