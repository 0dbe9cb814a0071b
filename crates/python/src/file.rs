//! Tables that the libraries read as they read files.

use core::fmt::NumBuffer;
use std::io::Write;
use std::path::PathBuf;

use numpy::PyReadonlyArray1;
use numpy::ndarray::ArrayView1;
use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};
use pyo3::types::PyBytes;
use rayon::prelude::*;
use trellium::io::{Error, TableOptions, Text};

use crate::error::Failure;
use crate::threads::run;

/// The rows that one thread writes at a time.
const ROWS: usize = 2048;

/// A file, or a data frame that [`to_csv`] has written out.
#[derive(FromPyObject)]
pub(crate) enum File {
    Csv(PyBackedBytes),
    Path(PathBuf),
}

impl File {
    pub(crate) fn open(&self) -> Result<Text, Error> {
        match self {
            Self::Csv(bytes) => Ok(Text::new("X", &**bytes)),
            Self::Path(path) => Text::from_path(path, None),
        }
    }

    /// What is known about how it is written.
    pub(crate) fn options(&self) -> TableOptions {
        match self {
            Self::Csv(_) => TableOptions::new().separator(b',').header(true).quotes(true).skip(0),
            Self::Path(_) => TableOptions::new(),
        }
    }
}

/// A column of a data frame.
#[derive(FromPyObject)]
pub(crate) enum Column<'py> {
    Floats(PyReadonlyArray1<'py, f64>),
    Integers(PyReadonlyArray1<'py, i64>),
    Strings(Vec<PyBackedStr>),
}

/// The same, for a thread without the GIL.
enum Cells<'a> {
    Floats(ArrayView1<'a, f64>),
    Integers(ArrayView1<'a, i64>),
    Strings(&'a [PyBackedStr]),
}

impl Column<'_> {
    fn cells(&self) -> Cells<'_> {
        match self {
            Self::Floats(array) => Cells::Floats(array.as_array()),
            Self::Integers(array) => Cells::Integers(array.as_array()),
            Self::Strings(strings) => Cells::Strings(strings),
        }
    }
}

impl Cells<'_> {
    fn len(&self) -> usize {
        match self {
            Self::Floats(values) => values.len(),
            Self::Integers(values) => values.len(),
            Self::Strings(strings) => strings.len(),
        }
    }

    fn write(&self, row: usize, out: &mut csv::Writer<&mut Vec<u8>>) -> csv::Result<()> {
        match self {
            Self::Floats(values) if values[row].is_nan() => out.write_field(""),
            Self::Floats(values) => out.write_field(zmij::Buffer::new().format(values[row])),
            Self::Integers(values) => {
                out.write_field(values[row].format_into(&mut NumBuffer::new()))
            }
            Self::Strings(strings) => out.write_field(&*strings[row]),
        }
    }
}

/// The `columns` as CSV, under a header with their `names`.
#[pyfunction]
pub(crate) fn to_csv<'py>(
    py: Python<'py>,
    names: Vec<String>,
    columns: Vec<Column<'py>>,
) -> Result<Bound<'py, PyBytes>, Failure> {
    let columns = Vec::from_iter(columns.iter().map(Column::cells));
    let rows = columns.first().map_or(0, Cells::len);
    if let Some((name, other)) = names.iter().zip(&columns).find(|(_, own)| own.len() != rows) {
        return Err(Failure::new(format!("{name} has {} rows, expected {rows}", other.len())));
    }
    let part = |first: usize| {
        let mut bytes = Vec::new();
        let mut out = csv::Writer::from_writer(&mut bytes);
        if first == 0 {
            out.write_record(&names)?;
        }
        for row in first..rows.min(first + ROWS) {
            columns.iter().try_for_each(|cells| cells.write(row, &mut out))?;
            out.write_record(None::<&[u8]>)?;
        }
        drop(out);
        Ok(bytes)
    };
    let parts = run(py, || {
        let parts = (0..rows.max(1)).into_par_iter().step_by(ROWS).map(part);
        parts.collect::<csv::Result<Vec<_>>>().map_err(Failure::new)
    })?;
    let size = parts.iter().map(Vec::len).sum();
    Ok(PyBytes::new_with_writer(py, size, |out| {
        Ok(parts.iter().try_for_each(|part| out.write_all(part))?)
    })?)
}
