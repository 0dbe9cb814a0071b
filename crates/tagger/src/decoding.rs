//! What to predict, and what a prediction holds.

use std::ops::Range;

/// What to predict. By default: the best well-formed labelling, and nothing else.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Decoding {
    pub(crate) n_best: Option<usize>,
    pub(crate) confidence: bool,
    pub(crate) marginals: bool,
    pub(crate) fixed: bool,
    pub(crate) unconstrained: bool,
    pub(crate) spans: bool,
    /// The bits of an `f32`.
    pub(crate) recall: u32,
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

    /// Gives the [`Prediction::spans`]; with [`Self::confidence`], each has its own probability.
    pub fn spans(self, spans: bool) -> Self {
        Self { spans, ..self }
    }

    /// Trades precision for recall: `bias` is added to the log odds of every span. Above 0 more are
    /// found, and below 0 fewer.
    pub fn recall(self, bias: f32) -> Self {
        Self { recall: bias.to_bits(), ..self }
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
    /// Each token's label, as a number for [`Tagger::label`](crate::Tagger::label).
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
    pub(crate) marginals: Vec<f32>,
    pub(crate) spans: Vec<Span>,
}

/// A run of tokens with one type: an entity, say.
#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    /// Its type: `PER` for `B-PER I-PER`.
    pub kind: String,
    /// Its tokens, counted within their sentence.
    pub tokens: Range<usize>,
    /// Its bytes in the text, if the tokens were cut from one.
    pub bytes: Option<Range<usize>>,
    /// If asked for: the probability of a span with just this type and these edges.
    pub confidence: Option<f32>,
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

    /// If asked for: the spans of the best labelling. Where labels mark no spans, each token is one.
    pub fn spans(&self) -> &[Span] {
        &self.spans
    }

    /// If asked for: the probability of each label, token after token.
    pub fn marginals(&self) -> &[f32] {
        &self.marginals
    }
}
