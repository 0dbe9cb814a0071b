//! A classifier's weights and decisions, in words.

use std::borrow::Cow;
use std::collections::BTreeMap;

use rayon::prelude::*;
use trellium_text::tokens;

use super::terms::{PIECE, folded, pieces};
use super::{Cases, Classifier, Role};
use crate::Error;

/// What one feature adds to a score.
#[derive(Debug, Clone, PartialEq, serde::Serialize)]
pub struct Contribution<'a> {
    /// The feature's name. A word stands for its pieces too.
    pub feature: Cow<'a, str>,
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
        let rows = if self.is_reranker() { vec![best, rival] } else { vec![row] };
        let (owners, mut by_name) =
            (self.owners(cases, &rows), BTreeMap::<Cow<'_, str>, (f64, f64)>::new());
        for same in terms.chunk_by(|a, b| a.0 == b.0) {
            let (id, value, weight) =
                (same[0].0, same.iter().map(|term| term.1).sum::<f64>(), same[0].2);
            let Some(words) = owners.get(&id) else {
                let own = by_name.entry(self.names[id].into()).or_default();
                *own = (value, own.1 + value * weight);
                continue;
            };
            for word in words {
                by_name.entry(word.clone().into()).or_insert((value, 0.0)).1 +=
                    value * weight / words.len() as f64;
            }
        }
        let describe = |(feature, (value, contribution)): (_, (f64, f64))| Contribution {
            feature,
            value,
            weight: contribution / value,
            contribution,
        };
        let mut contributions = Vec::from_iter(
            by_name.into_iter().filter(|(_, (value, sum))| value * sum != 0.0).map(describe),
        );
        contributions.sort_by(|a, b| b.contribution.abs().total_cmp(&a.contribution.abs()));
        Ok(Explanation { best, rival, bias, contributions })
    }

    /// The columns that have terms, with their numbers and what their features' names start with.
    fn term_columns(&self) -> impl Iterator<Item = (usize, &str)> {
        let columns = self.recipe.columns().iter().enumerate();
        columns
            .filter(|(_, column)| matches!(column.role, Role::Terms { .. }))
            .map(|(at, column)| (at, &*column.prefix))
    }

    /// For each piece of a word in these `rows`, the names of the words that have it.
    fn owners(&self, cases: &Cases, rows: &[usize]) -> BTreeMap<u32, Vec<String>> {
        let mut owners = BTreeMap::<u32, Vec<String>>::new();
        for (column, text) in rows.iter().flat_map(|&row| cases.texts_of(row)) {
            let Some((_, prefix)) = self.term_columns().find(|own| own.0 == column) else {
                continue;
            };
            for word in tokens(&folded(text)) {
                pieces(prefix, word, self.clusters.as_ref(), |piece| {
                    self.names.id(piece).into_iter().for_each(|id| {
                        owners.entry(id).or_default().push(format!("{prefix}:{word}"))
                    });
                });
            }
        }
        for words in owners.values_mut() {
            words.sort_unstable();
            words.dedup();
        }
        owners
    }

    /// Each feature that is no piece of a word, with those that are its own pieces.
    fn wholes(&self) -> Vec<(u32, Vec<u32>)> {
        let whole = |(id, name): (u32, &str)| {
            let mut own = Vec::new();
            let word = self.term_columns().find_map(|(_, prefix)| {
                Some((prefix, name.strip_prefix(prefix)?.strip_prefix(':')?))
            });
            if let Some((prefix, word)) = word.filter(|(_, word)| !word.contains(' ')) {
                pieces(prefix, word, self.clusters.as_ref(), |piece| {
                    own.extend(self.names.id(piece))
                });
            }
            own.sort_unstable();
            own.dedup();
            (id, own)
        };
        (0..).zip(self.names.iter()).filter(|(_, name)| !name.contains(PIECE)).map(whole).collect()
    }

    /// The `count` features that speak most for `class`, with their weights. For a reranker,
    /// whose one class is 0, they are those that speak most for or against a candidate.
    /// A word's weight includes those of its pieces.
    pub fn strongest(&self, class: usize, count: usize) -> Vec<(&str, f64)> {
        self.strongest_among(&self.wholes(), class, count)
    }

    /// [`strongest`](Self::strongest) for each class.
    pub fn strongest_by_class(&self, count: usize) -> Vec<Vec<(&str, f64)>> {
        let wholes = self.wholes();
        (0..self.model.classes())
            .into_par_iter()
            .map(|class| self.strongest_among(&wholes, class, count))
            .collect()
    }

    fn strongest_among(
        &self,
        wholes: &[(u32, Vec<u32>)],
        class: usize,
        count: usize,
    ) -> Vec<(&str, f64)> {
        let strength = |weight: f64| if self.is_reranker() { weight.abs() } else { weight };
        let weights = wholes.iter().map(|(id, pieces)| {
            (
                *id,
                pieces.iter().chain([id]).map(|&own| self.model.table.get(own, class as u32)).sum(),
            )
        });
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
