//! Numbers on the host to an array of a chosen type, refusing those that the type would misrepresent.

use half::{bf16, f16};
use num_complex::Complex32;

use super::elements::{ensure_supported, with_capacity};
use crate::{Array, DType, Device, Error, ErrorKind, Result, Scalar, Storable};

/// Makes an array of row-major `numbers`. `place` describes where the number with an index came from.
pub(super) fn upload(
    device: &Device,
    shape: &[usize],
    dtype: DType,
    numbers: impl ExactSizeIterator<Item = Scalar>,
    place: impl Fn(usize) -> String,
) -> Result<Array> {
    ensure_supported(device, dtype)?;
    let source = Source { device, shape, numbers, place };
    match dtype {
        DType::Bool => source.convert(|number| [false, true].get(whole::<usize>(number)?).copied()),
        DType::U8 => source.convert(whole::<u8>),
        DType::I8 => source.convert(whole::<i8>),
        DType::I16 => source.convert(whole::<i16>),
        DType::U16 => source.convert(whole::<u16>),
        DType::U64 => source.convert(whole::<u64>),
        DType::I32 => source.convert(whole::<i32>),
        DType::U32 => source.convert(whole::<u32>),
        DType::I64 => source.convert(whole::<i64>),
        DType::F16 => source.convert(|number| float(number, dtype).map(f16::from_f64)),
        DType::BF16 => source.convert(|number| float(number, dtype).map(bf16::from_f64)),
        DType::F32 => source.convert(|number| float(number, dtype).map(|value| value as f32)),
        DType::F64 => source.convert(|number| float(number, dtype)),
        DType::C64 => source.convert(|number| {
            let value = number.convert(dtype).ok()?.to_complex();
            Some(Complex32::new(value.re as f32, value.im as f32))
        }),
        DType::C128 => source.convert(|number| Some(number.to_complex())),
    }
}

struct Source<'a, I, P> {
    device: &'a Device,
    shape: &'a [usize],
    numbers: I,
    place: P,
}

impl<I: ExactSizeIterator<Item = Scalar>, P: Fn(usize) -> String> Source<'_, I, P> {
    fn convert<T: Storable>(self, convert: impl Fn(Scalar) -> Option<T>) -> Result<Array> {
        let mut values = with_capacity(self.numbers.len())?;
        for (index, number) in self.numbers.enumerate() {
            values.push(convert(number).ok_or_else(|| {
                Error::new(
                    ErrorKind::Type,
                    format!("{}: {number} does not fit in {}", (self.place)(index), T::STORED_AS),
                )
            })?);
        }
        let array = Array::from_slice(self.device, self.shape, &values);
        array.check().map(|()| array)
    }
}

/// `None` for a fraction, or out of range.
pub(super) fn whole<T: TryFrom<i128>>(number: Scalar) -> Option<T> {
    (number.real().ok()?.to_f64().fract() == 0.0).then(|| number.to_i128())?.try_into().ok()
}

/// `None` if a finite number would become infinite.
fn float(number: Scalar, dtype: DType) -> Option<f64> {
    if let Ok(Scalar::Float(value)) = number.convert(dtype) { Some(value) } else { None }
}
