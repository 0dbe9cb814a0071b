//! `trellium hmm train`.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use trellium::gmm_hmm::{
    Covariance, Criterion, Dataset, Em, FirstState, Group, Hmm, Model, Progress, Report, Saved,
    Selected, Selection, Topology, Training,
};
use trellium::io::{FileFormat, parse_number, quoted};

use super::emissions::EmissionArguments;
use super::input::{Columns, DataArguments};
use super::{predict, summary};
use crate::cli::interrupt::{Interrupt, go_on};
use crate::cli::options::{non_negative, positive};
use crate::cli::screen::claim_output;
use crate::cli::{Context, usage};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Where to save the model
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// The number of states, or a range such as 2..6 to choose from
    #[arg(long, value_name = "K", value_parser = sizes, required_unless_present_any = ["start", "known_states"])]
    states: Option<RangeInclusive<usize>>,
    /// The number of Gaussians in each state, or a range [default: 1]
    #[arg(long, value_name = "M", value_parser = sizes)]
    mixtures: Option<RangeInclusive<usize>>,
    /// The form of the covariances [default: full, or the start's]
    #[arg(long, value_name = "FORM")]
    #[arg(value_parser = PossibleValuesParser::new(Covariance::ALL.map(Covariance::name)).try_map(|name| name.parse::<Covariance>()))]
    covariance: Option<Covariance>,
    /// Start in state 0, and only stay or move to the next state
    #[arg(long, conflicts_with = "start")]
    left_to_right: bool,
    /// Fit one model for each class in this column, to classify sequences
    #[arg(long, value_name = "COLUMN", requires = "sequence")]
    label: Option<String>,
    /// What chooses among sizes
    #[arg(long, value_name = "NAME", default_value = "bic", value_parser = ["aic", "bic"])]
    criterion: String,
    /// Start from this saved model, or these JSON parameters as `inspect --json` prints them
    #[arg(long, value_name = "MODEL|JSON")]
    start: Option<PathBuf>,
    /// Hold these parameters at their starting values
    #[arg(long, value_name = "GROUP,...", value_delimiter = ',')]
    fix: Vec<Fixed>,
    /// The most EM steps
    #[arg(long, value_name = "N", default_value_t = Em::ITERATIONS)]
    iterations: usize,
    /// Stop when a step gains less log-likelihood a frame; 0 takes every step
    #[arg(long, value_name = "X", default_value_t = Em::TOLERANCE, value_parser = non_negative)]
    tolerance: f64,
    /// How many starts to try
    #[arg(long, value_name = "N", default_value_t = Em::RESTARTS, value_parser = positive)]
    #[arg(conflicts_with = "start")]
    restarts: usize,
    /// The least variance in any direction, as a share of each column's squared spread [default: from its resolution]
    #[arg(long, value_name = "X", value_parser = floor)]
    floor: Option<f64>,
    /// Imagined frames in each row of probabilities; 0 is plain maximum likelihood [default: 1, or 0 with --start]
    #[arg(long, value_name = "X", value_parser = non_negative)]
    prior: Option<f64>,
    /// Where the probabilities of the first state come from
    #[arg(long, value_enum, value_name = "FROM", default_value = "learnt")]
    first_state: First,
    /// Draw the series coloured by state
    #[arg(long, value_name = "FILE.svg", conflicts_with = "label")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    data: DataArguments,
    #[command(flatten)]
    emissions: EmissionArguments,
}

#[derive(Clone, Copy, ValueEnum)]
enum First {
    #[value(alias = "learned")]
    Learnt,
    Stationary,
    Uniform,
}

#[derive(Clone, Copy, ValueEnum)]
enum Fixed {
    Start,
    Transitions,
    Weights,
    Means,
    Covariances,
}

