//! The flat vector of weights that trainers work on.

use std::ops::Range;

use rayon::prelude::*;
use trellium_simd::paged_zeros;
use trellium_sparse::{Columns, Scorer};

use crate::model::score_edges;
use crate::{Error, Examples, Features, Layout, Model, Weights};

/// Which (feature, label) and (label, label) pairs get a weight. The others score 0, and stay legal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pairs {
    /// Those that occur in the training data.
    Observed,
    /// The (feature, label) pairs that occur, and every transition.
    AllTransitions,
    /// All of them, if they are few. Otherwise those that occur, every transition, and every label for
    /// frequent features: about as accurate, and far fewer. Frequent is 5 to 20 times, as the size of the model allows.
    Auto,
    /// All of them.
    All,
}

impl Pairs {
    /// The layout for features with these `counts`, of which the pairs `seen` occur. [`Pairs::Auto`] takes all
    /// pairs up to `capacity` of them.
    pub fn layout(
        self,
        capacity: usize,
        seen: impl Iterator<Item = (u32, u32)>,
        counts: &[u32],
        labels: usize,
    ) -> Result<Layout, Error> {
        Ok(match self {
            Self::Observed | Self::AllTransitions => {
                Layout::of_pairs(seen, counts, labels, u32::MAX)
            }
            Self::Auto if counts.len().saturating_mul(labels) > capacity => {
                let (mut sorted, rows) = (counts.to_vec(), capacity / labels);
                let least = *sorted.select_nth_unstable_by(rows, |a, b| b.cmp(a)).1;
                Layout::of_pairs(seen, counts, labels, least.saturating_add(1).clamp(5, 20))
            }
            Self::Auto | Self::All => Layout::all(counts.len(), labels),
        }?)
    }
}

impl std::fmt::Display for Pairs {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(["observed", "all-transitions", "auto", "all"][*self as usize])
    }
}

/// The weights of a model of some [`Examples`]: the features' in a [`Layout`], then labels × labels
/// transitions.
#[derive(Debug)]
pub struct Parameters<'a> {
    examples: &'a Examples,
    /// Once features are merged, that of the `columns`.
    layout: Layout,
    columns: Option<Columns>,
    /// Whether each transition has a weight.
    transitions: Vec<bool>,
    /// Where the weights of each sequence lie, once they are indexed.
    scorers: Vec<Scorer<f32>>,
    /// The start's weights, by place, for the features that the examples have and for transitions.
    start: Vec<(usize, f32)>,
    /// Its weights for the other features, about which the examples say nothing.
    kept: Vec<(usize, f32)>,
    inverse_temperature: f32,
}

impl<'a> Parameters<'a> {
    /// The `capacity` of trainers that keep two copies of the weights and touch few at a time.
    pub const ONLINE_CAPACITY: usize = 1 << 23;

    /// Gives a weight to each of the `pairs`, and to each pair that has one in `start`.
    /// [`Pairs::Auto`] takes all pairs up to `capacity` of them. The trainer's scores will have this
    /// [`inverse_temperature`](Model::inverse_temperature), and the start's are brought to it.
    pub fn new(
        examples: &'a Examples,
        (pairs, capacity): (Pairs, usize),
        start: Option<&Model>,
        inverse_temperature: f32,
    ) -> Result<Self, Error> {
        let labels = examples.labels();
        if let Some(start) = start {
            Error::unless_equal("the start's number of labels", start.labels(), labels)?;
        }

        let (layout, transitions) = match examples.pairs() {
            Some(given) => given.clone(),
            None => choose(examples, (pairs, capacity), start)?,
        };
        let given_transitions = start.map_or_else(Vec::new, Model::transitions);
        let mut this =
            Self { inverse_temperature, ..Self::with_layout(examples, layout, transitions)? };
        let Some(start) = start else { return Ok(this) };
        let (factor, counts) = (
            start.inverse_temperature() / inverse_temperature,
            examples.counts(this.layout.features()),
        );
        for (feature, label, weight) in start.weights().entries() {
            let Some(place) = this.layout.place(feature, label) else { continue };
            let unit = *examples.units().get(feature as usize).unwrap_or(&1.0);
            let list = if counts[feature as usize] > 0 { &mut this.start } else { &mut this.kept };
            list.push((place, factor * unit * weight));
        }
        for (pair, weight) in given_transitions.into_iter().enumerate() {
            if this.transitions[pair] {
                this.start.push((this.layout.size() + pair, factor * weight));
            }
        }
        Ok(this)
    }

    /// The weights in `layout` and the `transitions` that are marked, as labels × labels. Shards of
    /// one corpus that share them have gradients that add up.
    pub fn with_layout(
        examples: &'a Examples,
        layout: Layout,
        transitions: Vec<bool>,
    ) -> Result<Self, Error> {
        let labels = examples.labels();
        Error::unless_equal("the layout's number of labels", layout.labels(), labels)?;
        Error::unless_equal("the number of transitions", transitions.len(), labels * labels)?;
        let (columns, scorers, start, kept) = Default::default();
        Ok(Self {
            examples,
            layout,
            columns,
            transitions,
            scorers,
            start,
            kept,
            inverse_temperature: 1.0,
        })
    }

