//! How often work is repeated, and what a run reports.

use std::time::Instant;

use anyhow::Result;
use serde::{Deserialize, Serialize};

/// When to stop repeating. The peers get it in `COMPARE_RULE`.
#[derive(Serialize)]
pub(super) struct Rule {
    /// Work that takes more seconds than this runs once.
    pub(super) once: f64,
    /// Other work runs at least this often,
    pub(super) least: usize,
    /// and on until it has taken this many seconds in all,
    pub(super) total: f64,
    /// or has run this often.
    pub(super) most: usize,
}

pub(super) const RULE: Rule = Rule { once: 5.0, least: 3, total: 0.15, most: 25 };

/// The seconds of each run, and the figure by which to check the work.
#[derive(Serialize, Deserialize)]
pub(super) struct Timed {
    pub(super) seconds: Vec<f64>,
    pub(super) check: f64,
}

impl Timed {
    pub(super) fn median(&self) -> f64 {
        let mut sorted = self.seconds.clone();
        sorted.sort_by(f64::total_cmp);
        sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
    }
}

/// Repeats `work` by the rule, and checks its last result.
pub(super) fn timed<T>(
    mut work: impl FnMut() -> Result<T>,
    check: impl FnOnce(T) -> f64,
) -> Result<Timed> {
    let mut seconds = Vec::new();
    loop {
        let start = Instant::now();
        let result = std::hint::black_box(work()?);
        seconds.push(start.elapsed().as_secs_f64());
        let enough = seconds.len() >= RULE.least && seconds.iter().sum::<f64>() > RULE.total;
        if enough || seconds[0] > RULE.once || seconds.len() == RULE.most {
            return Ok(Timed { seconds, check: check(result) });
        }
    }
}
