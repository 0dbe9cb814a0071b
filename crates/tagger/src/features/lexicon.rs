//! The features that templates found in a training corpus.
//!
//! Strings are touched once for each distinct word. After that a feature is a tuple of numbers.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use trellium_io::{Vocabulary, compose};
use trellium_linear_chain::Features;

use super::function::Function;
use super::table::Table;
use super::templates::{Template, Templates, View};
use crate::Corpus;

/// A value or feature that training did not see.
const UNSEEN: u32 = u32::MAX;
/// Value 0: what `top(N)` makes of the rarer values. No token has a line break in it.
const OTHER: &str = "\n";
/// Below this many tokens, threads cost more than they give.
const PARALLEL: usize = 2048;

#[derive(Clone, Debug)]
pub(super) struct Lexicon {
    pub(super) templates: Templates,
    pub(super) values: Vocabulary,
    /// For each view that ends in `top(N)`, the values that it keeps, in ascending order.
    common: Vec<Vec<u32>>,
    /// One for each pattern. Features are numbered table after table.
    tables: Vec<Table>,
}

/// A corpus as templates read it.
struct Grid {
    reach: usize,
    /// Each column's types, with `reach` boundary marks on both sides of each sentence.
    columns: Vec<Vec<u32>>,
    /// For each view, the value of each boundary mark and then of each type.
    views: Vec<Vec<u32>>,
}

impl Grid {
    fn new(templates: &Templates, corpus: &Corpus, views: Vec<Vec<u32>>) -> Self {
        let reach = templates.reach() as u32;
        let pad = |ids: &[u32]| {
            let mut padded =
                Vec::with_capacity(ids.len() + 2 * reach as usize * corpus.sentences());
            for tokens in corpus.ranges() {
                padded.extend(0..reach);
                padded.extend(ids[tokens].iter().map(|id| 2 * reach + id));
                padded.extend(reach..2 * reach);
            }
            padded
        };
        let columns = corpus
            .columns
            .iter()
            .take(templates.columns())
            .map(|column| pad(&column.ids))
            .collect();
        Self { reach: reach as usize, columns, views }
    }

    /// Gives `visit` the tuple of `template` at each token.
    #[inline(always)]
    fn tuples(
        &self,
        templates: &Templates,
        template: &Template,
        corpus: &Corpus,
        mut visit: impl FnMut(&[u32]),
    ) {
        let cell = |&(row, view): &(isize, usize)| {
            let column = &self.columns[templates.views[view].column];
            (
                column.get(self.reach.wrapping_add_signed(row)..).unwrap_or_default(),
                &self.views[view][..],
            )
        };
        let places = corpus.ranges().enumerate().map(|(sentence, tokens)| {
            tokens.start + 2 * self.reach * sentence..tokens.end + 2 * self.reach * sentence
        });
        let read = |(types, values): (&[u32], &[u32]), at: usize| values[types[at] as usize];
        // One and two cells are most templates, and gain from a tuple of known length.
        match &template.cells[..] {
            [] => (0..corpus.tokens()).for_each(|_| visit(&[0])),
            [a] => {
                let a = cell(a);
                places.flatten().for_each(|at| visit(&[read(a, at)]));
            }
            [a, b] => {
                let (a, b) = (cell(a), cell(b));
                places.flatten().for_each(|at| visit(&[read(a, at), read(b, at)]));
            }
            cells => {
                let (cells, mut tuple): (Vec<_>, _) =
                    (cells.iter().map(cell).collect(), vec![0; cells.len()]);
                places.flatten().for_each(|at| {
                    tuple.iter_mut().zip(&cells).for_each(|(value, &cell)| *value = read(cell, at));
                    visit(&tuple);
                });
            }
        }
    }
}

/// The number that `number` gives each boundary mark (CRF++'s `_B-1`, `_B+1` …), then each type.
fn values_of(
    view: &View,
    marks: &[String],
    corpus: &Corpus,
    mut number: impl FnMut(&str) -> u32,
) -> Vec<u32> {
    let (mut text, mut scratch) = (String::new(), String::new());
    let mut values: Vec<u32> = marks.iter().map(|mark| number(mark)).collect();
    values.extend(corpus.columns[view.column].types.iter().map(|word| {
        text.clear();
        text.push_str(&compose(word));
        view.functions.iter().for_each(|function| function.apply(&mut text, &mut scratch));
        number(&text)
    }));
    values
}

fn boundary_marks(templates: &Templates) -> Vec<String> {
    let reach = templates.reach() as isize;
    (-reach..=reach).filter(|&row| row != 0).map(|row| format!("_B{row:+}")).collect()
}

fn arity(pattern: &[String]) -> usize {
    (pattern.len() - 1).max(1)
}

/// Maps over `0..count`, on rayon if the corpus is worth it.
fn each<T: Send>(corpus: &Corpus, count: usize, work: impl Fn(usize) -> T + Sync + Send) -> Vec<T> {
    if corpus.tokens() < PARALLEL {
        (0..count).map(work).collect()
    } else {
        (0..count).into_par_iter().map(work).collect()
    }
}

