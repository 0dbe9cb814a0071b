//! `trellium classifier train`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail};
use serde_json::json;
use trellium::loglinear::{
    Classifier, MAX_NGRAM, Progress, Reading, Softmax, TrainingSet, Validation,
};

use trellium::io::read_vectors;
use trellium::text::Clusters;

use super::{Data, describe};
use crate::cli::Context;
use crate::cli::evaluation::Folds;
use crate::cli::interrupt::{Interrupt, go_on};
use crate::cli::options::non_negative;
use crate::cli::screen::claim_output;
use crate::cli::text_table::TextTable;
use crate::cli::training::Trained;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Where to save the model
    #[arg(long, short, value_name = "MODEL", required_unless_present = "folds")]
    output: Option<PathBuf>,
    /// The weight of ½‖w‖², or `auto` to choose it by cross-validation [default: 1, in units of each column's spread]
    #[arg(long, value_name = "X|auto", value_parser = penalty)]
    l2: Option<Penalty>,
    /// The weight of ‖w‖₁, which drops features [default: 0]
    #[arg(long, value_name = "X", value_parser = non_negative)]
    l1: Option<f64>,
    /// Make every class count as much as any other, however few its rows
    #[arg(long)]
    balance: bool,
    /// Cross-validate on K folds; with -o, also train on them all
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u16).range(2..), conflicts_with = "start")]
    folds: Option<u16>,
    /// Word vectors from word2vec, GloVe, fastText or `trellium vectors`; the model keeps what it needs
    #[arg(long, value_name = "FILE", conflicts_with_all = ["start", "presence"])]
    vectors: Option<PathBuf>,
    /// Begin at this saved classifier; the rows may bring new features and classes
    #[arg(long, value_name = "MODEL")]
    start: Option<PathBuf>,
    /// The most iterations
    #[arg(long, value_name = "N", default_value_t = 5000)]
    iterations: usize,
    /// The share of the objective that is not worth gaining [default: 1e-12; if large, 1e-6, or 1e-3 for text]
    #[arg(long, value_name = "X", value_parser = non_negative)]
    tolerance: Option<f64>,

    /// The column to predict [default: `label`, `class`, `target` or the last]
    #[arg(long, value_name = "COLUMN", help_heading = "Columns")]
    label: Option<String>,
    /// Columns of free text
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', help_heading = "Columns")]
    text: Vec<String>,
    /// Columns of numbers
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', help_heading = "Columns")]
    numeric: Vec<String>,
    /// Columns of categories, such as codes that look like numbers
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', help_heading = "Columns")]
    categorical: Vec<String>,
    /// Columns to leave out
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', help_heading = "Columns")]
    ignore: Vec<String>,
    /// The column that says how much each row counts
    #[arg(long, value_name = "COLUMN", help_heading = "Columns")]
    weight: Option<String>,
    /// Rerank: this column names each candidate's list, and the highest label marks the best
    #[arg(long, value_name = "COLUMN", help_heading = "Columns")]
    group: Option<String>,
    /// The most words in one feature of a text
    #[arg(long, value_name = "N", default_value_t = 2, help_heading = "Columns")]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=MAX_NGRAM as i64))]
    ngrams: u8,
    /// From a text, take only the presence of words and their runs
    #[arg(long, help_heading = "Columns")]
    presence: bool,
    #[command(flatten)]
    data: Data,
}

#[derive(Clone, Copy)]
enum Penalty {
    Given(f64),
    Auto,
}

fn penalty(text: &str) -> Result<Penalty, &'static str> {
    let given = || non_negative(text).map(Penalty::Given).or(Err("expected 0 or more, or `auto`"));
    if text == "auto" { Ok(Penalty::Auto) } else { given() }
}

impl Arguments {
    fn reading(&self) -> Reading {
        let mut reading = self.data.reading().ngrams(self.ngrams.into()).presence(self.presence);
        reading = self.label.iter().fold(reading, Reading::label);
        reading = self.weight.iter().fold(reading, Reading::weight);
        reading = self.group.iter().fold(reading, Reading::group);
        reading = self.text.iter().fold(reading, Reading::text);
        reading = self.numeric.iter().fold(reading, Reading::numeric);
        reading = self.categorical.iter().fold(reading, Reading::categorical);
        self.ignore.iter().fold(reading, Reading::ignore)
    }
}

