//! Counts against plain enumeration, and measures against their textbook formulas.

mod counting;
mod measures;
#[cfg(feature = "files")]
mod saved;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use trellium_counts::Pairing;

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn pairings() -> impl Strategy<Value = Pairing> {
    prop_oneof![
        (1..4usize).prop_map(Pairing::Window),
        (1..4usize).prop_map(Pairing::SymmetricWindow),
        Just(Pairing::Document),
    ]
}

fn lines() -> impl Strategy<Value = Vec<String>> {
    prop::collection::vec("(([a-d]|é|a{12}[ab]) ){0,7}", 0..8)
}
