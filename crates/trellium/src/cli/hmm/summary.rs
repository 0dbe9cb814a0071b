//! What `trellium hmm train` prints.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};
use trellium::gmm_hmm::{Candidate, Dataset, Hmm, Model, Note, Report, Saved, Selected, Stopped};
use trellium::io::quoted;

use super::input::show_notes;
use super::inspect::shape_in_words;
use crate::cli::Context;
use crate::cli::text_table::TextTable;
use crate::cli::training::Trained;

pub(super) fn print(
    path: &Path,
    saved: &Saved,
    selected: &Selected<Vec<Report>>,
    dataset: &Dataset,
    context: &Context,
) -> Result<()> {
    let Selected { fit: reports, best, candidates, interrupted } = selected;
    let data = dataset.sequences();
    let (columns, chosen) = (&saved.schema.columns, &candidates[*best]);
    let labels = match &saved.model {
        Model::Single(_) => &[],
        Model::Classes(classes) => classes.labels(),
    };
    let notes = notes(reports, labels, columns);
    show_notes(&notes, context);

    let Report { iterations, stopped, history, .. } = Report::merge(reports);
    let stopped = if *interrupted { &Stopped::Interrupted } else { &stopped };
    let mut json = candidate_json(chosen);
    (json["history"], json["columns"], json["notes"]) =
        (history.into(), columns[..].into(), notes.into());
    (json["frames"], json["sequences"]) = (data.frames().into(), data.len().into());
    let families = families(saved.model.models(), columns);
    json["families"] = Value::Object(
        families.iter().map(|(name, family)| ((*name).clone(), family.as_str().into())).collect(),
    );
    json["candidates"] = candidates.iter().map(candidate_json).collect();
    if !labels.is_empty() {
        let class = |(label, Report { iterations, stopped, log_likelihood, .. }): (_, &Report)| {
            let stopped = stopped.to_string();
            json!({ "label": label, "iterations": iterations, "stopped": stopped, "log_likelihood": log_likelihood })
        };
        json["classes"] = labels.iter().zip(reports).map(class).collect();
    }
    let trained = Trained {
        schema: dataset.reading(),
        model: path,
        iterations,
        stopped,
        parameters: chosen.parameters,
        kept: chosen.parameters,
    };
    context.print_trained(trained, json, |out| {
        let plural = if data.len() > 1 { "s" } else { "" };
        let missing = if data.missing() > 0 {
            format!(", {} values missing", data.missing())
        } else {
            String::new()
        };
        writeln!(out, "{} frames in {} sequence{plural}{missing}", data.frames(), data.len())?;
        let mut shown = Vec::new();
        for (_, family) in &families {
            if !shown.contains(&family) {
                shown.push(family);
                let own =
                    families.iter().filter(|(_, own)| own == family).map(|(name, _)| quoted(name));
                let list = if own.clone().count() > 12 {
                    format!("{} columns", own.count())
                } else {
                    Vec::from_iter(own).join(", ")
                };
                writeln!(out, "{family}: {list}")?;
            }
        }
        if candidates.len() > 1 {
            writeln!(out, "\n{}", table(candidates, *best))?;
        }
        let classes = if labels.is_empty() {
            String::new()
        } else {
            format!(", for each of {} classes", labels.len())
        };
        writeln!(out, "{}{classes}", shape_in_words(&saved.model.models()[0]))?;
        let Candidate { log_likelihood, aic, bic, .. } = chosen;
        Ok(writeln!(out, "log-likelihood {log_likelihood:.3}, AIC {aic:.1}, BIC {bic:.1}")?)
    })
}

/// The family of each column. Classes may differ in theirs.
fn families<'a>(models: &[Hmm], columns: &'a [String]) -> Vec<(&'a String, String)> {
    let family = |column: usize| {
        let names = models.iter().map(|model| {
            model.term(column).map_or("gaussian".to_owned(), |term| term.family.name())
        });
        Vec::from_iter(std::collections::BTreeSet::from_iter(names)).join(" or ")
    };
    columns.iter().enumerate().map(|(column, name)| (name, family(column))).collect()
}

/// Every note in words. Those about columns are the same for all classes, and are given once.
fn notes(reports: &[Report], labels: &[String], columns: &[String]) -> Vec<String> {
    let mut notes = Vec::new();
    for (class, report) in reports.iter().enumerate() {
        for note in &report.notes {
            let is_shared = matches!(
                note,
                Note::ConstantColumn { .. }
                    | Note::EmptyColumn { .. }
                    | Note::DependentColumn { .. }
            );
            match labels.get(class) {
                Some(label) if !is_shared => {
                    notes.push(format!("class {}: {}", quoted(label), note.describe(columns)))
                }
                _ if class == 0 => notes.push(note.describe(columns)),
                _ => {}
            }
        }
    }
    notes
}

fn candidate_json(candidate: &Candidate) -> Value {
    let Candidate { states, mixtures, log_likelihood, unearned, parameters, aic, bic } = candidate;
    json!({
        "states": states,
        "mixtures": mixtures,
        "log_likelihood": log_likelihood,
        "unearned": unearned,
        "parameters": parameters,
        "aic": aic,
        "bic": bic,
    })
}

fn table(candidates: &[Candidate], best: usize) -> TextTable {
    let mut table =
        TextTable::new(["states", "mixtures", "parameters", "log-likelihood", "AIC", "BIC", ""]);
    for (row, candidate) in candidates.iter().enumerate() {
        let Candidate { states, mixtures, log_likelihood, unearned, parameters, aic, bic } =
            candidate;
        let collapsed = (*unearned > 0.0)
            .then(|| format!("{unearned:.1} of the likelihood is from collapsed components"));
        let remarks: Vec<_> =
            (row == best).then(|| "best".to_owned()).into_iter().chain(collapsed).collect();
        let counts = [states, mixtures, parameters].map(usize::to_string);
        let scores = [log_likelihood, aic, bic].map(|score| format!("{score:.1}"));
        table.row(counts.into_iter().chain(scores).chain([remarks.join("; ")]));
    }
    table
}
