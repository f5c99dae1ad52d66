//! Numbers, lists and tuples to arrays.

use super::value::Value;
use crate::{Array, DType, Device, Operand, Result, Scalar};

impl Value {
    /// A literal takes the type `beside` if its numbers are of that kind or a narrower one.
    pub(super) fn into_array(self, device: &Device, beside: Option<DType>) -> Result<Array> {
        let array = match self {
            Self::Array(array) => array,
            Self::Number(number) => Array::full(device, [0_usize; 0], number, literal_type(&[number], beside)),
            Self::Sequence(ref sequence) => match block_of_numbers(&self) {
                Some((shape, numbers)) => {
                    Array::from_scalars(device, &shape, numbers.iter().copied(), literal_type(&numbers, beside))?
                }
                // Arrays among the items, or rows of unequal length, which `stack` reports with their shapes.
                None => crate::stack(arrays(device, &sequence.items)?, 0),
            },
            _ => return Err(self.is_not("an array or a number")),
        };
        array.check()?;
        Ok(array)
    }

    /// Unlike [`Self::into_array`], leaves a number a literal.
    pub(super) fn into_operand(self, device: &Device, beside: Option<DType>) -> Result<Operand> {
        match self {
            Self::Number(number) => Ok(number.into()),
            Self::Array(array) => Ok(array.into()),
            _ => self.into_array(device, beside).map(Operand::from),
        }
    }
}

/// The type that literals among `values` take: that of the first array that holds numbers.
pub(super) fn neighbouring_type(values: &[Value]) -> Option<DType> {
    values.iter().find_map(|value| match value {
        Value::Array(array) if array.dtype() != DType::Bool => Some(array.dtype()),
        _ => None,
    })
}

pub(super) fn arrays(device: &Device, items: &[Value]) -> Result<Vec<Array>> {
    let beside = neighbouring_type(items);
    items.iter().map(|item| item.clone().into_array(device, beside)).collect()
}

pub(super) fn literal_type(numbers: &[Scalar], beside: Option<DType>) -> DType {
    // NumPy makes floats of an empty list.
    let has_float = numbers.is_empty() || numbers.iter().any(|number| matches!(number, Scalar::Float(_)));
    match beside {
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
