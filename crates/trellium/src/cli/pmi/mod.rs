//! `trellium pmi`.

pub(super) mod input;
mod print;

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::ValueEnum;
use clap::builder::ArgPredicate;
use trellium::counts::{MAX_PHRASE, Measure, Ranking, Splitting};
use trellium::io::{parse_number, quoted};

use self::input::Input;
use super::options::positive;
use super::screen::claim_output;
use super::{Context, usage};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  trellium pmi datasets/text.txt
  trellium pmi datasets/text.txt --window 5 --symmetric --with water --measure llr --min-count 2
  trellium pmi datasets/tweets.txt --within line --measure npmi
  trellium pmi datasets/text.txt --ngrams 3 --min-count 3
  trellium pmi datasets/tweets.txt --keyness datasets/text.txt")]
pub(super) struct Arguments {
    /// List phrases of N words in place of pairs
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(2..=MAX_PHRASE as i64))]
    #[arg(conflicts_with_all = ["window", "symmetric", "within", "smoothing", "summary", "save", "matrix"])]
    ngrams: Option<u8>,
    /// List the words that set the text apart from this reference, by llr unless --measure is given
    #[arg(long, value_name = "REFERENCE")]
    #[arg(conflicts_with_all = ["ngrams", "window", "symmetric", "within", "smoothing", "summary", "save", "matrix"])]
    keyness: Option<PathBuf>,
    /// What to order pairs by
    #[arg(
        long,
        default_value = "pmi",
        default_value_if("keyness", ArgPredicate::IsPresent, "llr"),
        help_heading = "Listing"
    )]
    measure: MeasureName,
    /// Leave out pairs that occur less often
    #[arg(long, value_name = "N", default_value_t = 5, help_heading = "Listing")]
    min_count: u64,
    /// List the highest pairs
    #[arg(long, value_name = "N|all", default_value = "20", help_heading = "Listing")]
    #[arg(value_parser = limit)]
    top: usize,
    /// List the lowest pairs instead
    #[arg(long, value_name = "N|all", conflicts_with = "top", help_heading = "Listing")]
    #[arg(value_parser = limit)]
    bottom: Option<usize>,
    /// List only the partners of this word
    #[arg(long, value_name = "WORD", allow_hyphen_values = true, help_heading = "Listing")]
    with: Option<String>,
    /// Leave out pairs with a word of this file
    #[arg(long, value_name = "FILE", help_heading = "Listing")]
    stop_words: Option<PathBuf>,
    /// Raise the second word's counts to this power, such as 0.75 (pmi, ppmi and --matrix)
    #[arg(long, value_name = "X", value_parser = exponent, help_heading = "Listing")]
    smoothing: Option<f64>,
    /// Print the totals and the mutual information in place of pairs
    #[arg(long, help_heading = "Listing")]
    summary: bool,

    /// Save the counts, to list or merge later
    #[arg(
        long,
        short = 'o',
        visible_alias = "output",
        value_name = "FILE",
        help_heading = "Large corpora"
    )]
    save: Option<PathBuf>,
    /// Save the positive PMI matrix as Matrix Market, and its words in FILE.vocab
    #[arg(long, value_name = "FILE", help_heading = "Large corpora")]
    matrix: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Text")]
    input: Input,
}

#[derive(Clone, Copy, ValueEnum)]
enum MeasureName {
    Pmi,
    Ppmi,
    Npmi,
    #[value(alias = "g2")]
    Llr,
    Chi2,
    T,
    Dice,
    Mi,
    Count,
}

fn limit(text: &str) -> Result<usize, &'static str> {
    if text == "all" {
        Ok(usize::MAX)
    } else {
        positive(text).or(Err("expected 1 or more, or `all`"))
    }
}

fn exponent(text: &str) -> Result<f64, &'static str> {
    parse_number(text).filter(|&x| x > 0.0 && x <= 1.0).ok_or("expected more than 0 and at most 1")
}

