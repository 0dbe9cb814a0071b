//! `trellium tagger`.

mod eval;
mod inspect;
mod mistakes;
mod predict;
mod train;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use trellium::tagger::{Decoding, Format, Reader};

use super::Context;
use super::options::TableArguments;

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
    Train(Box<train::Arguments>),
    /// Label a corpus or plain text
    Predict(predict::Arguments),
    /// Score a tagger on labelled sentences
    Eval(eval::Arguments),
    /// Show a tagger's settings, transitions and strongest features
    Inspect(inspect::Arguments),
}

pub(super) fn run(arguments: Arguments, context: &Context) -> Result<()> {
    match arguments.verb {
        Verb::Train(arguments) => train::run(*arguments, context),
        Verb::Predict(arguments) => predict::run(arguments, context),
        Verb::Eval(arguments) => eval::run(arguments, context),
        Verb::Inspect(arguments) => inspect::run(arguments, context),
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Corpus (detected unless given)", about = None, long_about = None)]
struct CorpusArguments {
    /// The layout of the files
    #[arg(long, ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(Format::NAMES.map(|(name, _)| name)).try_map(|name| name.parse::<Format>()))]
    format: Option<Format>,
    /// The column of labels, by name or number from 1 [default: `label`, `tag`, the last, or upos in CoNLL-U]
    #[arg(long, value_name = "COLUMN")]
    label: Option<String>,
    /// The column of words; in JSON Lines, the field of tokens or text
    #[arg(long, value_name = "COLUMN")]
    word: Option<String>,
    /// The column whose value changes where a sentence starts
    #[arg(long, value_name = "COLUMN")]
    sequence: Option<String>,
    /// The only columns to make features from, beside the word
    #[arg(long, value_name = "A,B,...", value_delimiter = ',')]
    columns: Vec<String>,
    /// Columns to leave out
    #[arg(long, value_name = "A,B,...", value_delimiter = ',')]
    ignore: Vec<String>,
    #[command(flatten)]
    table: TableArguments,
}

impl CorpusArguments {
    fn reader(&self, context: &Context) -> Reader<'static> {
        let mut reader = Reader::new()
            .format(self.format)
            .table(self.table.options())
            .encoding(context.encoding);
        reader = self.label.iter().fold(reader, Reader::label);
        reader = self.word.iter().fold(reader, Reader::word);
        reader = self.sequence.iter().fold(reader, Reader::sequence);
        reader = self.columns.iter().fold(reader, Reader::column);
        self.ignore.iter().fold(reader, Reader::ignore)
    }
}

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
struct DecodingArguments {
    /// Allow ill-formed spans, such as B-PER I-LOC
    #[arg(long)]
    unconstrained: bool,
    /// Added to the log odds of every span: 1 or 2 finds more of them, -1 or -2 only the surer ones
    #[arg(long, value_name = "BIAS", default_value_t = 0.0, allow_negative_numbers = true)]
    recall: f32,
}

impl DecodingArguments {
    fn decoding(&self) -> Decoding {
        Decoding::new().unconstrained(self.unconstrained).recall(self.recall)
    }
}
