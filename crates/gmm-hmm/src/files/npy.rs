//! NumPy arrays.

use std::io;
use std::path::Path;

use npyz::{DType, Endianness, NpyHeader, TypeChar};
use trellium_io::{Source, quoted, read_bytes};

use super::order::Order;
use super::{Dataset, Schema};
use crate::{Error, MAX_DIMENSIONS, Sequences};

impl Dataset {
    /// Reads a `.npy` array, which may be gzipped, of any real type: frames, frames × columns, or
    /// sequences × frames × columns. `columns` picks columns by their numbers, from `1`. If it is
    /// empty or has a name for each, they are all taken.
    ///
    /// # Errors
    /// If the file is no such array, or lacks the columns.
    pub fn from_npy(path: impl AsRef<Path>, columns: &[String]) -> Result<Self, Error> {
        let source = Source::from(path.as_ref());
        let bytes = read_bytes(path)?;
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
        Ok(Self {
            schema,
            sequences,
            order,
            labels: None,
            carried: None,
            date: None,
            reading: trellium_io::Schema::plain("npy"),
            roles: Default::default(),
            lines: (source, Vec::new()),
        })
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
    let mut data = bytes;
    let file = NpyHeader::from_reader(&mut data)?;
    let shape = match *file.shape() {
        [frames] => [1, frames, 1],
        [frames, columns] => [1, frames, columns],
        [sequences, frames, columns] => [sequences, frames, columns],
        ref other => {
            return Err(io::Error::other(format!("it has {} axes, expected 1 to 3", other.len())));
        }
    };
    let is_fortran = file.order() == npyz::Order::Fortran;
    let values = match shape.into_iter().fold(1, u64::saturating_mul) {
        0 => return Err(io::Error::other("it is empty")),
        count => items(data, &file.dtype(), count)?,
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

/// The first `count` items of `data`.
fn items(data: &[u8], dtype: &DType, count: u64) -> io::Result<Vec<f64>> {
    let foreign =
        || io::Error::other(format!("its type is {}, expected real numbers", dtype.descr()));
    let DType::Plain(plain) = dtype else { return Err(foreign()) };
    let length = count.saturating_mul(plain.size_field()).try_into().unwrap_or(usize::MAX);
    let data = data.get(..length).ok_or_else(|| io::Error::other("it is cut off"))?;
    let is_big = plain.endianness() == Endianness::Big;
    macro_rules! widened {
        ($type:ty, $widen:expr) => {{
            let read = if is_big { <$type>::from_be_bytes } else { <$type>::from_le_bytes };
            data.as_chunks().0.iter().map(|&bytes| read(bytes)).map($widen).collect()
        }};
    }
    Ok(match (plain.type_char(), plain.size_field()) {
        (TypeChar::Float, 2) => widened!(half::f16, f64::from),
        (TypeChar::Float, 4) => widened!(f32, f64::from),
        (TypeChar::Float, 8) => widened!(f64, f64::from),
        (TypeChar::Float, 16) => widened!(u128, long_double),
        (TypeChar::Int, 1) => widened!(i8, f64::from),
        (TypeChar::Int, 2) => widened!(i16, f64::from),
        (TypeChar::Int, 4) => widened!(i32, f64::from),
        (TypeChar::Int, 8) => widened!(i64, |value| value as f64),
        (TypeChar::Uint | TypeChar::Bool, 1) => widened!(u8, f64::from),
        (TypeChar::Uint, 2) => widened!(u16, f64::from),
        (TypeChar::Uint, 4) => widened!(u32, f64::from),
        (TypeChar::Uint, 8) => widened!(u64, |value| value as f64),
        _ => return Err(foreign()),
    })
}

/// NumPy's `longdouble`, as the C compilers of this kind of machine have it: 80 bits on x86, and otherwise 128.
fn long_double(bits: u128) -> f64 {
    let (head, fraction) = if cfg!(target_arch = "x86_64") {
        ((bits >> 64) as u16, bits as u64)
    } else {
        ((bits >> 112) as u16, (bits >> 49) as u64 | 1 << 63)
    };
    let size = match head & 0x7fff {
        0x7fff if fraction << 1 != 0 => f64::NAN,
        exponent => fraction as f64 / 2f64.powi(63) * 2f64.powi(i32::from(exponent) - 16_383),
    };
    if head >> 15 == 0 { size } else { -size }
}
