//! Pointwise mutual information.

use anyhow::{Context, Result};
use trellium::counts::{
    Association, Contingency, Counting, Counts, Measure, Pairing, Ranking, Splitting,
};

use crate::reproduce::{Inputs, Section};

pub(super) const TITLE: &str = "Pointwise mutual information";

/// The pairs listed at each end, and the count that a pair needs.
const LISTED: usize = 8;
const MIN_COUNT: u64 = 5;

pub(super) fn write(inputs: &Inputs, page: &mut Section) -> Result<()> {
    definitions(page);
    toy_counts(page)?;
    let count = |name: &str, pairing| -> Result<Counts> {
        let text = crate::read(&inputs.dataset(name))?;
        Ok(Counting::new(pairing)
            .splitting(Splitting::Words)
            .count(&text.lines().collect::<Vec<_>>())?)
    };
    let bigrams = count("text.txt", Pairing::ADJACENT)?;
    signs(page, &bigrams, &count("tweets.txt", Pairing::Document)?)?;
    mutual_information(page, &bigrams)
}

fn definitions(page: &mut Section) {
    page.heading("From probabilities to counts");
    page.question(
        "Let x and y be two words in the first and second place of a bigram, or two words in a \
         tweet. What is P(x, y) in each case, and how is PMI estimated from counts?",
    );
    page.prose(
        "PMI compares how often two events happen together with how often they would if they were \
         independent. For bigrams, an observation is one pair of adjacent words: P(x, y) is the \
         chance that it is *eat pizza*, P(x) that it starts with *eat*, and P(y) that it ends with \
         *pizza*. For tweets, an observation is one tweet: P(x, y) is the chance that it holds both \
         *happy* and *pizza*, in any order and however often.",
    );
    page.answer("T1a", "The chance that a bigram is x then y; or that a tweet holds both words.");
    page.prose(
        "With N observations, the maximum-likelihood estimate of each probability is its count \
         over N, and one N is left after cancelling:",
    );
    page.formula(
        "PMI(x, y) = log_{2} [ P(x, y) / (P(x) P(y)) ] = log_{2} [ N · C(x, y) / (C(x) C(y)) ]",
    );
    page.answer("T1c", "PMI(x, y) = log_{2} [ N · C(x, y) / (C(x) C(y)) ].");
}

fn toy_counts(page: &mut Section) -> Result<()> {
    page.heading("The toy counts");
    page.question(
        "In 12 observations, x occurs 6 times, y 4 times and z 3 times. What is each pair's PMI?",
    );
    let (mut rows, mut values) = (Vec::new(), Vec::new());
    for (pair, joint, first, second) in [("x, y", 2, 6, 4), ("x, z", 1, 6, 3), ("y, z", 2, 4, 3)] {
        let counts = Contingency::new(joint, first, second, 12)?;
        values.push(format!("PMI({pair}) = {:.3}", counts.pmi()));
        rows.push(row(pair.to_owned(), counts));
    }
    page.table("pmi-toy", "The three pairs, with N = 12.", HEADER, rows);
    page.prose(
        "x and y meet exactly as often as chance predicts. x and z meet two thirds as often, which \
         gives log_{2}(2/3), and y and z twice as often, which gives one bit.",
    );
    page.answer("T1d", values.join(", ") + ".");
    page.headline("PMI of the toy counts", values.join(", "));
    Ok(())
}

const HEADER: [&str; 6] = ["Pair", "C(x, y)", "C(x)", "C(y)", "Expected by chance", "PMI"];

fn row(pair: String, counts: Contingency) -> [String; 6] {
    let [joint, first, second] =
        [counts.joint(), counts.first(), counts.second()].map(|n| n.to_string());
    [
        pair,
        joint,
        first,
        second,
        format!("{:.4}", counts.expected()),
        format!("{:.3}", counts.pmi()),
    ]
}

fn signs(page: &mut Section, bigrams: &Counts, tweets: &Counts) -> Result<()> {
    page.heading("What the sign means, on real text");
    page.question(
        "What do negative, zero and positive PMI say about two words? Which pairs have them?",
    );
    page.prose(format!(
        "PMI is 0 when the two events are independent, positive when they happen together more \
         often than that, and negative when less often. The tables give both ends for real text, \
         among pairs seen at least {MIN_COUNT} times: without that floor, the top would be pairs of \
         words that each occur once."
    ));
    for (name, unit, joiner, counts) in
        [("pmi-bigrams", "bigrams", " ", bigrams), ("pmi-tweets", "tweets", ", ", tweets)]
    {
        let ranking = Ranking::new(Measure::Pmi).min_count(MIN_COUNT);
        let highest = counts.rank(&ranking.clone().top(LISTED))?;
        let lowest = counts.rank(&ranking.bottom(LISTED))?;
        let words = |pair: &Association| [pair.first, pair.second].join(joiner);
        let rows =
            highest.iter().chain(lowest.iter().rev()).map(|pair| row(words(pair), pair.counts));
        let caption = format!(
            "The {LISTED} highest and {LISTED} lowest pairs in N = {} {unit} of MASC.",
            counts.total()
        );
        page.table(name, caption, HEADER, rows);
        let ends = [highest.first(), lowest.first()].into_iter().flatten();
        let ends: Vec<_> =
            ends.map(|pair| format!("\"{}\" {:+.1}", words(pair), pair.score)).collect();
        page.headline(format!("Highest and lowest PMI in {unit}"), ends.join(" and "));
    }
    page.prose(
        "The highest pairs are names and set phrases, whose words hardly occur apart. The lowest \
         bigrams are common words in an order that grammar seldom allows. The lowest pairs in tweets \
         are much nearer 0, since any two words can share a tweet. A negative score needs frequent \
         words: two rare words are not expected to meet even once.",
    );
    page.answer(
        "T1b",
        "Together less often than chance, independent, and together more often than chance.",
    );
    Ok(())
}

fn mutual_information(page: &mut Section, bigrams: &Counts) -> Result<()> {
    page.heading("Mutual information");
    page.prose("PMI is about two events. Its mean over all pairs is about two random variables:");
    page.formula("I(X; Y) = Σ_{x, y} P(x, y) · PMI(x, y) ≥ 0");
    let bits = bigrams.mutual_information()?.context("bigrams form one distribution")?;
    let all = bigrams.rank(&Ranking::new(Measure::Pmi).min_count(1).top(usize::MAX))?;
    let negative = all.iter().filter(|pair| pair.score < 0.0).count();
    page.prose(format!(
        "It is the Kullback–Leibler divergence of P(x, y) from P(x) P(y), so it is never negative, \
         and is 0 only for independent variables. Here {negative} of the {} distinct bigrams have a \
         negative PMI, and the mutual information between a word and the next is {bits:.2} bits. On so \
         small a text that is an overestimate, because every pair that is seen once by luck counts \
         as a dependence.",
        all.len()
    ));
    Ok(())
}
