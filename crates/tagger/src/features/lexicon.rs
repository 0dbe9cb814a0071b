//! The features that templates found in a training corpus.
//!
//! Strings are touched once for each distinct word. After that a feature is a tuple of numbers.

use std::collections::BTreeMap;
use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use trellium_io::Vocabulary;
use trellium_linear_chain::Features;

use super::function::Function;
use super::grid::{Grid, Texts};
use super::table::{Table, UNSEEN};
use super::templates::Templates;
use crate::Corpus;

/// Value 0: what `top(N)` makes of the rarer values. No token has a line break in it.
const OTHER: &str = "\n";
/// Below this many tokens, threads cost more than they give.
const PARALLEL: usize = 1024;

#[derive(Clone, Debug)]
pub(super) struct Lexicon {
    pub(super) templates: Templates,
    /// [`OTHER`], the boundary marks, and then what the views gave.
    pub(super) values: Vocabulary,
    /// For each view that ends in `top(N)`, the values that it keeps, in ascending order.
    common: Vec<Vec<u32>>,
    /// One for each pattern. Features are numbered table after table.
    tables: Vec<Table>,
}

/// The values that come first: [`OTHER`], and CRF++'s `_B-1`, `_B+1` … for rows outside a sentence.
fn first_values(templates: &Templates) -> Vocabulary {
    let reach = templates.reach() as isize;
    let marks = (-reach..=reach).filter(|&row| row != 0).map(|row| format!("_B{row:+}"));
    [OTHER.to_owned()].into_iter().chain(marks).collect()
}

fn arity(pattern: &[String]) -> usize {
    (pattern.len() - 1).max(1)
}

/// Runs `work` on groups of `0..count`: on each alone, with rayon, if the corpus is worth it, and
/// otherwise on all at once.
fn in_groups<T: Send>(
    corpus: &Corpus,
    count: usize,
    work: impl Fn(Range<usize>) -> T + Sync + Send,
) -> Vec<T> {
    if corpus.tokens() < PARALLEL {
        vec![work(0..count)]
    } else {
        (0..count).into_par_iter().with_max_len(1).map(|index| work(index..index + 1)).collect()
    }
}

impl Lexicon {
    /// Collects the features of `corpus`, which has the columns that `templates` need.
    pub(super) fn learn(templates: Templates, corpus: &Corpus) -> Self {
        let mut values = first_values(&templates);
        let common = templates.views.chunks(1).map(|view| {
            let numbers: Vec<_> =
                Texts::new(view, corpus).iter().map(|text| values.intern(text)).collect();
            let Some(&Function::Top(count)) = view[0].functions.last() else { return Vec::new() };
            let mut counts = BTreeMap::new();
            for &id in &corpus.columns[view[0].column].ids {
                *counts.entry(numbers[id as usize]).or_insert(0_usize) += 1;
            }
            let mut ranked: Vec<u32> = counts.keys().copied().collect();
            ranked.sort_by_key(|value| std::cmp::Reverse(counts[value]));
            ranked.truncate(count);
            ranked.sort_unstable();
            ranked
        });
        let lexicon = Self { common: common.collect(), templates, values, tables: Vec::new() };
        let (values, templates) = (lexicon.values_in(corpus), &lexicon.templates);
        let grid = Grid::new(templates, corpus, &values);
        let table = |pattern: usize| {
            let mut table = Table::new(arity(&templates.patterns[pattern]));
            for template in templates.templates.iter().filter(|own| own.pattern == pattern) {
                grid.tuples(
                    template,
                    #[inline(always)]
                    |_, tuple| table.insert(tuple),
                );
            }
            table
        };
        let tables =
            in_groups(corpus, templates.patterns.len(), |group| Vec::from_iter(group.map(table)));
        Self { tables: tables.into_iter().flatten().collect(), ..lexicon }
    }

    /// For groups of views, and for each view in them: the value of each mark and then each type.
    fn values_in(&self, corpus: &Corpus) -> Vec<Vec<u32>> {
        let (views, marks) = (&self.templates.views, 2 * self.templates.reach());
        in_groups(corpus, views.len(), |group| {
            let texts = Texts::new(&views[group.clone()], corpus);
            let mut known = Vec::with_capacity(texts.iter().len());
            self.values.ids(texts.iter(), |id| known.push(id.unwrap_or(UNSEEN)));
            let mut values = Vec::with_capacity(known.len() + marks * group.len());
            let mut known = known.into_iter();
            for (view, common) in views[group.clone()].iter().zip(&self.common[group]) {
                let is_kept =
                    |value: u32| common.is_empty() || common.binary_search(&value).is_ok();
                let own = known.by_ref().take(corpus.columns[view.column].types.len());
                values.extend(1..=marks as u32);
                values.extend(own.map(|value| if is_kept(value) { value } else { 0 }));
            }
            values
        })
    }

