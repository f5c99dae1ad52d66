//! Numbers, lists and tuples to arrays.

use crate::engine::{Caller, Origin, Value};
use crate::{Array, DType, Device, Error, ErrorKind, Operand, Result, Scalar};

impl Value {
    /// A literal takes the type `beside` if its numbers are of that kind or a narrower one.
    pub(crate) fn into_array(self, device: &Device, beside: Option<DType>) -> Result<Array> {
        let array = match self {
            Self::Array(array) => array,
            Self::Constant(constant)
                if beside.is_some_and(is_double) && constant.array.dtype().part() == DType::F32 =>
            {
                constant.precise
            }
            Self::Constant(constant) => constant.array,
            Self::Number(number) => Array::full(device, [0_usize; 0], number, literal_type(&[number], beside)),
            Self::Sequence(ref sequence) => match block_of_numbers(&self) {
                Some((shape, numbers)) => {
                    Array::from_scalars(device, &shape, numbers.iter().copied(), literal_type(&numbers, beside))?
                }
                // Arrays among the items, or rows of unequal length, which `stack` reports with their shapes.
                None => stack_unchanged(device, &sequence.items, beside.filter(|_| self.is_literal()))?,
            },
            _ => return Err(self.is_not("an array or a number")),
        };
        array.check()?;
        Ok(array)
    }

    /// Unlike [`Self::into_array`], leaves a number a literal.
    pub(crate) fn into_operand(self, device: &Device, beside: Option<DType>) -> Result<Operand> {
        match self {
            Self::Number(number) => Ok(number.into()),
            Self::Array(array) => Ok(array.into()),
            _ => self.into_array(device, beside).map(Operand::from),
        }
    }
}

fn is_double(dtype: DType) -> bool {
    dtype.part() == DType::F64
}

/// The type that literals among `values` take: that of the first array that holds numbers. Constants give way to
/// `float64`.
pub(super) fn neighbouring_type(values: &[Value]) -> Option<DType> {
    let is_wide = |value: &Value| matches!(value, Value::Array(array) if is_double(array.dtype()));
    let dtype = values.iter().find_map(|value| match value {
        Value::Array(array) => Some(array.dtype()).filter(|&dtype| dtype != DType::Bool),
        Value::Constant(constant) => Some(constant.array.dtype()).filter(|&dtype| dtype != DType::Bool),
        _ => None,
    });
    let has_constant = values.iter().any(|value| matches!(value, Value::Constant(_)));
    if has_constant && values.iter().any(is_wide) { Some(DType::F64) } else { dtype }
}

/// The items of a list or tuple as one array, which fails if their common type changes an integer.
fn stack_unchanged(device: &Device, items: &[Value], beside: Option<DType>) -> Result<Array> {
    let beside = match (beside, neighbouring_type(items)) {
        (Some(DType::F64 | DType::C128), None | Some(DType::F32 | DType::C64)) => beside,
        (_, own) => own,
    };
    let arrays: Vec<_> = items.iter().map(|item| item.clone().into_array(device, beside)).collect::<Result<_>>()?;
    let mut stacked = crate::stack(&arrays, 0).checked()?;
    let dtype = stacked.dtype();
    let failure = |_| {
        let advice = "pick one item, as in top_k(x, k)[1], or convert them with astype";
        Error::new(
            ErrorKind::Type,
            format!("the items of a tuple or list have a common type that changes an integer; {advice}"),
        )
    };
    for (item, array) in items.iter().zip(&arrays).filter(|_| dtype.is_float()) {
        let is_changed = |number: &Scalar| match (number.integer(), number.convert(dtype)) {
            (Some(whole), Ok(near)) if dtype == DType::F32 => near.to_f64() as f32 as i128 != whole,
            (Some(whole), Ok(near)) => near.to_i128() != whole,
            _ => false,
        };
        if block_of_numbers(item).is_some_and(|(_, numbers)| numbers.iter().any(is_changed)) {
            return Err(failure(0));
        }
        if !array.dtype().can_cast(dtype) {
            let flag = array.not_equal(array.astype(dtype)).any(..).select(0, -1);
            stacked = stacked.guarded(flag, Origin { operation: "stack", location: Caller::line(), failure })?;
        }
    }
    Ok(stacked)
}

/// A list of floats that integers are compared with, in a type that keeps its digits if the device has one.
pub(super) fn for_comparison(device: &Device, value: Value, beside: Option<DType>) -> Value {
    let (Some(dtype), Value::Sequence(_), Some((shape, numbers))) =
        (beside.filter(|dtype| !dtype.is_inexact()), &value, block_of_numbers(&value))
    else {
        return value;
    };
    let is_whole = |number: &Scalar| number.convert(dtype).is_ok_and(|whole| whole.to_f64() == number.to_f64());
    let exact = match literal_type(&numbers, beside) {
        DType::F32 if numbers.iter().all(is_whole) => dtype,
        DType::F32 if device.info().dtypes().contains(&DType::F64) => DType::F64,
        _ => return value,
    };
    Array::from_scalars(device, &shape, numbers.into_iter(), exact).map_or(value, Value::Array)
}

pub(super) fn arrays(device: &Device, items: &[Value]) -> Result<Vec<Array>> {
    let beside = neighbouring_type(items);
    items.iter().map(|item| item.clone().into_array(device, beside)).collect()
}

pub(super) fn literal_type(numbers: &[Scalar], beside: Option<DType>) -> DType {
    // NumPy makes floats of an empty list.
    let has_float = numbers.is_empty() || numbers.iter().any(|number| matches!(number, Scalar::Float(_)));
    match beside.map(DType::part) {
        part if numbers.iter().any(|number| number.is_complex()) => part.map_or(DType::C64, DType::to_complex),
        Some(dtype) if dtype.is_float() || (dtype != DType::Bool && !has_float) => dtype,
        _ if has_float => DType::F32,
        _ if numbers.iter().all(|number| matches!(number, Scalar::Bool(_))) => DType::Bool,
        _ => DType::I32,
    }
}

/// The shape and contents of nested sequences, if they hold only numbers and are rectangular.
fn block_of_numbers(value: &Value) -> Option<(Vec<usize>, Vec<Scalar>)> {
    fn gather(value: &Value, shape: &[usize], numbers: &mut Vec<Scalar>) -> bool {
        match (value, shape) {
            (Value::Number(number), []) => {
                numbers.push(*number);
                true
            }
            (Value::Sequence(sequence), [length, inner @ ..]) => {
                sequence.items.len() == *length && sequence.items.iter().all(|item| gather(item, inner, numbers))
            }
            _ => false,
        }
    }

    let (mut shape, mut numbers) = (Vec::new(), Vec::new());
    let mut first = Some(value);
    while let Some(Value::Sequence(sequence)) = first {
        shape.push(sequence.items.len());
        first = sequence.items.first();
    }
    gather(value, &shape, &mut numbers).then_some((shape, numbers))
}
