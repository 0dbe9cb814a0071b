//! EM on data drawn from a known model.

use anyhow::Result;
use trellium::gmm_hmm::{Covariance, Em, Hmm, Parameters, Report, Sequences, Shape};
use trellium::plot::{Lines, States};

use crate::reproduce::Section;

const SHAPE: Shape = Shape { states: 3, mixtures: 2, dimensions: 2, covariance: Covariance::Full };
const SEQUENCES: usize = 200;
const LENGTH: usize = 100;
const STEPS: usize = 50;
const SHOWN_FRAMES: usize = 200;

/// States and components are in the order that a fit gives them: by their first mean.
fn truth() -> Result<Hmm> {
    let covariances = [
        (1.0, 0.5, 1.0),
        (0.5, 0.0, 1.5),
        (1.0, -0.4, 0.6),
        (0.7, 0.2, 0.7),
        (1.5, 0.0, 0.5),
        (0.8, -0.5, 1.2),
    ];
    Ok(Hmm::new(Parameters {
        shape: SHAPE,
        start: vec![0.6, 0.3, 0.1],
        transitions: vec![0.92, 0.06, 0.02, 0.04, 0.90, 0.06, 0.10, 0.05, 0.85],
        weights: vec![0.6, 0.4, 0.5, 0.5, 0.3, 0.7],
        means: vec![-4.0, -1.0, -1.0, 2.0, -1.0, -2.0, 2.0, 1.0, 2.0, 4.0, 4.0, -1.0],
        covariances: covariances.into_iter().flat_map(|(xx, xy, yy)| [xx, xy, xy, yy]).collect(),
    })?)
}

pub(super) fn write(page: &mut Section) -> Result<()> {
    let truth = truth()?;
    let (states, values): (Vec<_>, Vec<_>) =
        (0..SEQUENCES as u64).map(|seed| truth.sample(LENGTH, seed)).unzip();
    let data = Sequences::new(values.concat(), SHAPE.dimensions, &[LENGTH; SEQUENCES])?;
    let em = Em::new(SHAPE.states).mixtures(SHAPE.mixtures).textbook();
    let (fit, lone) = (em.fit(&data)?, em.restarts(1).iterations(STEPS).fit(&data)?);
    course(page, &truth, [&fit.report, &lone.report], &data)?;

    page.heading("Recovering known parameters");
    compare(page, truth.parameters(), fit.model.parameters());
    let [fitted, ideal] = [&fit.model, &truth].map(|model| model.decode_all(&data));
    let (fitted, ideal, states) = (fitted?, ideal?, states.concat());
    let share = |path: &[u32]| {
        100.0 * path.iter().zip(&states).filter(|(a, b)| a == b).count() as f64 / path.len() as f64
    };
    page.prose(format_args!(
        "Viterbi with the fitted model finds the true state of {:.1}% of the frames; with the true \
         model, {:.1}%.",
        share(&fitted),
        share(&ideal)
    ));
    let names = ["first column", "second column"].map(String::from);
    let chart =
        States::new(&names, &data.values()[..SHOWN_FRAMES * names.len()], &fitted[..SHOWN_FRAMES]);
    page.figure(
        "hmm-states",
        format_args!("The first {SHOWN_FRAMES} frames, coloured by decoded state."),
        chart.to_svg()?,
    );
    Ok(())
}

/// The likelihood by iteration, of the default fit and of one from a single start.
fn course(
    page: &mut Section,
    truth: &Hmm,
    [fit, lone]: [&Report; 2],
    data: &Sequences,
) -> Result<()> {
    let frames = data.frames() as f64;
    let (mut chart, mut falls) = (Lines::new("Iteration", "Log-likelihood a frame"), 0);
    for (name, report) in [("best start", fit), ("k-means start alone", lone)] {
        let course = [&report.history[..], &[report.log_likelihood]].concat();
        falls += course.windows(2).filter(|pair| pair[1] < pair[0]).count();
        let points = (0..).map(f64::from).zip(course.into_iter().map(|total| total / frames));
        chart = chart.line(name, points);
    }
    let level = truth.log_likelihoods(data)?.iter().sum::<f64>() / frames;
    let end = fit.iterations.max(lone.iterations) as f64;
    let chart = chart.dashed("true parameters", [(0.0, level), (end, level)]);
    page.heading("EM at work");
    page.prose(format_args!(
        "We draw {SEQUENCES} sequences of {LENGTH} frames from a known model with 3 states, 2 \
         components a state and 2 columns, and fit a model of that size to the frames alone. A \
         step raises Q, which cannot lower the likelihood: below, it falls in {falls} of {} steps. \
         But EM only climbs the nearest hill. Clustering the frames by k-means ignores their order, \
         and can pair the components wrongly, so by default a fit tries {} different starts. The \
         best ends at {:.4} a frame, where the true parameters score {level:.4}.",
        fit.iterations + lone.iterations,
        Em::RESTARTS,
        fit.log_likelihood / frames
    ));
    page.figure(
        "hmm-likelihood",
        "The log-likelihood by iteration, from two starts.",
        chart.to_svg()?,
    );
    Ok(())
}

fn compare(page: &mut Section, truth: &Parameters, fitted: &Parameters) {
    let number = |value: &f64| format!("{value:.2}").replace("-0.00", "0.00");
    let list = |values: &[f64]| values.iter().map(number).collect::<Vec<_>>().join(", ");
    let components = (0..SHAPE.components()).flat_map(|c| {
        [("true", truth), ("fitted", fitted)].map(|(name, model)| {
            let place = [c / SHAPE.mixtures, c % SHAPE.mixtures].map(|number| number.to_string());
            let covariance = [0, 1, 3].map(|at| model.covariances[4 * c + at]);
            let values = [&model.weights[c..=c], &model.means[2 * c..][..2], &covariance].concat();
            [&place[..], &[name.to_owned()], &values.iter().map(number).collect::<Vec<_>>()]
                .concat()
        })
    });
    page.table(
        "hmm-components",
        "True and fitted components: weights, means and covariances.",
        ["State", "Component", "Model", "b", "μ₁", "μ₂", "Σ₁₁", "Σ₁₂", "Σ₂₂"],
        components,
    );
    let from = |state: usize| {
        let [truth, fitted] = [truth, fitted].map(|p| list(&p.transitions[3 * state..][..3]));
        [format!("state {state}"), truth, fitted]
    };
    let start = ["the start".to_owned(), list(&truth.start), list(&fitted.start)];
    page.table(
        "hmm-transitions",
        "True and fitted probabilities of going to states 0, 1 and 2.",
        ["From", "True", "Fitted"],
        [start].into_iter().chain((0..SHAPE.states).map(from)),
    );
    let gap =
        |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
    let (means, transitions) =
        (gap(&truth.means, &fitted.means), gap(&truth.transitions, &fitted.transitions));
    page.prose(format_args!(
        "No mean is off by more than {means:.3}, and no transition probability by more than \
         {transitions:.3}. The start probabilities are less sure, since each sequence shows only one start."
    ));
    page.headline("GMM-HMM: largest error of a recovered mean", format_args!("{means:.3}"));
}
