//! The 2 × 2 table of two events, and every measure of their association.

use std::f64::consts::LN_2;

use crate::Error;

/// A measure of association. The methods of [`Contingency`] give the formulas.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Measure {
    /// Pointwise mutual information, in bits.
    #[default]
    Pmi,
    /// PMI where it is positive, and otherwise 0.
    PositivePmi,
    /// PMI scaled into [−1, 1].
    NormalisedPmi,
    /// The log-likelihood ratio G².
    LogLikelihood,
    /// Pearson's χ².
    ChiSquared,
    /// The t score.
    T,
    /// Dice's coefficient.
    Dice,
    /// The mutual information of the pair's own table, in bits.
    MutualInformation,
    /// The count itself.
    Count,
}

/// How often two events x and y occur, alone and together, in N observations.
///
/// ```
/// let table = trellium_counts::Contingency::new(2, 4, 3, 12)?;
/// assert_eq!(table.pmi(), 1.0);
/// # Ok::<(), trellium_counts::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Contingency {
    pub(crate) joint: u64,
    pub(crate) first: u64,
    pub(crate) second: u64,
    pub(crate) total: u64,
}

impl Contingency {
    /// The table with C(x, y) = `joint`, C(x) = `first`, C(y) = `second` and N = `total`.
    pub fn new(joint: u64, first: u64, second: u64, total: u64) -> Result<Self, Error> {
        let fits = joint <= first.min(second) && first <= total && second - joint <= total - first;
        if !fits || total == 0 {
            return Err(Error::Impossible { joint, first, second, total });
        }
        Ok(Self { joint, first, second, total })
    }

    /// C(x, y).
    pub fn joint(self) -> u64 {
        self.joint
    }

    /// C(x).
    pub fn first(self) -> u64 {
        self.first
    }

    /// C(y).
    pub fn second(self) -> u64 {
        self.second
    }

    /// N.
    pub fn total(self) -> u64 {
        self.total
    }

    /// The count that independence would give: C(x)·C(y) / N.
    pub fn expected(self) -> f64 {
        self.first as f64 * self.second as f64 / self.total as f64
    }

    /// The value of `measure`.
    #[inline]
    pub fn score(self, measure: Measure) -> f64 {
        match measure {
            Measure::Pmi => self.pmi(),
            Measure::PositivePmi => self.pmi().max(0.0),
            Measure::NormalisedPmi => self.normalised_pmi(),
            Measure::LogLikelihood => self.log_likelihood(),
            Measure::ChiSquared => self.chi_squared(),
            Measure::T => self.t(),
            Measure::Dice => self.dice(),
            Measure::MutualInformation => self.mutual_information(),
            Measure::Count => self.joint as f64,
        }
    }

    /// log₂(N·C(x, y) / (C(x)·C(y))), and −∞ for events that never occur together.
    #[inline]
    pub fn pmi(self) -> f64 {
        if self.joint == 0 {
            return f64::NEG_INFINITY;
        }
        (self.total as f64 * self.joint as f64 / (self.first as f64 * self.second as f64)).log2()
    }

    /// PMI / log₂(N / C(x, y)): −1 if the events never occur together, and 1 if only together.
    pub fn normalised_pmi(self) -> f64 {
        if self.joint == 0 {
            return -1.0;
        }
        if self.joint == self.first.max(self.second) {
            return 1.0;
        }
        let surprise = ((self.total - self.joint) as f64 / self.joint as f64).ln_1p() / LN_2;
        (self.pmi() / surprise).clamp(-1.0, 1.0)
    }

    /// G² = 2·Σ O·ln(O / E) over the four cells. Like χ², it is also large for events that
    /// avoid each other, and 0 for a table with an empty row or column.
    pub fn log_likelihood(self) -> f64 {
        let Self { joint, first, second, total } = self;
        let (not_first, not_second, excess) = (total - first, total - second, self.excess());
        // O / E = 1 ± excess / (row · column), which keeps its digits when O is close to E.
        let term = |observed: u64, row: u64, column: u64, excess: f64| {
            let margins = row as f64 * column as f64;
            match excess / margins {
                _ if observed == 0 => 0.0,
                ..-0.5 => observed as f64 * (observed as f64 * total as f64 / margins).ln(),
                change => observed as f64 * change.ln_1p(),
            }
        };
        let agree = term(joint, first, second, excess)
            + term(not_first - (second - joint), not_first, not_second, excess);
        let differ = term(first - joint, first, not_second, -excess)
            + term(second - joint, not_first, second, -excess);
        (2.0 * (agree + differ)).max(0.0)
    }

    /// χ² = Σ (O − E)² / E over the four cells, with no continuity correction.
    pub fn chi_squared(self) -> f64 {
        let spread = |count: u64| count as f64 * (self.total - count) as f64;
        let margins = spread(self.first) * spread(self.second);
        if margins == 0.0 { 0.0 } else { self.total as f64 * self.excess().powi(2) / margins }
    }

    /// (C(x, y) − E) / √C(x, y), and −∞ for events that never occur together.
    pub fn t(self) -> f64 {
        if self.joint == 0 {
            return f64::NEG_INFINITY;
        }
        self.excess() / self.total as f64 / (self.joint as f64).sqrt()
    }

    /// 2·C(x, y) / (C(x) + C(y)).
    pub fn dice(self) -> f64 {
        2.0 * self.joint as f64 / (self.first as f64 + self.second as f64).max(1.0)
    }

    /// The mutual information, in bits, between whether x occurs and whether y does.
    pub fn mutual_information(self) -> f64 {
        self.log_likelihood() / (2.0 * LN_2 * self.total as f64)
    }

    /// N·C(x, y) − C(x)·C(y), subtracted exactly.
    fn excess(self) -> f64 {
        if let Ok(total) = i32::try_from(self.total) {
            let expected = self.first as i64 * self.second as i64;
            return (i64::from(total) * self.joint as i64 - expected) as f64;
        }
        let observed = u128::from(self.total) * u128::from(self.joint);
        let expected = u128::from(self.first) * u128::from(self.second);
        observed.abs_diff(expected) as f64 * if observed < expected { -1.0 } else { 1.0 }
    }
}
