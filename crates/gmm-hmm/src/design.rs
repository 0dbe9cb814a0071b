//! The part that each column plays in a model, and data arranged by those parts.

use std::borrow::Cow;
use std::f64::consts::TAU;

use trellium_emissions::{Observed, Regressors};

use crate::{Sequences, Shape};

/// What each state's mean or log rate is linear in. The regressors are the modelled columns one frame
/// earlier, then two frames and so on, and then the covariates.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "files", derive(serde::Serialize, serde::Deserialize))]
pub struct Regression {
    /// How many earlier frames.
    pub lags: usize,
    /// How many covariates. They are the last columns of each frame, and are not modelled.
    pub covariates: usize,
    /// What is taken from each regressor. A model's means are those at these values.
    pub centres: Vec<f64>,
    /// What each is then divided by.
    pub scales: Vec<f64>,
    /// The greatest size that this gave in training.
    pub reach: Vec<f64>,
}

impl Regression {
    /// The lag and the column of each regressor, in a model of so many `dimensions`.
    pub fn sources(&self, dimensions: usize) -> impl Iterator<Item = (usize, usize)> + use<> {
        let earlier =
            (1..=self.lags).flat_map(move |lag| (0..dimensions).map(move |column| (lag, column)));
        earlier.chain((dimensions..dimensions + self.covariates).map(|column| (0, column)))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Design {
    /// The columns that are jointly Gaussian.
    pub(crate) gaussian: Vec<usize>,
    /// The column of each term.
    pub(crate) others: Vec<usize>,
    pub(crate) regression: Regression,
}

/// Frames as the kernels and the terms read them. A frame with a missing regressor is missing as a whole.
#[derive(Debug, Default)]
pub(crate) struct Arranged<'a> {
    pub(crate) frames: usize,
    /// Each frame's regressors and Gaussian columns.
    pub(crate) joint: Cow<'a, [f64]>,
    regressors: Vec<f64>,
    /// Under a regression: what turns each frame's joint density into that given its regressors.
    pub(crate) corrections: Vec<f64>,
    pub(crate) observed: Vec<Observed>,
    /// The state of each frame, if any is known.
    pub(crate) known: &'a [Option<u32>],
}

impl Arranged<'_> {
    pub(crate) fn without_known(self) -> Self {
        Self { known: &[], ..self }
    }

    pub(crate) fn regressors<'a>(&'a self, design: &'a Design) -> Regressors<'a> {
        Regressors { values: &self.regressors, reach: &design.regression.reach }
    }

    /// The regressors of one frame.
    pub(crate) fn regressors_at(&self, frame: usize) -> &[f64] {
        let width = self.regressors.len() / self.frames;
        &self.regressors[frame * width..][..width]
    }
}

impl Design {
    pub(crate) fn new(dimensions: usize, others: Vec<usize>, regression: Regression) -> Self {
        Self {
            gaussian: (0..dimensions).filter(|column| !others.contains(column)).collect(),
            others,
            regression,
        }
    }

    /// The number of modelled columns.
    pub(crate) fn dimensions(&self) -> usize {
        self.gaussian.len() + self.others.len()
    }

    /// The number of values in a frame.
    pub(crate) fn width(&self) -> usize {
        self.dimensions() + self.regression.covariates
    }

    pub(crate) fn regressors(&self) -> usize {
        self.regression.centres.len()
    }

    /// Whether every column is Gaussian, with no regression.
    pub(crate) fn is_plain(&self) -> bool {
        self.others.is_empty() && self.regressors() == 0
    }

    /// The shape of the Gaussian columns of a model. Without any, one stands in that nothing reads.
    pub(crate) fn gaussian_shape(&self, shape: Shape) -> Shape {
        Shape { dimensions: self.gaussian.len().max(1), ..shape }
    }

    /// The standardised regressors of the last of some `frames`, with NaN for those that they lack.
    pub(crate) fn regressors_of<'a>(&'a self, frames: &'a [f64]) -> impl Iterator<Item = f64> + 'a {
        let (width, Regression { centres, scales, .. }) = (self.width(), &self.regression);
        self.regression.sources(self.dimensions()).zip(centres).zip(scales).map(
            move |(((lag, column), centre), scale)| {
                let value = frames
                    .len()
                    .checked_sub((lag + 1) * width)
                    .map_or(f64::NAN, |start| frames[start + column]);
                ((value - centre) / scale).clamp(-1e6, 1e6)
            },
        )
    }

    pub(crate) fn arrange<'a>(&self, data: &'a Sequences) -> Arranged<'a> {
        if self.is_plain() {
            return Arranged {
                frames: data.frames(),
                joint: data.values().into(),
                known: data.known(),
                ..Arranged::default()
            };
        }
        let with_past = |sequence| {
            data.span(sequence).map(move |frame| data.slice(data.span(sequence).start..frame + 1))
        };
        Arranged { known: data.known(), ..self.arrange_each((0..data.len()).flat_map(with_past)) }
    }

    /// The frames of one sequence from the frame `first` on.
    pub(crate) fn arrange_from<'a>(&self, values: &'a [f64], first: usize) -> Arranged<'a> {
        let (width, count) = (self.width(), values.len() / self.width());
        if self.is_plain() {
            return Arranged {
                frames: count - first,
                joint: values[first * width..].into(),
                ..Arranged::default()
            };
        }
        self.arrange_each((first..count).map(|frame| &values[..(frame + 1) * width]))
    }

    /// Arranges the last frame of each run of frames.
    pub(crate) fn arrange_each<'a>(
        &self,
        runs: impl Iterator<Item = &'a [f64]>,
    ) -> Arranged<'static> {
        let (mut arranged, mut joint, mut columns) =
            (Arranged::default(), Vec::new(), vec![Vec::new(); self.others.len()]);
        let has_regression = self.regressors() > 0;
        for run in runs {
            let (frame, mut gap) = (&run[run.len() - self.width()..], 0.0);
            if has_regression {
                let first = arranged.regressors.len();
                arranged.regressors.extend(self.regressors_of(run));
                let own = &mut arranged.regressors[first..];
                let squares: f64 =
                    own.iter().map(|regressor| regressor * regressor + TAU.ln()).sum();
                if squares.is_nan() {
                    gap = f64::NAN;
                    own.fill(0.0);
                }
                if !self.gaussian.is_empty() {
                    joint.extend(own.iter().map(|regressor| regressor + gap));
                    arranged.corrections.push(if squares.is_nan() { 0.0 } else { 0.5 * squares });
                }
            }
            joint.extend(self.gaussian.iter().map(|&column| frame[column] + gap));
            columns
                .iter_mut()
                .zip(&self.others)
                .for_each(|(values, &column)| values.push(frame[column] + gap));
            arranged.frames += 1;
        }
        arranged.observed = columns
            .iter()
            .map(|values| Observed::new(values.iter().copied(), has_regression))
            .collect();
        Arranged { joint: joint.into(), ..arranged }
    }
}
