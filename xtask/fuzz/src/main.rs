//! One libFuzzer binary for every parser. `TRELLIUM_FUZZ` names the target.

#![no_main]

mod classifier;
mod counts;
mod hmm;
mod tagger;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use trellium_io::FileFormat;

/// Refusing an input is fine. Panicking, hanging and running out of memory are not.
type Outcome = Result<(), Box<dyn std::error::Error>>;

struct Target {
    name: &'static str,
    seeds: fn() -> Vec<Vec<u8>>,
    run: fn(&[u8]) -> Outcome,
}

static TARGETS: [Target; 7] = [
    tagger::TEMPLATES,
    tagger::CORPORA,
    classifier::TABLES,
    tagger::MODELS,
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

/// A file that holds `payload` under a right checksum.
fn sealed(kind: &'static str, payload: &[u8]) -> &'static Path {
    FileFormat::new(kind, 1).save_with(&*FILE, |file| file.write_all(payload)).unwrap();
    &FILE
}

/// The payload of the file that `save` writes.
fn payload<E: std::fmt::Debug>(
    kind: &'static str,
    save: impl FnOnce(&Path) -> Result<(), E>,
) -> Vec<u8> {
    save(&FILE).unwrap();
    FileFormat::new(kind, 1).load_payload(&*FILE).unwrap()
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
