//! What becomes of a call with complex operands, for the operations that do not work element by element.
//!
//! Only fused work, the Fourier transforms and linear algebra compute in complex numbers. Every other kernel gets their parts.

use super::create::indices;
use super::{concat, elementwise};
use crate::dtype::DType;
use crate::engine::{Array, Call, Lowering};
use crate::error::{Error, Result, error};
use crate::layout::{Axes, Dims};

/// These only move elements, or are made of operations that take complex numbers.
const UNCHANGED: &str = "\
    all any astype concat dot einsum fft ifft irfft isclose outer pad repeat roll take take_along_axis tile tril triu";
/// These are linear in their complex operands together, with real coefficients.
const LINEAR: &str = "avg_pool2d cumsum index_add index_put mean resize sum";
/// These need an order, as do the functions that are made of them.
const ORDERED: &str = "\
    argmax argmin argsort bottom_k ceil clip floor floor_divide greater greater_equal histogram index_max index_min \
    leaky_relu less less_equal max max_pool2d maximum median min minimum quantile relu searchsorted \
    searchsorted_right sort top_k";

fn has(list: &str, name: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}

/// What takes the place of a built-in operation. One that is not named here refuses complex operands.
pub(super) fn lowering(name: &str) -> Option<Lowering> {
    Some(match name {
        _ if has(UNCHANGED, name) || elementwise::is_row(name) => return None,
        #[cfg(feature = "linalg")]
        _ if has(super::linalg::COMPLEX, name) => return None,
        _ if has(LINEAR, name) => |call, name| Ok(each_part(call, name, |re, im| Array::complex(&re, im))),
        "var" => |call, name| Ok(each_part(call, name, |re, im| re + im)),
        "std" => |call, _| deviation(call),
        "vector_norm" => |call, name| match call.attribute("ord")? {
            2.0 => length(&call.operands()[0], call.axes()),
            _ => Ok(call.with_operands(name, [call.operands()[0].abs()])),
        },
        "matmul" | "conv2d" => |call, name| call.exactly().map(|[a, b]| bilinear(call, name, a, b)),
        "correlate" => |call, name| call.exactly().map(|[a, b]| bilinear(call, name, a, &b.conjugated())),
        "prod" => |call, _| product(call),
        "cumprod" => |call, _| running_product(call),
        _ => |call, name| Err(refusal(name, call.common_type()?)),
    })
}

/// The error of a function that does not take this complex type.
pub(super) fn refusal(name: &str, dtype: DType) -> Error {
    match has(ORDERED, name) {
        true => error!(Type, "does not take {dtype}: complex numbers have no order; compare their abs or real part"),
        false => error!(Type, "does not take {dtype}"),
    }
}

/// A function of real arrays, on each part of a complex one.
pub(super) fn by_parts(z: &Array, function: impl Fn(&Array) -> Array) -> Array {
    if z.dtype().is_complex() { Array::complex(&function(&z.real()), function(&z.imag())) } else { function(z) }
}

/// The parts of each element, along a new axis at this place.
pub(super) fn as_pairs(z: &Array, axis: usize) -> Result<Array> {
    let (z, later) = (z.expand_dims(axis).checked()?, (1..=z.ndim() - axis).collect::<Vec<_>>());
    indices(z.device(), 2)?.0.expand_dims(later).equal(0).select(z.real(), z.imag()).checked()
}

impl Array {
    /// As `conj`, with no work for a real array.
    pub(super) fn conjugated(&self) -> Array {
        if self.dtype().is_complex() { self.conj() } else { self.clone() }
    }

    /// As `abs`, with no work for a real array that is about to be squared.
    pub(crate) fn magnitudes(&self) -> Array {
        if self.dtype().is_complex() { self.abs() } else { self.clone() }
    }
}

/// Joins the same call on the real parts and on the imaginary ones. Real operands, such as indices, go to both.
fn each_part(call: &Call<'_>, name: &str, join: fn(Array, Array) -> Array) -> Array {
    let on = |part: fn(&Array) -> Array| {
        call.with_operands(
            name,
            call.operands().iter().map(|x| if x.dtype().is_complex() { part(x) } else { x.clone() }),
        )
    };
    join(on(Array::real), on(Array::imag))
}

/// The norm of all the parts together. Unlike that of the magnitudes, it is smooth where an element is 0.
fn length(z: &Array, axes: &[usize]) -> Result<Array> {
    Ok(as_pairs(z, z.ndim())?.norm([axes, &[z.ndim()]].concat()))
}

fn deviation(call: &Call<'_>) -> Result<Array> {
    let (z, axes) = (&call.operands()[0], call.axes());
    let divisor = axes.iter().map(|&axis| z.shape()[axis]).product::<usize>().saturating_sub(call.attribute("ddof")?);
    Ok(length(&(z - z.mean(Axes::kept(axes))).checked()?, axes)? / (divisor as f64).sqrt())
}

/// A sum of products of two operands, from four real ones, or from two if an operand is real.
fn bilinear(call: &Call<'_>, name: &str, a: &Array, b: &Array) -> Array {
    let product = |a: &Array, b: &Array| call.with_operands(name, [a.clone(), b.clone()]);
    match [a, b].map(|x| x.dtype().is_complex()) {
        [_, false] => by_parts(a, |part| product(part, b)),
        [false, _] => by_parts(b, |part| product(a, part)),
        _ => {
            let [[p, q], [r, s]] = [a, b].map(|x| [x.real(), x.imag()]);
            Array::complex(&(product(&p, &r) - product(&q, &s)), product(&p, &s) + product(&q, &r))
        }
    }
}

/// Multiplies the first half of the elements by the second, until one is left.
fn product(call: &Call<'_>) -> Result<Array> {
    let (x, axes, output) = (&call.operands()[0], call.axes(), call.output()?);
    if x.is_empty() {
        return Ok(Array::ones(call.device(), output.shape(), x.dtype()));
    }
    let order: Dims = axes.iter().copied().chain((0..x.ndim()).filter(|axis| !axes.contains(axis))).collect();
    let count: usize = axes.iter().map(|&axis| x.shape()[axis]).product();
    let mut rows = x.permute_dims(&order[..]).reshape([count, x.len() / count]).checked()?;
    while let count @ 2.. = rows.shape()[0] {
        let pairs = rows.part(0, 0, count / 2)? * rows.part(0, count / 2, count / 2)?;
        rows = if count % 2 == 0 { pairs } else { concat([pairs, rows.part(0, count - 1, 1)?], 0) }.checked()?;
    }
    Ok(rows.reshape(output.shape()))
}

/// It takes a pass over the array for each doubling of the axis.
fn running_product(call: &Call<'_>) -> Result<Array> {
    call.operands()[0].scan_by_doubling(call.axes()[0], |earlier, later| earlier * later)
}
