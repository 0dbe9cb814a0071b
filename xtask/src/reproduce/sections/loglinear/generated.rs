//! The tutorial's thought experiment, run on generated data.

use anyhow::{Result, ensure};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;
use trellium::loglinear::{Features, Model, Softmax};
use trellium::plot::Lines;

use super::study::{
    FIRST_WORD, ITERATIONS, NN, SENSES, Use, VB, accuracy_row, expected_right, fit, train,
    with_errors,
};
use crate::reproduce::Section;

/// Of every 20 uses, 5 are verbs, and the nouns split 60 to 40.
const SHARES: [usize; 3] = [9, 5, 6];
/// Each sense has this many typical words. A word is present with the first probability in a use
/// of its own sense, and with the second in any other.
const TYPICAL_WORDS: u32 = 6;
const PRESENCE: [f64; 2] = [0.5, 0.12];
const TRAINING: usize = 500;
const HELD_OUT: usize = 2000;
const PENALTIES: [f64; 7] = [1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0];

fn generate(count: usize, seed: u64) -> Vec<Use> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let senses = (0..).zip(SHARES).flat_map(|(sense, share)| std::iter::repeat_n(sense, share));
    let one = |sense: u32| {
        let is_present = |word: &u32| random.random_bool(PRESENCE[usize::from(word % 3 != sense)]);
        Use::new(
            sense,
            (0..3 * TYPICAL_WORDS).filter(is_present).map(|word| FIRST_WORD + word).collect(),
        )
    };
    senses.collect::<Vec<_>>().into_iter().cycle().take(count).map(one).collect()
}

pub(super) fn divergence(page: &mut Section) -> Result<()> {
    const SHOWN: usize = 30;
    const PLOTTED: usize = 8;
    page.heading("A perfectly predictive feature");
    page.question(
        "The target's part of speech, NN or VB, is added as a feature with each sense, and the model \
         is trained on correct tags. What happens to the six new weights?",
    );
    let uses: Vec<_> =
        generate(TRAINING, 1).iter().map(|one| Use::new(one.sense, Vec::new())).collect();
    let after = |iterations| Ok(fit(&uses, Softmax::new().l2(0.0).iterations(iterations))?.model);
    let models: Vec<Model> = (0..=SHOWN).map(after).collect::<Result<_>>()?;
    // Every use has one of the two tags, so a sense's bias belongs to both of its weights.
    let weight =
        |model: &Model, tag, sense: usize| model.weights_of(tag)[sense] + model.bias()[sense];
    let change = |tag| weight(&models[SHOWN], tag, 1) - weight(&models[PLOTTED], tag, 1);
    ensure!(change(VB) > 1.0 && change(NN) < -1.0, "the weights of the verb sense do not diverge");
    let mut chart = Lines::new("Iteration", "Weight");
    for (tag, name, first) in [(NN, "NN", 10), (VB, "VB", 13)] {
        for (sense, sense_name) in SENSES.iter().enumerate() {
            let weights = models[..=PLOTTED].iter().map(|model| weight(model, tag, sense));
            let name = format!("w{}: {name}, {sense_name}", first + sense);
            chart = chart.line(&name, (0..).map(f64::from).zip(weights));
        }
    }
    let caption = format!(
        "The weights of the tags with no penalty, on {TRAINING} generated uses with no other feature. \
         A quarter are verbs; 60% of the nouns are flora and 40% factories. Each weight includes \
         its sense's bias, so they start from the senses' shares."
    );
    page.figure("plant-weights", caption, chart.to_svg()?);

    let tags = Features::from_iter([[(NN, 1.0)], [(VB, 1.0)]]);
    let given_noun = models[..=PLOTTED].iter().map(|model| model.probabilities(&tags));
    let given_noun = given_noun.collect::<Result<Vec<_>, _>>()?;
    let mut chart = Lines::new("Iteration", "P(sense | NN)").including_zero();
    for (sense, name) in SENSES.iter().enumerate() {
        chart = chart.line(name, (0..).map(f64::from).zip(given_noun.iter().map(|p| p[sense])));
    }
    page.figure("plant-nouns", "Meanwhile the senses of a noun settle.", chart.to_svg()?);
    let row = |iteration: usize| -> Result<[String; 7]> {
        let (model, p) = (&models[iteration], models[iteration].probabilities(&tags)?);
        let [flora, factory] = [p[0], p[2]].map(|p| format!("{p:.4}"));
        let [verb, noun] = [p[1], p[3] + p[5]].map(|p| format!("{p:.1e}"));
        Ok([
            iteration.to_string(),
            format!("{:.2}", weight(model, NN, 1)),
            format!("{:.2}", weight(model, VB, 1)),
            flora,
            factory,
            verb,
            noun,
        ])
    };
    let rows = [0, 2, 5, 10, 20, SHOWN].map(row).into_iter().collect::<Result<Vec<_>>>()?;
    let [.., flora, factory, _, _] = rows[rows.len() - 1].clone();
    let header = [
        "Iteration",
        "w11",
        "w14",
        "P(flora | NN)",
        "P(factory | NN)",
        "P(verb | NN)",
        "P(a noun | VB)",
    ];
    page.table(
        "plant-divergence",
        "The two weights of the verb sense as training goes on, and what the model predicts.",
        header,
        rows,
    );
    page.prose(format!(
        "VB always goes with the verb sense, so the likelihood wants P(verb | VB) = 1, and no finite \
         weights give that. Training keeps raising w_{{14}} and lowering w_{{13}} and w_{{15}}. NN never \
         goes with the verb sense, so w_{{11}} falls without end too. Only differences between a tag's \
         weights matter, and Trellium keeps their sum at 0: w_{{10}} and w_{{12}} therefore rise \
         together as w_{{11}} falls, while the two noun senses settle at {flora} and {factory}, their \
         shares of the nouns. The trainer reports such a fit as diverging, and names the feature."
    ));
    page.answer("T2c", "w_{14} grows and w_{11}, w_{13}, w_{15} fall without bound; the noun senses settle at 60/40.");
    Ok(())
}

