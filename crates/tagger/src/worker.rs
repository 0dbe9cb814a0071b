//! Prediction.

use std::ops::{Deref, Range};
use std::sync::Arc;

use rayon::prelude::*;
use trellium_io::{Labels, quoted};
use trellium_linear_chain::{Features, Path};

use crate::{Corpus, Error, Tagger};

/// Sentences in one thread's task.
const TASK: usize = 256;

/// What to predict. By default: the best well-formed labelling, and nothing else.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Decoding {
    pub(crate) n_best: Option<usize>,
    pub(crate) confidence: bool,
    marginals: bool,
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

    /// Gives the probability of every label at every token: see [`Prediction::marginals`].
    pub fn marginals(self, marginals: bool) -> Self {
        Self { marginals, ..self }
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
    marginals: Vec<f32>,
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

    /// If asked for: the probability of each label, token after token.
    pub fn marginals(&self) -> &[f32] {
        &self.marginals
    }
}

/// Tags sentences, in buffers that it keeps. It borrows its tagger, or owns it through an [`Arc`].
#[derive(Debug)]
pub struct Worker<T> {
    tagger: T,
    /// The decoder, and whether it is constrained.
    decoder: Option<(trellium_linear_chain::Worker, bool)>,
    sentence: Corpus,
}

impl Tagger {
    /// A worker, which keeps its buffers between sentences. Make one for each thread.
    pub fn worker(&self) -> Worker<&Self> {
        Worker::new(self)
    }
}

impl<'a> Worker<&'a Tagger> {
    /// The best labels for one sentence of words.
    pub fn tag(&mut self, words: &[impl AsRef<str>]) -> Result<Vec<&'a str>, Error> {
        Ok(self.best(words)?.into_iter().map(|label| self.tagger.label(label)).collect())
    }
}

impl Worker<Arc<Tagger>> {
    /// The best labels for one sentence of words.
    pub fn tag(&mut self, words: &[impl AsRef<str>]) -> Result<Vec<&str>, Error> {
        Ok(self.best(words)?.into_iter().map(|label| self.tagger.label(label)).collect())
    }
}

impl<T: Deref<Target = Tagger>> Worker<T> {
    /// A worker for a `&Tagger` or an `Arc<Tagger>`.
    pub fn new(tagger: T) -> Self {
        Self { tagger, decoder: None, sentence: Corpus::new() }
    }

    /// The tagger.
    pub fn tagger(&self) -> &Tagger {
        &self.tagger
    }

    fn best(&mut self, words: &[impl AsRef<str>]) -> Result<Vec<u32>, Error> {
        let mut sentence = std::mem::take(&mut self.sentence);
        sentence.clear();
        let predictions =
            sentence.push(words, &[]).and_then(|()| self.predict(&sentence, Decoding::new()));
        self.sentence = sentence;
        Ok(std::mem::take(&mut predictions?[0].labellings[0].labels))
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
        let tagger = &*self.tagger;
        let job = Job { tagger, corpus, features, allowed, decoding };
        let sentences: Vec<_> = corpus.ranges().collect();
        if sentences.len() <= TASK {
            return job.run(&mut self.decoder, &sentences);
        }
        let parts =
            sentences.par_chunks(TASK).map_init(|| None, |decoder, part| job.run(decoder, part));
        let parts = parts.collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>, _>>()?;
        Ok(parts.into_iter().flatten().collect())
    }

    /// For each distinct label in the corpus, the states that it allows; none if it allows all.
    fn allowed(&self, corpus: &Corpus) -> Result<Vec<Vec<u32>>, Error> {
        if corpus.tokens() > 0 {
            corpus.check_labelled()?;
        }
        let tagset = &self.tagger.tagset;
        let equal = Labels::of(&tagset.labels);
        let id = |label: &str| equal.id(label);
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
    fn run(
        &self,
        decoder: &mut Option<(trellium_linear_chain::Worker, bool)>,
        sentences: &[Range<usize>],
    ) -> Result<Vec<Prediction>, Error> {
        let (Tagger { tagset, model, .. }, constrained) =
            (self.tagger, !self.decoding.unconstrained);
        let (decoder, _) = match decoder {
            Some(kept) if kept.1 == constrained => kept,
            other => other.insert((
                tagset.decoder(model, model.inverse_temperature(), constrained)?,
                constrained,
            )),
        };
        let predict = |tokens: &Range<usize>| {
            self.predict(decoder, tokens.clone()).map_err(|error| match error {
                trellium_linear_chain::Error::Chain(trellium_chain::Error::Impossible {
                    position,
                }) if self.decoding.fixed => self.corpus.error_at(
                    tokens.start + position,
                    "no well-formed labelling keeps the fixed labels; change them",
                ),
                other => self
                    .corpus
                    .error_at(tokens.start, format!("the sentence cannot be tagged: {other}")),
            })
        };
        sentences.iter().map(predict).collect()
    }

    fn predict(
        &self,
        decoder: &mut trellium_linear_chain::Worker,
        tokens: Range<usize>,
    ) -> Result<Prediction, trellium_linear_chain::Error> {
        let Decoding { n_best, confidence, marginals, fixed, .. } = self.decoding;
        let (inference, scores) = decoder.score(self.features, tokens.clone())?;
        let (tagset, factor) = (&self.tagger.tagset, self.tagger.model.inverse_temperature());
        let width = tagset.states();
        scores.iter_mut().for_each(|score| *score *= factor);
        for (row, token) in scores.chunks_mut(width).zip(tokens).take_while(|_| fixed) {
            let allowed = &self.allowed[self.corpus.labels.ids[token] as usize];
            if !allowed.is_empty() {
                inference.chain().restrict(row, allowed)?;
            }
        }
        let paths = inference.n_best(scores, n_best.unwrap_or(1))?;
        let posterior = (confidence || marginals || n_best.is_some())
            .then(|| inference.forward_backward(scores))
            .transpose()?;
        // States that split a label add up to it.
        let labels = tagset.labels.len();
        let mut by_label = Vec::new();
        if let Some(posterior) = posterior
            && (confidence || marginals)
        {
            by_label.resize(posterior.marginals.len() / width * labels, 0.0);
            for (out, row) in by_label.chunks_mut(labels).zip(posterior.marginals.chunks(width)) {
                for (state, share) in (0..).zip(row) {
                    let sum = &mut out[tagset.label(state) as usize];
                    *sum = (*sum + share).min(1.0_f32);
                }
            }
        }
        let labelling = |Path { labels: mut path, score }| {
            path.iter_mut().for_each(|state| *state = tagset.label(*state));
            let probability = n_best
                .and(posterior)
                .map(|posterior| (score - posterior.log_partition).exp().min(1.0));
            let rows = by_label.chunks(labels).take(if confidence { path.len() } else { 0 });
            let confidences = rows.zip(&path).map(|(row, &label)| row[label as usize]).collect();
            Labelling { labels: path, score: score / f64::from(factor), probability, confidences }
        };
        let labellings = paths.into_iter().map(labelling).collect();
        Ok(Prediction { labellings, marginals: if marginals { by_label } else { Vec::new() } })
    }
}
