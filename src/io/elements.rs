//! Stored bytes to arrays and back. All that the binary formats need to know about each type is here.

use std::fmt;

use half::{bf16, f16};

use super::convert;
use crate::{Array, DType, Device, Element, Error, ErrorKind, Result, Scalar};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Bool,
    Signed,
    Unsigned,
    Float,
    BrainFloat,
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

    /// The elements in `bytes`, each widened without loss. Only a `uint64` past the range of `i64` is rounded.
    pub(super) fn numbers(self, bytes: &[u8]) -> Result<impl ExactSizeIterator<Item = Scalar>> {
        let number: fn(u64) -> Scalar = match (self.class, self.size) {
            (Class::Bool, 1) => |bits| Scalar::Bool(bits != 0),
            (Class::Unsigned, 1 | 2 | 4 | 8) => {
                |bits| i64::try_from(bits).map_or(Scalar::Float(bits as f64), Scalar::Int)
            }
            (Class::Signed, 1) => |bits| Scalar::Int((bits as i8).into()),
            (Class::Signed, 2) => |bits| Scalar::Int((bits as i16).into()),
            (Class::Signed, 4) => |bits| Scalar::Int((bits as i32).into()),
            (Class::Signed, 8) => |bits| Scalar::Int(bits as i64),
            (Class::BrainFloat, 2) => |bits| bf16::from_bits(bits as u16).into(),
            (Class::Float, 2) => |bits| f16::from_bits(bits as u16).into(),
            (Class::Float, 4) => |bits| f32::from_bits(bits as u32).into(),
            (Class::Float, 8) => |bits| f64::from_bits(bits).into(),
            _ => return Err(self.unsupported("convert it first, in NumPy with `astype`")),
        };
        let append = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        Ok(bytes.chunks_exact(self.size).map(move |element| {
            number(if self.big_endian { element.iter().fold(0, append) } else { element.iter().rfold(0, append) })
        }))
    }

    fn unsupported(self, advice: &str) -> Error {
        Error::new(ErrorKind::Type, format!("the type {self} is not supported: {advice}"))
    }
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
        };
        write!(f, "{stem}{}", self.size.saturating_mul(8))
    }
}

/// Makes an array of row-major `bytes`: of the `wanted` type, or else of the stored one, widened if it has no [`DType`].
pub(super) fn upload(
    device: &Device,
    shape: &[usize],
    stored: Stored,
    bytes: &[u8],
    wanted: Option<DType>,
) -> Result<Array> {
    if let Some(dtype) = wanted.filter(|&dtype| (class(dtype), dtype.size()) != (stored.class, stored.size)) {
        return convert::upload(device, shape, dtype, stored.numbers(bytes)?, |index| format!("element {index}"));
    }
    let source = Source { device, shape, bytes, big_endian: stored.big_endian };
    let array = match (stored.class, stored.size) {
        (Class::Bool, 1) => source.read(|[byte]| byte != 0),
        (Class::Unsigned, 1) => Ok(Array::from_slice(device, shape, bytes)),
        (Class::Unsigned, 2) => source.read(|bytes| i32::from(u16::from_le_bytes(bytes))),
        (Class::Unsigned, 4) => source.read(u32::from_le_bytes),
        (Class::Unsigned, 8) => Err(stored.unsupported("load it as another type, such as int64")),
        (Class::Signed, 1) => source.read(|bytes| i32::from(i8::from_le_bytes(bytes))),
        (Class::Signed, 2) => source.read(|bytes| i32::from(i16::from_le_bytes(bytes))),
        (Class::Signed, 4) => source.read(i32::from_le_bytes),
        (Class::Signed, 8) => source.read(i64::from_le_bytes),
        (Class::BrainFloat, 2) => source.read(bf16::from_le_bytes),
        (Class::Float, 2) => source.read(f16::from_le_bytes),
        (Class::Float, 4) => source.read(f32::from_le_bytes),
        (Class::Float, 8) => source.read(f64::from_le_bytes),
        _ => Err(stored.unsupported("convert it first, in NumPy with `astype`")),
    }?;
    array.check().map(|()| array)
}

