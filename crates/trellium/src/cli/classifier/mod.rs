//! `trellium classifier`.

mod predict;
mod train;

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Subcommand, ValueEnum};
use serde_json::{Value, json};
use trellium::loglinear::{Cases, Classifier, Format, Mistake, Reading};

use super::Context;
use super::evaluation::{confusion_json, write_confusion};
use super::options::{TableArguments, positive};
use super::output::percent;
use super::text_table::TextTable;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  trellium classifier train datasets/plant.csv -o plant.model --label sense --ignore document,position,pos
  echo 'The seeds grow into tall plants' | trellium classifier predict plant.model -
  trellium classifier inspect plant.model")]
pub(super) struct Arguments {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(Subcommand)]
enum Verb {
    /// Fit softmax regression to a table or svmlight file
    Train(Box<train::Arguments>),
    /// Give each row's label and probabilities as CSV, or explain one decision
    Predict {
        /// Explain the decision on this row, counted from 1
        #[arg(long, value_name = "ROW", value_parser = positive)]
        explain: Option<usize>,
        #[command(flatten)]
        input: Input,
    },
    /// Score a model on labelled rows
    Eval {
        /// The column with the true labels [default: as in training]
        #[arg(long, value_name = "COLUMN")]
        label: Option<String>,
        /// List the rows that are wrong, the surest first
        #[arg(long)]
        errors: bool,
        #[command(flatten)]
        input: Input,
    },
    /// Show a model's columns, and its strongest features by class
    Inspect {
        /// A saved classifier
        model: PathBuf,
        /// Features to show for each class
        #[arg(long, value_name = "N", default_value_t = 10)]
        top: usize,
    },
}

#[derive(clap::Args)]
struct Input {
    /// A saved classifier
    model: PathBuf,
    #[command(flatten)]
    data: Data,
}

#[derive(clap::Args)]
struct Data {
    /// A table, JSON Lines, or a file for fastText or svmlight; `-` is standard input
    data: PathBuf,
    /// The format; `text` is a text a line, for prediction [default: detected]
    #[arg(long)]
    format: Option<FormatName>,
    #[command(flatten)]
    table: TableArguments,
}

#[derive(Clone, Copy, ValueEnum)]
enum FormatName {
    Csv,
    Svmlight,
    Jsonl,
    Fasttext,
    Text,
}

impl Data {
    fn reading(&self) -> Reading {
        let format = self.format.map(|name| match name {
            FormatName::Csv => Format::Table,
            FormatName::Svmlight => Format::Svmlight,
            FormatName::Jsonl => Format::JsonLines,
            FormatName::Fasttext => Format::FastText,
            FormatName::Text => Format::Lines,
        });
        format.into_iter().fold(Reading::new().table(self.table.options()), Reading::format)
    }
}

impl Input {
    fn read(&self, label: Option<String>, context: &Context) -> Result<(Classifier, Cases)> {
        let classifier = Classifier::load(&self.model)?;
        let reading = label.into_iter().fold(self.data.reading(), Reading::label);
        let cases = classifier.read(context.open(&self.data.data)?, &reading)?;
        cases.notes().iter().for_each(|note| context.note(note));
        Ok((classifier, cases))
    }
}

pub(super) fn run(arguments: Arguments, context: &Context) -> Result<()> {
    match arguments.verb {
        Verb::Train(arguments) => train::run(*arguments, context),
        Verb::Predict { explain: Some(row), input } => {
            let (classifier, cases) = input.read(None, context)?;
            predict::explain(&classifier, &cases, row - 1, context)
        }
        Verb::Predict { explain: None, input: Input { model, data } } => predict::run(
            &Classifier::load(model)?,
            context.open(&data.data)?,
            &data.reading(),
            context,
        ),
        Verb::Eval { label, errors, input } => {
            let (classifier, cases) = input.read(label, context)?;
            eval(&classifier, &cases, errors, context)
        }
        Verb::Inspect { model, top } => inspect(&Classifier::load(model)?, top, context),
    }
}

