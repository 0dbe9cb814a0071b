//! The features that templates found in a training corpus.
//!
//! Strings are touched once for each distinct word. After that a feature is a tuple of numbers.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;

use rayon::prelude::*;
use trellium_io::{Payload, PayloadWriter};
use trellium_linear_chain::Features;
use trellium_simd::dispatch;
use trellium_text::{Dictionary, TooLarge, Vocabulary};

use super::function::Function;
use super::grid::{Grid, Texts};
use super::table::{Collector, Table, UNSEEN};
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
    pub(super) values: Dictionary,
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
    /// Collects the features of `corpus`, which has the columns that `templates` need. Those of
    /// `start`, which has the same templates, keep their order at the front of each table. Also returns
    /// what [`Self::encode`] would.
    pub(super) fn learn(
        templates: Templates,
        corpus: &Corpus,
        start: Option<&Self>,
    ) -> Result<(Self, Features), TooLarge> {
        let mut values =
            start.map_or_else(|| first_values(&templates), |start| start.values.iter().collect());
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
        let common: Vec<_> = common.collect();
        let common = start.map_or(common, |start| start.common.clone());
        let lexicon =
            Self { common, templates, values: Dictionary::new(values.iter())?, tables: Vec::new() };
        let (values, templates) = (lexicon.values_in(corpus), &lexicon.templates);
        let grid = Grid::new(templates, corpus, &values);
        let table = |pattern: usize| {
            let mut table = Collector::new(arity(&templates.patterns[pattern]));
            if let Some(known) = start.map(|start| &start.tables[pattern]) {
                (0..known.len() as u32).for_each(|id| _ = table.insert(known.tuple(id)));
            }
            let own = templates.templates.iter().filter(|own| own.pattern == pattern);
            let found = Vec::from_iter(own.map(|template| {
                let mut ids = vec![0; corpus.tokens()];
                grid.tuples(
                    template,
                    #[inline(always)]
                    |token, tuple| ids[token] = table.insert(tuple),
                );
                ids
            }));
            (table.finish(), found.into_iter())
        };
        let groups =
            in_groups(corpus, templates.patterns.len(), |group| Vec::from_iter(group.map(table)));
        let (tables, mut found): (_, Vec<_>) = groups.into_iter().flatten().unzip();
        let lexicon = Self { tables, ..lexicon };
        let (offsets, all) = (lexicon.offsets(), &lexicon.templates.templates);
        let found =
            Vec::from_iter(all.iter().filter_map(|template| found[template.pattern].next()));
        let columns = Vec::from_iter(
            found.iter().zip(all).map(|(ids, template)| (&ids[..], offsets[template.pattern])),
        );
        Ok((lexicon, Features::from_full_columns(corpus.tokens(), &columns)))
    }

    /// The features here and then those that only `other` has, unless their templates differ or keep the commonest values.
    pub(super) fn merged(&self, other: &Self) -> Result<Option<Self>, TooLarge> {
        if self.templates.lines() != other.templates.lines()
            || self.common.iter().any(|kept| !kept.is_empty())
        {
            return Ok(None);
        }
        let mut values = Vocabulary::from_iter(self.values.iter());
        let numbers = Vec::from_iter(other.values.iter().map(|value| values.intern(value)));
        let table = |((own, other), pattern): ((&Table, &Table), &Vec<String>)| {
            let (mut table, mut tuple) = (Collector::new(arity(pattern)), Vec::new());
            (0..own.len() as u32).for_each(|id| _ = table.insert(own.tuple(id)));
            for id in 0..other.len() as u32 {
                tuple.splice(.., other.tuple(id).iter().map(|&value| numbers[value as usize]));
                table.insert(&tuple);
            }
            table.finish()
        };
        let tables = self
            .tables
            .iter()
            .zip(&other.tables)
            .zip(&self.templates.patterns)
            .map(table)
            .collect();
        Ok(Some(Self { values: Dictionary::new(values.iter())?, tables, ..self.clone() }))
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
            let (mut found, mut hashes) =
                (vec![0; templates.len() * tokens], vec![0; templates.len() * tokens]);
            for (template, hashes) in templates.iter().zip(hashes.chunks_mut(tokens)) {
                let table = &self.tables[template.pattern];
                grid.tuples(
                    template,
                    #[inline(always)]
                    |token, tuple| hashes[token] = table.hash(tuple),
                );
            }
            let columns = found.chunks_mut(tokens).zip(hashes.chunks(tokens));
            dispatch!(for 32, _simd => for (template, (ids, hashes)) in templates.iter().zip(columns) {
                let table = &self.tables[template.pattern];
                for (id, &hash) in ids.iter_mut().zip(hashes) {
                    *id = table.guess(hash);
                }
            });
            let columns = found.chunks_mut(tokens).zip(hashes.chunks(tokens));
            for (template, (ids, hashes)) in templates.iter().zip(columns) {
                let (table, offset) = (&self.tables[template.pattern], offsets[template.pattern]);
                grid.tuples(
                    template,
                    #[inline(always)]
                    |token, tuple| {
                        let id = table.confirm(hashes[token], ids[token], tuple);
                        ids[token] = id.map_or(UNSEEN, |id| offset + id);
                    },
                );
            }
            found
        });
        let columns: Vec<_> = found.iter().flat_map(|group| group.chunks(tokens)).collect();
        Features::from_columns(tokens, &columns, UNSEEN)
    }

    pub(super) fn len(&self) -> usize {
        self.tables.iter().map(Table::len).sum()
    }

    /// The first feature of each table, then the number of features.
    fn offsets(&self) -> Vec<u32> {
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
            let is_known = value > 0 && (value as usize) < self.values.len();
            [if is_known { &self.values[value] } else { "(other)" }, after]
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
                    let tuples = kept[first..end].iter().flat_map(|id| table.tuple(id - range[0]));
                    *table = Table::new(arity(pattern), tuples.copied().collect());
                }
            });
    }

    /// The number here of each feature of the `start` that this was learnt from.
    pub(super) fn features_of(&self, start: &Self) -> Vec<u32> {
        let tables = self.offsets().into_iter().zip(&start.tables);
        tables.flat_map(|(offset, table)| offset..offset + table.len() as u32).collect()
    }

    pub(super) fn write(&self, file: &mut PayloadWriter) -> io::Result<()> {
        file.value(&(self.templates.lines().join("\n"), &self.common))?;
        file.dictionary(&self.values)?;
        for table in &self.tables {
            file.array(&table.tuples)?;
            file.array(table.index.slots())?;
        }
        Ok(())
    }

    pub(super) fn read(file: &mut Payload) -> Result<Self, trellium_io::Error> {
        let (templates, common): (String, _) = file.value()?;
        let templates: Templates = templates.parse().map_err(|error| file.invalid(error))?;
        let (values, mut tables) = (file.dictionary()?, Vec::new());
        for pattern in &templates.patterns {
            tables.extend(Table::from_parts(arity(pattern), file.array()?, file.array()?));
        }
        Self { templates, values, common, tables }.checked(file)
    }

    /// The lexicon of a version 1 file, which holds no hash tables.
    pub(super) fn from_version_1(
        (templates, values, common, tuples): Version1,
        file: &Payload,
    ) -> Result<Self, trellium_io::Error> {
        let templates: Templates = templates.parse().map_err(|error| file.invalid(error))?;
        let values = Dictionary::new(values.iter()).map_err(|error| file.invalid(error))?;
        let tables = templates.patterns.par_iter().zip(tuples).with_max_len(1);
        let tables = tables.map(|(pattern, tuples)| Table::new(arity(pattern), tuples)).collect();
        Self { templates, values, common, tables }.checked(file)
    }

    fn checked(self, file: &Payload) -> Result<Self, trellium_io::Error> {
        let first = first_values(&self.templates);
        let fits = self.common.len() == self.templates.views.len()
            && self.tables.len() == self.templates.patterns.len()
            && self.values.iter().take(first.len()).eq(first.iter());
        if fits { Ok(self) } else { Err(file.invalid("the features do not match the templates")) }
    }
}

/// The templates, the values, the common values of each view and the tuples of each table.
pub(super) type Version1 = (String, Vocabulary, Vec<Vec<u32>>, Vec<Vec<u32>>);
