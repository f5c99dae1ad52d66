//! What a launch is given, and whether it suits a parameter.

use std::fmt;

use crate::dtype::{DType, Element};
use crate::engine::Array;
use crate::error::{Error, Result, ensure, error};
use crate::hal::program::{Number, Parameter, Role};
use crate::scalar::Scalar;

/// What a kernel's parameter can be given.
///
/// | From | For |
/// |---|---|
/// | `&Array`, `Array` | A buffer that the kernel only reads |
/// | `&mut Array` | A buffer that the kernel writes |
/// | A number | A scalar. An integer suits any integer type that holds it, and a float any float type. |
/// | `[T; N]`, `&[T]` | A vector, or in WGSL the numbers of any other uniform in order. As bytes, a struct by value. |
#[derive(Debug)]
pub struct Argument<'a> {
    pub(super) given: Given<'a>,
    /// Whether its bytes are passed whatever type the parameter has.
    pub(super) untyped: bool,
}

#[derive(Debug)]
pub(super) enum Given<'a> {
    Read(Array),
    Written(&'a mut Array),
    /// With the bytes that they have in Rust.
    Numbers(Vec<Value>, Vec<u8>),
    Local(usize, DType),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Value {
    Whole(i128),
    Float(f64),
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Whole(value) => value.fmt(f),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}

impl<'a> From<Given<'a>> for Argument<'a> {
    fn from(given: Given<'a>) -> Self {
        Self { given, untyped: false }
    }
}

impl From<Array> for Argument<'_> {
    fn from(array: Array) -> Self {
        Given::Read(array).into()
    }
}

impl From<&Array> for Argument<'_> {
    fn from(array: &Array) -> Self {
        array.clone().into()
    }
}

impl<'a> From<&'a mut Array> for Argument<'a> {
    fn from(array: &'a mut Array) -> Self {
        Given::Written(array).into()
    }
}

impl<T: Element> From<T> for Argument<'_> {
    fn from(number: T) -> Self {
        [number].into()
    }
}

impl<T: Element, const N: usize> From<[T; N]> for Argument<'_> {
    fn from(numbers: [T; N]) -> Self {
        numbers.as_slice().into()
    }
}

impl<T: Element> From<&[T]> for Argument<'_> {
    fn from(numbers: &[T]) -> Self {
        let value = |&number: &T| match number.into() {
            Scalar::Float(float) => Value::Float(float),
            whole => Value::Whole(whole.to_i128()),
        };
        Given::Numbers(numbers.iter().map(value).collect(), T::to_bytes(numbers).into()).into()
    }
}

impl From<usize> for Argument<'_> {
    fn from(number: usize) -> Self {
        [number].into()
    }
}

impl<const N: usize> From<[usize; N]> for Argument<'_> {
    fn from(numbers: [usize; N]) -> Self {
        numbers.as_slice().into()
    }
}

impl From<&[usize]> for Argument<'_> {
    fn from(numbers: &[usize]) -> Self {
        let values = numbers.iter().map(|&number| Value::Whole(number as i128));
        Given::Numbers(values.collect(), bytemuck::cast_slice(numbers).into()).into()
    }
}

