//! Measuring one job, and keeping its result.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use trellium::simd::InstructionSet;

use super::bench::Bench;
use super::job::{Job, Source};
use super::timing::{Timed, timed};
use super::units::{duration, figure, megabytes, times};

/// One side of a job, in one configuration.
#[derive(Serialize, Deserialize)]
pub(super) struct Side {
    /// A peer, or for ours the thread count or the instruction set.
    pub(super) name: String,
    pub(super) seconds: f64,
    pub(super) runs: usize,
    pub(super) memory: u64,
    pub(super) check: f64,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Record {
    pub(super) host: String,
    pub(super) amount: f64,
    pub(super) unit: String,
    /// Ours on one thread, on two and on all, as far as they differ.
    pub(super) ours: Vec<Side>,
    /// Ours on all threads, held to each narrower instruction set.
    pub(super) narrower: Vec<Side>,
    /// The peers, the fastest first, each with both sides' figures for the check in words.
    pub(super) peers: Vec<(Side, String)>,
}

impl Side {
    fn new(name: &str, timed: &Timed, memory: u64) -> Self {
        let (seconds, runs) = (timed.median(), timed.seconds.len());
        Self { name: name.to_owned(), seconds, runs, memory, check: timed.check }
    }
}

impl Record {
    fn path(bench: &Bench, job: &Job) -> PathBuf {
        bench.path("results", &format!("{}.json", job.name))
    }

    pub(super) fn load(bench: &Bench, job: &Job) -> Result<Self> {
        Ok(serde_json::from_str(&crate::read(&Self::path(bench, job))?)?)
    }

    /// Ours on all threads.
    pub(super) fn best(&self) -> &Side {
        self.ours.last().expect("ours is timed on one thread at least")
    }

    /// How many times as fast as the fastest peer one of our sides is.
    pub(super) fn ratio(&self, side: &Side) -> Option<f64> {
        self.peers.first().map(|(peer, _)| peer.seconds / side.seconds)
    }

    /// Units of input a second.
    pub(super) fn rate(&self, side: &Side) -> f64 {
        self.amount / side.seconds
    }

    pub(super) fn print(&self, stored_peers: bool) {
        let line = |name: &str, side: &Side, rest: &str| {
            let (time, memory) = (duration(side.seconds), megabytes(side.memory));
            println!("  {name:30}{time:>9}{memory:>9}  {rest}");
        };
        for side in self.ours.iter().chain(&self.narrower) {
            let rate = format!("{} {}/s", figure(self.rate(side)), self.unit);
            line(&format!("ours, {}", side.name), side, &self.ratio(side).map_or(rate, times));
        }
        let mark = if stored_peers { " (stored figure)" } else { "" };
        self.peers
            .iter()
            .for_each(|(peer, checked)| line(&peer.name, peer, &format!("{checked}{mark}")));
    }
}

/// Times both sides of a job, checks their work and stores the result. With `only_ours`, the peers'
/// figures are the stored ones, and nothing is stored.
pub(super) fn measure(bench: &mut Bench, job: &Job, only_ours: bool) -> Result<Record> {
    let path = Record::path(bench, job);
    let mut stored = Vec::new();
    if only_ours && !job.peers.is_empty() {
        stored = Record::load(bench, job).context("run this job once without --ours")?.peers;
    } else if !only_ours && path.exists() {
        std::fs::remove_file(&path)?;
    }
    if let Some(setup) = job.setup.filter(|&setup| !bench.done.contains(setup)) {
        bench.run(&mut bench.command(setup, bench.cores))?;
        bench.done.insert(setup.to_owned());
    }

    let mut record = time_ours(bench, job)?;
    bench.done.insert(job.line.clone());
    let ours = our_figure(bench, job, record.best())?;
    for peer in &job.peers {
        let check = job.check.as_ref().context("a job with peers needs a check")?;
        let side = match stored.iter().position(|(side, _)| side.name == peer.name) {
            Some(at) => stored.swap_remove(at).0,
            None => {
                let memory = bench.run(&mut bench.command(&peer.line, bench.cores))?;
                Side::new(peer.name, &serde_json::from_value(bench.json()?)?, memory)
            }
        };
        let digits = |value: f64| match value.abs() {
            _ if value.fract() == 0.0 => 0,
            ..=1.0 => 4,
            _ => 2,
        };
        let [a, b] = [ours, side.check].map(|value| format!("{value:.*}", digits(value)));
        let checked = format!("{} {a} / {b}", check.what);
        let agree = check.margin.contains(&((ours - side.check) / side.check.abs()));
        ensure!(agree, "we and {} did not do the same work: {checked}", peer.name);
        record.peers.push((side, checked));
    }
    record.peers.sort_by(|(a, _), (b, _)| a.seconds.total_cmp(&b.seconds));
    if !only_ours {
        crate::write(&path, serde_json::to_string(&record)?)?;
    }
    Ok(record)
}

fn time_ours(bench: &Bench, job: &Job) -> Result<Record> {
    let is_library = job.line.starts_with("library") || job.uses_python();
    let side = |name: &str, threads, set: &str| -> Result<Side> {
        let mut command = bench.command(&job.line, threads);
        command.env("TRELLIUM_SIMD", set);
        if is_library {
            let memory = bench.run(&mut command)?;
            return Ok(Side::new(name, &serde_json::from_value(bench.json()?)?, memory));
        }
        let timed = timed(|| bench.run(&mut command), |memory| memory as f64)?;
        Ok(Side { check: 0.0, ..Side::new(name, &timed, timed.check as u64) })
    };
    let (current, most) =
        (InstructionSet::current().name(), if job.one_core { 1 } else { bench.cores });
    let mut record = Record { host: bench.host.clone(), ..Record::default() };
    let sets = InstructionSet::available().into_iter().map(InstructionSet::name);
    for set in sets.take_while(|&set| job.headline && set != current) {
        record.narrower.push(side(set, most, set)?);
    }
    for threads in (1..=most).filter(|&threads| threads <= 2 || threads == most) {
        let name = if threads == 1 { "1 thread" } else { &format!("{threads} threads") };
        record.ours.push(side(name, threads, current)?);
    }
    let size = match job.inputs().next() {
        Some(input) => bench.size(input)?,
        None => serde_json::from_value(bench.json()?["size"].take())?,
    };
    let (amount, unit) = size.split_once(' ').context("a size lacks its unit")?;
    Ok(Record { amount: amount.parse()?, unit: unit.to_owned(), ..record })
}

/// Our figure for the job's check. Our side must be the last process that ran.
fn our_figure(bench: &Bench, job: &Job, ours: &Side) -> Result<f64> {
    let key = |key| bench.json()?[key].as_f64().with_context(|| format!("no {key} was printed"));
    match job.check.as_ref().map(|check| &check.source) {
        None | Some(Source::Report) => Ok(ours.check),
        Some(Source::Key(name)) => key(*name),
        Some(Source::Lines) => {
            let output = File::open(bench.path("outputs", "stdout"))?;
            Ok(BufReader::new(output).lines().count() as f64)
        }
        Some(Source::After(line, name)) => {
            bench.run(&mut bench.command(line, bench.cores))?;
            key(*name)
        }
    }
}
