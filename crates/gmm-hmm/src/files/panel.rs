//! Tables that hold several series over the same dates.

use trellium_io::{ColumnKind, Moment, Name, Table};
use trellium_text::Vocabulary;

use super::layout::Layout;

/// The column that names each row's series: the same times repeat under it, and never within one
/// of its values. `kinds` has the kind of each column that may be used.
pub(super) fn series_column(table: &Table, kinds: &[Option<ColumnKind>]) -> Option<usize> {
    let name = |column: usize| Name::of(&table.header().names()[column]);
    let is_named = |column| matches!(name(column), Some(Name::Sequence | Name::Group | Name::Id));
    let is_candidate = |&column: &usize| match kinds[column] {
        // The names of months or quarters are part of the date.
        Some(ColumnKind::Category | ColumnKind::Text) => {
            name(column) != Some(Name::PartOfDate)
                && Moment::parse(&format!("{} 2000", table.row(0).cell(column))).is_none()
        }
        Some(ColumnKind::Number) => is_named(column),
        _ => false,
    };
    let rows = table.rows().filter(|&row| !Layout::is_spacer(row, true));
    let count_series = |column: usize| {
        // A clock that starts again may only mean a new day.
        let is_time = |&other: &usize| match kinds[other] {
            Some(ColumnKind::Date) => true,
            Some(ColumnKind::Clock) => is_named(column),
            Some(ColumnKind::Number | ColumnKind::Category) => {
                name(other) == Some(Name::PartOfDate)
            }
            _ => false,
        };
        let clock = Vec::from_iter((0..kinds.len()).filter(is_time));
        let (mut series, mut times, mut key) =
            (Vocabulary::new(), Vocabulary::new(), String::new());
        let mut seen = std::collections::HashSet::new();
        for row in rows.clone() {
            key.clear();
            clock.iter().for_each(|&part| key.extend([row.cell(part), "\n"]));
            if row.cell(column).is_empty()
                || !seen.insert((series.intern(row.cell(column)), times.intern(&key)))
            {
                return None;
            }
        }
        (3 * times.len() <= 2 * seen.len() && 3 * series.len() <= seen.len())
            .then_some((series.len(), column))
    };
    (0..kinds.len()).filter(is_candidate).filter_map(count_series).min().map(|(_, column)| column)
}
