//! The arguments of one call, read by the name of their parameter.

use std::sync::Arc;

use crate::formula::convert::{arrays, neighbouring_type};
use crate::formula::value::Value;
use crate::{Array, Axes, DType, Device, Error, ErrorKind, Result, Scalar};

pub(super) struct Arguments<'a> {
    pub(super) device: &'a Device,
    pub(super) function: &'static str,
    pub(super) parameters: &'a [&'static str],
    pub(super) values: &'a mut [Value],
}

impl Arguments<'_> {
    /// Whether the call names this parameter at all, if only to give `None`.
    pub(super) fn has(&self, parameter: &str) -> bool {
        self.parameters.contains(&parameter)
    }

    /// Takes and converts an argument, unless it is left out or `None`.
    pub(super) fn optional<T>(
        &mut self,
        parameter: &str,
        convert: impl FnOnce(Value) -> Result<T>,
    ) -> Result<Option<T>> {
        let position = self.parameters.iter().position(|&given| given == parameter);
        match position.and_then(|position| self.values.get_mut(position)).map(std::mem::take) {
            None | Some(Value::None) => Ok(None),
            Some(value) => convert(value).map(Some).map_err(|error| {
                Error::new(error.kind(), format!("{}, argument `{parameter}`: {}", self.function, error.message()))
            }),
        }
    }

    pub(super) fn required<T>(&mut self, parameter: &str, convert: impl FnOnce(Value) -> Result<T>) -> Result<T> {
        self.optional(parameter, convert)?.ok_or_else(|| {
            Error::new(ErrorKind::Argument, format!("{} needs the argument `{parameter}`", self.function))
        })
    }

    /// The operand, which every signature calls `x`.
    pub(super) fn x(&mut self) -> Result<Array> {
        self.array("x")
    }

    pub(super) fn arrays(&mut self) -> Result<Vec<Array>> {
        let device = self.device;
        self.required("arrays", |value| match &value {
            Value::Sequence(sequence) => arrays(device, &sequence.items),
            _ => Err(value.is_not("a list or tuple of arrays")),
        })
    }

    pub(super) fn array(&mut self, parameter: &str) -> Result<Array> {
        let device = self.device;
        self.required(parameter, |value| value.into_array(device, None))
    }

    /// These parameters' arguments, of which literals take the type of the arrays beside them.
    pub(super) fn operands(&mut self, parameters: [&str; 2]) -> Result<[Array; 2]> {
        let values = [self.required(parameters[0], Ok)?, self.required(parameters[1], Ok)?];
        let beside = neighbouring_type(&values);
        let [first, second] = values.map(|value| value.into_array(self.device, beside));
        Ok([first?, second?])
    }

    /// The arguments of a `*name` parameter.
    pub(super) fn rest(&mut self) -> Result<Vec<Array>> {
        let given = self.parameters.iter().zip(&mut *self.values).filter(|(name, _)| name.starts_with('*'));
        arrays(self.device, &given.map(|(_, value)| std::mem::take(value)).collect::<Vec<_>>())
    }

    pub(super) fn float_or(&mut self, parameter: &str, default: f64) -> Result<f64> {
        Ok(self.optional(parameter, number)?.map_or(default, crate::Scalar::to_f64))
    }

    pub(super) fn integer_or(&mut self, parameter: &str, default: isize) -> Result<isize> {
        Ok(self.optional(parameter, |value| value.integer())?.unwrap_or(default))
    }

    pub(super) fn flag_or(&mut self, parameter: &str, default: bool) -> Result<bool> {
        Ok(self.optional(parameter, number)?.map_or(default, |flag| flag.to_f64() != 0.0))
    }

    pub(super) fn shape(&mut self) -> Result<Vec<usize>> {
        self.required("shape", counts)
    }

    pub(super) fn dtype_or(&mut self, default: DType) -> Result<DType> {
        Ok(self.optional("dtype", dtype)?.unwrap_or(default))
    }

    /// `axis`, which is all of them by default, with `keepdims`.
    pub(super) fn axes(&mut self) -> Result<Axes> {
        let axes = self.optional("axis", integers)?.map_or_else(|| Axes::from(..), Axes::from);
        Ok(if self.flag_or("keepdims", false)? { Axes::kept(axes) } else { axes })
    }

    /// `axis`, which is the last by default.
    pub(super) fn axes_or_last(&mut self) -> Result<Axes> {
        if self.has("axis") { self.axes() } else { Ok(Axes::from(-1)) }
    }
}

pub(super) fn number(value: Value) -> Result<Scalar> {
    if let Value::Number(number) = value { Ok(number) } else { Err(value.is_not("a number")) }
}

pub(super) fn integers(value: Value) -> Result<Vec<isize>> {
    value.integers()
}

pub(super) fn count(value: Value) -> Result<usize> {
    not_negative(value.integer()?)
}

pub(super) fn counts(value: Value) -> Result<Vec<usize>> {
    value.integers()?.into_iter().map(not_negative).collect()
}

pub(super) fn text(value: Value) -> Result<Arc<str>> {
    if let Value::Text(text) = value { Ok(text) } else { Err(value.is_not("a string")) }
}

pub(super) fn dtype(value: Value) -> Result<DType> {
    match value {
        Value::DType(dtype) => Ok(dtype),
        Value::Text(name) => name.parse(),
        _ => Err(value.is_not("a type, such as float32")),
    }
}

fn not_negative(value: isize) -> Result<usize> {
    usize::try_from(value).map_err(|_| Error::new(ErrorKind::Argument, format!("{value} is negative")))
}
