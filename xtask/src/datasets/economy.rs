//! Quarterly changes of the US economy, from its levels.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};

use super::Files;
use crate::{read, to_csv};

pub(super) fn derive(path: &Path) -> Result<Files> {
    let quarters: Vec<HashMap<String, f64>> = csv::Reader::from_reader(read(path)?.as_bytes())
        .deserialize()
        .collect::<Result<_, _>>()
        .with_context(|| path.display().to_string())?;
    let header = ["date", "gdp_growth", "inflation", "unemployment_change"];
    let mut rows = vec![header.map(String::from)];
    for pair in quarters.windows(2) {
        let value = |quarter: usize, name: &str| {
            let missing = || format!("{} has no column {name}", path.display());
            pair[quarter].get(name).copied().with_context(missing)
        };
        rows.push([
            format!("{}-{:02}-01", value(1, "year")?, 3.0 * value(1, "quarter")? - 2.0),
            format!("{:.2}", 400.0 * (value(1, "realgdp")? / value(0, "realgdp")?).ln()),
            format!("{:.2}", value(1, "infl")?),
            format!("{:.1}", value(1, "unemp")? - value(0, "unemp")?),
        ]);
    }
    Ok(vec![("economy.csv", to_csv(rows)?)])
}
