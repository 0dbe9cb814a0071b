//! The structured SVM, beside the perceptron and the CRF.

use anyhow::{Context, Result};
use rayon::prelude::*;
use trellium::plot::Lines;
use trellium::tagger::{Crf, Evaluation, Ssvm, Tagger};

use super::tagging::data::{Data, Difference, SENTENCES, error, score, sheet_perceptron};
use crate::reproduce::{Inputs, Section};

pub(super) const TITLE: &str = "The structured SVM";

/// The sentences before the 100 that are held out.
const FITTED: usize = SENTENCES - 100;
const GRID: [f64; 7] = [10.0, 30.0, 100.0, 300.0, 1000.0, 3000.0, 10_000.0];
const SIZES: [usize; 4] = [100, 250, 500, SENTENCES];

#[derive(Clone, Copy, PartialEq)]
enum Learner {
    Ssvm,
    Crf,
    Perceptron,
}

impl Learner {
    const ALL: [Self; 3] = [Self::Ssvm, Self::Crf, Self::Perceptron];

    fn name(self) -> &'static str {
        ["SVM", "CRF", "Perceptron"][self as usize]
    }

    fn fit(self, data: &Data, l2: f64, sentences: usize) -> Result<Tagger> {
        let fit = match self {
            Self::Ssvm => data.fit(Ssvm::new().l2(l2).tolerance(0.03), "", 0..sentences),
            Self::Crf => data.fit(Crf::new().l2(l2).tolerance(1e-3), "", 0..sentences),
            Self::Perceptron => data.fit(sheet_perceptron(), "", 0..sentences),
        };
        Ok(fit?.0)
    }
}

pub(super) fn write(inputs: &Inputs, page: &mut Section) -> Result<()> {
    let data = Data::read(inputs)?;
    let chosen = choose(&data, page)?;
    compare(&data, chosen, page)
}

/// Returns the best C for the SVM and for the CRF.
fn choose(data: &Data, page: &mut Section) -> Result<[f64; 2]> {
    let held_out = data.train.select(FITTED..SENTENCES);
    let errors = |learner: Learner| -> Result<Vec<f64>> {
        GRID.par_iter()
            .with_max_len(1)
            .map(|c| Ok(error(&score(&learner.fit(data, FITTED as f64 / c, FITTED)?, &held_out)?)))
            .collect()
    };
    let (svm, crf) = rayon::join(|| errors(Learner::Ssvm), || errors(Learner::Crf));
    let (svm, crf) = (svm?, crf?);
    let best = |errors: &[f64]| {
        GRID.into_iter()
            .zip(errors)
            .min_by(|a, b| a.1.total_cmp(b.1))
            .map(|(c, _)| c)
            .context("the grid is empty")
    };
    let chosen = [best(&svm)?, best(&crf)?];

    page.heading("Choosing C");
    page.question("Train a structured SVM, with C chosen on the last 100 training sentences, and compare it with the perceptron.");
    page.prose("The SVM asks the true tags to beat every other sequence by the number of tags in which they differ, Δ. With n sentences, it minimises");
    page.formula(
        "½‖w‖^{2} + (C/n) Σ_{i} max_{y} [Δ(y_{i}, y) + w·f(x_{i}, y) − w·f(x_{i}, y_{i})]",
    );
    page.prose(format_args!(
        "The maximum is Viterbi with 1 added to each wrong tag. We solve the dual by block-coordinate pairwise Frank-Wolfe, and stop when the duality gap proves the objective within 3% of its minimum. \
         A CRF has the same form, with −log P(y_{{i}} | x_{{i}}) in place of the maximum, so it gets its own C in the same way. Both train on the first {FITTED} sentences and the five features. Trellium's `l2` is n/C."
    ));
    let chart = Lines::new("C", "Held-out tokens wrong (%)")
        .line("SVM", GRID.into_iter().zip(svm.clone()))
        .line("CRF", GRID.into_iter().zip(crf.clone()));
    page.figure(
        "ssvm-choice-of-c",
        "Error on the 100 held-out sentences, by C.",
        chart.log_x().to_svg()?,
    );
    let row = |(index, c): (usize, f64)| {
        [
            c.to_string(),
            format!("{:.2}", FITTED as f64 / c),
            format!("{:.2}", svm[index]),
            format!("{:.2}", crf[index]),
        ]
    };
    page.table(
        "ssvm-choice-of-c",
        "Held-out error by C.",
        ["C", "l2", "SVM (%)", "CRF (%)"],
        GRID.into_iter().enumerate().map(row),
    );
    page.prose(format_args!(
        "The SVM does best at **C = {}**, and the CRF at C = {}. A small C holds the weights near 0 and underfits. Past that the curves are flat: one token is {:.2} points here, so neighbouring values of C are hard to tell apart.",
        chosen[0], chosen[1], 100.0 / held_out.tokens() as f64
    ));
    Ok(chosen)
}

