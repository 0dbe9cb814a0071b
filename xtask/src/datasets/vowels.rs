//! Japanese Vowels, from `.ts` files: an utterance a line, as `series:series:…:speaker`.

use std::path::Path;

use anyhow::{Result, ensure};

use super::Files;
use crate::{read, to_csv};

const COEFFICIENTS: usize = 12;

pub(super) fn derive(folder: &Path) -> Result<Files> {
    Ok(vec![
        ("vowels/train.csv", frames(&folder.join("JapaneseVowels_TRAIN.ts"))?),
        ("vowels/test.csv", frames(&folder.join("JapaneseVowels_TEST.ts"))?),
    ])
}

fn frames(path: &Path) -> Result<String> {
    let names = (1..=COEFFICIENTS).map(|number| format!("c{number}"));
    let mut rows =
        vec![["utterance", "speaker"].map(String::from).into_iter().chain(names).collect()];
    let text = read(path)?;
    let utterances = text.lines().filter(|line| !line.starts_with(['#', '@']));
    for (number, (series, speaker)) in (1..).zip(utterances.filter_map(|l| l.rsplit_once(':'))) {
        let series: Vec<Vec<&str>> = series.split(':').map(|s| s.split(',').collect()).collect();
        let length = series[0].len();
        ensure!(
            series.len() == COEFFICIENTS && series.iter().all(|values| values.len() == length),
            "{}: utterance {number} is not {COEFFICIENTS} series of one length",
            path.display()
        );
        for frame in 0..length {
            let mut row = vec![format!("{number}"), speaker.to_owned()];
            row.extend(series.iter().map(|values| values[frame].to_owned()));
            rows.push(row);
        }
    }
    to_csv::<Vec<String>>(rows)
}
