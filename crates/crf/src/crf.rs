//! The settings, and the fit.

use trellium_linear_chain::{Parameters, Watch};
use trellium_optim::Lbfgs;

use crate::sizes::worst_outlier;
use crate::{Error, Examples, Fit, Likelihood, Pairs, Trainer};

/// The largest feature value: the sum of its squares must fit an `f32`.
const MAX_VALUE: f32 = 1e14;

/// Beside a value so many times its feature's usual size, steps gain so little that the tolerance
/// must be tighter.
const SLOW_RATIO: f32 = 1e3;
/// From this ratio on, steps can be too fine for `f32`, and the fit then ends far from the minimum.
const MAX_RATIO: f32 = 1e5;

/// The most pairs for [`Pairs::Auto`] to take all: each iteration reads some 25 copies of them.
const ROOM: usize = 1 << 20;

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
}

impl Trainer for Crf {
    fn settings(&self, _: &Examples) -> Vec<(&'static str, String)> {
        vec![
            ("algorithm", "crf".to_owned()),
            ("weights", self.pairs.to_string()),
            ("l1", self.l1.to_string()),
            ("l2", self.l2.to_string()),
            ("tolerance", self.tolerance.to_string()),
        ]
    }

    fn fit_watching(&self, examples: &Examples, watch: Watch<'_>) -> Result<Fit, Error> {
        let (tokens, labels) = (examples.gold().len(), examples.labels());
        u32::try_from(tokens * labels).map_err(|_| Error::Marginals { tokens, labels })?;
        examples.check_values(MAX_VALUE)?;
        let tolerance = match worst_outlier(examples, SLOW_RATIO) {
            Some((MAX_RATIO.., error)) => return Err(error),
            Some(_) => self.tolerance * 1e-4,
            None => self.tolerance,
        };
        let parameters = Parameters::new(examples, self.pairs, ROOM)?;
        let mut weights = vec![0.0; parameters.transitions().end];
        let optimiser = Lbfgs::new()
            .l1(self.l1)
            .l2(self.l2)
            // Without L1, the measured Hessian does the work of a longer memory.
            .memory(if self.l1 > 0.0 { 6 } else { 4 })
            .iterations(self.iterations)
            .tolerance(tolerance);
        let report = optimiser.minimise_with(
            &mut Likelihood::new(&parameters),
            &mut weights,
            &mut |now, weights| watch(now, &|| parameters.model(weights.to_vec())),
        )?;
        Ok(Fit {
            model: parameters.model(weights)?,
            report,
            parameters: parameters.count(),
            duality_gap: None,
            sharpness: 1.0,
        })
    }
}
