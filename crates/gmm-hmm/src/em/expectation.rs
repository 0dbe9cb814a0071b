//! The E step: expected counts and moments under the current model.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use trellium_chain::{Piece, Posterior, Totals};
use trellium_emissions::Term;

use crate::design::{Arranged, Design};
use crate::kernel::{Accumulator, BLOCK, Emissions, Moments, Row, Scratch};
use crate::scorer::{PIECE, Scorer};
use crate::sequences::Batch;
use crate::{Error, Hmm, Sequences};

/// Past this many rows (8 MB), the components' shares are computed twice rather than kept.
const KEPT_SHARES: usize = 1 << 15;

/// The expectations that the M step needs.
#[derive(Debug)]
pub(super) struct Expectations {
    pub(super) log_likelihood: f64,
    /// Σ over sequences of γ₁(k).
    pub(super) start: Vec<f64>,
    /// Σₜ ξₜ(i, j).
    pub(super) transitions: Vec<f64>,
    /// Σₜ γₜ(k, m)·(1, yₜ, yₜ·yₜᵀ).
    pub(super) moments: Moments,
    /// The tally of each term, and in the end its sums.
    pub(super) terms: Vec<Vec<f64>>,
}

impl Expectations {
    fn add(mut self, other: &Self) -> Self {
        self.log_likelihood += other.log_likelihood;
        add(&mut self.start, &other.start);
        add(&mut self.transitions, &other.transitions);
        self.moments.add(&other.moments);
        self.terms.iter_mut().zip(&other.terms).for_each(|(sums, other)| add(sums, other));
        self
    }
}

/// What one thread needs for one batch. It grows with the longest sequence.
struct Buffers {
    chain: trellium_chain::Worker<f64>,
    scores: Vec<f64>,
    shares: Vec<Row>,
    scratch: Scratch,
}

/// The data in batches, and buffers that last from step to step.
pub(super) struct Expectation<'a> {
    pub(super) data: Arranged<'a>,
    batches: Vec<Batch<'a>>,
    idle: Mutex<Vec<Buffers>>,
}

impl<'a> Expectation<'a> {
    pub(super) fn new(data: &'a Sequences, design: &Design) -> Self {
        // A batch should fill the lanes, and a term's tally costs more to set up than Gaussians do.
        let frames = if design.others.is_empty() {
            (data.frames() / 32).clamp(512, 2048)
        } else {
            PIECE / 2
        };
        Self { data: design.arrange(data), batches: data.batches(frames), idle: Mutex::default() }
    }

    pub(super) fn step(
        &self,
        model: &Hmm,
        accumulator: &Accumulator,
    ) -> Result<Expectations, Error> {
        let scorer = Scorer::new(model, &self.data);
        let of_batch = |batch: usize| {
            let batch = &self.batches[batch];
            match self.in_pieces(&scorer, accumulator, batch) {
                Some(expectations) => Ok(expectations),
                None => {
                    self.with_buffers(model, |buffers| buffers.expect(&scorer, accumulator, batch))
                }
            }
        };
        let mut all =
            tree_sum(0..self.batches.len(), &of_batch, &|left, right| Ok(left?.add(&right?)))?;
        for ((sums, term), observed) in
            all.terms.iter_mut().zip(model.terms()).zip(&self.data.observed)
        {
            *sums = term.sums(observed, std::mem::take(sums));
        }
        Ok(all)
    }

    /// The expectations of one long sequence, made a piece at a time, unless the chain remembers too far back.
    fn in_pieces(
        &self,
        scorer: &Scorer,
        accumulator: &Accumulator,
        batch: &Batch,
    ) -> Option<Expectations> {
        let (frames, pieces) = (batch.frames(), batch.pieces());
        if pieces.is_empty() {
            return None;
        }
        let of_piece = |piece: usize| {
            self.with_buffers(scorer.model, |buffers| {
                buffers.expect_piece(scorer, accumulator, frames.start, &pieces[piece])
            })
        };
        let (all, totals) = tree_sum(0..pieces.len(), &of_piece, &|left, right| {
            let ((left, before), (right, after)) = left.zip(right)?;
            Some((left.add(&right), before.join(after)?))
        })?;
        Some(Expectations {
            log_likelihood: totals.log_partition,
            transitions: totals.transitions,
            ..all
        })
    }

    fn with_buffers<T>(&self, model: &Hmm, work: impl FnOnce(&mut Buffers) -> T) -> T {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = idle().pop();
        let mut buffers = spare.unwrap_or_else(|| Buffers::new(model));
        let outcome = work(&mut buffers);
        idle().push(buffers);
        outcome
    }
}

impl Buffers {
    fn new(model: &Hmm) -> Self {
        Self {
            chain: trellium_chain::Worker::new(model.chain.clone()),
            scores: Vec::new(),
            shares: Vec::new(),
            scratch: Scratch::default(),
        }
    }

    /// Scores the `frames`, and keeps p(component | state, frame) if those are not too many.
    fn score(&mut self, scorer: &Scorer, frames: Range<usize>) {
        let (model, shape) = (scorer.model, scorer.model.shape());
        self.chain.share(&model.chain);
        let rows =
            if shape.mixtures > 1 { frames.len().div_ceil(BLOCK) * shape.components() } else { 0 };
        self.shares.resize(if rows <= KEPT_SHARES { rows } else { 0 }, Row::default());
        scorer.score(frames, &mut self.scores, &mut self.shares, &mut self.scratch);
    }

