//! `trellium tagger inspect`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Map, Value, json};
use trellium::tagger::{Tagger, Templates};

use crate::cli::Context;
use crate::cli::text_table::TextTable;

/// With more labels than this, the extreme transitions are listed in place of a matrix.
const MATRIX_LABELS: usize = 12;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  trellium tagger inspect pos.model --top 5
  trellium tagger inspect pos.model --templates > mine.template")]
pub(super) struct Arguments {
    /// A saved tagger
    model: PathBuf,
    /// Features to show for each label
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    /// Print only the feature templates, as a file for --features
    #[arg(long)]
    templates: bool,
}

pub(super) fn run(arguments: Arguments, context: &Context) -> Result<()> {
    let tagger = Tagger::load(arguments.model)?;
    let templates = tagger.encoder().templates().map_or(&[][..], Templates::lines);
    if arguments.templates {
        return context.print(&templates, |out| {
            Ok(templates.iter().try_for_each(|line| writeln!(out, "{line}"))?)
        });
    }
    let states = tagger.states();
    let (labels, transitions) =
        (states.iter().map(String::as_str).collect::<Vec<_>>(), tagger.model().transitions());
    let (strongest, features) =
        (tagger.strongest_features(arguments.top), tagger.encoder().features());
    let weights = tagger.model().weights().count();
    let scheme = tagger.scheme().map(|scheme| scheme.to_string());

    let value = |text: &str| serde_json::from_str(text).unwrap_or_else(|_| json!(text));
    let listed = |list: &[(String, f32)]| {
        Value::from_iter(
            list.iter().map(|(name, weight)| json!({ "feature": name, "weight": weight })),
        )
    };
    let json = json!({
        "settings": Map::from_iter(tagger.settings().iter().map(|(name, text)| (name.clone(), value(text)))),
        "labels": tagger.labels().collect::<Vec<_>>(),
        "states": states,
        "scheme": scheme,
        "templates": templates,
        "features": features,
        "weights": weights,
        "transitions": transitions.chunks(labels.len()).collect::<Vec<_>>(),
        "strongest": Map::from_iter(labels.iter().zip(&strongest).map(|(&label, list)| (label.to_owned(), listed(list)))),
    });
    context.print(&json, |out| {
        tagger.settings().iter().try_for_each(|(name, value)| writeln!(out, "{name}: {value}"))?;
        scheme.iter().try_for_each(|scheme| writeln!(out, "span scheme: {scheme}"))?;
        writeln!(
            out,
            "{} labels, {} template lines, {features} features, {weights} weights",
            tagger.labels().len(),
            templates.len()
        )?;
        write!(out, "\n{}", transition_table(&labels, &transitions, arguments.top))?;
        for (label, list) in labels.iter().zip(&strongest).filter(|(_, list)| !list.is_empty()) {
            let mut table = TextTable::new([format!("features of {label}"), "weight".to_owned()]);
            for (name, weight) in list {
                table.row([name.clone(), format!("{weight:.3}")]);
            }
            write!(out, "\n{table}")?;
        }
        Ok(())
    })
}

fn transition_table(labels: &[&str], transitions: &[f32], top: usize) -> TextTable {
    if labels.len() <= MATRIX_LABELS {
        let mut table = TextTable::new(["from \\ to"].iter().chain(labels));
        for (&from, row) in labels.iter().zip(transitions.chunks(labels.len())) {
            table.row(
                [from.to_owned()]
                    .into_iter()
                    .chain(row.iter().map(|weight| format!("{weight:.2}"))),
            );
        }
        return table;
    }
    let mut pairs: Vec<_> = transitions.iter().enumerate().collect();
    pairs.sort_by(|a, b| b.1.total_cmp(a.1));
    pairs.drain(top.min(pairs.len() / 2)..pairs.len() - top.min(pairs.len() / 2));
    let mut table = TextTable::new(["from", "to", "weight"]);
    for (pair, weight) in pairs {
        table.row([
            labels[pair / labels.len()],
            labels[pair % labels.len()],
            &format!("{weight:.3}"),
        ]);
    }
    table
}
