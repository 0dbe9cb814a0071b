//! One column of data, arranged for scoring.

use foldhash::HashMap;

/// The most distinct values that are scored once each and then looked up.
const MOST_CODES: usize = 1024;

/// The values of one column. If they repeat, a density is worked out once for each distinct value, and the
/// E step only counts how often each state has each.
#[derive(Clone, Debug)]
pub struct Observed {
    /// Every frame's value, or else the distinct ones. 1 stands in for a missing value.
    pub(crate) values: Vec<f64>,
    /// Which of those are missing, in rising order.
    pub(crate) missing: Vec<usize>,
    /// Each frame's place among the distinct values, if those are what `values` holds.
    pub(crate) codes: Option<Vec<u16>>,
}

impl Observed {
    /// A column of `values`, with NaN for a missing one. Under a regression, no two frames are alike.
    pub fn new(values: impl ExactSizeIterator<Item = f64> + Clone, has_regression: bool) -> Self {
        let most = if has_regression { 0 } else { MOST_CODES.min(values.len() / 2) };
        let (mut places, mut distinct) = (HashMap::<u64, u16>::default(), Vec::new());
        let code = |value: f64| {
            let code = *places.entry(value.to_bits()).or_insert_with(|| {
                distinct.push(value);
                distinct.len() as u16 - 1
            });
            (usize::from(code) < most).then_some(code)
        };
        let codes: Option<Vec<u16>> = values.clone().map(code).collect();
        let mut values = if codes.is_some() { distinct } else { values.collect() };
        let missing = Vec::from_iter((0..values.len()).filter(|&at| values[at].is_nan()));
        missing.iter().for_each(|&at| values[at] = 1.0);
        Self { values, missing, codes }
    }

    /// Sets to 0 the `terms`, one for each value from `first` on, of those that are missing.
    pub(crate) fn mask(&self, first: usize, terms: &mut [f64]) {
        let missing = &self.missing[self.missing.partition_point(|&at| at < first)..];
        let end = first + terms.len();
        missing.iter().take_while(|&&at| at < end).for_each(|at| terms[at - first] = 0.0);
    }
}
