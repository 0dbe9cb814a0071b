//! From a labelled corpus to a tagger.

use std::borrow::Cow;
use std::ops::ControlFlow;

use rayon::prelude::*;
use trellium_io::quoted;
use trellium_linear_chain::{Examples, Features, Model};

use trellium_text::Clusters;

use crate::features::Extras;
use crate::held_out::{HeldOut, Judge};
use crate::layout::ASSIGNMENT_FEATURES;
use crate::partial::Allowed;
use crate::tagset::Tagset;
use crate::tokeniser::Tokeniser;
use crate::{
    Corpus, Decoding, Encoder, Error, Evaluation, Format, Gazetteer, Progress, Report, Spans, Ssvm,
    Tagger, Templates, Trainer,
};

/// The settings of a fit.
pub struct Training<'a> {
    trainer: Box<dyn Trainer + Send + Sync + 'a>,
    pub(crate) templates: Option<Templates>,
    held_out: Option<&'a Corpus>,
    start: Option<&'a Tagger>,
    pub(crate) min_count: u32,
    pub(crate) extras: Extras,
    pub(crate) partial: bool,
    tokeniser: bool,
}

/// The outcome of training.
#[derive(Clone, Debug)]
pub struct Fit {
    /// The tagger.
    pub model: Tagger,
    /// The objective by iteration, and why training stopped.
    pub report: Report,
    /// The number of weights that were trained. The tagger keeps those that are not 0.
    pub parameters: usize,
    /// The objective of this tagger, which with held-out data may be an earlier one than the last.
    pub objective: f64,
    /// For the structured SVM: the most by which that can exceed the minimum.
    pub duality_gap: Option<f64>,
    /// If the labels mark spans: how.
    pub spans: Option<Spans>,
    /// If there was held-out data: the scores on it.
    pub held_out: Option<HeldOut>,
}

impl Default for Training<'_> {
    fn default() -> Self {
        Self {
            trainer: Box::new(Ssvm::new()),
            templates: None,
            held_out: None,
            start: None,
            min_count: 1,
            extras: Extras::default(),
            partial: false,
            tokeniser: true,
        }
    }
}

impl<'a> Training<'a> {
    /// The structured SVM on [`Templates::DEFAULT`]. Items bring their own features, and the
    /// problem set's files get [`Templates::assignment`].
    pub fn new() -> Self {
        Self::default()
    }

    /// A [`Crf`](crate::Crf), [`Perceptron`](crate::Perceptron) or [`Ssvm`].
    pub fn trainer(self, trainer: impl Trainer + Send + Sync + 'a) -> Self {
        Self { trainer: Box::new(trainer), ..self }
    }

    /// The features.
    pub fn templates(self, templates: impl Into<Option<Templates>>) -> Self {
        Self { templates: templates.into(), ..self }
    }

    /// Scores the model on `corpus` after each iteration, and keeps the best.
    pub fn held_out(self, corpus: impl Into<Option<&'a Corpus>>) -> Self {
        Self { held_out: corpus.into(), ..self }
    }

    /// Goes on from `tagger`, with its templates. The corpus may bring new words and new labels, and
    /// features that it lacks keep their weights.
    pub fn start(self, tagger: impl Into<Option<&'a Tagger>>) -> Self {
        Self { start: tagger.into(), ..self }
    }

    /// Leaves out the features that occur fewer times than this.
    pub fn min_count(self, min_count: u32) -> Self {
        Self { min_count, ..self }
    }

    /// Adds a list of phrases, which gives features to the tokens that it matches. The tagger keeps it.
    pub fn gazetteer(mut self, list: Gazetteer) -> Self {
        self.extras.gazetteers.push(list);
        self
    }

    /// Adds features from the clusters of word vectors, for each token and its neighbours. The tagger keeps them.
    pub fn vectors(mut self, clusters: Clusters) -> Self {
        self.extras.clusters = Some(clusters);
        self
    }

    /// Learns from partly labelled sentences: `_`, `?` or an empty label is unknown, and `A|B` is either.
    /// The trainer must be a [`Crf`](crate::Crf), which sums over the labellings that they allow.
    pub fn partial(self, partial: bool) -> Self {
        Self { partial, ..self }
    }

    /// Whether to learn how the corpus splits text, as is the default. If not, text is split by rule.
    pub fn tokeniser(self, tokeniser: bool) -> Self {
        Self { tokeniser, ..self }
    }

