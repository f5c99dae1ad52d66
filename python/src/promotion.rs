//! The types in which operands meet. They are the standard's, and NumPy's where that leaves them open, but never wider
//! than the device's widest.

use gridstride::dynamic::{Value, real_part};
use gridstride::{Array, DType, Device, Result, Scalar, num_complex::Complex64};
use numpy::PyArrayDescr;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use smallvec::SmallVec;

use crate::array::Handle;
use crate::device::device_of;
use crate::dtype::{descriptor, dtype_of, widest};
use crate::errors::exception;
use crate::values::{device_among, number};

pub fn is_exact(dtype: DType) -> bool {
    dtype.finfo().is_none()
}

fn meet(device: &Device, a: DType, b: DType) -> Result<DType> {
    let as_float = |dtype: DType| match dtype.size() {
        _ if dtype == DType::Bool || !is_exact(dtype) => dtype,
        1 => DType::F16,
        2 => DType::F32,
        _ => widest(device, DType::F32),
    };
    if a == b {
        Ok(a)
    } else if is_exact(a) && is_exact(b) {
        let widest = widest(device, DType::I32);
        gridstride::result_type([a, b]).or_else(|_| gridstride::result_type([a, b, widest]))
    } else {
        gridstride::result_type([as_float(a), as_float(b)])
    }
}

/// A number takes the type beside it, unless it is of a higher kind.
fn meet_number(device: &Device, dtype: DType, number: Scalar) -> DType {
    match number {
        Scalar::Int(_) | Scalar::UInt(_) if dtype == DType::Bool => widest(device, DType::I32),
        Scalar::Float(_) if is_exact(dtype) => widest(device, DType::F32),
        Scalar::Complex(_) if is_exact(dtype) || dtype == DType::F64 => widest(device, DType::C64),
        Scalar::Complex(_) if dtype.is_float() => DType::C64,
        _ => dtype,
    }
}

fn common(device: &Device, dtypes: impl IntoIterator<Item = DType>, numbers: &[Scalar]) -> Result<DType> {
    let mut dtypes = dtypes.into_iter();
    let first = dtypes.next().unwrap_or(DType::Bool);
    let dtype = dtypes.try_fold(first, |dtype, next| meet(device, dtype, next))?;
    Ok(numbers.iter().fold(dtype, |dtype, &number| meet_number(device, dtype, number)))
}

/// NumPy rounds a number that is too large for `float32` to infinity, where the crate refuses it.
fn overflowed(number: Scalar) -> Scalar {
    let rounded = |x: f64| if (x as f32).is_infinite() { f64::INFINITY.copysign(x) } else { x };
    match number {
        Scalar::Float(x) => Scalar::Float(rounded(x)),
        Scalar::Complex(z) => Scalar::Complex(Complex64::new(rounded(z.re), rounded(z.im))),
        _ => number,
    }
}

/// Converts what the crate would bring to another type than Python expects. Types that meet in none are left to it.
pub fn promote(device: &Device, operands: &mut [&mut Value]) {
    let (mut dtypes, mut numbers) = (SmallVec::<[DType; 4]>::new(), SmallVec::<[Scalar; 2]>::new());
    for operand in &*operands {
        match operand {
            Value::Array(array) => dtypes.push(array.dtype()),
            Value::Number(number) => numbers.push(*number),
            _ => {}
        }
    }
    let Ok(dtype) = common(device, dtypes.iter().copied(), &numbers) else { return };
    let real = real_part(dtype);
    for operand in operands {
        match &**operand {
            Value::Array(array) if is_exact(array.dtype()) && array.dtype() != dtype => {
                **operand = Value::Array(array.astype(real));
            }
            Value::Number(number) if dtypes.is_empty() => {
                let dtype = if matches!((number, dtype), (Scalar::UInt(_), DType::I64)) { DType::U64 } else { dtype };
                **operand = Value::Array(Array::full(device, [0_usize; 0], *number, dtype));
            }
            &Value::Number(number) if !is_exact(dtype) && real != DType::F64 => {
                **operand = Value::Number(overflowed(number));
            }
            _ => {}
        }
    }
}

/// The type in which these arrays, types and numbers meet.
#[pyfunction]
#[pyo3(signature = (*arrays_and_dtypes))]
pub fn result_type(py: Python<'_>, arrays_and_dtypes: &Bound<'_, PyTuple>) -> PyResult<Py<PyArrayDescr>> {
    let device = device_among(arrays_and_dtypes)?.map_or_else(|| device_of(py, None), |handle| Ok(handle.0))?;
    let (mut dtypes, mut numbers) = (Vec::new(), Vec::new());
    for given in arrays_and_dtypes {
        match (given.cast::<Handle>(), number(&given, true)?) {
            (Ok(handle), _) => dtypes.push(handle.get().array()?.dtype()),
            (_, Some(number)) => numbers.push(number),
            _ => dtypes.push(dtype_of(&given)?),
        }
    }
    if arrays_and_dtypes.is_empty() {
        return Err(pyo3::exceptions::PyValueError::new_err("result_type needs an array or a type"));
    }
    descriptor(py, common(&device, dtypes, &numbers).map_err(exception)?)
}