pub(super) fn run(arguments: Arguments, context: &Context) -> Result<()> {
    let inputs =
        || [&arguments.data.data].into_iter().chain(&arguments.start).chain(&arguments.vectors);
    arguments.output.iter().try_for_each(|output| claim_output(output, inputs()))?;
    let start = arguments.start.as_ref().map(Classifier::load).transpose()?;
    let reading = start.iter().fold(arguments.reading(), Reading::like);
    let vectors = arguments
        .vectors
        .as_ref()
        .map(|path| anyhow::Ok(Clusters::new(read_vectors(path, |_| false)?)?));
    let reading = vectors.transpose()?.into_iter().fold(reading, Reading::vectors);
    let is_given = matches!(arguments.l2, Some(Penalty::Given(_))) || arguments.l1.is_some();
    let set = reading
        .training_set(context.open(&arguments.data.data)?)?
        .balanced(arguments.balance)
        .standardised(!is_given);
    let set = start.iter().try_fold(set, TrainingSet::start)?;
    set.cases().notes().iter().for_each(|note| context.note(note));
    let (source, rows, schema) = (set.cases().source().clone(), set.rows(), &set.schema().clone());
    context.print_schema(schema)?;
    let trainer = Softmax::new()
        .l1(arguments.l1.unwrap_or(0.0))
        .iterations(arguments.iterations)
        .seed(context.seed);
    let trainer = arguments.tolerance.into_iter().fold(trainer, Softmax::tolerance);
    let interrupt = Interrupt::watch()?;
    let show = |unit, quantity| {
        let (bar, interrupt) = (context.bar(unit, None), &interrupt);
        move |now: Progress| {
            bar.show(now.iteration, format_args!("{quantity} {:.4}", now.objective));
            interrupt.flow()
        }
    };
    let Validation { l2, trials } = match arguments.l2.unwrap_or(Penalty::Given(1.0)) {
        Penalty::Given(l2) => Validation { l2, trials: Vec::new() },
        Penalty::Auto => {
            trainer.cross_validate_with(&set.examples()?, show("penalty", "held-out loss"))?
        }
    };
    let folds = arguments
        .folds
        .map(|count| trainer.l2(l2).accuracy_by_fold(&set.examples()?, count.into()))
        .transpose()?;
    let folds = folds.map(|scores| Folds::new("accuracy", scores));
    let Some(output) = &arguments.output else {
        return context.print(&json!({ "folds": folds, "schema": schema }), |out| {
            folds.iter().try_for_each(|folds| folds.write(out))
        });
    };
    let fit = set.fit_with(&trainer.l2(l2), show("iteration", "objective"))?;
    let (classifier, report) = (fit.model, fit.report);
    if fit.separation.is_some() {
        bail!("{source}: {}; give a penalty, such as --l2 1 or --l2 auto", report.stopped);
    }
    interrupt.save(output, go_on, |path| classifier.save(path))?;

    let trained = Trained {
        schema,
        model: output,
        iterations: report.iterations,
        stopped: &report.stopped,
        parameters: classifier.model().parameters(),
        kept: classifier.model().nonzero_parameters(),
    };
    let path: Vec<_> =
        trials.iter().map(|at| json!({"l2": at.l2, "log_loss": at.log_loss})).collect();
    let mut extra = json!({
        "objective": report.objective(),
        "rows": rows,
        "classes": classifier.labels().len(),
        "features": classifier.model().features(),
        "l2": l2,
        "method": fit.method.to_string(),
        "validation": path,
    });
    folds.iter().for_each(|folds| extra["folds"] = json!(folds));
    context.print_trained(trained, extra, |out| {
        folds.iter().try_for_each(|folds| folds.write(out))?;
        if !trials.is_empty() {
            let mut table = TextTable::new(["l2", "held-out log loss", ""]);
            for trial in &trials {
                let mark = if trial.l2 == l2 { "chosen" } else { "" };
                table.row([&trial.l2.to_string(), &format!("{:.4}", trial.log_loss), mark]);
            }
            writeln!(out, "{table}")?;
        }
        Ok(writeln!(
            out,
            "{rows} rows; {}\nobjective {:.4}, by {}",
            describe(&classifier),
            report.objective(),
            fit.method
        )?)
    })
}
