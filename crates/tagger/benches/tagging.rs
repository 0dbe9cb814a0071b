//! Reading, training and each kind of prediction, on the part-of-speech data set.

use criterion::{Criterion, Throughput};
use trellium_tagger::{Crf, Decoding, Perceptron, Reader, Training};

fn main() {
    let path = [concat!(env!("CARGO_MANIFEST_DIR"), "/../../datasets/pos/test.txt")];
    let corpus = Reader::new().read(&path).unwrap();
    let tagger = Training::new().fit(&corpus).unwrap().model;
    let sentences: Vec<Vec<&str>> = corpus
        .ranges()
        .map(|tokens| tokens.filter_map(|token| corpus.word(token)).collect())
        .collect();

    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let (mut group, mut worker) = (criterion.benchmark_group("tagger"), tagger.worker());
    group.throughput(Throughput::Elements(corpus.tokens() as u64));
    group.bench_function("read", |bencher| bencher.iter(|| Reader::new().read(&path).unwrap()));
    let trainers = [
        ("perceptron", Training::new().trainer(Perceptron::new())),
        ("crf, 10 iterations", Training::new().trainer(Crf::new().iterations(10))),
    ];
    for (name, training) in trainers {
        group.bench_function(name, |bencher| bencher.iter(|| training.fit(&corpus).unwrap()));
    }
    let best = Decoding::new();
    for (name, decoding) in
        [("best", best), ("confidence", best.confidence(true)), ("10 best", best.n_best(10))]
    {
        group.bench_function(name, |bencher| {
            bencher.iter(|| worker.predict(&corpus, decoding).unwrap())
        });
    }
    group.bench_function("a sentence at a time", |bencher| {
        bencher.iter(|| sentences.iter().all(|words| worker.tag(words).is_ok()))
    });
    group.finish();
    criterion.final_summary();
}
