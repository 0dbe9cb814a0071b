//! `trellium tagger predict`.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use trellium::tagger::{Decoding, Labelling, Span, Tagged, Tagger};

use super::{CorpusArguments, DecodingArguments};
use crate::cli::output::{JsonArray, print};
use crate::cli::{Context, usage};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  echo 'Time flies like an arrow.' | trellium tagger predict pos.model - --confidence
  trellium tagger predict pos.model docs --format prose --spans
  trellium tagger predict pos.model datasets/pos/test.txt --n-best 3
  echo 'Time/_ flies/VBZ like/_ an/_ arrow/_' | trellium tagger predict pos.model - --fixed")]
pub(super) struct Arguments {
    /// A saved tagger
    model: PathBuf,
    /// Files in any format, labelled or not, or plain text with a sentence a line; with --format prose, documents and folders
    #[arg(default_value = "-")]
    data: Vec<PathBuf>,
    /// Write a CSV row for each entity: file,line,start,end,type,text
    #[arg(long, conflicts_with_all = ["n_best", "marginals"])]
    spans: bool,
    /// Write CoNLL-U, with `# text` and `SpaceAfter=No`
    #[arg(long, conflicts_with_all = ["n_best", "marginals", "spans"])]
    conllu: bool,
    /// Give the probability of each label, and of each whole span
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
    #[command(flatten)]
    decoding: DecodingArguments,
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
struct Entity<'a> {
    start: usize,
    end: usize,
    #[serde(rename = "type")]
    kind: &'a str,
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    confidence: Option<f32>,
}

/// Where a sentence lies in its text.
#[derive(Serialize)]
struct Place<'a> {
    file: &'a str,
    line: Option<usize>,
    offsets: Vec<[usize; 2]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    spans: Option<Vec<Entity<'a>>>,
}

#[derive(Serialize)]
struct Sentence<'a> {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tokens: Vec<&'a str>,
    #[serde(flatten)]
    best: Labels<'a>,
    #[serde(flatten)]
    place: Option<Place<'a>>,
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
    let (corpus, file, marks_spans) =
        (tagged.corpus, &tagged.source().to_string(), tagger.marks_spans());
    let place = |first: usize, spans: &'a [Span], offsets: Vec<[usize; 2]>| {
        let entity = |Span { kind, tokens, confidence, .. }: &'a Span| Entity {
            start: offsets[tokens.start][0],
            end: offsets[tokens.end - 1][1],
            kind,
            text: corpus.phrase(first + tokens.start..first + tokens.end),
            confidence: *confidence,
        };
        let spans = marks_spans.then(|| spans.iter().map(entity).collect());
        Place { file, line: corpus.line(first), offsets, spans }
    };
    let sentences = corpus.ranges().zip(tagged.predictions).zip(corpus.offsets()).map(
        |((tokens, prediction), offsets)| Sentence {
            place: (!offsets.is_empty()).then(|| place(tokens.start, prediction.spans(), offsets)),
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
        },
    );
    sentences.map(|sentence| to_raw_value(&sentence)).collect()
}

pub(super) fn run(arguments: Arguments, context: &Context) -> Result<()> {
    let Arguments {
        model,
        data,
        spans,
        conllu,
        confidence,
        marginals,
        n_best,
        fixed,
        decoding,
        corpus,
    } = arguments;
    if marginals && !context.json {
        return Err(usage(
            "--marginals needs --json; --confidence gives the probability of each predicted label",
        ));
    }
    if conllu && context.json {
        return Err(usage("--conllu and --json are two forms of output; choose one"));
    }
    let (tagger, reader) = (Tagger::load(model)?, corpus.reader(context));
    let decoding = decoding
        .decoding()
        .confidence(confidence)
        .marginals(marginals)
        .n_best(n_best.map(usize::from))
        .fixed(fixed)
        .spans(if context.json { tagger.marks_spans() } else { spans });
    print(|out| {
        if !context.json {
            if spans {
                writeln!(
                    out,
                    "{}{}",
                    Tagged::SPAN_COLUMNS,
                    if confidence { ",confidence" } else { "" }
                )?;
            }
            let render = |tagged: Tagged<'_>| match (spans, conllu) {
                (true, _) => tagged.span_rows(),
                (_, true) => tagged.conllu(),
                _ => tagged.to_string(),
            };
            let write =
                |text: String| Ok(out.write_all(text.as_bytes()).and_then(|()| out.flush())?);
            return tagger.predict_files(&reader, &data, decoding, render, write);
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
