//! `trellium tagger eval`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};
use trellium::tagger::{Decoding, Evaluation, Tagger};

use super::CorpusArguments;
use crate::cli::Context;
use crate::cli::evaluation::{confusion_json, scores_table, write_confusion};
use crate::cli::output::percent;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  trellium tagger eval pos.model datasets/pos/test.txt")]
pub(super) struct Arguments {
    /// A saved tagger
    model: PathBuf,
    /// Labelled files, or a folder of the problem set's test-N.txt
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// Allow ill-formed spans, such as B-PER I-LOC
    #[arg(long)]
    unconstrained: bool,
    #[command(flatten)]
    corpus: CorpusArguments,
}

pub(super) fn to_json(evaluation: &Evaluation) -> Value {
    let mut keys = confusion_json(&evaluation.confusion);
    keys["tokens"] = json!(evaluation.confusion.total());
    keys["sentences"] = json!(evaluation.sentence_errors.len());
    for (name, tally) in [("known", evaluation.known), ("unknown", evaluation.unknown)] {
        keys[name] =
            json!({ "tokens": tally.tokens, "errors": tally.errors, "accuracy": tally.accuracy() });
    }
    if let Some(all) = evaluation.spans() {
        let kinds = evaluation.spans_by_kind();
        keys["spans"] = json!({ "precision": all.precision, "recall": all.recall, "f1": all.f1, "support": all.support, "kinds": kinds });
    }
    keys
}

pub(super) fn run(arguments: Arguments, context: &Context) -> Result<()> {
    let (tagger, decoding) =
        (Tagger::load(arguments.model)?, Decoding::new().unconstrained(arguments.unconstrained));
    let evaluation =
        tagger.evaluate_files(&arguments.corpus.reader(context), &arguments.data, decoding)?;
    let confusion = &evaluation.confusion;
    let new = confusion
        .classes()
        .into_iter()
        .filter(|class| tagger.labels().all(|label| label != class.label));
    let new: u64 = new.map(|class| class.support).sum();
    if new > 0 {
        context.note(format!(
            "note: {new} tokens have a label that the training data lacks, and count as errors"
        ));
    }
    context.print(&to_json(&evaluation), |out| {
        let (errors, tokens) = (confusion.errors(), confusion.total());
        writeln!(
            out,
            "accuracy {}: {errors} errors in {tokens} tokens",
            percent(confusion.accuracy())
        )?;
        for (name, tally) in [("known", evaluation.known), ("unknown", evaluation.unknown)] {
            if let Some(accuracy) = tally.accuracy() {
                writeln!(out, "  {} on {} {name} words", percent(accuracy), tally.tokens)?;
            }
        }
        if let Some(all) = evaluation.spans() {
            writeln!(out, "span F1 {}", percent(all.f1))?;
            write!(
                out,
                "\n{}",
                scores_table("span", &[evaluation.spans_by_kind(), vec![all]].concat())
            )?;
        }
        write_confusion(out, confusion)
    })
}
