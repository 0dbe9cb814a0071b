//! The scores that do not depend on the position.

use std::ops::Range;
use std::sync::OnceLock;

use trellium_simd::Real;

use crate::Error;
use crate::error::{check_length, check_scores};
use crate::matrix::{Matrix, Rows};

/// The matrices that a recursion multiplies by: `first` before the first position that it visits,
/// with one row, and `next` between positions.
#[derive(Clone, Debug)]
pub(crate) struct Direction<F: Real> {
    pub(crate) first: Matrix<F>,
    pub(crate) next: Matrix<F>,
}

/// A [`Direction`] as probabilities, and the log scores that were taken out of its two matrices.
#[derive(Clone, Debug)]
pub(crate) struct Scaled<F: Real> {
    pub(crate) matrices: Direction<F>,
    /// The matrix `next` as the lanes read it, once they have.
    pub(crate) panels: OnceLock<Vec<F>>,
    pub(crate) first_offset: f64,
    pub(crate) next_offset: f64,
}

pub(crate) const FORWARD: usize = 0;
pub(crate) const BACKWARD: usize = 1;

/// The transition, start and end scores of a chain, laid out for the kernels.
#[derive(Clone, Debug)]
pub struct Chain<F: Real> {
    labels: usize,
    pub(crate) directions: [Direction<F>; 2],
    padding: Matrix<F>,
    /// The greatest transition out of each label.
    pub(crate) ceilings: Vec<F>,
    scaled: OnceLock<[Scaled<F>; 2]>,
}

impl<F: Real> Chain<F> {
    /// A chain with `transitions[from * labels + to]`, and start and end scores of 0.
    pub fn new(labels: usize, transitions: &[F]) -> Result<Self, Error> {
        if labels == 0 {
            return Err(Error::NoLabels);
        }
        check_length("transitions", transitions.len(), labels.saturating_mul(labels))?;
        check_scores("transitions", transitions, labels, 0)?;
        Ok(Self::from_fn(labels, |_, _| F::ZERO, |from, to| transitions[from * labels + to]))
    }

    fn from_fn(
        labels: usize,
        boundary: impl Fn(usize, usize) -> F,
        transition: impl Fn(usize, usize) -> F,
    ) -> Self {
        let directions = [FORWARD, BACKWARD].map(|direction| Direction {
            first: Matrix::new(1, labels, |_, label| boundary(direction, label)),
            next: Matrix::new(labels, labels, |i, j| match direction {
                FORWARD => transition(i, j),
                _ => transition(j, i),
            }),
        });
        let padding = Matrix::new(1, labels, |_, _| F::ZERO);
        let ceilings =
            (0..labels).map(|from| greatest(directions[FORWARD].next.row(from))).collect();
        Self { labels, directions, padding, ceilings, scaled: OnceLock::new() }
    }

    /// Sets the score of each label at the first position.
    pub fn with_start(self, start: &[F]) -> Result<Self, Error> {
        self.with_boundary(FORWARD, "start", start)
    }

    /// Sets the score of each label at the last position.
    pub fn with_end(self, end: &[F]) -> Result<Self, Error> {
        self.with_boundary(BACKWARD, "end", end)
    }

    fn with_boundary(mut self, at: usize, what: &'static str, row: &[F]) -> Result<Self, Error> {
        check_length(what, row.len(), self.labels)?;
        check_scores(what, row, self.labels, 0)?;
        self.directions[at].first.values[..row.len()].copy_from_slice(row);
        self.scaled.take();
        Ok(self)
    }

    /// The number of labels.
    pub fn labels(&self) -> usize {
        self.labels
    }

    /// The score of each label at the first position.
    pub fn start(&self) -> &[F] {
        self.directions[FORWARD].first.row(0)
    }

    /// The score of each label at the last position.
    pub fn end(&self) -> &[F] {
        self.directions[BACKWARD].first.row(0)
    }

    /// The score of label `to` after label `from`.
    ///
    /// # Panics
    /// Like indexing, if either label does not exist.
    #[inline]
    pub fn transition(&self, from: usize, to: usize) -> F {
        self.transitions_from(from)[to]
    }

    #[inline(always)]
    pub(crate) fn transitions_from(&self, from: usize) -> &[F] {
        self.directions[FORWARD].next.row(from)
    }

    /// Changes one transition score, mostly in constant time.
    #[inline]
    pub fn set_transition(&mut self, from: usize, to: usize, score: F) -> Result<(), Error> {
        self.check_label(from.max(to))?;
        let value = score.widen();
        if value.is_nan() || value == f64::INFINITY {
            return Err(Error::Score { what: "transitions", row: from, label: to, value });
        }
        let was_greatest = self.transition(from, to) == self.ceilings[from];
        for (direction, (i, j)) in self.directions.iter_mut().zip([(from, to), (to, from)]) {
            direction.next.values[i * direction.next.stride + j] = score;
        }
        if was_greatest || score > self.ceilings[from] {
            self.ceilings[from] = greatest(self.transitions_from(from));
        }
        self.scaled.take();
        Ok(())
    }

    /// Rules out label `to` directly after label `from`.
    pub fn forbid(&mut self, from: usize, to: usize) -> Result<(), Error> {
        self.set_transition(from, to, F::NEG_INFINITY)
    }

