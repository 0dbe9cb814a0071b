//! Training to a duality gap of 1%, by label count and penalty.

use criterion::{Criterion, Throughput};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use trellium_ssvm::{Examples, Ssvm, Trainer};

const TOKENS: usize = 10_000;

/// Labels tend to follow one another in order, and each of ten features hints at its token's.
fn examples(labels: u32) -> Examples {
    let (mut rng, mut label) = (Xoshiro256PlusPlus::seed_from_u64(1), 0);
    let token = |_| {
        label = (label + if rng.random() { 1 } else { rng.random_range(0..labels) }) % labels;
        let feature = |_| {
            let hinted = if rng.random_bool(0.3) { label } else { rng.random_range(0..labels) };
            (rng.random_range(0..300) * labels + hinted, 1.0)
        };
        (std::array::from_fn::<_, 10, _>(feature), label)
    };
    let (rows, gold): (Vec<_>, _) = (0..TOKENS).map(token).unzip();
    Examples::new(rows.into_iter().collect(), gold, &[20; TOKENS / 20]).unwrap()
}

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    for (labels, l2) in [(2, 20.0), (10, 20.0), (10, 2.0), (48, 20.0)] {
        let (examples, mut group) = (examples(labels), criterion.benchmark_group("ssvm"));
        group.throughput(Throughput::Elements(TOKENS as u64));
        group.bench_function(format!("{labels} labels, l2 = {l2}"), |bencher| {
            bencher.iter(|| Ssvm::new().l2(l2).fit(&examples).unwrap())
        });
    }
    criterion.final_summary();
}
