//! `trellium classifier train`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail};
use serde_json::json;
use trellium::loglinear::{
    Classifier, MAX_NGRAM, Progress, Reading, Softmax, TrainingSet, Validation,
};

use super::{Data, describe};
use crate::cli::Context;
use crate::cli::interrupt::{Interrupt, go_on};
use crate::cli::options::non_negative;
use crate::cli::screen::claim_output;
use crate::cli::text_table::TextTable;
use crate::cli::training::Trained;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Where to save the model
    #[arg(long, short, value_name = "MODEL")]
    output: PathBuf,
    /// The weight of ½‖w‖², or `auto` to choose it by cross-validation
    #[arg(long, value_name = "X|auto", default_value = "1", value_parser = penalty)]
    l2: Penalty,
    /// The weight of ‖w‖₁, which drops features
    #[arg(long, value_name = "X", default_value_t = 0.0, value_parser = non_negative)]
    l1: f64,
    /// Begin at this saved classifier; the rows may bring new features and classes
    #[arg(long, value_name = "MODEL")]
    start: Option<PathBuf>,
    /// The most iterations
    #[arg(long, value_name = "N", default_value_t = 5000)]
    iterations: usize,
    /// The share of the objective that is not worth gaining [default: 1e-12, or 1e-6 if large]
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
        let mut reading = self.data.reading().ngrams(self.ngrams.into());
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
    claim_output(&arguments.output, [&arguments.data.data].into_iter().chain(&arguments.start))?;
    let start = arguments.start.as_ref().map(Classifier::load).transpose()?;
    let set = arguments.reading().training_set(context.open(&arguments.data.data)?)?;
    let set = start.iter().try_fold(set, TrainingSet::start)?;
    set.cases().notes().iter().for_each(|note| context.note(note));
    let (source, rows, schema) = (set.cases().source().clone(), set.rows(), &set.schema().clone());
    context.print_schema(schema)?;
    let trainer =
        Softmax::new().l1(arguments.l1).iterations(arguments.iterations).seed(context.seed);
    let trainer = arguments.tolerance.into_iter().fold(trainer, Softmax::tolerance);
    let interrupt = Interrupt::watch()?;
    let show = |unit, quantity| {
        let (bar, interrupt) = (context.bar(unit, None), &interrupt);
        move |now: Progress| {
            bar.show(now.iteration, format_args!("{quantity} {:.4}", now.objective));
            interrupt.flow()
        }
    };
    let Validation { l2, trials } = match arguments.l2 {
        Penalty::Given(l2) => Validation { l2, trials: Vec::new() },
        Penalty::Auto => {
            trainer.cross_validate_with(&set.examples()?, show("penalty", "held-out loss"))?
        }
    };
    let fit = set.fit_with(&trainer.l2(l2), show("iteration", "objective"))?;
    let (classifier, report) = (fit.model, fit.report);
    if fit.separation.is_some() {
        bail!("{source}: {}; give a penalty, such as --l2 1 or --l2 auto", report.stopped);
    }
    interrupt.save(&arguments.output, go_on, |path| classifier.save(path))?;

    let trained = Trained {
        schema,
        model: &arguments.output,
        iterations: report.iterations,
        stopped: &report.stopped,
        parameters: classifier.model().parameters(),
        kept: classifier.model().nonzero_parameters(),
    };
    let path: Vec<_> =
        trials.iter().map(|at| json!({"l2": at.l2, "log_loss": at.log_loss})).collect();
    let extra = json!({
        "objective": report.objective(),
        "rows": rows,
        "classes": classifier.labels().len(),
        "features": classifier.model().features(),
        "l2": l2,
        "method": fit.method.to_string(),
        "validation": path,
    });
    context.print_trained(trained, extra, |out| {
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
