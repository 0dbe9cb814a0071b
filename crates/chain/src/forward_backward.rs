//! Forward-backward on one sequence: whole or, if it is long, in pieces that threads take side by side.
//!
//! Most chains soon forget where they started. So each piece runs as a sequence of its own, with a
//! margin on both sides. If at every seam the two pieces' messages agree to rounding, in every
//! label, each was given the true message and the result is exact. Otherwise it is thrown away.

use rayon::prelude::*;
use trellium_simd::{Aligned, Real};

use crate::Chain;
use crate::lattice::{Lattice, Messages};
use crate::scaled::{exponentiate, sweep};

/// The positions that a piece answers for.
const PIECE: usize = 4096;
/// The positions on each side in which it must forget.
const MARGIN: usize = 192;

/// Whether a sequence of this length is tried in pieces.
pub(crate) fn is_long(length: usize) -> bool {
    length > 2 * PIECE
}

struct Piece<F> {
    /// Its share of log Z, less the chain's offset.
    log_mass: f64,
    transitions: Vec<F>,
    /// At its start and its end: the forward message into the position after the seam, and the
    /// backward message into the one before.
    seams: [[Vec<F>; 2]; 2],
}

/// Fills the lattice's marginals and transitions, whose lengths are set: to 0 if they are not
/// wanted. Returns log Z, or `None` where scaled probabilities cannot be trusted.
pub(crate) fn forward_backward<F: Real>(
    chain: &Chain<F>,
    scores: &[F],
    out: &mut Lattice<F>,
) -> Option<f64> {
    let log_mass = match scores.len() / chain.labels() {
        0 => return Some(0.0),
        length if is_long(length) => {
            in_pieces(chain, scores, out).or_else(|| whole(chain, scores, out))
        }
        _ => whole(chain, scores, out),
    };
    Some(log_mass? + chain.offset(scores.len() / chain.labels())).filter(|total| total.is_finite())
}

/// Returns log Z, less the chain's offset.
fn whole<F: Real>(chain: &Chain<F>, scores: &[F], out: &mut Lattice<F>) -> Option<f64> {
    out.marginals.reuse(scores.len());
    let mut log_mass = exponentiate(chain, scores, out.resize(chain, scores.len()))?;
    sweep(chain, out);
    let Lattice { emissions, forward, backward, scales, marginals, transitions, scratch, .. } = out;
    let messages = Messages { chain, emissions, forward, backward, scales };
    if scales.len() <= PIECE {
        return Some(log_mass + messages.combine(0, marginals, transitions, scratch)?);
    }
    // Long sums go by parts, and in `f64`.
    let mut counts = vec![0.0; transitions.len()];
    for (index, marginals) in marginals.chunks_mut(PIECE * chain.labels()).enumerate() {
        log_mass += messages.combine(index * PIECE, marginals, transitions, scratch)?;
        counts.iter_mut().zip(&transitions[..]).for_each(|(count, part)| *count += part.widen());
    }
    transitions.iter_mut().zip(counts).for_each(|(out, count)| *out = F::of(count));
    Some(log_mass)
}

/// As [`whole`], or `None` if the chain does not forget quickly enough.
fn in_pieces<F: Real>(chain: &Chain<F>, scores: &[F], out: &mut Lattice<F>) -> Option<f64> {
    let (labels, pairs) = (chain.labels(), out.transitions.len());
    let mut wanted = out.marginals.chunks_mut(PIECE * labels);
    let pieces: Vec<_> =
        scores.chunks(PIECE * labels).map(|own| (own.len(), wanted.next())).collect();
    // Each task pages in a lattice of its own.
    let task = (pieces.len() / (2 * rayon::current_num_threads())).clamp(1, 16);
    let pieces = pieces.into_par_iter().enumerate().with_min_len(task).map_init(
        <(Lattice<F>, Aligned<F>)>::default,
        |(lattice, spare), (index, (size, marginals))| {
            let marginals = marginals.unwrap_or_else(|| spare.reuse(size));
            run(chain, scores, index * PIECE, marginals, pairs, lattice)
        },
    );
    let pieces: Vec<Piece<F>> = pieces.collect::<Option<_>>()?;
    let agree = |pair: &[Piece<F>]| {
        pair[0].seams[1].iter().zip(&pair[1].seams[0]).all(|(a, b)| proportional(a, b))
    };
    if !pieces.windows(2).all(agree) {
        return None;
    }
    for (pair, count) in out.transitions.iter_mut().enumerate() {
        *count = F::of(pieces.iter().map(|piece| piece.transitions[pair].widen()).sum());
    }
    Some(pieces.iter().map(|piece| piece.log_mass).sum())
}

fn run<F: Real>(
    chain: &Chain<F>,
    scores: &[F],
    start: usize,
    marginals: &mut [F],
    pairs: usize,
    lattice: &mut Lattice<F>,
) -> Option<Piece<F>> {
    let labels = chain.labels();
    // From here on, positions count from the start of the margin.
    let first = start.min(MARGIN);
    let scores = &scores[(start - first) * labels..];
    let end = first + marginals.len() / labels;
    let length = (end + MARGIN).min(scores.len() / labels);

    let emissions = lattice.resize(chain, length * labels);
    let [before, peaks, after] = [0..first, first..end, end..length].map(|part| {
        let cells = part.start * labels..part.end * labels;
        exponentiate(chain, &scores[cells.clone()], &mut emissions[cells])
    });
    let peaks = before.and(after).and(peaks)?;
    sweep(chain, lattice);
    let Lattice { emissions, forward, backward, scales, scratch, .. } = lattice;
    let mut transitions = vec![F::ZERO; pairs];
    let messages = Messages { chain, emissions, forward, backward, scales };
    let log_mass = messages.combine(first, marginals, &mut transitions, scratch)?;

    // The forward mass before a seam passes from one piece's scale to the next one's.
    let row = |values: &[F], position: usize| values[position * labels..][..labels].to_vec();
    let inner = |seam: usize| Some(seam).filter(|&seam| seam > 0 && seam < length);
    let mass =
        |seam: usize| trellium_simd::dot(&row(forward, seam - 1), &row(emissions, seam - 1)).ln();
    let handed_on = inner(end).map_or(0.0, mass) - inner(first).map_or(0.0, mass);
    let seams = [first, end].map(|seam| {
        inner(seam)
            .map(|seam| [row(forward, seam), row(backward, length - seam)])
            .unwrap_or_default()
    });
    Some(Piece { log_mass: peaks + log_mass + handed_on, transitions, seams })
}

fn proportional<F: Real>(a: &[F], b: &[F]) -> bool {
    let tolerance = if F::SINGLE { 2e-6 } else { 1e-14 };
    let [sum_a, sum_b] =
        [a, b].map(|message| message.iter().map(|value| value.widen()).sum::<f64>());
    let shares = a.iter().zip(b).map(|(a, b)| (a.widen() / sum_a, b.widen() / sum_b));
    shares.into_iter().all(|(a, b)| (a - b).abs() <= tolerance * a)
}
