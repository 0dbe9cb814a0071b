//! crfs, on items that are already in memory.

use anyhow::Result;
use crfs::{Attribute, Model, Trainer};

use crate::{Timed, timed};

type Sentence = (Vec<String>, Vec<Vec<Attribute>>);

fn items(path: &str) -> Result<Vec<Sentence>> {
    let item = |line: &str| {
        let mut cells = line.split('\t');
        let label = cells.next().unwrap_or_default().to_owned();
        (label, cells.map(|name| Attribute::new(name, 1.0)).collect::<Vec<_>>())
    };
    let text = std::fs::read_to_string(path)?;
    Ok(text.split_terminator("\n\n").map(|block| block.lines().map(item).unzip()).collect())
}

/// Loads a model, and tags every sentence with it.
fn accuracy(model: &str, sentences: &[Sentence]) -> Result<f64> {
    let bytes = std::fs::read(model)?;
    let model = Model::new(&bytes)?;
    let (tagger, mut right, mut tokens) = (model.tagger()?, 0, 0);
    for (labels, items) in sentences {
        right += tagger.tag(items)?.iter().zip(labels).filter(|(a, b)| a == b).count();
        tokens += labels.len();
    }
    Ok(right as f64 / tokens as f64)
}

pub fn perceptron(path: &str, test: &str, model: &str, epochs: usize) -> Timed {
    let sentences = items(path)?;
    let train = || {
        let mut trainer = Trainer::averaged_perceptron().with_max_iterations(epochs)?;
        sentences.iter().try_for_each(|(labels, items)| trainer.append(items, labels))?;
        Ok(trainer.train(model.as_ref())?)
    };
    timed(train, |()| accuracy(model, &items(test)?))
}

pub fn tag(path: &str, model: &str) -> Timed {
    let sentences = items(path)?;
    timed(|| accuracy(model, &sentences), Ok)
}
