//! The list of commands, and how each ends.

mod classifier;
mod context;
mod evaluation;
mod failure;
mod hmm;
mod interrupt;
mod options;
mod output;
mod pmi;
mod progress;
mod screen;
mod tagger;
mod text_table;
mod training;
mod vectors;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use context::Context;
use failure::{Usage, usage};
use interrupt::Interrupted;
use screen::Screen;

/// Taggers, hidden Markov models, classifiers and collocations
#[derive(Parser)]
#[command(name = "trellium", version, max_term_width = 100)]
#[command(after_help = "`-` is standard input or output, and .gz files are compressed.\n\
    Exit status: 0, 1 for bad data or a failed fit, 2 for bad usage, 130 after Ctrl-C.")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    context: Context,
}

#[derive(Subcommand)]
enum Command {
    /// Label each token of a sentence: parts of speech, chunks or names
    Tagger(tagger::Arguments),
    /// Classify rows of text, numbers and categories, or rerank lists of candidates
    Classifier(classifier::Arguments),
    /// Find hidden states in series of numbers, forecast them, or classify whole sequences
    Hmm(hmm::Arguments),
    /// List the words that occur together more often than chance would have it
    Pmi(pmi::Arguments),
    /// Make word vectors from text or saved counts, and list a word's neighbours
    Vectors(vectors::Arguments),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(trellium completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

fn run(Arguments { command, context }: Arguments) -> Result<()> {
    context.start_threads()?;
    match command {
        Command::Tagger(arguments) => tagger::run(arguments, &context),
        Command::Classifier(arguments) => classifier::run(arguments, &context),
        Command::Hmm(arguments) => hmm::run(arguments, &context),
        Command::Pmi(arguments) => pmi::run(arguments, &context),
        Command::Vectors(arguments) => vectors::run(arguments, &context),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "trellium", &mut script);
            output::print(|out| Ok(out.write_all(&script)?))
        }
    }
}

pub(crate) fn main() -> ExitCode {
    let Err(error) = run(Arguments::parse()) else { return ExitCode::SUCCESS };
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    if causes.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    if error.is::<Interrupted>() {
        _ = writeln!(Screen::notes(), "{error}");
        return ExitCode::from(130);
    }
    _ = writeln!(Screen::notes(), "error: {}", failure::message(&error));
    ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
}
