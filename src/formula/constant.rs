//! Functions of literals. Their type is that of a new array, but beside `float64` they keep their digits.

use crate::engine::{Constant, Value};
use crate::{DType, Device, Result};

impl Value {
    /// As an array of `float64` or `complex128`, if it holds numbers.
    pub(super) fn widened(self, device: &Device) -> Self {
        let wide = self.clone().into_array(device, Some(DType::F64));
        wide.map_or(self, |array| {
            Self::Array(array.astype(DType::common_float([array.dtype(), DType::F64].into_iter())))
        })
    }

    /// A constant as the array that it is everywhere but beside `float64`.
    pub(super) fn plain(self) -> Self {
        if let Self::Constant(constant) = self { Self::Array(constant.array) } else { self }
    }
}

/// A copy of the arguments of a call, if its result could be a constant.
pub(super) fn literals(device: &Device, arguments: &[Value]) -> Option<Vec<Value>> {
    (arguments.iter().all(Value::is_literal) && device.info().dtypes().contains(&DType::F64))
        .then(|| arguments.to_vec())
}

/// Whether a call of literals that gave this should be made again in `float64`.
pub(super) fn lost_digits(result: &Value) -> bool {
    matches!(result, Value::Array(array) if array.dtype().part() == DType::F32)
}

/// The result of a call of literals, with that of the same call in `float64` if it lost digits.
pub(super) fn joined(result: Value, again: Option<Result<Value>>) -> Value {
    match (result, again) {
        (Value::Array(array), _) if array.check().is_err() => Value::Array(array),
        (Value::Array(array), None) if !array.dtype().is_inexact() => {
            Value::Constant(Box::new(Constant { precise: array.clone(), array }))
        }
        // A call that names `float32` gives that again.
        (Value::Array(array), Some(Ok(Value::Array(precise)))) if precise.dtype().part() == DType::F64 => {
            Value::Constant(Box::new(Constant { array, precise }))
        }
        (result, _) => result,
    }
}
