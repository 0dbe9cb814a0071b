//! What every `eval` prints.

use std::io::Write;

use anyhow::Result;
use serde_json::{Value, json};
use trellium::report::{ClassScores, Confusion};

use super::output::percent;
use super::text_table::TextTable;

/// With more labels than this, the commonest mistakes are listed in place of a matrix.
const MATRIX_LABELS: usize = 12;
const LISTED_MISTAKES: usize = 10;

/// An object with `errors`, `accuracy`, `classes` and `confusions`, to which a command adds its own.
pub(super) fn confusion_json(confusion: &Confusion) -> Value {
    json!({
        "errors": confusion.errors(),
        "accuracy": confusion.accuracy(),
        "classes": confusion.classes(),
        "confusions": confusion.mistakes(),
    })
}

/// The scores by label, under `heading`.
pub(super) fn scores_table(heading: &str, classes: &[ClassScores]) -> TextTable {
    let mut table = TextTable::new([heading, "precision", "recall", "F1", "count"]);
    for class in classes {
        let [precision, recall, f1] = [class.precision, class.recall, class.f1].map(percent);
        table.row([&class.label, &precision, &recall, &f1, &class.support.to_string()]);
    }
    table
}

/// Writes the scores by label and what is confused with what, each after a blank line.
pub(super) fn write_confusion(out: &mut impl Write, confusion: &Confusion) -> Result<()> {
    let classes = confusion.classes();
    write!(out, "\n{}", scores_table("label", &classes))?;
    let labels = Vec::from_iter(classes.iter().map(|class| class.label.as_str()));
    if labels.len() <= MATRIX_LABELS {
        let mut matrix = TextTable::new(["true \\ predicted"].iter().chain(&labels));
        for &truth in &labels {
            let counts = labels.iter().map(|said| confusion.count(truth, said).to_string());
            matrix.row([truth.to_owned()].into_iter().chain(counts));
        }
        write!(out, "\n{matrix}")?;
    } else if confusion.errors() > 0 {
        let mut list = TextTable::new(["true", "predicted", "count"]);
        for mistake in confusion.mistakes().into_iter().take(LISTED_MISTAKES) {
            list.row([mistake.truth, mistake.predicted, mistake.count.to_string()]);
        }
        write!(out, "\n{list}")?;
    }
    Ok(())
}

/// The score on each fold of a cross-validation.
#[derive(serde::Serialize)]
pub(super) struct Folds {
    measure: &'static str,
    scores: Vec<f64>,
    mean: f64,
    /// The sample standard deviation.
    spread: f64,
}

impl Folds {
    /// From two or more `scores`.
    pub(super) fn new(measure: &'static str, scores: Vec<f64>) -> Self {
        let count = scores.len() as f64;
        let mean = scores.iter().sum::<f64>() / count;
        let squares: f64 = scores.iter().map(|score| (score - mean).powi(2)).sum();
        Self { measure, scores, mean, spread: (squares / (count - 1.0)).sqrt() }
    }

    pub(super) fn write(&self, out: &mut impl Write) -> Result<()> {
        let Self { measure, scores, mean, spread } = self;
        let each = Vec::from_iter(scores.iter().map(|&score| percent(score))).join(", ");
        Ok(writeln!(
            out,
            "{measure} {} ± {:.2} over {} folds: {each}",
            percent(*mean),
            100.0 * spread,
            scores.len()
        )?)
    }
}
