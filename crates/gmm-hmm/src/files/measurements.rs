//! Telling the columns that measure something from those that say when, which or whose.

use std::ops::Range;

use trellium_io::{ColumnKind, Error, Setting, Table, quoted};

use super::layout::Layout;
use super::order::Order;

/// Last words of names under which whole numbers are labels.
const LABELS: &str = "id sequence seq recording utterance subject state label class";
const DATE_PARTS: [&str; 6] = ["year", "quarter", "month", "week", "day", "hour"];
/// Words of names under which rising numbers are times.
const CLOCKS: [&str; 5] = ["time", "timestamp", "ts", "epoch", "seconds"];

impl Layout {
    /// Takes every column of measurements as a value, and says why each other one is left out.
    pub(super) fn choose_values(
        &mut self,
        table: &Table,
        kinds: &[ColumnKind],
        order: &Order,
    ) -> Result<Vec<String>, Error> {
        let names = table.header().names();
        let free = (0..names.len()).filter(|&c| Some(c) != self.sequence && Some(c) != self.label);
        let numeric = free.clone().filter(|&column| kinds[column] == ColumnKind::Number).count();
        let mut left_out = Vec::new();
        for column in free {
            let reason = match kinds[column] {
                ColumnKind::Number if numeric > 1 => self.other_role(table, column, order),
                ColumnKind::Number => None,
                ColumnKind::Index => Some("numbers the rows"),
                ColumnKind::Date => Some("holds dates or times"),
                ColumnKind::Text => Some("holds text"),
                ColumnKind::Empty => Some("is empty"),
            };
            match reason {
                Some(reason) => {
                    left_out.push(format!("column {} {reason}", quoted(&names[column])))
                }
                None => self.values.push(column),
            }
        }
        if self.values.is_empty() {
            let reasons = left_out[..left_out.len().min(5)].join("; ");
            let error = table.source().error(format!("no column holds measurements: {reasons}"));
            return Err(error.remedy("name the columns with", Setting::Columns, ""));
        }
        Ok(left_out.into_iter().map(|reason| reason + ", so it is not modelled").collect())
    }

    /// What a column of numbers does instead of measuring, if anything.
    fn other_role(&self, table: &Table, column: usize, order: &Order) -> Option<&'static str> {
        // The column within some frames. A wholly empty row is a gap in every column alike.
        let cells = |frames: Range<usize>| {
            let rows = frames.map(|frame| table.row(order.row(frame)));
            rows.filter(|&row| !Layout::is_spacer(row, true))
                .map(|row| row.number(column).ok().flatten())
        };
        let pairs = || order.spans().flat_map(|span| cells(span.clone()).zip(cells(span).skip(1)));
        let steps = || pairs().map(|(before, after)| Some(after? - before?));
        let all_steps = |test: &dyn Fn(f64) -> bool| steps().all(|step| step.is_some_and(test));
        let all = || cells(0..order.frames());
        let is_whole = || all().all(|value| value.is_some_and(|value| value.fract() == 0.0));
        let varies = || all().zip(all().skip(1)).any(|(before, after)| before != after);

        let name = table.header().names()[column].to_lowercase();
        let mut words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let is_label =
            words.clone().next_back().is_some_and(|last| LABELS.split(' ').any(|l| l == last));
        let first_step = steps().next().flatten().unwrap_or(0.0);
        if order.frames() < 5.max(3 * order.lengths.len()) {
            (is_label && is_whole() && varies()).then_some("is named like a label")
        } else if all_steps(&|step| (step / first_step - 1.0).abs() < 0.01) && first_step > 0.0 {
            Some("rises evenly, like a clock")
        } else if words.any(|word| CLOCKS.contains(&word)) && all_steps(&|step| step > 0.0) {
            Some("holds times")
        } else if !is_whole() || !varies() {
            None
        } else if all_steps(&|step| step == 0.0) {
            Some("is fixed within each sequence")
        } else if DATE_PARTS.contains(&&*name) {
            Some("is part of a date")
        } else if self.sequence.is_none()
            && (is_label || column == 0)
            && all_steps(&|step| step == 0.0 || step == 1.0)
        {
            Some("seems to name sequences")
        } else {
            is_label.then_some("is named like a label")
        }
    }
}
