//! Tags parts of speech with features of its own, and tests on the last tenth of the sentences.
//!
//! ```text
//! cargo run --release -p trellium-perceptron --example parts_of_speech datasets/pos/train.txt
//! ```

use std::collections::HashMap;

use trellium_perceptron::{Examples, Features, Perceptron, Trainer};

type Failure = Box<dyn std::error::Error>;

/// Numbers features and tags in the order they are first seen.
#[derive(Default)]
struct Names(HashMap<String, u32>);

impl Names {
    fn number(&mut self, name: String) -> u32 {
        let next = self.0.len() as u32;
        *self.0.entry(name).or_insert(next)
    }
}

fn encode(sentences: &[&str], names: &mut Names, tags: &mut Names) -> Result<Examples, Failure> {
    let (mut features, mut gold, mut lengths) = (Features::new(), Vec::new(), Vec::new());
    for sentence in sentences {
        let mut before = "";
        for line in sentence.lines() {
            let (word, tag) = line.split_once('\t').ok_or("expected a word, a tab and a tag")?;
            let suffix: String = word.chars().rev().take(3).collect();
            let capital = word.starts_with(char::is_uppercase);
            let row = [
                format!("w={word}"),
                format!("b={before}"),
                format!("s={suffix}"),
                format!("c={capital}"),
            ];
            features.push_row(row.map(|name| (names.number(name), 1.0)));
            gold.push(tags.number(tag.to_owned()));
            before = word;
        }
        lengths.push(sentence.lines().count());
    }
    Ok(Examples::new(features, gold, &lengths)?)
}

fn main() -> Result<(), Failure> {
    let text =
        std::fs::read_to_string(std::env::args().nth(1).ok_or("usage: parts_of_speech CORPUS")?)?;
    let sentences: Vec<&str> = text.trim().split("\n\n").collect();
    let (train, test) = sentences.split_at(sentences.len() * 9 / 10);
    let (mut names, mut tags) = (Names::default(), Names::default());
    let model = Perceptron::new().fit(&encode(train, &mut names, &mut tags)?)?.model;

    // Features that training did not see count for nothing.
    let (test, mut worker, mut right) = (encode(test, &mut names, &mut tags)?, model.worker(), 0);
    for sentence in 0..test.sequences() {
        let path = worker.predict(test.features(), test.tokens(sentence))?;
        right += path.labels.iter().zip(test.gold_of(sentence)).filter(|(a, b)| a == b).count();
    }
    println!("{right} of {} held-out tokens are right", test.gold().len());
    Ok(())
}
