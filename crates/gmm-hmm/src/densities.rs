//! How surprising each frame is, given only those before it.

use rayon::prelude::*;
use trellium_emissions::normal_quantile;

use crate::predictive::each_state;
use crate::scorer::{BATCH, Scorer};
use crate::{Error, Hmm, Sequences};

/// What [`Hmm::densities`] gives.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Densities {
    /// ln p(frame | the frames before). Those of a sequence add up to its log-likelihood.
    pub log_densities: Vec<f64>,
    /// Frames × modelled columns: Φ⁻¹ of each value's predictive CDF, taken halfway up any jump. If the model
    /// is right they are standard Gaussian. A missing value, or one with missing regressors, has NaN.
    pub residuals: Vec<f64>,
}

impl Hmm {
    /// Each frame's predictive log density and pseudo-residuals.
    ///
    /// # Errors
    /// If the frames do not fit the model.
    pub fn densities(&self, sequences: &Sequences) -> Result<Densities, Error> {
        let (beliefs, design) = (self.filter_all(sequences)?, &self.parts.design);
        let (data, states) = (design.arrange(sequences).without_known(), self.shape().states);
        let scorer = Scorer::new(self, &data);
        let run = |first: usize| {
            let (frames, mut scores, mut own) =
                (first..data.frames.min(first + BATCH), Vec::new(), Densities::default());
            scorer.score(frames.clone(), &mut scores, &mut [], &mut Default::default());
            for (frame, scores) in frames.zip(scores.chunks_mut(states)) {
                let start = sequences.span_around(frame).start;
                let expected = self.next_states(if frame == start {
                    &[]
                } else {
                    &beliefs[(frame - 1) * states..][..states]
                });
                scores
                    .iter_mut()
                    .zip(&expected)
                    .for_each(|(score, probability)| *score += probability.ln());
                own.log_densities.push(trellium_simd::softmax(scores));

                let is_given =
                    !design.regressors_of(sequences.slice(start..frame + 1)).any(f64::is_nan);
                let scenarios = each_state(&expected, data.regressors_at(frame));
                let residual = |(column, value): (usize, &f64)| {
                    if value.is_nan() || !is_given {
                        f64::NAN
                    } else {
                        normal_quantile(self.marginal(&scenarios, column).mid_cdf(*value))
                    }
                };
                own.residuals.extend(
                    sequences.slice(frame..frame + 1)[..design.dimensions()]
                        .iter()
                        .enumerate()
                        .map(residual),
                );
            }
            own
        };
        let mut all = Densities::default();
        for own in (0..data.frames).into_par_iter().step_by(BATCH).map(run).collect::<Vec<_>>() {
            all.log_densities.extend(own.log_densities);
            all.residuals.extend(own.residuals);
        }
        Ok(all)
    }
}
