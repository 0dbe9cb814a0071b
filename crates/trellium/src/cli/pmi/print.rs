//! What `trellium pmi` prints.

use std::io::Write;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};
use trellium::counts::{Association, Counts, Keyword, Phrase};

use crate::cli::text_table::{TextTable, visible};
use crate::cli::{Context, output};

pub(super) fn summary(counts: &Counts, context: &Context) -> Result<()> {
    let (words, pairs) = (counts.words().len(), counts.distinct_pairs());
    let information = counts.mutual_information()?;
    let keys = json!({
        "total": counts.total(),
        "distinct_words": words,
        "distinct_pairs": pairs,
        "mutual_information": information,
    });
    context.print(&keys, |out| {
        writeln!(out, "{} of {}", counts.pairing(), counts.splitting())?;
        writeln!(
            out,
            "N = {}, with {words} distinct words and {pairs} distinct pairs",
            counts.total()
        )?;
        if let Some(bits) = information {
            writeln!(out, "mutual information {bits:.4} bits")?;
        }
        Ok(())
    })
}

pub(super) fn phrases(phrases: &[Phrase], context: &Context) -> Result<()> {
    let keys = phrases.iter().map(|own| json!({ "words": own.words, "count": own.count, "score": own.score, "expected": own.expected }));
    context.print(&Value::from_iter(keys), |out| {
        let mut table = TextTable::new(["phrase", "count", "score"]);
        phrases.iter().for_each(|own| {
            table.row([own.words.join(" "), own.count.to_string(), format!("{:.4}", own.score)])
        });
        Ok(write!(out, "{table}")?)
    })
}

pub(super) fn keywords(keywords: &[Keyword], context: &Context) -> Result<()> {
    let keys = keywords.iter().map(|own| json!({ "word": own.word, "count": own.counts[0], "reference_count": own.counts[1], "score": own.score }));
    context.print(&Value::from_iter(keys), |out| {
        let mut table = TextTable::new(["word", "count", "reference_count", "score"]);
        for Keyword { word, counts: [count, reference], score } in keywords {
            table.row([
                word.to_string(),
                count.to_string(),
                reference.to_string(),
                format!("{score:.4}"),
            ]);
        }
        Ok(write!(out, "{table}")?)
    })
}

#[derive(Serialize)]
struct Line<'a> {
    first: &'a str,
    second: &'a str,
    count: u64,
    score: f64,
    first_count: u64,
    second_count: u64,
    total: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    smoothed_second_count: Option<f64>,
}

pub(super) fn pairs(pairs: &[Association], context: &Context) -> Result<()> {
    let line = |index: usize| {
        let Association { first, second, counts, smoothed_second, score } = pairs[index];
        let (first_count, second_count) = (counts.first(), counts.second());
        let (count, total) = (counts.joint(), counts.total());
        Line {
            first,
            second,
            count,
            score,
            first_count,
            second_count,
            total,
            smoothed_second_count: smoothed_second,
        }
    };
    output::print(|out| match context.json {
        true => output::write_json_array(out, pairs.len(), |index| Ok(line(index))),
        false => write_table(out, pairs.len(), line),
    })
}

/// There may be millions of lines, so they are formatted in parallel and never held.
fn write_table<'a>(
    out: &mut (impl Write + Send),
    count: usize,
    line: impl Fn(usize) -> Line<'a> + Sync,
) -> Result<()> {
    const WIDEST: usize = 20;
    let (mut left, mut right, mut largest, mut most) = ("first".len(), "second".len(), 0.0_f64, 0);
    for line in (0..count).map(&line) {
        left = left.max(line.first.chars().count().min(WIDEST));
        right = right.max(line.second.chars().count().min(WIDEST));
        (largest, most) = (largest.max(line.score.abs()), most.max(line.total));
    }
    let digits = if largest < 0.1 { 8 } else { 4 };
    let (scores, counts) = (format!("-{largest:.digits$}").len(), most.to_string().len().max(5));
    let is_smoothed = count > 0 && line(0).smoothed_second_count.is_some();
    write!(
        out,
        "{:left$}  {:right$}  {:>counts$}  {:>scores$}",
        "first", "second", "count", "score"
    )?;
    let smoothed = if is_smoothed { "  smoothed_second_count" } else { "" };
    writeln!(out, "  first_count  second_count  {:>counts$}{smoothed}", "total")?;
    output::write_in_parallel(out, count, |run, bytes| {
        run.map(&line).try_for_each(|line| {
            let Line { count, score, first_count, second_count, total, .. } = line;
            write!(bytes, "{:left$}  {:right$}", visible(line.first), visible(line.second))?;
            write!(bytes, "  {count:counts$}  {score:scores$.digits$}")?;
            write!(bytes, "  {first_count:11}  {second_count:12}  {total:counts$}")?;
            line.smoothed_second_count
                .iter()
                .try_for_each(|count| write!(bytes, "  {count:21.4}"))?;
            Ok(writeln!(bytes)?)
        })
    })
}
