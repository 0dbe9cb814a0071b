//! Data that is kept ready for E steps.

use super::columns::Columns;
use super::expectation::Expectation;
use super::floor::Floor;
use crate::error::check_length;
use crate::{Error, Hmm, Sequences, Statistics};

/// Sequences, arranged once for the E steps of models with the same sizes, families and regressors.
pub struct Shard<'a> {
    like: Hmm,
    columns: Columns,
    floor: Floor,
    expectation: Expectation<'a>,
}

impl<'a> Shard<'a> {
    /// Arranges `data` for models that are `like` this one.
    ///
    /// # Errors
    /// If the frames do not fit the model, or there are none.
    pub fn new(data: &'a Sequences, like: &Hmm) -> Result<Self, Error> {
        check_length("a frame", data.dimensions(), like.width())?;
        like.shape().check_frames(data.longest())?;
        if data.frames() == 0 {
            return Err(Error::NoData);
        }
        let columns = Columns::new(data).select(&like.parts.design.gaussian);
        let floor = Floor::new(like.parts.gaussians.shape, &columns);
        Ok(Self {
            like: like.clone(),
            columns,
            floor,
            expectation: Expectation::new(data, &like.parts.design),
        })
    }

    /// Whether the data is arranged for this `model`.
    pub fn suits(&self, model: &Hmm) -> bool {
        let [own, other] = [&self.like, model]
            .map(|model| (model.shape(), &model.parts.design.others, model.regression()));
        own == other
    }

    /// The E step.
    ///
    /// # Errors
    /// If the data is not arranged for this `model`, or is impossible under it.
    pub fn statistics(&self, model: &Hmm) -> Result<Statistics, Error> {
        if !self.suits(model) {
            return Err(Error::Conflict(
                "the shard was arranged for a model of another shape".into(),
            ));
        }
        Statistics::expect(
            &self.expectation,
            model,
            &mut self.columns.accumulator(model.joint().shape),
            &self.floor,
        )
    }
}
