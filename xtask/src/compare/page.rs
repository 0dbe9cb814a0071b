//! docs/performance.md and its chart, from the stored results.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use trellium::plot::Bars;

use super::bench::{Bench, peers};
use super::job::{Cost, Job};
use super::jobs::GROUPS;
use super::record::{Record, Side};
use super::timing::RULE;
use super::units::{duration, figure, megabytes, times};
use crate::{read, root};

type Results<'a> = [(&'a Job, Record)];

fn time(side: &Side) -> String {
    duration(side.seconds) + if side.runs == 1 { " †" } else { "" }
}

/// Our time, with its ratio to the fastest peer.
fn lead(record: &Record, side: &Side) -> String {
    let ratio = record.ratio(side).map(|ratio| format!(" (**{}**)", times(ratio)));
    time(side) + &ratio.unwrap_or_default()
}

/// A Markdown table. The header and each row have their cells joined by ` | `.
fn table(header: &str, rows: impl IntoIterator<Item = String>) -> String {
    let rows: String = rows.into_iter().map(|row| format!("| {row} |\n")).collect();
    format!("| {header} |\n{}|\n{rows}", "|---".repeat(header.split('|').count()))
}

fn row(job: &Job, record: &Record, threaded: bool) -> String {
    let kind = if job.line.starts_with("library") { "" } else { ", *command*" };
    let mut cells = vec![
        format!("{}<br>`{}`{kind}", job.title, job.name),
        format!("{} {}", figure(record.amount).replace(".00", ""), record.unit),
        lead(record, &record.ours[0]),
    ];
    if threaded {
        cells.push(if job.one_core { String::new() } else { lead(record, record.best()) });
    }
    let peers = record
        .peers
        .iter()
        .map(|(peer, _)| format!("{}: {}, {}", peer.name, time(peer), megabytes(peer.memory)));
    cells.extend([
        megabytes(record.best().memory),
        peers.collect::<Vec<_>>().join("<br>"),
        record.peers.first().map(|(_, checked)| checked.clone()).unwrap_or_default(),
    ]);
    cells.join(" | ")
}

fn groups(results: &Results) -> String {
    let group = |&(name, heading, _)| {
        let members = results.iter().filter(|(job, _)| job.is_in(name));
        let threaded = members.clone().any(|(job, _)| !job.one_core);
        let all = if threaded { " | All threads" } else { "" };
        let header = format!("Job | Input | One thread{all} | Memory | Peers | Check");
        let rows = members.map(|(job, record)| row(job, record, threaded));
        format!("## {heading}\n\n{}\n", table(&header, rows))
    };
    GROUPS.iter().map(group).collect()
}

/// The main jobs, and the six with the smallest lead.
fn summary(results: &Results) -> String {
    let mut ratios: Vec<_> = results
        .iter()
        .filter_map(|(job, record)| Some((record.ratio(record.best())?, job, record)))
        .collect();
    ratios.sort_by(|a, b| b.0.total_cmp(&a.0));
    let last = ratios.len().saturating_sub(6);
    let shown = ratios.iter().enumerate().filter(|(at, (_, job, _))| job.headline || *at >= last);
    let rows = shown.map(|(_, (_, job, record))| {
        let peer = &record.peers[0].0;
        format!("{} | {} | {}: {}", job.title, lead(record, record.best()), peer.name, time(peer))
    });
    table("Job | Ours | Fastest peer", rows)
}

fn sets(results: &Results) -> String {
    let main = results.iter().filter(|(job, _)| job.headline);
    let narrower = main.clone().take(1).flat_map(|(_, record)| &record.narrower);
    let names: String = narrower.map(|side| format!("`{}` | ", side.name)).collect();
    let rows = main.map(|(job, record)| {
        let sides = record.narrower.iter().chain([record.best()]);
        sides.fold(job.title.clone(), |row, side| format!("{row} | {}", lead(record, side)))
    });
    table(&format!("Job | {names}Default"), rows)
}

fn limits(results: &Results) -> String {
    let rows = results.iter().filter_map(|(job, record)| {
        let (limit, each, unit) = match job.cost? {
            Cost::Arithmetic(precision, operations) => (precision, operations, "FLOP/s"),
            Cost::Memory(bytes) => ("memory", bytes, "B/s"),
        };
        let (_, peak) = results.iter().find(|(job, _)| job.name == format!("kernel/{limit}"))?;
        let (reached, peak) = (record.rate(&record.ours[0]) * each as f64, peak.rate(peak.best()));
        let [a, b] = [reached, peak].map(|rate| format!("{:.1} G{unit}", rate / 1e9));
        Some(format!("{} | {a} | {b} | {:.0}%", job.title, 100.0 * reached / peak))
    });
    table("Kernel | Reached | Limit | Share", rows)
}

/// The peers with their pinned versions.
fn versions() -> Result<String> {
    let (python, rust) = (read(&peers("requirements.txt"))?, read(&peers("rust/Cargo.toml"))?);
    let python =
        python.lines().take_while(|line| !line.is_empty()).filter_map(|l| l.split_once("=="));
    let rust = rust.lines().filter_map(|line| line.strip_suffix('"')?.split_once(" = \"="));
    let named: Vec<_> = python.chain(rust).map(|(name, pin)| format!("{name} {pin}")).collect();
    Ok(named.join(", "))
}

pub(super) fn write(bench: &Bench, jobs: &[Job]) -> Result<()> {
    let (mut results, mut missing) = (Vec::new(), Vec::new());
    for job in jobs {
        match Record::load(bench, job) {
            Ok(record) => results.push((job, record)),
            Err(_) => missing.push(format!("`{}`", job.name)),
        }
    }
    ensure!(!results.is_empty(), "no job has been run on this data");
    let mut chart = Bars::new("Times as fast as the fastest peer");
    for (job, record) in results.iter().filter(|(job, _)| job.headline) {
        if let Some(ratio) = record.ratio(record.best()) {
            chart = chart.bar(&job.title, ratio);
        }
    }
    let hosts: BTreeSet<_> = results.iter().map(|(_, record)| record.host.as_str()).collect();
    let data = match bench.corpora {
        Some(_) => "the main jobs on the public corpora",
        None => "`datasets/` and generated data",
    };
    let note = format!("These jobs have no result: {}.\n\n", missing.join(", "));
    let parts = [
        ("host", Vec::from_iter(hosts).join(" and on ")),
        ("data", data.to_owned()),
        ("missing", if missing.is_empty() { String::new() } else { note }),
        ("versions", versions()?),
        ("least", RULE.least.to_string()),
        ("most", RULE.most.to_string()),
        ("once", RULE.once.to_string()),
        ("summary", summary(&results)),
        ("groups", groups(&results)),
        ("sets", sets(&results)),
        ("limits", limits(&results)),
    ];
    let fill = |page: String, (key, text): &(_, String)| page.replace(&format!("{{{key}}}"), text);
    let page = parts.iter().fold(include_str!("page.md").to_owned(), fill);
    crate::write(&root().join("docs/performance.svg"), chart.to_svg()?)?;
    crate::write(&root().join("docs/performance.md"), page.trim_end().to_owned() + "\n")?;
    println!("wrote docs/performance.md; {} jobs have no result", missing.len());
    Ok(())
}
