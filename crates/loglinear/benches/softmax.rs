//! Training and prediction on sparse rows with Zipf's frequencies, and on a dense table.
#![allow(missing_docs)]

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use trellium_loglinear::{Examples, Features, Softmax};

const ROWS: usize = 20_000;

fn softmax(criterion: &mut Criterion) {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let (mut sparse, mut dense, mut labels) = (Features::new(), Features::new(), Vec::new());
    for _ in 0..ROWS {
        let words = [0; 20].map(|_| 2000_f64.powf(random.random()) as u32);
        sparse.push_row((0..).zip(words).map(|(place, word)| (20 * word + place, 1.0)));
        dense.push_row((0..).zip(words).map(|(place, word)| (place, f64::from(word).ln())));
        labels.push(words[0].min(words[1]) % 17);
    }
    let mut group = criterion.benchmark_group("softmax");
    group.throughput(Throughput::Elements(ROWS as u64)).sample_size(10);
    for (name, features) in [("sparse", &sparse), ("dense", &dense)] {
        let examples = Examples::classes(features, &labels).unwrap();
        let fit = || Softmax::new().fit(&examples).unwrap().model;
        group.bench_function(format!("fit {name}"), |bencher| bencher.iter(fit));
        let model = fit();
        let predict = || model.probabilities(features).unwrap();
        group.bench_function(format!("predict {name}"), |bencher| bencher.iter(predict));
    }
}

criterion_group!(benches, softmax);
criterion_main!(benches);
