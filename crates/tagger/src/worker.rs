//! Prediction.

use std::ops::{Deref, Range};
use std::sync::Arc;

use rayon::prelude::*;
use trellium_io::{Labels, quoted};
use trellium_linear_chain::{Features, Path};

use crate::spans::{Part, Role};
use crate::tagset::is_unknown;
use crate::{Corpus, Decoding, Error, Labelling, Prediction, Span, Tagger};

/// Sentences in one thread's task.
const TASK: usize = 256;
/// The largest bias for recall.
const MAX_BIAS: f32 = 100.0;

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

    /// The spans in free text, each with its [`bytes`](Span::bytes) there. See [`Tagger::split`].
    pub fn find_spans(&mut self, text: &str, decoding: Decoding) -> Result<Vec<Span>, Error> {
        let predictions = self.predict(&self.tagger.split(text), decoding.spans(true))?;
        Ok(predictions.into_iter().flat_map(|prediction| prediction.spans).collect())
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
        let states = self.tagger.tagset.states();
        // The probability of a span takes that of every pair of labels.
        corpus.check_trellis(if decoding.spans && decoding.confidence {
            states * states
        } else {
            states
        })?;
        decoding.n_best.map_or(Ok(()), |n| corpus.check_n_best(n))?;
        let features = &*self.tagger.encoder.encode(corpus)?;
        let allowed = if decoding.fixed { self.allowed(corpus)? } else { Vec::new() };
        let tagger = &*self.tagger;
        let bias = f32::from_bits(decoding.recall);
        let parts = (decoding.spans || bias != 0.0)
            .then(|| Part::parse_all(&tagger.tagset.labels))
            .flatten();
        let bonus = match &parts {
            _ if bias == 0.0 => Vec::new(),
            _ if !(-MAX_BIAS..=MAX_BIAS).contains(&bias) => {
                return Err(Error::Data(format!(
                    "the bias for recall is {bias}, expected -{MAX_BIAS} to {MAX_BIAS}"
                )));
            }
            Some(parts) => {
                tagger.tagset.once_a_span(parts).map(|counts| bias * f32::from(counts)).collect()
            }
            None => {
                return Err(Error::Data(
                    "this tagger's labels mark no spans, so it has no recall to trade".to_owned(),
                ));
            }
        };
        let job = Job {
            tagger,
            corpus,
            features,
            edges: tagger.encoder.encode_edges(corpus)?,
            allowed,
            parts,
            bonus,
            decoding,
        };
        let sentences: Vec<_> = corpus.ranges().collect();
        if sentences.len() <= TASK {
            return job.run(&mut self.decoder, &sentences);
        }
        let parts =
            sentences.par_chunks(TASK).map_init(|| None, |decoder, part| job.run(decoder, part));
        let parts = parts.collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>, _>>()?;
        Ok(parts.into_iter().flatten().collect())
    }

    /// The probability that the first sentence of `corpus` has just these `labels`, as numbers. The tagger must have
    /// a state for each label and no more, as one without `SPANS` has.
    pub fn probability(&self, corpus: &Corpus, labels: &[u32]) -> Result<f64, Error> {
        let Tagger { tagset, model, encoder, .. } = &*self.tagger;
        if tagset.states() != tagset.labels.len() || encoder.encode_edges(corpus)?.is_some() {
            return Err(Error::Data(
                "this tagger gives the probability of a labelling only in an n-best list"
                    .to_owned(),
            ));
        }
        let (factor, features) = (model.inverse_temperature(), encoder.encode(corpus)?);
        let mut decoder = self.tagger.decoder(true)?;
        let (inference, scores) =
            decoder.score(&features, corpus.ranges().next().unwrap_or_default())?;
        scores.iter_mut().for_each(|score| *score *= factor);
        let logs = inference
            .score(scores, labels)
            .and_then(|own| Ok(own - inference.log_partition(scores)?));
        Ok(logs.map_err(trellium_linear_chain::Error::from)?.exp().min(1.0))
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
            None if is_unknown(label) => Ok(Vec::new()),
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
    edges: Option<Features>,
    allowed: Vec<Vec<u32>>,
    /// Each label's part in a span, where that is needed.
    parts: Option<Vec<Part<'a>>>,
    /// What is added to each state's score, if anything.
    bonus: Vec<f32>,
    decoding: Decoding,
}

