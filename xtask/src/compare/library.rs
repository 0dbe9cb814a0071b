//! Our side of the jobs that call the libraries. Each runs in a process of its own, which gives it
//! its own peak memory, thread count and instruction set.

use std::hint::black_box;
use std::ops::ControlFlow;
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, bail};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use trellium::chain::{Chain, Score};
use trellium::gmm_hmm::{Em, Hmm, Sequences};
use trellium::io::Text;
use trellium::mplp::{Graph, Mplp};
use trellium::simd::{self, Real, Simd, SimdFloat};
use trellium::sparse::{Features, Layout};
use trellium::tagger::{Decoding, Reader, Tagger};

use super::timing::{Timed, timed};

/// The features in a row, and the labels, of the job on sparse scores.
pub(super) const SPARSE_FEATURES: usize = 20;
pub(super) const SPARSE_LABELS: usize = 48;
/// A number of `f64` values that is far beyond any cache.
const LONG: usize = 1 << 25;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// A routine and its arguments
    words: Vec<String>,
    #[arg(long)]
    threads: usize,
}

/// A routine that makes its own input also gives its size.
type Sized = (Timed, Option<String>);

pub(crate) fn run(options: &Options) -> Result<()> {
    rayon::ThreadPoolBuilder::new().num_threads(options.threads).build_global()?;
    let words: Vec<&str> = options.words.iter().map(String::as_str).collect();
    let (timed, size) = match words[..] {
        ["mplp"] => mplp()?,
        ["scores"] => scores()?,
        ["axpy"] => axpy()?,
        ["memory"] => memory()?,
        ["fma", "f32"] => fma::<f32>()?,
        ["fma", "f64"] => fma::<f64>()?,
        ["load", model, path] => (load(model, path)?, None),
        ["sentences", model, path] => (sentences(model, path)?, None),
        [routine, path, kind, "f32"] => (chain::<f32>(routine, path, kind)?, None),
        [routine, path, kind, "f64"] => (chain::<f64>(routine, path, kind)?, None),
        [routine, path] => (hmm(routine, path)?, None),
        _ => bail!("no routine takes {words:?}"),
    };
    println!("{}", json!({ "seconds": timed.seconds, "check": timed.check, "size": size }));
    Ok(())
}

/// A model, the values of its sequences, and their lengths.
fn arrays(path: &str) -> Result<(Value, Vec<f64>, Vec<usize>)> {
    let model: Value = serde_json::from_str(&crate::read(Path::new(path))?)?;
    let bytes = std::fs::read(format!("{path}.f64"))?;
    let values = bytes.as_chunks().0.iter().copied().map(f64::from_le_bytes).collect();
    let lengths = serde_json::from_value(model["lengths"].clone())?;
    Ok((model, values, lengths))
}

fn chain<F: Score>(routine: &str, path: &str, kind: &str) -> Result<Timed> {
    let (model, scores, lengths) = arrays(path)?;
    let rows: Vec<Vec<f64>> = serde_json::from_value(model["transitions"].clone())?;
    let [transitions, scores] =
        [rows.concat(), scores].map(|values| values.into_iter().map(F::of).collect::<Vec<_>>());
    let chain = Chain::new(rows.len(), &transitions)?;
    let mut worker = chain.worker();
    let work = || {
        let sequences = scores.chunks(lengths[0] * rows.len());
        let totals: Result<Vec<f64>, _> = match (routine, kind) {
            ("viterbi", "batch") => chain.viterbi_batch(&scores, &lengths).map(|all| all.scores),
            ("viterbi", _) => sequences.map(|one| Ok(worker.viterbi(one)?.score)).collect(),
            (_, "batch") => {
                chain.forward_backward_batch(&scores, &lengths).map(|all| all.log_partitions)
            }
            _ => sequences.map(|one| Ok(worker.forward_backward(one)?.log_partition)).collect(),
        };
        Ok(totals?)
    };
    timed(work, |totals| totals.iter().sum())
}

fn hmm(routine: &str, path: &str) -> Result<Timed> {
    let (_, values, lengths) = arrays(path)?;
    let model = Hmm::from_json(Text::from_path(path, None)?)?;
    let shape = model.shape();
    let data = Sequences::new(&values, shape.dimensions, &lengths)?;
    match routine {
        "decode" => {
            timed(|| Ok(model.decode_all(&data)?), |states| states.into_iter().map(f64::from).sum())
        }
        "filter" => timed(
            || Ok(model.filter_all(&data)?),
            |beliefs| beliefs.iter().step_by(shape.states).sum(),
        ),
        _ => {
            let mut times = Vec::new();
            let fit = Em::from_start(model).iterations(8).tolerance(0.0).fit_with(&data, |_| {
                times.push(Instant::now());
                ControlFlow::Continue(())
            })?;
            let seconds = times.windows(2).map(|pair| (pair[1] - pair[0]).as_secs_f64()).collect();
            Ok(Timed { seconds, check: fit.report.history[0] })
        }
    }
}

