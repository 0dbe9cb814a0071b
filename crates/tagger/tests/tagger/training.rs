//! Training from a start, and what a trained tagger offers.

use std::sync::Arc;

use trellium_tagger::{Corpus, Crf, Decoding, Perceptron, Ssvm, Tagger, Training, Worker};

use crate::read;

const NAMES: &str = "Ann B-PER\nLee I-PER\nleft O\n\nBob B-PER\nstayed O\n";

fn train(text: &str) -> Tagger {
    Training::new().fit(&read(text).unwrap()).unwrap().model
}

#[test]
fn every_trainer_goes_on_from_a_start_with_new_labels() {
    let (start, more) = (train(NAMES), read("in O\nRome B-LOC\n\nto O\nOslo B-LOC\n").unwrap());
    let training = || Training::new().start(&start);
    for training in [
        training().trainer(Ssvm::new()),
        training().trainer(Crf::new().l2(0.1)),
        training().trainer(Perceptron::new()),
    ] {
        let tagger = training.fit(&more).unwrap().model;
        assert_eq!(tagger.worker().tag(&["in", "Rome"]).unwrap(), ["O", "B-LOC"]);
        assert_eq!(tagger.worker().tag(&["Ann", "Lee", "left"]).unwrap(), ["B-PER", "I-PER", "O"]);
    }
}

#[test]
fn a_worker_may_own_a_tagger_that_came_as_bytes() {
    let tagger = Arc::new(Tagger::from_bytes(&train(NAMES).to_bytes().unwrap()).unwrap());
    let mut worker = Worker::new(tagger);
    let tag = move || worker.tag(&["Bob", "stayed"]).unwrap().join(" ");
    assert_eq!(std::thread::spawn(tag).join().unwrap(), "B-PER O");
}

/// With no features and no transitions to learn, a CRF's marginals are the labels' weighted shares.
#[test]
fn marginals_follow_the_weights_of_sentences() {
    let mut corpus = Corpus::new();
    for (label, weight) in [("a", 3.0), ("b", 1.0)] {
        corpus.push_items(&[[("x", 1.0)]], &[label]).unwrap();
        corpus.weigh_last(weight);
    }
    let tagger = Training::new().trainer(Crf::new().l2(1e-6)).fit(&corpus).unwrap().model;
    let predictions = tagger.worker().predict(&corpus, Decoding::new().marginals(true)).unwrap();
    let marginals = predictions[0].marginals();
    assert!((marginals[0] - 0.75).abs() < 1e-3 && (marginals[1] - 0.25).abs() < 1e-3);
}

#[test]
fn single_letters_are_not_taken_for_spans() {
    assert_eq!(train("a i\nb M\nc o\n").scheme(), None);
}

#[test]
fn a_cleared_corpus_takes_another_kind_of_token() {
    let mut corpus = read("a x A\nb y B\n").unwrap();
    corpus.clear();
    corpus.push_items(&[[("x", 1.0)]], &["A"]).unwrap();
    assert_eq!((corpus.columns(), corpus.tokens()), (0, 1));
}

#[test]
fn the_saved_tolerance_is_the_one_used() {
    let training = Training::new().trainer(Ssvm::new().tolerance(0.25));
    let tagger = training.fit(&read(NAMES).unwrap()).unwrap().model;
    assert!(tagger.settings().contains(&("tolerance".into(), "0.25".into())));
}