fn eval(
    classifier: &Classifier,
    cases: &Cases,
    lists_mistakes: bool,
    context: &Context,
) -> Result<()> {
    let mut result = classifier.evaluate(cases)?;
    result.mistakes.retain(|_| lists_mistakes);
    result.mistakes.sort_by(|a, b| b.probability.total_cmp(&a.probability));
    if result.unknown_labels > 0 {
        let count = result.unknown_labels;
        context
            .note(format!("{count} rows have a label that the model lacks; log loss omits them"));
    }
    let unit = if classifier.is_reranker() { "lists" } else { "rows" };
    let mut keys = match result.reciprocal_rank {
        Some(rank) => {
            json!({"errors": result.errors, "accuracy": result.accuracy(), "reciprocal_rank": rank})
        }
        None => confusion_json(&result.confusion),
    };
    keys[unit] = result.examples.into();
    result.macro_f1().into_iter().for_each(|f1| keys["macro_f1"] = f1.into());
    if lists_mistakes {
        keys["mistakes"] = json!(result.mistakes);
    }
    keys["log_loss"] = result.log_loss.into();
    context.print(&keys, |out| {
        let (accuracy, errors, examples) =
            (percent(result.accuracy()), result.errors, result.examples);
        writeln!(out, "accuracy {accuracy} ({errors} errors in {examples} {unit})")?;
        writeln!(out, "log loss {:.4}", result.log_loss)?;
        match result.reciprocal_rank {
            Some(rank) => Ok(writeln!(out, "mean reciprocal rank {rank:.4}")?),
            None => {
                writeln!(out, "macro-F1 {}", percent(result.macro_f1().unwrap_or(0.0)))?;
                write_confusion(out, &result.confusion)?;
                let mut table =
                    TextTable::new(["line", "true", "predicted", "probability", "text"]);
                for Mistake { line, truth, predicted, probability, text } in &result.mistakes {
                    let start = text.chars().take(200).collect::<String>();
                    table.row([
                        &line.to_string(),
                        truth,
                        predicted,
                        &format!("{probability:.3}"),
                        &start,
                    ]);
                }
                if result.mistakes.is_empty() { Ok(()) } else { Ok(write!(out, "\n{table}")?) }
            }
        }
    })
}

fn inspect(classifier: &Classifier, top: usize, context: &Context) -> Result<()> {
    const LISTED: usize = 12;
    let model = classifier.model();
    let mut table = TextTable::new(["label", "weight", "feature"]);
    let mut classes = Vec::new();
    for (class, (bias, strongest)) in
        model.bias().iter().zip(classifier.strongest_by_class(top)).enumerate()
    {
        let label = classifier.labels().iter().nth(class);

        let rows = label.map(|_| ("(bias)", *bias)).into_iter().chain(strongest.iter().copied());
        for (feature, weight) in rows {
            table.row([label.unwrap_or("best"), &significant(weight), feature]);
        }
        let features =
            strongest.iter().map(|(name, weight)| json!({"feature": name, "weight": weight}));
        classes.push(json!({"label": label, "bias": bias, "features": Value::from_iter(features)}));
    }
    let columns =
        classifier.columns().map(|(name, role)| json!({"name": name, "use": role.to_string()}));
    let keys = json!({
        "features": model.features(),
        "parameters": model.parameters(),
        "columns": Value::from_iter(columns),
        "classes": classes,
    });
    context.print(&keys, |out| {
        writeln!(out, "{}", describe(classifier))?;
        for kind in ["text", "categorical", "numeric"] {
            let columns = classifier.columns().filter(|(_, role)| role.to_string() == kind);
            let names = Vec::from_iter(columns.map(|(name, _)| name));
            match names.len() {
                0 => {}
                1..=LISTED => writeln!(out, "{kind} columns: {}", names.join(", "))?,
                count => {
                    writeln!(out, "{kind} columns: {} … ({count})", names[..LISTED].join(", "))?
                }
            }
        }
        Ok(write!(out, "\n{table}")?)
    })
}

/// The size of a model.
fn describe(classifier: &Classifier) -> String {
    match classifier.labels().len() {
        0 => format!("a reranker with {} features", classifier.model().features()),
        classes => format!("{classes} classes and {} features", classifier.model().features()),
    }
}

/// A number with at least three significant digits: the weight of an income is tiny.
fn significant(number: f64) -> String {
    if number != 0.0 && number.abs() < 0.01 {
        format!("{number:.2e}")
    } else {
        format!("{number:.4}")
    }
}
