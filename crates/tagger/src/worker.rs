//! Prediction.

use std::ops::Range;

use rayon::prelude::*;
use trellium_io::{compose, quoted};
use trellium_linear_chain::{Features, Path};

use crate::{Corpus, Error, Tagger};

/// Sentences in one thread's task.
const TASK: usize = 256;

/// What to predict. By default: the best well-formed labelling, and nothing else.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Decoding {
    pub(crate) n_best: Option<usize>,
    confidence: bool,
    fixed: bool,
    unconstrained: bool,
}

impl Decoding {
    /// The longest n-best list.
    pub const MAX_N_BEST: usize = 10_000;

    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives the `n` best labellings, each with its probability.
    pub fn n_best(self, n: impl Into<Option<usize>>) -> Self {
        Self { n_best: n.into(), ..self }
    }

    /// Gives the probability of each predicted label. For the SVM and the perceptron it is an
    /// estimate, from scores on a fixed scale.
    pub fn confidence(self, confidence: bool) -> Self {
        Self { confidence, ..self }
    }

    /// Keeps the labels that the corpus has. `_`, `?` or an empty label leaves a token free, and
    /// `A|B` allows either.
    pub fn fixed(self, fixed: bool) -> Self {
        Self { fixed, ..self }
    }

    /// Allows labellings that break the span scheme, unless the templates say `SPANS`.
    pub fn unconstrained(self, unconstrained: bool) -> Self {
        Self { unconstrained, ..self }
    }
}

/// One way to label a sentence.
#[derive(Clone, Debug, PartialEq)]
pub struct Labelling {
    /// Each token's label, as a number for [`Tagger::label`].
    pub labels: Vec<u32>,
    /// The model's score.
    pub score: f64,
    /// In an n-best list: its probability among all the allowed labellings.
    pub probability: Option<f64>,
    /// If asked for: the probability of each token's label.
    pub confidences: Vec<f32>,
}

/// The labellings of one sentence.
#[derive(Clone, Debug, PartialEq)]
pub struct Prediction {
    pub(crate) labellings: Vec<Labelling>,
}

impl Prediction {
    /// The best labelling.
    pub fn best(&self) -> &Labelling {
        &self.labellings[0]
    }

    /// Every labelling asked for, the best first.
    pub fn labellings(&self) -> &[Labelling] {
        &self.labellings
    }
}

/// Tags sentences, in buffers that it keeps.
#[derive(Debug)]
pub struct Worker<'a> {
    tagger: &'a Tagger,
    /// The decoder, and whether it is constrained.
    decoder: Option<(trellium_linear_chain::Worker<'a>, bool)>,
    sentence: Corpus,
}

impl<'a> Worker<'a> {
    pub(crate) fn new(tagger: &'a Tagger) -> Self {
        Self { tagger, decoder: None, sentence: Corpus::new() }
    }

