//! `trellium hmm sample`.

use anyhow::Result;

use super::input::{Columns, ModelArguments};
use super::records::Records;
use crate::cli::options::positive;
use crate::cli::{Context, output};

/// About this many values are drawn between writes.
const BATCH: usize = 1 << 18;

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    model: ModelArguments,
    /// The length of each sequence
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = positive)]
    frames: usize,
    /// How many sequences to draw
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = positive)]
    sequences: usize,
}

pub(super) fn run(
    &Arguments { ref model, frames, sequences }: &Arguments,
    context: &Context,
) -> Result<()> {
    let (model, Columns { schema, roles }) = model.load_single("sampling")?;
    let (mut sampler, width) = (model.sampler(context.seed), model.width());
    let names = [&schema.columns[..], &roles.covariates].concat();
    let words = Vec::from_iter(names.iter().map(|name| roles.symbols_of(name).unwrap_or_default()));
    let sequence = schema.sequence.as_deref().or((sequences > 1).then_some("sequence"));
    let mut places =
        (1..=sequences).flat_map(|number| (0..frames).map(move |frame| (number, frame))).peekable();
    output::print(|out| {
        let mut records =
            Records::new(out, context.json, sequence.into_iter().chain(["state"]), &names)?;
        while places.peek().is_some() {
            let (mut labels, mut values) = (Vec::new(), Vec::new());
            for (number, frame) in places.by_ref().take(BATCH / width) {
                if frame == 0 {
                    sampler.restart();
                }
                let (state, drawn) = sampler.draw();
                labels.push((number, state as usize));
                values.extend_from_slice(drawn);
            }
            records.write(labels.len(), |row, record| {
                sequence.iter().try_for_each(|_| record.count(labels[row].0))?;
                record.count(labels[row].1)?;
                values[row * width..].iter().zip(&words).try_for_each(|(value, words)| match words
                    .get(*value as usize)
                {
                    Some(word) => record.text(word),
                    None => record.numbers([value]),
                })
            })?;
        }
        records.finish()
    })
}
