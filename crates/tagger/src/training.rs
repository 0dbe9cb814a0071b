//! From a labelled corpus to a tagger.

use std::borrow::Cow;
use std::ops::ControlFlow;

use trellium_io::{Vocabulary, quoted};
use trellium_linear_chain::{Examples, Features, Model};

use crate::corpus::Schema;
use crate::format::ASSIGNMENT_FEATURES;
use crate::tagset::Tagset;
use crate::{
    Corpus, Encoder, Error, Evaluation, Format, Progress, Report, Spans, Ssvm, Tagger, Templates,
    Trainer,
};

/// The settings of a fit.
pub struct Training<'a> {
    trainer: Box<dyn Trainer + Send + Sync + 'a>,
    templates: Option<Templates>,
    held_out: Option<&'a Corpus>,
}

/// The scores on held-out data.
#[derive(Clone, Debug)]
pub struct HeldOut {
    /// [`Evaluation::score`] after each iteration.
    pub history: Vec<f64>,
    /// The last iteration with the best score, counted from 1. Its model is the one kept.
    pub best_iteration: usize,
    /// That model's scores.
    pub best: Evaluation,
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
    /// For the structured SVM: the most by which the last objective can exceed the minimum.
    pub duality_gap: Option<f64>,
    /// If the labels mark spans: how.
    pub spans: Option<Spans>,
    /// If there was held-out data: the scores on it.
    pub held_out: Option<HeldOut>,
}

impl Default for Training<'_> {
    fn default() -> Self {
        Self { trainer: Box::new(Ssvm::new()), templates: None, held_out: None }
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

    /// Trains.
    pub fn fit(&self, corpus: &Corpus) -> Result<Fit, Error> {
        self.fit_with(Cow::Borrowed(corpus), |_, _| ControlFlow::Continue(()))
    }

    /// Trains, and tells `progress` of each iteration and its held-out score. Items in an owned
    /// corpus need no copying.
    pub fn fit_with(
        &self,
        mut corpus: Cow<'_, Corpus>,
        mut progress: impl FnMut(Progress, Option<f64>) -> ControlFlow<()>,
    ) -> Result<Fit, Error> {
        let (mut tagset, mut gold) = Tagset::of(&corpus)?;
        let spans = Spans::detect(&tagset.labels, &gold, &corpus);
        tagset.scheme = spans.as_ref().filter(|spans| spans.enforced).map(|spans| spans.scheme);
        let words = corpus.words();
        let (mut encoder, features, declared) = self.encode(&mut corpus)?;
        if encoder.templates().is_some_and(Templates::splits_spans) {
            tagset.split(&corpus, &mut gold);
        }
        corpus.check_trellis(tagset.states())?;
        let examples = Examples::new(features, gold, &corpus.lengths())?
            .declare(declared, tagset.states())?
            .with_transitions(encoder.has_transitions());

        let mut judge = self
            .held_out
            .map(|corpus| Judge::new(corpus, &encoder, &tagset, &words))
            .transpose()?;
        let mut failure = Ok(());
        let fit = self.trainer.fit_watching(&examples, &mut |now, snapshot| match judge
            .as_mut()
            .map(|judge| judge.consider(snapshot()?))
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
                corpus.error_at(token, format!("feature {name} has the value {value:e}, above this trainer's limit of {limit:e}; rescale it, or use the CRF, which takes values up to 1e14"))
            }
            trellium_linear_chain::Error::Outlier { feature, token, value, usual } => {
                let name = quoted(&encoder.name(feature).unwrap_or_default());
                corpus.error_at(token, format!("feature {name} has the value {value}, too far above its usual size of {usual:.3} to fit; leave it out if it stands for a missing value, or take logarithms"))
            }
            other => other.into(),
        })?;
        failure?;
        let settings = self.trainer.settings(&examples);
        let frequencies = examples.features().counts(examples.width());
        drop(examples);

        let (model, held_out) = judge
            .and_then(|judge| judge.best)
            .map_or((fit.model, None), |(model, scores)| (model, Some(scores)));
        let (kept, weights) =
            model.weights().pruned(&frequencies).map_err(trellium_linear_chain::Error::from)?;
        encoder.retain(&kept);
        let schema = corpus.schema.unwrap_or(Schema {
            format: Format::Columns,
            width: corpus.columns() + 1,
            label: corpus.columns(),
        });
        let facts = [
            ("sentences", corpus.sentences()),
            ("tokens", corpus.tokens()),
            ("iterations", fit.report.iterations),
        ];
        let settings =
            settings.into_iter().chain(facts.map(|(name, count)| (name, count.to_string())));
        let settings = settings
            .chain([("stopped", fit.report.stopped.to_string())])
            .map(|(name, value)| (name.to_owned(), value))
            .collect();
        let model = Tagger {
            settings,
            schema,
            tagset,
            sharpness: fit.sharpness,
            words,
            encoder,
            model: Model::new(weights, &model.transitions())?,
        };
        Ok(Fit {
            model,
            report: fit.report,
            parameters: fit.parameters,
            duality_gap: fit.duality_gap,
            spans,
            held_out,
        })
    }

    /// The encoder, the corpus's features, and how many features there are by declaration.
    fn encode(&self, corpus: &mut Cow<'_, Corpus>) -> Result<(Encoder, Features, usize), Error> {
        let assignment: Templates = Templates::assignment(corpus).parse()?;
        let templates = match &self.templates {
            Some(templates) => templates,
            None if corpus.columns() == 0 => {
                let corpus = corpus.to_mut();
                return Ok((
                    Encoder::of_items(std::mem::take(&mut corpus.attributes)),
                    std::mem::take(&mut corpus.items),
                    0,
                ));
            }
            None if corpus.format() == Some(Format::Assignment) => &assignment,
            None => &Templates::DEFAULT.parse()?,
        };
        let encoder = Encoder::new(templates, corpus)?;
        let features = encoder.encode(corpus)?.into_owned();
        Ok((
            encoder,
            features,
            if templates.lines() == assignment.lines() { ASSIGNMENT_FEATURES } else { 0 },
        ))
    }
}

