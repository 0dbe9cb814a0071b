//! The same study on real sentences, with tags from Trellium's tagger.

use anyhow::{Context, Result};
use rayon::prelude::*;
use trellium::io::{TableOptions, Text};
use trellium::tagger::{Corpus, Perceptron, Tagger, Training};
use trellium::text::{Vocabulary, Words};

use super::study::{
    FIRST_WORD, NN, SENSES, Use, VB, accuracy_row, expected_right, train, with_errors,
};
use crate::reproduce::{Inputs, Section};

const FOLDS: usize = 5;
const PENALTY: f64 = 1.0;

/// The uses of *plant* with SemCor's tags and with the tagger's, and the fold of each.
#[derive(Default)]
struct Data {
    correct: Vec<Use>,
    automatic: Vec<Use>,
    folds: Vec<usize>,
}

fn tagger(inputs: &Inputs) -> Result<Tagger> {
    let mut corpus = Corpus::new();
    for sentence in crate::read(&inputs.dataset("pos/train.txt"))?.split("\n\n") {
        let tokens = sentence.lines().filter_map(|line| line.split_once('\t'));
        // The first two letters of a Penn tag give the part of speech.
        let (words, tags): (Vec<_>, Vec<_>) =
            tokens.map(|(word, tag)| (word, tag.get(..2).unwrap_or(tag))).unzip();
        if !words.is_empty() {
            corpus.push(&words, &tags)?;
        }
    }
    Ok(Training::new().trainer(Perceptron::new().epochs(5)).fit(&corpus)?.model)
}

fn read(inputs: &Inputs) -> Result<Data> {
    let table = TableOptions::new().read(Text::from_path(inputs.dataset("plant.csv"), None)?)?;
    let find = |name| table.header().find(name);
    let (sense, document, position, text) =
        (find("sense")?, find("document")?, find("position")?, find("text")?);
    let tagger = tagger(inputs)?;
    let (mut worker, mut splitter) = (tagger.worker(), Words::new());
    let (mut data, mut vocabulary, mut documents) =
        (Data::default(), Vocabulary::new(), Vocabulary::new());
    for row in table.rows() {
        let sense =
            SENSES.iter().position(|&name| name == row.cell(sense)).context("an unknown sense")?;
        let mut tokens: Vec<&str> = row.cell(text).split(' ').collect();
        let position: usize = row.cell(position).parse()?;
        let is_verb = *worker.tag(&tokens)?.get(position).context("no such token")? == "VB";
        // The target's own form, such as "planted", would give its tag away.
        tokens.remove(position);
        let mut words = Vec::new();
        splitter.split(&tokens.join(" "), |word| words.push(FIRST_WORD + vocabulary.intern(word)));
        words.sort_unstable();
        words.dedup();
        let correct = Use::new(sense as u32, words);
        data.automatic.push(Use { tag: if is_verb { VB } else { NN }, ..correct.clone() });
        data.correct.push(correct);
        data.folds.push(documents.intern(row.cell(document)) as usize % FOLDS);
    }
    Ok(data)
}

impl Data {
    /// The cross-validated accuracy of the four models. Those trained on automatic tags see
    /// `noisy`; all are tested on `test`, with tags flipped at `rate`.
    fn accuracies(&self, noisy: &[Use], test: &[Use], rate: f64) -> Result<Vec<f64>> {
        let part = |uses: &[Use], fold: usize, is_held_out: bool| -> Vec<Use> {
            let chosen =
                uses.iter().zip(&self.folds).filter(|&(_, &of)| (of == fold) == is_held_out);
            chosen.map(|(one, _)| one.clone()).collect()
        };
        let accuracy = |(training, l2): (&[Use], f64)| {
            let right = |fold| {
                expected_right(
                    &train(&part(training, fold, false), l2)?,
                    &part(test, fold, true),
                    rate,
                )
            };
            Ok(100.0 * (0..FOLDS).map(right).sum::<Result<f64>>()? / test.len() as f64)
        };
        let correct = &self.correct[..];
        [(correct, 0.0), (noisy, 0.0), (correct, PENALTY), (noisy, PENALTY)]
            .into_par_iter()
            .map(accuracy)
            .collect()
    }
}

pub(super) fn write(inputs: &Inputs, page: &mut Section) -> Result<()> {
    page.heading("The same study on real sentences");
    let data = read(inputs)?;
    let Data { correct, automatic, .. } = &data;
    let (mut rows, mut by_rate) = (Vec::new(), Vec::new());
    for percent in [0, 10, 20, 30] {
        let rate = f64::from(percent) / 100.0;
        let accuracies = data.accuracies(&with_errors(correct, rate), correct, rate)?;
        rows.push(accuracy_row(format!("{percent}% wrong at random"), &accuracies));
        by_rate.push(accuracies);
    }
    let wrong = correct.iter().zip(automatic).filter(|(a, b)| a.tag != b.tag).count();
    let tagged = data.accuracies(automatic, automatic, 0.0)?;
    rows.push(accuracy_row(format!("From the tagger ({wrong} wrong)"), &tagged));

    let count = |sense| correct.iter().filter(|one| one.sense == sense).count();
    let uses = correct.len();
    page.prose(format!(
        "SemCor has {uses} uses of *plant* in these senses: {} flora, {} verb and {} factory. The \
         features are the target's tag and the other words of its sentence. Accuracy is by \
         {FOLDS}-fold cross-validation, with each document kept in one fold, and the L2 penalty is the \
         default, {PENALTY}. The tagger is Trellium's perceptron, trained on MASC.",
        count(0), count(1), count(2),
    ));
    let header =
        ["Tags at test time", "Plain", "Trained on automatic tags", "Regularised", "Both remedies"];
    page.table("plant-semcor", "Cross-validated accuracy on SemCor.", header, rows);
    let loss = |model: usize| by_rate[0][model] - by_rate[by_rate.len() - 1][model];
    page.prose(format!(
        "From correct tags to 30% wrong, the plain model loses {:.1} points, the one trained on \
         automatic tags {:.1}, and the regularised one {:.1}. But no model is far from the {:.1}% of \
         always answering *factory*: so few sentences teach little about the words of a new \
         document. A remedy can only shift trust from the tag to the context, and here the context \
         has little to give, so the penalty weakens the one useful feature. One sentence is {:.1} \
         points, and small differences mean nothing.",
        loss(0), loss(1), loss(2),
        100.0 * count(2) as f64 / uses as f64,
        100.0 / uses as f64,
    ));
    page.headline(
        "Sense accuracy on SemCor, our tags",
        format!(
            "{:.1}% plain, {:.1}% trained on them, {:.1}% regularised",
            tagged[0], tagged[1], tagged[2]
        ),
    );
    Ok(())
}
