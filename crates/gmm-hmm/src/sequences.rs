//! Observations: many sequences of frames in one flat array.

use std::borrow::Cow;
use std::ops::Range;

use nalgebra::DMatrix;

use rayon::prelude::*;
use trellium_simd::dispatch;

use trellium_chain::Piece;

use crate::error::check_length;
use crate::shape::check_count;
use crate::{Error, MAX_DIMENSIONS, MAX_MAGNITUDE};

/// Sequences of frames, stored frame after frame. NaN marks a missing value.
#[derive(Clone, Debug)]
pub struct Sequences<'a> {
    values: Cow<'a, [f64]>,
    dimensions: usize,
    /// The first frame of each sequence, then the number of frames.
    offsets: Vec<usize>,
    missing: usize,
    /// The state of each frame, or nothing if none is known.
    known: Vec<Option<u32>>,
}

impl<'a> Sequences<'a> {
    /// Splits `values`, borrowed or owned, into sequences of `lengths` frames.
    ///
    /// # Errors
    /// If the lengths do not add up to the values, or a value is beyond [`MAX_MAGNITUDE`].
    pub fn new(
        values: impl Into<Cow<'a, [f64]>>,
        dimensions: usize,
        lengths: &[usize],
    ) -> Result<Self, Error> {
        let values = values.into();
        check_count("columns", dimensions, MAX_DIMENSIONS)?;
        let mut offsets = vec![0_usize];
        for (sequence, &length) in lengths.iter().enumerate() {
            offsets.push(offsets[sequence].saturating_add(length));
        }
        let expected = offsets[lengths.len()].saturating_mul(dimensions);
        check_length("the values", values.len(), expected)?;
        let missing = count_missing(&values, dimensions)?;
        Ok(Self { values, dimensions, offsets, missing, known: Vec::new() })
    }

    /// All of `values` as one sequence.
    ///
    /// # Errors
    /// As [`Sequences::new`].
    pub fn single(values: impl Into<Cow<'a, [f64]>>, dimensions: usize) -> Result<Self, Error> {
        let values = values.into();
        let frames = values.len().div_ceil(dimensions.max(1));
        Self::new(values, dimensions, &[frames])
    }

    /// Copies matrices that each hold one sequence, with a row for each frame.
    ///
    /// # Errors
    /// If their widths differ, and as [`Sequences::new`].
    pub fn from_matrices(matrices: &[DMatrix<f64>]) -> Result<Self, Error> {
        let dimensions = matrices.first().ok_or(Error::NoData)?.ncols();
        let mut values = Vec::with_capacity(matrices.iter().map(DMatrix::len).sum());
        for matrix in matrices {
            check_length("a matrix's rows", matrix.ncols(), dimensions)?;
            values.extend_from_slice(matrix.transpose().as_slice());
        }
        Self::new(values, dimensions, &matrices.iter().map(DMatrix::nrows).collect::<Vec<_>>())
    }

    /// These sequences with the state of some frames known. EM, likelihoods and decoding then keep to those states;
    /// a filter does not see them.
    ///
    /// # Errors
    /// Unless there is an entry for each frame.
    pub fn with_known_states(self, states: Vec<Option<u32>>) -> Result<Self, Error> {
        check_length("the known states", states.len(), self.frames())?;
        Ok(Self {
            known: if states.iter().all(Option::is_none) { Vec::new() } else { states },
            ..self
        })
    }

    /// The state of each frame, or nothing if none is known.
    pub fn known(&self) -> &[Option<u32>] {
        &self.known
    }

    /// The values of one column, in every frame.
    pub(crate) fn column(&self, column: usize) -> impl ExactSizeIterator<Item = f64> + Clone {
        self.values.chunks_exact(self.dimensions).map(move |frame| frame[column])
    }

