//! Log-linear models of word senses.

mod generated;
mod semcor;
mod study;

use anyhow::Result;
use trellium::loglinear::{Features, Model};

use crate::reproduce::{Inputs, Section};
use study::SENSES;

pub(super) const TITLE: &str = "Log-linear models of word senses";

pub(super) fn write(inputs: &Inputs, page: &mut Section) -> Result<()> {
    linearity(page);
    given_weights(page)?;
    generated::divergence(page)?;
    generated::wrong_tags(page)?;
    semcor::write(inputs, page)
}

fn linearity(page: &mut Section) {
    page.heading("Why the model is log-linear");
    page.question("Simplify log P(y | x) for logistic regression. Where does the name come from?");
    page.formula(
        "P(y | x) = exp(w · f(x, y)) / Z(x),   Z(x) = Σ_{y′} exp(w · f(x, y′))\n\
         log P(y | x) = w · f(x, y) − log Z(x)",
    );
    page.prose(
        "Z(x) is the same for every sense y of one input. Up to that constant, the log probability \
         is a weighted sum of the features: it is linear in them.",
    );
    page.answer(
        "T2a",
        "log P(y | x) = w · f(x, y) − log Z(x): linear in the features, up to a constant.",
    );
}

fn given_weights(page: &mut Section) -> Result<()> {
    page.heading("Three senses of *plant*");
    page.question(
        "A trained model has weights for the words *grow*, *animal* and *industry* with each sense. \
         A document holds *industry*, *grow* and *plant*. What are the scores and probabilities?",
    );
    let [grow, animal, industry] = [[2.0, 1.8, 0.3], [2.0, 0.5, -3.0], [-0.1, 1.1, 2.7]];
    let model = Model::new([grow, animal, industry].concat(), vec![0.0; 3])?;
    let document = Features::from_iter([[(0, 1.0), (2, 1.0)]]);
    let (scores, probabilities) = (model.scores(&document)?, model.probabilities(&document)?);
    let row = |sense: usize| {
        let numbers = [grow[sense], industry[sense], scores[sense]].map(|x| format!("{x:.1}"));
        let results =
            [format!("{:.2}", scores[sense].exp()), format!("{:.3}", probabilities[sense])];
        [format!("{} {}", sense + 1, SENSES[sense])].into_iter().chain(numbers).chain(results)
    };
    let header =
        ["Sense", "Weight of grow", "Weight of industry", "Score", "exp(score)", "Probability"];
    page.table(
        "plant-scores",
        "Only the weights of the words that are present count.",
        header,
        (0..3).map(row),
    );
    let best = model.predict(&document)?[0] as usize;
    let listed: Vec<_> = probabilities.iter().map(|p| format!("{p:.3}")).collect();
    let result = format!("{}; sense {} ({}) wins", listed.join(", "), best + 1, SENSES[best]);
    page.prose(format!(
        "The probabilities are {result}. The scores alone settle that, since exp and the division \
         keep their order."
    ));
    page.answer(
        "T2b",
        format!(
            "Scores {:.1}, {:.1}, {:.1}; probabilities {result}.",
            scores[0], scores[1], scores[2]
        ),
    );
    page.headline("Senses of \"plant\"", result);
    Ok(())
}
