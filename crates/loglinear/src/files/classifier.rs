//! A model with names for its labels and features.

use trellium_io::Text;
use trellium_simd::softmax;
use trellium_text::{Clusters, Dictionary, Vocabulary};

use super::cases::{Cases, Names};
use super::reading::Reading;
use super::recipe::{Column, Recipe, Role};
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
    pub(super) clusters: Option<Clusters>,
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

    fn known(&self) -> Names<'_> {
        Names { known: Some(&self.names), clusters: self.clusters.as_ref() }
    }

    /// Makes this model's features from a file, whose labels are optional. Of `reading`, only the
    /// format, the table options and the label column apply.
    pub fn read(&self, text: Text, reading: &Reading) -> Result<Cases, Error> {
        let cases = reading.cases(text, &self.recipe, self.known())?;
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
        reading.pieces(text, &self.recipe, self.known(), blocks, each)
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
}

impl Reading {
    /// Gives each column the use that it has in `start`, unless it has been given one, and takes its vectors.
    pub fn like(self, start: &Classifier) -> Self {
        Self { clusters: start.clusters.clone(), ..self.following(&start.recipe) }
    }

    pub(super) fn following(mut self, recipe: &Recipe) -> Self {
        for &Column { ref name, role, .. } in recipe.columns() {
            if let Role::Text { ngrams } | Role::Terms { ngrams } = role {
                (self.given.ngrams, self.given.presence) =
                    (ngrams, matches!(role, Role::Text { .. }));
            }
            self.given.usual.push((name.to_owned(), role));
        }
        if let Recipe::Table { label, .. } = recipe {
            self.given.usual_label = Some(label.clone());
        }
        self
    }
}
