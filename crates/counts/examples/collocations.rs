//! Lists the strongest collocations of a text.
//!
//! ```text
//! cargo run --release -p trellium-counts --example collocations datasets/text.txt
//! ```

use trellium_counts::{Counting, Measure, Pairing, Ranking};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("usage: collocations TEXT")?;
    let text = std::fs::read_to_string(path)?;
    let counts = Counting::new(Pairing::ADJACENT).count(&text.lines().collect::<Vec<_>>())?;
    for pair in counts.rank(&Ranking::new(Measure::NormalisedPmi).top(15))? {
        println!("{:.3} {:5} {} {}", pair.score, pair.counts.joint(), pair.first, pair.second);
    }
    Ok(())
}