impl Lexicon {
    /// Collects the features of `corpus`, which has the columns that `templates` need.
    pub(super) fn learn(templates: Templates, corpus: &Corpus) -> Self {
        let (marks, mut values) = (boundary_marks(&templates), Vocabulary::from_iter([OTHER]));
        let views = templates
            .views
            .iter()
            .map(|view| values_of(view, &marks, corpus, |text| values.intern(text)));
        let views: Vec<_> = views.collect();
        let common = templates.views.iter().zip(&views).map(|(view, numbers)| {
            let Some(&Function::Top(count)) = view.functions.last() else { return Vec::new() };
            let mut counts = BTreeMap::new();
            corpus.columns[view.column].ids.iter().for_each(|&id| {
                *counts.entry(numbers[marks.len() + id as usize]).or_insert(0_usize) += 1
            });
            let mut ranked: Vec<u32> = counts.keys().copied().collect();
            ranked.sort_by_key(|value| std::cmp::Reverse(counts[value]));
            ranked.truncate(count);
            ranked.sort_unstable();
            ranked
        });
        let mut lexicon = Self { common: common.collect(), templates, values, tables: Vec::new() };
        let (grid, templates) = (lexicon.grid(corpus, views), &lexicon.templates);
        lexicon.tables = each(corpus, templates.patterns.len(), |pattern| {
            let mut table = Table::new(arity(&templates.patterns[pattern]), &[]);
            for template in
                templates.templates.iter().filter(|template| template.pattern == pattern)
            {
                grid.tuples(templates, template, corpus, |tuple| table.insert(tuple));
            }
            table
        });
        lexicon
    }

    fn grid(&self, corpus: &Corpus, mut views: Vec<Vec<u32>>) -> Grid {
        let marks = 2 * self.templates.reach();
        for (values, common) in
            views.iter_mut().zip(&self.common).filter(|(_, common)| !common.is_empty())
        {
            values[marks..]
                .iter_mut()
                .filter(|value| common.binary_search(value).is_err())
                .for_each(|value| *value = 0);
        }
        Grid::new(&self.templates, corpus, views)
    }

    /// The known features of each token of `corpus`, which has the columns that are needed.
    pub(super) fn encode(&self, corpus: &Corpus) -> Features {
        let (templates, marks) = (&self.templates, boundary_marks(&self.templates));
        let number = |text: &str| self.values.id(text).unwrap_or(UNSEEN);
        let grid = self.grid(
            corpus,
            each(corpus, templates.views.len(), |view| {
                values_of(&templates.views[view], &marks, corpus, number)
            }),
        );
        let offsets = self.offsets();
        let found = each(corpus, templates.templates.len(), |index| {
            let (template, mut ids) =
                (&templates.templates[index], Vec::with_capacity(corpus.tokens()));
            let (table, offset) = (&self.tables[template.pattern], offsets[template.pattern]);
            grid.tuples(
                templates,
                template,
                corpus,
                #[inline(always)]
                |tuple| ids.push(table.find(tuple).map_or(UNSEEN, |id| offset + id)),
            );
            ids
        });
        Features::from_columns(corpus.tokens(), &found, UNSEEN)
    }

    /// The first feature of each table, then the number of features.
    pub(super) fn offsets(&self) -> Vec<u32> {
        let mut offsets = vec![0];
        self.tables
            .iter()
            .for_each(|table| offsets.push(offsets[offsets.len() - 1] + table.len() as u32));
        offsets
    }

    /// A feature as CRF++ would spell it.
    pub(super) fn name(&self, feature: u32) -> String {
        let offsets = self.offsets();
        let table = offsets.partition_point(|&offset| offset <= feature) - 1;
        let (pattern, tuple) = (
            &self.templates.patterns[table],
            self.tables[table].tuple((feature - offsets[table]) as usize),
        );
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
                    let tuples = kept[first..end]
                        .iter()
                        .flat_map(|feature| table.tuple((feature - range[0]) as usize));
                    *table = Table::new(arity(pattern), &tuples.copied().collect::<Vec<_>>());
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
        let table = |(pattern, tuples): (&Vec<String>, &Vec<u32>)| {
            let table = Table::new(arity(pattern), tuples);
            (table.tuples.len() == tuples.len()
                && tuples.iter().all(|&value| (value as usize) < values.len()))
            .then_some(table)
        };
        let fits =
            common.len() == templates.views.len() && tuples.len() == templates.patterns.len();
        let tables = templates
            .patterns
            .par_iter()
            .zip(&tuples)
            .map(table)
            .collect::<Option<_>>()
            .filter(|_| fits);
        let tables =
            tables.ok_or_else(|| Error::custom("the features do not match the templates"))?;
        Ok(Self { templates, values, common, tables })
    }
}
