//! Stored bytes to arrays and back. All that the formats need to know about each type is here.

use half::f16;

use crate::{Array, DType, Device, Element, Error, ErrorKind, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Bool,
    Signed,
    Unsigned,
    Float,
}

/// How a file stores each element.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stored {
    pub(super) class: Class,
    pub(super) size: usize,
    pub(super) big_endian: bool,
}

/// Makes an array of row-major `bytes`, widening a type that has no [`DType`] of its own.
pub(super) fn upload(device: &Device, shape: &[usize], stored: Stored, bytes: &[u8]) -> Result<Array> {
    let source = Source { device, shape, bytes, big_endian: stored.big_endian };
    match (stored.class, stored.size) {
        (Class::Bool, 1) => source.read(|[byte]| byte != 0),
        (Class::Unsigned, 1) => Ok(Array::from_slice(device, shape, bytes)),
        (Class::Unsigned, 2) => source.read(|bytes| i32::from(u16::from_le_bytes(bytes))),
        (Class::Unsigned, 4) => source.read(u32::from_le_bytes),
        (Class::Signed, 1) => source.read(|bytes| i32::from(i8::from_le_bytes(bytes))),
        (Class::Signed, 2) => source.read(|bytes| i32::from(i16::from_le_bytes(bytes))),
        (Class::Signed, 4) => source.read(i32::from_le_bytes),
        (Class::Signed, 8) => source.read(i64::from_le_bytes),
        (Class::Float, 2) => source.read(f16::from_le_bytes),
        (Class::Float, 4) => source.read(f32::from_le_bytes),
        (Class::Float, 8) => source.read(f64::from_le_bytes),
        (class, size) => {
            let stem = match class {
                Class::Bool => "bool",
                Class::Signed => "int",
                Class::Unsigned => "uint",
                Class::Float => "float",
            };
            let bits = size.saturating_mul(8);
            let advice = format!("convert it first, in NumPy with `x.astype(\"{stem}32\")`");
            Err(Error::new(ErrorKind::Type, format!("the type {stem}{bits} is not supported: {advice}")))
        }
    }
}

pub(super) fn class(dtype: DType) -> Class {
    match dtype {
        DType::Bool => Class::Bool,
        DType::I32 | DType::I64 => Class::Signed,
        DType::U8 | DType::U32 => Class::Unsigned,
        DType::F16 | DType::BF16 | DType::F32 | DType::F64 => Class::Float,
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
        DType::BF16 => append(array, bytes, half::bf16::to_le_bytes).await,
        DType::F64 => append(array, bytes, f64::to_le_bytes).await,
        DType::F32 => append(array, bytes, f32::to_le_bytes).await,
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
        let (stored, _) = self.bytes.as_chunks::<N>();
        let mut values = Vec::new();
        reserve(&mut values, stored.len())?;
        values.extend(stored.iter().copied().map(|mut bytes| {
            if self.big_endian {
                bytes.reverse();
            }
            from_little_endian(bytes)
        }));
        Ok(Array::from_slice(self.device, self.shape, &values))
    }
}

fn reserve<T>(values: &mut Vec<T>, count: usize) -> Result<()> {
    values.try_reserve_exact(count).map_err(|error| Error::new(ErrorKind::OutOfMemory, error.to_string()))
}
