//! Every form of file against the clean one, and every fast path against a slow twin.

mod dates;
mod saved;
mod small;
mod tables;
mod text;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// A pipe that yields its pieces one read at a time.
struct Pipe(std::collections::VecDeque<Vec<u8>>);

impl Pipe {
    fn new(bytes: &[u8], piece: usize) -> Self {
        Self(bytes.chunks(piece).map(Vec::from).collect())
    }
}

impl std::io::Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let Some(piece) = self.0.front_mut() else { return Ok(0) };
        let count = piece.as_slice().read(buffer)?;
        piece.drain(..count);
        if piece.is_empty() {
            self.0.pop_front();
        }
        Ok(count)
    }
}
