//! What operators mean for each kind of value.

use std::cmp::Ordering;

use super::call::operator as call;
use super::host;
use super::limits::MAX_SEQUENCE_ITEMS;
use super::operator::{Binary, Unary};
use super::value::{Sequence, Value, too_many_items};
use crate::{Device, Error, ErrorKind, Result, Scalar};

pub(super) fn unary(device: &Device, operator: Unary, operand: Value) -> Result<Value> {
    match (operator, &operand) {
        (_, Value::Number(number)) => host::unary(operator, *number).map(Value::Number),
        (Unary::Plus, Value::Array(_) | Value::Constant(_)) => Ok(operand),
        (Unary::Minus, Value::Array(_) | Value::Constant(_)) => call(device, "negative", &mut [operand]),
        (Unary::Invert, Value::Array(_) | Value::Constant(_)) => call(device, "invert", &mut [operand]),
        _ => Err(undefined(operator.symbol(), &operand.description())),
    }
}

/// Without an array on either side, lists and tuples behave as Python's do: `+` joins and `*` repeats.
pub(super) fn binary(device: &Device, operator: Binary, left: Value, right: Value) -> Result<Value> {
    let result = match (operator, &left, &right) {
        (_, Value::Array(_) | Value::Constant(_), _) | (_, _, Value::Array(_) | Value::Constant(_)) => {
            return call(device, operator.operation(), &mut [left, right]);
        }
        (_, Value::Number(a), Value::Number(b)) => Some(host::binary(operator, *a, *b).map(Value::Number)),
        (Binary::Add, Value::Sequence(a), Value::Sequence(b)) if a.bracket == b.bracket => {
            Some(Value::sequence(a.bracket, a.items.iter().chain(b.items.iter()).cloned()))
        }
        (Binary::Multiply, Value::Sequence(sequence), count) | (Binary::Multiply, count, Value::Sequence(sequence)) => {
            count.read::<isize>().ok().map(|count| repeat(sequence, count))
        }
        (Binary::Equal | Binary::NotEqual, ..) => {
            equal(&left, &right).map(|equal| Ok(Value::Number(Scalar::Bool(equal == (operator == Binary::Equal)))))
        }
        _ => None,
    };
    result.unwrap_or_else(|| {
        Err(undefined(operator.symbol(), &format!("{} and {}", left.description(), right.description())))
    })
}

fn repeat(sequence: &Sequence, count: isize) -> Result<Value> {
    let length = sequence.items.len().saturating_mul(count.max(0).unsigned_abs());
    if length > MAX_SEQUENCE_ITEMS {
        return Err(too_many_items());
    }
    Value::sequence(sequence.bracket, sequence.items.iter().cycle().take(length).cloned())
}

/// `None` for values that cannot be compared on the host.
fn equal(left: &Value, right: &Value) -> Option<bool> {
    match (left, right) {
        (Value::Number(a), Value::Number(b)) => Some(host::compare(*a, *b) == Some(Ordering::Equal)),
        (Value::DType(a), Value::DType(b)) => Some(a == b),
        (Value::Sequence(a), Value::Sequence(b)) => {
            let alike = a.bracket == b.bracket && a.items.len() == b.items.len();
            a.items.iter().zip(b.items.iter()).try_fold(alike, |so_far, (a, b)| Some(so_far && equal(a, b)?))
        }
        _ => None,
    }
}

fn undefined(symbol: &str, operands: &str) -> Error {
    Error::new(ErrorKind::Type, format!("`{symbol}` is not defined for {operands}"))
}
