//! `trellium tagger train`.

use std::borrow::Cow;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ValueEnum;
use serde_json::json;
use trellium::io::{Schema, quoted};
use trellium::tagger::{
    self, Evaluation, Fit, Gazetteer, Pairs, Reader, Tagger, Templates, TrainerSettings, Training,
};

use super::CorpusArguments;
use crate::cli::evaluation::Folds;
use crate::cli::interrupt::{Interrupt, go_on};
use crate::cli::options::{non_negative, positive};
use crate::cli::output::percent;
use crate::cli::screen::claim_output;
use crate::cli::training::Trained;
use crate::cli::vectors::clusters;
use crate::cli::{Context, usage};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Algorithm {
    /// A structured SVM: the most accurate
    Ssvm,
    /// A conditional random field: true probabilities, and small models with --l1
    Crf,
    /// The averaged perceptron: the quickest
    Perceptron,
}

#[derive(Clone, Copy, ValueEnum)]
enum Weights {
    /// The (feature, label) and (label, label) pairs in the data, as in CRFsuite
    Observed,
    /// The (feature, label) pairs in the data, and every transition
    AllTransitions,
    /// Every pair if they are few; otherwise those in the data, and all for frequent features
    Auto,
    /// Every pair, as in CRF++
    All,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  trellium tagger train datasets/pos/train.txt -o pos.model
  trellium tagger train datasets/names/train.txt -o names.model --algorithm crf --l1 0.1
  trellium tagger train datasets/pos/train.txt -o five.model --algorithm perceptron \\
      --features assignment --first 1000 --epochs 50 --no-shuffle")]
pub(super) struct Arguments {
    /// Labelled files, or a folder of the problem set's train-N.txt
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// Where to save the model
    #[arg(long, short, value_name = "MODEL", required_unless_present = "folds")]
    output: Option<PathBuf>,
    /// The trainer
    #[arg(
        long,
        value_enum,
        default_value = "ssvm",
        default_value_if("partial", "true", "crf"),
        ignore_case = true
    )]
    algorithm: Algorithm,
    /// The default features, the problem set's five, or a file of CRF++ templates
    #[arg(long, value_name = "default|assignment|FILE")]
    features: Option<PathBuf>,
    /// A list of phrases, one a line, such as cities; it is kept in the model (may be repeated)
    #[arg(long, value_name = "FILE", conflicts_with = "start")]
    gazetteer: Vec<PathBuf>,
    /// Word vectors from word2vec, GloVe, fastText or `trellium vectors`; the model keeps what it needs
    #[arg(long, value_name = "FILE", conflicts_with = "start")]
    vectors: Option<PathBuf>,
    /// Learn from partly labelled sentences, with the CRF: `_` and `?` are unknown, and `A|B` is either
    #[arg(long)]
    partial: bool,
    /// Cross-validate on K runs of sentences; with -o, also train on them all
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u16).range(2..), conflicts_with = "partial")]
    folds: Option<u16>,
    /// Split raw text by rule, and do not learn how the corpus does
    #[arg(long, conflicts_with = "start")]
    no_tokeniser: bool,
    /// Go on from this saved tagger, with its features; the data may bring new words and labels
    #[arg(long, value_name = "MODEL", conflicts_with = "features")]
    start: Option<PathBuf>,
    /// Leave out the features that occur fewer than N times
    #[arg(long, value_name = "N", default_value_t = 1)]
    min_count: u32,
    /// Held-out data: the model that scores best on it is kept
    #[arg(long, value_name = "DATA")]
    dev: Option<PathBuf>,
    /// Train on the first N sentences only
    #[arg(long, value_name = "N", value_parser = positive)]
    first: Option<usize>,
    /// The perceptron's epochs [default: 10], or the others' most iterations [default: 1000]
    #[arg(long, visible_alias = "iterations", value_name = "N", value_parser = positive)]
    epochs: Option<usize>,
    /// Perceptron: take the sentences in the order given
    #[arg(long)]
    no_shuffle: bool,
    /// CRF: the weight of ‖w‖₁, for a smaller model [default: 0]
    #[arg(long, value_name = "X", value_parser = non_negative)]
    l1: Option<f64>,
    /// The weight of ½‖w‖² [default: for the CRF 1, for the SVM half the features a token has]
    #[arg(long, value_name = "X", value_parser = non_negative)]
    l2: Option<f64>,
    /// CRF: the least relative gain in five iterations [default: 0.00001]. SVM: the relative duality gap [default: 0.01]
    #[arg(long, value_name = "X", value_parser = non_negative)]
    tolerance: Option<f64>,
    /// Which pairs get a weight [default: auto]
    #[arg(long, value_enum)]
    weights: Option<Weights>,
    #[command(flatten)]
    corpus: CorpusArguments,
}