pub(super) fn run(arguments: Arguments, context: &Context) -> Result<()> {
    let input = &arguments.input;
    let corpus = input.corpus(&input.inputs, context)?;
    let (_, splitting) = input.kind(&corpus)?;
    let ranking = arguments.ranking(splitting, context)?;
    let vocabulary = arguments.matrix.as_ref().map(|matrix| {
        let mut name = matrix.clone().into_os_string();
        name.push(".vocab");
        PathBuf::from(name)
    });
    for output in [&arguments.save, &arguments.matrix, &vocabulary].into_iter().flatten() {
        claim_output(output, corpus.paths().chain(arguments.stop_words.as_deref()))?;
    }
    if arguments.matrix.as_ref().is_some_and(|matrix| matrix.as_os_str() == "-") {
        return Err(usage("--matrix writes two files, so it needs a name"));
    }
    if arguments.save.is_some() && [&arguments.matrix, &vocabulary].contains(&&arguments.save) {
        return Err(usage("--save and --matrix name the same file"));
    }

    let counter = input.read(&corpus, context)?;
    if let Some(length) = arguments.ngrams {
        return print::phrases(&counter.into_words()?.phrases(length.into(), &ranking)?, context);
    }
    if let Some(path) = arguments.keyness.clone() {
        let reference = input.read(&input.corpus(&[path], context)?, context)?.into_words()?;
        return print::keywords(&counter.into_words()?.keywords(&reference, &ranking)?, context);
    }
    let counts = counter.finish()?;
    if counts.words().len() == 0 {
        let input = input.inputs[0].to_string_lossy();
        let name = if input == "-" { "standard input" } else { &input };
        bail!("{name}: the text is empty, or has no words");
    }

    if let Some(path) = &arguments.save {
        counts.save(path)?;
        context.note(format!("saved {} pairs to {}", counts.distinct_pairs(), path.display()));
    }
    if let Some((matrix, vocabulary)) = arguments.matrix.as_ref().zip(vocabulary) {
        let entries = counts.save_matrix(matrix, &vocabulary, &ranking)?;
        let (matrix, vocabulary) = (matrix.display(), vocabulary.display());
        context.note(format!("saved {entries} entries to {matrix}, and the words to {vocabulary}"));
    }
    if arguments.summary {
        return print::summary(&counts, context);
    }
    let pairs = counts.rank(&ranking)?;
    if pairs.is_empty() {
        context.note(match arguments.word(splitting)? {
            Some(word) if !counts.contains(&word) => format!("{} does not occur", quoted(&word)),
            _ if counts.distinct_pairs() == 0 => {
                "no line has two words, so there are no pairs".into()
            }
            _ => format!("no pair is left at --min-count {}; lower it", arguments.min_count),
        });
    }
    print::pairs(&pairs, context)
}

impl Arguments {
    /// The word of `--with`, as the table spells it.
    fn word(&self, splitting: Splitting) -> Result<Option<String>> {
        let Some(given) = &self.with else { return Ok(None) };
        let [word] = splitting.split(given).try_into().map_err(|_| {
            usage(format!("--with {} is not one word; --tokens keeps punctuation", quoted(given)))
        })?;
        Ok(Some(word))
    }

    fn ranking(&self, splitting: Splitting, context: &Context) -> Result<Ranking> {
        let measure = match self.measure {
            MeasureName::Pmi => Measure::Pmi,
            MeasureName::Ppmi => Measure::PositivePmi,
            MeasureName::Npmi => Measure::NormalisedPmi,
            MeasureName::Llr => Measure::LogLikelihood,
            MeasureName::Chi2 => Measure::ChiSquared,
            MeasureName::T => Measure::T,
            MeasureName::Dice => Measure::Dice,
            MeasureName::Mi => Measure::MutualInformation,
            MeasureName::Count => Measure::Count,
        };
        let smooths = matches!(measure, Measure::Pmi | Measure::PositivePmi);
        if self.smoothing.is_some() && !smooths && self.matrix.is_none() {
            return Err(usage("--smoothing applies to --measure pmi and ppmi, and to --matrix"));
        }
        let mut ranking = Ranking::new(measure).min_count(self.min_count).top(self.top);
        ranking = self.bottom.into_iter().fold(ranking, Ranking::bottom);
        ranking = self.smoothing.into_iter().fold(ranking, Ranking::smoothing);
        if let Some(path) = &self.stop_words {
            ranking = ranking.stop_words(splitting.split(&context.open(path)?.read_all()?.text));
        }
        Ok(self.word(splitting)?.into_iter().fold(ranking, Ranking::with))
    }
}
