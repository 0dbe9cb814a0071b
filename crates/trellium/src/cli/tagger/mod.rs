//! `trellium tagger`.

mod eval;
mod inspect;
mod predict;
mod train;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use trellium::tagger::{Format, LabelColumn, Reader};

use super::Context;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  trellium tagger train datasets/pos/train.txt -o pos.model
  trellium tagger eval pos.model datasets/pos/test.txt
  echo 'Time flies like an arrow.' | trellium tagger predict pos.model -")]
pub(super) struct Arguments {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Train a tagger on labelled sentences
    Train(train::Arguments),
    /// Label a corpus or plain text
    Predict(predict::Arguments),
    /// Score a tagger on labelled sentences
    Eval(eval::Arguments),
    /// Show a tagger's settings, transitions and strongest features
    Inspect(inspect::Arguments),
}

pub(super) fn run(arguments: Arguments, context: &Context) -> Result<()> {
    match arguments.verb {
        Verb::Train(arguments) => train::run(arguments, context),
        Verb::Predict(arguments) => predict::run(arguments, context),
        Verb::Eval(arguments) => eval::run(arguments, context),
        Verb::Inspect(arguments) => inspect::run(arguments, context),
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Corpus (read off the file unless given)", about = None, long_about = None)]
struct CorpusArguments {
    /// The layout of the files
    #[arg(long, ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(Format::NAMES.map(|(name, _)| name)).try_map(|name| name.parse::<Format>()))]
    format: Option<Format>,
    /// The column of labels, counted from 1 [default: the last, or upos in CoNLL-U]
    #[arg(long, value_name = "upos|xpos|COLUMN")]
    label: Option<LabelColumn>,
}

impl CorpusArguments {
    fn reader(&self, context: &Context) -> Reader<'static> {
        Reader::new().format(self.format).label(self.label).encoding(context.encoding)
    }
}
