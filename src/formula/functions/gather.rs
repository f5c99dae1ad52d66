//! Picking, adding and counting by index, and resampling.

use super::arguments::{Arguments, count, number};
use super::{Body, Function};
use crate::formula::convert::for_comparison;
use crate::formula::value::{Bracket, Value};
use crate::{Array, DType, Error, ErrorKind, Interpolation, Result};

const fn row(name: &'static str, signature: &'static str, body: Body) -> Function {
    Function { name, signature, body }
}

pub(super) static FUNCTIONS: &[Function] = &[
    row("take", "x|a indices axis", Body::One(take)),
    row("take_along_axis", "x|arr indices axis", Body::One(take_along_axis)),
    row("index_add", "x indices values axis", Body::One(index_add)),
    row("nonzero", "x|a", Body::Counted(nonzero)),
    row("bincount", "x weights minlength", Body::Counted(bincount)),
    row("histogram", "x|a bins range", Body::Several(histogram)),
    row("resize", "x shape method", Body::One(resize)),
];

fn take(a: &mut Arguments<'_>) -> Result<Array> {
    let (x, indices) = (a.x()?, a.array("indices")?);
    Ok(match a.optional("axis", |axis| axis.integer())? {
        Some(axis) => x.take(&indices, axis),
        None => x.reshape([-1]).take(&indices, 0),
    })
}

fn take_along_axis(a: &mut Arguments<'_>) -> Result<Array> {
    let (x, indices, given) = (a.x()?, a.array("indices")?, a.has("axis"));
    Ok(match a.optional("axis", |axis| axis.integer())? {
        None if given => x.reshape([-1]).take_along_axis(&indices, 0),
        axis => x.take_along_axis(&indices, axis.unwrap_or(-1)),
    })
}

fn index_add(a: &mut Arguments<'_>) -> Result<Array> {
    let (x, indices) = (a.x()?, a.array("indices")?);
    let values = a.required("values", |values| values.into_operand(x.device(), Some(x.dtype())))?;
    Ok(x.index_add(&indices, values, a.integer_or("axis", 0)?))
}

fn nonzero(a: &mut Arguments<'_>) -> Result<super::Waiting> {
    let places = a.x()?.nonzero_async();
    Ok(Box::pin(async { Value::sequence(Bracket::Tuple, places.await?.into_iter().map(Value::Array)) }))
}

fn bincount(a: &mut Arguments<'_>) -> Result<super::Waiting> {
    let (x, device) = (a.x()?, a.device);
    let weights = a.optional("weights", |weights| weights.into_array(device, None))?;
    let counts = x.bincount_async(a.optional("minlength", count)?.unwrap_or(0));
    Ok(Box::pin(async move {
        let counts = counts.await?;
        let Some(weights) = weights else { return Ok(Value::Array(counts)) };
        if weights.shape() != x.shape() {
            return Err(Error::new(ErrorKind::Shape, "bincount: needs one weight for each value"));
        }
        let dtype = if weights.dtype().size() == 8 { DType::F64 } else { DType::F32 };
        Ok(Value::Array(Array::zeros(x.device(), counts.shape(), dtype).index_add(&x, weights, 0)))
    }))
}

fn histogram(a: &mut Arguments<'_>) -> Result<Vec<Array>> {
    let x = a.x()?;
    let range = a.optional("range", |range| match &range {
        Value::Sequence(ends) if ends.items.len() == 2 => {
            Ok((number(ends.items[0].clone())?.to_f64(), number(ends.items[1].clone())?.to_f64()))
        }
        _ => Err(range.is_not("a pair of numbers")),
    })?;
    let (counts, edges) = match a.optional("bins", Ok)? {
        None => x.histogram(10, range),
        Some(bins @ Value::Number(_)) => x.histogram(count(bins)?, range),
        Some(edges) => {
            let beside = Some(x.dtype()).filter(|dtype| dtype.is_float());
            let exact = for_comparison(a.device, edges.clone(), Some(x.dtype())).into_array(a.device, beside)?;
            (x.histogram_with_edges(&exact), edges.into_array(a.device, beside)?)
        }
    };
    Ok(vec![counts, edges])
}

fn resize(a: &mut Arguments<'_>) -> Result<Array> {
    let method = a.optional("method", |method| match &method {
        Value::Text(name) => name.parse(),
        _ => Err(Error::new(ErrorKind::Type, "expected 'nearest', 'linear' or 'cubic'")),
    })?;
    Ok(a.x()?.resize(a.shape()?, method.unwrap_or(Interpolation::Linear)))
}
