//! EM on shards of data that no process holds whole.

use std::collections::HashSet;
use std::ops::ControlFlow;

use super::{Em, Fit, Kind, Run, Statistics, Topology};
use crate::{Error, Hmm, MAX_CATEGORIES, Progress, Sequences};

/// About the most frames in a sample, and the length of its stretches.
const FRAMES: usize = 50_000;
const STRETCH: usize = 200;

/// The E step over all the shards.
pub type Expect<'a> = &'a (dyn Fn(&Hmm) -> Result<Statistics, Error> + Sync);

/// What stands for all the data when families, floors and a start are chosen: all of it if it is small, and
/// otherwise some stretches, with a frame for each rare value. Those of shards merge.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "files", derive(serde::Serialize, serde::Deserialize))]
pub struct Sample {
    width: usize,
    /// The frames of all the shards.
    total: usize,
    values: Vec<f64>,
    lengths: Vec<usize>,
    /// Frames that show each column's extremes, and its distinct values if it has at most `distinct`.
    witnesses: Vec<f64>,
    distinct: usize,
}

impl Sample {
    /// The sample of these shards and then those of `other`.
    ///
    /// # Errors
    /// If their frames differ in width.
    pub fn merge(mut self, other: &Self) -> Result<Self, Error> {
        crate::error::check_length("another shard's frames", other.width, self.width)?;
        self.values.extend(&other.values);
        self.lengths.extend(&other.lengths);
        self.witnesses = self.witnesses_in(&[&self.witnesses[..], &other.witnesses].concat());
        Ok(self)
    }

    fn witnesses_in(&self, values: &[f64]) -> Vec<f64> {
        let mut frames = Vec::new();
        for column in 0..self.width {
            let own = values
                .chunks(self.width)
                .map(|frame| frame[column])
                .enumerate()
                .filter(|(_, value)| !value.is_nan());
            let (mut seen, rising) =
                (HashSet::new(), |a: &(usize, f64), b: &(usize, f64)| a.1.total_cmp(&b.1));
            let firsts = own
                .clone()
                .filter(|(_, value)| seen.insert(value.to_bits()))
                .take(self.distinct + 1);
            let fraction = own.clone().find(|(_, value)| value.fract() != 0.0);
            frames.extend(
                firsts
                    .chain(own.clone().min_by(rising))
                    .chain(own.max_by(rising))
                    .chain(fraction)
                    .map(|(frame, _)| frame),
            );
        }
        frames.sort_unstable();
        frames.dedup();
        frames
            .into_iter()
            .flat_map(|frame| &values[frame * self.width..][..self.width])
            .copied()
            .collect()
    }

    pub(crate) fn total(&self) -> usize {
        self.total
    }

    pub(crate) fn sequences(&self) -> Result<Sequences<'static>, Error> {
        let lone = std::iter::repeat_n(&1, self.witnesses.len() / self.width.max(1));
        Sequences::new(
            [&self.values[..], &self.witnesses].concat(),
            self.width,
            &Vec::from_iter(self.lengths.iter().chain(lone).copied()),
        )
    }
}

impl Em {
    /// One shard's part of the sample. The shards have `total` frames, of which so many come `before` this one's.
    pub fn sample(&self, data: &Sequences, before: usize, total: usize) -> Sample {
        let has_categories = self.family == Some(Kind::Categorical)
            || self
                .families
                .iter()
                .any(|(_, asked)| matches!(asked, super::Asked::Kind(Kind::Categorical)));
        let (width, stride) = (data.dimensions(), total.div_ceil(FRAMES).max(1));
        let mut sample = Sample {
            width,
            total,
            distinct: if has_categories { MAX_CATEGORIES } else { 24 },
            ..Sample::default()
        };
        // Left to right, a stretch from the middle of a sequence would start in the wrong state.
        let longest = if stride > 1 && self.topology == Topology::Ergodic {
            STRETCH * width
        } else {
            usize::MAX
        };
        // A stretch is taken if the sample would otherwise fall behind its share of the frames so far.
        let (mut passed, mut taken) = (before, before.div_ceil(stride * STRETCH) * STRETCH);
        for stretch in (0..data.len()).flat_map(|sequence| data.get(sequence).chunks(longest)) {
            passed += stretch.len() / width;
            if stride == 1 || taken * stride < passed {
                taken += stretch.len() / width;
                sample.values.extend_from_slice(stretch);
                sample.lengths.push(stretch.len() / width);
            }
        }
        if stride > 1 {
            sample.witnesses = sample.witnesses_in(data.values());
        }
        sample
    }

    /// As [`Em::fit_with`]. The start is chosen on the merged `sample`, unless an earlier fit `reached` a model of
    /// this shape, and then each E step is left to `expect`.
    pub fn fit_shards(
        &self,
        sample: &Sample,
        reached: Option<&Hmm>,
        expect: Expect<'_>,
        mut progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Fit, Error> {
        let data = sample.sequences()?;
        let (shape, plan) = (self.check(&data)?, self.plan(&data)?);
        let run = Run::new(self, shape, &data, &plan);
        let start = match reached.filter(|model| model.shape() == shape) {
            Some(model) => ControlFlow::Continue(model.clone()),
            None => run.start(&mut progress)?,
        };
        Run { remote: Some(expect), frames: sample.total, ..run }.finish(&start, &mut progress)
    }
}