    /// Cuts `corpus` into `folds` runs of sentences, and scores on each a tagger trained on the others.
    /// The folds run in parallel.
    pub fn cross_validate(&self, corpus: &Corpus, folds: usize) -> Result<Vec<Evaluation>, Error> {
        let count = corpus.sentences();
        if !(2..=count).contains(&folds) {
            return Err(corpus.error(format!(
                "{folds} folds were asked for, expected 2 to {count}: the number of sentences"
            )));
        }
        let score = |fold: usize| {
            let own = fold * count / folds..(fold + 1) * count / folds;
            let mut others = corpus.select(0..own.start);
            others.extend(corpus, own.end..count);
            let fit = self.fit_weights(Cow::Owned(others), |_, _| ControlFlow::Continue(()))?;
            fit.model.evaluate(&corpus.select(own), Decoding::new())
        };
        Vec::from_par_iter((0..folds).into_par_iter().with_max_len(1).map(score))
            .into_iter()
            .collect()
    }

    /// Trains.
    pub fn fit(&self, corpus: &Corpus) -> Result<Fit, Error> {
        self.fit_with(Cow::Borrowed(corpus), |_, _| ControlFlow::Continue(()))
    }

    /// Trains, and tells `progress` of each iteration and its held-out score. Items in an owned
    /// corpus need no copying.
    pub fn fit_with(
        &self,
        corpus: Cow<'_, Corpus>,
        progress: impl FnMut(Progress, Option<f64>) -> ControlFlow<()>,
    ) -> Result<Fit, Error> {
        if corpus.columns() == 0 {
            return self.fit_weights(corpus, progress);
        }
        let mut tokeniser = Ok(Tokeniser::default());
        let mut fit = rayon::in_place_scope(|scope| {
            scope.spawn(|_| tokeniser = self.learn_tokeniser(&corpus));
            self.fit_weights(Cow::Borrowed(&corpus), progress)
        })?;
        fit.model.tokeniser = tokeniser?;
        Ok(fit)
    }

    pub(crate) fn learn_tokeniser(&self, corpus: &Corpus) -> Result<Tokeniser, Error> {
        // Only a tagger that reads words alone can read raw text.
        let reads_text = corpus.columns() == 1
            || self.templates.as_ref().is_some_and(Templates::reads_words_alone);
        Ok(match self.start {
            Some(start) => start.tokeniser.clone(),
            None if self.tokeniser && reads_text => Tokeniser::learn(corpus)?,
            None => Tokeniser::default(),
        })
    }

