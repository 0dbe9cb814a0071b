//! The problem set's files: one sentence each, in rows that are split from the right.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use trellium_io::{Block, Source, quoted};

use super::dialect::Dialect;
use crate::layout::ASSIGNMENT_LABELS;
use crate::{Corpus, Error};

const FIELDS: [(&str, RangeInclusive<usize>); 6] = [
    ("TagID", 1..=ASSIGNMENT_LABELS),
    ("Bias", 1..=1),
    ("InitCap", 0..=1),
    ("AllCap", 0..=1),
    ("Pre", 1..=201),
    ("Suff", 1..=201),
];

/// The token and the six numbers after it. The token itself may be or hold a comma, unquoted.
fn split(line: &str) -> Option<[&str; 7]> {
    let line = line.trim_ascii().trim_end_matches([',', ';']);
    let mut parts = line.rsplitn(7, [',', ';', '\t']).map(str::trim_ascii);
    let mut row = [""; 7];
    for field in row[1..].iter_mut().rev() {
        *field = parts.next()?.trim_matches('"').trim_start_matches('+');
        *field = field.strip_suffix(".0").unwrap_or(field);
        field.parse::<usize>().ok()?;
    }
    row[0] = parts.next()?;
    if line.ends_with('"')
        && let Some(token) = row[0].strip_prefix('"').and_then(|token| token.strip_suffix('"'))
    {
        row[0] = if token == "\"\"" { "\"" } else { token };
    }
    Some(row)
}

/// Whether `line` looks like a row of these files, and not just like seven columns.
pub(super) fn is_row(line: &str) -> bool {
    split(line)
        .is_some_and(|row| row[2] == "1" && row[3..5].iter().all(|flag| matches!(*flag, "0" | "1")))
}

impl Dialect {
    pub(super) fn parse_assignment(&self, block: &Block, corpus: &mut Corpus) -> Result<(), Error> {
        let above = || block.lines().take_while(|(_, line)| split(line).is_none());
        let header = above().find(|(_, line)| line.to_ascii_lowercase().contains("tagid"));
        let header = header.map_or(0, |(number, _)| number);
        let is_note = |line: &str| line.starts_with("sep=") || line.starts_with("# ");
        for (number, line) in
            block.lines().filter(|(_, line)| !line.trim_matches([' ', '\t', ',', ';']).is_empty())
        {
            let fault = |message: String| self.source.error_at(number, message);
            let Some(mut row) = split(line) else {
                if number <= header || corpus.tokens() == 0 && is_note(line) {
                    continue;
                }
                return Err(fault(format!(
                    "found {}, expected a token and six whole numbers, with commas between",
                    quoted(line)
                ))
                .into());
            };
            for (field, (name, range)) in row[1..].iter_mut().zip(FIELDS) {
                if !field.parse().is_ok_and(|value| range.contains(&value)) {
                    return Err(fault(format!(
                        "{name} is {field}, expected {} to {}",
                        range.start(),
                        range.end()
                    ))
                    .into());
                }
                *field = Some(field.trim_start_matches('0'))
                    .filter(|digits| !digits.is_empty())
                    .unwrap_or("0");
            }
            self.push_row(&row, number, corpus).map_err(fault)?;
        }
        Ok(())
    }
}

/// The `train` or `test`, and the number, of a file named like `train-12.txt`.
fn numbered(path: &Path) -> Option<(String, u64)> {
    let (part, rest) = path.file_name()?.to_str()?.split_once('-')?;
    let number = rest.strip_suffix(".txt")?.parse().ok()?;
    matches!(part, "train" | "test").then(|| (part.to_owned(), number))
}

/// The files to read. A folder stands for its `PART-1.txt`, `PART-2.txt` …, and such files are put
/// in numeric order, however a shell sorted them.
pub(super) fn expand(paths: &[impl AsRef<Path>], part: &str) -> Result<Vec<PathBuf>, Error> {
    let mut files = Vec::new();
    for path in paths.iter().map(AsRef::as_ref) {
        if !path.is_dir() {
            files.push(path.to_owned());
            continue;
        }
        let (source, before) = (Source::from(path), files.len());
        for entry in path.read_dir().map_err(|cause| source.io_error(cause))? {
            let file = entry.map_err(|cause| source.io_error(cause))?.path();
            files.extend(numbered(&file).filter(|(name, _)| name == part).map(|_| file));
        }
        if files.len() == before {
            return Err(source
                .error(format!(
                    "this folder has no {part}-1.txt, {part}-2.txt …; name the files to read"
                ))
                .into());
        }
    }
    for run in files.chunk_by_mut(|a, b| {
        a.parent() == b.parent() && numbered(a).zip(numbered(b)).is_some_and(|(a, b)| a.0 == b.0)
    }) {
        run.sort_by_cached_key(|file| numbered(file));
    }
    Ok(files)
}
