//! `cargo xtask compare`: every job beside its peers, and the page that reports them.

mod bench;
mod job;
mod jobs;
pub(crate) mod library;
mod page;
mod record;
mod timing;
mod units;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};

use bench::Bench;
use job::Job;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Jobs, or groups such as `hmm` and `chain/viterbi` [default: all, and then write the page]
    jobs: Vec<String>,
    /// The public corpora, laid out as docs/performance.md says [default: datasets/ and made data]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Time only our side, against the peers' stored figures, and store nothing
    #[arg(long, group = "mode")]
    ours: bool,
    /// Build both sides and write the inputs, but time nothing
    #[arg(long, group = "mode")]
    prepare: bool,
    /// Write the page from each job's latest result, and time nothing
    #[arg(long, group = "mode", conflicts_with = "jobs")]
    page: bool,
    /// List the jobs
    #[arg(long, group = "mode")]
    list: bool,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let all = jobs::all();
    for name in &options.jobs {
        ensure!(all.iter().any(|job| job.is_in(name)), "no job is called {name}; see --list");
    }
    let everything = options.jobs.is_empty();
    let is_chosen = |job: &&Job| everything || options.jobs.iter().any(|name| job.is_in(name));
    let chosen: Vec<&Job> = all.iter().filter(is_chosen).collect();
    if options.list {
        chosen.iter().for_each(|job| println!("{:36}{}", job.name, job.title));
        return Ok(());
    }
    let mut bench = Bench::new(options.data.as_deref())?;
    if options.page {
        return page::write(&bench, &all);
    }
    bench.prepare(&chosen)?;
    if options.prepare {
        return Ok(());
    }

    println!("{}\n", bench.host);
    let (started, mut failed) = (Instant::now(), Vec::new());
    for job in chosen {
        println!("{} · {} [at {:.0} s]", job.name, job.title, started.elapsed().as_secs_f64());
        match record::measure(&mut bench, job, options.ours) {
            Ok(record) => record.print(options.ours),
            Err(error) => {
                println!("  failed: {error:#}");
                failed.push(job.name.as_str());
            }
        }
    }
    if everything && !options.ours {
        page::write(&bench, &all)?;
    }
    ensure!(failed.is_empty(), "these jobs failed: {}", failed.join(" "));
    Ok(())
}
