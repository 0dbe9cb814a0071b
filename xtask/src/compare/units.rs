//! How figures are written.

/// Three significant digits, and a prefix such as M.
pub(super) fn figure(value: f64) -> String {
    let prefixes = [(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")];
    let (scale, prefix) = prefixes.into_iter().find(|&(at, _)| value >= at).unwrap_or((1.0, ""));
    let value = value / scale;
    format!("{value:.*}{prefix}", usize::from(value < 100.0) + usize::from(value < 10.0))
}

pub(super) fn duration(seconds: f64) -> String {
    if seconds < 1.0 { figure(seconds * 1e3) + " ms" } else { figure(seconds) + " s" }
}

pub(super) fn megabytes(bytes: u64) -> String {
    format!("{:.0} MB", bytes as f64 / 1e6)
}

pub(super) fn times(ratio: f64) -> String {
    format!("{ratio:.*}×", usize::from(ratio < 10.0) + usize::from(ratio < 1.0))
}
