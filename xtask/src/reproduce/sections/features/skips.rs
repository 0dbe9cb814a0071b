//! Features that break the chain.

use std::time::Instant;

use anyhow::Result;
use rayon::prelude::*;
use trellium::tagger::{Perceptron, Skip, SkipChain};

use crate::reproduce::Section;
use crate::reproduce::sections::tagging::data::{Data, Difference, error};

const EPOCHS: usize = 10;
const MODELS: [(&str, &[Skip]); 4] = [
    ("Chain", &[]),
    ("+ repeats", &[Skip::Repeat]),
    ("+ two apart", &[Skip::TwoApart]),
    ("+ both", &[Skip::Repeat, Skip::TwoApart]),
];

/// The result of `work` on one thread, and the lesser of two timings: other sections run meanwhile.
fn timed<T: Send>(work: impl Fn() -> T + Sync) -> Result<(T, f64)> {
    let run = || {
        let started = Instant::now();
        (work(), started.elapsed().as_secs_f64())
    };
    let alone = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    let ((result, first), (_, second)) = alone.install(|| (run(), run()));
    Ok((result, first.min(second)))
}

pub(super) fn write(data: &Data, extra: &str, page: &mut Section) -> Result<()> {
    let templates = data.templates(extra)?;
    let run = |(_, skips): &(&str, &[Skip])| {
        let tagger = SkipChain::new(skips)
            .perceptron(Perceptron::new().epochs(EPOCHS))
            .fit(&templates, &data.train)?;
        let (solutions, seconds) = timed(|| tagger.predict(&data.test))?;
        let solutions = solutions?;
        let passes = solutions.iter().map(|solution| solution.history.len()).sum::<usize>() as f64
            / solutions.len() as f64;
        let (scores, proved) = tagger.score(&data.test, &solutions)?;
        Ok((scores, 100.0 * proved as f64 / solutions.len() as f64, passes, seconds))
    };
    let runs: Vec<_> = MODELS.par_iter().rev().with_max_len(1).map(run).collect::<Result<_>>()?;
    let runs: Vec<_> = runs.into_iter().rev().collect();
    let (chain, both) = (&runs[0], &runs[MODELS.len() - 1]);

    page.heading("Features that break the chain");
    page.prose(format_args!(
        "Skip edges join a word to its next repeat in the sentence, or a token to the next but one. Each kind has a learned weight for every pair of tags. \
         The graph now has cycles, so Viterbi no longer applies. MPLP lowers an upper bound on the best score, and a labelling that reaches the bound is proved the best. \
         The same perceptron loop trains all four models, for {EPOCHS} shuffled epochs on the full feature set, with MPLP as its decoder."
    ));
    let rows = MODELS.iter().zip(&runs).map(|((name, skips), (scores, proved, passes, _))| {
        let change =
            (!skips.is_empty()).then(|| Difference::between(scores, &chain.0, &data.test).cells());
        let cells = [(*name).to_owned(), format!("{:.2}", error(scores))]
            .into_iter()
            .chain(change.unwrap_or_default());
        cells.chain([format!("{proved:.1}"), format!("{passes:.2}")])
    });
    let header = [
        "Graph",
        "Test error (%)",
        "Change (points)",
        "95% interval",
        "Sentences proved optimal (%)",
        "MPLP passes a sentence",
    ];
    page.table("features-skip-edges", "Skip edges against the plain chain.", header, rows);
    let [repeats, two_apart, together] =
        [1, 2, 3].map(|model| Difference::between(&runs[model].0, &chain.0, &data.test).verdict());
    page.prose(format_args!(
        "Against the chain, edges between repeats give **{repeats}**, edges two apart give **{two_apart}**, and both together give **{together}**. \
         The intervals cover the choice of test sentences but not the order of training, so small gains deserve caution. \
         Features of the neighbouring words already carry much of what such edges could add.\n\n\
         With both kinds, MPLP proves {:.1}% of the test sentences optimal. The price is time: {:.1} passes over twice the edges where a chain needs one, which in this run made tagging about {:.0} times as slow.",
        both.1, both.2, both.3 / chain.3,
    ));
    page.headline(
        "Skip edges: test error, sentences proved optimal",
        format_args!("{:.2}% (chain {:.2}%), {:.1}%", error(&both.0), error(&chain.0), both.1),
    );
    Ok(())
}
