//! `trellium vectors`, and the `--vectors` of other commands.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use serde_json::{Value, json};
use trellium::counts::Embedding;
use trellium::io::{extension, quoted, read_vectors, write_vectors};
use trellium::text::{Clusters, Vectors};

use super::pmi::input::Input;
use super::screen::claim_output;
use super::text_table::TextTable;
use super::{Context, usage};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  trellium vectors datasets/text.txt -o words.vec --dimensions 30
  trellium vectors words.vec --near water")]
pub(super) struct Arguments {
    /// Where to save the vectors, in word2vec's text format
    #[arg(long, short, value_name = "FILE", required_unless_present = "near")]
    output: Option<PathBuf>,
    /// The length of a vector
    #[arg(long, value_name = "D", default_value_t = 100, value_parser = clap::value_parser!(u16).range(1..=1000))]
    dimensions: u16,
    /// Leave out words that occur less often
    #[arg(long, value_name = "N", default_value_t = 3)]
    min_count: u64,
    /// List this word's neighbours. The input may then be a .vec or .bin file of vectors
    #[arg(long, value_name = "WORD", allow_hyphen_values = true)]
    near: Option<String>,
    /// How many neighbours to list
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    #[command(flatten, next_help_heading = "Text")]
    input: Input,
}

pub(super) fn run(arguments: Arguments, context: &Context) -> Result<()> {
    let Arguments { output, dimensions, min_count, near, top, input } = arguments;
    let vectors = match &input.inputs[..] {
        [path] if matches!(&*extension(path), "vec" | "bin") => {
            if output.is_some() {
                return Err(usage(
                    "the input is a file of vectors, so there is nothing to save; give text",
                ));
            }
            read_vectors(path, |word| Some(word) == near.as_deref())?
        }
        paths => {
            let corpus = input.corpus(paths, context)?;
            output.iter().try_for_each(|output| claim_output(output, corpus.paths()))?;
            let settings = Embedding::new()
                .dimensions(dimensions.into())
                .min_count(min_count)
                .seed(context.seed);
            input.read(&corpus, context)?.finish()?.vectors(settings)?
        }
    };
    let (words, dimensions) = (vectors.words().len(), vectors.dimensions());
    output.iter().try_for_each(|output| write_vectors(output, &vectors))?;
    match near {
        Some(word) => print_neighbours(&vectors, &word, top, context),
        None => context.print(&json!({ "words": words, "dimensions": dimensions }), |out| {
            Ok(writeln!(
                out,
                "saved {words} vectors of {dimensions} dimensions to {}",
                output.unwrap_or_default().display()
            )?)
        }),
    }
}

fn print_neighbours(vectors: &Vectors, word: &str, count: usize, context: &Context) -> Result<()> {
    let neighbours =
        vectors.neighbours(word, count).ok_or_else(|| anyhow!("{} has no vector", quoted(word)))?;
    let keys = neighbours.iter().map(|(word, cosine)| json!({ "word": word, "cosine": cosine }));
    context.print(&Value::from_iter(keys), |out| {
        let mut table = TextTable::new(["word", "cosine"]);
        neighbours
            .iter()
            .for_each(|(word, cosine)| table.row([word.to_string(), format!("{cosine:.4}")]));
        Ok(write!(out, "{table}")?)
    })
}

/// The clusters of the vectors at `path`, for training data with these distinct `words`.
pub(super) fn clusters<'a>(
    path: &Path,
    words: impl Iterator<Item = &'a str>,
    context: &Context,
) -> Result<Clusters> {
    let words = Vec::from_iter(words);
    let vectors = trellium::io::read_vectors_for(path, words.iter().copied())?;
    let found = words.iter().filter(|word| vectors.get(word).is_some()).count();
    context.note(format!(
        "{found} of the {} distinct words have a vector in {}",
        words.len(),
        path.display()
    ));
    Ok(Clusters::new(vectors)?)
}
