//! Choosing the precision and the method, and keeping the point between fits.

use std::ops::ControlFlow;

use rayon::prelude::*;
use trellium_optim::Lbfgs;
use trellium_simd::{Real, axpy, paged_zeros};

use trellium_sparse::Weights;

use super::centring::centre;
use super::dual::Dual;
use super::loss::LogLoss;
use super::scaling::factors;
use super::whitening::Whitened;
use crate::{Error, Examples, Model, Progress, Report, Scaling, Stopped};

/// The multiplications an iteration up to which a problem is small, and is solved to many digits.
const SMALL: usize = 4_000_000;
/// The most features that are whitened.
const WHITENED: usize = 1024;

type Callback<'a> = &'a mut dyn FnMut(Progress) -> ControlFlow<()>;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Settings {
    pub(super) l1: f64,
    pub(super) l2: f64,
    pub(super) iterations: usize,
    pub(super) tolerance: Option<f64>,
    pub(super) seed: u64,
    /// Whether either penalty has been set.
    pub(crate) is_given: bool,
}

/// A solver for softmax regression. All reach the same minimum.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// Dual coordinate ascent: for large problems with sparse rows and an L2 penalty.
    DualAscent,
    /// L-BFGS on whitened features: for tall tables without an L1 penalty.
    Whitened,
    /// L-BFGS, or OWL-QN with an L1 penalty, on each feature's own curvature: for the rest.
    Diagonal,
}

impl std::fmt::Display for Method {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(["dual ascent", "whitened L-BFGS", "diagonal L-BFGS"][*self as usize])
    }
}

/// A problem and a point. Each solve starts from where the last one ended.
#[expect(clippy::large_enum_variant)]
pub(super) enum Solver<'a> {
    /// Dual ascent runs for as long as it suits, and then L-BFGS takes over.
    Single(Point<'a, f32>, Option<Dual>),
    Double(Point<'a, f64>),
}

impl<'a> Solver<'a> {
    /// Chooses the solver for `examples`, which count as much as `weights` says.
    pub(super) fn new(
        settings: Settings,
        examples: &'a Examples,
        weights: Vec<f64>,
        start: Option<&Model>,
    ) -> Result<Self, Error> {
        let Examples { features, width, classes, .. } = *examples;
        let is_small = (features.entries() + 100 * width) * classes <= SMALL;
        let fits_single = settings.tolerance.is_none_or(|tolerance| tolerance >= 1e-7)
            && weights.iter().chain([&settings.l1, &settings.l2]).all(|&weight| weight < 1e7)
            && features.is_within(1e11);
        let is_full = |point: &Point<f32>| point.loss.layout.size() == width * classes;
        if fits_single && !is_small {
            let point = Point::new(settings, examples, weights.clone(), start)?;
            // Beside an outlier, steps gain too little for a loose tolerance and are too fine for `f32`.
            if point.loss.scales.clipping_limits(settings.l2).next().is_none() {
                // Where features are dense, L-BFGS needs few iterations, and shares each among threads.
                let is_sparse = 10 * features.entries() <= width * features.len() && width > 200;
                let suits_dual =
                    is_sparse && is_full(&point) && examples.has_bias() && start.is_none();
                let dual = || Dual::new(&point.loss, &point.means, settings.l1, settings.seed);
                let dual = if suits_dual { dual() } else { None };
                return Ok(Self::Single(point, dual));
            }
        }
        Ok(Self::Double(Point::new(settings, examples, weights, start)?))
    }

    pub(super) fn solve(&mut self, l2: f64, progress: Callback) -> Result<(Report, Method), Error> {
        let (point, dual) = match self {
            Self::Single(point, dual) => (point, dual),
            Self::Double(point) => return point.solve(l2, Report::empty(), progress),
        };
        let mut report = Report::empty();
        if let Some(mut ascent) = dual.take().filter(|dual| dual.suits(l2)) {
            let limits = (l2, point.settings.iterations, point.tolerance);
            report = ascent.solve(&point.loss, &mut point.values, limits, progress);
            if report.stopped != Stopped::Stalled {
                *dual = Some(ascent);
                return Ok((report, Method::DualAscent));
            } else if !report.objective().is_finite() {
                point.values.fill(0.0);
            }
        }
        point.solve(l2, report, progress)
    }

    /// The loss at the point, with the examples weighted by `weights`.
    pub(super) fn loss(&self, weights: &[f64]) -> f64 {
        match self {
            Self::Single(at, _) => at.loss.total(&at.values, None, |row, _, x| weights[row] * x),
            Self::Double(at) => at.loss.total(&at.values, None, |row, _, x| weights[row] * x),
        }
    }

    /// The model at the point, with any further features of `start`.
    pub(super) fn model(&self, start: Option<&Model>) -> Result<Model, Error> {
        match self {
            Self::Single(point, _) => point.model(start),
            Self::Double(point) => point.model(start),
        }
    }
}

pub(super) struct Point<'a, F> {
    settings: Settings,
    tolerance: f64,
    loss: LogLoss<'a, F>,
    /// Each centred feature, and what was taken from it.
    means: Vec<(u32, f64)>,
    /// What each feature is multiplied by, if any is.
    factors: Vec<f64>,
    values: Vec<F>,
}

