//! Counting and ranking a million words with Zipf's frequencies.
#![allow(missing_docs)]

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use trellium_counts::{Counting, Measure, Pairing, Ranking};

fn counts(criterion: &mut Criterion) {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut word = || format!("w{:x} ", 50_000_f64.powf(random.random()) as u32);
    let lines: Vec<String> = (0..50_000).map(|_| (0..20).map(|_| word()).collect()).collect();
    let mut group = criterion.benchmark_group("counts");
    group.throughput(Throughput::Elements(1_000_000)).sample_size(10);
    for pairing in [Pairing::ADJACENT, Pairing::SymmetricWindow(5), Pairing::Document] {
        let count = || Counting::new(pairing).count(&lines).unwrap();
        group.bench_function(pairing.to_string(), |bencher| bencher.iter(count));
    }
    let counts = Counting::new(Pairing::ADJACENT).count(&lines).unwrap();
    for measure in [Measure::Pmi, Measure::LogLikelihood] {
        let rank = || counts.rank(&Ranking::new(measure).min_count(1)).unwrap();
        group.bench_function(format!("rank by {measure:?}"), |bencher| bencher.iter(rank));
    }
}

criterion_group!(benches, counts);
criterion_main!(benches);
