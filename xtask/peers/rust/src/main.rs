//! Times hmmlearn-rs and crfs. The arguments and the report are those of `../timing.py`.

mod crf;
mod hmm;

use std::time::Instant;

use anyhow::{Result, bail};
use serde_json::{Value, json};

/// The seconds of each run, and the figure by which to check the work.
type Timed = Result<(Vec<f64>, f64)>;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (seconds, check) = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["em", path] => hmm::em(path),
        ["perceptron", path, test, model, epochs] => {
            crf::perceptron(path, test, model, epochs.parse()?)
        }
        ["tag", path, model] => crf::tag(path, model),
        _ => bail!("no routine takes {arguments:?}"),
    }?;
    println!("{}", json!({ "seconds": seconds, "check": check }));
    Ok(())
}

/// Repeats `work` by the rule that the task passes down, and checks its last result.
fn timed<T>(mut work: impl FnMut() -> Result<T>, check: impl Fn(T) -> Result<f64>) -> Timed {
    let rule: Value = serde_json::from_str(&std::env::var("COMPARE_RULE")?)?;
    let limit = |key: &str| rule[key].as_f64().unwrap_or_default();
    let mut seconds = Vec::new();
    loop {
        let start = Instant::now();
        let result = work()?;
        seconds.push(start.elapsed().as_secs_f64());
        let runs = seconds.len() as f64;
        let enough = runs >= limit("least") && seconds.iter().sum::<f64>() > limit("total");
        if enough || seconds[0] > limit("once") || runs >= limit("most") {
            return Ok((seconds, check(result)?));
        }
    }
}
