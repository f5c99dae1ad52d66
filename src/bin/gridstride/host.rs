//! Elements of any dtype on the host. This is the only file of the command that lists the dtypes.

use std::fmt;

use gridstride::half::{bf16, f16};
use gridstride::{Array, DType, Device, Element, Error, ErrorKind, Result};

/// An element, widened without loss. Booleans are 0 and 1.
#[derive(Clone, Copy)]
pub enum Number {
    Int(i128),
    Float(f64),
}

impl Number {
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    fn to_integer<T: TryFrom<i128>>(self) -> Option<T> {
        let whole = match self {
            Self::Int(value) => value,
            Self::Float(value) => Some(value as i128).filter(|&whole| whole as f64 == value)?,
        };
        whole.try_into().ok()
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}

/// A row-major array of `values`. Floats are rounded to `dtype`; integers must fit.
pub fn upload(device: &Device, dtype: DType, shape: &[usize], values: &[Number]) -> Result<Array> {
    fn narrow<T: Element>(values: &[Number], convert: fn(Number) -> Option<T>) -> Result<Vec<T>> {
        let misfit = |value| Error::new(ErrorKind::Type, format!("{value} does not fit {}", T::DTYPE));
        values.iter().map(|&value| convert(value).ok_or_else(|| misfit(value))).collect()
    }
    let boolean = |value: Number| [false, true].get(value.to_integer::<usize>()?).copied();
    let array = match dtype {
        DType::Bool => Array::from_slice(device, shape, &narrow(values, boolean)?),
        DType::U8 => Array::from_slice(device, shape, &narrow::<u8>(values, Number::to_integer)?),
        DType::I8 => Array::from_slice(device, shape, &narrow::<i8>(values, Number::to_integer)?),
        DType::I16 => Array::from_slice(device, shape, &narrow::<i16>(values, Number::to_integer)?),
        DType::U16 => Array::from_slice(device, shape, &narrow::<u16>(values, Number::to_integer)?),
        DType::U64 => Array::from_slice(device, shape, &narrow::<u64>(values, Number::to_integer)?),
        DType::I32 => Array::from_slice(device, shape, &narrow::<i32>(values, Number::to_integer)?),
        DType::U32 => Array::from_slice(device, shape, &narrow::<u32>(values, Number::to_integer)?),
        DType::I64 => Array::from_slice(device, shape, &narrow::<i64>(values, Number::to_integer)?),
        DType::F16 => Array::from_slice(device, shape, &narrow(values, |value| Some(f16::from_f64(value.to_f64())))?),
        DType::BF16 => Array::from_slice(device, shape, &narrow(values, |value| Some(bf16::from_f64(value.to_f64())))?),
        DType::F64 => Array::from_slice(device, shape, &narrow(values, |value| Some(value.to_f64()))?),
        DType::F32 => Array::from_slice(device, shape, &narrow(values, |value| Some(value.to_f64() as f32))?),
        _ => return Err(unhandled(dtype)),
    };
    array.check()?;
    Ok(array)
}

/// The elements in row-major order.
pub async fn read(array: &Array) -> Result<Vec<Number>> {
    async fn integers<T: Element + Into<i128>>(array: &Array) -> Result<Vec<Number>> {
        Ok(array.to_vec_async::<T>().await?.into_iter().map(|value| Number::Int(value.into())).collect())
    }
    async fn floats<T: Element + Into<f64>>(array: &Array) -> Result<Vec<Number>> {
        Ok(array.to_vec_async::<T>().await?.into_iter().map(|value| Number::Float(value.into())).collect())
    }
    array.check()?;
    match array.dtype() {
        DType::Bool => integers::<bool>(array).await,
        DType::U8 => integers::<u8>(array).await,
        DType::I8 => integers::<i8>(array).await,
        DType::I16 => integers::<i16>(array).await,
        DType::U16 => integers::<u16>(array).await,
        DType::U64 => integers::<u64>(array).await,
        DType::I32 => integers::<i32>(array).await,
        DType::U32 => integers::<u32>(array).await,
        DType::I64 => integers::<i64>(array).await,
        DType::F16 => floats::<f16>(array).await,
        DType::BF16 => floats::<bf16>(array).await,
        DType::F32 => floats::<f32>(array).await,
        DType::F64 => floats::<f64>(array).await,
        dtype => Err(unhandled(dtype)),
    }
}

fn unhandled(dtype: DType) -> Error {
    Error::new(ErrorKind::Type, format!("the command line cannot handle {dtype}"))
}
