//! Trains a CRF to find names, and shows how sure it is of a new sentence.
//!
//! ```text
//! cargo run --release -p trellium-tagger --example names datasets/names/train.txt
//! ```

use trellium_tagger::{Corpus, Crf, Decoding, Reader, Training};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let corpus = Reader::new().read(&[std::env::args().nth(1).ok_or("usage: names CORPUS")?])?;
    let tagger = Training::new().trainer(Crf::new().l2(0.3)).fit(&corpus)?.model;

    let words = ["The", "Senate", "met", "in", "Texas", "on", "Monday", "."];
    let mut sentence = Corpus::new();
    sentence.push(&words, &[])?;
    let predictions = tagger.worker().predict(&sentence, Decoding::new().confidence(true))?;
    let best = predictions[0].best();
    for ((word, &label), confidence) in words.iter().zip(&best.labels).zip(&best.confidences) {
        println!("{word:8} {:6} {confidence:.3}", tagger.label(label));
    }
    Ok(())
}
