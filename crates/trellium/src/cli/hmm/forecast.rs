//! `trellium hmm forecast`.

use anyhow::Result;
use serde_json::json;
use trellium::gmm_hmm::Forecast;
use trellium::io::parse_number;

use super::input::{DataArguments, ModelArguments};
use super::records::{Records, probability_names};
use crate::cli::Context;
use crate::cli::options::positive;
use crate::cli::output::{self, JsonArray};

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    model: ModelArguments,
    /// How many frames to look ahead
    #[arg(long, value_name = "H", default_value_t = 1, value_parser = positive)]
    steps: usize,
    /// Also give these quantiles of each column, such as 0.05,0.95
    #[arg(long, value_name = "LEVELS", value_delimiter = ',', value_parser = level)]
    quantiles: Vec<f64>,
    #[command(flatten)]
    data: DataArguments,
}

fn level(text: &str) -> Result<f64, &'static str> {
    parse_number(text.trim())
        .filter(|&level| 0.0 < level && level < 1.0)
        .ok_or("expected a number between 0 and 1")
}

pub(super) fn run(arguments: &Arguments, context: &Context) -> Result<()> {
    let (model, known) = arguments.model.load_single("a forecast")?;
    let data = arguments.data.read(&known, None, context)?;
    let columns = &known.schema.columns;
    let quantiles = |next: &Forecast, level: f64| {
        Vec::from_iter((0..columns.len()).map(|column| next.quantile(column, level)))
    };
    // A symbol has a probability, and no size.
    let words = |column: usize| known.roles.symbols_of(&columns[column]).unwrap_or_default();
    let symbols = Vec::from_iter(
        (0..columns.len())
            .flat_map(|column| (0..words(column).len()).map(move |code| (column, code))),
    );
    let name = |&(column, code): &(usize, usize)| {
        format!("p({}={})", columns[column], words(column)[code])
    };
    let chance = |next: &Forecast, &(column, code): &(usize, usize)| {
        next.cdf(column, code as f64) - next.cdf(column, code as f64 - 0.5)
    };
    let mut filter = model.filter();
    let mut each = |write: &mut dyn FnMut(&str, usize, Forecast) -> Result<()>| {
        data.names().iter().enumerate().try_for_each(|(sequence, name)| {
            filter.restart();
            filter.extend(data.sequences().get(sequence), |_| ())?;
            (1..=arguments.steps)
                .zip(filter.forecast())
                .try_for_each(|(step, next)| write(name, step, next))
        })
    };
    output::print(|out| {
        if context.json {
            let mut array = JsonArray::default();
            each(&mut |sequence, step, next| {
                let Forecast { states, mean, covariance, .. } = &next;
                let rows: Vec<_> = covariance.as_slice().chunks(mean.len()).collect();
                let mean = mean.as_slice();
                let mut item = json!({
                    "sequence": sequence, "step": step, "states": states, "mean": mean, "covariance": rows,
                });
                arguments.quantiles.iter().for_each(|&level| {
                    item["quantiles"][level.to_string()] = quantiles(&next, level).into()
                });
                symbols.iter().for_each(|symbol| item[name(symbol)] = chance(&next, symbol).into());
                array.push(out, &item)
            })?;
            return array.finish(out);
        }
        let sized = Vec::from_iter((0..columns.len()).filter(|&column| words(column).is_empty()));
        let prefixes = ["mean", "sd"]
            .map(String::from)
            .into_iter()
            .chain(arguments.quantiles.iter().map(|level| format!("q{level}")));
        let mut own = vec!["step".to_owned()];
        own.extend(probability_names(model.shape().states));
        prefixes.for_each(|prefix| {
            own.extend(sized.iter().map(|&column| format!("{prefix}_{}", columns[column])))
        });
        own.extend(symbols.iter().map(name));
        let sequence =
            data.schema().sequence.as_deref().or((data.names().len() > 1).then_some("sequence"));
        let mut records = Records::new(out, false, sequence, &own)?;
        each(&mut |name, step, next| {
            let mut rows = vec![
                Vec::from(next.mean.as_slice()),
                next.covariance.map_diagonal(f64::sqrt).data.into(),
            ];
            rows.extend(arguments.quantiles.iter().map(|&level| quantiles(&next, level)));
            let numbers = rows.iter().flat_map(|row| sized.iter().map(|&column| row[column]));
            let numbers =
                Vec::from_iter(numbers.chain(symbols.iter().map(|symbol| chance(&next, symbol))));
            records.write(1, |_, record| {
                sequence.iter().try_for_each(|_| record.text(name))?;
                record.count(step)?;
                record.numbers(next.states.iter().chain(&numbers))
            })
        })?;
        records.finish()
    })
}
