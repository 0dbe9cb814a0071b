//! Forward-backward on one sequence: in pieces if it is long, with a segment in each lane if that fills them, and
//! otherwise with a label in each lane.

use trellium_simd::Real;

use crate::lanes::{self, in_segments};
use crate::lattice::{Lattice, Messages};
use crate::pieces::in_pieces;
use crate::scaled::{exponentiate, sweep};
use crate::{Chain, Piece};

/// The fewest positions that are worth a lane.
const SEGMENT: usize = 32;
/// The most terms that are added up in `F`.
const RUN: usize = 4096;

/// Fills the lattice's marginals and transitions, whose lengths are set: to 0 if they are not
/// wanted. Returns log Z, or `None` where scaled probabilities cannot be trusted.
pub(crate) fn forward_backward<F: Real>(
    chain: &Chain<F>,
    scores: &[F],
    out: &mut Lattice<F>,
) -> Option<f64> {
    let length = scores.len() / chain.labels();
    let pieces = Piece::all(length);
    let total = if !pieces.is_empty() {
        in_pieces(chain, scores, pieces, out).or_else(|| whole(chain, scores, out))?
    } else if length >= SEGMENT * lanes::width::<F>() {
        let mut counts = vec![0.0; out.transitions.len()];
        let (log_mass, _) = in_segments(
            chain,
            (scores, 0..length),
            &mut out.marginals,
            &mut counts,
            &mut out.scratch,
        )?;
        out.set_transitions(&counts);
        log_mass + chain.offset(length)
    } else {
        whole(chain, scores, out)?
    };
    total.is_finite().then_some(total)
}

/// The same with a label in each lane, which leaves all the messages in the lattice.
pub(crate) fn whole<F: Real>(chain: &Chain<F>, scores: &[F], out: &mut Lattice<F>) -> Option<f64> {
    if scores.is_empty() {
        return Some(0.0);
    }
    out.marginals.reuse(scores.len());
    let mut log_mass = exponentiate(chain, scores, out.resize(chain, scores.len()))?
        + chain.offset(scores.len() / chain.labels());
    sweep(chain, out);
    let Lattice { emissions, forward, backward, scales, marginals, transitions, scratch, .. } = out;
    let messages = Messages { chain, emissions, forward, backward, scales };
    if scales.len() <= RUN {
        return Some(log_mass + messages.combine(0, marginals, transitions, scratch)?);
    }
    // Long sums go by parts, and in `f64`.
    let mut counts = vec![0.0; transitions.len()];
    for (index, marginals) in marginals.chunks_mut(RUN * chain.labels()).enumerate() {
        log_mass += messages.combine(index * RUN, marginals, transitions, scratch)?;
        counts.iter_mut().zip(&transitions[..]).for_each(|(count, part)| *count += part.widen());
    }
    out.set_transitions(&counts);
    Some(log_mass)
}
