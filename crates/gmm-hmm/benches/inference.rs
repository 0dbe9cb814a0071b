//! Each inference routine and an EM step, on frames drawn from models of several shapes.
#![allow(missing_docs)]

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use trellium_gmm_hmm::{Covariance, Em, Hmm, Sequences};

const FRAMES: usize = 50_000;
/// EM steps in one timed fit. The fit also scores its result, which costs one E step more.
const STEPS: usize = 4;

/// A model fitted to clumps of random points, as a stand-in for a real one.
fn model(states: usize, mixtures: usize, dimensions: usize, covariance: Covariance) -> Hmm {
    let random = &mut Xoshiro256PlusPlus::seed_from_u64(1);
    let level = |at: usize| (at / (20 * dimensions) % states * (at % dimensions + 1)) as f64;
    let values = (0..8000 * dimensions).map(|at| level(at).sin() + 2.0 * random.random::<f64>());
    let data = Sequences::single(values.collect::<Vec<_>>(), dimensions).unwrap();
    let em = Em::new(states).mixtures(mixtures).covariance(covariance);
    em.restarts(1).iterations(0).fit(&data).unwrap().model
}

fn routines(criterion: &mut Criterion) {
    for (name, model, length, gaps) in [
        ("speech full", model(8, 4, 13, Covariance::Full), 50, 0.0),
        ("speech diag", model(8, 4, 13, Covariance::Diag), 50, 0.0),
        ("speech full with gaps", model(8, 4, 13, Covariance::Full), 50, 0.1),
        ("64 columns", model(4, 1, 64, Covariance::Full), 50, 0.0),
        ("one long scalar series", model(4, 1, 1, Covariance::Full), FRAMES, 0.0),
    ] {
        let (random, width) = (&mut Xoshiro256PlusPlus::seed_from_u64(2), model.shape().dimensions);
        let mut values = model.sample(FRAMES, 3).1;
        values.iter_mut().filter(|_| random.random_bool(gaps)).for_each(|value| *value = f64::NAN);
        let data = Sequences::new(values, width, &vec![length; FRAMES / length]).unwrap();

        let mut group = criterion.benchmark_group(name);
        group.sample_size(10).throughput(Throughput::Elements(FRAMES as u64));
        let mut worker = model.worker();
        group.bench_function("emission scores", |b| {
            b.iter(|| worker.emission_scores(data.values()).map(<[f64]>::len));
        });
        group.bench_function("log-likelihood", |b| b.iter(|| model.log_likelihoods(&data)));
        group.bench_function("decode", |b| b.iter(|| model.decode_all(&data)));
        group.bench_function("posteriors", |b| b.iter(|| model.posteriors_all(&data)));
        group.bench_function("filter", |b| b.iter(|| model.filter_all(&data)));
        let mut filter = model.filter();
        group.bench_function("filter frame by frame", |b| {
            b.iter(|| {
                data.values().chunks(width).try_for_each(|frame| filter.push(frame).map(drop))
            });
        });
        group.bench_function("sample", |b| b.iter(|| model.sample(FRAMES, 4)));
        group.throughput(Throughput::Elements((FRAMES * (STEPS + 1)) as u64));
        let em = Em::from_start(model.clone()).iterations(STEPS).tolerance(0.0);
        group.bench_function("EM", |b| b.iter(|| em.fit(&data)));
        group.throughput(Throughput::Elements(100));
        group.bench_function("forecast", |b| b.iter(|| filter.forecast().nth(99)));
    }
}

criterion_group!(benches, routines);
criterion_main!(benches);
