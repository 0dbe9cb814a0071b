//! One libFuzzer binary for every parser. `TRELLIUM_FUZZ` names the target.

#![no_main]

mod classifier;
mod counts;
mod hmm;
mod tagger;

use std::io::Write;
use std::path::PathBuf;
use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use trellium_io::{FileFormat, Payload};

/// Refusing an input is fine. Panicking, hanging and running out of memory are not.
type Outcome = Result<(), Box<dyn std::error::Error>>;

struct Target {
    name: &'static str,
    seeds: fn() -> Vec<Vec<u8>>,
    run: fn(&[u8]) -> Outcome,
}

static TARGETS: [Target; 8] = [
    tagger::TEMPLATES,
    tagger::CORPORA,
    classifier::TABLES,
    tagger::MODELS,
    tagger::CRFSUITE,
    classifier::MODELS,
    hmm::MODELS,
    counts::TABLES,
];

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = std::env::var("TRELLIUM_FUZZ").unwrap_or_default();
    let found = TARGETS.iter().find(|target| target.name == name);
    let names = TARGETS.each_ref().map(|target| target.name);
    found.unwrap_or_else(|| panic!("set TRELLIUM_FUZZ to one of {names:?}"))
});

/// The file through which inputs reach calls that take a path.
static FILE: LazyLock<PathBuf> = LazyLock::new(|| {
    std::env::temp_dir().join(format!("trellium-fuzz-{}-{}", TARGET.name, std::process::id()))
});

/// A saved file with a right checksum. The first byte of `data` chooses among its `versions`.
fn sealed(kind: &'static str, versions: u8, data: &[u8]) -> Vec<u8> {
    let (version, payload) = data.split_first().unwrap_or((&0, &[]));
    let format = FileFormat::new(kind, (1 + version.wrapping_sub(1) % versions).into());
    format.to_bytes(|file| file.write_all(payload)).unwrap()
}

/// The input that [`sealed`] turns into this saved `file`.
fn payload(kind: &'static str, file: &[u8]) -> Vec<u8> {
    let read =
        |payload: &mut Payload| Ok([&[payload.version() as u8], &payload.rest()[..]].concat());
    FileFormat::new(kind, u32::MAX).from_bytes(file, read).unwrap()
}

/// Seeds whose first byte chooses the options.
fn with_options(texts: &[&str]) -> Vec<Vec<u8>> {
    texts.iter().map(|text| [&[0], text.as_bytes()].concat()).collect()
}

fn assert_probabilities(values: &[f64]) {
    assert!(values.iter().all(|value| (0.0..=1.001).contains(value)), "{values:?}");
}

/// Keeps all work on one thread, so that coverage repeats, and seeds the corpus folder.
fn start() {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    let seeds = (TARGET.seeds)();
    if let Some(folder) = std::env::args().map(PathBuf::from).find(|path| path.is_dir()) {
        for (index, seed) in seeds.iter().enumerate() {
            std::fs::write(folder.join(format!("seed-{index}")), seed).unwrap();
        }
    }
}

fuzz_target!(init: start(), |data: &[u8]| {
    _ = (TARGET.run)(data).map_err(|error| error.to_string());
    _ = std::fs::remove_file(&*FILE);
});