    /// Trains a tagger that splits text by rule.
    fn fit_weights(
        &self,
        mut corpus: Cow<'_, Corpus>,
        mut progress: impl FnMut(Progress, Option<f64>) -> ControlFlow<()>,
    ) -> Result<Fit, Error> {
        let (mut tagset, mut gold) =
            Tagset::of(&corpus, self.start.map(|start| &start.tagset), self.partial)?;
        let allowed = self.partial.then(|| Allowed::new(&corpus, &tagset.labels));
        let spans = Spans::detect(&tagset.labels, &gold, &corpus, |token| {
            allowed.as_ref().is_none_or(|allowed| allowed.is_known(token))
        })?;
        tagset.scheme = spans.as_ref().filter(|spans| spans.enforced).map(|spans| spans.scheme);
        let words = corpus.words(self.start.map(|start| &start.words))?;
        let (mut encoder, features, declared, mut known) = match self.start {
            Some(start) => {
                if self.templates.is_some() || !self.extras.is_empty() {
                    return Err(Error::Data("a start brings its own features".to_owned()));
                }
                let (encoder, known) = start.encoder.extended(&corpus)?;
                let features = encoder.encode(&corpus)?.into_owned();
                (encoder, features, 0, known)
            }
            None => self
                .encode(&mut corpus)
                .map(|(encoder, rows, count)| (encoder, rows, count, Vec::new()))?,
        };
        if encoder.templates().is_some_and(Templates::splits_spans) {
            tagset.split(&corpus, &mut gold);
        }
        corpus.check_trellis(tagset.states())?;
        let start = match self.start {
            Some(start) => {
                let differs = || corpus.error("these labels do not mark spans as the start's do");
                let states = tagset.states_of(&start.tagset).ok_or_else(differs)?;
                known.extend(encoder.learn_edges(
                    &corpus,
                    tagset.states(),
                    Some((&start.encoder, &states)),
                )?);
                Some(renumbered(
                    &start.model,
                    (&known, encoder.features()),
                    (&states, tagset.states()),
                )?)
            }
            None => encoder.learn_edges(&corpus, tagset.states(), None).map(|_| None)?,
        };
        let weights = Vec::from_iter((0..corpus.sentences()).map(|at| corpus.weight(at)));
        let examples = Examples::new(features, gold, &corpus.lengths())?
            .declare(declared, tagset.states())?
            .with_transitions(encoder.has_transitions())
            .with_weights(&weights)?
            .without_rare(self.min_count);
        let examples =
            encoder.encode_edges(&corpus)?.into_iter().try_fold(examples, Examples::with_edges)?;
        let examples = if self.partial {
            let choices = Allowed::new(&corpus, &tagset.labels).states(&tagset, examples.gold());
            examples.with_choices(choices)?
        } else {
            examples
        };

        let judge = self.held_out.map(|corpus| Judge::new(corpus, &encoder, &tagset, &words));
        let (mut judge, mut failure) = (judge.transpose()?, Ok(()));
        let fit =
            self.trainer.fit_watching(&examples, start.as_ref(), &mut |now, snapshot| match judge
                .as_mut()
                .map(|judge| judge.consider(snapshot()?, now))
                .transpose()
            {
                Ok(score) => progress(now, score),
                Err(error) => {
                    failure = Err(error);
                    ControlFlow::Break(())
                }
            });
        let fit = fit.map_err(|error| match error {
            trellium_linear_chain::Error::Value { feature, token, value, limit } => {
                let name = quoted(&encoder.name(feature).unwrap_or_default());
                let what =
                    format!("has the value {value:e}, above this trainer's limit of {limit:e}");
                corpus.error_at(token, format!("feature {name} {what}; rescale it"))
            }
            other => other.into(),
        })?;
        failure?;
        let frequencies = examples.counts(examples.width());
        drop(examples);

        let last = fit.report.objective();
        let (model, objective, held_out) = match judge.and_then(Judge::finish) {
            Some((model, objective, scores)) => (model, objective, Some(scores)),
            None => (fit.model, last, None),
        };
        let model = encoder.prune(&model, &frequencies)?;
        let (layout, settings) = (
            corpus.layout_or_plain(),
            record(fit.settings, [corpus.sentences(), corpus.tokens()], &fit.report),
        );
        Ok(Fit {
            model: Tagger {
                settings,
                layout,
                tagset,
                words,
                tokeniser: Tokeniser::default(),
                encoder,
                model,
                chains: Default::default(),
            },
            report: fit.report,
            parameters: fit.parameters,
            objective,
            duality_gap: fit.duality_gap.map(|gap| (gap + (objective - last)).max(0.0)),
            spans,
            held_out,
        })
    }

    /// The encoder, the corpus's features, and how many features there are by declaration.
    fn encode(&self, corpus: &mut Cow<'_, Corpus>) -> Result<(Encoder, Features, usize), Error> {
        let assignment: Templates = Templates::assignment(corpus).parse()?;
        let templates = match &self.templates {
            Some(templates) => templates,
            None if corpus.columns() == 0 && self.extras.is_empty() => {
                let corpus = corpus.to_mut();
                return Ok((
                    Encoder::of_items(&std::mem::take(&mut corpus.attributes))?,
                    std::mem::take(&mut corpus.items),
                    0,
                ));
            }
            None if corpus.format() == Some(Format::Assignment) => &assignment,
            None => &Templates::DEFAULT.parse()?,
        };
        let (encoder, features) = Encoder::learn(templates, &self.extras, corpus)?;
        Ok((
            encoder,
            features,
            if templates.lines() == assignment.lines() { ASSIGNMENT_FEATURES } else { 0 },
        ))
    }
}

/// How a tagger was trained, on so many sentences and tokens.
pub(crate) fn record(
    settings: Vec<(&str, String)>,
    [sentences, tokens]: [usize; 2],
    report: &Report,
) -> Vec<(String, String)> {
    let facts = [("sentences", sentences), ("tokens", tokens), ("iterations", report.iterations)];
    let all = settings.into_iter().chain(facts.map(|(name, count)| (name, count.to_string())));
    all.chain([("stopped", report.stopped.to_string())])
        .map(|(name, value)| (name.to_owned(), value))
        .collect()
}

/// The weights of `start` under new numbers for its features and its states, out of so many of each.
fn renumbered(
    start: &Model,
    features: (&[u32], usize),
    (states, count): (&[u32], usize),
) -> Result<Model, trellium_linear_chain::Error> {
    let weights = start.weights().renumbered(features, (states, count))?;
    let mut transitions = vec![0.0; count * count];
    for (pair, weight) in start.transitions().into_iter().enumerate() {
        let [from, to] = [pair / states.len(), pair % states.len()].map(|old| states[old] as usize);
        transitions[from * count + to] = weight;
    }
    let model = Model::new(weights, &transitions)?;
    model.with_inverse_temperature(start.inverse_temperature())
}
