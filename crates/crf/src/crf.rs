//! The settings, and the fit.

use trellium_linear_chain::{Parameters, Scales, Watch};
use trellium_optim::Lbfgs;

use crate::likelihood::MAX_VALUE;
use crate::{Error, Examples, Fit, Likelihood, Model, Pairs, Progress, Report, Stopped, Trainer};

/// Beside outliers, steps gain so little that the tolerance must be tighter by this factor.
const OUTLIER_TOLERANCE: f64 = 1e-4;
/// The most pairs for [`Pairs::Auto`] to take all: each iteration reads some 25 copies of them.
pub(crate) const CAPACITY: usize = 1 << 20;

/// The settings of CRF training.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Crf {
    l1: f64,
    l2: f64,
    iterations: usize,
    tolerance: f64,
    pairs: Pairs,
}

impl Default for Crf {
    fn default() -> Self {
        Self { l1: 0.0, l2: 1.0, iterations: 1000, tolerance: 1e-5, pairs: Pairs::Auto }
    }
}

impl Crf {
    /// An L2 penalty of 1, [`Pairs::Auto`], a tolerance of 10⁻⁵ and at most 1,000
    /// iterations.
    pub fn new() -> Self {
        Self::default()
    }

    /// The weight of ‖w‖₁, which sets many weights to exactly 0. CRFsuite calls it `c1`.
    pub fn l1(self, l1: f64) -> Self {
        Self { l1, ..self }
    }

    /// The weight of ½‖w‖²: twice CRFsuite's `c2`.
    pub fn l2(self, l2: f64) -> Self {
        Self { l2, ..self }
    }

    /// The most iterations.
    pub fn iterations(self, iterations: usize) -> Self {
        Self { iterations, ..self }
    }

    /// Stops once five iterations together lower the objective by less than this share of it.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Which pairs get a weight.
    pub fn pairs(self, pairs: Pairs) -> Self {
        Self { pairs, ..self }
    }

    pub(crate) fn settings(&self) -> Vec<(&'static str, String)> {
        vec![
            ("algorithm", "crf".to_owned()),
            ("weights", self.pairs.to_string()),
            ("l1", self.l1.to_string()),
            ("l2", self.l2.to_string()),
            ("tolerance", self.tolerance.to_string()),
        ]
    }

    /// The optimiser with these settings, for a [`Likelihood`] or for the sum of several.
    pub fn optimiser(&self) -> Lbfgs {
        // Without L1, the measured Hessian does the work of a longer memory.
        let memory = if self.l1 > 0.0 { 6 } else { 4 };
        let Self { l1, l2, iterations, tolerance, .. } = *self;
        Lbfgs::new().l1(l1).l2(l2).memory(memory).iterations(iterations).tolerance(tolerance)
    }
}

impl Trainer for Crf {
    fn fit_watching(
        &self,
        examples: &Examples,
        start: Option<&Model>,
        watch: Watch<'_>,
    ) -> Result<Fit, Error> {
        let parameters = Parameters::new(examples, (self.pairs, CAPACITY), start, 1.0)?;
        examples.check_values(MAX_VALUE)?;
        let stages = Vec::from_iter(
            Scales::of(examples.features(), examples.width()).clipping_limits(self.l2),
        );
        let parameters =
            &if stages.is_empty() && self.l1 == 0.0 { parameters.merged() } else { parameters };
        let tolerance = self.tolerance * if stages.is_empty() { 1.0 } else { OUTLIER_TOLERANCE };

        let (mut weights, mut report) = (parameters.initial_weights(), Report::empty());
        let mut minimise = |loss: &mut Likelihood, most: usize| {
            let done = report.iterations;
            if report.stopped == Stopped::Interrupted {
                return Ok(());
            }
            let optimiser = self.optimiser().tolerance(tolerance);
            let optimiser = optimiser.iterations(most.min(self.iterations - done));
            let stage = optimiser.minimise_with(loss, &mut weights, &mut |now, weights| {
                let now = Progress { iteration: done + now.iteration, ..now };
                watch(now, &|| parameters.model(weights.to_vec()))
            });
            stage.map(|stage| report.extend(stage))
        };
        for limits in &stages {
            let (clipped, layout) = (examples.clipped(limits), parameters.layout().clone());
            let transitions = parameters.weighted_transitions().to_vec();
            let same = Parameters::with_layout(&clipped, layout, transitions)?;
            minimise(&mut Likelihood::new(&same)?, self.iterations / (stages.len() + 1))?;
        }
        minimise(&mut Likelihood::new(parameters)?, self.iterations)?;
        let (model, settings) = (parameters.model(weights)?, self.tolerance(tolerance).settings());
        Ok(Fit { model, report, parameters: parameters.count(), duality_gap: None, settings })
    }
}