fn load(model: &str, path: &str) -> Result<Timed> {
    let decoding = Decoding::new().unconstrained(true);
    let work = || Ok(Tagger::load(model)?.evaluate_files(&Reader::new(), &[path], decoding)?);
    timed(work, |evaluation| evaluation.confusion.accuracy())
}

fn sentences(model: &str, path: &str) -> Result<Timed> {
    let (tagger, text) = (Tagger::load(model)?, crate::read(Path::new(path))?);
    let sentences: Vec<Vec<&str>> = text
        .split_terminator("\n\n")
        .map(|block| block.lines().filter_map(|line| line.split('\t').next()).collect())
        .collect();
    let mut worker = tagger.worker();
    timed(|| sentences.iter().map(|words| Ok(worker.tag(words)?.len() as f64)).sum(), |sum| sum)
}

fn mplp() -> Result<Sized> {
    const SIDE: usize = 10;
    const LABELS: usize = 8;
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let agree: Vec<f64> =
        (0..LABELS * LABELS).map(|at| if at % (LABELS + 1) == 0 { 0.2 } else { 0.0 }).collect();
    let mut graphs: Vec<Graph> = (0..20).map(|_| Graph::new()).collect();
    for graph in &mut graphs {
        let table = graph.add_table(LABELS, LABELS, &agree)?;
        for node in 0..SIDE * SIDE {
            graph.add_node(&[(); LABELS].map(|()| random.random()))?;
            let neighbours = [(node % SIDE > 0).then(|| node - 1), node.checked_sub(SIDE)];
            for neighbour in neighbours.into_iter().flatten() {
                graph.add_edge(neighbour, node, table)?;
            }
        }
    }
    let mut worker = Mplp::new().worker();
    let timed = timed(|| graphs.iter().map(|g| Ok(worker.solve(g)?.score)).sum(), |sum| sum)?;
    Ok((timed, Some(format!("{} nodes", graphs.len() * SIDE * SIDE))))
}

fn scores() -> Result<Sized> {
    let (rows, block, known) = (1 << 16, 32, 1 << 21);
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let features: Features<f32> = (0..rows)
        .map(|_| [(); SPARSE_FEATURES].map(|()| (random.random_range(0..known), 1.0)))
        .collect();
    let layout = Layout::all(known as usize, SPARSE_LABELS)?;
    let (weights, mut scores) = (vec![0.5; layout.size()], vec![0.0; block * SPARSE_LABELS]);
    let work = || {
        for row in (0..rows).step_by(block) {
            layout.score(&weights, &features, row..row + block, black_box(&mut scores));
        }
        Ok(scores[0])
    };
    Ok((timed(work, f64::from)?, Some(format!("{rows} rows"))))
}

fn axpy() -> Result<Sized> {
    let (x, mut y) = (vec![1.0; LONG], vec![1.0; LONG]);
    let work = || {
        simd::axpy(0.5, &x, &mut y);
        Ok(y[0])
    };
    Ok((timed(work, |first| first)?, Some(format!("{LONG} values"))))
}

/// Reads and writes back four streams at once, which keeps more loads in flight than one does.
fn memory() -> Result<Sized> {
    // Streams that are a power of two apart would compete for the same sets of the cache.
    const STREAM: usize = LONG / 2 + 8 * 1013;
    let mut values = vec![1_u64; 4 * STREAM];
    let work = || {
        let (front, back) = black_box(&mut values).split_at_mut(2 * STREAM);
        let ((a, b), (c, d)) = (front.split_at_mut(STREAM), back.split_at_mut(STREAM));
        for ((a, b), (c, d)) in a.iter_mut().zip(b).zip(c.iter_mut().zip(d)) {
            (*a, *b, *c, *d) = (*a + 1, *b + 1, *c + 1, *d + 1);
        }
        Ok(a[0] as f64)
    };
    Ok((timed(work, |first| first)?, Some(format!("{} bytes", 8 * STREAM * size_of::<u64>()))))
}

fn fma<F: Real>() -> Result<Sized> {
    let timed = timed(|| Ok(simd::dispatch!(simd => multiply_adds::<F, _>(simd))), |n| n as f64)?;
    let size = format!("{} operations", timed.check);
    Ok((timed, Some(size)))
}

/// Runs enough independent multiply-adds to hide their latency, and counts each as two operations.
#[inline(always)]
fn multiply_adds<F: Real, S: Simd>(simd: S) -> usize {
    const ROUNDS: usize = 1 << 22;
    let half = simd::splat(simd, black_box(F::of(0.5)));
    let mut sums = black_box([half; 12]);
    for _ in 0..ROUNDS {
        for sum in &mut sums {
            *sum = sum.mul_add(half, half);
        }
    }
    2 * ROUNDS * black_box(sums.map(|sum| sum)).len() * simd::lanes::<F, S>(simd)
}
