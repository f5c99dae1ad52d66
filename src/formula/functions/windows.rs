//! Convolution and pooling.

use super::Function;
use super::arguments::{Arguments, count, counts};
use super::table::row;
use crate::formula::value::Value;
use crate::{Array, Conv2d, Error, ErrorKind, Pool2d, Result};

pub(super) static FUNCTIONS: &[Function] = &[
    row("conv2d", "x w stride padding dilation groups", conv2d),
    row("max_pool2d", "x size stride padding", |a| Ok(a.x()?.max_pool2d(pooling(a)?))),
    row("avg_pool2d", "x size stride padding", |a| Ok(a.x()?.avg_pool2d(pooling(a)?))),
];

fn pair(value: Value) -> Result<[usize; 2]> {
    match counts(value)?[..] {
        [both] => Ok([both; 2]),
        [height, width] => Ok([height, width]),
        ref other => Err(Error::new(ErrorKind::Argument, format!("expected a number or a pair, found {other:?}"))),
    }
}

fn conv2d(a: &mut Arguments<'_>) -> Result<Array> {
    let [x, weights] = a.operands(["x", "w"])?;
    let options = Conv2d::new()
        .stride(a.optional("stride", pair)?.unwrap_or([1; 2]))
        .padding(a.optional("padding", pair)?.unwrap_or([0; 2]))
        .dilation(a.optional("dilation", pair)?.unwrap_or([1; 2]))
        .groups(a.optional("groups", count)?.unwrap_or(1));
    Ok(x.conv2d(&weights, options))
}

fn pooling(a: &mut Arguments<'_>) -> Result<Pool2d> {
    let size = a.required("size", pair)?;
    let (stride, padding) = (a.optional("stride", pair)?, a.optional("padding", pair)?);
    Ok(Pool2d::new(size).stride(stride.unwrap_or(size)).padding(padding.unwrap_or([0; 2])))
}