/// Refuses an array that the device could never hold, before its data is read or unpacked.
pub(super) fn ensure_room(device: &Device, shape: &[usize], stored: Stored, wanted: Option<DType>) -> Result<()> {
    let len = shape.iter().fold(1_u64, |len, &extent| len.saturating_mul(extent as u64));
    let bytes = len.saturating_mul(wanted.map_or(stored.size, DType::size) as u64);
    let (info, most) = (device.info(), i32::MAX as u64);
    let (kind, excess) = if len > most {
        (ErrorKind::Limit, format!("has more elements than the limit of {most}"))
    } else if bytes > info.max_buffer_bytes() {
        (ErrorKind::Limit, format!("needs {bytes} bytes, past the limit of {} on {info}", info.max_buffer_bytes()))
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
    let other = if dtype.is_float() { DType::F32 } else { DType::I32 };
    let message = format!("{} does not support {dtype}: load it as another type, such as {other}", device.info());
    Err(Error::new(ErrorKind::Type, message))
}

pub(super) fn class(dtype: DType) -> Class {
    match dtype {
        DType::Bool => Class::Bool,
        DType::I32 | DType::I64 => Class::Signed,
        DType::U8 | DType::U32 => Class::Unsigned,
        DType::F16 | DType::F32 | DType::F64 => Class::Float,
        DType::BF16 => Class::BrainFloat,
    }
}

/// Appends the elements of `array` to `bytes`, row-major and little-endian.
pub(super) async fn download(array: &Array, bytes: &mut Vec<u8>) -> Result<()> {
    match array.dtype() {
        DType::Bool => append(array, bytes, |value: bool| [u8::from(value)]).await,
        DType::U8 => append(array, bytes, u8::to_le_bytes).await,
        DType::I32 => append(array, bytes, i32::to_le_bytes).await,
        DType::U32 => append(array, bytes, u32::to_le_bytes).await,
        DType::I64 => append(array, bytes, i64::to_le_bytes).await,
        DType::F16 => append(array, bytes, f16::to_le_bytes).await,
        DType::BF16 => append(array, bytes, bf16::to_le_bytes).await,
        DType::F32 => append(array, bytes, f32::to_le_bytes).await,
        DType::F64 => append(array, bytes, f64::to_le_bytes).await,
    }
}

async fn append<T: Element, const N: usize>(
    array: &Array,
    bytes: &mut Vec<u8>,
    to_little_endian: impl Fn(T) -> [u8; N],
) -> Result<()> {
    let values = array.to_vec_async::<T>().await?;
    reserve(bytes, values.len() * N)?;
    bytes.extend(values.into_iter().flat_map(to_little_endian));
    Ok(())
}

struct Source<'a> {
    device: &'a Device,
    shape: &'a [usize],
    bytes: &'a [u8],
    big_endian: bool,
}

impl Source<'_> {
    fn read<T: Element, const N: usize>(&self, from_little_endian: impl Fn([u8; N]) -> T) -> Result<Array> {
        ensure_supported(self.device, T::DTYPE)?;
        let (stored, _) = self.bytes.as_chunks::<N>();
        let mut values = with_capacity(stored.len())?;
        values.extend(stored.iter().copied().map(|mut bytes| {
            if self.big_endian {
                bytes.reverse();
            }
            from_little_endian(bytes)
        }));
        Ok(Array::from_slice(self.device, self.shape, &values))
    }
}

pub(super) fn with_capacity<T>(count: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    reserve(&mut values, count).map(|()| values)
}

/// Reports a lack of memory, at which `Vec` would abort.
pub(super) fn reserve<T>(values: &mut Vec<T>, count: usize) -> Result<()> {
    values.try_reserve(count).map_err(|error| Error::new(ErrorKind::OutOfMemory, error.to_string()))
}
