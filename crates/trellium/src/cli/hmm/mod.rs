//! `trellium hmm`.

mod emissions;
mod eval;
mod forecast;
mod input;
mod inspect;
mod predict;
mod records;
mod sample;
mod summary;
mod train;

use anyhow::Result;
use clap::Subcommand;

use super::Context;

const EXAMPLES: &str = "Examples:
  trellium hmm train datasets/economy.csv -o economy.hmm --states 2..4
  trellium hmm train datasets/earthquakes.csv -o quakes.hmm --states 3 --family poisson
  trellium hmm inspect economy.hmm
  trellium hmm predict economy.hmm datasets/economy.csv --plot regimes.svg
  trellium hmm predict economy.hmm datasets/economy.csv --filter
  trellium hmm train datasets/vowels/train.csv -o speakers.hmm --states 2 \\
      --sequence utterance --label speaker
  trellium hmm eval speakers.hmm datasets/vowels/test.csv";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(Subcommand)]
enum Verb {
    /// Fit a model by EM, or one model a class
    #[command(after_help = EXAMPLES)]
    Train(Box<train::Arguments>),
    /// Give each row's state, or each sequence's class; --filter uses only the past
    Predict(predict::Arguments),
    /// Give the log-likelihood of data, or a classifier's accuracy
    Eval(eval::Arguments),
    /// Give the states, means and covariances of the frames after each sequence
    Forecast(forecast::Arguments),
    /// Show a model's means, spreads, transitions and expected durations
    Inspect(inspect::Arguments),
    /// Draw sequences from a model
    Sample(sample::Arguments),
}

pub(super) fn run(arguments: Arguments, context: &Context) -> Result<()> {
    match arguments.verb {
        Verb::Train(arguments) => train::run(&arguments, context),
        Verb::Predict(arguments) => predict::run(&arguments, context),
        Verb::Eval(arguments) => eval::run(&arguments, context),
        Verb::Forecast(arguments) => forecast::run(&arguments, context),
        Verb::Inspect(arguments) => inspect::run(&arguments, context),
        Verb::Sample(arguments) => sample::run(&arguments, context),
    }
}
