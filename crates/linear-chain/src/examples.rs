//! Labelled sequences.

use std::borrow::Cow;
use std::ops::Range;

use crate::{BadSetting, Error, Features, Layout, MAX_LABELS, Scales};

/// Sequences to train on: a row of features and a label for each token, sequence after sequence.
#[derive(Clone, Debug)]
pub struct Examples {
    features: Features,
    gold: Vec<u32>,
    /// Where each sequence starts, then where the last one ends.
    starts: Vec<usize>,
    labels: usize,
    width: usize,
    transitions: bool,
    /// How much each sequence counts; empty if all count once.
    weights: Vec<f32>,
    /// What each feature's values have been divided by; empty if they are as they were given.
    units: Vec<f32>,
    choices: Option<Choices>,
    edges: Option<Features>,
    /// How often each feature occurs on tokens.
    counts: Vec<u32>,
    /// The pairs that have weights, if the trainer is not to choose them.
    pairs: Option<(Layout, Vec<bool>)>,
}

/// What is known about labels that are not all known.
#[derive(Clone, Debug)]
pub struct Choices {
    /// A row for each token, with the labels that it may have.
    pub labels: Features,
    /// Whether each transition is ill-formed, as labels × labels. The true labelling avoids those.
    pub ill_formed: Vec<bool>,
}

impl Examples {
    /// The most that one sequence can count.
    pub const MAX_WEIGHT: f32 = 1e9;

    /// Sequences of the given `lengths`, with `gold` labels numbered from 0.
    pub fn new(features: Features, gold: Vec<u32>, lengths: &[usize]) -> Result<Self, Error> {
        let mut starts = vec![0_usize];
        lengths
            .iter()
            .for_each(|&length| starts.push(starts[starts.len() - 1].saturating_add(length)));
        for (what, found) in [("the labels", gold.len()), ("the lengths", starts[lengths.len()])] {
            if found != features.len() {
                return Err(Error::Tokens { what, found, expected: features.len() });
            }
        }
        let labels = *gold.iter().max().ok_or(Error::Empty)? as usize + 1;
        let width = features.width();
        let ((weights, units), counts) = (Default::default(), features.counts(width));
        Self {
            features,
            gold,
            starts,
            labels,
            width,
            transitions: true,
            weights,
            units,
            choices: None,
            edges: None,
            counts,
            pairs: None,
        }
        .declare(0, 0)
    }

    /// Says that there are at least this many features and labels, though some may not occur.
    pub fn declare(self, features: usize, labels: usize) -> Result<Self, Error> {
        match self.labels.max(labels) {
            labels if labels > MAX_LABELS => Err(Error::Labels(labels)),
            labels => Ok(Self { width: self.width.max(features), labels, ..self }),
        }
    }

    /// Whether pairs of neighbouring labels get weights, as they do by default.
    pub fn with_transitions(self, transitions: bool) -> Self {
        Self { transitions, ..self }
    }

    /// How much each sequence counts: a weight of 2 doubles its loss, and the perceptron's updates.
    pub fn with_weights(self, weights: &[f32]) -> Result<Self, Error> {
        Error::unless_equal("the number of weights", weights.len(), self.sequences())?;
        if let Some(&value) = weights.iter().find(|&x| !(0.0..=Self::MAX_WEIGHT).contains(x)) {
            let (name, expected) = ("a sequence's weight", "0 to 1e9");
            return Err(BadSetting { name, value: value.into(), expected }.into());
        }
        Ok(Self { weights: weights.to_vec(), ..self })
    }

    /// Adds features of transitions, with a row for each token and each label before it. Their weights are
    /// for the token's own label, as any feature's are, and they have numbers that no other feature has.
    pub fn with_edges(self, edges: Features) -> Result<Self, Error> {
        Error::unless_equal(
            "the number of rows of edges",
            edges.len(),
            self.gold.len() * self.labels,
        )?;
        u32::try_from(edges.len() * self.labels).map_err(|_| Error::Marginals {
            tokens: self.gold.len(),
            labels: self.labels.pow(2),
        })?;
        Ok(Self { width: self.width.max(edges.width()), edges: Some(edges.pattern()), ..self })
    }