fn compare(data: &Data, chosen: [f64; 2], page: &mut Section) -> Result<()> {
    let curve = |learner: &Learner| -> Result<Vec<Evaluation>> {
        let l2 = chosen.get(*learner as usize).map_or(0.0, |c| FITTED as f64 / c);
        SIZES
            .par_iter()
            .with_max_len(1)
            .map(|&size| score(&learner.fit(data, l2, size)?, &data.test))
            .collect()
    };
    let curves: Vec<_> = Learner::ALL.par_iter().map(curve).collect::<Result<_>>()?;
    let last = |learner: Learner| &curves[learner as usize][SIZES.len() - 1];

    page.heading("SVM, CRF and perceptron");
    page.prose("All three use the same five features and the same test sentences. The SVM and the CRF keep the `l2` chosen above at every size.");
    let mut chart = Lines::new("Training sentences", "Test tokens wrong (%)");
    for (learner, curve) in Learner::ALL.iter().zip(&curves) {
        chart = chart.line(
            learner.name(),
            SIZES.iter().zip(curve).map(|(&size, scores)| (size as f64, error(scores))),
        );
    }
    page.figure("ssvm-learning-curves", "Test error of the three trainers.", chart.to_svg()?);
    let row = |(index, size): (usize, usize)| {
        [size.to_string()]
            .into_iter()
            .chain(curves.iter().map(move |curve| format!("{:.2}", error(&curve[index]))))
    };
    page.table(
        "ssvm-learning-curves",
        "Test error by training size.",
        ["Sentences", "SVM (%)", "CRF (%)", "Perceptron (%)"],
        SIZES.into_iter().enumerate().map(row),
    );

    let pairs = [
        (Learner::Ssvm, Learner::Perceptron),
        (Learner::Crf, Learner::Perceptron),
        (Learner::Ssvm, Learner::Crf),
    ];
    let differences =
        pairs.map(|(first, second)| Difference::between(last(first), last(second), &data.test));
    let rows = pairs.iter().zip(&differences).map(|((first, second), difference)| {
        [format!("{} − {}", first.name(), second.name())]
            .into_iter()
            .chain(difference.cells())
            .chain([difference.verdict().to_owned()])
    });
    let caption = format!(
        "Differences in test error with {SENTENCES} training sentences. The intervals come from {} paired resamples of the test sentences.",
        Difference::RESAMPLES
    );
    page.table(
        "ssvm-differences",
        caption,
        ["Pair", "Difference (points)", "95% interval", "The first has"],
        rows,
    );

    let [svm, crf, perceptron] = Learner::ALL.map(|learner| error(last(learner)));
    let spread = svm.max(crf).max(perceptron) - svm.min(crf).min(perceptron);
    page.prose(format_args!(
        "With all the data the SVM gets **{svm:.2}%** of the test tokens wrong, the perceptron {perceptron:.2}% and the CRF {crf:.2}%. Against the perceptron, the SVM has {}. \
         The three lie within {spread:.2} points: on these features the choice of trainer matters far less than the amount of data, or than the features of the next section.",
        differences[0].verdict()
    ));
    page.answer(
        "P2d",
        format_args!(
            "C = {}; test error {svm:.2}% against the perceptron's {perceptron:.2}%: {}",
            chosen[0],
            differences[0].verdict()
        ),
    );
    page.headline(
        "Test error: SVM, CRF, perceptron",
        format_args!("{svm:.2}%, {crf:.2}%, {perceptron:.2}%"),
    );
    Ok(())
}
