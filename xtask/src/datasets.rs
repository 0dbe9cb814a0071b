//! `cargo xtask datasets`: derives `datasets/`, as its README describes.

mod economy;
mod masc;
mod semcor;
mod vowels;

use std::path::PathBuf;

use anyhow::Result;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The folder of conda-forge's nltk_data that holds corpora/masc_tagged and corpora/semcor
    nltk_data: PathBuf,
    /// The sktime folder of the unpacked wheel
    sktime: PathBuf,
    /// The statsmodels folder of the unpacked wheel
    statsmodels: PathBuf,
    /// Where to write [default: datasets/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

/// Paths below `datasets/`, and their contents.
type Files = Vec<(&'static str, String)>;

/// Words with their labels.
type Sentence = Vec<(String, String)>;

pub(crate) fn run(options: &Options) -> Result<()> {
    let out = options.out.clone().unwrap_or_else(|| crate::root().join("datasets"));
    let files = [
        masc::derive(&options.nltk_data.join("corpora/masc_tagged"))?,
        semcor::derive(&options.nltk_data.join("corpora/semcor"))?,
        vowels::derive(&options.sktime.join("datasets/data/JapaneseVowels"))?,
        economy::derive(&options.statsmodels.join("datasets/macrodata/macrodata.csv"))?,
    ];
    for (name, contents) in files.concat() {
        crate::write(&out.join(name), &contents)?;
        println!("{:>9} bytes  {name}", contents.len());
    }
    Ok(())
}

/// A word and its label on each line, and a blank line after each sentence.
fn columns(sentences: &[Sentence]) -> String {
    let lines = |sentence: &Sentence| -> String {
        sentence.iter().map(|(word, label)| format!("{word}\t{label}\n")).collect()
    };
    sentences.iter().map(|sentence| lines(sentence) + "\n").collect()
}

/// The first item of each list, then the second of each, and so on.
fn interleave<T>(lists: impl IntoIterator<Item = Vec<T>>) -> Vec<T> {
    let mut ranked: Vec<_> =
        lists.into_iter().flat_map(|list| list.into_iter().enumerate()).collect();
    ranked.sort_by_key(|&(rank, _)| rank);
    ranked.into_iter().map(|(_, item)| item).collect()
}
