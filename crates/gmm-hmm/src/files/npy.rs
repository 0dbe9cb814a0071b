//! NumPy arrays.

use std::io;
use std::path::Path;

use npyz::{DType, NpyFile, TypeChar};
use trellium_io::{Source, quoted};

use super::order::Order;
use super::{Dataset, Schema};
use crate::{Error, MAX_DIMENSIONS, Sequences};

impl Dataset {
    /// Reads a `.npy` array of floats or integers: frames, frames × columns, or
    /// sequences × frames × columns. `columns` picks columns by their numbers, from `1`. If it is
    /// empty or has a name for each, they are all taken.
    ///
    /// # Errors
    /// If the file is no such array, or lacks the columns.
    pub fn from_npy(path: impl AsRef<Path>, columns: &[String]) -> Result<Self, Error> {
        let source = Source::from(path.as_ref());
        let bytes = std::fs::read(path).map_err(|cause| source.io_error(cause))?;
        let (shape, values) = array(&bytes)
            .map_err(|cause| source.error(format!("cannot read this as a NumPy array: {cause}")))?;
        drop(bytes);
        let [sequences, frames, width] = shape;
        let schema = Schema {
            columns: (1..=width.min(MAX_DIMENSIONS)).map(|n| n.to_string()).collect(),
            ..Schema::default()
        };
        let number = |name: &String| name.parse::<usize>().ok().filter(|n| (1..=width).contains(n));
        let values = match columns.iter().map(number).collect::<Option<Vec<_>>>() {
            Some(picked) if !picked.is_empty() => values
                .chunks(width)
                .flat_map(|frame| picked.iter().map(|number| frame[number - 1]))
                .collect(),
            _ if columns.is_empty() || columns.len() == width => values,
            _ => {
                let wanted: Vec<_> = columns.iter().take(20).map(|name| quoted(name)).collect();
                let message =
                    format!("the array has columns 1 to {width}, expected {}", wanted.join(", "));
                return Err(source.error(message).into());
            }
        };
        let (width, order) =
            (values.len() / (sequences * frames), Order::plain(vec![frames; sequences]));
        let sequences =
            Sequences::new(values, width, &order.lengths).map_err(|cause| source.error(cause))?;
        let schema = if columns.is_empty() {
            schema
        } else {
            Schema { columns: columns.to_vec(), ..schema }
        };
        Ok(Self { schema, sequences, order, labels: None, carried: None, date: None })
    }
}

/// The array as sequences × frames × columns, in row-major order.
fn array(bytes: &[u8]) -> io::Result<([usize; 3], Vec<f64>)> {
    // npyz multiplies the sizes unchecked. Every number in the header's line is one, or small.
    let header =
        String::from_utf8_lossy(bytes.get(10..bytes.len().min(1 << 16)).unwrap_or_default());
    let numbers = header.lines().take(1).flat_map(|line| line.split(|c: char| !c.is_ascii_digit()));
    if numbers.flat_map(str::parse::<f64>).map(|size| size.max(1.0)).product::<f64>() > 1e18 {
        return Err(io::Error::other("its shape is impossibly large"));
    }
    let file = NpyFile::new(bytes)?;
    let shape = match *file.shape() {
        [frames] => [1, frames, 1],
        [frames, columns] => [1, frames, columns],
        [sequences, frames, columns] => [sequences, frames, columns],
        ref other => {
            return Err(io::Error::other(format!("it has {} axes, expected 1 to 3", other.len())));
        }
    };
    match shape.into_iter().fold(1, u64::saturating_mul) {
        0 => return Err(io::Error::other("it is empty")),
        count if count > bytes.len() as u64 => return Err(io::Error::other("it is cut off")),
        _ => {}
    }
    let is_fortran = file.order() == npyz::Order::Fortran;
    let kind = match file.dtype() {
        DType::Plain(plain) => Some((plain.type_char(), plain.size_field())),
        _ => None,
    };
    macro_rules! widened {
        ($type:ty) => {
            file.into_vec::<$type>()?.into_iter().map(|value| value as f64).collect()
        };
    }
    let values: Vec<f64> = match kind {
        Some((TypeChar::Float, 8)) => file.into_vec()?,
        Some((TypeChar::Float, 4)) => widened!(f32),
        Some((TypeChar::Int, 8)) => widened!(i64),
        Some((TypeChar::Int, 4)) => widened!(i32),
        Some((TypeChar::Int, 2)) => widened!(i16),
        Some((TypeChar::Uint, 2)) => widened!(u16),
        Some((TypeChar::Uint, 1)) => widened!(u8),
        _ => {
            let message =
                format!("its type is {}; save it with .astype(float)", file.dtype().descr());
            return Err(io::Error::other(message));
        }
    };
    let shape @ [sequences, frames, columns] = shape.map(|size| size as usize);
    if !is_fortran {
        return Ok((shape, values));
    }
    let at = |i: usize| {
        (i % columns * frames + i / columns % frames) * sequences + i / (columns * frames)
    };
    Ok((shape, (0..values.len()).map(|i| values[at(i)]).collect()))
}