    /// The best labels for one sentence of words.
    pub fn tag(&mut self, words: &[impl AsRef<str>]) -> Result<Vec<&'a str>, Error> {
        let mut sentence = std::mem::take(&mut self.sentence);
        sentence.clear();
        let predictions =
            sentence.push(words, &[]).and_then(|()| self.predict(&sentence, Decoding::new()));
        self.sentence = sentence;
        Ok(predictions?[0].best().labels.iter().map(|&label| self.tagger.label(label)).collect())
    }

    /// A prediction for each sentence. A large corpus uses rayon.
    pub fn predict(
        &mut self,
        corpus: &Corpus,
        decoding: Decoding,
    ) -> Result<Vec<Prediction>, Error> {
        if let Some(n) = decoding.n_best.filter(|n| !(1..=Decoding::MAX_N_BEST).contains(n)) {
            return Err(Error::Data(format!(
                "n-best is {n}, expected 1 to {}",
                Decoding::MAX_N_BEST
            )));
        }
        corpus.check_trellis(self.tagger.tagset.states())?;
        decoding.n_best.map_or(Ok(()), |n| corpus.check_n_best(n))?;
        let features = &*self.tagger.encoder.encode(corpus)?;
        let allowed = if decoding.fixed { self.allowed(corpus)? } else { Vec::new() };
        let job = Job { tagger: self.tagger, corpus, features, allowed, decoding };
        let sentences: Vec<_> = corpus.ranges().collect();
        if sentences.len() <= TASK {
            return self.run(&job, &sentences);
        }
        let parts = sentences
            .par_chunks(TASK)
            .map_init(|| self.tagger.worker(), |worker, part| worker.run(&job, part));
        let parts = parts.collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>, _>>()?;
        Ok(parts.into_iter().flatten().collect())
    }

    fn run(&mut self, job: &Job<'_>, sentences: &[Range<usize>]) -> Result<Vec<Prediction>, Error> {
        let (Tagger { tagset, model, sharpness, .. }, constrained) =
            (self.tagger, !job.decoding.unconstrained);
        let (decoder, _) = match &mut self.decoder {
            Some(kept) if kept.1 == constrained => kept,
            other => other.insert((tagset.decoder(model, *sharpness, constrained)?, constrained)),
        };
        let predict = |tokens: &Range<usize>| {
            job.predict(decoder, tokens.clone()).map_err(|error| match error {
                trellium_linear_chain::Error::Chain(trellium_chain::Error::Impossible {
                    position,
                }) if job.decoding.fixed => job.corpus.error_at(
                    tokens.start + position,
                    "no well-formed labelling keeps the fixed labels; change them",
                ),
                other => job
                    .corpus
                    .error_at(tokens.start, format!("the sentence cannot be tagged: {other}")),
            })
        };
        sentences.iter().map(predict).collect()
    }

    /// For each distinct label in the corpus, the states that it allows; none if it allows all.
    fn allowed(&self, corpus: &Corpus) -> Result<Vec<Vec<u32>>, Error> {
        if corpus.tokens() > 0 {
            corpus.check_labelled()?;
        }
        let tagset = &self.tagger.tagset;
        let id = |label: &str| tagset.labels.id(&compose(label));
        let states = |labels: Vec<u32>| {
            (0..tagset.states() as u32)
                .filter(|&state| labels.contains(&tagset.label(state)))
                .collect()
        };
        let allowed = |(index, label): (u32, &str)| match id(label) {
            Some(id) => Ok(vec![id]),
            None if matches!(label, "" | "_" | "?") => Ok(Vec::new()),
            None => label.split('|').map(id).collect::<Option<_>>().ok_or_else(|| {
                let token = corpus.labels.ids.iter().position(|&id| id == index).unwrap_or(0);
                corpus.error_at(
                    token,
                    format!(
                        "the model has no label {}; write _ to leave a token free",
                        quoted(label)
                    ),
                )
            }),
        };
        (0..).zip(corpus.labels.types.iter()).map(|label| allowed(label).map(states)).collect()
    }
}

struct Job<'a> {
    tagger: &'a Tagger,
    corpus: &'a Corpus,
    features: &'a Features,
    allowed: Vec<Vec<u32>>,
    decoding: Decoding,
}

impl Job<'_> {
    fn predict(
        &self,
        decoder: &mut trellium_linear_chain::Worker<'_>,
        tokens: Range<usize>,
    ) -> Result<Prediction, trellium_linear_chain::Error> {
        let Decoding { n_best, confidence, fixed, .. } = self.decoding;
        let (inference, scores) = decoder.score(self.features, tokens.clone())?;
        let Tagger { tagset, sharpness, .. } = self.tagger;
        let width = tagset.states();
        scores.iter_mut().for_each(|score| *score *= sharpness);
        for (row, token) in scores.chunks_mut(width).zip(tokens).take_while(|_| fixed) {
            let allowed = &self.allowed[self.corpus.labels.ids[token] as usize];
            if !allowed.is_empty() {
                inference.chain().restrict(row, allowed)?;
            }
        }
        let paths = inference.n_best(scores, n_best.unwrap_or(1))?;
        let posterior = (confidence || n_best.is_some())
            .then(|| inference.forward_backward(scores))
            .transpose()?;
        let labelling = |Path { mut labels, score }| {
            labels.iter_mut().for_each(|state| *state = tagset.label(*state));
            let probability = n_best
                .and(posterior)
                .map(|posterior| (score - posterior.log_partition).exp().min(1.0));
            let rows = posterior
                .filter(|_| confidence)
                .into_iter()
                .flat_map(|posterior| posterior.marginals.chunks(width));
            let share = |(row, &label): (&[f32], &u32)| {
                (0..)
                    .zip(row)
                    .filter(|(state, _)| tagset.label(*state) == label)
                    .map(|(_, share)| share)
                    .sum::<f32>()
                    .min(1.0)
            };
            let confidences = rows.zip(&labels).map(share).collect();
            Labelling { labels, score: score / f64::from(*sharpness), probability, confidences }
        };
        Ok(Prediction { labellings: paths.into_iter().map(labelling).collect() })
    }
}
