//! One CRF over shards of data that no process holds whole.

use trellium_linear_chain::{Census, Layout, Weights};
use trellium_optim::Shards;

use crate::crf::CAPACITY;
use crate::likelihood::rough_curvature;
use crate::{Crf, Error, Examples, Features, Fit, Model, Pairs};

/// The weights that [`Pairs::Auto`] would give all the data, worked out from its [`Census`]. Every process
/// makes the same.
#[derive(Clone, Debug)]
pub struct Sharded {
    layout: Layout,
    has_transitions: bool,
    counts: Vec<u32>,
    curvature: Vec<f32>,
}

impl Sharded {
    /// The weights of so many `features` and `labels`.
    pub fn new(
        census: &Census,
        features: usize,
        labels: usize,
        has_transitions: bool,
    ) -> Result<Self, Error> {
        let sums = census.sums(features);
        let counts = Vec::from_iter(sums.iter().map(|sums| sums[0] as u32));
        let seen = census
            .pairs()
            .iter()
            .map(|&(pair, _)| pair)
            .filter(|pair| (pair.0 as usize) < features);
        let layout = Pairs::Auto.layout(CAPACITY, seen, &counts, labels)?;
        let mut curvature = vec![0.0; layout.size() + labels * labels];
        let sizes = sums.iter().map(|&[count, _, squares]| (count, squares / count.max(1.0)));
        rough_curvature(&layout, sizes, &census.label_counts(labels), &mut curvature);
        Ok(Self { layout, has_transitions, counts, curvature })
    }

    /// How often each feature occurs.
    pub fn counts(&self) -> &[u32] {
        &self.counts
    }

    /// One shard's examples, with only the weights that it uses, and the place of each of those among all.
    /// Its [`Likelihood`](crate::Likelihood) is its term of the loss.
    pub fn part(
        &self,
        features: &Features,
        gold: Vec<u32>,
        lengths: &[usize],
    ) -> Result<(Examples, Vec<u32>), Error> {
        let (used, features) = features.compacted();
        let (layout, mut places) = self.layout.select(&used);
        places.extend(self.layout.size() as u32..self.curvature.len() as u32);
        let transitions = vec![self.has_transitions; layout.labels().pow(2)];
        Ok((Examples::new(features, gold, lengths)?.with_pairs(layout, transitions)?, places))
    }

    /// Trains with the penalties and limits of `crf`, from zeros or from a point that an earlier fit reached.
    pub fn fit<S: Shards<f32, Error: From<Error>>>(
        &self,
        crf: &Crf,
        shards: &mut S,
        start: Option<Vec<f32>>,
    ) -> Result<Fit, S::Error> {
        let size = self.curvature.len();
        let mut weights =
            start.filter(|start| start.len() == size).unwrap_or_else(|| vec![0.0; size]);
        // A round costs far more than the optimiser's own step, so it remembers more.
        let report =
            crf.optimiser().memory(12).minimise_shards(shards, &self.curvature, &mut weights)?;
        let transitions = weights.split_off(self.layout.size());
        let model = Model::new(
            Weights::new(self.layout.clone(), weights).map_err(Error::from)?,
            &transitions,
        )?;
        let parameters =
            self.layout.parameters() + if self.has_transitions { transitions.len() } else { 0 };
        Ok(Fit { model, report, parameters, duality_gap: None, settings: crf.settings() })
    }
}
