//! Deciding what each column of a training table is for.

use rayon::prelude::*;
use trellium_io::{ColumnKind, Error, Name, Schema, Setting, Table, near_twins, quoted};
use trellium_text::compose;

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
    pub(super) presence: bool,
    /// The roles and the label of a model that training goes on from.
    pub(super) usual: Vec<(String, Role)>,
    pub(super) usual_label: Option<String>,
}

/// What the columns of a table are for. The means are NaN until [`learn_means`].
pub(super) struct Plan {
    pub(super) columns: Vec<Column>,
    pub(super) places: Places,
    pub(super) schema: Schema,
    pub(super) notes: Vec<String>,
}

pub(super) fn plan(table: &Table, given: &Given) -> Result<Plan, Error> {
    let header = table.header();
    let choose =
        |name: &Option<String>| name.as_deref().map(|name| header.choose(name)).transpose();
    let (label, group, weight) =
        (choose(&given.label)?, choose(&given.group)?, choose(&given.weight)?);
    let mut uses = vec![None; header.len()];
    let others = [label, group, weight].into_iter().flatten().map(|at| Ok((at, Use::Ignored)));
    for named in
        others.chain(given.uses.iter().map(|(name, using)| Ok((header.choose(name)?, *using))))
    {
        let (column, using): (usize, Use) = named?;
        if uses[column].replace(using).is_some() {
            return Err(table
                .source()
                .error(format!("column {} is given two uses", quoted(&header.names()[column]))));
        }
    }
    let kinds: Vec<_> = uses
        .par_iter()
        .enumerate()
        .map(|(column, given)| given.is_none().then(|| table.kind(column)))
        .collect();
    let usual = |column: usize| {
        given
            .usual
            .iter()
            .find(|(name, _)| header.position(name) == Some(column))
            .map(|usual| usual.1)
    };
    let label = label
        .or_else(|| header.position(given.usual_label.as_ref()?))
        .or_else(|| default_label(table, &kinds));
    let label = label.ok_or_else(|| {
        table.source().error("no column is left for the labels").remedy(
            "name it with",
            Setting::Label,
            "",
        )
    })?;

    let role = |column: usize| match (uses[column], kinds[column]) {
        _ if column == label => Err("is the label"),
        (None, _) if let Some(role) = usual(column) => {
            Ok(if let Role::Number { .. } = role { Role::Number { mean: f64::NAN } } else { role })
        }
        (Some(Use::Text), _) | (_, Some(ColumnKind::Text)) => {
            let ngrams = given.ngrams;
            Ok(if given.presence { Role::Text { ngrams } } else { Role::Terms { ngrams } })
        }
        (Some(Use::Number), _) | (_, Some(ColumnKind::Number | ColumnKind::Clock)) => {
            Ok(Role::Number { mean: f64::NAN })
        }
        (Some(Use::Category), _) | (_, Some(ColumnKind::Category)) => Ok(Role::Category),
        (_, kind) => Err(kind.map_or(Schema::AS_ASKED, ColumnKind::reason)),
    };
    let schema = Schema::of(table, |column| match Some(column) {
        _ if column == label => Ok("label"),
        own if own == group => Ok("lists"),
        own if own == weight => Ok("weight"),
        _ => role(column).map(Role::name),
    });
    let (mut columns, mut notes) = (Vec::new(), Vec::new());
    for (column, name) in header.names().iter().enumerate() {
        let Ok(role) = role(column) else { continue };
        if role == Role::Category {
            notes.extend(near_twins(
                &table.cells(column).map(compose).collect(),
                &format!("column {}", quoted(name)),
            ));
        }
        columns.push(Column::new(&compose(name), role));
    }
    if columns.is_empty() {
        let what = format!(
            "no column is left to make features from; {}",
            schema.to_string().replace('\n', "; ")
        );
        return Err(table.source().error(what).remedy("name one with", Setting::Text, "").remedy(
            "or the separator with",
            Setting::Separator,
            "",
        ));
    }
    Ok(Plan {
        columns,
        places: Places { label: Some(label), group, weight, id: None },
        schema,
        notes,
    })
}

/// Of the columns that have a kind: one named as a label, or else the last that could hold classes.
fn default_label(table: &Table, kinds: &[Option<ColumnKind>]) -> Option<usize> {
    let mut free = (0..kinds.len()).filter(|&column| kinds[column].is_some());
    let usual = ["label", "class", "target", "labels", "cats"]
        .iter()
        .find_map(|name| table.header().position(name));
    let last = free.clone().next_back()?;
    let may_be_classes = |column: usize| {
        matches!(kinds[column], Some(ColumnKind::Category | ColumnKind::Number | ColumnKind::Clock))
    };
    let is_named = |&column: &usize| Name::of(&table.header().names()[column]) == Some(Name::Label);
    // Where the last column is a text, a lone column beside it can only be the label.
    let mut others = free.clone().filter(|&column| may_be_classes(column));
    let other = free.find(is_named).or(others.next().filter(|_| others.next().is_none()));
    usual
        .filter(|&column| kinds[column].is_some())
        .or(other.filter(|_| !may_be_classes(last)))
        .or(Some(last))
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
