//! Random numbers.

use super::arguments::{Arguments, number};
use super::{Function, table::row};
use crate::formula::value::Value;
use crate::{Array, DType, Device, Error, ErrorKind, Result, Scalar};

pub(super) static FUNCTIONS: &[Function] = &[
    row("uniform", "shape|size seed dtype", |a| draw(a, Array::uniform)),
    row("normal", "shape|size seed dtype", |a| draw(a, Array::normal)),
];

fn draw(a: &mut Arguments<'_>, sample: fn(&Device, Vec<usize>, u64, DType) -> Array) -> Result<Array> {
    Ok(sample(a.device, a.shape()?, a.required("seed", seed)?, a.dtype_or(DType::F32)?))
}

fn seed(value: Value) -> Result<u64> {
    match number(value)? {
        Scalar::Int(seed @ 0..) => Ok(seed as u64),
        other => Err(Error::new(ErrorKind::Argument, format!("{other} is not an integer from 0 up"))),
    }
}
