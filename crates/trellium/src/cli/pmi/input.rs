//! The options that say what text to count, for `pmi` and `vectors`.

use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
use trellium::counts::{Corpus, CorpusFormat, Counter, Counting, MAX_WINDOW, Pairing, Splitting};
use trellium::io::parse_number;

use crate::cli::options::TableArguments;
use crate::cli::{Context, usage};

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub(in crate::cli) struct Input {
    /// Text files, folders, tables, JSON Lines, CoNLL-U or saved counts; `-` is standard input
    #[arg(required = true, value_name = "TEXT")]
    pub(in crate::cli) inputs: Vec<PathBuf>,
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
    /// Let a pair cross the end of a sentence
    #[arg(long, conflicts_with = "tokens")]
    across_sentences: bool,
    /// The column or JSON field that holds the text; in CoNLL-U, `form` or `lemma`
    #[arg(long, value_name = "COLUMN")]
    text: Option<String>,
    /// The format of the input; `prose` joins wrapped lines into paragraphs [default: by extension]
    #[arg(long)]
    format: Option<Format>,
    /// About how much memory to use; the rest goes to disk, and counts stay exact
    #[arg(long, value_name = "SIZE", default_value = "1G", help_heading = "Large corpora", value_parser = size)]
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
    Prose,
    Conllu,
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

impl Input {
    /// The files at `paths`, to be read as the options say.
    pub(in crate::cli) fn corpus(&self, paths: &[PathBuf], context: &Context) -> Result<Corpus> {
        let corpus = Corpus::new(paths)?
            .encoding(context.encoding)
            .table(self.table.options())
            .whole_files(self.within == Some(Unit::File));
        let corpus = self.text.iter().fold(corpus, Corpus::column);
        Ok(match self.format {
            None => corpus,
            Some(Format::Text | Format::Prose) if self.text.is_some() => {
                return Err(usage("--text names a column, and --format text has none"));
            }
            Some(Format::Text) => corpus.format(CorpusFormat::Text),
            Some(Format::Csv) => corpus.format(CorpusFormat::Table),
            Some(Format::Jsonl) => corpus.format(CorpusFormat::JsonLines),
            Some(Format::Prose) => corpus.format(CorpusFormat::Prose),
            Some(Format::Conllu) => corpus.format(CorpusFormat::Conllu),
        })
    }

    /// What to count: as the options say, and where they are silent, as the saved counts do.
    pub(in crate::cli) fn kind(&self, corpus: &Corpus) -> Result<(Pairing, Splitting)> {
        let (pairing, splitting) =
            corpus.saved_kind()?.unwrap_or((Pairing::ADJACENT, Splitting::Sentences));
        let pairing = match (self.within, self.symmetric, self.window.map(usize::from)) {
            (Some(_), ..) => Pairing::Document,
            (_, true, width) => Pairing::SymmetricWindow(width.unwrap_or(1)),
            (_, false, width) => width.map_or(pairing, Pairing::Window),
        };
        Ok(match (self.tokens, self.across_sentences) {
            (true, _) => (pairing, Splitting::Tokens),
            (_, true) => (pairing, Splitting::Words),
            _ => (pairing, splitting),
        })
    }

    /// Reads all of `corpus`.
    pub(in crate::cli) fn read(&self, corpus: &Corpus, context: &Context) -> Result<Counter> {
        let (pairing, splitting) = self.kind(corpus)?;
        let counting = Counting::new(pairing).splitting(splitting).memory(self.memory);
        let mut counter = self.temp_dir.iter().fold(counting, Counting::spill_folder).start()?;
        let bar = context.bar("file", Some(corpus.paths().count()));
        counter.add_corpus(corpus, |file| bar.show(file, ""))?;
        drop(bar);
        if let Some(file) = corpus.looks_wrapped() {
            context.note(format!("{file} looks wrapped, and no pair crosses a line; to join its lines, pass --format prose"));
        }
        Ok(counter)
    }
}
