//! Deciding what each column of a training table is for.

use rayon::prelude::*;
use trellium_io::{ColumnKind, Error, Table, is_missing, quoted};
use trellium_text::{Vocabulary, Words};

use super::Cases;
use super::recipe::{Column, Places, Role};
use crate::MAX_VALUE;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    Text,
    Number,
    Category,
    Ignored,
}

/// What the user has said about the columns.
#[derive(Debug, Clone, Default)]
pub(super) struct Given {
    pub(super) label: Option<String>,
    pub(super) group: Option<String>,
    pub(super) weight: Option<String>,
    pub(super) uses: Vec<(String, Use)>,
    pub(super) ngrams: usize,
}

/// How many cells tell text from categories.
const SAMPLE: usize = 1000;

/// The feature columns of a table, the places of the others, and what the user should know.
/// The means are NaN until [`learn_means`].
pub(super) fn plan(
    table: &Table,
    reading: &Given,
) -> Result<(Vec<Column>, Places, Vec<String>), Error> {
    let (header, mut notes) = (table.header(), Vec::new());
    let find = |name: &Option<String>| name.as_deref().map(|name| header.find(name)).transpose();
    let (group, weight) = (find(&reading.group)?, find(&reading.weight)?);
    let label = find(&reading.label)?.unwrap_or_else(|| {
        let usual = ["label", "class", "target"].iter().find_map(|name| header.position(name));
        let label = usual.unwrap_or(header.len() - 1);
        let name = quoted(&header.names()[label]);
        notes.push(format!("the label is column {name}"));
        label
    });

    let mut uses = vec![None; header.len()];
    let others =
        [Some(label), group, weight].into_iter().flatten().map(|at| Ok((at, Use::Ignored)));
    let named = reading.uses.iter().map(|(name, using)| Ok((header.find(name)?, *using)));
    for given in others.chain(named) {
        let (column, using): (usize, Use) = given?;
        if uses[column].replace(using).is_some() {
            let name = quoted(&header.names()[column]);
            return Err(table.source().error(format!("column {name} is given two uses")));
        }
    }

    let decide = |(column, given): (usize, Option<Use>)| {
        let mut notes = Vec::new();
        let role = match given.unwrap_or_else(|| guess(table, column, &mut notes)) {
            Use::Ignored => None,
            Use::Text => Some(Role::Text { ngrams: reading.ngrams }),
            Use::Number => Some(Role::Number { mean: f64::NAN }),
            Use::Category => Some(Role::Category),
        };
        let name = header.names()[column].clone();
        if role == Some(Role::Category) {
            notes.extend(near_twins(
                &table.cells(column).collect(),
                &format!("column {}", quoted(&name)),
            ));
        }
        (role.map(|role| Column::new(&name, role)), notes)
    };
    let (columns, more): (Vec<_>, Vec<_>) = uses.into_par_iter().enumerate().map(decide).unzip();
    notes.extend(more.into_iter().flatten());
    let columns: Vec<Column> = columns.into_iter().flatten().collect();
    if columns.is_empty() {
        notes.insert(0, "no column is left to make features from".to_owned());
        return Err(table.source().error(notes.join("; ")));
    }
    Ok((columns, Places { label: Some(label), group, weight, id: None }, notes))
}

fn guess(table: &Table, column: usize, notes: &mut Vec<String>) -> Use {
    let why = match table.kind(column) {
        ColumnKind::Number => return Use::Number,
        ColumnKind::Index => "it numbers or names the rows",
        ColumnKind::Date => "it holds dates or times",
        ColumnKind::Empty => "it is empty",
        ColumnKind::Text => {
            let cells = table.cells(column).filter(|cell| !is_missing(cell)).take(SAMPLE);
            let (count, distinct) = (cells.clone().count(), cells.collect::<Vocabulary>());
            let (mut words, mut splitter) = (0, Words::new());
            let is_prose = |cell: &&str| cell.contains(char::is_whitespace) || !cell.is_ascii();
            distinct.iter().filter(is_prose).for_each(|cell| splitter.split(cell, |_| words += 1));
            let varies = 2 * distinct.len() > count;
            if words >= distinct.len() * if varies { 2 } else { 6 } {
                return Use::Text;
            } else if distinct.len() < count || count < 20 {
                return Use::Category;
            }
            "every cell differs"
        }
    };
    notes.push(format!("left out column {}: {why}", quoted(&table.header().names()[column])));
    Use::Ignored
}

/// Sets the mean of each numeric column, and puts it in place of the NaN of its missing values.
pub(super) fn learn_means(cases: &mut Cases, columns: &mut [Column]) {
    let mut numeric = Vec::new();
    for Column { prefix, role, .. } in columns {
        if let (Role::Number { mean }, Some(id)) = (role, cases.names.id(prefix)) {
            numeric.push((id as usize, mean));
        }
    }
    let width = numeric.iter().map(|&(id, _)| id + 1).max().unwrap_or(0);
    // Each feature's sum, and its number of gaps.
    let (rows, mut totals) = (cases.len(), vec![(0.0, 0); width]);
    let share = rows.div_ceil(16).max(1024);
    let part = |part: usize| {
        let mut totals = vec![(0.0, 0); width];
        for row in (part * share..rows.min((part + 1) * share)).take_while(|_| width > 0) {
            cases.features.row(row).iter().for_each(|(id, value)| {
                match totals.get_mut(id as usize) {
                    Some((_, gaps)) if value.is_nan() => *gaps += 1,
                    Some((sum, _)) => *sum += value,
                    None => {}
                }
            });
        }
        totals
    };
    for part in (0..rows.div_ceil(share)).into_par_iter().map(part).collect::<Vec<_>>() {
        totals.iter_mut().zip(part).for_each(|(all, own)| *all = (all.0 + own.0, all.1 + own.1));
    }
    let mean_of = |id: usize| {
        let (sum, gaps) = totals[id];
        (sum / (rows - gaps).max(1) as f64).clamp(-MAX_VALUE, MAX_VALUE)
    };
    numeric.into_iter().for_each(|(id, mean)| *mean = mean_of(id));
    if totals.iter().any(|&(_, gaps)| gaps > 0) {
        cases.features.change_values(|id, x| if x.is_nan() { mean_of(id as usize) } else { x });
    }
}

/// A note on two of `values` that differ only in letter case, width or a final full stop.
pub(super) fn near_twins(values: &Vocabulary, place: &str) -> Option<String> {
    let mut plain = Vocabulary::new();
    let narrow = |letter: char| match letter {
        '！'..='～' => char::from((u32::from(letter) - 0xFEE0) as u8),
        _ => letter,
    };
    let plain_id = |value: &str| {
        plain.intern(
            &value.trim_end_matches('.').chars().map(narrow).collect::<String>().to_lowercase(),
        )
    };
    let ids = (0..).zip(values.iter().map(plain_id));
    let (second, first) = ids.into_iter().find(|(id, plain)| id != plain)?;
    let (first, second) = (quoted(&values[first]), quoted(&values[second]));
    Some(format!("{first} and {second} in {place} count as different values"))
}
