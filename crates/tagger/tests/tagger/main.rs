//! The tagger, against plain implementations and worked cases.

mod arbitrary;
mod crfsuite;
mod features;
mod formats;
mod improving;
mod prediction;
mod raw_text;
mod saved;
mod training;

use trellium_io::Text;
use trellium_tagger::{Corpus, Error, Reader};

fn read(text: impl Into<Vec<u8>>) -> Result<Corpus, Error> {
    Reader::new().read_text(Text::new("in.txt", text))
}

/// Seeded, and quick.
fn config(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
