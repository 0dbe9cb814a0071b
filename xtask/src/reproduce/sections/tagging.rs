//! Part-of-speech tagging with the averaged perceptron.

pub(super) mod data;

use anyhow::Result;
use rayon::prelude::*;
use trellium::plot::Lines;
use trellium::tagger::Evaluation;

use self::data::{Data, GROUPS, SENTENCES, error, score, sheet_perceptron};
use crate::reproduce::{Inputs, Section};

pub(super) const TITLE: &str = "Part-of-speech tagging with the averaged perceptron";

/// One point of the learning curve.
struct Run {
    sentences: usize,
    parameters: usize,
    train: Evaluation,
    test: Evaluation,
}

pub(super) fn write(inputs: &Inputs, page: &mut Section) -> Result<()> {
    let data = Data::read(inputs)?;
    let run = |sentences| {
        let (tagger, parameters) = data.fit(sheet_perceptron(), "", 0..sentences)?;
        let (train, test) =
            (score(&tagger, &data.train.select(0..sentences))?, score(&tagger, &data.test)?);
        Ok(Run { sentences, parameters, train, test })
    };
    let runs: Vec<Run> =
        (1..=SENTENCES / 100).into_par_iter().map(|step| run(100 * step)).collect::<Result<_>>()?;
    algorithm(inputs, &data, runs[runs.len() - 1].parameters, page);
    smallest(&runs[0], page);
    curve(&runs, page)
}

fn algorithm(inputs: &Inputs, data: &Data, parameters: usize, page: &mut Section) {
    page.heading("The algorithm and the data");
    page.question("Implement the averaged structured perceptron for a chain of tags.");
    page.prose("The tagger predicts the tags with the highest total score, by Viterbi. After each sentence it moves the weights toward the true tags and away from the predicted ones, and it returns the average of the weights over all N·T steps:");
    page.formula("ŷ = arg max_{y} w·f(x, y)\nw ← w + f(x, y) − f(x, ŷ)\naverage = w − (Σ_{s} s·δ_{s}) / (N·T)");
    page.prose(format_args!(
        "The last line is how `Perceptron::learn` averages: a change δ made after s steps is missing from s of them, so a step costs nothing for the weights that it leaves alone. \
         Each of the {} tag groups has a weight for every value of five features (a bias, an initial capital, all capitals, and the 200 commonest two-letter prefixes and suffixes, each with one more value for the rest) and for every following tag. That makes **{parameters} parameters**. All runs here make T = 50 passes in file order.",
        GROUPS.len()
    ));
    page.answer(
        "P2a",
        format_args!("Viterbi, the perceptron update and a lazy average; {parameters} parameters"),
    );
    let sizes = format!(
        "{} training sentences ({} tokens) and {} test sentences ({} tokens)",
        data.train.sentences(),
        data.train.tokens(),
        data.test.sentences(),
        data.test.tokens()
    );
    if inputs.pos_data.is_some() {
        return page
            .prose(format_args!("The data are the files given with `--pos-data`: {sizes}."));
    }
    page.prose(format_args!(
        "The problem set's own files are not published with it, so **these error rates come from a stand-in corpus**: {sizes} of edited American English from MASC, with no document in both. \
         Its tags hold visible errors, which count against every tagger alike. `--pos-data DIR` runs the same study on the course's files."
    ));
    let rows = (1..)
        .zip(GROUPS)
        .map(|(id, (name, tags)): (u32, _)| [id.to_string(), name.to_owned(), tags.to_owned()]);
    page.table(
        "tagging-groups",
        "How the Penn tags are grouped.",
        ["TagID", "Group", "Penn tags"],
        rows,
    );
}

fn smallest(run: &Run, page: &mut Section) {
    let Run { sentences, parameters, train, test } = run;
    let (train_error, test_error) = (error(train), error(test));
    let percent = |accuracy: Option<f64>| 100.0 * (1.0 - accuracy.unwrap_or(1.0));
    page.heading("Training error and test error");
    page.question("Train on the first 100 sentences. What share of tokens is wrong on those sentences and on the 1,000 test sentences, and why do the two differ?");
    page.prose(format_args!(
        "The tagger gets **{train_error:.2}%** of its training tokens wrong, and **{test_error:.2}%** of the test tokens. It overfits. With {parameters} weights and only {} training tokens, many prefixes and suffixes occur in a single word, and their weights memorise that word's tag. \
         New text breaks those accidents: {:.0}% of the test tokens are words that training never showed, and {:.1}% of those are wrong, against {:.1}% of the known words. \
         Training error stays above 0 because the five features cannot tell some words apart.",
        train.confusion.total(),
        100.0 * test.unknown.tokens as f64 / test.confusion.total() as f64,
        percent(test.unknown.accuracy()),
        percent(test.known.accuracy()),
    ));
    let summary = format!("{train_error:.2}% training, {test_error:.2}% test");
    page.answer("P2b", format_args!("{summary}: the tagger overfits"));
    page.headline(format_args!("Perceptron: error with {sentences} sentences"), summary);
}

fn curve(runs: &[Run], page: &mut Section) -> Result<()> {
    page.heading("The learning curve");
    page.question(
        "Repeat this with the first 100, 200 … 1,000 training sentences, and plot the test error.",
    );
    let points = |part: fn(&Run) -> &Evaluation| {
        runs.iter().map(move |run| (run.sentences as f64, error(part(run))))
    };
    let chart = Lines::new("Training sentences", "Tokens wrong (%)")
        .line("Test", points(|run| &run.test))
        .line("Training", points(|run| &run.train));
    page.figure(
        "tagging-learning-curve",
        "Error by the amount of training data.",
        chart.including_zero().to_svg()?,
    );
    let cells = |part: &Evaluation| {
        [
            part.confusion.errors().to_string(),
            part.confusion.total().to_string(),
            format!("{:.2}", error(part)),
        ]
    };
    page.table(
        "tagging-learning-curve",
        "The counts behind the curve.",
        [
            "Sentences",
            "Training errors",
            "Training tokens",
            "Training error (%)",
            "Test errors",
            "Test tokens",
            "Test error (%)",
        ],
        runs.iter().map(|run| {
            [run.sentences.to_string()].into_iter().chain(cells(&run.train)).chain(cells(&run.test))
        }),
    );
    let [first, middle, last] = [0, runs.len() / 2 - 1, runs.len() - 1].map(|index| &runs[index]);
    let [start, halfway, end] = [first, middle, last].map(|run| error(&run.test));
    page.prose(format_args!(
        "Test error goes from {start:.2}% to {halfway:.2}% at {} sentences, and only to **{end:.2}%** at {}. Training error moves the other way, from {:.2}% to {:.2}%, because more tokens are harder to memorise. \
         As the curves close in on each other, more data helps less: the limit is now the features.",
        middle.sentences, last.sentences, error(&first.train), error(&last.train),
    ));
    page.answer("P2c", format_args!("Test error goes from {start:.2}% to {end:.2}%, and flattens"));
    page.headline(
        format_args!("Perceptron: test error with {} sentences", last.sentences),
        format_args!("{end:.2}%"),
    );
    Ok(())
}
