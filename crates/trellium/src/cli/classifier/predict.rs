//! `trellium classifier predict`.

use std::io::{self, Write};
use std::ops::Range;

use anyhow::Result;
use serde::{Serialize, Serializer};
use serde_json::json;
use trellium::io::{CsvWriter, Text, quoted};
use trellium::loglinear::{Cases, Classifier, Explanation, Reading};
use trellium::text::Vocabulary;

use super::significant;
use crate::cli::Context;
use crate::cli::output::{self, JsonArray, Output};
use crate::cli::text_table::TextTable;

/// The contributions that an explanation shows as text.
const SHOWN: usize = 20;

/// What is printed for one row.
#[derive(Serialize, Default)]
struct Prediction<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    list: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rank: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<&'a str>,
    probability: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    probabilities: Option<ByLabel<'a>>,
}

struct ByLabel<'a>(&'a Vocabulary, &'a [f64]);

impl Serialize for ByLabel<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().zip(self.1))
    }
}

impl Prediction<'_> {
    fn write(&self, csv: &mut CsvWriter<&mut Vec<u8>>) -> io::Result<()> {
        [self.id, self.list, self.label]
            .into_iter()
            .flatten()
            .try_for_each(|cell| csv.text(cell))?;
        let each = self.probabilities.iter().flat_map(|all| all.1).copied();
        let numbers = self.rank.map(|rank| rank as f64).into_iter().chain([self.probability]);
        numbers.chain(each).try_for_each(|number| csv.number(number))?;
        csv.end_row()
    }
}

/// The place of each row within its list, from 1. Of equals, the earlier comes first.
fn ranks(probabilities: &[f64], lists: Vec<Range<usize>>) -> Vec<usize> {
    let mut ranks = vec![0; probabilities.len()];
    for list in lists {
        let mut rows: Vec<usize> = list.collect();
        rows.sort_by(|&a, &b| probabilities[b].total_cmp(&probabilities[a]));
        (1..).zip(rows).for_each(|(rank, row)| ranks[row] = rank);
    }
    ranks
}

pub(super) fn run(
    classifier: &Classifier,
    text: Text,
    reading: &Reading,
    context: &Context,
) -> Result<()> {
    output::print(|out| {
        let (mut has_ids, mut written, mut has_noted) = (None, 0, false);
        classifier.read_pieces(text, reading, |cases| {
            if !has_noted {
                cases.notes().iter().for_each(|note| context.note(note));
                has_noted = !cases.notes().is_empty();
            }
            if has_ids.is_none() && !context.json {
                write_header(out, classifier, cases.id_name())?;
            }
            let has_ids = *has_ids.get_or_insert(cases.id_name().is_some());
            write_rows(out, classifier, &cases, has_ids, context.json.then_some(written))?;
            written += cases.len();
            anyhow::Ok(out.flush()?)
        })?;
        if context.json { JsonArray::after(written).finish(out) } else { Ok(()) }
    })
}

fn write_header(out: &mut Output, classifier: &Classifier, id: Option<&str>) -> io::Result<()> {
    let labels = classifier.labels();
    let fixed: &[&str] = if labels.is_empty() { &["list", "rank"] } else { &["label"] };
    let header = id.iter().chain(fixed).chain(&["probability"]).map(|&name| name.to_owned());
    let mut csv = CsvWriter::new(out);
    csv.row(header.chain(labels.iter().map(|label| format!("p({label})"))))?;
    csv.flush()
}

/// Writes CSV, or else adds to a JSON array that has `json_items` so far.
fn write_rows(
    out: &mut Output,
    classifier: &Classifier,
    cases: &Cases,
    has_ids: bool,
    json_items: Option<usize>,
) -> Result<()> {
    let labels = classifier.labels();
    // Candidates are normalised together. Classes are scored run by run, as there may be thousands.
    let probabilities =
        if labels.is_empty() { classifier.probabilities(cases)? } else { Vec::new() };
    let ranks = if labels.is_empty() { ranks(&probabilities, cases.lists()?) } else { Vec::new() };
    output::write_in_parallel(out, cases.len(), |rows, bytes| {
        let scored = if labels.is_empty() { 0..0 } else { rows.clone() };
        let by_class = classifier.model().probabilities(&cases.features_of(scored))?;
        let mut predictions = rows.enumerate().map(|(index, row)| {
            let plain = Prediction { id: has_ids.then(|| cases.id(row)), ..Prediction::default() };
            if let Some(&rank) = ranks.get(row) {
                let (list, probability) = (Some(cases.group(row)), probabilities[row]);
                return (row, Prediction { list, rank: Some(rank), probability, ..plain });
            }
            let all = &by_class[index * labels.len()..][..labels.len()];
            let best =
                (0..all.len()).fold(0, |best, at| if all[at] > all[best] { at } else { best });
            let (label, probabilities) = (Some(&labels[best as u32]), Some(ByLabel(labels, all)));
            (row, Prediction { label, probability: all[best], probabilities, ..plain })
        });
        if let Some(before) = json_items {
            return predictions
                .try_for_each(|(row, own)| JsonArray::after(before + row).push(bytes, &own));
        }
        let mut csv = CsvWriter::new(bytes);
        predictions.try_for_each(|(_, prediction)| prediction.write(&mut csv))?;
        Ok(csv.flush()?)
    })
}

pub(super) fn explain(
    classifier: &Classifier,
    cases: &Cases,
    row: usize,
    context: &Context,
) -> Result<()> {
    let Explanation { best, rival, bias, contributions } = classifier.explain(cases, row)?;
    let name = |choice: usize| match classifier.is_reranker() {
        true => format!("row {}", choice + 1),
        false => classifier.labels()[choice as u32].to_owned(),
    };
    let total =
        |from: usize| contributions.iter().skip(from).map(|term| term.contribution).sum::<f64>();
    let (best, rival, log_odds) = (name(best), name(rival), bias + total(0));
    let keys = json!({
        "best": best,
        "rival": rival,
        "log_odds": log_odds,
        "bias": bias,
        "contributions": contributions,
    });
    context.print(&keys, |out| {
        writeln!(out, "{} beats {} by {log_odds:.4} in log odds\n", quoted(&best), quoted(&rival))?;
        let mut table = TextTable::new(["contribution", "value", "weight", "feature"]);
        for term in contributions.iter().take(SHOWN) {
            let [product, weight] = [term.contribution, term.weight].map(significant);
            table.row([
                &product,
                &((term.value * 1e6).round() / 1e6).to_string(),
                &weight,
                &*term.feature,
            ]);
        }
        if let Some(more @ 1..) = contributions.len().checked_sub(SHOWN) {
            table.row([&significant(total(SHOWN)), "", "", &format!("({more} more)")]);
        }
        if !classifier.is_reranker() {
            table.row([&significant(bias), "", "", "(bias)"]);
        }
        Ok(write!(out, "{table}")?)
    })
}