pub(super) fn wrong_tags(page: &mut Section) -> Result<()> {
    page.heading("Wrong tags at test time");
    page.question(
        "Training is stopped after many iterations, and the model is used on text with automatic \
         tags. What goes wrong, and what would mend it?",
    );
    let [training, dev, test] =
        [(TRAINING, 1), (HELD_OUT, 2), (HELD_OUT, 3)].map(|(n, seed)| generate(n, seed));
    let plain = train(&training, 0.0)?;
    let penalised = PENALTIES.iter().map(|&l2| train(&training, l2)).collect::<Result<Vec<_>>>()?;
    let at = |percent: u32| -> Result<(f64, [f64; 3], f64)> {
        let rate = f64::from(percent) / 100.0;
        let on_dev = penalised
            .iter()
            .map(|model| expected_right(model, &dev, rate))
            .collect::<Result<Vec<_>>>()?;
        let best =
            (0..on_dev.len()).fold(0, |best, at| if on_dev[at] > on_dev[best] { at } else { best });
        let automatic = train(&with_errors(&training, rate), 0.0)?;
        let [a, b, c] =
            [&plain, &automatic, &penalised[best]].map(|model| expected_right(model, &test, rate));
        Ok((
            percent.into(),
            [a?, b?, c?].map(|right| 100.0 * right / HELD_OUT as f64),
            PENALTIES[best],
        ))
    };
    let results = [0, 5, 10, 15, 20, 25, 30].into_par_iter().map(at).collect::<Result<Vec<_>>>()?;

    let names = ["Plain", "Trained on automatic tags", "Regularised"];
    let mut chart = Lines::new("Wrong tags at test time (%)", "Accuracy (%)");
    for (index, name) in names.iter().enumerate() {
        chart = chart.line(name, results.iter().map(|result| (result.0, result.1[index])));
    }
    page.prose(format!(
        "The generated uses now also have {} context words, each present with probability {} for its \
         own sense and {} for the others. Models are trained on {TRAINING} uses, for at most \
         {ITERATIONS} iterations, and tested on {HELD_OUT}. The regularised model trains on correct \
         tags, with its L2 penalty chosen on {HELD_OUT} further uses that have the same rate of errors.",
        3 * TYPICAL_WORDS, PRESENCE[0], PRESENCE[1],
    ));
    page.figure(
        "plant-wrong-tags",
        "Accuracy on generated data as tags go wrong.",
        chart.to_svg()?,
    );
    let rows = results.iter().map(|(percent, accuracies, l2)| {
        accuracy_row(format!("{percent}%"), accuracies).into_iter().chain([l2.to_string()])
    });
    let header = ["Wrong tags"].into_iter().chain(names).chain(["Its penalty"]);
    page.table("plant-wrong-tags", "The same accuracies.", header, rows);
    let (percent, [plain, automatic, regularised], _) = results[results.len() - 1];
    page.prose(format!(
        "The plain model's tag weights outvote any context, so each wrong tag costs it the sense: \
         from {:.1}% it falls to {plain:.1}%. Trained on tags with the same errors, the model learns how \
         far to trust them, and keeps {automatic:.1}%. A penalty keeps every weight finite, so that the \
         context can overrule the tag, and keeps {regularised:.1}%. The penalty is the general remedy: it \
         also covers rare words that predict a sense perfectly by accident. It leaves out the bias, \
         which only learns how common each sense is.",
        results[0].1[0],
    ));
    let result = format!(
        "{plain:.1}% plain, {automatic:.1}% trained on automatic tags, {regularised:.1}% regularised"
    );
    page.answer(
        "T2d",
        format!("Each wrong tag gives a wrong sense. With {percent}% wrong: {result}."),
    );
    page.headline(format!("Sense accuracy, {percent}% wrong tags"), result);
    Ok(())
}