fn sizes(text: &str) -> Result<RangeInclusive<usize>, &'static str> {
    let (low, high) = text.split_once("..").unwrap_or((text, text));
    match (positive(low), positive(high.trim_start_matches('='))) {
        (Ok(low), Ok(high)) if low <= high => Ok(low..=high),
        _ => Err(
            "expected a whole number, 1 or more, or a range such as 2..6 with both ends included",
        ),
    }
}

fn floor(text: &str) -> Result<f64, &'static str> {
    parse_number(text).filter(|floor| (1e-15..=1.0).contains(floor)).ok_or("expected 1e-15 to 1")
}

pub(super) fn run(arguments: &Arguments, context: &Context) -> Result<()> {
    let Arguments { output, plot, start, label, data, .. } = arguments;
    let inputs = || [&data.data].into_iter().chain(start);
    claim_output(output, inputs())?;
    if let Some(plot) = plot {
        claim_output(plot, inputs().chain([output]))?;
        if std::path::absolute(plot)? == std::path::absolute(output)? {
            return Err(usage("--plot and --output name the same file"));
        }
    }
    let (start, known) = start.as_ref().map(|path| load_start(path, context)).transpose()?.unzip();
    let em = arguments.em(start.clone(), context.seed)?;
    arguments.selection(em.clone(), None)?;
    let data =
        data.read_with(&known.unwrap_or_default(), label.as_ref(), &arguments.emissions, context)?;
    let data = if plot.is_some() { data } else { data.without_carried() };
    let (path, columns) = (arguments.data.data.display(), &data.schema().columns);
    if start.is_none() && data.sequences().frames() == 1 {
        bail!(
            "{path}: the file has one frame, of {} columns; give each frame a row of its own",
            columns.len()
        );
    }
    context.print_schema(data.reading())?;
    if let Some(expected) =
        start.map(|start| start.shape().dimensions).filter(|&d| d != columns.len())
    {
        bail!(
            "{path}: the start has {expected} columns and the data {}; choose them with --columns",
            columns.len()
        );
    }
    let known = data.sequences().known().iter().flatten().max().map(|&last| last as usize + 1);
    if arguments.emissions.known_states.is_some() && known.is_none() {
        bail!("{path}: the column of known states is empty");
    }
    let names = data
        .roles()
        .state_names
        .iter()
        .enumerate()
        .map(|(state, name)| format!("{state} is {}", quoted(name)));
    if names.len() > 0 {
        context.note(format_args!("note: state {}", Vec::from_iter(names).join(", ")));
    }
    let prior = em.prior_weight();
    let selection = arguments.selection(
        arguments.emissions.apply(em, &data)?,
        known.filter(|_| arguments.start.is_none()),
    )?;
    let interrupt = Interrupt::watch()?;
    let (model, selected) = fit(&selection, &data, arguments.iterations, &interrupt, context)
        .map_err(|error| data.locate(error))?;
    let training = |class: Option<&String>| {
        let own = (0..data.sequences().len())
            .filter(|&at| data.labels().map(|labels| &labels[at]) == class);
        let lengths = own.map(|at| data.sequences().span(at).len()).collect();
        Training {
            lengths,
            prior,
            first_state: arguments.first_state(),
            fixed: arguments.fixed().collect(),
        }
    };
    let training = match &model {
        Model::Single(_) => vec![training(None)],
        Model::Classes(classes) => classes.labels().iter().map(Some).map(training).collect(),
    };
    let saved =
        Saved { schema: data.schema().clone(), model, roles: data.roles().clone(), training };
    let advice = |partial: &str| match label {
        None => go_on(partial) + " in place of --states, --mixtures and --restarts",
        Some(_) => "it predicts as it is, but a fit of classes cannot go on from it".to_owned(),
    };
    interrupt.save(output, advice, |path| saved.save(path))?;
    if let Some(plot) = plot {
        predict::draw(
            &data,
            &saved.model.models()[0].decode_all(data.sequences())?,
            plot,
            context,
        )?;
    }
    summary::print(output, &saved, &selected, &data, context)
}

