//! Speaker identification: fits one model a speaker, and names the speakers of unseen utterances.
//!
//! `cargo run --release -p trellium-gmm-hmm --features files --example speakers -- datasets/vowels`

use std::path::PathBuf;

use trellium_gmm_hmm::{Dataset, Em, Schema, Selection};
use trellium_io::{TableOptions, Text};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = std::env::args_os().nth(1).ok_or("name a folder with train.csv and test.csv")?;
    let (sequence, label) = (Some("utterance".into()), Some("speaker".into()));
    let read = |name: &str, schema: &Schema| {
        let text = Text::from_path(PathBuf::from(&folder).join(name), None)?;
        Dataset::read(text, TableOptions::new(), schema)
    };
    let train = read("train.csv", &Schema { columns: Vec::new(), sequence, label })?;
    let test = read("test.csv", train.schema())?;

    let selection = Selection::new(Em::new(1)).states(1..=5);
    let selected = selection.fit_classes(train.sequences(), train.labels().unwrap_or_default())?;
    println!("BIC chooses {} states a speaker", selected.candidates[selected.best].states);

    let predicted = selected.fit.model.predict(test.sequences())?;
    let pairs = predicted.iter().zip(test.labels().unwrap_or_default());
    let right = pairs.filter(|(predicted, truth)| predicted == truth).count();
    println!("{right} of {} utterances are right", predicted.len());
    Ok(())
}
