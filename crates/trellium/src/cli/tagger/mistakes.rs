//! How `trellium tagger eval --errors` lists mistakes.

use std::io::Write;

use anyhow::Result;
use serde_json::{Value, json};
use trellium::tagger::Mistake;

pub(super) fn to_json(mistakes: &[Mistake]) -> Value {
    let spans = |spans: &[(String, String)]| {
        Value::from_iter(spans.iter().map(|(kind, text)| json!({ "type": kind, "text": text })))
    };
    let one =
        |Mistake { fault, place, truth, predicted, context: [before, text, after] }: &Mistake| {
            json!({
                "kind": fault.to_string(), "place": place, "true": spans(truth), "predicted": spans(predicted),
                "before": before, "text": text, "after": after,
            })
        };
    mistakes.iter().map(one).collect()
}

/// Writes `mistakes`, which are sorted by their fault, under a heading for each.
pub(super) fn write(out: &mut impl Write, mistakes: &[Mistake]) -> Result<()> {
    for group in mistakes.chunk_by(|a, b| a.fault == b.fault) {
        writeln!(out, "\n{} ({})", group[0].fault, group.len())?;
        for Mistake { place, truth, predicted, context: [before, text, after], .. } in group {
            let [truth, predicted] = [truth, predicted].map(|spans| {
                let span = |(kind, own): &(String, String)| {
                    if own == text { kind.clone() } else { format!("{kind} [{own}]") }
                };
                if spans.is_empty() {
                    "nothing".to_owned()
                } else {
                    Vec::from_iter(spans.iter().map(span)).join(", ")
                }
            });
            let line = format!("{place}: {truth} taken for {predicted}: {before}[{text}]{after}");
            writeln!(out, "  {}", line.replace('\n', " "))?;
        }
    }
    Ok(())
}
