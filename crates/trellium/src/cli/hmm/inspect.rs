//! `trellium hmm inspect`.

use std::io::Write;

use anyhow::Result;
use serde_json::{Value, json};
use trellium::emissions::Link;
use trellium::gmm_hmm::{Estimates, Hmm, Model, Saved, Shape};
use trellium::io::quoted;

use super::input::ModelArguments;
use crate::cli::output::{self, Output};
use crate::cli::text_table::TextTable;
use crate::cli::{Context, usage};

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    model: ModelArguments,
    /// Give standard errors, from fits to N data sets drawn from the model [default N: 200]
    #[arg(long, value_name = "N", num_args = 0..=1, default_missing_value = "200", require_equals = true)]
    #[arg(value_parser = clap::value_parser!(u32).range(2..=trellium::gmm_hmm::MAX_REPLICATES as i64))]
    standard_errors: Option<u32>,
}

/// One model, with the names of its columns and any standard errors.
struct Shown<'a> {
    saved: &'a Saved,
    model: &'a Hmm,
    errors: Option<Estimates>,
}

pub(super) fn run(arguments: &Arguments, context: &Context) -> Result<()> {
    let saved = &arguments.model.load()?;
    let show = |(class, model): (usize, _)| {
        let errors = arguments.standard_errors.map(|replicates| {
            let training = saved.training.get(class).ok_or_else(|| usage("this model does not record the size of its data; train it again, with --start and --iterations 0"))?;
            anyhow::Ok(training.em().seed(context.seed).standard_errors(model, &training.lengths, replicates as usize)?)
        });
        Ok(Shown { saved, model, errors: errors.transpose()? })
    };
    let shown = saved.model.models().iter().enumerate().map(show).collect::<Result<Vec<_>>>()?;
    output::print(|out| match &saved.model {
        Model::Single(_) if context.json => output::write_json(out, &shown[0].to_json()),
        Model::Single(_) => shown[0].describe(out),
        Model::Classes(classes) => {
            let mut classes = classes.labels().iter().zip(classes.priors()).zip(&shown);
            if context.json {
                let class = |((label, &prior), shown): ((&String, &f64), &Shown)| {
                    let mut json = shown.to_json();
                    (json["label"], json["prior"]) = (label.as_str().into(), prior.into());
                    json
                };
                return output::write_json(
                    out,
                    &json!({ "columns": saved.schema.columns, "classes": Value::from_iter(classes.map(class)) }),
                );
            }
            classes.try_for_each(|((label, prior), shown)| {
                write!(out, "class {}, prior {prior:.3}: ", quoted(label))?;
                shown.describe(out)?;
                Ok(writeln!(out)?)
            })
        }
    })
}

/// "3 states × 2 components, full covariances".
pub(super) fn shape_in_words(model: &Hmm) -> String {
    let Shape { states, mixtures, covariance, dimensions } = model.shape();
    let mut words = format!("{states} state{}", if states > 1 { "s" } else { "" });
    if model.terms().len() < dimensions {
        words += &if mixtures > 1 {
            format!(" × {mixtures} components, {covariance} covariances")
        } else {
            format!(", {covariance} covariances")
        };
    }
    words
}

/// Numbers that belong together: a name for each row and each column, and the numbers row by row.
struct Block {
    title: String,
    rows: Vec<String>,
    columns: Vec<String>,
    values: Vec<f64>,
    errors: Vec<f64>,
}

