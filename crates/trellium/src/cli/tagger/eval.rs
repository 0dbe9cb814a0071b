//! `trellium tagger eval`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};
use trellium::tagger::{Corpus, Evaluation, Review, Tagger};

use super::{CorpusArguments, DecodingArguments, mistakes};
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
    /// List the mistakes in context: missed, spurious, wrong type and wrong boundary
    #[arg(long)]
    errors: bool,
    /// Score from the raw text, so that mistakes in splitting it count too
    #[arg(long)]
    raw: bool,
    #[command(flatten)]
    decoding: DecodingArguments,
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
    let (tagger, decoding) = (Tagger::load(&arguments.model)?, arguments.decoding.decoding());
    let reader = arguments.corpus.reader(context);
    if arguments.raw {
        // The spacing of a corpus without text is judged from all of it, so it is read whole.
        let corpus = reader.as_trained(&tagger).read_held_out(&arguments.data)?;
        let review = tagger.review_raw(&corpus, decoding)?;
        return print_raw(&tagger, review, arguments.errors, context);
    }
    let (mut evaluation, mut review) = (Evaluation::default(), Review::default());
    let score = |corpus: &Corpus| {
        let review = arguments.errors.then(|| tagger.review(corpus, decoding)).transpose()?;
        Ok((tagger.evaluate(corpus, decoding)?, review.unwrap_or_default()))
    };
    tagger.map_files(&reader, &arguments.data, score, |(scores, part)| {
        evaluation.merge(&scores);
        review.merge(part);
    })?;
    let mut keys = to_json(&evaluation);
    list_mistakes(&mut review, arguments.errors, &mut keys);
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
    context.print(&keys, |out| {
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
        write_confusion(out, confusion)?;
        mistakes::write(out, &review.mistakes)
    })
}

/// Sorts the mistakes by kind and adds them to the `keys` if they are `wanted`, and otherwise drops them.
fn list_mistakes(review: &mut Review, wanted: bool, keys: &mut Value) {
    if wanted {
        review.mistakes.sort_by_key(|mistake| mistake.fault);
        keys["mistakes"] = mistakes::to_json(&review.mistakes);
    } else {
        review.mistakes.clear();
    }
}

fn print_raw(tagger: &Tagger, mut review: Review, errors: bool, context: &Context) -> Result<()> {
    let mut keys = json!({});
    list_mistakes(&mut review, errors, &mut keys);
    if review.is_restored {
        context
            .note("note: the corpus has only tokens, so they were joined with the usual spacing");
    }
    let mut scores = review.scores().to_vec();
    if !tagger.marks_spans() {
        scores[2].label = "labels".to_owned();
    }
    scores.retain(|own| own.label != "sentences" || own.support > 0);
    for own in &scores {
        keys[&own.label] = json!({ "precision": own.precision, "recall": own.recall, "f1": own.f1, "support": own.support });
    }
    context.print(&keys, |out| {
        write!(out, "{}", scores_table("from raw text", &scores))?;
        mistakes::write(out, &review.mistakes)
    })
}