    /// The known features of each token of `corpus`, which has tokens and the columns needed.
    pub(super) fn encode(&self, corpus: &Corpus) -> Features {
        let (values, offsets, tokens) = (self.values_in(corpus), self.offsets(), corpus.tokens());
        let grid = Grid::new(&self.templates, corpus, &values);
        let found = in_groups(corpus, self.templates.templates.len(), |group| {
            let templates = &self.templates.templates[group];
            let mut found = vec![0; templates.len() * tokens];
            for (template, ids) in templates.iter().zip(found.chunks_mut(tokens)) {
                let table = &self.tables[template.pattern];
                grid.tuples(
                    template,
                    #[inline(always)]
                    |token, tuple| ids[token] = table.bucket(tuple),
                );
            }
            for (template, ids) in templates.iter().zip(found.chunks_mut(tokens)) {
                ids.iter_mut().for_each(|id| *id = self.tables[template.pattern].guess(*id));
            }
            for (template, ids) in templates.iter().zip(found.chunks_mut(tokens)) {
                let (table, offset) = (&self.tables[template.pattern], offsets[template.pattern]);
                grid.tuples(
                    template,
                    #[inline(always)]
                    |token, tuple| {
                        ids[token] =
                            table.confirm(ids[token], tuple).map_or(UNSEEN, |id| offset + id);
                    },
                );
            }
            found
        });
        let columns: Vec<_> = found.iter().flat_map(|group| group.chunks(tokens)).collect();
        Features::from_columns(tokens, &columns, UNSEEN)
    }

    /// The first feature of each table, then the number of features.
    pub(super) fn offsets(&self) -> Vec<u32> {
        let mut end = 0;
        let ends = self.tables.iter().map(|table| {
            end += table.len() as u32;
            end
        });
        [0].into_iter().chain(ends).collect()
    }

    /// A feature as CRF++ would spell it.
    pub(super) fn name(&self, feature: u32) -> String {
        let offsets = self.offsets();
        let table = offsets.partition_point(|&offset| offset <= feature) - 1;
        let (pattern, tuple) =
            (&self.templates.patterns[table], self.tables[table].tuple(feature - offsets[table]));
        let cells = tuple.iter().zip(&pattern[1..]).flat_map(|(&value, after)| {
            [if value == 0 { "(other)" } else { &self.values[value] }, after]
        });
        [&pattern[0][..]].into_iter().chain(cells).collect()
    }

    /// Keeps these features, which ascend, and numbers them from 0.
    pub(super) fn retain(&mut self, kept: &[u32]) {
        let offsets = self.offsets();
        self.tables
            .par_iter_mut()
            .zip(&self.templates.patterns)
            .zip(offsets.par_windows(2))
            .for_each(|((table, pattern), range)| {
                let [first, end] = [range[0], range[1]]
                    .map(|bound| kept.partition_point(|&feature| feature < bound));
                if end - first < table.len() {
                    let all = std::mem::replace(table, Table::new(arity(pattern)));
                    kept[first..end].iter().for_each(|id| table.insert(all.tuple(id - range[0])));
                }
            });
    }
}

#[derive(Serialize, Deserialize)]
struct Saved<Values, Lists> {
    templates: String,
    values: Values,
    common: Vec<Lists>,
    tuples: Vec<Lists>,
}

impl Serialize for Lexicon {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (common, tuples) =
            (self.common.iter().collect(), self.tables.iter().map(|table| &table.tuples).collect());
        Saved { templates: self.templates.lines().join("\n"), values: &self.values, common, tuples }
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Lexicon {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        use serde::de::Error;
        let Saved::<Vocabulary, Vec<u32>> { templates, values, common, tuples } =
            Saved::deserialize(deserializer)?;
        let templates: Templates = templates.parse().map_err(Error::custom)?;
        let table = |(pattern, tuples): (&Vec<String>, Vec<u32>)| {
            let are_known = tuples.iter().max().is_none_or(|&most| (most as usize) < values.len());
            Table::of(arity(pattern), tuples).filter(|_| are_known)
        };
        let first = first_values(&templates);
        let fits = common.len() == templates.views.len()
            && tuples.len() == templates.patterns.len()
            && values.iter().take(first.len()).eq(first.iter());
        let tables = templates.patterns.par_iter().zip(tuples).with_max_len(1).map(table);
        let tables = tables.collect::<Option<_>>().filter(|_| fits);
        let tables =
            tables.ok_or_else(|| Error::custom("the features do not match the templates"))?;
        Ok(Self { templates, values, common, tables })
    }
}
