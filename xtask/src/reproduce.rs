//! `cargo xtask reproduce`: answers both course sheets from `datasets/`.

mod document;
mod sections;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context as _, Result, ensure};
use clap::builder::PossibleValuesParser;
use rayon::prelude::*;

use document::{Document, Section};
use sections::SECTIONS;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Run this section alone
    #[arg(value_parser = PossibleValuesParser::new(SECTIONS.map(|section| section.name)))]
    section: Option<String>,
    /// Tag the problem set's own train-i.txt and test-i.txt files, from this folder
    #[arg(long, value_name = "DIR")]
    pos_data: Option<PathBuf>,
    /// Where to write [default: target/reproduce/, or docs/ with --docs]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Write results.md and its figures, in place of report.html and the tables
    #[arg(long, conflicts_with = "section")]
    docs: bool,
}

/// What the sections read.
struct Inputs {
    /// The folder of the problem set's own files, if it was given.
    pos_data: Option<PathBuf>,
}

impl Inputs {
    /// The path of a file in `datasets/`.
    fn dataset(&self, name: &str) -> PathBuf {
        crate::root().join("datasets").join(name)
    }
}

pub(crate) fn run(Options { section: only, pos_data, out, docs }: Options) -> Result<()> {
    let out =
        out.unwrap_or_else(|| crate::root().join(if docs { "docs" } else { "target/reproduce" }));
    std::fs::create_dir_all(&out).with_context(|| format!("cannot create {}", out.display()))?;
    if let Some(folder) = &pos_data {
        ensure!(folder.is_dir(), "--pos-data: {} is not a folder", folder.display());
    }
    let (inputs, started) = (Inputs { pos_data }, Instant::now());
    let wanted = |name: &str| only.as_ref().is_none_or(|only| only == name);
    let chosen: Vec<_> = (1..).zip(SECTIONS).filter(|(_, section)| wanted(section.name)).collect();
    eprintln!("Computing {} of {} sections", chosen.len(), SECTIONS.len());
    let sections = chosen.into_par_iter().with_max_len(1).map(|(number, entry)| {
        let mut section = Section::new(number, entry.title);
        (entry.write)(&inputs, &mut section).with_context(|| format!("section {}", entry.name))?;
        eprintln!("{:6.2} s  {number}. {}", started.elapsed().as_secs_f64(), entry.title);
        Ok(section)
    });
    let document = Document { sections: sections.collect::<Result<_>>()? };
    let files = if docs { document.markdown_files() } else { document.html_files()? };
    for (name, contents) in &files {
        crate::write(&out.join(name), contents)?;
    }
    println!("{}\nWrote {}", document.summary(), out.join(&files[0].0).display());
    let open = document.unanswered();
    ensure!(only.is_some() || open.is_empty(), "the report does not answer {}", open.join(", "));
    Ok(())
}