    /// Gives weights to just the pairs in `layout` and the marked `transitions`, as labels × labels,
    /// whichever [`Pairs`](crate::Pairs) the trainer asks for.
    pub fn with_pairs(self, layout: Layout, transitions: Vec<bool>) -> Result<Self, Error> {
        let (features, labels) = (layout.features(), layout.labels());
        let examples = self.declare(features, labels)?;
        Error::unless_equal("the layout's number of features", features, examples.width)?;
        Ok(Self { pairs: Some((layout, transitions)), ..examples })
    }

    pub(crate) fn pairs(&self) -> Option<&(Layout, Vec<bool>)> {
        self.pairs.as_ref()
    }

    /// What [`Self::with_edges`] was given, with values of 1.
    #[inline]
    pub fn edges(&self) -> Option<&Features> {
        self.edges.as_ref()
    }

    /// How often each of `width` features occurs, on tokens or on edges.
    pub fn counts(&self, width: usize) -> Vec<u32> {
        let mut counts = self.counts.clone();
        counts.resize(width, 0);
        for row in self.edges.iter().flat_map(Features::rows) {
            row.ids().iter().for_each(|&id| counts[id as usize] += 1);
        }
        counts
    }

    /// The (feature, label) pairs that are seen, on tokens or on edges.
    pub(crate) fn seen_pairs(&self) -> impl Iterator<Item = (u32, u32)> {
        let on_edges = self.edges.iter().flat_map(move |edges| {
            let tokens = (0..self.sequences()).flat_map(|sequence| self.tokens(sequence).skip(1));
            tokens.map(move |token| {
                (token, edges.row(token * self.labels + self.gold[token - 1] as usize))
            })
        });
        self.features.rows().enumerate().chain(on_edges).flat_map(|(token, row)| {
            self.seen_labels(token)
                .iter()
                .flat_map(move |&label| row.ids().iter().map(move |&id| (id, label)))
        })
    }

    /// Replaces the gold labels by `choices`. The CRF sums over the labellings that they allow, and the
    /// other trainers refuse them.
    pub fn with_choices(self, choices: Choices) -> Result<Self, Error> {
        Error::unless_equal(
            "the number of rows of choices",
            choices.labels.len(),
            self.gold.len(),
        )?;
        Error::unless_equal(
            "the number of labels",
            choices.labels.width().max(self.labels),
            self.labels,
        )?;
        Error::unless_equal(
            "the number of transitions",
            choices.ill_formed.len(),
            self.labels.pow(2),
        )?;
        let first = |row: trellium_sparse::Row<'_>| row.ids().first().copied();
        let gold = choices.labels.rows().map(first).collect::<Option<_>>();
        let gold = gold.ok_or(Error::Mismatch {
            what: "a token's number of choices",
            found: 0,
            expected: 1,
        })?;
        Ok(Self { gold, choices: Some(choices), ..self })
    }

    /// What [`Self::with_choices`] was given.
    pub fn choices(&self) -> Option<&Choices> {
        self.choices.as_ref()
    }

    /// Refuses labels that are not all known.
    pub fn check_complete(&self) -> Result<(), Error> {
        if self.choices.is_some() { Err(Error::Partial) } else { Ok(()) }
    }

    /// The labels that a token is seen with: its gold one, or its choices unless it may have any.
    fn seen_labels(&self, token: usize) -> &[u32] {
        match &self.choices {
            Some(choices) => Some(choices.labels.row(token).ids())
                .filter(|own| own.len() < self.labels)
                .unwrap_or_default(),
            None => &self.gold[token..=token],
        }
    }

