//! `trellium pmi`.

mod print;

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::ValueEnum;
use trellium::counts::{
    Corpus, CorpusFormat, Counting, MAX_WINDOW, Measure, Pairing, Ranking, Splitting,
};
use trellium::io::{parse_number, quoted};

use super::options::{TableArguments, positive};
use super::screen::claim_output;
use super::{Context, usage};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  trellium pmi datasets/text.txt
  trellium pmi datasets/text.txt --window 5 --symmetric --with water --measure llr --min-count 2
  trellium pmi datasets/tweets.txt --within line --measure npmi")]
pub(super) struct Arguments {
    /// Text files, folders, tables, JSON Lines or saved counts; `-` is standard input
    #[arg(required = true, value_name = "TEXT")]
    inputs: Vec<PathBuf>,
    /// Pair words up to N apart [default: 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=MAX_WINDOW as i64))]
    window: Option<u16>,
    /// Count each pair of a window in both orders
    #[arg(long)]
    symmetric: bool,
    /// Pair the words that share a line (or table row) or a file, and count those
    #[arg(long, value_name = "UNIT", conflicts_with_all = ["window", "symmetric"])]
    within: Option<Unit>,
    /// Split at white space only, and keep case and punctuation
    #[arg(long)]
    tokens: bool,
    /// The column or JSON field that holds the text
    #[arg(long, value_name = "COLUMN")]
    text: Option<String>,
    /// The format of the input [default: by extension]
    #[arg(long)]
    format: Option<Format>,

    /// What to order pairs by
    #[arg(long, default_value = "pmi", help_heading = "Listing")]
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
    /// About how much memory to use; the rest goes to disk, and counts stay exact
    #[arg(long, value_name = "SIZE", default_value = "1G", help_heading = "Large corpora")]
    #[arg(value_parser = size)]
    memory: usize,
    /// The folder for what does not fit in memory [default: the system's]
    #[arg(long, value_name = "DIR", help_heading = "Large corpora")]
    temp_dir: Option<PathBuf>,
    #[command(flatten)]
    table: TableArguments,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Unit {
    Line,
    File,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Csv,
    Jsonl,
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

fn size(text: &str) -> Result<usize, &'static str> {
    let text = text.to_ascii_uppercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let units = ["", "K", "M", "G", "T"];
    let power = units.iter().position(|&known| known == unit.trim_end_matches(['I', 'B']));
    let bytes = parse_number(number.trim()).zip(power).map(|(x, n)| x * 1024_f64.powi(n as i32));
    let enough = bytes.map(|x| x as usize).filter(|&bytes| bytes >= trellium::counts::MIN_MEMORY);
    enough.ok_or("expected a size of 64K or more, such as 256M or 2G")
}

pub(super) fn run(arguments: Arguments, context: &Context) -> Result<()> {
    let corpus = arguments.corpus(context)?;
    let (pairing, splitting) = arguments.kind(corpus.saved_kind()?);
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

    let counting = Counting::new(pairing).splitting(splitting).memory(arguments.memory);
    let mut counter = arguments.temp_dir.iter().fold(counting, Counting::spill_folder).start()?;
    let bar = context.bar("file", Some(corpus.paths().count()));
    counter.add_corpus(&corpus, |file| bar.show(file, ""))?;
    let counts = counter.finish()?;
    drop(bar);
    if counts.words().len() == 0 {
        let input = arguments.inputs[0].to_string_lossy();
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
    fn corpus(&self, context: &Context) -> Result<Corpus> {
        let corpus = Corpus::new(&self.inputs)?
            .encoding(context.encoding)
            .table(self.table.options())
            .whole_files(self.within == Some(Unit::File));
        let corpus = self.text.iter().fold(corpus, Corpus::column);
        Ok(match self.format {
            None => corpus,
            Some(Format::Text) if self.text.is_some() => {
                return Err(usage("--text names a column, and --format text has none"));
            }
            Some(Format::Text) => corpus.format(CorpusFormat::Text),
            Some(Format::Csv) => corpus.format(CorpusFormat::Table),
            Some(Format::Jsonl) => corpus.format(CorpusFormat::JsonLines),
        })
    }

    /// What to count: as the options say, and where they are silent, as the saved counts do.
    fn kind(&self, saved: Option<(Pairing, Splitting)>) -> (Pairing, Splitting) {
        let (pairing, splitting) = saved.unwrap_or((Pairing::ADJACENT, Splitting::Words));
        let pairing = match (self.within, self.symmetric, self.window.map(usize::from)) {
            (Some(_), ..) => Pairing::Document,
            (_, true, width) => Pairing::SymmetricWindow(width.unwrap_or(1)),
            (_, false, width) => width.map_or(pairing, Pairing::Window),
        };
        (pairing, if self.tokens { Splitting::Tokens } else { splitting })
    }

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
