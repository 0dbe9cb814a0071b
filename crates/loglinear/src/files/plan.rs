//! The fit over shards, in one process that holds only the weights.

use trellium_optim::Lbfgs;
use trellium_simd::axpy;
use trellium_text::{Clusters, Dictionary};

use super::medians::medians;
use super::{Classifier, Outline, Question};
use crate::train::scaling::{of_spread, weigh_terms};
use crate::{Census, Error, LossSum, Model, Progress, Scaling, Shards, Softmax};

/// The variables of a fit over [shards](crate::Shard): each feature scaled as one process would scale it, and centred.
#[derive(Debug, Clone)]
pub struct Plan {
    outline: Outline,
    factors: Vec<f64>,
    /// The features that are centred, and their means.
    means: Vec<(usize, f64)>,
    curvature: Vec<f64>,
}

impl Plan {
    /// `ask` adds up the shards' [answers](crate::Shard::answer). See [`TrainingSet::standardised`](crate::TrainingSet::standardised).
    pub fn new<E>(
        outline: Outline,
        census: &Census,
        is_standardised: bool,
        mut ask: impl FnMut(&Question) -> Result<Vec<f64>, E>,
    ) -> Result<Self, E> {
        let (width, classes) = (outline.names.len(), outline.labels.len());
        let (scalings, sums) =
            (outline.recipe.scalings(&outline.names, is_standardised), census.sums(width));
        let (mut factors, rows) =
            (vec![1.0; width], census.label_counts(classes).iter().sum::<f64>());
        if scalings.contains(&Scaling::Term) {
            weigh_terms(
                &scalings,
                census.pairs(),
                classes,
                &Vec::from_iter(sums.iter().map(|sums| sums[2] / rows)),
                &mut factors,
            );
        }
        let measured =
            (0..width as u32).filter(|&id| scalings[id as usize] == Scaling::Measurement);
        let middles = medians(measured.clone().map(|id| (id, None)), &mut ask)?;
        let spreads = medians(measured.clone().zip(middles.iter().copied()), &mut ask)?;
        for ((id, middle), spread) in measured.zip(middles).zip(spreads) {
            factors[id as usize] = of_spread(middle.unwrap_or(0.0), spread);
        }

        let (mut means, mut curvature) = (Vec::new(), Vec::new());
        for (id, &[count, sum, mut squares]) in sums.iter().enumerate() {
            if 2.0 * count > rows {
                means.push((id, sum / rows));
                squares = (squares - sum * sum / rows).max(1e-14 * squares);
            }
            let own = Lbfgs::rough_curvature(count, factors[id].powi(2) * squares / count.max(1.0));
            curvature.resize(curvature.len() + classes, own);
        }
        curvature.resize(curvature.len() + classes, Lbfgs::rough_curvature(rows, 1.0));
        Ok(Self { outline, factors, means, curvature })
    }

    /// The weights and then the biases, for the features as they are given.
    fn weights(&self, point: &[f64]) -> Vec<f64> {
        let (classes, mut all) = (self.outline.labels.len(), point.to_vec());
        let (weights, bias) = all.split_at_mut(self.factors.len() * classes);
        for (row, factor) in weights.chunks_mut(classes).zip(&self.factors) {
            row.iter_mut().for_each(|weight| *weight *= factor);
        }
        self.means.iter().for_each(|&(id, mean)| axpy(-mean, &weights[id * classes..], bias));
        all
    }

    /// Trains, from zeros or from a point that an earlier fit reached. `clusters` are those that the shards were
    /// read with. Returns the classifier, and its objective.
    pub fn fit<S: Shards<f64, Error: From<Error>>>(
        self,
        trainer: &Softmax,
        shards: &mut S,
        start: Option<Vec<f64>>,
        clusters: Option<Clusters>,
    ) -> Result<(Classifier, f64), S::Error> {
        let (size, classes) = (self.curvature.len(), self.outline.labels.len());
        let mut point =
            start.filter(|start| start.len() == size).unwrap_or_else(|| vec![0.0; size]);
        let optimiser = trainer.optimiser(classes).map_err(Error::from)?;
        let report = optimiser.minimise_shards(
            &mut Scaled { plan: &self, shards },
            &self.curvature,
            &mut point,
        )?;
        let mut weights = self.weights(&point);
        let bias = weights.split_off(size - classes);
        let (mut model, Outline { recipe, names, labels, .. }) =
            (Model::new(weights, bias)?, self.outline);
        let kept;
        (kept, model.table) = model.table.pruned(&[]).map_err(Error::from)?;
        let names = Dictionary::new(kept.iter().map(|&id| &names[id]));
        let names = names
            .map_err(|error| Error::from(trellium_io::Source::from("the shards").error(error)))?;
        Ok((Classifier { model, labels, names, recipe, clusters }, report.objective()))
    }
}

/// The loss of the shards, as a function of the plan's variables.
struct Scaled<'a, S> {
    plan: &'a Plan,
    shards: &'a mut S,
}

impl<S: Shards<f64>> Shards<f64> for Scaled<'_, S> {
    type Error = S::Error;

    fn sum(&mut self, point: &[f64]) -> Result<LossSum<f64>, S::Error> {
        let (Plan { factors, means, outline, .. }, mut sum) =
            (self.plan, self.shards.sum(&self.plan.weights(point))?);
        sum.gradient.resize(point.len(), f64::NAN);
        let classes = outline.labels.len();
        let (slopes, bias) = sum.gradient.split_at_mut(factors.len() * classes);
        means.iter().for_each(|&(id, mean)| axpy(-mean, bias, &mut slopes[id * classes..]));
        for (row, factor) in slopes.chunks_mut(classes).zip(factors) {
            row.iter_mut().for_each(|slope| *slope *= factor);
        }
        Ok(sum)
    }

    fn reached(&mut self, now: Progress, point: &[f64]) -> Result<(), S::Error> {
        self.shards.reached(now, point)
    }
}
