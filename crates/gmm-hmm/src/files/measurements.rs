//! Telling the columns that measure something from those that say when, which or whose.

use std::ops::Range;

use trellium_io::{ColumnKind, Name, Table, is_clock};

use super::layout::Layout;
use super::order::Order;

/// What a column of numbers does instead of measuring, if anything.
pub(super) fn other_role(table: &Table, column: usize, order: &Order) -> Option<&'static str> {
    // The column within some frames. A wholly empty row is a gap in every column alike.
    let cells = |frames: Range<usize>| {
        let rows = frames
            .map(|frame| table.row(order.row(frame)))
            .filter(|&row| !Layout::is_spacer(row, true));
        rows.map(|row| row.number(column).ok().flatten().unwrap_or(f64::NAN))
    };
    let pairs = || order.spans().flat_map(|span| cells(span.clone()).zip(cells(span).skip(1)));
    let all_steps = |test: fn(f64) -> bool| pairs().all(|(before, after)| test(after - before));
    let all = || cells(0..order.frames());
    let is_whole = || all().all(|value| value.fract() == 0.0);
    let varies = || all().zip(all().skip(1)).any(|(before, after)| before != after);
    let name = Name::of(&table.header().names()[column]);
    let is_label = matches!(name, Some(Name::Id | Name::Sequence | Name::Group | Name::Label));

    if order.frames() < 5.max(3 * order.lengths.len()) {
        (is_label && is_whole() && varies()).then_some("is named like a label")
    } else if is_clock(all()) {
        Some(ColumnKind::Clock.reason())
    } else if matches!(name, Some(Name::Time | Name::Date)) && all_steps(|step| step > 0.0) {
        Some(ColumnKind::Date.reason())
    } else if !is_whole() || !varies() {
        None
    } else if all_steps(|step| step == 0.0) {
        Some("is fixed within each sequence")
    } else if name == Some(Name::PartOfDate)
        || name == Some(Name::Time) && all_steps(|step| step <= 3.0)
    {
        Some("is part of a date")
    } else if order.lengths.len() == 1
        && (is_label || column == 0)
        && all_steps(|step| step == 0.0 || step == 1.0)
    {
        Some("seems to name sequences")
    } else {
        is_label.then_some("is named like a label")
    }
}
