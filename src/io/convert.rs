//! Numbers on the host to an array of a chosen type, refusing those that the type would misrepresent.

use half::{bf16, f16};

use super::elements::{ensure_supported, with_capacity};
use crate::{Array, DType, Device, Error, ErrorKind, Result, Scalar};

/// Makes an array of row-major `numbers`. `place` describes where the number with an index came from.
pub(super) fn upload(
    device: &Device,
    shape: &[usize],
    dtype: DType,
    numbers: impl ExactSizeIterator<Item = Scalar>,
    place: impl Fn(usize) -> String,
) -> Result<Array> {
    ensure_supported(device, dtype)?;
    let size = dtype.size();
    let mut bytes = with_capacity(numbers.len().saturating_mul(size).saturating_add(size_of::<u128>()))?;
    for (index, number) in numbers.enumerate() {
        let misfit = || Error::new(ErrorKind::Type, format!("{}: {number} does not fit in {dtype}", place(index)));
        // A copy of a fixed size is no call.
        bytes.extend_from_slice(&bits(number, dtype).ok_or_else(misfit)?.to_le_bytes());
        bytes.truncate((index + 1) * size);
    }
    Array::upload(device, shape, dtype, &bytes)
}

/// An element in the low bits. It is `None` if an integer would change, or a finite number become infinite.
#[inline]
fn bits(number: Scalar, dtype: DType) -> Option<u128> {
    if !dtype.is_inexact() {
        let (low, high) = dtype.integer_range().filter(|_| dtype != DType::Bool).unwrap_or((0, 1));
        return whole(number).filter(|value| (low..=high).contains(value)).map(|value: i128| value as u128);
    }
    let value = number.convert(dtype).ok()?.to_complex();
    let part = |value: f64| match dtype.part() {
        DType::F16 => u128::from(f16::from_f64(value).to_bits()),
        DType::BF16 => bf16::from_f64(value).to_bits().into(),
        DType::F32 => (value as f32).to_bits().into(),
        _ => value.to_bits().into(),
    };
    Some(part(value.re) | if dtype.is_complex() { part(value.im) << (4 * dtype.size()) } else { 0 })
}

/// `None` for a fraction, or out of range.
pub(super) fn whole<T: TryFrom<i128>>(number: Scalar) -> Option<T> {
    (number.real().ok()?.to_f64().fract() == 0.0).then(|| number.to_i128())?.try_into().ok()
}