impl Argument<'_> {
    pub(super) fn array(&self) -> Option<&Array> {
        match &self.given {
            Given::Read(array) => Some(array),
            Given::Written(array) => Some(array),
            Given::Numbers(..) | Given::Local(..) => None,
        }
    }

    /// Checks it against a parameter of a launch, which is `idle` if it has no threads. Numbers become the bytes that
    /// the parameter takes.
    pub(super) fn fit(&mut self, parameter: &Parameter, idle: bool) -> Result<()> {
        let Parameter { name, declared, role } = parameter;
        if let (Some(array), &Role::Array { element, triples, min_bytes, written, .. }) = (self.array(), role) {
            let (dtype, bytes) = (array.dtype(), array.len().saturating_mul(array.dtype().size()));
            if !self.untyped {
                let element = element.ok_or_else(|| opaque(parameter))?;
                ensure!(
                    Number::of(dtype) == Some(element),
                    Type,
                    "`{name}` is {declared}, but the array holds {dtype}"
                );
                ensure!(
                    !triples || array.shape().last() != Some(&3),
                    Shape,
                    "`{name}` is {declared}, whose vectors take the room of four numbers; pad the array's rows of three"
                );
            }
            // Buffers are bound in whole words.
            ensure!(
                idle || bytes.div_ceil(4) >= min_bytes.div_ceil(4),
                Shape,
                "`{name}` is {declared} and needs {min_bytes} bytes or more, but the array has {bytes}"
            );
            ensure!(
                !written || matches!(self.given, Given::Written(_)),
                Argument,
                "the kernel can write to `{name}`; pass `&mut`, or declare it as read-only"
            );
            // Other kernels rely on each being 0 or 1.
            ensure!(!written || dtype != DType::Bool, Type, "a kernel cannot write bool to `{name}`; use uint8");
            return Ok(());
        }
        match (&mut self.given, role) {
            (Given::Numbers(_, given), Role::Value { bytes, .. }) if self.untyped => {
                let (bytes, given) = (bytes.unwrap_or(given.len()), given.len());
                ensure!(bytes == given, Type, "`{name}` is {declared} and has {bytes} bytes, not {given}");
            }
            (Given::Numbers(values, encoded), Role::Value { numbers, bytes }) => {
                let (numbers, bytes) = numbers.as_ref().zip(*bytes).ok_or_else(|| opaque(parameter))?;
                let (needed, given) = (numbers.len(), values.len());
                ensure!(
                    needed == given,
                    Type,
                    "`{name}` is {declared}; the count of its numbers is {needed}, not {given}"
                );
                *encoded = vec![0; bytes];
                for (&value, &(offset, number)) in values.iter().zip(numbers) {
                    let bits =
                        bits(value, number).map_err(|why| error!(Type, "`{name}` is {declared}, but {value} {why}"))?;
                    encoded[offset..][..number.size()].copy_from_slice(&bits.to_le_bytes()[..number.size()]);
                }
            }
            (&mut Given::Local(len, dtype), &Role::Local { element, bytes }) => {
                let agree = element.is_none() || Number::of(dtype) == element;
                ensure!(agree, Type, "`{name}` is {declared}, but the local memory holds {dtype}");
                ensure!(len > 0, Argument, "the local memory `{name}` is empty");
                let fits = bytes.is_none_or(|bytes| len <= bytes / dtype.size());
                ensure!(fits, Limit, "`{name}` is {declared}, which does not hold {len} elements");
            }
            (given, _) => {
                let given = match given {
                    Given::Read(_) | Given::Written(_) => "an array",
                    Given::Numbers(..) => "a number",
                    Given::Local(..) => "local memory",
                };
                let wanted = match role {
                    Role::Array { .. } => "an array",
                    Role::Local { .. } => "local memory",
                    Role::Layout => "its array's index mapping by itself",
                    Role::Value { .. } | Role::Unsupported => "a value",
                };
                return Err(error!(Type, "`{name}` is {declared} and takes {wanted}, not {given}"));
            }
        }
        Ok(())
    }
}

fn opaque(Parameter { name, declared, .. }: &Parameter) -> Error {
    error!(Type, "`{name}` is {declared}, which is not made of one known type of number; pass it with arg_as_bytes")
}

/// A value as a number of this type, or what stands in the way.
fn bits(value: Value, number: Number) -> Result<u64, &'static str> {
    let width = 8 * number.size() as u32;
    let (whole, range) = match (value, number) {
        (Value::Float(value), Number::Float(_)) => {
            let dtype = [DType::F16, DType::F32]
                .into_iter()
                .find(|&dtype| Number::of(dtype) == Some(number))
                .unwrap_or(DType::F64);
            let value = Scalar::Float(value).convert(dtype).map_err(|_| "does not fit")?.to_f64();
            return Ok(match dtype {
                DType::F16 => half::f16::from_f64(value).to_bits().into(),
                DType::F32 => (value as f32).to_bits().into(),
                _ => value.to_bits(),
            });
        }
        (Value::Float(_), _) => return Err("is a float"),
        (Value::Whole(_), Number::Float(_)) => return Err("is an integer"),
        (Value::Whole(whole), Number::Signed(_)) => (whole, -(1_i128 << (width - 1))..1 << (width - 1)),
        (Value::Whole(whole), Number::Unsigned(_)) => (whole, 0..1 << width),
    };
    if range.contains(&whole) { Ok(whole as u64) } else { Err("does not fit") }
}