    /// Scores the frames, runs forward-backward on each sequence, and weighs the frames.
    fn expect(
        &mut self,
        scorer: &Scorer,
        accumulator: &Accumulator,
        batch: &Batch,
    ) -> Result<Expectations, Error> {
        let (frames, states) = (batch.frames(), scorer.model.shape().states);
        self.score(scorer, frames.clone());
        let Self { chain, scores, shares, scratch, .. } = self;
        let lengths = Vec::from_iter(batch.spans(1).map(|span| span.len()));
        let Posterior { log_partition: log_likelihood, marginals: posteriors, transitions, .. } =
            chain.expectations_batch(scores, &lengths)?;
        let (mut start, transitions) = (vec![0.0; states], transitions.to_vec());
        batch.spans(states).for_each(|span| add(&mut start, &posteriors[span]));
        let part = |part: usize, scratch: &mut Scratch| {
            let (first, end) = (part * PIECE, frames.len().min((part + 1) * PIECE));
            let posteriors = &posteriors[first * states..end * states];
            tally(scorer, accumulator, frames.start + first, (posteriors, shares, first), scratch)
        };
        let tallied = if frames.len() <= PIECE {
            part(0, scratch)
        } else {
            let of_part = |index| part(index, &mut Scratch::default());
            tree_sum(0..frames.len().div_ceil(PIECE), &of_part, &|left, right| left.add(&right))
        };
        Ok(Expectations { log_likelihood, start, transitions, ..tallied })
    }

    /// The same for a `piece` of the sequence that starts at frame `first`.
    fn expect_piece(
        &mut self,
        scorer: &Scorer,
        accumulator: &Accumulator,
        first: usize,
        piece @ Piece { own, window }: &Piece,
    ) -> Option<(Expectations, Totals)> {
        self.score(scorer, first + window.start..first + window.end);
        let Self { chain, scores, shares, scratch, .. } = self;
        let (posteriors, totals) = chain.piece(piece, scores, true)?;
        let start =
            posteriors[..if own.start == 0 { scorer.model.shape().states } else { 0 }].to_vec();
        let given = (posteriors, &shares[..], own.start - window.start);
        Some((
            Expectations { start, ..tally(scorer, accumulator, first + own.start, given, scratch) },
            totals,
        ))
    }
}

/// What the emissions need of the frames from `first` on, from their `posteriors`. Any `shares` begin so many frames
/// `earlier`.
fn tally(
    scorer: &Scorer,
    accumulator: &Accumulator,
    first: usize,
    (posteriors, shares, earlier): (&[f64], &[Row], usize),
    scratch: &mut Scratch,
) -> Expectations {
    let (Scorer { model, data, .. }, shape) = (scorer, scorer.model.shape());
    let frames = first..first + posteriors.len() / shape.states;
    let kept = shares.get(earlier / BLOCK * shape.components()..).unwrap_or_default();
    let moments = match &model.kernel {
        Some(kernel) => {
            weigh(kernel, accumulator, scorer.joint(frames.clone()), (posteriors, kept), scratch)
        }
        None => accumulator.zeros(),
    };
    let tally = |(term, observed): (&Term, _)| {
        term.tally(observed, frames.clone(), data.regressors(&model.parts.design), posteriors)
    };
    let terms = model.terms().iter().zip(&data.observed).map(tally).collect();
    Expectations { log_likelihood: 0.0, start: Vec::new(), transitions: Vec::new(), moments, terms }
}

/// The moments of frames, from their states' posteriors and, if they were kept, the shares.
fn weigh(
    kernel: &Emissions,
    accumulator: &Accumulator,
    values: &[f64],
    (posteriors, kept): (&[f64], &[Row]),
    scratch: &mut Scratch,
) -> Moments {
    let (shape, mut moments) = (kernel.parameters.shape, accumulator.zeros());
    if shape.mixtures == 1 || !kept.is_empty() {
        accumulator.add(kernel, values, (posteriors, kept), &mut moments, scratch);
        return moments;
    }
    let (mut shares, mut scores) =
        (vec![Row::default(); shape.components()], vec![0.0; BLOCK * shape.states]);
    for (block, posteriors) in
        values.chunks(BLOCK * shape.dimensions).zip(posteriors.chunks(scores.len()))
    {
        kernel.score(block, &mut scores[..posteriors.len()], &mut shares, scratch);
        accumulator.add(kernel, block, (posteriors, &shares), &mut moments, scratch);
    }
    moments
}

fn add(sums: &mut [f64], terms: &[f64]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}

/// Sums `term` over a range that is not empty, in parallel. The order of the additions depends
/// on the range alone, so the bits of the result do not depend on the threads.
fn tree_sum<T: Send>(
    range: Range<usize>,
    term: &(dyn Fn(usize) -> T + Sync),
    add: &(dyn Fn(T, T) -> T + Sync),
) -> T {
    if range.len() == 1 {
        return term(range.start);
    }
    let middle = range.start.midpoint(range.end);
    let (left, right) = rayon::join(
        || tree_sum(range.start..middle, term, add),
        || tree_sum(middle..range.end, term, add),
    );
    add(left, right)
}
