//! NumPy's `.npy`.

use std::fmt::Display;

use npyz::{Endianness, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder};

use super::elements::{self, Class, Stored};
use crate::{Array, Device, Error, ErrorKind, Result};

/// NumPy's own limit. The header of an array of numbers needs a few hundred bytes.
const MAX_HEADER_BYTES: usize = 10_000;

const CLASSES: [(Class, TypeChar); 4] = [
    (Class::Bool, TypeChar::Bool),
    (Class::Signed, TypeChar::Int),
    (Class::Unsigned, TypeChar::Uint),
    (Class::Float, TypeChar::Float),
];

pub(super) fn decode(device: &Device, bytes: &[u8]) -> Result<Array> {
    screen(header_text(bytes)?)?;
    let mut data = bytes;
    let header = NpyHeader::from_reader(&mut data).map_err(malformed)?;
    let stored = stored_type(&header.dtype())?;

    let needed = u128::from(header.len()) * stored.size as u128;
    let Some(data) = usize::try_from(needed).ok().and_then(|needed| data.get(..needed)) else {
        let (shape, held) = (header.shape(), data.len());
        return Err(malformed(format!("it is cut short: shape {shape:?} needs {needed} bytes, and {held} are there")));
    };
    let shape = header.shape().iter().map(|&extent| usize::try_from(extent).map_err(malformed));
    let mut shape = shape.collect::<Result<Vec<_>>>()?;
    match header.order() {
        Order::C => elements::upload(device, &shape, stored, data),
        Order::Fortran => {
            shape.reverse();
            Ok(elements::upload(device, &shape, stored, data)?.t())
        }
    }
}

pub(super) async fn encode(array: &Array) -> Result<Vec<u8>> {
    // NumPy has no bfloat16, and float32 holds it without loss.
    let array = &if array.dtype() == crate::DType::BF16 { array.astype(crate::DType::F32) } else { array.clone() };
    let (class, size) = (elements::class(array.dtype()), array.dtype().size());
    let letter = CLASSES.iter().find(|(known, _)| *known == class).map_or("", |(_, letter)| letter.to_str());
    let order = if size == 1 { '|' } else { '<' };
    let dtype = npyz::DType::Plain(format!("{order}{letter}{size}").parse().map_err(malformed)?);
    let shape: Vec<u64> = array.shape().iter().map(|&extent| extent as u64).collect();

    let options = WriteOptions::new_header_only().dtype(dtype).shape(&shape);
    let mut bytes = options.writer(Vec::new()).write_header_only().map_err(malformed)?;
    elements::download(array, &mut bytes).await?;
    Ok(bytes)
}

/// Finds the header, whose stated length `npyz` would allocate unchecked.
fn header_text(bytes: &[u8]) -> Result<&[u8]> {
    let cut_short = || malformed("it is cut short within its header");
    let (length, rest) = match *bytes.strip_prefix(b"\x93NUMPY").ok_or_else(|| malformed("it lacks the signature"))? {
        [1, _, a, b, ref rest @ ..] => (u32::from_le_bytes([a, b, 0, 0]), rest),
        [_, _, a, b, c, d, ref rest @ ..] => (u32::from_le_bytes([a, b, c, d]), rest),
        _ => return Err(cut_short()),
    };
    if length as usize > MAX_HEADER_BYTES {
        let message = format!("the .npy header claims {length} bytes, and the limit is {MAX_HEADER_BYTES}");
        return Err(Error::new(ErrorKind::Limit, message));
    }
    rest.get(..length as usize).ok_or_else(cut_short)
}

/// Refuses what `npyz` is not safe against: nested brackets take it exponential time, and it multiplies the extents
/// without checking for overflow.
fn screen(header: &[u8]) -> Result<()> {
    let header = String::from_utf8_lossy(header);
    // One pair for the dictionary, and one for the shape.
    if header.matches(['{', '(', '[']).count() > 2 {
        return Err(not_numbers("structured"));
    }
    // One more than each number makes the product an upper bound even for a zero extent, or one written as a sum.
    let words = header.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let mut numbers = words.filter(|word| word.starts_with(|c: char| c.is_ascii_digit()));
    let bound = numbers.try_fold(1_u64, |bound, word| bound.checked_mul(word.parse::<u64>().ok()?.checked_add(1)?));
    bound.map(drop).ok_or_else(|| malformed("its shape is malformed or too large"))
}

fn stored_type(dtype: &npyz::DType) -> Result<Stored> {
    let npyz::DType::Plain(plain) = dtype else { return Err(not_numbers("structured")) };
    match (CLASSES.iter().find(|(_, letter)| *letter == plain.type_char()), plain.num_bytes()) {
        (Some(&(class, _)), Some(size)) => {
            Ok(Stored { class, size, big_endian: plain.endianness() == Endianness::Big })
        }
        _ => Err(not_numbers(match plain.type_char() {
            TypeChar::Complex => "complex",
            TypeChar::DateTime => "datetime64",
            TypeChar::TimeDelta => "timedelta64",
            TypeChar::ByteStr | TypeChar::UnicodeStr => "string",
            TypeChar::Object => "object",
            _ => "raw",
        })),
    }
}

fn not_numbers(kind: &str) -> Error {
    let advice = "save the real numbers in it as a plain array, in NumPy with `.astype(\"float32\")`";
    Error::new(ErrorKind::Type, format!("{kind} data is not supported: {advice}"))
}

fn malformed(cause: impl Display) -> Error {
    Error::new(ErrorKind::Io, format!("not a valid .npy file: {cause}"))
}