impl Job<'_> {
    fn run(
        &self,
        decoder: &mut Option<(trellium_linear_chain::Worker, bool)>,
        sentences: &[Range<usize>],
    ) -> Result<Vec<Prediction>, Error> {
        let constrained = !self.decoding.unconstrained;
        let (decoder, _) = match decoder {
            Some(kept) if kept.1 == constrained => kept,
            other => other.insert((self.tagger.decoder(constrained)?, constrained)),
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
        self.edges.iter().try_for_each(|edges| decoder.set_edges(edges, tokens.clone()))?;
        let (inference, scores) = decoder.score(self.features, tokens.clone())?;
        let (tagset, factor) = (&self.tagger.tagset, self.tagger.model.inverse_temperature());
        let width = tagset.states();
        scores.iter_mut().chain(inference.edges_mut()).for_each(|score| *score *= factor);
        scores.iter_mut().zip(self.bonus.iter().cycle()).for_each(|(score, bonus)| *score += bonus);
        for (row, token) in scores.chunks_mut(width).zip(tokens.clone()).take_while(|_| fixed) {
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
        let labellings: Vec<_> = paths.into_iter().map(labelling).collect();
        let mut spans = Vec::new();
        if self.decoding.spans {
            let (best, parts) = (&labellings[0], self.parts.as_deref());
            let edges = (confidence && parts.is_some())
                .then(|| inference.edge_marginals(scores))
                .transpose()?;
            for (kind, own) in tagset.spans(parts, &best.labels) {
                let confidence = match parts.zip(edges.as_deref()) {
                    Some((parts, edges)) if tokens.len() > 1 => {
                        Some(self.probability(parts, edges, kind, own.clone()))
                    }
                    _ => best.confidences.get(own.start).copied(),
                };
                let bytes = self.corpus.bytes(tokens.start + own.start..tokens.start + own.end);
                spans.push(Span { kind: kind.to_owned(), tokens: own, bytes, confidence });
            }
        }
        Ok(Prediction {
            labellings,
            marginals: if marginals { by_label } else { Vec::new() },
            spans,
        })
    }

    /// The probability of a span of this `kind` on just these `tokens`. The posterior is a Markov chain with
    /// these marginals of its `edges`, so only the span and the token on each side need following.
    fn probability(
        &self,
        parts: &[Part<'_>],
        edges: &[f32],
        kind: &str,
        tokens: Range<usize>,
    ) -> f32 {
        let (tagset, width) = (&self.tagger.tagset, self.tagger.tagset.states());
        let part = |state: usize| parts[tagset.label(state as u32) as usize];
        let is_own = |state: usize| part(state).role != Role::Outside && part(state).kind == kind;
        let table =
            |into: usize| edges[(into - 1) * width * width..][..width * width].chunks(width);
        let steps = tokens.start.max(1)..=tokens.end.min(edges.len() / (width * width));
        let first = |(state, row): (usize, &[f32])| {
            if tokens.start > 0 || is_own(state) { row.iter().sum() } else { 0.0 }
        };
        let mut mass: Vec<f32> = table(*steps.start()).enumerate().map(first).collect();
        for position in steps {
            let mut next = vec![0.0; width];
            for (from, row) in table(position).enumerate().filter(|&(from, _)| mass[from] > 0.0) {
                let total = row.iter().sum::<f32>().max(f32::MIN_POSITIVE);
                let goes_on = position > tokens.start && position < tokens.end;
                for to in (0..width).filter(|&to| position == tokens.end || is_own(to)) {
                    if part(to).continues(part(from)) == goes_on {
                        next[to] += mass[from] * (row[to] / total);
                    }
                }
            }
            mass = next;
        }
        mass.iter().sum::<f32>().min(1.0)
    }
}
