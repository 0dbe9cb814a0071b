//! `trellium hmm predict`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use trellium::gmm_hmm::{Classifier, Dataset, Hmm, LiveFilter, Model, Saved};
use trellium::io::write_atomically;
use trellium::plot::States;

use super::input::{Columns, DataArguments, ModelArguments};
use super::records::{Record, Records, probability_names};
use crate::cli::screen::claim_output;
use crate::cli::{Context, output};

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    model: ModelArguments,
    /// Judge each row from it and the rows before it alone, as a backtest must; streams from `-`
    #[arg(long, conflicts_with = "posteriors")]
    filter: bool,
    /// Add each state's probability given the whole sequence
    #[arg(long)]
    posteriors: bool,
    /// Add each row's log density and pseudo-residual, given only the rows before it
    #[arg(long)]
    densities: bool,
    /// Draw the series coloured by state
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    data: DataArguments,
}

pub(super) fn run(arguments: &Arguments, context: &Context) -> Result<()> {
    let Arguments { model, filter, posteriors, densities, plot, data } = arguments;
    if let Some(plot) = plot {
        claim_output(plot, [&model.model, &data.data])?;
    }
    let (model, known) = if *filter || *posteriors || *densities || plot.is_some() {
        model.load_single("finding states")?
    } else {
        match model.load()? {
            Saved { model: Model::Single(model), schema, roles, .. } => {
                (model, Columns { schema, roles })
            }
            Saved { model: Model::Classes(classes), schema, roles, .. } => {
                return classify(
                    &classes,
                    &data.read(&Columns { schema, roles }, None, context)?,
                    context,
                );
            }
        }
    };
    if *filter && data.is_stream() && plot.is_none() && !densities {
        return stream(&model, &known, data, context);
    }
    let (data, count) = (data.read(&known, None, context)?, model.shape().states);
    let (states, probabilities) = if *filter {
        let beliefs = model.filter_all(data.sequences())?;
        (beliefs.chunks(count).map(most_probable).collect(), beliefs)
    } else {
        context.note("note: each state rests on later rows too; for a backtest, use --filter");
        let smoothed =
            if *posteriors { model.posteriors_all(data.sequences())? } else { Vec::new() };
        (model.decode_all(data.sequences())?, smoothed)
    };
    if let Some(plot) = plot {
        draw(&data, &states, plot, context)?;
    }
    let (frames, shown) = (data.frames_by_row(), if probabilities.is_empty() { 0 } else { count });
    let (mut own, columns) = (header(shown, &known), &known.schema.columns);
    let surprises = densities.then(|| model.densities(data.sequences())).transpose()?;
    if *densities {
        own.extend(["log_density", "residual"].map(String::from));
        own.extend(
            columns.iter().filter(|_| columns.len() > 1).map(|name| format!("residual_{name}")),
        );
    }
    let is_sized =
        Vec::from_iter(columns.iter().map(|name| known.roles.symbols_of(name).is_none()));
    output::print(|out| {
        let mut records = Records::new(out, context.json, data.carried_names(), &own)?;
        records.write(frames.len(), |row, record| {
            let frame = frames[row];
            data.carried(frame).try_for_each(|cell| record.text(cell))?;
            write_state(record, states[frame], &known)?;
            record.numbers(&probabilities[frame * shown..][..shown])?;
            let Some(surprises) = &surprises else { return Ok(()) };
            let residuals = surprises.residuals[frame * columns.len()..].iter().zip(&is_sized);
            let residuals = Vec::from_iter(
                residuals.map(|(&residual, &is_sized)| if is_sized { residual } else { f64::NAN }),
            );
            let largest = residuals
                .iter()
                .filter(|own| !own.is_nan())
                .max_by(|a, b| a.abs().total_cmp(&b.abs()));
            record.numbers([&surprises.log_densities[frame], largest.unwrap_or(&f64::NAN)])?;
            record.numbers(residuals.iter().filter(|_| columns.len() > 1))
        })?;
        records.finish()
    })
}

fn header(probabilities: usize, known: &Columns) -> Vec<String> {
    let names = ["state", "state_name"].into_iter().take(if known.roles.state_names.is_empty() {
        1
    } else {
        2
    });
    names.map(String::from).chain(probability_names(probabilities)).collect()
}

fn write_state(record: &mut Record, state: u32, known: &Columns) -> Result<()> {
    let names = &known.roles.state_names;
    record.count(state as usize)?;
    if names.is_empty() {
        Ok(())
    } else {
        record.text(names.get(state as usize).map_or("", String::as_str))
    }
}

fn most_probable(probabilities: &[f64]) -> u32 {
    let states = (0..).zip(probabilities);
    states.min_by(|a, b| b.1.total_cmp(a.1)).map_or(0, |(state, _)| state)
}

/// Answers each piece of a stream before the next is read.
fn stream(model: &Hmm, known: &Columns, data: &DataArguments, context: &Context) -> Result<()> {
    let (pieces, Columns { schema, roles }) = data.open(known, true, context)?;
    let mut filter = LiveFilter::new(model, pieces.header(), &schema, &roles)?;
    let (carried, count) = (filter.carried().to_vec(), model.shape().states);
    output::print(|out| {
        let names = carried.iter().map(|&column| &*pieces.header().names()[column]);
        let mut records = Records::new(out, context.json, names, &header(count, known))?;
        for piece in pieces {
            let piece = piece?;
            let (rows, beliefs) = filter.push(&piece)?;
            records.write(rows.len(), |row, record| {
                carried.iter().try_for_each(|&column| record.text(rows[row].cell(column)))?;
                let belief = &beliefs[row * count..][..count];
                write_state(record, most_probable(belief), known)?;
                record.numbers(belief)
            })?;
        }
        records.finish()
    })
}

fn classify(classes: &Classifier, data: &Dataset, context: &Context) -> Result<()> {
    let (labels, mut scores) = (classes.labels(), classes.log_likelihoods(data.sequences())?);
    let best: Vec<_> = scores.chunks_mut(labels.len()).map(|row| classes.posterior(row)).collect();
    let own = labels.iter().map(|label| format!("p_{label}"));
    let own: Vec<_> = ["predicted".to_owned()].into_iter().chain(own).collect();
    output::print(|out| {
        let name = data.schema().sequence.as_deref().unwrap_or("sequence");
        let mut records = Records::new(out, context.json, [name], &own)?;
        records.write(best.len(), |sequence, record| {
            record.text(&data.names()[sequence])?;
            record.text(&labels[best[sequence]])?;
            record.numbers(&scores[sequence * labels.len()..][..labels.len()])
        })?;
        records.finish()
    })
}

/// Writes the plot of the data coloured by `states`.
pub(super) fn draw(data: &Dataset, states: &[u32], path: &Path, context: &Context) -> Result<()> {
    let columns = &[&data.schema().columns[..], &data.roles().covariates].concat();
    let mut chart = States::new(columns, data.sequences().values(), states);
    if data.date(0).is_some() {
        chart = chart.times(|frame| data.date(frame).unwrap_or_default().to_owned());
    }
    if columns.len() > States::MAX_PANELS {
        context.note(format_args!("note: the plot shows the first {} columns", States::MAX_PANELS));
    }
    let svg = chart.to_svg()?;
    Ok(write_atomically(path, |file| file.write_all(svg.as_bytes()))?)
}
