//! `trellium hmm inspect`.

use std::io::Write;

use anyhow::Result;
use serde_json::{Value, json};
use trellium::gmm_hmm::{Hmm, Model, Saved, Shape};
use trellium::io::quoted;

use super::input::ModelArguments;
use crate::cli::Context;
use crate::cli::output::{self, Output};
use crate::cli::text_table::TextTable;

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    model: ModelArguments,
}

pub(super) fn run(arguments: &Arguments, context: &Context) -> Result<()> {
    let Saved { schema, model } = arguments.model.load()?;
    let columns = &schema.columns;
    output::print(|out| match &model {
        Model::Single(model) if context.json => output::write_json(out, &to_json(model, columns)),
        Model::Single(model) => describe(out, model, columns),
        Model::Classes(classes) => {
            let mut classes = classes.labels().iter().zip(classes.priors()).zip(classes.models());
            if context.json {
                let class = |((label, &prior), model): ((&String, &f64), _)| {
                    let mut json = to_json(model, columns);
                    (json["label"], json["prior"]) = (label.as_str().into(), prior.into());
                    json
                };
                let classes: Vec<_> = classes.map(class).collect();
                return output::write_json(out, &json!({ "columns": columns, "classes": classes }));
            }
            classes.try_for_each(|((label, prior), model)| {
                write!(out, "class {}, prior {prior:.3}: ", quoted(label))?;
                describe(out, model, columns)?;
                Ok(writeln!(out)?)
            })
        }
    })
}

fn to_json(model: &Hmm, columns: &[String]) -> Value {
    let mut json = model.to_json();
    (json["columns"], json["durations"]) = (columns.into(), model.expected_durations().into());
    json
}

/// "3 states × 2 components, full covariances".
pub(super) fn shape_in_words(Shape { states, mixtures, covariance, .. }: Shape) -> String {
    let components =
        if mixtures > 1 { format!(" × {mixtures} components") } else { String::new() };
    format!(
        "{states} state{}{components}, {covariance} covariances",
        if states > 1 { "s" } else { "" }
    )
}

fn describe(out: &mut Output, model: &Hmm, columns: &[String]) -> Result<()> {
    let (parameters, Shape { states, mixtures, .. }) = (model.parameters(), model.shape());
    let header = |first: &str, prefix: &str| {
        let states = (0..states).map(|state| format!("{prefix} {state}"));
        TextTable::new([first.to_owned()].into_iter().chain(states))
    };
    let row = |table: &mut TextTable, name: &str, cells: &mut dyn Iterator<Item = String>| {
        table.row([name.to_owned()].into_iter().chain(cells));
    };
    let probabilities =
        |row: &[f64]| row.iter().map(|p| format!("{p:.4}")).collect::<Vec<_>>().into_iter();

    let summaries: Vec<_> = (0..states).map(|state| model.state_summary(state)).collect();
    let (mut means, mut spreads) = (header("mean", "state"), header("standard deviation", "state"));
    for (column, name) in columns.iter().enumerate() {
        // A column's decimals follow its narrowest spread, so that states can be told apart.
        let cells = summaries.iter().map(|summary| summary[column]);
        let unit = cells.clone().map(|(_, spread)| spread).fold(f64::INFINITY, f64::min);
        row(&mut means, name, &mut cells.clone().map(|(mean, _)| rounded(mean, unit)));
        row(&mut spreads, name, &mut cells.map(|(_, spread)| rounded(spread, unit)));
    }
    let mut chain = header("transitions", "to");
    row(&mut chain, "start", &mut probabilities(&parameters.start));
    for (from, next) in parameters.transitions.chunks(states).enumerate() {
        row(&mut chain, &format!("from {from}"), &mut probabilities(next));
    }
    let mut visits = header("expected duration", "state");
    row(
        &mut visits,
        "frames",
        &mut model.expected_durations().into_iter().map(|d| rounded(d, 10.0)),
    );
    write!(out, "{}\n\n{means}\n{spreads}\n{chain}\n{visits}", shape_in_words(model.shape()))?;
    if mixtures > 1 {
        let mut weights = header("weight", "state");
        for component in 0..mixtures {
            let column: Vec<f64> =
                parameters.weights.iter().skip(component).step_by(mixtures).copied().collect();
            row(&mut weights, &format!("component {component}"), &mut probabilities(&column));
        }
        write!(out, "\n{weights}")?;
    }
    Ok(())
}

/// `value` to the decimal place of the third digit of `unit`.
fn rounded(value: f64, unit: f64) -> String {
    let decimals = 2.0 - unit.log10().floor();
    if decimals > 10.0 || value.abs() >= 1e12 {
        format!("{value:.4e}")
    } else {
        format!("{value:.*}", decimals.max(0.0) as usize)
    }
}
