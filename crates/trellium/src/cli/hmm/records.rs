//! Results with a record for each frame or sequence, as CSV or as a JSON array of objects.

use std::io::Write;

use anyhow::Result;
use trellium::io::CsvWriter;

use crate::cli::output::{Output, write_in_parallel};

/// A table on standard output: first columns of text, then columns of numbers.
pub(super) struct Records<'a> {
    out: &'a mut Output,
    /// Each column's `"name":`, for JSON.
    keys: Option<Vec<String>>,
    written: usize,
}

/// Takes the cells of one record.
pub(super) enum Record<'a> {
    Csv(Box<CsvWriter<&'a mut Vec<u8>>>),
    Json { bytes: &'a mut Vec<u8>, keys: &'a [String], column: usize },
}

impl<'a> Records<'a> {
    /// A `carried` column whose name is also one of `own` gets the prefix `input_`.
    pub(super) fn new<'b>(
        out: &'a mut Output,
        json: bool,
        carried: impl IntoIterator<Item = &'b str>,
        own: &[String],
    ) -> Result<Self> {
        let mut names: Vec<String> = carried.into_iter().map(String::from).collect();
        for at in 0..names.len() {
            let mut name = names[at].clone();
            while own.contains(&name) || (name != names[at] && names.contains(&name)) {
                name.insert_str(0, "input_");
            }
            names[at] = name;
        }
        let names = names.into_iter().chain(own.iter().cloned());
        let keys = if json {
            out.write_all(b"[")?;
            Some(names.map(|name| format!("{}:", serde_json::Value::from(name))).collect())
        } else {
            let mut header = CsvWriter::new(&mut *out);
            header.row(names).and_then(|()| header.flush())?;
            None
        };
        Ok(Self { out, keys, written: 0 })
    }

    /// Writes `count` records, whose cells `cells` supplies, and flushes them.
    pub(super) fn write(
        &mut self,
        count: usize,
        cells: impl Fn(usize, &mut Record) -> Result<()> + Sync,
    ) -> Result<()> {
        let (keys, written) = (self.keys.as_deref(), self.written);
        write_in_parallel(self.out, count, |run, bytes| {
            let mut record = match keys {
                Some(keys) => Record::Json { bytes, keys, column: 0 },
                None => Record::Csv(Box::new(CsvWriter::new(bytes))),
            };
            for index in run {
                if let Record::Json { bytes, column, .. } = &mut record {
                    bytes.extend_from_slice(if written + index == 0 { b"\n{" } else { b",\n{" });
                    *column = 0;
                }
                cells(index, &mut record)?;
                match &mut record {
                    Record::Csv(writer) => writer.end_row()?,
                    Record::Json { bytes, .. } => bytes.push(b'}'),
                }
            }
            // The CSV writer flushes as it is dropped, which cannot fail in memory.
            Ok(())
        })?;
        self.written += count;
        Ok(self.out.flush()?)
    }

    pub(super) fn finish(self) -> Result<()> {
        Ok(self.out.write_all(if self.keys.is_some() { b"\n]\n" } else { b"" })?)
    }
}

impl Record<'_> {
    pub(super) fn text(&mut self, cell: &str) -> Result<()> {
        match self {
            Self::Csv(writer) => Ok(writer.text(cell)?),
            Self::Json { .. } => self.json(cell),
        }
    }

    pub(super) fn count(&mut self, count: usize) -> Result<()> {
        match self {
            Self::Csv(writer) => Ok(writer.number(count as f64)?),
            Self::Json { .. } => self.json(count),
        }
    }

    pub(super) fn numbers<'a>(&mut self, numbers: impl IntoIterator<Item = &'a f64>) -> Result<()> {
        numbers.into_iter().try_for_each(|&number| match self {
            Self::Csv(writer) => Ok(writer.number(number)?),
            Self::Json { .. } => self.json(number),
        })
    }

    fn json(&mut self, value: impl serde::Serialize) -> Result<()> {
        if let Self::Json { bytes, keys, column } = self {
            bytes.extend_from_slice(if *column > 0 { b"," } else { b"" });
            bytes.extend_from_slice(keys[*column].as_bytes());
            serde_json::to_writer(&mut **bytes, &value)?;
            *column += 1;
        }
        Ok(())
    }
}

/// The names `p0`, `p1` … of the states' probabilities.
pub(super) fn probability_names(states: usize) -> impl Iterator<Item = String> {
    (0..states).map(|state| format!("p{state}"))
}
