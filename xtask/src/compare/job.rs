//! What describes a job.
//!
//! Each side is a command line. Its first word is `trellium`, `library` (a routine of
//! [`super::library`]), `rust` (the Rust peers) or a script in xtask/peers. `@name` is an input that
//! xtask/peers/inputs.py writes, and `%name` a file that the jobs write.

use std::ops::RangeInclusive;

/// Where our figure for the check comes from.
#[derive(Clone)]
pub(super) enum Source {
    /// A library routine's own report.
    Report,
    /// A key of the command's JSON.
    Key(&'static str),
    /// A key of the JSON of another command, which is not timed.
    After(String, &'static str),
    /// The number of lines that the command printed.
    Lines,
}

/// How to tell that both sides did the same work.
#[derive(Clone)]
pub(super) struct Check {
    pub(super) what: &'static str,
    pub(super) source: Source,
    /// How far ours may lie from the peer's figure, as a share of it.
    pub(super) margin: RangeInclusive<f64>,
}

impl Check {
    pub(super) fn within(what: &'static str, source: Source, margin: f64) -> Self {
        Self { what, source, margin: -margin..=margin }
    }
}

/// The limit of the machine that a kernel is held against, with its need for each unit of input.
#[derive(Clone, Copy)]
pub(super) enum Cost {
    /// Operations in `f32` or `f64`.
    Arithmetic(&'static str, usize),
    /// Bytes to or from memory.
    Memory(usize),
}

pub(super) struct Peer {
    pub(super) name: &'static str,
    pub(super) line: String,
}

#[derive(Default)]
pub(super) struct Job {
    /// `group/job`.
    pub(super) name: String,
    pub(super) title: String,
    pub(super) line: String,
    /// An untimed line that writes a model which the job needs.
    pub(super) setup: Option<&'static str>,
    pub(super) check: Option<Check>,
    pub(super) peers: Vec<Peer>,
    /// In the chart, and also timed on the narrower instruction sets.
    pub(super) headline: bool,
    /// Timed on one thread only.
    pub(super) one_core: bool,
    pub(super) cost: Option<Cost>,
}

impl Job {
    pub(super) fn new(name: &str, title: &str, line: &str) -> Self {
        Self { name: name.into(), title: title.into(), line: line.into(), ..Self::default() }
    }

    pub(super) fn check(self, check: &Check) -> Self {
        Self { check: Some(check.clone()), ..self }
    }

    pub(super) fn peer(mut self, name: &'static str, line: &str) -> Self {
        self.peers.push(Peer { name, line: line.into() });
        self
    }

    pub(super) fn after(self, setup: &'static str) -> Self {
        Self { setup: Some(setup), ..self }
    }

    pub(super) fn headline(self) -> Self {
        Self { headline: true, ..self }
    }

    pub(super) fn one_core(self) -> Self {
        Self { one_core: true, ..self }
    }

    pub(super) fn cost(self, cost: Cost) -> Self {
        Self { cost: Some(cost), ..self }
    }

    /// Whether `group` is the job's name, or its start up to a slash.
    pub(super) fn is_in(&self, group: &str) -> bool {
        format!("{}/", self.name).starts_with(&format!("{}/", group.trim_end_matches('/')))
    }

    /// Whether our side is the Python package.
    pub(super) fn uses_python(&self) -> bool {
        self.line.contains(".py ")
    }

    /// Every input that either side reads. The first gives the job its size.
    pub(super) fn inputs(&self) -> impl Iterator<Item = &str> {
        let peers = self.peers.iter().map(|peer| peer.line.as_str());
        let lines = [self.line.as_str()].into_iter().chain(self.setup).chain(peers);
        lines.flat_map(str::split_whitespace).filter_map(|word| word.strip_prefix('@'))
    }
}
