//! Choosing the precision and the method, and keeping the point between fits.

use std::mem::replace;
use std::ops::ControlFlow;

use rayon::prelude::*;
use trellium_optim::Lbfgs;
use trellium_simd::{Real, axpy, paged_zeros};

use super::Softmax;
use super::centring::centre;
use super::dual::Dual;
use super::loss::{LogLoss, Problem};
use super::scales::Scales;
use super::whitening::{self, Whitened};
use crate::{Error, Examples, Layout, Model, Progress, Report, Stopped};

/// The multiplications an iteration up to which a problem is small, and is solved to many digits.
const SMALL: usize = 4_000_000;

type Callback<'a> = &'a mut dyn FnMut(Progress) -> ControlFlow<()>;

/// A problem and a point. Each solve starts from where the last one ended.
pub(super) trait Solver: Send {
    fn solve(&mut self, l2: f64, progress: Callback) -> Result<Report, Error>;
    /// The loss at the point, with the examples weighted by `weights`.
    fn loss(&self, weights: &[f64]) -> f64;
    fn model(&self) -> Result<Model, Error>;
}

/// A solver for `examples`, which count as much as `weights` says.
pub(super) fn solver<'a>(
    settings: &Softmax,
    examples: &'a Examples,
    weights: Vec<f64>,
) -> Result<Box<dyn Solver + 'a>, Error> {
    let features = examples.features;
    let (width, entries) = (examples.width, features.entries());
    let is_small = (entries + 100 * width) * examples.classes <= SMALL;
    let is_modest = |value: f64| value.abs() < 1e7;
    let fits_single = [settings.l1, settings.l2].into_iter().all(is_modest)
        && weights.iter().all(|&weight| is_modest(weight))
        && features.is_within(1e11);
    let double = |weights| -> Result<Box<dyn Solver>, Error> {
        let tolerance = settings.tolerance.unwrap_or(1e-12);
        Ok(Box::new(Primal::<f64>::new(settings, tolerance, examples, weights)?))
    };
    let tolerance = settings.tolerance.unwrap_or(1e-6);
    if is_small || tolerance < 1e-7 || !fits_single {
        return double(weights);
    }
    let primal = Primal::<f32>::new(settings, tolerance, examples, weights)?;
    // Beside an outlier, steps gain too little for a loose tolerance and are too fine for `f32`.
    if primal.problem.scales.has_outliers() {
        return double(primal.problem.weights);
    }
    // Where features are dense, L-BFGS needs few iterations, and shares each among threads.
    let is_sparse = entries <= width * features.len() / 10 && width > 200;
    let rows = primal.problem.design.sparse().filter(|_| examples.has_bias() && is_sparse);
    let dual = rows.map(|rows| Dual::new(&primal.problem, rows, &primal.means, settings));
    Ok(Box::new(DualFirst { primal, dual }))
}

/// L-BFGS, or OWL-QN with an L1 penalty.
struct Primal<'a, F> {
    settings: Softmax,
    tolerance: f64,
    problem: Problem<'a, F>,
    means: Vec<(u32, f64)>,
    point: Vec<F>,
}

impl<'a, F: Real> Primal<'a, F> {
    fn new(
        settings: &Softmax,
        tolerance: f64,
        examples: &'a Examples,
        weights: Vec<f64>,
    ) -> Result<Self, Error> {
        let layout = Layout::all(examples.width, examples.classes)?;
        let (design, means) = centre(examples);
        // With every weight 0, the best biases give the classes' shares.
        let logs: Vec<f64> = examples.class_weights().iter().map(|total| total.ln()).collect();
        let bias = if examples.has_bias() { around_zero(logs) } else { Vec::new() };
        let mut point = paged_zeros(layout.size() + bias.len());
        point[layout.size()..].iter_mut().zip(bias).for_each(|(to, bias)| *to = F::of(bias));
        let scales = Scales::of(&design, examples.width);
        let problem = Problem { examples, design, layout, weights, scales };
        Ok(Self { settings: *settings, tolerance, problem, means, point })
    }

    /// Solves with the outliers clipped, at ever higher limits, to get near the minimum.
    ///
    /// An outlier's row ties some of its feature's weights together. To move them all at once is too
    /// gentle a slope for L-BFGS to find beside so steep a wall, so that is done while it is low.
    fn approach(
        &mut self,
        l2: f64,
        mut report: Report,
        progress: Callback,
    ) -> Result<Report, Error> {
        let (width, share) = (self.problem.layout.features(), self.settings.iterations / 8);
        for ratio in std::iter::successors(Some(100.0), |ratio| Some(ratio * 30.0)).take(6) {
            let Problem { design, scales, .. } = &mut self.problem;
            let clipped = design.clipped(|id| ratio * scales.usual[id]);
            let lower = Scales::of(&clipped, width);
            if lower.squares == scales.squares || report.stopped == Stopped::Interrupted {
                break;
            }
            let whole = (replace(design, clipped), replace(scales, lower));
            let limits = (report.iterations + share, self.tolerance.max(1e-9));
            let outcome = self.minimise(l2, limits, report, progress);
            (self.problem.design, self.problem.scales) = whole;
            report = outcome?;
        }
        Ok(report)
    }