    /// The same problem with the features that always occur together as one: see [`Columns`]. Under an L2 penalty it has
    /// the same minimum. Features of transitions are left as they are.
    pub fn merged(self) -> Self {
        if self.examples.edges().is_some() || self.columns.is_some() {
            return self;
        }
        let columns = Columns::new(
            self.examples.features(),
            &self.examples.counts(self.layout.features()),
            &self.layout,
        );
        Self {
            layout: columns.layout().clone(),
            columns: Some(columns),
            scorers: Vec::new(),
            ..self
        }
    }

    /// The merged features, if they are.
    pub fn columns(&self) -> Option<&Columns> {
        self.columns.as_ref()
    }

    /// Finds where the weights of each sequence lie, which scoring one at a time needs.
    pub fn indexed(self) -> Self {
        let Self { examples, layout, columns, .. } = &self;
        let prepare = |rows: &mut Features, sequence| {
            let (tokens, mut scorer) = (examples.tokens(sequence), Scorer::default());
            if let Some(columns) = columns {
                columns.rows(examples.features(), tokens.clone(), rows);
                scorer.prepare(layout, rows, 0..tokens.len());
            } else {
                scorer.prepare(layout, examples.features(), tokens.clone());
            }
            scorer.moved_to(tokens.start)
        };
        let sequences = (0..examples.sequences()).into_par_iter().with_min_len(256);
        Self { scorers: sequences.map_init(Default::default, prepare).collect(), ..self }
    }

    /// The layout of the model's weights.
    fn whole(&self) -> &Layout {
        self.columns.as_ref().map_or(&self.layout, Columns::whole)
    }

    /// The weights to begin with: the start's, or zeros.
    pub fn initial_weights(&self) -> Vec<f32> {
        if self.start.is_empty() {
            return paged_zeros(self.transitions().end);
        }
        let mut weights = paged_zeros(self.whole().size() + self.transitions.len());
        self.start.iter().for_each(|&(place, weight)| weights[place] = weight);
        self.columns.as_ref().map(|columns| columns.gather(&weights)).unwrap_or(weights)
    }