impl Arguments {
    fn first_state(&self) -> FirstState {
        [FirstState::Learnt, FirstState::Stationary, FirstState::Uniform][self.first_state as usize]
    }

    fn fixed(&self) -> impl Iterator<Item = Group> {
        self.fix.iter().map(|&fixed| {
            [Group::Start, Group::Transitions, Group::Weights, Group::Means, Group::Covariances]
                [fixed as usize]
        })
    }

    fn em(&self, start: Option<Hmm>, seed: u64) -> Result<Em> {
        let (states, mixtures) = (self.states.clone(), self.mixtures.clone());
        if let Some(shape) = start.as_ref().map(Hmm::shape) {
            for (name, asked, size) in
                [("states", &states, shape.states), ("mixtures", &mixtures, shape.mixtures)]
            {
                if asked.as_ref().is_some_and(|asked| *asked != (size..=size)) {
                    return Err(usage(format!(
                        "--{name} must be {size}, as in the start, or be left out"
                    )));
                }
            }
        }
        let em = start.map_or_else(|| Em::new(1), Em::from_start);
        let em = self.covariance.into_iter().fold(em, Em::covariance);
        let em = self.floor.into_iter().fold(em, Em::floor);
        let em = self.prior.into_iter().fold(em, Em::prior);
        Ok(self
            .fixed()
            .fold(em, Em::fix)
            .topology(if self.left_to_right { Topology::LeftToRight } else { Topology::Ergodic })
            .iterations(self.iterations)
            .tolerance(self.tolerance)
            .restarts(self.restarts)
            .first_state(self.first_state())
            .seed(seed))
    }

    /// The sizes to try. Without `--states`, there are as many as the `known` ones.
    fn selection(&self, em: Em, known: Option<usize>) -> Result<Selection> {
        let (states, mixtures) =
            (self.states.clone().or(known.map(|count| count..=count)), self.mixtures.clone());
        let criterion = if self.criterion == "aic" { Criterion::Aic } else { Criterion::Bic };
        let selection = states.into_iter().fold(Selection::new(em), Selection::states);
        let selection = mixtures.into_iter().fold(selection, Selection::mixtures);
        selection.sizes().map_err(usage)?;
        Ok(selection.criterion(criterion))
    }
}

/// A given start, and the columns that it names.
fn load_start(path: &Path, context: &Context) -> Result<(Hmm, Columns)> {
    if !FileFormat::is_saved_file(path) {
        return Ok((Hmm::from_json(context.open(path)?)?, Columns::default()));
    }
    match Saved::load(path)? {
        Saved { model: Model::Single(model), schema, roles, .. } => {
            Ok((model, Columns { schema, roles }))
        }
        _ => bail!(
            "{}: this is a classifier; to start from one class, use what `inspect --class LABEL --json` prints",
            path.display()
        ),
    }
}

fn fit(
    selection: &Selection,
    data: &Dataset,
    limit: usize,
    interrupt: &Interrupt,
    context: &Context,
) -> Result<(Model, Selected<Vec<Report>>), trellium::gmm_hmm::Error> {
    let (bar, sequences) = (context.bar("iteration", Some(limit)), data.sequences());
    let progress = |Progress { iteration, objective }| {
        bar.show(iteration, format_args!("log-likelihood {objective:.3}"));
        interrupt.flow()
    };
    Ok(if let Some(labels) = data.labels() {
        let Selected { fit, best, candidates, interrupted } =
            selection.fit_classes_with(sequences, labels, progress)?;
        (Model::Classes(fit.model), Selected { fit: fit.reports, best, candidates, interrupted })
    } else {
        let Selected { fit, best, candidates, interrupted } =
            selection.fit_with(sequences, progress)?;
        (
            Model::Single(fit.model),
            Selected { fit: vec![fit.report], best, candidates, interrupted },
        )
    })
}
