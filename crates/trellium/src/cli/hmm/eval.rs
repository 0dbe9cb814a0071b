//! `trellium hmm eval`.

use std::io::Write;

use anyhow::Result;
use serde_json::{Value, json};
use trellium::gmm_hmm::{Classifier, Dataset, Evaluation, Model, Saved};
use trellium::io::Labels;
use trellium::report::Confusion;

use super::input::{Columns, DataArguments, ModelArguments};
use super::records::Records;
use crate::cli::evaluation::{confusion_json, write_confusion};
use crate::cli::output::{self, percent};
use crate::cli::{Context, usage};

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    model: ModelArguments,
    /// List the log-likelihood of each sequence
    #[arg(long)]
    by_sequence: bool,
    /// The column of true classes [default: the model's]
    #[arg(long, value_name = "COLUMN")]
    label: Option<String>,
    #[command(flatten)]
    data: DataArguments,
}

pub(super) fn run(arguments: &Arguments, context: &Context) -> Result<()> {
    let Saved { schema, model, roles, .. } = arguments.model.load()?;
    let known = Columns { schema, roles };
    let (data, scores, confusion) = match &model {
        Model::Single(_) if arguments.label.is_some() => {
            return Err(usage("--label needs a classifier, and this is a single model"));
        }
        Model::Single(model) => {
            let data = arguments.data.read(&known, None, context)?;
            let scores = model.log_likelihoods(data.sequences())?;
            (data, scores, None)
        }
        Model::Classes(classes) => {
            let label = arguments.label.as_ref().or(known.schema.label.as_ref());
            let label =
                label.ok_or_else(|| usage("name the column of true classes with --label"))?;
            let data = arguments.data.read(&known, Some(label), context)?;
            let (scores, confusion) = judge(classes, &data, context)?;
            (data, scores, Some(confusion))
        }
    };
    if arguments.by_sequence {
        return list(&data, &scores, context);
    }
    let (frames, sequences) = (data.sequences().frames(), data.sequences().len());
    let total: f64 = scores.iter().filter(|score| !score.is_nan()).sum();
    let mut json = confusion.as_ref().map_or_else(|| json!({}), confusion_json);
    json["log_likelihood"] = total.into();
    (json["frames"], json["sequences"]) = (Value::from(frames), Value::from(sequences));
    context.print(&json, |out| {
        if let Some(confusion) = &confusion {
            let (accuracy, right) =
                (percent(confusion.accuracy()), confusion.total() - confusion.errors());
            writeln!(out, "accuracy {accuracy}: {right} of {sequences} sequences")?;
        }
        let each = total / frames as f64;
        writeln!(out, "log-likelihood {total:.3}: {each:.4} a frame, over {frames} frames")?;
        confusion.iter().try_for_each(|confusion| write_confusion(out, confusion))
    })
}

/// Each sequence's log-likelihood under its true class, or NaN if the model lacks that class, and
/// the tally of predictions.
fn judge(classes: &Classifier, data: &Dataset, context: &Context) -> Result<(Vec<f64>, Confusion)> {
    let known = Labels::of(&classes.labels().iter().collect());
    let labels =
        Vec::from_iter(data.labels().into_iter().flatten().map(|label| known.spelling(label)));
    let Evaluation { confusion, log_likelihoods } = classes.evaluate(data.sequences(), &labels)?;
    let scores = Vec::from_iter(log_likelihoods.into_iter().map(|own| own.unwrap_or(f64::NAN)));
    let unknown = scores.iter().filter(|score| score.is_nan()).count();
    if unknown > 0 {
        context.note(format_args!(
            "note: {unknown} sequences have a label that the model lacks; they count as errors, \
             and add nothing to the log-likelihood"
        ));
    }
    Ok((scores, confusion))
}

fn list(data: &Dataset, scores: &[f64], context: &Context) -> Result<()> {
    output::print(|out| {
        let name = data.schema().sequence.as_deref().unwrap_or("sequence");
        let own = ["frames", "log_likelihood"].map(String::from);
        let mut records = Records::new(out, context.json, [name], &own)?;
        records.write(scores.len(), |sequence, record| {
            record.text(&data.names()[sequence])?;
            record.count(data.sequences().span(sequence).len())?;
            record.numbers([&scores[sequence]])
        })?;
        records.finish()
    })
}