    /// The examples.
    pub fn examples(&self) -> &'a Examples {
        self.examples
    }

    /// Where the features' weights lie.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Whether each transition has a weight, as labels × labels.
    pub fn weighted_transitions(&self) -> &[bool] {
        &self.transitions
    }

    /// Where the transitions lie in the vector, which ends with them.
    pub fn transitions(&self) -> Range<usize> {
        self.layout.size()..self.layout.size() + self.transitions.len()
    }

    /// The number of pairs that have a weight.
    pub fn count(&self) -> usize {
        self.whole().parameters() + self.transitions.iter().filter(|&&weighted| weighted).count()
    }

    /// Says that this sequence, if there is one, is scored soon, so that its features can be on
    /// their way from memory.
    pub fn prefetch(&self, sequence: usize) {
        if sequence < self.scorers.len() {
            self.prefetch_part(sequence, self.examples.tokens(sequence));
        }
    }

    /// As [`Self::prefetch`], for some `tokens` of a sequence that exists.
    #[inline]
    pub fn prefetch_part(&self, sequence: usize, tokens: Range<usize>) {
        trellium_simd::prefetch(self.examples.gold(), tokens.start);
        self.scorers[sequence].prefetch(&self.layout, self.examples.features(), tokens);
    }

    /// As [`Self::score`], for some `tokens` of the sequence. Many are shared among threads.
    pub(crate) fn score_part(
        &self,
        weights: &[f32],
        sequence: usize,
        tokens: Range<usize>,
        scores: &mut [f32],
    ) {
        const TASK: usize = 2048;
        let score = |(task, scores): (usize, &mut [f32])| {
            let first = tokens.start + task * TASK;
            self.scorers[sequence].score_part(
                &self.layout,
                weights,
                self.examples.features(),
                first..tokens.end.min(first + TASK),
                scores,
            );
        };
        if tokens.len() <= TASK {
            score((0, scores))
        } else {
            scores.par_chunks_mut(TASK * self.layout.labels()).enumerate().for_each(score)
        }
    }

    /// Writes one sequence's scores under `weights`, as tokens × labels.
    ///
    /// # Panics
    /// If these are not [indexed](Self::indexed), there is no such sequence, or `weights` or `scores` is too short.
    pub fn score(&self, weights: &[f32], sequence: usize, scores: &mut [f32]) {
        self.scorers[sequence].score(&self.layout, weights, self.examples.features(), scores);
    }

    /// Gives `worker` the scores of the transitions into some `tokens` under `weights`, if the examples have edges.
    #[inline]
    pub fn score_edges(
        &self,
        weights: &[f32],
        tokens: Range<usize>,
        worker: &mut trellium_chain::Worker<f32>,
    ) {
        if let Some(edges) = self.examples.edges() {
            score_edges(&self.layout, weights, edges, tokens, worker);
        }
    }

    /// Gives `visit` the terms (place, value) of f(x, `plus`) − f(x, `minus`), for two labellings of
    /// a `sequence`'s tokens from `first` on, counted through all. A place may come more than once.
    #[inline]
    pub fn difference(
        &self,
        sequence: usize,
        first: usize,
        plus: &[u32],
        minus: &[u32],
        mut visit: impl FnMut(usize, f32),
    ) {
        let (labels, transitions) = (self.layout.labels(), self.layout.size());
        for (position, (&right, &wrong)) in plus.iter().zip(minus).enumerate() {
            if right != wrong {
                for (label, sign) in [(right, 1.0), (wrong, -1.0)] {
                    self.places(
                        sequence,
                        first + position,
                        label,
                        #[inline(always)]
                        |place, value| visit(place, sign * value),
                    );
                }
            }
            if position > 0 && (right != wrong || plus[position - 1] != minus[position - 1]) {
                for (path, sign) in [(plus, 1.0), (minus, -1.0)] {
                    let pair = path[position - 1] as usize * labels + path[position] as usize;
                    if self.transitions[pair] {
                        visit(transitions + pair, sign);
                    }
                    if let Some(edges) = self.examples.edges() {
                        let row =
                            edges.row((first + position) * labels + path[position - 1] as usize);
                        row.ids()
                            .iter()
                            .filter_map(|&id| self.layout.place(id, path[position]))
                            .for_each(|place| visit(place, sign));
                    }
                }
            }
        }
    }

    /// Gives `visit` the place and the value of each weight that a `token` has for a `label`.
    #[inline(always)]
    fn places(&self, sequence: usize, token: usize, label: u32, mut visit: impl FnMut(usize, f32)) {
        let (layout, features) = (&self.layout, self.examples.features());
        if let Some(scorer) = self.scorers.get(sequence) {
            return scorer.places(layout, features, token, label, visit);
        }
        for (id, value) in features.row(token).iter() {
            let own = match &self.columns {
                Some(columns) => {
                    columns.of(id).map(|column| (column, columns.factors()[column as usize]))
                }
                None => Some((id, 1.0)),
            };
            if let Some((id, factor)) = own
                && let Some(place) = layout.place(id, label)
            {
                visit(place, factor * value);
            }
        }
    }

    /// The model with these `weights`, in the units that the features were given in. Features that the
    /// examples lack keep their weights from the start.
    pub fn model(&self, mut weights: Vec<f32>) -> Result<Model, Error> {
        Error::unless_equal("the number of weights", weights.len(), self.transitions().end)?;
        if let Some(columns) = &self.columns {
            weights = columns.spread(&weights);
        }
        let layout = self.whole();
        self.kept.iter().for_each(|&(place, weight)| weights[place] = weight);
        for (feature, unit) in (0..).zip(self.examples.units()) {
            weights[layout.places(feature)].iter_mut().for_each(|weight| *weight /= unit);
        }
        let transitions = weights.split_off(layout.size());
        Model::new(Weights::new(layout.clone(), weights)?, &transitions)?
            .with_inverse_temperature(self.inverse_temperature)
    }
}

/// The layout, and whether each transition has a weight.
fn choose(
    examples: &Examples,
    (pairs, capacity): (Pairs, usize),
    start: Option<&Model>,
) -> Result<(Layout, Vec<bool>), Error> {
    let labels = examples.labels();
    let width = examples.width().max(start.map_or(0, |start| start.weights().layout().features()));
    let given = start.into_iter().flat_map(|start| start.weights().entries());
    let seen = examples.seen_pairs().chain(given.map(|(feature, label, _)| (feature, label)));
    let layout = pairs.layout(capacity, seen, &examples.counts(width), labels)?;
    let mut transitions = vec![false; labels * labels];
    if examples.has_transitions() {
        transitions.fill(pairs != Pairs::Observed || examples.choices().is_some());
        for sequence in 0..examples.sequences() {
            for &[from, to] in examples.gold_of(sequence).array_windows() {
                transitions[from as usize * labels + to as usize] = true;
            }
        }
        let given = start.map_or_else(Vec::new, Model::transitions);
        transitions.iter_mut().zip(given).for_each(|(has, weight)| *has |= weight != 0.0);
    }
    Ok((layout, transitions))
}

/// The longest runs of positions at which two labellings differ.
pub fn stretches<'a>(a: &'a [u32], b: &'a [u32]) -> impl Iterator<Item = Range<usize>> + 'a {
    let (length, mut end) = (a.len().min(b.len()), 0);
    std::iter::from_fn(move || {
        let start = (end..length).find(|&at| a[at] != b[at])?;
        end = (start..length).find(|&at| a[at] == b[at]).unwrap_or(length);
        Some(start..end)
    })
}