impl Shown<'_> {
    /// Each column's family parameters, and then each one's coefficients.
    fn additions(&self) -> Vec<Block> {
        let (Self { saved, model, .. }, shape) = (self, self.model.shape());
        let names = [&saved.schema.columns[..], &saved.roles.covariates].concat();
        let (Estimates { families, coefficients, .. }, errors) =
            (model.estimates(), self.errors.clone().unwrap_or_default());
        let (mut values, mut errors) = (
            families.into_iter().chain(coefficients),
            errors.families.into_iter().chain(errors.coefficients),
        );
        let mut block = |title, rows: Vec<String>, columns: Vec<String>| {
            let count = rows.len() * columns.len();
            let (values, errors) = (
                transposed(values.by_ref().take(count).collect(), rows.len()),
                transposed(errors.by_ref().take(count).collect(), rows.len()),
            );
            Block { title, rows, columns, values, errors }
        };
        let mut blocks = Vec::new();
        for term in model.terms() {
            let rows = match saved
                .roles
                .symbols_of(&names[term.column])
                .filter(|words| words.len() == term.parameters[0].len())
            {
                Some(words) => words.iter().map(|word| format!("p({word})")).collect(),
                None => term.family.parameter_names(),
            };
            blocks.push(block(
                format!("{}: {}", names[term.column], term.family.name()),
                rows,
                self.states("state"),
            ));
        }
        let regressor = |(lag, column): (usize, usize)| {
            if lag == 0 { names[column].clone() } else { format!("{}, lag {lag}", names[column]) }
        };
        let component =
            |at: usize| format!("state {}.{}", at / shape.mixtures, at % shape.mixtures);
        for column in
            (0..shape.dimensions).filter(|&column| !model.coefficients(0, column).is_empty())
        {
            let rows = ["intercept".to_owned()]
                .into_iter()
                .chain(model.regression().sources(shape.dimensions).map(regressor));
            let is_log =
                model.term(column).is_some_and(|term| term.family.link() == Some(Link::Log));
            let columns = if shape.mixtures > 1 {
                (0..shape.components()).map(component).collect()
            } else {
                self.states("state")
            };
            blocks.push(block(
                format!("{}: {}", names[column], if is_log { "log mean" } else { "mean" }),
                rows.collect(),
                columns,
            ));
        }
        blocks
    }

    fn states(&self, prefix: &str) -> Vec<String> {
        let names = &self.saved.roles.state_names;
        (0..self.model.shape().states)
            .map(|state| format!("{prefix} {}", names.get(state).unwrap_or(&state.to_string())))
            .collect()
    }

    fn to_json(&self) -> Value {
        let (mut json, Shape { states, dimensions, .. }) =
            (self.model.to_json(), self.model.shape());
        (json["columns"], json["durations"]) =
            (json!(self.saved.schema.columns), self.model.expected_durations().into());
        let rows = |values: &[f64], width: usize| json!(Vec::from_iter(values.chunks(width)));
        if let Some(Estimates { start, transitions, means, deviations, .. }) = &self.errors {
            json["standard_errors"] = json!({
                "start": start, "transitions": rows(transitions, states), "means": rows(means, dimensions), "deviations": rows(deviations, dimensions),
            });
        }
        for Block { title, rows, columns, values, errors } in self.additions() {
            for (key, numbers) in [("estimates", values), ("standard_errors", errors)] {
                rows.iter()
                    .zip(numbers.chunks(columns.len()))
                    .for_each(|(row, numbers)| json[key][&title][row] = numbers.into());
            }
        }
        json
    }

    fn describe(&self, out: &mut Output) -> Result<()> {
        let (Self { saved, model, .. }, Shape { states, mixtures, dimensions, .. }) =
            (self, self.model.shape());
        let (own, errors) = (model.estimates(), self.errors.clone().unwrap_or_default());
        let block = |title: &str, rows, prefix, values, errors| Block {
            title: title.to_owned(),
            rows,
            columns: self.states(prefix),
            values,
            errors,
        };
        let by_column = |title, values, errors| {
            block(
                title,
                saved.schema.columns.clone(),
                "state",
                transposed(values, dimensions),
                transposed(errors, dimensions),
            )
        };
        let (means, spreads) = (
            by_column("mean", own.means, errors.means),
            by_column("standard deviation", own.deviations, errors.deviations),
        );
        writeln!(out, "{}", shape_in_words(model))?;
        // A column's decimals follow its narrowest spread, so that states can be told apart.
        let unit = |row: usize| {
            spreads.values[row * states..][..states].iter().copied().fold(f64::INFINITY, f64::min)
        };
        let has_size = |row: usize| saved.roles.symbols_of(&saved.schema.columns[row]).is_none();
        for moments in [&means, &spreads].into_iter().filter(|_| (0..dimensions).any(has_size)) {
            moments.write(out, |row, value| {
                if has_size(row) { rounded(value, unit(row)) } else { String::new() }
            })?;
        }
        for addition in self.additions() {
            addition.write(out, |_, value| rounded(value, value.abs().clamp(1e-7, 1e3) / 10.0))?;
        }
        let rows = ["start".to_owned()].into_iter().chain(self.states("from")).collect();
        let probability = |_, value: f64| format!("{value:.4}");
        block(
            "transitions",
            rows,
            "to",
            [own.start, own.transitions].concat(),
            [errors.start, errors.transitions].concat(),
        )
        .write(out, probability)?;
        block(
            "expected duration",
            vec!["frames".to_owned()],
            "state",
            model.expected_durations(),
            Vec::new(),
        )
        .write(out, |_, value| rounded(value, 10.0))?;
        if mixtures > 1 {
            let rows = (0..mixtures).map(|component| format!("component {component}")).collect();
            block(
                "weight",
                rows,
                "state",
                transposed(model.parameters().weights.clone(), mixtures),
                Vec::new(),
            )
            .write(out, probability)?;
        }
        Ok(())
    }
}

impl Block {
    /// Writes a blank line and a table, with each number as `show` gives it in its row.
    fn write(&self, out: &mut Output, show: impl Fn(usize, f64) -> String) -> Result<()> {
        let (mut table, width) =
            (TextTable::new([&self.title].into_iter().chain(&self.columns)), self.columns.len());
        for (row, name) in self.rows.iter().enumerate() {
            let cell = |at: usize| match self.errors.get(at) {
                Some(&error) => format!("{} ± {}", show(row, self.values[at]), show(row, error)),
                None => show(row, self.values[at]),
            };
            table.row([name.clone()].into_iter().chain((row * width..(row + 1) * width).map(cell)));
        }
        Ok(write!(out, "\n{table}")?)
    }
}

/// The columns of a matrix whose rows have this `width`, one after the other.
fn transposed(values: Vec<f64>, width: usize) -> Vec<f64> {
    (0..width).flat_map(|column| values.iter().skip(column).step_by(width)).copied().collect()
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