impl Arguments {
    fn training<'a>(&self, seed: u64) -> Result<Training<'a>> {
        use tagger::Algorithm::{Crf, Perceptron, Ssvm};
        let pairs = [Pairs::Observed, Pairs::AllTransitions, Pairs::Auto, Pairs::All];
        let settings = TrainerSettings {
            algorithm: [Ssvm, Crf, Perceptron][self.algorithm as usize],
            l1: self.l1,
            l2: self.l2,
            tolerance: self.tolerance,
            iterations: self.epochs,
            pairs: self.weights.map(|weights| pairs[weights as usize]),
            shuffle: self.no_shuffle.then_some(false),
            seed,
        };
        if self.partial && settings.algorithm != Crf {
            return Err(usage("--partial applies only to --algorithm crf"));
        }
        if let Some((name, users)) = settings.misplaced() {
            let option = name.replace("shuffle", "no-shuffle");
            return Err(usage(format!("--{option} applies only to --algorithm {users}")));
        }
        if settings.algorithm == Ssvm && self.l2 == Some(0.0) {
            return Err(usage("the SVM needs --l2 above 0"));
        }
        Ok(settings.training())
    }
}

pub(super) fn run(arguments: Arguments, context: &Context) -> Result<()> {
    let training = arguments.training(context.seed)?;
    let Arguments { data, output, features, dev, start, .. } = &arguments;
    let named = |name: &str| features.as_deref() == Some(Path::new(name));
    let file = features.as_ref().filter(|_| !named("default") && !named("assignment"));
    if let Some(output) = output {
        claim_output(
            output,
            data.iter()
                .chain(dev)
                .chain(file)
                .chain(start)
                .chain(&arguments.gazetteer)
                .chain(&arguments.vectors),
        )?;
    }
    let lists = arguments.gazetteer.iter().map(|file| Gazetteer::from_text(context.open(file)?));
    let training =
        lists.collect::<Result<Vec<_>, _>>()?.into_iter().fold(training, Training::gazetteer);
    let start = start.as_ref().map(Tagger::load).transpose()?;

    let templates = file.map(|file| Templates::from_text(context.open(file)?)).transpose()?;
    let reader = templates.iter().fold(arguments.corpus.reader(context), Reader::templates);
    let reader = start.iter().fold(reader, Reader::as_trained);
    let own = reader.clone().partial(arguments.partial);
    let corpus = arguments.first.into_iter().fold(own, Reader::first).read(data)?;
    let held_out =
        dev.as_ref().map(|dev| reader.like(&corpus).read_held_out(&[dev])).transpose()?;
    let schema = &corpus.schema().cloned().unwrap_or_default();
    context.print_schema(schema)?;
    corpus.notes().iter().for_each(|note| context.note(format_args!("note: {note}")));
    if templates.is_some() && arguments.corpus.columns.is_empty() {
        explain_numbering(schema, corpus.column_names(), context);
    }
    let templates = match templates {
        None if named("assignment") => Some(Templates::assignment(&corpus).parse()?),
        None if named("default") && corpus.columns() > 0 => Some(Templates::DEFAULT.parse()?),
        templates => templates,
    };
    let (sentences, tokens) = (corpus.sentences(), corpus.tokens());
    let format = corpus.format().map(|format| format.to_string()).unwrap_or_default();

    let is_perceptron = arguments.algorithm == Algorithm::Perceptron;
    let (unit, measure) =
        if is_perceptron { ("epoch", "mistakes") } else { ("iteration", "objective") };

    let training =
        training.start(start.as_ref()).min_count(arguments.min_count).templates(templates);
    let training = training
        .partial(arguments.partial)
        .tokeniser(!arguments.no_tokeniser)
        .held_out(held_out.as_ref());
    let clusters = arguments
        .vectors
        .as_ref()
        .map(|path| clusters(path, corpus.vocabulary(), context))
        .transpose()?;
    let training = clusters.into_iter().fold(training, Training::vectors);
    let folds =
        arguments.folds.map(|folds| training.cross_validate(&corpus, folds.into())).transpose()?;
    let folds = folds.map(|folds| {
        Folds::new(score_name(&folds[0]), folds.iter().map(Evaluation::score).collect())
    });
    let Some(output) = output else {
        return context.print(&json!({ "folds": folds, "schema": schema }), |out| {
            folds.iter().try_for_each(|folds| folds.write(out))
        });
    };
    let bar = context.bar(unit, arguments.epochs.or(is_perceptron.then_some(10)));
    let interrupt = Interrupt::watch()?;
    let fit = training.fit_with(Cow::Owned(corpus), |now, score| {
        let score = score.map(|score| format!(", held out {}", percent(score))).unwrap_or_default();
        bar.show(now.iteration, format_args!("{measure} {:.1}{score}", now.objective));
        interrupt.flow()
    })?;
    drop(bar);
    let advice = |partial: &str| {
        go_on(partial) + if features.is_some() { " in place of --features" } else { "" }
    };
    interrupt.save(output, advice, |path| fit.model.save(path))?;

    let Fit { model, report, parameters, objective, duality_gap, spans, held_out } = fit;
    if let Some(spans) = spans.filter(|spans| spans.violations > 0) {
        let outcome = if spans.enforced {
            "predictions will keep to it"
        } else {
            "too many to hold predictions to it"
        };
        let (count, scheme, place) =
            (spans.violations, spans.scheme, spans.first_violation.unwrap_or_default());
        context.note(format!(
            "note: {count} of the labels break {scheme}, the first at {place}; {outcome}"
        ));
    }
    let labels = model.labels().len();
    let mut keys = json!({ "sentences": sentences, "tokens": tokens, "labels": labels, "format": format, "history": report.history });
    let objective = if is_perceptron { report.objective() } else { objective };
    keys[measure] = json!(objective);
    folds.iter().for_each(|folds| keys["folds"] = json!(folds));
    duality_gap.into_iter().for_each(|gap| keys["duality_gap"] = json!(gap));
    if let Some(scores) = &held_out {
        keys["dev"] = super::eval::to_json(&scores.best);
        keys["dev"]["best_iteration"] = json!(scores.best_iteration);
        keys["dev"]["history"] = json!(scores.history);
    }
    let trained = Trained {
        schema,
        model: output,
        iterations: report.iterations,
        stopped: &report.stopped,
        parameters,
        kept: model.model().weights().count()
            + model.model().transitions().iter().filter(|&&x| x != 0.0).count(),
    };
    context.print_trained(trained, keys, |out| {
        writeln!(out, "{sentences} sentences, {tokens} tokens, {labels} labels")?;
        folds.iter().try_for_each(|folds| folds.write(out))?;
        match duality_gap {
            _ if is_perceptron => writeln!(out, "{objective} mistakes in the last epoch")?,
            Some(gap) => writeln!(out, "objective {objective:.6}, duality gap {gap:.6}")?,
            None => writeln!(out, "objective {objective:.6}")?,
        }
        if let Some(scores) = &held_out {
            let name = score_name(&scores.best);
            writeln!(
                out,
                "kept {unit} {}, with held-out {name} {}",
                scores.best_iteration,
                percent(scores.best.score())
            )?;
        }
        Ok(())
    })
}

fn score_name(evaluation: &Evaluation) -> &'static str {
    if evaluation.spans().is_some() { "span F1" } else { "accuracy" }
}

/// CRF++ counts every column of a file, and our templates only those that are `read`.
fn explain_numbering<'a>(
    schema: &Schema,
    mut read: impl Iterator<Item = &'a str>,
    context: &Context,
) {
    let (Some(first), Some(own)) = (schema.columns.first(), read.next()) else { return };
    if first.name != own && first.role != "label" && schema.format != "conllu" {
        let all = schema
            .columns
            .iter()
            .filter(|column| column.role != "label")
            .map(|column| column.number.to_string());
        let (own, all) = (quoted(own), Vec::from_iter(all).join(","));
        context.note(format_args!("note: %x[0,0] is column {own}; to count every column, as CRF++ does, pass --columns {all}"));
    }
}
