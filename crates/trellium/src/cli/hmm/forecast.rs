//! `trellium hmm forecast`.

use anyhow::Result;
use serde_json::json;
use trellium::gmm_hmm::Forecast;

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
    #[command(flatten)]
    data: DataArguments,
}

pub(super) fn run(arguments: &Arguments, context: &Context) -> Result<()> {
    let (model, schema) = arguments.model.load_single("a forecast")?;
    let data = arguments.data.read(&schema, None, context)?;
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
            each(&mut |sequence, step, Forecast { states, mean, covariance }| {
                let rows: Vec<_> = covariance.as_slice().chunks(mean.len()).collect();
                let mean = mean.as_slice();
                let item = json!({
                    "sequence": sequence, "step": step, "states": states, "mean": mean, "covariance": rows,
                });
                array.push(out, &item)
            })?;
            return array.finish(out);
        }
        let named =
            |prefix: &'static str| schema.columns.iter().map(move |c| format!("{prefix}_{c}"));
        let mut own = vec!["step".to_owned()];
        own.extend(probability_names(model.shape().states).chain(named("mean")).chain(named("sd")));
        let sequence =
            data.schema().sequence.as_deref().or((data.names().len() > 1).then_some("sequence"));
        let mut records = Records::new(out, false, sequence, &own)?;
        each(&mut |name, step, Forecast { states, mean, covariance }| {
            records.write(1, |_, record| {
                sequence.iter().try_for_each(|_| record.text(name))?;
                record.count(step)?;
                record
                    .numbers(states.iter().chain(&mean).chain(&covariance.map_diagonal(f64::sqrt)))
            })
        })?;
        records.finish()
    })
}
