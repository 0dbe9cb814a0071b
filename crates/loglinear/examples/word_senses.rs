//! Learns the senses of a word from the words around it, and lists the best clues to each. Every
//! line of the file after the header starts with a sense and a comma.
//!
//! ```text
//! cargo run --release -p trellium-loglinear --example word_senses datasets/plant.csv
//! ```

use std::collections::BTreeSet;

use trellium_loglinear::{Examples, Features, Softmax};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("usage: word_senses FILE")?;
    let text = std::fs::read_to_string(path)?.to_lowercase();
    let is_word = |token: &&str| token.chars().all(char::is_alphabetic);
    let rows: Vec<(&str, BTreeSet<&str>)> = (text.lines().skip(1))
        .filter_map(|line| line.split_once(','))
        .map(|(sense, rest)| (sense, rest.split_whitespace().filter(is_word).collect()))
        .collect();
    let senses = Vec::from_iter(BTreeSet::from_iter(rows.iter().map(|row| row.0)));
    let words = Vec::from_iter(BTreeSet::from_iter(rows.iter().flat_map(|row| row.1.clone())));
    let number = |names: &[&str], name: &str| names.partition_point(|&other| other < name) as u32;

    let features: Features<f64> =
        rows.iter().map(|row| row.1.iter().map(|word| (number(&words, word), 1.0))).collect();
    let labels: Vec<u32> = rows.iter().map(|row| number(&senses, row.0)).collect();
    let examples = Examples::classes(&features, &labels)?;
    let l2 = Softmax::new().cross_validate(&examples)?.l2;
    let model = Softmax::new().l2(l2).fit(&examples)?.model;

    println!("cross-validation chose l2 = {l2}");
    for (class, sense) in senses.iter().enumerate() {
        let weight = |word: &str| model.weights_of(number(&words, word))[class];
        let mut clues = words.clone();
        clues.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
        println!("{sense}: {}", clues[..clues.len().min(8)].join(", "));
    }
    Ok(())
}
