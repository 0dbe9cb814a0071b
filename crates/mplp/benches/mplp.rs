//! MPLP on a sentence with skip edges, and on an image-like grid.

use criterion::{Criterion, Throughput};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use trellium_mplp::{Graph, Mplp};

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    for (name, nodes, labels, skip) in
        [("sentence", 25, 10, 2), ("sentence", 25, 48, 2), ("grid", 2500, 4, 50)]
    {
        let mut draw = |count, size: f64| {
            (0..count).map(|_| rng.random_range(-size..size)).collect::<Vec<_>>()
        };
        let mut graph = Graph::new();
        (0..nodes).for_each(|_| _ = graph.add_node(&draw(labels, 4.0)).unwrap());
        for distance in [1, skip] {
            let table = graph.add_table(labels, labels, &draw(labels * labels, 1.0)).unwrap();
            (distance..nodes)
                .for_each(|node| graph.add_edge(node - distance, node, table).unwrap());
        }
        let mut worker = Mplp::new().iterations(100).worker();
        let mut group = criterion.benchmark_group("mplp");
        group.throughput(Throughput::Elements(nodes as u64));
        group.bench_function(format!("{name}, {labels} labels"), |bencher| {
            bencher.iter(|| worker.solve(&graph).unwrap().score)
        });
    }
    criterion.final_summary();
}