impl<'a, F: Real> Point<'a, F> {
    fn new(
        settings: Settings,
        examples: &'a Examples,
        weights: Vec<f64>,
        start: Option<&Model>,
    ) -> Result<Self, Error> {
        let (layout, factors) = (examples.layout()?, factors(examples, &weights));
        let ((design, means), classes) = (centre(examples, &factors), examples.classes);
        let loss = LogLoss::of_design(examples, layout, design, weights)?;
        let (size, biases) = (loss.layout.size(), if examples.has_bias() { classes } else { 0 });
        let mut values = paged_zeros(size + biases);
        // With every weight 0, the best biases give the classes' shares.
        let mut bias = Vec::from_iter(examples.class_weights().into_iter().map(f64::ln));
        if let Some(start) = start {
            Error::unless_length("classes in the start", start.classes(), classes)?;
            for (feature, class, weight) in start.table.entries() {
                if let Some(place) = loss.layout.place(feature, class) {
                    values[place] = F::of(weight / factors.get(feature as usize).unwrap_or(&1.0));
                }
            }
            bias.copy_from_slice(start.bias());
            means.iter().for_each(|&(id, mean)| axpy(mean, &start.weights_of(id), &mut bias));
        }
        values[size..].iter_mut().zip(around_zero(bias)).for_each(|(to, bias)| *to = F::of(bias));
        // A model of text is as good long before its last digits settle.
        let usual = if examples.scalings.contains(&Scaling::Term) { 1e-3 } else { 1e-6 };
        let tolerance = settings.tolerance.unwrap_or(if F::SINGLE { usual } else { 1e-12 });
        Ok(Self { settings, tolerance, loss, means, factors, values })
    }

    fn primal_method(&self) -> Method {
        let is_tall =
            self.loss.layout.features() <= WHITENED.min(self.loss.examples.features.len());
        if is_tall && self.settings.l1 == 0.0 { Method::Whitened } else { Method::Diagonal }
    }

    /// Goes on from where `report` ends, to so many `iterations` in all or to the `tolerance`.
    fn minimise(
        &mut self,
        (l2, iterations, tolerance): (f64, usize, f64),
        report: &mut Report,
        progress: Callback,
    ) -> Result<(), Error> {
        let (l1, method, Self { loss, values, .. }) =
            (self.settings.l1, self.primal_method(), self);
        let optimiser =
            Lbfgs::new().tolerance(tolerance).memory(if values.len() < 100_000 { 16 } else { 5 });
        loss.penalty = l1 + l2;
        let mut spread = loss.spread(values);
        while report.stopped != Stopped::Interrupted {
            let (done, left) = (report.iterations, iterations.saturating_sub(report.iterations));
            let show = &mut |now: Progress, _: &[F]| {
                progress(Progress { iteration: done + now.iteration, ..now })
            };
            report.extend(if method == Method::Whitened {
                // The variances are renewed after ever longer stages.
                let optimiser = optimiser.iterations(left.min(8 + 3 * done));
                let mut whitened = Whitened::new(loss, l2, values, &spread);
                let mut step = vec![F::ZERO; values.len()];
                let stage = optimiser.minimise_with(&mut whitened, &mut step, show)?;
                *values = whitened.point(&step);
                stage
            } else {
                let biases = values.len() - loss.layout.size();
                let optimiser = optimiser.l1(l1).l2(l2).unpenalised(biases).iterations(left);
                optimiser.minimise_with(loss, values, show)?
            });
            if report.iterations == iterations || report.iterations == done {
                break;
            }
            let before = std::mem::replace(&mut spread, loss.spread(values));
            if report.stopped != Stopped::IterationLimit && spread.has_settled(&before, l1 + l2) {
                break;
            }
        }
        Ok(())
    }

    /// Goes on from where `report` ends, and takes in any outliers by stages.
    fn solve(
        &mut self,
        l2: f64,
        mut report: Report,
        progress: Callback,
    ) -> Result<(Report, Method), Error> {
        let iterations = self.settings.iterations;
        for limits in self.loss.scales.clipping_limits(l2) {
            let whole = self.loss.replace_design(self.loss.design.clipped(&limits));
            let most = iterations.min(report.iterations + iterations / 8);
            let outcome =
                self.minimise((l2, most, self.tolerance.max(1e-9)), &mut report, progress);
            self.loss.replace_design(whole);
            outcome?;
        }
        self.minimise((l2, iterations, self.tolerance), &mut report, progress)?;
        Ok((report, self.primal_method()))
    }

    fn model(&self, start: Option<&Model>) -> Result<Model, Error> {
        let layout = &self.loss.layout;
        let values = self.values.par_iter().with_min_len(1 << 16).map(|value| value.widen());
        let mut weights: Vec<f64> = values.collect();
        let mut bias = weights.split_off(layout.size());
        bias.resize(layout.labels(), 0.0);
        for (feature, factor) in (0..).zip(&self.factors) {
            let exact = |weight: f64| if F::SINGLE { f64::from(weight as f32) } else { weight };
            weights[layout.places(feature)]
                .iter_mut()
                .for_each(|weight| *weight = exact(*weight * factor));
        }
        for &(id, mean) in &self.means {
            layout.pairs(id).for_each(|(class, place)| bias[class] -= mean * weights[place]);
        }
        let mut table = Weights::new(layout.clone(), weights)?;
        if let Some(start) = start.filter(|start| start.features() > layout.features()) {
            let further =
                start.table.entries().filter(|entry| entry.0 as usize >= layout.features());
            table = Weights::of_entries(
                &Vec::from_iter(table.entries().chain(further)),
                start.features(),
                layout.labels(),
            )?;
        }
        Model::of_table(table, around_zero(bias))
    }
}

fn around_zero(values: Vec<f64>) -> Vec<f64> {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.into_iter().map(|value| value - mean).collect()
}
