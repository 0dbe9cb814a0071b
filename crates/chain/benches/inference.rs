//! Each inference routine, by label count and length, single and batch.

use criterion::{BenchmarkId, Criterion, Throughput};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use trellium_chain::{Chain, Score};

fn routines<F: Score>(criterion: &mut Criterion) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    for (labels, length) in [4, 10, 17, 48, 128].into_iter().flat_map(|k| [(k, 20), (k, 10_000)]) {
        let mut random =
            |count| (0..count).map(|_| F::of(rng.random_range(-4.0..4.0))).collect::<Vec<_>>();
        let chain = Chain::new(labels, &random(labels * labels)).unwrap();
        let (scores, gold, lengths) =
            (random(length * labels), vec![0; length], vec![20; length / 20]);
        let (mut worker, mut filter) = (chain.worker(), chain.filter());

        let mut group = criterion.benchmark_group(std::any::type_name::<F>());
        group.throughput(Throughput::Elements(length as u64));
        let mut bench = |name: &str, work: &mut dyn FnMut() -> bool| {
            let id = BenchmarkId::new(name, format!("{labels} labels x {length}"));
            group.bench_function(id, |bencher| bencher.iter(|| assert!(work())));
        };
        bench("viterbi", &mut || worker.viterbi(&scores).is_ok());
        bench("loss_augmented", &mut || worker.loss_augmented(&scores, &gold, F::ONE).is_ok());
        bench("forward_backward", &mut || worker.forward_backward(&scores).is_ok());
        bench("log_partition", &mut || worker.log_partition(&scores).is_ok());
        bench("expectations", &mut || worker.expectations(&scores).is_ok());
        if length == 20 {
            bench("edge_marginals", &mut || worker.edge_marginals(&scores).is_ok());
        }
        bench("10_best", &mut || worker.n_best(&scores, 10).is_ok());
        bench("sample", &mut || worker.sample(&scores, 1, &mut rng).is_ok());
        bench("filter", &mut || scores.chunks(labels).all(|row| filter.push(row).is_ok()));
        bench("viterbi_batch", &mut || chain.viterbi_batch(&scores, &lengths).is_ok());
        bench("forward_backward_batch", &mut || {
            chain.forward_backward_batch(&scores, &lengths).is_ok()
        });
    }
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    routines::<f32>(&mut criterion);
    routines::<f64>(&mut criterion);
    criterion.final_summary();
}
