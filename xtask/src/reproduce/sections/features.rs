//! New features, on the chain and beyond it.

mod skips;

use anyhow::Result;
use rayon::prelude::*;
use trellium::tagger::Evaluation;

use super::tagging::data::{
    Data, Difference, SENTENCES, error, group_name, score, sheet_perceptron,
};
use crate::reproduce::{Inputs, Section};

pub(super) const TITLE: &str = "New features";

/// Each group's name, what it holds, and its templates.
const GROUPS: [(&str, &str, &str); 4] = [
    ("Word", "the word in lower case", "Uword:%x[0,0,lower]\n"),
    (
        "Affixes",
        "its first and last one to four letters",
        "Up1:%x[0,0,lower,prefix(1)]\nUp2:%x[0,0,lower,prefix(2)]\nUp3:%x[0,0,lower,prefix(3)]\nUp4:%x[0,0,lower,prefix(4)]\n\
         Us1:%x[0,0,lower,suffix(1)]\nUs2:%x[0,0,lower,suffix(2)]\nUs3:%x[0,0,lower,suffix(3)]\nUs4:%x[0,0,lower,suffix(4)]\n",
    ),
    (
        "Shape",
        "its pattern of capitals, digits and marks, alone and after the pattern before",
        "Ushape:%x[0,0,shape]\nUshapes:%x[-1,0,shape]/%x[0,0,shape]\n",
    ),
    (
        "Neighbours",
        "the words up to two away, the next word's shape, and both neighbours' last two letters",
        "Uw-2:%x[-2,0,lower]\nUw-1:%x[-1,0,lower]\nUw+1:%x[1,0,lower]\nUw+2:%x[2,0,lower]\n\
         Ushape+1:%x[1,0,shape]\nUs-1:%x[-1,0,lower,suffix(2)]\nUs+1:%x[1,0,lower,suffix(2)]\n",
    ),
];

/// The templates of the groups that `keep` accepts.
fn templates(keep: impl Fn(usize) -> bool) -> String {
    GROUPS.iter().enumerate().filter(|(index, _)| keep(*index)).map(|(_, group)| group.2).collect()
}

pub(super) fn write(inputs: &Inputs, page: &mut Section) -> Result<()> {
    let data = Data::read(inputs)?;
    let added = (0..=GROUPS.len()).map(|count| templates(|index| index < count));
    let left_out = (0..GROUPS.len()).map(|absent| templates(|index| index != absent));
    let run = |extra: String| {
        let (tagger, parameters) = data.fit(sheet_perceptron(), &extra, 0..SENTENCES)?;
        Ok((score(&tagger, &data.test)?, parameters))
    };
    let runs: Vec<_> = added
        .chain(left_out)
        .collect::<Vec<_>>()
        .into_par_iter()
        .with_max_len(1)
        .map(run)
        .collect::<Result<_>>()?;
    let (added, left_out) = runs.split_at(GROUPS.len() + 1);
    ablation(&data, added, left_out, page);
    confusions(added, page);
    skips::write(&data, &templates(|_| true), page)
}

fn ablation(
    data: &Data,
    added: &[(Evaluation, usize)],
    left_out: &[(Evaluation, usize)],
    page: &mut Section,
) {
    page.heading("Adding one group at a time");
    page.question("Can features of your own lower the error?");
    let list: String =
        GROUPS.iter().map(|(name, what, _)| format!("\n- **{name}**: {what}.")).collect();
    page.prose(format_args!("We keep the sheet's perceptron, its five features and all {SENTENCES} training sentences, and add four groups:\n{list}"));
    let rows = added.iter().enumerate().map(|(index, (scores, parameters))| {
        let name = index
            .checked_sub(1)
            .map_or("The sheet's five".to_owned(), |group| format!("+ {}", GROUPS[group].0));
        let change = index
            .checked_sub(1)
            .map(|before| Difference::between(scores, &added[before].0, &data.test).cells());
        let unknown = 100.0 * (1.0 - scores.unknown.accuracy().unwrap_or(1.0));
        [name, parameters.to_string(), format!("{:.2}", error(scores)), format!("{unknown:.2}")]
            .into_iter()
            .chain(change.unwrap_or_default())
    });
    let header = [
        "Features",
        "Parameters",
        "Test error (%)",
        "On unknown words (%)",
        "Change (points)",
        "95% interval",
    ];
    page.table(
        "features-added",
        "Each row adds a group to the row above. The intervals are paired bootstraps.",
        header,
        rows,
    );

    let all = &added[GROUPS.len()].0;
    let rows = GROUPS.iter().zip(left_out).map(|((name, ..), (scores, _))| {
        [(*name).to_owned(), format!("{:.2}", error(scores))]
            .into_iter()
            .chain(Difference::between(scores, all, &data.test).cells())
    });
    page.table(
        "features-left-out",
        "Each row removes one group from the full set.",
        ["Without", "Test error (%)", "Change (points)", "95% interval"],
        rows,
    );

    let (before, after) = (error(&added[0].0), error(all));
    let cut = 100.0 * (1.0 - after / before);
    page.prose(format_args!(
        "Together the groups take the test error from {before:.2}% to **{after:.2}%**, which removes {cut:.0}% of the mistakes. \
         A group's gain depends on what came before it, and the second table shows how much the groups overlap: four letters from each end already spell out most words."
    ));
    page.answer(
        "P2e",
        format_args!(
            "Yes: from {before:.2}% to {after:.2}%, with words, affixes, shapes and neighbours"
        ),
    );
    page.headline("New features: test error", format_args!("{before:.2}% → {after:.2}%"));
}

fn confusions(added: &[(Evaluation, usize)], page: &mut Section) {
    const LISTED: usize = 3;
    page.heading("What each group mends");
    let rows = GROUPS.iter().zip(added.windows(2)).flat_map(|((name, ..), pair)| {
        let after = |mistake: trellium::report::Mistake| {
            (pair[1].0.confusion.count(&mistake.truth, &mistake.predicted), mistake)
        };
        let mut mistakes: Vec<_> = pair[0].0.confusion.mistakes().into_iter().map(after).collect();
        mistakes.sort_by_key(|(after, mistake)| *after as i64 - mistake.count as i64);
        mistakes.into_iter().take(LISTED).map(|(after, mistake)| {
            let names = [name, group_name(&mistake.truth), group_name(&mistake.predicted)]
                .map(str::to_owned);
            names.into_iter().chain([mistake.count, after].map(|count| count.to_string()))
        })
    });
    let header = ["Group added", "True tag", "Predicted tag", "Errors before", "Errors after"];
    page.table(
        "features-confusions",
        "The three confusions that fall most as each group is added.",
        header,
        rows,
    );
    page.prose("The word itself separates words that share their first and last two letters. Affixes and shape carry over to unknown words. The neighbours settle words whose tag depends on their use.");
}
