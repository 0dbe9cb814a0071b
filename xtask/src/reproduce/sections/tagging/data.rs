//! The sentences and measures that the three tagging sections share.

use std::ops::Range;

use anyhow::{Result, ensure};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use trellium::tagger::{
    Corpus, Decoding, Evaluation, Perceptron, Reader, Tagger, Templates, Trainer, Training,
};

use crate::reproduce::Inputs;

/// The sheet's training set.
pub(crate) const SENTENCES: usize = 1000;

/// The sheet's tag groups in the order of their TagIDs, with their Penn tags.
pub(crate) const GROUPS: [(&str, &str); 10] = [
    ("verb", "VB VBD VBG VBN VBP VBZ MD"),
    ("noun", "NN NNS NNP NNPS"),
    ("adjective", "JJ JJR JJS"),
    ("adverb", "RB RBR RBS WRB"),
    ("preposition", "IN TO"),
    ("pronoun", "PRP PRP$ WP WP$"),
    ("determiner", "DT PDT WDT"),
    ("number", "CD"),
    ("punctuation", ". , : ( ) `` ''"),
    ("other", "CC EX FW LS POS RP SYM UH $ #"),
];

/// The name of the group with this TagID.
pub(crate) fn group_name(label: &str) -> &str {
    let group = label.parse::<usize>().ok().and_then(|id| GROUPS.get(id.checked_sub(1)?));
    group.map_or(label, |(name, _)| name)
}

/// The perceptron as the sheet has it: T = 50, in file order.
pub(crate) fn sheet_perceptron() -> Perceptron {
    Perceptron::new().epochs(50).shuffle(false)
}

/// Sentences labelled with TagIDs.
pub(crate) struct Data {
    pub(crate) train: Corpus,
    pub(crate) test: Corpus,
}

impl Data {
    pub(crate) fn read(inputs: &Inputs) -> Result<Self> {
        let reader = Reader::new().first(SENTENCES);
        let grouped = |name| in_groups(&reader.read(&[inputs.dataset(name)])?);
        let data = match &inputs.pos_data {
            Some(folder) => {
                Self { train: reader.read(&[folder])?, test: reader.read_held_out(&[folder])? }
            }
            None => Self { train: grouped("pos/train.txt")?, test: grouped("pos/test.txt")? },
        };
        let found = data.train.sentences();
        ensure!(found == SENTENCES, "found {found} training sentences, expected {SENTENCES}");
        Ok(data)
    }

    /// The sheet's five features, and any `extra` templates.
    pub(crate) fn templates(&self, extra: &str) -> Result<Templates> {
        Ok(format!("{}{extra}", Templates::assignment(&self.train)).parse()?)
    }

    /// Trains on some of the training `sentences`. Returns the tagger and its number of parameters.
    pub(crate) fn fit(
        &self,
        trainer: impl Trainer + Send + Sync,
        extra: &str,
        sentences: Range<usize>,
    ) -> Result<(Tagger, usize)> {
        let fit = Training::new()
            .trainer(trainer)
            .tokeniser(false)
            .templates(self.templates(extra)?)
            .fit(&self.train.select(sentences))?;
        Ok((fit.model, fit.parameters))
    }
}

fn in_groups(penn: &Corpus) -> Result<Corpus> {
    let ids: Vec<String> = (1..=GROUPS.len()).map(|id| id.to_string()).collect();
    let id = |tag: &str| {
        &ids[GROUPS
            .iter()
            .position(|(_, tags)| tags.split(' ').any(|known| known == tag))
            .unwrap_or(ids.len() - 1)][..]
    };
    let mut corpus = Corpus::new();
    for tokens in penn.ranges() {
        let (words, labels): (Vec<_>, Vec<_>) =
            tokens.filter_map(|token| penn.word(token).zip(penn.label(token).map(id))).unzip();
        corpus.push(&words, &labels)?;
    }
    Ok(corpus)
}

pub(crate) fn score(tagger: &Tagger, corpus: &Corpus) -> Result<Evaluation> {
    Ok(tagger.evaluate(corpus, Decoding::new())?)
}

/// The share of wrong tags, in percent.
pub(crate) fn error(evaluation: &Evaluation) -> f64 {
    100.0 * (1.0 - evaluation.confusion.accuracy())
}

/// One tagger's test error less another's, in percentage points, with a 95% interval.
pub(crate) struct Difference {
    pub(crate) points: f64,
    pub(crate) interval: [f64; 2],
}

impl Difference {
    pub(crate) const RESAMPLES: usize = 2000;

    /// The paired bootstrap: both taggers are scored on the same sentences, drawn with replacement.
    pub(crate) fn between(first: &Evaluation, second: &Evaluation, test: &Corpus) -> Self {
        let errors = first.sentence_errors.iter().zip(&second.sentence_errors);
        let sentences: Vec<(f64, f64)> = errors
            .zip(test.ranges())
            .map(|((&a, &b), tokens)| (f64::from(a) - f64::from(b), tokens.len() as f64))
            .collect();
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        let resample = |_| {
            let drawn =
                (0..sentences.len()).map(|_| sentences[rng.random_range(0..sentences.len())]);
            let (extra, tokens) =
                drawn.fold((0.0, 0.0), |sum, each| (sum.0 + each.0, sum.1 + each.1));
            100.0 * extra / tokens
        };
        let mut resampled: Vec<f64> = (0..Self::RESAMPLES).map(resample).collect();
        resampled.sort_by(f64::total_cmp);
        let tail = Self::RESAMPLES / 40;
        Self {
            points: error(first) - error(second),
            interval: [resampled[tail], resampled[Self::RESAMPLES - 1 - tail]],
        }
    }

    /// What the interval says of the first tagger.
    pub(crate) fn verdict(&self) -> &'static str {
        match self.interval {
            [_, high] if high < 0.0 => "fewer errors",
            [low, _] if low > 0.0 => "more errors",
            _ => "no clear difference",
        }
    }

    /// The difference and its interval, for a table.
    pub(crate) fn cells(&self) -> [String; 2] {
        [
            format!("{:+.2}", self.points),
            format!("[{:+.2},\u{a0}{:+.2}]", self.interval[0], self.interval[1]),
        ]
    }
}
