//! The two score types.

use trellium_simd::{Aligned, Real};

use crate::lanes::{self, Job};
use crate::lattice::Lattice;
use crate::viterbi::{Trellis, best_path};
use crate::{Chain, Piece, Totals, forward_backward, pieces};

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
    pub(crate) whole: PosteriorKernel<F>,
    pub(crate) piece: PieceKernel<F>,
    pub(crate) viterbi_lanes: LaneKernel<F, u32>,
    pub(crate) posterior_lanes: LaneKernel<F, F>,
}

type ViterbiKernel<F> = fn(&Chain<F>, &[F], &mut Trellis<F>, &mut [u32]) -> Option<f64>;
type PosteriorKernel<F> = fn(&Chain<F>, &[F], &mut Lattice<F>) -> Option<f64>;
type PieceKernel<F> =
    for<'a> fn(&Chain<F>, &Piece, &[F], bool, &'a mut Lattice<F>) -> Option<(&'a [F], Totals)>;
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
                    whole: forward_backward::whole,
                    piece: pieces::run,
                    viterbi_lanes: lanes::viterbi,
                    posterior_lanes: lanes::forward_backward,
                }
            }
        }
    };
}
score!(f32);
score!(f64);
