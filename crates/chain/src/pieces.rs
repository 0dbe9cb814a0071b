//! A long sequence in pieces, which threads take side by side.

use std::ops::Range;

use rayon::prelude::*;
use trellium_simd::Real;

use crate::lanes::in_segments;
use crate::lattice::{Lattice, proportional};
use crate::{Chain, Score, Worker};

/// The positions that a piece answers for.
const PIECE: usize = 4096;
/// The positions on each side in which it must forget.
const MARGIN: usize = 192;

/// Part of a long sequence, for a caller who wants to make its scores and use its marginals while they are in cache.
///
/// Most chains soon forget where they started. So each piece runs as a sequence of its own, with a margin on both
/// sides. If the pieces agree to rounding at every seam, each was given the true messages and the result is exact.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    /// The positions that it answers for.
    pub own: Range<usize>,
    /// The positions whose scores it needs. Both ranges start at multiples of 64.
    pub window: Range<usize>,
}

impl Piece {
    /// The pieces of a sequence of this `length`: none if it is too short to gain from them.
    pub fn all(length: usize) -> Vec<Self> {
        let piece = |first: usize| Self {
            own: first..length.min(first + PIECE),
            window: first.saturating_sub(MARGIN)..length.min(first + PIECE + MARGIN),
        };
        if length > 2 * PIECE {
            (0..length).step_by(PIECE).map(piece).collect()
        } else {
            Vec::new()
        }
    }
}

/// What some consecutive [`Piece`]s add to the totals of their sequence.
#[derive(Clone, Debug)]
pub struct Totals {
    /// Their share of log Z.
    pub log_partition: f64,
    /// The expected transitions into their positions, as labels × labels, if those were asked for.
    pub transitions: Vec<f64>,
    /// Before their first position and at their last: the filtered and the smoothed probabilities.
    seams: [[Vec<f64>; 2]; 2],
    agree: fn(&[f64], &[f64]) -> bool,
}

impl Totals {
    /// The totals of these pieces and the `next`. `None` if the chain remembers too far back for pieces.
    pub fn join(mut self, next: Self) -> Option<Self> {
        let [start, end] = next.seams;
        if !self.seams[1].iter().zip(&start).all(|(a, b)| (self.agree)(a, b)) {
            return None;
        }
        self.log_partition += next.log_partition;
        self.transitions.iter_mut().zip(next.transitions).for_each(|(sum, own)| *sum += own);
        self.seams[1] = end;
        Some(self)
    }

    /// [`Self::join`] of `all`, in order. `None` if there are none, too.
    pub fn join_all(all: Vec<Self>) -> Option<Self> {
        let mut all = all.into_iter();
        all.next().and_then(|first| all.try_fold(first, Self::join))
    }
}

impl<F: Score> Worker<F> {
    /// The marginals of a `piece`'s own positions and its totals, from the `scores` of its window. Both hold only once
    /// all the totals have been [joined](Totals::join). After a `None` from either, [`Self::expectations`] on the
    /// whole sequence gives the answer or the error.
    pub fn piece(&mut self, piece: &Piece, scores: &[F], counts: bool) -> Option<(&[F], Totals)> {
        let Piece { own, window } = piece;
        let fits = window.start <= own.start && own.start < own.end && own.end <= window.end;
        if !fits
            || window.len().checked_mul(self.chain.labels()) != Some(scores.len())
            || !self.edges.is_empty()
        {
            return None;
        }
        (F::kernels().piece)(&self.chain, piece, scores, counts, &mut self.lattice)
    }
}

pub(crate) fn run<'a, F: Real>(
    chain: &Chain<F>,
    Piece { own, window }: &Piece,
    scores: &[F],
    counts: bool,
    Lattice { marginals, scratch, .. }: &'a mut Lattice<F>,
) -> Option<(&'a [F], Totals)> {
    let (labels, own) = (chain.labels(), own.start - window.start..own.end - window.start);
    let (marginals, mut transitions) =
        (marginals.reuse(scores.len()), vec![0.0; if counts { labels * labels } else { 0 }]);
    let (log_mass, [before, last]) =
        in_segments(chain, (scores, own.clone()), marginals, &mut transitions, scratch)?;
    let smoothed = |end: usize| {
        Vec::from_iter(
            marginals[end.saturating_sub(1) * labels..end * labels].iter().map(|p| p.widen()),
        )
    };
    let totals = Totals {
        log_partition: log_mass + chain.offset_within(own.clone(), window.len()),
        transitions,
        seams: [[before, smoothed(own.start)], [last, smoothed(own.end)]],
        agree: |a, b| proportional::<F>(a.iter().copied(), b.iter().copied(), 4.0),
    };
    Some((&marginals[own.start * labels..own.end * labels], totals))
}

/// Fills the lattice's marginals and transitions from these `pieces`, and returns log Z.
pub(crate) fn in_pieces<F: Real>(
    chain: &Chain<F>,
    scores: &[F],
    pieces: Vec<Piece>,
    out: &mut Lattice<F>,
) -> Option<f64> {
    let (labels, counts) = (chain.labels(), !out.transitions.is_empty());
    let mut wanted = out.marginals.chunks_mut(PIECE * labels);
    let pieces = Vec::from_iter(pieces.into_iter().map(|piece| (piece, wanted.next())));
    // Each task pages in a lattice of its own.
    let task = (pieces.len() / (2 * rayon::current_num_threads())).clamp(1, 16);
    let totals = pieces.into_par_iter().with_min_len(task).map_init(
        Lattice::default,
        |lattice, (piece, out)| {
            let scores = &scores[piece.window.start * labels..piece.window.end * labels];
            let (marginals, totals) = run(chain, &piece, scores, counts, lattice)?;
            out.into_iter().for_each(|out| out.copy_from_slice(marginals));
            Some(totals)
        },
    );
    let all = Totals::join_all(totals.collect::<Option<_>>()?)?;
    out.set_transitions(&all.transitions);
    Some(all.log_partition)
}