/// Keeps the model that does best on held-out data.
struct Judge<'a> {
    corpus: &'a Corpus,
    features: Cow<'a, Features>,
    tagset: &'a Tagset,
    words: &'a Vocabulary,
    best: Option<(Model, HeldOut)>,
}

impl<'a> Judge<'a> {
    fn new(
        corpus: &'a Corpus,
        encoder: &Encoder,
        tagset: &'a Tagset,
        words: &'a Vocabulary,
    ) -> Result<Self, Error> {
        corpus.check_labelled()?;
        Ok(Self { corpus, features: encoder.encode(corpus)?, tagset, words, best: None })
    }

    fn consider(&mut self, model: Model) -> Result<f64, trellium_linear_chain::Error> {
        let mut worker = self.tagset.decoder(&model, 1.0, true)?;
        let paths = self.corpus.ranges().map(|tokens| {
            worker.predict(&self.features, tokens).map(|path| {
                path.labels.iter().map(|&state| self.tagset.label(state)).collect::<Vec<_>>()
            })
        });
        let paths = paths.collect::<Result<Vec<_>, _>>()?;
        let evaluation = Evaluation::new(
            self.corpus,
            &self.tagset.labels,
            self.words,
            paths.iter().map(Vec::as_slice),
        );
        let score = evaluation.score();
        let mut history = self
            .best
            .as_mut()
            .map_or_else(Vec::new, |(_, scores)| std::mem::take(&mut scores.history));
        history.push(score);
        match &mut self.best {
            Some((_, scores)) if scores.best.score() > score => scores.history = history,
            best => {
                *best = Some((
                    model,
                    HeldOut { best_iteration: history.len(), history, best: evaluation },
                ))
            }
        }
        Ok(score)
    }
}
