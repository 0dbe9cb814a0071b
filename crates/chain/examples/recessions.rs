//! Dates US recessions from quarterly growth, with a two-state model whose parameters are given.
//!
//! ```text
//! cargo run --release -p trellium-chain --example recessions datasets/economy.csv
//! ```

use trellium_chain::Chain;

/// The mean growth of GDP in expansion and in recession, and its spread, in percent a year.
const MEANS: [f64; 2] = [4.0, -1.0];
const SPREAD: f64 = 2.9;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("usage: recessions CSV, with a date and growth")?;
    let text = std::fs::read_to_string(path)?;
    let (mut dates, mut scores) = (Vec::new(), Vec::new());
    for line in text.lines().skip(1) {
        let mut cells = line.split(',');
        dates.extend(cells.next());
        let growth: f64 = cells.next().ok_or("a row has no second column")?.parse()?;
        scores.extend(MEANS.map(|mean| -0.5 * ((growth - mean) / SPREAD).powi(2)));
    }

    let chain = Chain::new(2, &[0.95, 0.05, 0.25, 0.75].map(f64::ln))?;
    let (mut worker, mut filter) = (chain.worker(), chain.filter());
    let states = worker.viterbi(&scores)?.labels.clone();
    let hindsight = worker.forward_backward(&scores)?.marginals;
    println!("quarter     P(recession) then  with hindsight");
    for (quarter, row) in scores.chunks(2).enumerate() {
        let then = filter.push(row)?[1];
        if states[quarter] == 1 {
            println!("{}  {then:17.2}  {:14.2}", dates[quarter], hindsight[2 * quarter + 1]);
        }
    }
    Ok(())
}
