//! Saved taggers open with the same predictions, in this version and every later one.

use trellium_tagger::{Corpus, Decoding, Scheme, Tagger};

fn fixture(name: &str) -> Tagger {
    Tagger::load(format!("{}/tests/tagger/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// It was trained on these two sentences, with templates of every kind.
#[test]
fn a_version_1_tagger_of_words_still_opens() {
    let tagger = fixture("version-1.tagger");
    assert_eq!((tagger.scheme(), tagger.states().len()), (Some(Scheme::Iob2), 7));
    let mut worker = tagger.worker();
    assert_eq!(
        worker.tag(&["Ann", "Lee", "left", "Zürich"]).unwrap(),
        ["B-PER", "I-PER", "O", "B-LOC"]
    );
    assert_eq!(worker.tag(&["then", "Ann", "left"]).unwrap(), ["O", "B-PER", "O"]);
}

/// The CRF of `a` with `x`, then `b` with `y`. CRFsuite gives it the weights below.
#[test]
fn a_version_1_tagger_of_items_still_opens() {
    let mut corpus = Corpus::new();
    corpus.push_items(&[[("x", 1.0)], [("y", 1.0)]], &[]).unwrap();
    let predictions =
        fixture("version-1-items.tagger").worker().predict(&corpus, Decoding::new()).unwrap();
    assert_eq!(predictions[0].best().labels, [0, 1]);
    assert!((predictions[0].best().score - (2.0 * 0.202_241 + 0.313_554)).abs() < 1e-4);
}