    /// Rules out every label but `allowed` in `row`, the scores of one position.
    pub fn restrict(&self, row: &mut [F], allowed: &[u32]) -> Result<(), Error> {
        check_length("the row", row.len(), self.labels)?;
        allowed.iter().try_for_each(|&label| self.check_label(label as usize))?;
        let others = (0..).zip(row).filter(|(label, _)| !allowed.contains(label));
        others.for_each(|(_, score)| *score = F::NEG_INFINITY);
        Ok(())
    }

    /// The total score of one labelling.
    pub fn score(&self, scores: &[F], labels: &[u32]) -> Result<f64, Error> {
        self.check_path(scores, labels)?;
        check_scores("scores", scores, self.labels, 0)?;
        let total = self.total(scores, labels);
        if total < f64::INFINITY { Ok(total) } else { Err(Error::Overflow) }
    }

    /// The sum runs from the end, as a back-trace does.
    #[inline]
    pub(crate) fn total(&self, scores: &[F], labels: &[u32]) -> f64 {
        let Some((&last, rest)) = labels.split_last() else { return 0.0 };
        let Matrix { values, stride, .. } = &self.directions[FORWARD].next;
        let (transitions, mut label) = (&values[..], last as usize);
        let mut total = self.end()[label].widen();
        for (position, &before) in rest.iter().enumerate().rev() {
            total += transitions[before as usize * stride + label].widen()
                + scores[(position + 1) * self.labels + label].widen();
            label = before as usize;
        }
        total + (self.start()[label].widen() + scores[label].widen())
    }

    /// The number of positions in `scores`.
    pub(crate) fn length(&self, scores: &[F]) -> Result<usize, Error> {
        let length = scores.len().div_ceil(self.labels);
        check_length("scores", scores.len(), length * self.labels).map(|()| length)
    }

    pub(crate) fn check_path(&self, scores: &[F], labels: &[u32]) -> Result<(), Error> {
        check_length("the labelling", labels.len(), self.length(scores)?)?;
        labels.iter().try_for_each(|&label| self.check_label(label as usize))
    }

    #[inline]
    fn check_label(&self, label: usize) -> Result<(), Error> {
        if label < self.labels { Ok(()) } else { Err(Error::Label { label, labels: self.labels }) }
    }

    #[inline(always)]
    pub(crate) fn rows<'a>(&'a self, scores: &'a [F]) -> Rows<'a, F> {
        Rows { scores, padding: &self.padding.values }
    }

    /// The length of a row of weights for [`crate::matrix::product`].
    #[inline(always)]
    pub(crate) fn stride(&self) -> usize {
        self.padding.stride
    }

    pub(crate) fn scaled(&self) -> &[Scaled<F>; 2] {
        self.scaled.get_or_init(|| {
            self.directions.each_ref().map(|direction| {
                let (first, first_offset) = direction.first.exponentials();
                let (next, next_offset) = direction.next.exponentials();
                Scaled {
                    matrices: Direction { first, next },
                    panels: OnceLock::new(),
                    first_offset,
                    next_offset,
                }
            })
        })
    }

    /// What [`Self::scaled`] takes out of the score of every path of `length` ≥ 1.
    pub(crate) fn offset(&self, length: usize) -> f64 {
        self.offset_within(0..length, length)
    }

    /// The share of that [offset](Self::offset) that falls on some `positions`.
    pub(crate) fn offset_within(&self, positions: Range<usize>, length: usize) -> f64 {
        let [forward, backward] = self.scaled();
        let steps = positions.end - positions.start.max(1);
        let start = if positions.start == 0 { forward.first_offset } else { 0.0 };
        let end = if positions.end == length { backward.first_offset } else { 0.0 };
        start + steps as f64 * forward.next_offset + end
    }

    pub(crate) fn widen(&self) -> Chain<f64> {
        Chain::from_fn(
            self.labels,
            |direction, label| self.directions[direction].first.values[label].widen(),
            |from, to| self.transition(from, to).widen(),
        )
    }
}

fn greatest<F: Real>(row: &[F]) -> F {
    row.iter().fold(F::NEG_INFINITY, |top, &x| if x > top { x } else { top })
}

/// The kernels only notice that something is not finite. This slow pass finds the cause.
#[cold]
pub(crate) fn diagnose<F: Real>(chain: &Chain<F>, scores: &[F]) -> Error {
    let labels = chain.labels();
    if let Err(error) = check_scores("scores", scores, labels, 0) {
        return error;
    }
    let allowed = |score: F| score > F::NEG_INFINITY;
    let last = (scores.len() / labels).saturating_sub(1);
    let mut reachable = Vec::new();
    for (position, row) in scores.chunks(labels).enumerate() {
        let entered = |to: usize| match position {
            0 => allowed(chain.start()[to]),
            _ => reachable.iter().any(|&from| allowed(chain.transition(from, to))),
        };
        let left = |to: usize| position < last || allowed(chain.end()[to]);
        reachable = (0..labels).filter(|&to| allowed(row[to]) && entered(to) && left(to)).collect();
        if reachable.is_empty() {
            return Error::Impossible { position };
        }
    }
    Error::Overflow
}