    /// A copy of the given sequences, in the given order.
    ///
    /// # Panics
    /// If an index is not below [`Sequences::len`].
    pub fn select(&self, indices: impl IntoIterator<Item = usize>) -> Sequences<'static> {
        let (mut values, mut offsets, mut known) = (Vec::new(), vec![0], Vec::new());
        for index in indices {
            values.extend_from_slice(self.get(index));
            known.extend(self.known.get(self.span(index)).unwrap_or_default());
            offsets.push(values.len() / self.dimensions);
        }
        let missing = values.iter().filter(|value| value.is_nan()).count();
        Sequences { values: values.into(), dimensions: self.dimensions, offsets, missing, known }
    }

    /// The number of sequences.
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Whether there are no sequences.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of frames in all sequences.
    pub fn frames(&self) -> usize {
        self.offsets[self.len()]
    }

    /// The number of frames in each sequence.
    pub fn lengths(&self) -> Vec<usize> {
        self.offsets.array_windows().map(|[start, end]| end - start).collect()
    }

    /// The number of frames in the longest sequence.
    pub fn longest(&self) -> usize {
        self.offsets.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap_or(0)
    }

    /// The number of values in a frame.
    pub fn dimensions(&self) -> usize {
        self.dimensions
    }

    /// The number of missing values.
    pub fn missing(&self) -> usize {
        self.missing
    }

    /// Every value, frame after frame.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The values of one sequence.
    ///
    /// # Panics
    /// If `index` is not below [`Sequences::len`].
    pub fn get(&self, index: usize) -> &[f64] {
        self.slice(self.span(index))
    }

    /// The frames of one sequence, counted through all sequences.
    ///
    /// # Panics
    /// If `index` is not below [`Sequences::len`].
    pub fn span(&self, index: usize) -> Range<usize> {
        self.offsets[index]..self.offsets[index + 1]
    }

    pub(crate) fn slice(&self, frames: Range<usize>) -> &[f64] {
        &self.values[frames.start * self.dimensions..frames.end * self.dimensions]
    }

    /// The frames of the sequence that holds `frame`.
    pub(crate) fn span_around(&self, frame: usize) -> Range<usize> {
        self.span(self.offsets.partition_point(|&start| start <= frame) - 1)
    }

    /// Runs of whole sequences with about `frames` frames each: the units of parallel work.
    pub(crate) fn batches(&self, frames: usize) -> Vec<Batch<'_>> {
        let mut batches = Vec::new();
        let mut first = 0;
        while first < self.len() {
            let limit = self.offsets[first] + frames;
            let end = (self.offsets.partition_point(|&offset| offset <= limit) - 1).max(first + 1);
            let offsets = &self.offsets[first..=end];
            batches.push(Batch { values: self.slice(offsets[0]..self.offsets[end]), offsets });
            first = end;
        }
        batches
    }
}

/// Consecutive sequences.
pub(crate) struct Batch<'a> {
    pub(crate) values: &'a [f64],
    offsets: &'a [usize],
}

impl Batch<'_> {
    /// Its frames, counted through all sequences.
    pub(crate) fn frames(&self) -> Range<usize> {
        self.offsets[0]..self.offsets[self.offsets.len() - 1]
    }

    /// Its pieces, if it is one long sequence.
    pub(crate) fn pieces(&self) -> Vec<Piece> {
        Piece::all(if self.offsets.len() == 2 { self.frames().len() } else { 0 })
    }

    /// Where each sequence lies in an array that has `width` values for each frame of the batch.
    pub(crate) fn spans(&self, width: usize) -> impl Iterator<Item = Range<usize>> {
        let at = move |offset: usize| (offset - self.offsets[0]) * width;
        self.offsets.windows(2).map(move |pair| at(pair[0])..at(pair[1]))
    }
}

/// Checks that `values` are whole frames of usable numbers, and counts those that are missing.
pub(crate) fn count_missing(values: &[f64], dimensions: usize) -> Result<usize, Error> {
    check_length("the values", values.len(), values.len().next_multiple_of(dimensions))?;
    let usable = count_usable(values);
    if usable < values.len()
        && let Some(at) = values.iter().position(|value| value.abs() > MAX_MAGNITUDE)
    {
        let (frame, column) = (at / dimensions, at % dimensions);
        return Err(Error::Value { frame, column, value: values[at] });
    }
    Ok(values.len() - usable)
}

/// The number of values that are neither missing nor too large.
pub(crate) fn count_usable(values: &[f64]) -> usize {
    const RUN: usize = 1 << 16;
    let count =
        |run: &[f64]| dispatch!(_simd => run.iter().filter(|x| x.abs() <= MAX_MAGNITUDE).count());
    if values.len() <= RUN { count(values) } else { values.par_chunks(RUN).map(count).sum() }
}
