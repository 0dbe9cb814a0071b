//! `trellium tagger predict`.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use trellium::tagger::{Decoding, Labelling, Tagged, Tagger};

use super::CorpusArguments;
use crate::cli::output::{JsonArray, print};
use crate::cli::{Context, usage};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  echo 'Time flies like an arrow.' | trellium tagger predict pos.model - --confidence
  trellium tagger predict pos.model datasets/pos/test.txt --n-best 3
  echo 'Time/_ flies/VBZ like/_ an/_ arrow/_' | trellium tagger predict pos.model - --fixed")]
pub(super) struct Arguments {
    /// A saved tagger
    model: PathBuf,
    /// Files in any format, labelled or not, or plain text with a sentence a line
    #[arg(default_value = "-")]
    data: Vec<PathBuf>,
    /// Give the probability of each label
    #[arg(long)]
    confidence: bool,
    /// With --json, give the probability of every label at every token
    #[arg(long)]
    marginals: bool,
    /// Give the N best labellings of each sentence
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=Decoding::MAX_N_BEST as i64))]
    n_best: Option<u16>,
    /// Keep the labels in the input: `_` leaves a token free, and `A|B` allows either
    #[arg(long)]
    fixed: bool,
    /// Allow ill-formed spans, such as B-PER I-LOC
    #[arg(long)]
    unconstrained: bool,
    #[command(flatten)]
    corpus: CorpusArguments,
}

#[derive(Serialize)]
struct Labels<'a> {
    labels: Vec<&'a str>,
    score: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    probability: Option<f64>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    confidence: &'a [f32],
}

#[derive(Serialize)]
struct Sentence<'a> {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tokens: Vec<&'a str>,
    #[serde(flatten)]
    best: Labels<'a>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    n_best: Vec<Labels<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    marginals: Vec<BTreeMap<&'a str, f32>>,
}

fn to_json<'a>(tagger: &'a Tagger, tagged: Tagged<'a>) -> serde_json::Result<Vec<Box<RawValue>>> {
    let labels = |labelling: &'a Labelling| Labels {
        labels: labelling.labels.iter().map(|&label| tagger.label(label)).collect(),
        score: labelling.score,
        probability: labelling.probability,
        confidence: &labelling.confidences,
    };
    let sentences =
        tagged.corpus.ranges().zip(tagged.predictions).map(|(tokens, prediction)| Sentence {
            tokens: tokens.filter_map(|token| tagged.corpus.word(token)).collect(),
            marginals: (prediction.marginals().chunks(tagger.labels().len()))
                .map(|row| tagger.labels().zip(row.iter().copied()).collect())
                .collect(),
            best: labels(prediction.best()),
            n_best: prediction
                .labellings()
                .iter()
                .filter(|each| each.probability.is_some())
                .map(labels)
                .collect(),
        });
    sentences.map(|sentence| to_raw_value(&sentence)).collect()
}

pub(super) fn run(arguments: Arguments, context: &Context) -> Result<()> {
    let Arguments { model, data, confidence, marginals, n_best, fixed, unconstrained, corpus } =
        arguments;
    if marginals && !context.json {
        return Err(usage(
            "--marginals needs --json; --confidence gives the probability of each predicted label",
        ));
    }
    let (tagger, reader) = (Tagger::load(model)?, corpus.reader(context));
    let decoding = Decoding::new()
        .confidence(confidence)
        .marginals(marginals)
        .n_best(n_best.map(usize::from))
        .fixed(fixed)
        .unconstrained(unconstrained);
    print(|out| {
        if !context.json {
            let write =
                |text: String| Ok(out.write_all(text.as_bytes()).and_then(|()| out.flush())?);
            return tagger.predict_files(
                &reader,
                &data,
                decoding,
                |tagged| tagged.to_string(),
                write,
            );
        }
        let mut array = JsonArray::default();
        tagger.predict_files(
            &reader,
            &data,
            decoding,
            |tagged| to_json(&tagger, tagged),
            |sentences| {
                sentences?.iter().try_for_each(|sentence| array.push(out, sentence))?;
                anyhow::Ok(out.flush()?)
            },
        )?;
        array.finish(out)
    })
}