    /// Goes on from where `report` ends, to so many `iterations` in all or to the `tolerance`.
    fn minimise(
        &mut self,
        l2: f64,
        (iterations, tolerance): (usize, f64),
        mut report: Report,
        progress: Callback,
    ) -> Result<Report, Error> {
        let (l1, Self { problem, point, .. }) = (self.settings.l1, self);
        let optimiser =
            Lbfgs::new().tolerance(tolerance).memory(if point.len() < 100_000 { 16 } else { 5 });
        let mut loss = LogLoss::new(problem, l1 + l2);
        let mut spread = loss.spread(point);
        loop {
            let done = report.iterations;
            let show = &mut |now: Progress, _: &[F]| {
                progress(Progress { iteration: done + now.iteration, ..now })
            };
            let stage = if l1 == 0.0 && whitening::suits(problem) {
                // The variances are renewed after ever longer stages.
                let optimiser = optimiser.iterations((iterations - done).min(8 + 3 * done));
                let mut whitened = Whitened::new(&mut loss, problem, l2, point, &spread);
                let mut step = vec![F::ZERO; point.len()];
                let stage = optimiser.minimise_with(&mut whitened, &mut step, show)?;
                *point = whitened.point(&step);
                stage
            } else {
                let biases = point.len() - problem.layout.size();
                let optimiser =
                    optimiser.l1(l1).l2(l2).unpenalised(biases).iterations(iterations - done);
                optimiser.minimise_with(&mut loss, point, show)?
            };
            report.history.splice(done.., stage.history);
            (report.iterations, report.stopped) = (done + stage.iterations, stage.stopped);
            if report.stopped == Stopped::Interrupted
                || report.iterations == iterations
                || stage.iterations == 0
            {
                return Ok(report);
            }
            let before = replace(&mut spread, loss.spread(point));
            if report.stopped != Stopped::IterationLimit && spread.has_settled(&before, l1 + l2) {
                return Ok(report);
            }
        }
    }
}

impl<F: Real> Solver for Primal<'_, F> {
    fn solve(&mut self, l2: f64, progress: Callback) -> Result<Report, Error> {
        let mut report = Report { iterations: 0, stopped: Stopped::Stalled, history: Vec::new() };
        if self.problem.scales.has_outliers() {
            report = self.approach(l2, report, progress)?;
        }
        if report.stopped == Stopped::Interrupted {
            return Ok(report);
        }
        self.minimise(l2, (self.settings.iterations, self.tolerance), report, progress)
    }

    fn loss(&self, weights: &[f64]) -> f64 {
        self.problem.total(&self.point, |example, _, loss| weights[example] * loss)
    }

    fn model(&self) -> Result<Model, Error> {
        let layout = &self.problem.layout;
        let (weights, bias) = self.point.split_at(layout.size());
        let weights: Vec<f64> =
            weights.par_iter().with_min_len(1 << 16).map(|w| w.widen()).collect();
        let mut bias: Vec<f64> = bias.iter().map(|bias| bias.widen()).collect();
        bias.resize(layout.labels(), 0.0);
        self.means
            .iter()
            .for_each(|&(id, mean)| axpy(-mean, &weights[layout.places(id)], &mut bias));
        Model::new(weights, around_zero(bias))
    }
}

fn around_zero(values: Vec<f64>) -> Vec<f64> {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.into_iter().map(|value| value - mean).collect()
}

/// Dual coordinate ascent for as long as it suits, and then L-BFGS.
struct DualFirst<'a> {
    primal: Primal<'a, f32>,
    dual: Option<Dual>,
}

impl Solver for DualFirst<'_> {
    fn solve(&mut self, l2: f64, progress: Callback) -> Result<Report, Error> {
        let primal = &mut self.primal;
        let Some(mut dual) = self.dual.take().filter(|dual| dual.suits(l2)) else {
            return primal.solve(l2, progress);
        };
        let report = dual.solve(&primal.problem, &mut primal.point, l2, primal.tolerance, progress);
        if report.stopped != Stopped::Stalled {
            self.dual = Some(dual);
            return Ok(report);
        }
        drop(dual);
        if !report.objective().is_finite() {
            primal.point.fill(0.0);
        }
        primal.minimise(l2, (primal.settings.iterations, primal.tolerance), report, progress)
    }

    fn loss(&self, weights: &[f64]) -> f64 {
        self.primal.loss(weights)
    }

    fn model(&self) -> Result<Model, Error> {
        self.primal.model()
    }
}
