//! A model with names for its labels and features.

use trellium_io::Text;
use trellium_simd::softmax;
use trellium_text::{Dictionary, Vocabulary};

use super::cases::{Cases, Names};
use super::reading::Reading;
use super::recipe::{Recipe, Role};
use crate::{Error, Model};

/// A [`Model`] with its labels, the names of its features, and how to make them from a file.
///
/// ```
/// use trellium_io::Text;
/// use trellium_loglinear::{Reading, Softmax};
///
/// let table = "sense,text\nflora,the plant grew tall\nfactory,the plant laid off workers\n";
/// let set = Reading::new().label("sense").training_set(Text::new("train.csv", table))?;
/// let classifier = set.fit(&Softmax::new())?.model;
/// let cases = classifier.read(Text::new("new.csv", "text\nit grew"), &Reading::new())?;
/// let best = classifier.model().predict(cases.features())?[0];
/// assert_eq!(&classifier.labels()[best], "flora");
/// # Ok::<(), trellium_loglinear::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Classifier {
    pub(super) model: Model,
    /// Empty for a reranker.
    pub(super) labels: Vocabulary,
    pub(super) names: Dictionary,
    pub(super) recipe: Recipe,
}

/// What one feature adds to a score.
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize)]
pub struct Contribution<'a> {
    /// The feature's name.
    pub feature: &'a str,
    /// Its value; for candidates, the difference of their values.
    pub value: f64,
    /// Its weight; for classes, the difference of their weights.
    pub weight: f64,
    /// The product of the two.
    pub contribution: f64,
}

/// Why the best class, or candidate, beats the second best.
#[derive(Debug, Clone, PartialEq)]
pub struct Explanation<'a> {
    /// The best class, or the row of the best candidate.
    pub best: usize,
    /// The second best. It is `best` again in a list of one.
    pub rival: usize,
    /// The difference of their biases.
    pub bias: f64,
    /// The largest in size first. With the bias they sum to ln(P(best) / P(rival)).
    pub contributions: Vec<Contribution<'a>>,
}

impl Classifier {
    /// The weights.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The label of each class. A reranker has none.
    pub fn labels(&self) -> &Vocabulary {
        &self.labels
    }

    /// The name of each feature.
    pub fn feature_names(&self) -> &Dictionary {
        &self.names
    }

    /// Whether this ranks lists of candidates.
    pub fn is_reranker(&self) -> bool {
        self.labels.is_empty()
    }

    /// The columns that features come from. A model of svmlight has none.
    pub fn columns(&self) -> impl Iterator<Item = (&str, Role)> {
        self.recipe.columns().iter().map(|column| (&*column.name, column.role))
    }

    /// Makes this model's features from a file, whose labels are optional. Of `reading`, only the
    /// format, the table options and the label column apply.
    pub fn read(&self, text: Text, reading: &Reading) -> Result<Cases, Error> {
        let cases = reading.cases(text, &self.recipe, Names::Known(&self.names))?;
        if self.is_reranker() {
            cases.lists()?;
        }
        Ok(cases)
    }

    /// As [`read`](Self::read), but gives `each` the rows piece by piece, in bounded memory. Rows
    /// from a pipe come as they arrive. A reranker's come as one piece, so that no list is cut.
    pub fn read_pieces<E: From<Error> + From<trellium_io::Error> + Send>(
        &self,
        text: Text,
        reading: &Reading,
        mut each: impl FnMut(Cases) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        const BLOCKS: usize = 16;
        if self.is_reranker() {
            return each(self.read(text, reading)?);
        }
        let text = text.streaming();
        let blocks = if text.is_streaming() { 1 } else { BLOCKS };
        reading.pieces(text, &self.recipe, Names::Known(&self.names), blocks, each)
    }

    /// The probability of each class, row after row; for a reranker, of each row within its list.
    pub fn probabilities(&self, cases: &Cases) -> Result<Vec<f64>, Error> {
        if !self.is_reranker() {
            return self.model.probabilities(cases.features());
        }
        let mut scores = self.model.scores(cases.features())?;
        cases.lists()?.into_iter().for_each(|list| _ = softmax(&mut scores[list]));
        Ok(scores)
    }

    /// Explains the decision on `row`, counted from 0; for a reranker, on the list that holds it.
    pub fn explain(&self, cases: &Cases, row: usize) -> Result<Explanation<'_>, Error> {
        if row >= cases.len() {
            let what = format!("there is no row {}: the file has {}", row + 1, cases.len());
            return Err(cases.source().error(what).into());
        }
        let features = cases.features();
        let rows = match self.is_reranker() {
            true => cases.lists()?.into_iter().find(|list| list.contains(&row)).unwrap_or(0..0),
            false => row..row + 1,
        };
        let scores = self.model.scores(&cases.features_of(rows.clone()))?;
        let mut order: Vec<usize> = (0..scores.len()).collect();
        order.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        let (mut best, mut rival) = (order[0], order[1 % order.len()]);
        let weights = |id: u32, class: usize| self.model.table.get(id, class as u32);
        let bias = self.model.bias().get(best).zip(self.model.bias().get(rival));
        let bias = bias.map_or(0.0, |(best, rival)| best - rival);

        // Each term is a feature, its value and its weight.
        let mut terms = Vec::new();
        if self.is_reranker() {
            (best, rival) = (rows.start + best, rows.start + rival);
            terms.extend(features.row(best).iter().map(|(id, x)| (id, x, weights(id, 0))));
            terms.extend(features.row(rival).iter().map(|(id, x)| (id, -x, weights(id, 0))));
        } else {
            let term = |(id, x)| (id, x, weights(id, best) - weights(id, rival));
            terms.extend(features.row(row).iter().map(term));
        }
        terms.sort_by_key(|&(id, ..)| id);
        let mut contributions: Vec<_> = (terms.chunk_by(|a, b| a.0 == b.0))
            .map(|same| (same[0].0, same.iter().map(|term| term.1).sum::<f64>(), same[0].2))
            .filter(|&(_, value, weight)| value * weight != 0.0)
            .map(|(id, value, weight)| Contribution {
                feature: &self.names[id],
                value,
                weight,
                contribution: value * weight,
            })
            .collect();
        contributions.sort_by(|a, b| b.contribution.abs().total_cmp(&a.contribution.abs()));
        Ok(Explanation { best, rival, bias, contributions })
    }

    /// The `count` features that speak most for `class`, with their weights. For a reranker,
    /// whose one class is 0, they are those that speak most for or against a candidate.
    pub fn strongest(&self, class: usize, count: usize) -> Vec<(&str, f64)> {
        let strength = |weight: f64| if self.is_reranker() { weight.abs() } else { weight };
        let weights =
            (0..self.names.len() as u32).map(|id| (id, self.model.table.get(id, class as u32)));
        let mut weights: Vec<_> = weights.filter(|&(_, weight)| strength(weight) > 0.0).collect();
        let order = |a: &(u32, f64), b: &(u32, f64)| {
            strength(b.1).total_cmp(&strength(a.1)).then(a.0.cmp(&b.0))
        };
        if count < weights.len() {
            weights.select_nth_unstable_by(count, order);
            weights.truncate(count);
        }
        weights.sort_unstable_by(order);
        weights.into_iter().map(|(id, weight)| (&self.names[id], weight)).collect()
    }
}
