//! The crate against plain implementations.

#[cfg(feature = "files")]
mod classifier;
mod training;
mod traps;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn dense<const N: usize>(
    rows: impl IntoIterator<Item = [f64; N]>,
) -> trellium_loglinear::Features<f64> {
    rows.into_iter().map(|row| (0..).zip(row).filter(|&(_, value)| value != 0.0)).collect()
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], margin: f64) {
    let is_close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= margin);
    assert!(is_close && found.len() == expected.len(), "{found:?}, expected {expected:?}");
}