    /// Leaves out the features that occur fewer than `least` times. The others keep their numbers.
    pub fn without_rare(self, least: u32) -> Self {
        if least <= 1 {
            return self;
        }
        let features =
            self.features.filtered(|id| (self.counts[id as usize] >= least).then_some(id));
        let counts =
            self.counts.iter().map(|&count| if count >= least { count } else { 0 }).collect();
        Self { features, counts, ..self }
    }

    /// These examples with each feature divided by its root mean square, for trainers whose steps do
    /// not adapt to a feature's scale. [`Parameters`](crate::Parameters) turns their weights back into
    /// the given units. A feature that is always 0 or 1 does not change.
    pub fn scaled(&self) -> Result<Cow<'_, Self>, Error> {
        /// Weights must still fit an `f32` once they are divided by their units.
        const LEAST_UNIT: f32 = 1e-25;
        if self.features.is_binary() || !self.units.is_empty() {
            return Ok(Cow::Borrowed(self));
        }
        self.check_values(f32::MAX)?;
        let scales = Scales::of(&self.features, self.width);
        let unit = |feature| (scales.root_mean_square(feature) as f32).max(LEAST_UNIT);
        let (mut scaled, units) = (self.clone(), Vec::from_iter((0..self.width).map(unit)));
        scaled.features.change_values(|id, value| value / units[id as usize]);
        Ok(Cow::Owned(Self { units, ..scaled }))
    }

    /// These examples with each value no larger in size than its feature's limit.
    ///
    /// # Panics
    /// If a feature has no limit, or a negative one.
    pub fn clipped(&self, limits: &[f64]) -> Self {
        let (mut clipped, limit) = (self.clone(), |id: u32| limits[id as usize] as f32);
        clipped.features.change_values(|id, value| value.clamp(-limit(id), limit(id)));
        clipped
    }

    /// How much a sequence counts.
    #[inline]
    pub fn weight(&self, sequence: usize) -> f32 {
        *self.weights.get(sequence).unwrap_or(&1.0)
    }

    /// The number of sequences.
    pub fn sequences(&self) -> usize {
        self.starts.len() - 1
    }

    /// The number of labels.
    pub fn labels(&self) -> usize {
        self.labels
    }

    /// The number of features.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The features of every token.
    pub fn features(&self) -> &Features {
        &self.features
    }

    /// The label of every token.
    pub fn gold(&self) -> &[u32] {
        &self.gold
    }

    /// The tokens of one sequence.
    ///
    /// # Panics
    /// Like indexing, if there is no such sequence.
    #[inline]
    pub fn tokens(&self, sequence: usize) -> Range<usize> {
        self.starts[sequence]..self.starts[sequence + 1]
    }

    /// The labels of one sequence.
    ///
    /// # Panics
    /// Like indexing, if there is no such sequence.
    #[inline]
    pub fn gold_of(&self, sequence: usize) -> &[u32] {
        &self.gold[self.tokens(sequence)]
    }

    /// The mean over tokens of the sum of their squared feature values, but at least 1. With binary
    /// features it is how many a token has. It sets the scale of an update.
    pub fn mean_square(&self) -> f64 {
        let square = |row: trellium_sparse::Row<'_>| match self.features.is_binary() {
            true => row.ids().len() as f64,
            false => row.iter().map(|(_, value)| f64::from(value).powi(2)).sum(),
        };
        (self.features.rows().map(square).sum::<f64>() / self.gold.len() as f64).max(1.0)
    }

    /// Refuses feature values that are not finite, or above `limit` in size.
    pub fn check_values(&self, limit: f32) -> Result<(), Error> {
        match self.features.find_beyond(limit) {
            Some((token, feature, value)) => Err(Error::Value { feature, token, value, limit }),
            None => Ok(()),
        }
    }

    pub(crate) fn units(&self) -> &[f32] {
        &self.units
    }

    pub(crate) fn has_transitions(&self) -> bool {
        self.transitions
    }
}
