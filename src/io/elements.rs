//! Stored bytes to arrays and back. All that the binary formats need to know about each type is here.

use std::fmt;

use super::convert;
use crate::dtype::Kind;
use crate::runtime::SPLIT_IT;
use crate::{Array, DType, Device, Error, ErrorKind, Result, Scalar};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Bool,
    Signed,
    Unsigned,
    Float,
    BrainFloat,
    Complex,
}

/// How a file stores each element.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stored {
    pub(super) class: Class,
    pub(super) size: usize,
    pub(super) big_endian: bool,
}

impl Stored {
    /// As [`download`] gives this type.
    pub(super) fn of(dtype: DType) -> Self {
        Self { class: class(dtype), size: dtype.size(), big_endian: false }
    }

    pub(super) fn dtype(self) -> Result<DType> {
        let found = DType::ALL.iter().find(|&&dtype| (class(dtype), dtype.size()) == (self.class, self.size));
        let advice = "convert it first, in NumPy with `astype`";
        found.copied().ok_or_else(|| Error::new(ErrorKind::Type, format!("the type {self} is not supported: {advice}")))
    }

    /// The elements in `bytes`, each widened without loss.
    pub(super) fn numbers(self, bytes: &[u8]) -> Result<impl ExactSizeIterator<Item = Scalar>> {
        let dtype = self.dtype()?;
        Ok(bytes.chunks_exact(self.size).map(move |element| Scalar::from_bytes(element, dtype, self.big_endian)))
    }
}

/// The type that a reader is to give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Wanted {
    /// The stored one, but `int32` for `int8`, `int16` and `uint16`, and an error for `uint64`.
    Usual,
    Stored,
    Type(DType),
}

/// NumPy's name for the type.
impl fmt::Display for Stored {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stem = match self.class {
            Class::Bool => "bool",
            Class::Signed => "int",
            Class::Unsigned => "uint",
            Class::Float => "float",
            Class::BrainFloat => "bfloat",
            Class::Complex => "complex",
        };
        write!(f, "{stem}{}", self.size.saturating_mul(8))
    }
}

/// Makes an array of row-major `bytes`.
pub(super) fn upload(device: &Device, shape: &[usize], stored: Stored, bytes: &[u8], wanted: Wanted) -> Result<Array> {
    let own = stored.dtype()?;
    let dtype = match (wanted, own) {
        (Wanted::Type(dtype), _) if dtype != own => {
            return convert::upload(device, shape, dtype, stored.numbers(bytes)?, |index| format!("element {index}"));
        }
        (Wanted::Usual, DType::I8 | DType::I16 | DType::U16) => DType::I32,
        (Wanted::Usual, DType::U64) => {
            let message =
                "the type uint64 loads only on request: ask for the stored type, or for another such as int64";
            return Err(Error::new(ErrorKind::Type, message));
        }
        _ => own,
    };
    ensure_supported(device, own)?;
    let mut swapped = Vec::new();
    if stored.big_endian {
        reserve(&mut swapped, bytes.len())?;
        swapped.extend(bytes.chunks_exact(own.part().size()).flat_map(|part| part.iter().rev()));
    }
    let array = Array::from_bytes(device, shape, own, if stored.big_endian { &swapped } else { bytes }).astype(dtype);
    array.eval().map(|()| array)
}

/// Refuses an array that the device could never hold, before its data is read or unpacked.
pub(super) fn ensure_room(device: &Device, shape: &[usize], stored: Stored, wanted: Wanted) -> Result<()> {
    let len = shape.iter().fold(1_u64, |len, &extent| len.saturating_mul(extent as u64));
    let bytes = len.saturating_mul(if let Wanted::Type(dtype) = wanted { dtype.size() } else { stored.size } as u64);
    let (info, most) = (device.info(), i32::MAX as u64);
    let (kind, excess) = if len > most {
        (ErrorKind::Limit, format!("has more elements than the limit of {most}{SPLIT_IT}"))
    } else if bytes > info.max_buffer_bytes() {
        (
            ErrorKind::Limit,
            format!("needs {bytes} bytes, past the limit of {} on {info}{SPLIT_IT}", info.max_buffer_bytes()),
        )
    } else if let Some(limit) = device.memory_limit().filter(|&limit| bytes > limit) {
        (ErrorKind::OutOfMemory, format!("needs {bytes} bytes, past the memory limit of {limit} on {info}"))
    } else {
        return Ok(());
    };
    Err(Error::new(kind, format!("shape {shape:?} {excess}")))
}

/// The device would refuse the type too, but could not say what to do about a file.
pub(super) fn ensure_supported(device: &Device, dtype: DType) -> Result<()> {
    if device.info().dtypes().contains(&dtype) {
        return Ok(());
    }
    let other = match dtype.facts().kind {
        Kind::Float => DType::F32,
        Kind::Complex => DType::C64,
        _ => DType::I32,
    };
    let message = format!("{} does not support {dtype}: load it as another type, such as {other}", device.info());
    Err(Error::new(ErrorKind::Type, message))
}

pub(super) fn class(dtype: DType) -> Class {
    match dtype.facts().kind {
        Kind::Bool => Class::Bool,
        Kind::Signed => Class::Signed,
        Kind::Unsigned => Class::Unsigned,
        Kind::Float if dtype == DType::BF16 => Class::BrainFloat,
        Kind::Float => Class::Float,
        Kind::Complex => Class::Complex,
    }
}

/// Appends the elements of `array` to `bytes`, row-major and little-endian.
pub(super) async fn download(array: &Array, bytes: &mut Vec<u8>) -> Result<()> {
    let elements = array.fetch::<u8>()?.await?;
    reserve(bytes, elements.len())?;
    bytes.extend(elements);
    Ok(())
}

pub(super) fn with_capacity<T>(count: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    reserve(&mut values, count).map(|()| values)
}

/// Reports a lack of memory, at which `Vec` would abort.
pub(super) fn reserve<T>(values: &mut Vec<T>, count: usize) -> Result<()> {
    values.try_reserve(count).map_err(|error| Error::new(ErrorKind::OutOfMemory, error.to_string()))
}
